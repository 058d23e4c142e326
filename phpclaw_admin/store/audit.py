"""Reads the audit log, a page at a time. Pages are found by id, so the last costs what the first does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time

from sqlalchemy import ColumnElement, false, select, true

from phpclaw_admin.caller import EVERY, Caller
from phpclaw_admin.store.conversations import visible_to
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import AuditRecord, Conversation
from phpclaw_admin.store.usage_scope import UsageScope

PAGE_SIZE = 50
REFUSALS = ("FORBIDDEN", "DENIED")
OUTCOMES = {
    "ok": AuditRecord.status == "ok",
    "failed": AuditRecord.status != "ok",
    "refused": AuditRecord.status.in_(REFUSALS),
}
PERSONAL = {
    "yes": AuditRecord.personal == true(),
    "no": AuditRecord.personal == false(),
    "unknown": AuditRecord.personal.is_(None),
}


@dataclass(frozen=True)
class AuditFilter:
    """An empty field sets no limit. Both days are included, and are in UTC."""

    tool: str = ""
    door: str = ""
    outcome: str = ""
    first_day: date | None = None
    last_day: date | None = None
    personal: str = ""


@dataclass(frozen=True)
class AuditLine:
    record: AuditRecord
    #: Its conversation still exists, and the caller may open it.
    can_open: bool
    #: The arguments may quote a site that the caller lacks.
    is_withheld: bool


@dataclass(frozen=True)
class AuditPage:
    lines: Sequence[AuditLine]
    #: The `before` of the next page, if there is one.
    older: int | None


def audit_page(scope: UsageScope, wanted: AuditFilter, before: int | None = None) -> AuditPage:
    """Newest first."""
    conditions = _conditions(wanted) + ([AuditRecord.id < before] if before else [])
    found = select(AuditRecord).where(scope.rows(AuditRecord, *conditions))
    records = db.session.scalars(found.order_by(AuditRecord.id.desc()).limit(PAGE_SIZE + 1)).all()
    shown = records[:PAGE_SIZE]
    return AuditPage(_lines(shown, scope.caller), shown[-1].id if len(records) > PAGE_SIZE else None)


def leaves_out_unknown(scope: UsageScope, wanted: AuditFilter) -> bool:
    """Whether calls that would otherwise match are left out because nobody knows what they returned."""
    if wanted.personal not in ("yes", "no"):
        return False
    unknown = scope.rows(AuditRecord, *_conditions(replace(wanted, personal="unknown")))
    return db.session.scalar(select(AuditRecord.id).where(unknown).limit(1)) is not None


def _conditions(wanted: AuditFilter) -> list[ColumnElement[bool]]:
    equal = ((AuditRecord.tool, wanted.tool), (AuditRecord.door, wanted.door))
    conditions = [column == value for column, value in equal if value]
    if wanted.outcome:
        conditions.append(OUTCOMES[wanted.outcome])
    if wanted.personal:
        conditions.append(PERSONAL[wanted.personal])
    # Ids rise with time, so a day becomes a bound on the id, which every index here ends with.
    nearest = select(AuditRecord.id).limit(1)
    if wanted.first_day:
        later = nearest.where(AuditRecord.at >= datetime.combine(wanted.first_day, time.min))
        first = later.order_by(AuditRecord.at, AuditRecord.id)
        conditions.append(AuditRecord.id >= first.correlate(None).scalar_subquery())
    if wanted.last_day:
        earlier = nearest.where(AuditRecord.at <= datetime.combine(wanted.last_day, time.max))
        last = earlier.order_by(AuditRecord.at.desc(), AuditRecord.id.desc())
        conditions.append(AuditRecord.id <= last.correlate(None).scalar_subquery())
    return conditions


def _lines(records: Sequence[AuditRecord], caller: Caller) -> list[AuditLine]:
    ids = {record.conversation_id for record in records} - {None}
    found = select(Conversation.id, visible_to(caller).label("visible")).where(Conversation.id.in_(ids))
    visible = {conversation_id: bool(is_visible) for conversation_id, is_visible in db.session.execute(found)}

    def is_withheld(record: AuditRecord) -> bool:
        if EVERY in caller.sites or record.conversation_id is None:
            return False
        # Nothing says which sites a deleted conversation drew on.
        return not visible.get(record.conversation_id, record.owner == caller.id)

    return [
        AuditLine(record, visible.get(record.conversation_id or "", False), is_withheld(record))
        for record in records
    ]
