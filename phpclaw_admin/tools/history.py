"""A site's recorded state, the differences between two readings of it, and each difference in words."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from phpclaw_admin.caller import EVERY, READ_PERSONAL_DATA, READ_UNPUBLISHED, Caller
from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.tools.results import N_, JsonObject

SECTIONS = {
    "versions": N_("Version"), "plugins": N_("Plugin"), "active": N_("Plugin"), "themes": N_("Theme"),
    "extensions": N_("Extension"), "enabled": N_("Extension"), "users": N_("User"), "roles": N_("Role"),
    "passwords": N_("Access"), "emails": N_("Email address"), "settings": N_("Setting"),
    "payments": N_("Payment"), "payees": N_("Payment"), "scripts": N_("Script"),
}  # fmt: skip
SHOP_SECTIONS = ("payments", "payees")
#: In these, only a value that becomes another is news.
_ONLY_VALUES = ("versions", "emails", "settings", "payees")
#: The site's clock and ours may differ by this much.
_SKEW = timedelta(hours=1)

_SENTENCES = {
    ("versions", "changed"): "{label} went from {old} to {new}.",
    ("active", "added"): "The plugin {label} was activated.",
    ("active", "removed"): "The plugin {label} was deactivated.",
    ("enabled", "changed"): "The extension {label} was {new}.",
    ("users", "added"): "A new account, {label}, was made {new}.",
    ("users", "promoted"): "The existing account {label} was made {new}.",
    ("users", "changed"): "{label} went from {old} to {new}.",
    ("users", "removed"): "{label} is no longer {old}.",
    ("roles", "added"): "The role {label} was added, and can: {new}.",
    ("roles", "changed"): "The role {label} can now: {new}. Before: {old}.",
    ("roles", "removed"): "The role {label} was removed.",
    ("passwords", "added"): "{label} has a new {new}.",
    ("passwords", "removed"): "An {old} of {label} was revoked.",
    ("emails", "changed"): "The email address of {label} changed from {old} to {new}.",
    ("emails", "withheld"): "The email address of {label} changed.",
    ("settings", "changed"): "{label} changed from {old} to {new}.",
    ("payments", "added"): "The payment method {label} was set up, and is {new}.",
    ("payments", "changed"): "The payment method {label} is now {new}. It was {old}.",
    ("payments", "removed"): "The payment method {label} was removed.",
    ("payees", "changed"): "The account that receives payments by {label} changed.",
    ("scripts", "added"): "{label} appeared in {new}.",
    ("scripts", "planted"): "{label} appeared in {new}, with no edit on record.",
    ("scripts", "removed"): "{label} is gone.",
}
_INSTALLED = {
    "added": "The {thing} {label} was installed.",
    "changed": "The {thing} {label} went from {old} to {new}.",
    "removed": "The {thing} {label} was removed.",
}


class Entry(NamedTuple):
    label: str
    #: None if it is there, but its value could not be read.
    value: str | None
    #: It bears on who controls the site, so a change to it is a security change.
    guarded: bool = False
    #: When it was made or last edited, in UTC, if the site says.
    when: str = ""


@dataclass(frozen=True)
class Section:
    entries: Mapping[str, Entry]
    #: False if there may be more than these.
    whole: bool = True
    #: Where it was read from. Two sources may disagree with no change behind it.
    source: str = ""
    #: For users: the highest id of any account, which tells a new one from a promoted one.
    newest: int = 0


#: By name. A section that could not be read is absent.
State = Mapping[str, Section]


def state_as_json(state: State) -> JsonObject:
    return {name: vars(section) for name, section in state.items()}


def state_from_json(stored: JsonObject) -> State:
    return {
        name: Section(**each | {"entries": {key: Entry(*one) for key, one in each["entries"].items()}})
        for name, each in stored.items()
    }


@dataclass(frozen=True)
class Change:
    section: str
    item: str
    label: str
    #: added, promoted, planted, changed or removed.
    action: str
    old_value: str
    new_value: str
    is_security: bool
    #: It happened between these two readings. Both are naive UTC.
    since: datetime
    at: datetime
    #: 0 until it is stored.
    id: int = 0

    @property
    def sentence(self) -> str:
        template = _SENTENCES.get((self.section, self.action)) or _INSTALLED[self.action]
        old, new = self.old_value or "nothing", self.new_value or "nothing"
        return template.format(label=self.label, old=old, new=new, thing=self.section.removesuffix("s"))

    def seen_by(self, caller: Caller) -> "Change":
        """For a caller who may read its section."""
        if self.section == "emails" and not caller.can(READ_PERSONAL_DATA):
            return replace(self, action="withheld", old_value="", new_value="")
        return self


def sections_for(caller: Caller) -> list[str]:
    """Those whose changes the caller's role may read."""
    groups = {"admin", "shop"} if EVERY in caller.tool_groups else caller.tool_groups
    names = [name for name in SECTIONS if ("shop" if name in SHOP_SECTIONS else "admin") in groups]
    return [name for name in names if name != "scripts" or caller.can(READ_UNPUBLISHED)]


