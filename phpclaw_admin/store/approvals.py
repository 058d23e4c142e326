"""Runs that wait for a person. They are encrypted, as they are kept even with Store Messages off."""

from datetime import timedelta
from typing import Any

from sqlalchemy import delete, select
from ulid import ULID

from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import changed_rows, db
from phpclaw_admin.store.models import Approval
from phpclaw_admin.store.vault import vault

LIFETIME = timedelta(hours=1)


def add_approval(conversation_id: str, run: dict[str, Any]) -> None:
    """The caller commits."""
    sealed, expires_at = vault().seal(run), utc_now() + LIFETIME
    db.session.add(
        Approval(id=str(ULID()), conversation_id=conversation_id, sealed_run=sealed, expires_at=expires_at)
    )


def waiting_approval(conversation_id: str) -> Approval | None:
    waiting = (Approval.conversation_id == conversation_id, Approval.expires_at > utc_now())
    return db.session.scalar(select(Approval).where(*waiting))


def take_approval(conversation_id: str) -> Approval | None:
    """Remove the conversation's request, even an expired one. The caller holds the lease, and commits."""
    approval = db.session.scalar(select(Approval).where(Approval.conversation_id == conversation_id))
    if approval:
        changed_rows(delete(Approval).where(Approval.id == approval.id))
    return approval
