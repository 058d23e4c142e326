"""Records what was used: daily totals, and the audit log. The caller commits."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from datetime import date
from typing import Any

from sqlalchemy import insert, select

from phpclaw_admin.caller import Caller
from phpclaw_admin.providers.types import Charge
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db, upsert
from phpclaw_admin.store.forgetting import forget_arguments
from phpclaw_admin.store.models import AuditRecord, Conversation, ToolDay, UsageDay
from phpclaw_admin.tools.results import AuditEntry

#: As a daily total's owner or site: the sum over all of them, kept so that a report reads few rows.
SUBTOTAL = ""
#: As a tool total's site: the calls asked of all sites, which also count under each site that they reached.
ASKED_OF_ALL = "**"
USAGE_COUNTS = (
    "conversations",
    "messages",
    "turns",
    "errors",
    "duration_ms",
    "input_tokens",
    "output_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "cache_hits",
)


def add_usage(
    caller: Caller, site: str, provider: str, model: str, day: date | None = None, **counts: int
) -> None:
    where = {"day": day or utc_now().date(), "site": site, "provider": provider, "model": model}
    row = {"owner": caller.id, "owner_name": caller.name, **where, **dict.fromkeys(USAGE_COUNTS, 0), **counts}
    upsert(db.session.connection(), UsageDay, _with_subtotals(row), add=USAGE_COUNTS)


def add_charges(caller: Caller, site: str, charges: Iterable[Charge]) -> None:
    """Each model is booked its own tokens: after a fallback, one turn has used two."""
    for charge in charges:
        counts = asdict(charge.usage) | {"cache_hits": int(charge.cached)}
        add_usage(caller, site, charge.provider, charge.model, None, **counts)


def add_tool_call(
    caller: Caller,
    door: str,
    entry: AuditEntry,
    conversation_id: str | None,
    *,
    keep_arguments: bool,
    all_sites: bool = False,
) -> None:
    at = utc_now()
    shared = {
        "owner": caller.id,
        "owner_name": caller.name,
        "site": entry.site,
        "tool": entry.tool,
        "duration_ms": entry.duration_ms,
    }
    arguments = json.dumps(entry.arguments, ensure_ascii=False) if keep_arguments else None
    record = {
        "at": at,
        "door": door,
        "arguments": arguments,
        "status": entry.status,
        "conversation_id": conversation_id,
        "personal": entry.personal,
        "all_sites": all_sites,
        "edit_id": entry.edit_id,
    }
    connection = db.session.connection()
    connection.execute(insert(AuditRecord), shared | record)
    if arguments and conversation_id and _was_deleted(conversation_id):
        forget_arguments([conversation_id])
    totals = {"day": at.date(), "calls": 1, "errors": int(entry.status != "ok")}
    rows = _with_subtotals(shared | totals)
    if all_sites:
        rows += [row | {"site": ASKED_OF_ALL} for row in rows if row["site"] == SUBTOTAL]
    upsert(connection, ToolDay, rows, add=("calls", "errors", "duration_ms"))


def _was_deleted(conversation_id: str) -> bool:
    """A call may end after its conversation has gone. The lock makes a deletion wait for this row."""
    found = select(Conversation.id).where(Conversation.id == conversation_id)
    return db.session.scalar(found.with_for_update(read=True)) is None


def _with_subtotals(row: dict[str, Any]) -> Any:
    """The grand total is first: its lock makes writers queue, where another order could deadlock."""
    everyone, every_site = {"owner": SUBTOTAL, "owner_name": ""}, {"site": SUBTOTAL}
    return [row | everyone | every_site, row | everyone, row | every_site, row]
