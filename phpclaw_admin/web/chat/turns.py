"""Asking, stopping, retrying and approving. Each but Stop answers with a stream of updates to the page."""

from flask import Response, make_response, render_template, request

from phpclaw_admin.chat.access import open_conversation
from phpclaw_admin.chat.approving import ask_later, resume_turn
from phpclaw_admin.chat.asking import retry_turn, start_quick_answer, start_turn, stop_turn
from phpclaw_admin.chat.errors import RefusedError
from phpclaw_admin.web.access import current_caller, needs_chat
from phpclaw_admin.web.chat.routing import blueprint, last_seen, text_field
from phpclaw_admin.web.chat.streams import follow_turn, stream_turn


@blueprint.post("/ask")
@needs_chat
def ask() -> Response:
    turn = start_turn(
        current_caller(),
        "web",
        request.form.get("message", ""),
        site=text_field("site"),
        conversation_id=text_field("conversation_id"),
        approver=ask_later,
        wait=0,
    )
    return stream_turn(turn)


@blueprint.post("/quick/<tool>/<int:example>")
@needs_chat
def quick(tool: str, example: int) -> Response:
    site, conversation_id = text_field("site"), text_field("conversation_id")
    turn = start_quick_answer(
        current_caller(), "web", tool, example, site=site, conversation_id=conversation_id
    )
    return stream_turn(turn)


@blueprint.post("/<conversation_id>/retry")
@needs_chat
def retry(conversation_id: str) -> Response:
    return stream_turn(retry_turn(current_caller(), "web", conversation_id, approver=ask_later), redraw=True)


@blueprint.post("/<conversation_id>/approvals/<approval_id>")
@needs_chat
def decide(conversation_id: str, approval_id: str) -> Response:
    approved, after = request.form.get("decision") == "approve", last_seen()
    try:
        turn = resume_turn(current_caller(), "web", conversation_id, approval_id, approved=approved)
    except RefusedError as error:
        if error.code != "stale":
            raise
        page = render_template(
            "chat/stale.html", message=str(error), conversation_id=conversation_id, after=after
        )
        return make_response(page, error.status)
    return stream_turn(turn, after=after)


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
