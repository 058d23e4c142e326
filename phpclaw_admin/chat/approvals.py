"""Approval in the browser: a run pauses, and any worker takes it up again on its owner's word."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from ulid import ULID

from phpclaw_admin.auth.access import open_to_continue
from phpclaw_admin.caller import APPROVE_CHANGES, Caller
from phpclaw_admin.calls.scope import Door, open_scope
from phpclaw_admin.chat.entries import entries_of
from phpclaw_admin.chat.recorder import Progress, Recorder
from phpclaw_admin.chat.runner import resume_agent
from phpclaw_admin.chat.running import Turn
from phpclaw_admin.chat.turns import take_lease
from phpclaw_admin.core.console import console
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.store.approvals import take_approval, waiting_approval
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import Conversation
from phpclaw_admin.store.vault import vault
from phpclaw_admin.tools.approval import (
    Answer,
    ApprovalPendingError,
    ApprovalRequest,
    Approver,
    Decision,
    yes_to,
)
from phpclaw_admin.tools.base import Proposal

_APPROVED = (
    "That request was already approved, so this click did nothing. The conversation shows what was done."
)
_DENIED = "That request was already denied. Nothing was changed."
_SET_ASIDE = "That request was dropped when a new message was sent. Nothing was changed."
_GONE = (
    "That request is no longer waiting, so this click did nothing. The conversation shows what became of it."
)
_REMEMBERED_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Pending:
    id: str
    request: ApprovalRequest
    #: The id of the one caller who may decide.
    asked: str
    expires_at: datetime


def ask_later(request: ApprovalRequest) -> Decision:
    """The approver that pauses a run."""
    return Decision.LATER


def pending_approval(conversation: Conversation) -> Pending | None:
    approval = waiting_approval(conversation.id)
    if approval is None:
        return None
    run = vault().unseal(approval.sealed_run)
    return Pending(approval.id, _request(run), run["asked"], approval.expires_at)


def resume_turn(
    caller: Caller,
    door: Door,
    conversation_id: str,
    approval_id: str,
    *,
    approved: bool,
    ticked: Collection[str] = (),
) -> Turn:
    """For an edit of a site, a yes covers only the items whose keys are `ticked`."""
    conversation = open_to_continue(caller, conversation_id)
    if not caller.can(APPROVE_CHANGES):
        raise RefusedError("forbidden", "Your role does not allow approving changes.")
    scope, turn_id = open_scope(caller, door, conversation.site), str(ULID())
    try:
        take_lease(caller, conversation, turn_id, wait=0)
    except RefusedError:
        raise _stale(conversation, approval_id) from None
    approval = waiting_approval(conversation.id)
    run = vault().unseal(approval.sealed_run) if approval and approval.id == approval_id else None
    if run is None or run["asked"] != caller.id:
        db.session.rollback()
        if run is None:
            raise _stale(conversation, approval_id)
        raise RefusedError("forbidden", "Someone else was asked.")
    take_approval(conversation.id)
    db.session.commit()
    shown = _request(run)
    approved = approved and yes_to(shown.keys, ticked) is not Decision.DENY
    # Not in the conversation, which may store nothing, and has no entry until the call has run.
    console().state.set(_key(conversation, approval_id), "yes" if approved else "no", _REMEMBERED_SECONDS)
    recorder = Recorder(scope, conversation.id, turn_id, Progress(**run["progress"]))
    approver = answer_once(shown.fingerprint, shown.keys, ticked if approved else None)
    return Turn(recorder, partial(resume_agent, run["state"], approver), conversation.title)


def _key(conversation: Conversation, approval_id: str) -> str:
    return f"approved:{conversation.id}:{approval_id}"


def _stale(conversation: Conversation, approval_id: str) -> RefusedError:
    if answer := console().state.get(_key(conversation, approval_id)):
        return RefusedError("stale", _APPROVED if answer == "yes" else _DENIED)
    was_set_aside = any(entry.details.get("set_aside") == approval_id for entry in entries_of(conversation))
    return RefusedError("stale", _SET_ASIDE if was_set_aside else _GONE)


def _request(run: dict[str, Any]) -> ApprovalRequest:
    request = run["request"]
    return replace(ApprovalRequest(**request), proposal=Proposal(**request["proposal"]))


def answer_once(fingerprint: str, offered: Collection[str], ticked: Collection[str] | None) -> Approver:
    """The answer covers the waiting call only. If that would now do something else, it is shown again.

    `ticked` are those of the `offered` items that the yes is for. None is a no.
    """
    unused = [True]

    def decide(request: ApprovalRequest) -> Answer:
        if not unused:
            return Decision.LATER
        unused.pop()
        if ticked is None or yes_to(offered, ticked) is Decision.DENY:
            return Decision.DENY
        if request.fingerprint == fingerprint:
            return yes_to(request.keys, ticked)
        raise ApprovalPendingError(replace(request, is_repeat=True, unticked=sorted({*offered} - {*ticked})))

    return decide