@dataclass(frozen=True)
class Record:
    """What is known of a site from earlier readings. Times are naive UTC."""

    watching_since: datetime
    read_at: datetime
    state: State
    #: The keys of the security signs that a person has marked as expected.
    expected: Collection[str] = field(default_factory=tuple)


class History(Protocol):
    """One site's past. Whoever runs a tool passes it in."""

    def record(self) -> Record | None:
        """None if its state was never recorded."""

    def changes(
        self,
        sections: Collection[str],
        start: datetime,
        end: datetime,
        limit: int,
        *,
        only_security: bool = False,
    ) -> tuple[Sequence[Change], int]:
        """The newest of those that were noticed in the period, and how many there are."""


def compare(before: State, now: State, since: datetime, at: datetime) -> tuple[list[Change], State]:
    """What changed, and the state to keep. What could not be read this time keeps its last value."""
    changes, kept = [], dict(before)
    for name, section in now.items():
        earlier = before.get(name)
        if earlier is None or earlier.source != section.source:
            kept[name] = section
            continue
        for item, action, old, new in _differences(name, earlier, section, since):
            # Of a payee only a digest is kept, which would tell nobody anything.
            values = [each.value or "" if each and name != "payees" else "" for each in (old, new)]
            label = next(each.label for each in (new, old) if each)
            is_security = any(each.guarded for each in (old, new) if each) and action != "removed"
            changes.append(Change(name, item, label, action, values[0], values[1], is_security, since, at))
        kept[name] = _merged(name, earlier, section)
    return changes, kept


def _differences(
    name: str, before: Section, now: Section, since: datetime
) -> Iterator[tuple[str, str, Entry | None, Entry | None]]:
    for item, new in now.entries.items():
        old = before.entries.get(item)
        if old is None and before.whole and name not in (*_ONLY_VALUES, "enabled"):
            yield item, _arrival(name, item, new, before, since), None, new
        elif old and None not in (old.value, new.value) and old.value != new.value and name != "scripts":
            is_promotion = name == "users" and new.guarded and not old.guarded
            yield item, "promoted" if is_promotion else "changed", old, new
    if now.whole and name not in (*_ONLY_VALUES, "enabled"):
        yield from (
            (item, "removed", old, None) for item, old in before.entries.items() if item not in now.entries
        )


def _arrival(name: str, item: str, entry: Entry, before: Section, since: datetime) -> str:
    if name == "users" and int(item) <= before.newest:
        return "promoted"
    if name == "scripts" and entry.when and entry.when < str(date_text(since - _SKEW)):
        return "planted"
    return "added"


def _merged(name: str, before: Section, now: Section) -> Section:
    entries = {} if now.whole else dict(before.entries)
    for item, entry in now.entries.items():
        entries[item] = before.entries.get(item, entry) if entry.value is None else entry
    return replace(now, entries=entries, whole=now.whole or before.whole)
