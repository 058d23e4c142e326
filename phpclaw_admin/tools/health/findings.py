"""What a check reports, and the wording that the checks of both CMSs share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from phpclaw_admin.plurals import counted
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.wordpress.schedule import UNDATED

Status = Literal["ok", "unknown", "warning", "problem"]
NEW_ACCOUNT_AGE = timedelta(days=30)

_MOST_NAMES = 3
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Finding:
    status: Status
    summary: str
    #: How many things the check found. None where it counts nothing, or could not look.
    count: int | None = None


#: It returns None where it does not apply to the site.
Check = Callable[[ToolContext], Finding | None]


def some_of(names: Sequence[str]) -> str:
    """Short, as a hundred sites may answer together."""
    shown = ", ".join(name[:_LONGEST_NAME] for name in names[:_MOST_NAMES])
    return shown if len(names) <= _MOST_NAMES else f"{shown} and {len(names) - _MOST_NAMES:,} more"


def pending_updates(names: Sequence[str], gap: str) -> Finding:
    """`gap` says what has had no recent check."""
    if names:
        summary = f"{counted(len(names), 'update')} pending: {some_of(names)}. {gap}"
        return Finding("warning", summary.strip(), len(names))
    return (
        Finding("unknown", gap)
        if gap
        else Finding("ok", "No updates were pending at the site's last check.", 0)
    )


def late_tasks(names: Sequence[str], total: int, context: ToolContext) -> Finding:
    """One late task may be a plugin's fault. When most are late, nothing is running them."""
    if context.site.is_undated:
        return Finding("unknown", UNDATED)
    if not names:
        return Finding("ok", "No scheduled task is overdue.", 0)
    summary = f"{len(names):,} of {counted(total, 'scheduled task')} overdue: {some_of(names)}."
    return Finding("problem" if len(names) * 2 > total else "warning", summary, len(names))


def new_administrators(logins: Sequence[str], context: ToolContext) -> Finding:
    days = NEW_ACCOUNT_AGE.days
    period = (
        f"in the {days} days before the snapshot" if context.site.snapshot_at else f"in the last {days} days"
    )
    if not logins and context.site.is_undated:
        return Finding("unknown", "The dump does not say when it was taken, so no account can be called new.")
    if not logins:
        return Finding("ok", f"No administrator account was made {period}.", 0)
    summary = f"{counted(len(logins), 'administrator account')} made {period}: {some_of(logins)}."
    return Finding("warning", summary, len(logins))
