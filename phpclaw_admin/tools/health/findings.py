"""What a check reports, and the wording that the checks of both CMSs share."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from phpclaw_admin.caller import READ_UNPUBLISHED
from phpclaw_admin.plurals import counted
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.wordpress.schedule import UNDATED

Status = Literal["ok", "unknown", "warning", "problem"]
NEW_ACCOUNT_AGE = timedelta(days=30)
#: The most items that are kept of one finding.
MOST_ITEMS = 200

_TRACES = {
    "script": "Script",
    "disguised": "Disguised script",
    "redirect": "Redirect",
    "frame": "Hidden frame",
}
_TITLES = _TRACES | {"password": "Program access", "unsupported": "Old version"}
_MOST_NAMES = 3
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Item:
    """One of the things behind a finding."""

    name: str
    detail: str = ""
    #: In UTC.
    when: str = ""
    #: Its page in the site's own admin, relative to that.
    link: str = ""
    #: `name` is a person's.
    is_account: bool = False
    #: A capability without which it is not shown.
    requires: str = ""


@dataclass(frozen=True)
class Sign:
    """One thing that the security check found."""

    #: The same for as long as the same thing is found. It begins with its kind, up to a colon.
    key: str
    status: Status
    summary: str
    items: Sequence[Item] = ()
    #: The history tells of it too.
    from_change: bool = False

    @property
    def title(self) -> str:
        """A few words, to tell its rows from those of other signs."""
        kind, _, subject = self.key.partition(":")
        title = _TITLES.get(kind) or kind.replace("_", " ").capitalize()
        return f"{title}: {subject}" if kind in _TRACES and "." in subject else title

    @property
    def stored_key(self) -> str:
        """It holds nothing of the site's text."""
        return f"security:{self.key.partition(':')[0]}:{digest(self.key)}"

    @property
    def requires(self) -> str:
        """What is found only in drafts is as private as they are."""
        needed = {item.requires for item in self.items}
        return READ_UNPUBLISHED if needed == {READ_UNPUBLISHED} else ""


@dataclass(frozen=True)
class Finding:
    status: Status
    summary: str
    #: How many things the check found. None where it counts nothing, or could not look.
    count: int | None = None
    items: Sequence[Item] = ()
    signs: Sequence[Sign] = ()
    #: For a page that lists the items, if the summary would only repeat one at length.
    headline: str = ""


#: It returns None where it does not apply to the site.
Check = Callable[[ToolContext], Finding | None]


def digest(value: object) -> str:
    """Tells values apart without keeping them."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]


def some_of(names: Sequence[str], total: int = 0) -> str:
    """Short, as a hundred sites may answer together."""
    shown = ", ".join(name[:_LONGEST_NAME] for name in names[:_MOST_NAMES])
    more = max(total, len(names)) - _MOST_NAMES
    return f"{shown} and {more:,} more" if more > 0 else shown


def pending_updates(updates: Sequence[tuple[str, str | None, str]], gap: str, link: str) -> Finding:
    """Each is a name, the version installed and the one on offer. `gap` says what has had no recent check."""
    if names := [f"{name} {offered}" for name, _, offered in updates]:
        items = [Item(name, f"{has} → {new}" if has else new, link=link) for name, has, new in updates]
        summary = f"{counted(len(names), 'update')} pending: {some_of(names)}. {gap}"
        return Finding("warning", summary.strip(), len(names), items)
    return (
        Finding("unknown", gap)
        if gap
        else Finding("ok", "No updates were pending at the site's last check.", 0)
    )


def late_tasks(late: Sequence[Item], total: int, context: ToolContext) -> Finding:
    """One late task may be a plugin's fault. When most are late, nothing is running them."""
    if context.site.is_undated:
        return Finding("unknown", UNDATED)
    if not (names := [task.name for task in late]):
        return Finding("ok", "No scheduled task is overdue.", 0)
    summary = f"{len(names):,} of {counted(total, 'scheduled task')} overdue: {some_of(names)}."
    return Finding("problem" if len(names) * 2 > total else "warning", summary, len(names), late)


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
