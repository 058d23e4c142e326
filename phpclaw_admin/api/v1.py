"""/api/v1: chat, tools with no model, sites and conversations."""

from datetime import UTC, datetime

from flask import Blueprint, Response, request

from phpclaw_admin.api import models
from phpclaw_admin.api.description import describe
from phpclaw_admin.api.errors import ApiError
from phpclaw_admin.api.incoming import identify, json_body, json_or_form, validated
from phpclaw_admin.api.output import json_reply
from phpclaw_admin.api.phpclaw import stream_reply
from phpclaw_admin.api.replies import Question, Reply
from phpclaw_admin.auth.access import granted_sites, open_conversation, open_sites
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.chat.entries import Entry, entries_of
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.store.columns import storable
from phpclaw_admin.store.conversations import delete_conversation, list_conversations
from phpclaw_admin.store.models import Conversation
from phpclaw_admin.tools.params import json_schema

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
    return json_reply(Reply(_question().ask_strictly(), notices_in_text=False).wait().fields(models.Reply))


@blueprint.post("/chat/stream")
def chat_stream() -> Response:
    return stream_reply(_question(), models.Reply, notices_in_text=False)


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
        models.Tool(
            name=t.name, description=t.description, parameters=json_schema(t.params), read_only=not t.changes
        )
        for t in available
    ]
    return json_reply(models.Tools(tools=described))


@blueprint.get("/sites")
def sites() -> Response:
    granted = granted_sites(identify(_site()))
    described = [
        {"name": s.name, "kind": s.kind, "title": s.title, "default": s.is_default or len(granted) == 1}
        for s in granted
    ]
    return json_reply(models.Sites.model_validate({"sites": described}))


@blueprint.get("/conversations")
def conversations() -> Response:
    caller, query = identify(_site()), validated(models.ConversationQuery, request.args.to_dict())
    found = list_conversations(
        caller,
        everyones=query.everyone,
        site=_site() and open_sites(caller, _site())[0],
        search=storable(query.search)[:255],
        limit=query.limit + 1,
        offset=query.offset,
    )
    page = list(map(_summary, found[: query.limit]))
    return json_reply(models.Conversations(conversations=page, has_more=len(found) > query.limit))


@blueprint.get("/conversations/<conversation_id>")
def conversation(conversation_id: str) -> Response:
    found = open_conversation(identify(_site()), conversation_id)
    return json_reply(
        models.Conversation(**dict(_summary(found)), messages=list(map(_message, entries_of(found))))
    )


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
    body = validated(models.Question, json_or_form())
    site = body.site or _site()
    return Question(identify(site), site, body, starts_afresh=False)


def _summary(found: Conversation) -> models.Summary:
    made, used = _moment(found.created_at), _moment(found.updated_at)
    return models.Summary(
        id=found.id,
        title=found.title,
        site=found.site,
        owner=found.owner_name,
        created_at=made,
        updated_at=used,
    )


def _message(entry: Entry) -> models.Message:
    message = models.Message(role=entry.role, content=entry.content, created_at=_moment(entry.created_at))
    if entry.role == "tool":
        message.tool_name, message.tool_input = entry.tool_name or "", entry.tool_input or {}
    if entry.role == "assistant":
        message.unverified_figures, message.stopped = entry.unverified_figures, "stopped" in entry.details
    return message


def _moment(utc: datetime) -> datetime:
    return utc.replace(microsecond=0, tzinfo=UTC)
