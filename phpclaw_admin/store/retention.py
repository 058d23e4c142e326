"""Deletes what has expired or grown too old."""

import time
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import InstrumentedAttribute

from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import changed_rows, db
from phpclaw_admin.store.forgetting import forget_arguments
from phpclaw_admin.store.grants import prune_grants
from phpclaw_admin.store.models import Approval, AuditRecord, Conversation, MemoryEntry, SharedValue, SiteEdit

_BATCH = 500


def prune(retention_days: int) -> int:
    """Return how many conversations went. With 0 days, only what has expired goes."""
    changed_rows(delete(Approval).where(Approval.expires_at < utc_now()))
    changed_rows(delete(SharedValue).where(SharedValue.expires_at < time.time()))
    changed_rows(delete(MemoryEntry).where(MemoryEntry.expires_at < time.time()))
    db.session.commit()
    prune_grants()
    if not retention_days:
        return 0
    cutoff = utc_now() - timedelta(days=retention_days)
    _delete_in_batches(AuditRecord.id, AuditRecord.at < cutoff)
    _delete_in_batches(SiteEdit.id, SiteEdit.at < cutoff)
    return _delete_in_batches(Conversation.id, Conversation.updated_at < cutoff)


def _delete_in_batches(key: InstrumentedAttribute[Any], old: ColumnElement[bool]) -> int:
    """Short transactions, so that running turns are not kept waiting."""
    deleted = 0
    while batch := db.session.scalars(select(key).where(old).limit(_BATCH)).all():
        deleted += changed_rows(delete(key.class_).where(key.in_(batch), old))
        if key is Conversation.id:
            kept = db.session.scalars(select(key).where(key.in_(batch)))
            forget_arguments(set(batch) - set(kept))
        db.session.commit()
    return deleted
