"""Asking, stopping, retrying and approving. Each but Stop answers with a stream of updates to the page."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import Response, abort, make_response, render_template, request

from phpclaw_admin.auth.access import open_conversation
from phpclaw_admin.chat.approvals import ask_later, resume_turn
from phpclaw_admin.chat.turns import retry_turn, start_quick_answer, start_turn, stop_turn
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.web.access import current_caller, needs_chat
from phpclaw_admin.web.chat.routing import blueprint, last_seen, text_field
from phpclaw_admin.web.chat.streams import follow_turn, stream_turn


@blueprint.post("/ask")
@needs_chat
def ask() -> Response:
    message, site = request.form.get("message", ""), text_field("site")
    with _catching_up(conversation_id := text_field("conversation_id")):
        turn = start_turn(
            current_caller(),
            "web",
            message,
            site=site,
            conversation_id=conversation_id,
            approver=ask_later,
            wait=0,
        )
    return stream_turn(turn, last_seen())


@blueprint.post("/quick/<tool>/<int:example>")
@needs_chat
def quick(tool: str, example: int) -> Response:
    site, conversation_id = text_field("site"), text_field("conversation_id")
    with _catching_up(conversation_id):
        turn = start_quick_answer(
            current_caller(), "web", tool, example, site=site, conversation_id=conversation_id
        )
    return stream_turn(turn, last_seen())


@blueprint.post("/<conversation_id>/retry")
@needs_chat
def retry(conversation_id: str) -> Response:
    with _catching_up(conversation_id):
        turn = retry_turn(current_caller(), "web", conversation_id, last_seen(), approver=ask_later)
    return stream_turn(turn, last_seen())


@blueprint.post("/<conversation_id>/approvals/<approval_id>")
@needs_chat
def decide(conversation_id: str, approval_id: str) -> Response:
    approved, ticked = request.form.get("decision") == "approve", request.form.getlist("item")
    with _catching_up(conversation_id):
        turn = resume_turn(
            current_caller(), "web", conversation_id, approval_id, approved=approved, ticked=ticked
        )
    return stream_turn(turn, last_seen())


@blueprint.post("/<conversation_id>/stop")
@needs_chat
def stop(conversation_id: str) -> tuple[str, int]:
    stop_turn(current_caller(), conversation_id)
    return "", 204


@blueprint.get("/<conversation_id>/follow")
@needs_chat
def follow(conversation_id: str) -> Response:
    conversation = open_conversation(current_caller(), conversation_id)
    return follow_turn(current_caller(), conversation.id, last_seen())


@contextmanager
def _catching_up(conversation_id: str) -> Iterator[None]:
    """A page that is behind its conversation is told so, and brought up to date."""
    try:
        yield
    except RefusedError as error:
        if error.code not in ("stale", "busy"):
            raise
        parts = {"message": str(error), "conversation_id": conversation_id, "after": last_seen()}
        abort(make_response(render_template("chat/stale.html", **parts), error.status))
