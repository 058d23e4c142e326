"""Takes personal values out of the audit rows of a deleted conversation. Who ran what, where and when stays.

A name can stand in any text, so text goes unless it is known to be harmless.
"""

import json
import re
from collections.abc import Collection
from typing import Any

from sqlalchemy import select, update

from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import AuditRecord

REMOVED = "[removed]"
_WORD = re.compile(r"[a-z][a-z_-]{0,39}")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
#: Arguments that pick one of a tool's own words, and those that bound a period.
_CHOICES = frozenset({"compare", "group_by", "mode", "order", "orderby", "period", "post_type", "status"})
_BOUNDS = frozenset({"after", "before", "date_from", "date_to", "date_after", "date_before"})
#: A number that is no id or count may be a phone number or a postcode.
_COUNTS = re.compile(r"(.*_)?(ids?|limit|offset|page|top|days|lines)")


def forget_arguments(conversation_ids: Collection[str]) -> None:
    """Call it after deleting the conversations, in the same transaction."""
    theirs = AuditRecord.conversation_id.in_(conversation_ids), AuditRecord.arguments.is_not(None)
    found = db.session.execute(select(AuditRecord.id, AuditRecord.arguments).where(*theirs))
    if rows := [{"id": row.id, "arguments": _impersonal(row.arguments)} for row in found]:
        db.session.execute(update(AuditRecord), rows)


def _impersonal(arguments: str) -> str:
    try:
        named = json.loads(arguments)
    except (ValueError, RecursionError):  # Long arguments are stored cut.
        return REMOVED
    if not isinstance(named, dict):
        return REMOVED
    kept = {name: value if _is_harmless(name, value) else REMOVED for name, value in named.items()}
    return json.dumps({name: value for name, value in kept.items() if _WORD.fullmatch(name)})


def _is_harmless(name: str, value: Any) -> bool:
    if isinstance(value, str):
        return bool(
            (name in _CHOICES and _WORD.fullmatch(value)) or (name in _BOUNDS and _DAY.fullmatch(value))
        )
    return (
        value is None or isinstance(value, bool) or bool(isinstance(value, int) and _COUNTS.fullmatch(name))
    )
