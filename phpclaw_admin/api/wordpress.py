"""The two routes of phpClaw on WordPress."""

from collections.abc import Callable

from flask import Blueprint, Response

from phpclaw_admin.api.bodies import json_or_form
from phpclaw_admin.api.callers import identify
from phpclaw_admin.api.errors import ApiError, explained
from phpclaw_admin.api.following import stream
from phpclaw_admin.api.output import event_stream, json_reply
from phpclaw_admin.api.questions import Question
from phpclaw_admin.api.replies import Reply, error_frame
from phpclaw_admin.auth.access import open_sites
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.tools.results import JsonObject

blueprint = Blueprint("wordpress", __name__)


@blueprint.post("/wp-json/phpclaw/send", strict_slashes=False)
def send(site: str | None = None) -> Response:
    question = Question.of(identify(site), site, json_or_form(), starts_afresh=True)
    return json_reply(Reply(question.ask_strictly()).wait().fields())


@blueprint.post("/wp-json/phpclaw/chat/stream", strict_slashes=False)
def chat_stream(site: str | None = None) -> Response:
    question = Question.of(identify(site), site, json_or_form(), starts_afresh=True)
    return stream_reply(question, Reply.fields_and_calls)


def stream_reply(
    question: Question, closing_fields: Callable[[Reply], JsonObject], *, notices_in_text: bool = True
) -> Response:
    """What phpClaw refuses before it opens the stream is a JSON error, and all else an `error` event."""
    if question.site:
        open_sites(question.caller, question.site)
    try:
        reply = Reply(question.ask(), notices_in_text=notices_in_text)
        frames = reply.frames(closing_fields, is_new=question.conversation_id is None)
        return stream(reply.turn, frames, error_frame)
    except (ApiError, RefusedError) as caught:
        error = explained(caught)
    # In phpClaw a guard is what turns away a message that is too long for a stream.
    statuses = {"phpclaw_too_long": 422, "phpclaw_error": 200}
    is_anothers_conversation = error.status == 403 and question.conversation_id
    if is_anothers_conversation or error.status in (422, 429) or error.code in statuses:
        return event_stream([error_frame(error)], statuses.get(error.code, error.status))
    raise error
