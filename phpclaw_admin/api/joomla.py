"""The two routes of phpClaw on Joomla."""

from flask import Blueprint, Response

from phpclaw_admin.api.bodies import json_or_form
from phpclaw_admin.api.callers import identify
from phpclaw_admin.api.errors import ApiError, explained
from phpclaw_admin.api.following import stream
from phpclaw_admin.api.output import event_stream, json_reply
from phpclaw_admin.api.questions import Question
from phpclaw_admin.api.replies import Reply, error_frame
from phpclaw_admin.tools.results import JsonObject

blueprint = Blueprint("joomla", __name__)

_KEEP_200 = ("phpclaw_guard", "phpclaw_not_configured", "phpclaw_error")
#: Any other status comes from Joomla or the web server, before phpClaw could open a stream.
_EVENT_STATUSES = (200, 400, 403, 409, 422, 429)


@blueprint.post("/api/index.php/v1/phpclaw/chat", strict_slashes=False)
def chat(site: str | None = None) -> Response:
    reply = Reply(_question(site).ask()).wait()
    return json_reply({"success": True, "data": _fields(reply)})


@blueprint.post("/api/index.php/v1/phpclaw/chat/stream", strict_slashes=False)
def chat_stream(site: str | None = None) -> Response:
    try:
        question = _question(site)
        reply = Reply(question.ask())
        return stream(reply.turn, reply.frames(_fields, is_new=question.conversation_id is None), error_frame)
    except Exception as caught:
        error = explained(caught)
        is_site_down = isinstance(caught, ApiError) and error.code == "phpclaw_unavailable"
    status = 200 if is_site_down or error.code in _KEEP_200 else error.status
    if status not in _EVENT_STATUSES:
        raise error
    response = event_stream([error_frame(error)], status)
    response.headers.update(error.headers)
    return response


def _question(site: str | None) -> Question:
    return Question.of(identify(site), site, json_or_form(), starts_afresh=True)


def _fields(reply: Reply) -> JsonObject:
    """Unlike WordPress, Joomla passes an empty text on."""
    return reply.fields_and_calls() | {"text": reply.text}
