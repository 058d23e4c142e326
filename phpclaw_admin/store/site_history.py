"""Each site's latest reading, and the changes that its readings have shown."""

import time
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Double, ForeignKey, Index, String, delete, func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Mapped, mapped_column

from phpclaw_admin.store.columns import Json, Label, Serial
from phpclaw_admin.store.database import Model, changed_rows, db
from phpclaw_admin.tools.history import Change

_BATCH = 500


class SiteReading(Model):
    __tablename__ = "site_readings"

    site_id: Mapped[int] = mapped_column(ForeignKey("sites.id", ondelete="CASCADE"), primary_key=True)
    #: Counts the readings, so that of two that overlap only one is kept.
    revision: Mapped[int] = mapped_column(default=0)
    #: Someone has asked for a reading, which is awaited until this Unix time.
    checking_until: Mapped[float] = mapped_column(Double, default=0)
    checked_at: Mapped[datetime | None]
    #: The last reading that succeeded. The JSON columns are from that one.
    answered_at: Mapped[datetime | None]
    failing_since: Mapped[datetime | None]
    watching_since: Mapped[datetime | None]
    error: Mapped[str | None] = mapped_column(Label(500))
    error_code: Mapped[str | None] = mapped_column(Label(40))
    #: Of how the site was connected, and what it hid, at that reading.
    spec_digest: Mapped[str] = mapped_column(String(64), default="")
    #: What the Dashboard shows, and what the site's own page does. See watch/findings.py.
    brief: Mapped[dict[str, Any]] = mapped_column(Json, default=dict)
    findings: Mapped[dict[str, Any]] = mapped_column(Json, default=dict)
    sales: Mapped[dict[str, Any] | None] = mapped_column(Json)
    state: Mapped[dict[str, Any]] = mapped_column(Json, default=dict)
    #: By the key of a security sign: who marked it as expected.
    expected: Mapped[dict[str, str]] = mapped_column(Json, default=dict)


class SiteChange(Model):
    __tablename__ = "site_changes"
    __table_args__ = (Index(None, "site_id", "at"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    site_id: Mapped[int] = mapped_column(ForeignKey("sites.id", ondelete="CASCADE"))
    at: Mapped[datetime] = mapped_column(index=True)
    since: Mapped[datetime]
    section: Mapped[str] = mapped_column(String(20))
    item: Mapped[str] = mapped_column(Label(190))
    label: Mapped[str] = mapped_column(Label(190))
    action: Mapped[str] = mapped_column(String(20))
    old_value: Mapped[str] = mapped_column(Label(255))
    new_value: Mapped[str] = mapped_column(Label(255))
    is_security: Mapped[bool]


_CHANGE = select(*(column for column in SiteChange.__table__.c if column.name != "site_id"))


def find_reading(site_id: int) -> SiteReading | None:
    return db.session.get(SiteReading, site_id, populate_existing=True)


def ensure_reading(site_id: int) -> SiteReading | None:
    """The site's row, which is made if need be. None if the site has been removed."""
    if find_reading(site_id) is None:
        db.session.add(SiteReading(site_id=site_id))
    try:
        db.session.commit()
    except IntegrityError:
        db.session.rollback()
    return find_reading(site_id)


def lock_reading(site_id: int, revision: int | None = None) -> SiteReading | None:
    """Hold the row until the next commit. None if it is gone, or is no longer at that revision."""
    db.session.commit()
    same = [] if revision is None else [SiteReading.revision == revision]
    locking = update(SiteReading).where(SiteReading.site_id == site_id, *same)
    return find_reading(site_id) if changed_rows(locking.values(revision=SiteReading.revision)) else None


def claim_check(site_id: int, seconds: float) -> bool:
    """Whether the caller is the one to read the site now. A second click is not."""
    ensure_reading(site_id)
    db.session.commit()
    free = update(SiteReading).where(SiteReading.site_id == site_id, SiteReading.checking_until < time.time())
    is_claimed = changed_rows(free.values(checking_until=time.time() + seconds))
    db.session.commit()
    return bool(is_claimed)


def release_check(site_id: int) -> None:
    db.session.rollback()
    changed_rows(update(SiteReading).where(SiteReading.site_id == site_id).values(checking_until=0))
    db.session.commit()


def add_changes(site_id: int, changes: Sequence[Change]) -> None:
    db.session.add_all(SiteChange(**vars(change) | {"id": None, "site_id": site_id}) for change in changes)


def list_changes(
    site_id: int, sections: Collection[str], *conditions: ColumnElement[bool], limit: int, offset: int = 0
) -> tuple[list[Change], int]:
    """The newest first, and how many match."""
    matching = _CHANGE.where(SiteChange.site_id == site_id, SiteChange.section.in_(sections), *conditions)
    order = SiteChange.at.desc(), SiteChange.is_security.desc(), SiteChange.id
    rows = db.session.execute(matching.order_by(*order).limit(limit).offset(offset)).mappings()
    changes = [Change(**row) for row in rows]
    if not offset and len(changes) < limit:
        return changes, len(changes)
    return changes, db.session.scalar(
        matching.with_only_columns(func.count(), maintain_column_froms=True)
    ) or 0


def changes_after(site_id: int, sections: Collection[str], after_id: int) -> list[Change]:
    """The oldest first."""
    newer = _CHANGE.where(
        SiteChange.site_id == site_id, SiteChange.section.in_(sections), SiteChange.id > after_id
    )
    return [Change(**row) for row in db.session.execute(newer.order_by(SiteChange.id)).mappings()]


def prune_history(cutoff: datetime) -> int:
    """Delete the changes from before then, and stop claiming to know of that time."""
    changed_rows(update(SiteReading).where(SiteReading.watching_since < cutoff).values(watching_since=cutoff))
    deleted = 0
    while batch := db.session.scalars(
        select(SiteChange.id).where(SiteChange.at < cutoff).limit(_BATCH)
    ).all():
        deleted += changed_rows(delete(SiteChange).where(SiteChange.id.in_(batch)))
        db.session.commit()
    db.session.commit()
    return deleted
