"""One turn at a time in a conversation, across all workers.

A turn holds a lease that its worker keeps renewing. If the worker dies, the lease runs out and the
next reader closes the turn.
"""

import time
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Engine, bindparam, select, update

from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import changed_rows, db
from phpclaw_admin.store.models import Conversation, StoredMessage

LEASE_SECONDS = 10.0
INTERRUPTED = "The reply was interrupted because its server stopped. Your message is saved: try again."
RELEASED = {"running_turn": None, "stop_requested": False, "partial_text": ""}


def held_by(turn_id: str) -> dict[str, Any]:
    return {"running_turn": turn_id, "lease_until": time.time() + LEASE_SECONDS, "updated_at": utc_now()}


def claim(conversation_id: str, turn_id: str) -> bool:
    """Take the lease if it is free. The caller commits."""
    free = (Conversation.id == conversation_id, Conversation.running_turn.is_(None))
    return bool(changed_rows(update(Conversation).where(*free).values(held_by(turn_id))))


def write_as(turn_id: str, **values: Any) -> bool:
    """Update the turn's conversation, locking it until the caller commits. False if the lease is lost."""
    mine = update(Conversation).where(Conversation.running_turn == turn_id)
    return bool(changed_rows(mine.values(updated_at=utc_now(), **values)))


def request_stop(conversation: Conversation) -> None:
    running = (Conversation.id == conversation.id, Conversation.running_turn.is_not(None))
    changed_rows(update(Conversation).where(*running).values(stop_requested=True))
    db.session.commit()


def renew(engine: Engine, partial_texts: Mapping[str, str]) -> set[str]:
    """Extend these turns' leases and save their text so far. Return the turns that should go on."""
    mine = update(Conversation).where(Conversation.running_turn == bindparam("turn"))
    renewal = mine.values(lease_until=time.time() + LEASE_SECONDS, partial_text=bindparam("text"))
    wanted = (Conversation.running_turn.in_(partial_texts), ~Conversation.stop_requested)
    with engine.begin() as connection:
        connection.execute(renewal, [{"turn": turn, "text": text} for turn, text in partial_texts.items()])
        return set(map(str, connection.scalars(select(Conversation.running_turn).where(*wanted))))


def close_if_abandoned(conversation: Conversation) -> None:
    if conversation.running_turn is None or conversation.lease_until > time.time():
        return
    expired = (
        Conversation.running_turn == conversation.running_turn,
        Conversation.lease_until <= time.time(),
    )
    if changed_rows(update(Conversation).where(*expired).values(RELEASED)):
        rows = [
            ("assistant", conversation.partial_text, {"stopped": True}),
            ("error", INTERRUPTED, {"code": "error"}),
        ]
        db.session.add_all(
            StoredMessage(conversation_id=conversation.id, role=role, content=content, details=details)
            for role, content, details in rows
            if content
        )
    db.session.commit()
    db.session.refresh(conversation)
