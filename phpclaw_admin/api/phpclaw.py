"""phpClaw's own routes: two on WordPress, and two on Joomla."""

from flask import Blueprint, Response

from phpclaw_admin.api.errors import ApiError, explained
from phpclaw_admin.api.following import stream
from phpclaw_admin.api.incoming import identify, json_or_form, validated
from phpclaw_admin.api.models import PhpClawQuestion, PhpClawReply, WordPressReply
from phpclaw_admin.api.output import event_stream, json_reply
from phpclaw_admin.api.replies import Question, Reply, error_frame
from phpclaw_admin.auth.access import open_sites
from phpclaw_admin.errors import RefusedError

blueprint = Blueprint("phpclaw", __name__)

_JOOMLA_KEEPS_200 = ("phpclaw_guard", "phpclaw_not_configured", "phpclaw_error")
#: Any other status comes from Joomla or the web server, before phpClaw could open a stream.
_JOOMLA_EVENT_STATUSES = (200, 400, 403, 409, 422, 429)


@blueprint.post("/wp-json/phpclaw/send", strict_slashes=False)
def wordpress_send(site: str | None = None) -> Response:
    return json_reply(Reply(_question(site).ask_strictly()).wait().fields(WordPressReply))


@blueprint.post("/wp-json/phpclaw/chat/stream", strict_slashes=False)
def wordpress_stream(site: str | None = None) -> Response:
    return stream_reply(_question(site), PhpClawReply)


@blueprint.post("/api/index.php/v1/phpclaw/chat", strict_slashes=False)
def joomla_chat(site: str | None = None) -> Response:
    fields = Reply(_question(site).ask()).wait().fields(PhpClawReply, may_be_empty=True)
    return json_reply({"success": True, "data": fields})


@blueprint.post("/api/index.php/v1/phpclaw/chat/stream", strict_slashes=False)
def joomla_stream(site: str | None = None) -> Response:
    try:
        question = _question(site)
        reply = Reply(question.ask(), is_new=not question.body.conversation_id)
        return stream(reply.turn, reply.frames(PhpClawReply, may_be_empty=True), error_frame)
    except Exception as caught:
        error = explained(caught)
        is_site_down = isinstance(caught, ApiError) and error.code == "phpclaw_unavailable"
    status = 200 if is_site_down or error.code in _JOOMLA_KEEPS_200 else error.status
    if status not in _JOOMLA_EVENT_STATUSES:
        raise error
    response = event_stream([error_frame(error)], status)
    response.headers.update(error.headers)
    return response


def stream_reply(question: Question, form: type[WordPressReply], *, notices_in_text: bool = True) -> Response:
    """What phpClaw refuses before it opens the stream is a JSON error, and all else an `error` event."""
    if question.site:
        open_sites(question.caller, question.site)
    is_new = not question.body.conversation_id
    try:
        reply = Reply(question.ask(), notices_in_text=notices_in_text, is_new=is_new)
        return stream(reply.turn, reply.frames(form), error_frame)
    except (ApiError, RefusedError) as caught:
        error = explained(caught)
    # In phpClaw a guard is what turns away a message that is too long for a stream.
    statuses = {"phpclaw_too_long": 422, "phpclaw_error": 200}
    is_anothers_conversation = error.status == 403 and not is_new
    if is_anothers_conversation or error.status in (422, 429) or error.code in statuses:
        return event_stream([error_frame(error)], statuses.get(error.code, error.status))
    raise error


def _question(site: str | None) -> Question:
    return Question(identify(site), site, validated(PhpClawQuestion, json_or_form()), starts_afresh=True)
