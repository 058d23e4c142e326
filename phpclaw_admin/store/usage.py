"""Records what was used: daily totals, and the audit log. The caller commits."""

import json
from datetime import date
from typing import Any

from sqlalchemy import insert

from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db, upsert
from phpclaw_admin.store.models import AuditRecord, ToolDay, UsageDay
from phpclaw_admin.tools.caller import Caller
from phpclaw_admin.tools.outcome import AuditEntry

#: As a daily total's owner or site: the sum over all of them, kept so that a report reads few rows.
SUBTOTAL = ""
USAGE_COUNTS = (
    "conversations",
    "messages",
    "turns",
    "errors",
    "duration_ms",
    "input_tokens",
    "output_tokens",
    "cache_read_tokens",
    "cache_hits",
)


def add_usage(
    caller: Caller, site: str, provider: str, model: str, day: date | None = None, **counts: int
) -> None:
    where = {"day": day or utc_now().date(), "site": site, "provider": provider, "model": model}
    row = {"owner": caller.id, "owner_name": caller.name, **where, **dict.fromkeys(USAGE_COUNTS, 0), **counts}
    upsert(db.session.connection(), UsageDay, _with_subtotals(row), add=USAGE_COUNTS)


def add_tool_call(
    caller: Caller, door: str, entry: AuditEntry, conversation_id: str | None, *, keep_arguments: bool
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
    }
    connection = db.session.connection()
    connection.execute(insert(AuditRecord), shared | record)
    totals = {"day": at.date(), "calls": 1, "errors": int(entry.status != "ok")}
    upsert(connection, ToolDay, _with_subtotals(shared | totals), add=("calls", "errors", "duration_ms"))


def _with_subtotals(row: dict[str, Any]) -> Any:
    """The grand total is first: its lock makes writers queue, where another order could deadlock."""
    everyone, every_site = {"owner": SUBTOTAL, "owner_name": ""}, {"site": SUBTOTAL}
    return [row | everyone | every_site, row | everyone, row | every_site, row]
