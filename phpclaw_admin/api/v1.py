"""/api/v1: chat, tools with no model, sites and conversations."""

import re
from dataclasses import asdict
from datetime import datetime

from flask import Blueprint, Response, request

from phpclaw_admin.api.bodies import json_body, json_or_form
from phpclaw_admin.api.callers import identify
from phpclaw_admin.api.description import MAX_OFFSET, MAX_PAGE, USUAL_PAGE, describe
from phpclaw_admin.api.errors import ApiError, invalid_parameter
from phpclaw_admin.api.output import json_reply
from phpclaw_admin.api.questions import Question, text_field
from phpclaw_admin.api.replies import Reply
from phpclaw_admin.api.wordpress import stream_reply
from phpclaw_admin.auth.access import granted_sites, open_conversation, open_sites
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.chat.entries import Entry, entries_of
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.store.columns import storable
from phpclaw_admin.store.conversations import delete_conversation, list_conversations
from phpclaw_admin.store.models import Conversation
from phpclaw_admin.tools.params import json_schema
from phpclaw_admin.tools.results import JsonObject

blueprint = Blueprint("v1", __name__)

#: Any other refusal is of the arguments, and is a 422.
_TOOL_STATUSES = {
    None: 200,
    "FORBIDDEN": 403,
    "DENIED": 403,
    "UNKNOWN_TOOL": 404,
    "TOOL_FAILED": 500,
    "SITE_UNAVAILABLE": 503,
}


@blueprint.post("/chat")
def chat() -> Response:
    return json_reply(_reply_fields(Reply(_question().ask_strictly(), notices_in_text=False).wait()))


@blueprint.post("/chat/stream")
def chat_stream() -> Response:
    return stream_reply(_question(), _reply_fields, notices_in_text=False)


@blueprint.post("/tools/<name>")
def run_tool(name: str) -> Response:
    outcome = open_scope(identify(_site()), "api", _site()).run_tool(name, json_body())
    return json_reply(outcome.envelope, _TOOL_STATUSES.get(outcome.error_code, 422))


@blueprint.get("/tools")
def tools() -> Response:
    try:
        available = open_scope(identify(_site()), "api", _site()).toolbox().available()
    except SiteError as error:
        raise ApiError(503, "phpclaw_unavailable", str(error)) from error
    described = [
        {
            "name": tool.name,
            "description": tool.description,
            "parameters": json_schema(tool.params),
            "read_only": not tool.changes,
        }
        for tool in available
    ]
    return json_reply({"tools": described})


@blueprint.get("/sites")
def sites() -> Response:
    granted = granted_sites(identify(_site()))
    described = [
        {
            "name": site.name,
            "kind": site.kind,
            "title": site.title,
            "default": site.is_default or len(granted) == 1,
        }
        for site in granted
    ]
    return json_reply({"sites": described})


@blueprint.get("/conversations")
def conversations() -> Response:
    caller, limit = identify(_site()), _number("limit", USUAL_PAGE, 1, MAX_PAGE)
    found = list_conversations(
        caller,
        everyones=_is_set("everyone"),
        site=_site() and open_sites(caller, _site())[0],
        search=storable(request.args.get("search", ""))[:255],
        limit=limit + 1,
        offset=_number("offset", 0, 0, MAX_OFFSET),
    )
    return json_reply({"conversations": list(map(_summary, found[:limit])), "has_more": len(found) > limit})


@blueprint.get("/conversations/<conversation_id>")
def conversation(conversation_id: str) -> Response:
    found = open_conversation(identify(_site()), conversation_id)
    return json_reply(_summary(found) | {"messages": list(map(_message, entries_of(found)))})


@blueprint.delete("/conversations/<conversation_id>")
def delete(conversation_id: str) -> Response:
    delete_conversation(open_conversation(identify(_site()), conversation_id))
    return Response(status=204)


@blueprint.get("/openapi.json")
def openapi() -> Response:
    return json_reply(describe(request.script_root))


def _site() -> str | None:
    return request.args.get("site", "").strip() or None


def _question() -> Question:
    body = json_or_form()
    site = (text_field(body, "site") or "").strip() or _site()
    return Question.of(identify(site), site, body, starts_afresh=False)


def _number(name: str, default: int, lowest: int, highest: int) -> int:
    written = request.args.get(name, str(default)).strip()
    if re.fullmatch("[0-9]{1,10}", written) and lowest <= int(written) <= highest:
        return int(written)
    expectation = f"{name} must be a whole number from {lowest} to {highest}."
    raise invalid_parameter(name, "rest_out_of_bounds", expectation)


def _is_set(name: str) -> bool:
    written = request.args.get(name, "false").strip().lower()
    if written not in ("true", "1", "false", "0"):
        raise invalid_parameter(name, "rest_invalid_type", f"{name} must be true or false.")
    return written in ("true", "1")


def _reply_fields(reply: Reply) -> JsonObject:
    notices = list(map(asdict, reply.notices))
    return reply.fields_and_calls() | {
        "unverified_figures": reply.ending.unverified_figures,
        "notices": notices,
    }


def _summary(conversation: Conversation) -> JsonObject:
    return {
        "id": conversation.id,
        "title": conversation.title,
        "site": conversation.site,
        "owner": conversation.owner_name,
        "created_at": _moment(conversation.created_at),
        "updated_at": _moment(conversation.updated_at),
    }


def _message(entry: Entry) -> JsonObject:
    message: JsonObject = {
        "role": entry.role,
        "content": entry.content,
        "created_at": _moment(entry.created_at),
    }
    if entry.role == "tool":
        message |= {"tool_name": entry.tool_name or "", "tool_input": entry.tool_input or {}}
    if entry.role == "assistant":
        message |= {"unverified_figures": entry.unverified_figures, "stopped": "stopped" in entry.details}
    return message


def _moment(utc: datetime) -> str:
    return f"{utc.isoformat(timespec='seconds')}Z"
