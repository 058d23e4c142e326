"""What one look at a site gathers: its state for the history, and the security signs that need no history."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, or_

from phpclaw_admin.plurals import counted
from phpclaw_admin.sites.errors import QueryError, QueryTimeoutError
from phpclaw_admin.sites.expressions import contains
from phpclaw_admin.sites.versions import cms_version
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.cleaning import decode_entities
from phpclaw_admin.tools.health.findings import Item, Sign
from phpclaw_admin.tools.health.markup import Trace, traces_in
from phpclaw_admin.tools.history import Entry, Section

MOST_ACCOUNTS = 500
#: Of the posts or options that hold a script or a frame, the newest are read.
MOST_TEXTS = 3000
_TEXTS_AT_ONCE = 100
_LONGEST = 190


class Administrator(NamedTuple):
    item: Item
    #: Why the account looks as if it was promoted, if it does, and whether that is beyond doubt.
    past: str = ""
    is_forged: bool = False


@dataclass
class Survey:
    context: ToolContext
    state: dict[str, Section] = field(default_factory=dict)
    signs: list[Sign] = field(default_factory=list)
    #: By id.
    administrators: dict[str, Administrator] = field(default_factory=dict)
    #: By a trace's key: each place where it is.
    traces: dict[str, list[tuple[Trace, Item]]] = field(default_factory=dict)
    #: What the security check could not look at.
    gaps: list[str] = field(default_factory=list)

    def attempt(self, subject: str, probe: "Probe") -> None:
        """A probe that fails, or that meets hidden data, leaves nothing behind but a gap."""
        masked, trial = self.context.db.masked, Survey(self.context, dict(self.state))
        earlier = set(masked)
        masked.clear()
        try:
            probe(trial)
            is_read = not masked
        except (QueryError, QueryTimeoutError, OSError):
            is_read = False
        masked |= earlier
        if not is_read:
            self.gaps += [subject] if subject else []
            return
        self.state |= trial.state
        self.signs += trial.signs
        self.administrators |= trial.administrators
        self.gaps += trial.gaps
        for key, places in trial.traces.items():
            self.traces.setdefault(key, []).extend(places)

    def record(self, name: str, entries: Mapping[str, Entry], **facts: Any) -> None:
        """Text is cleaned here, so that a stored reading and a fresh one compare as equal."""

        def clean(text: str) -> str:
            return self.context.site.scrub(decode_entities(text[:2000]))[:_LONGEST]

        cleaned = {
            clean(key): entry._replace(label=clean(entry.label), value=entry.value and clean(entry.value))
            for key, entry in entries.items()
        }
        self.state[name] = Section(cleaned, **facts)

    def texts(self, ids: Select[Any], rows: Select[Any], subject: str) -> Iterator[Mapping[str, Any]]:
        """The `rows` of those `ids`, a few at a time."""
        db, key = self.context.db, ids.selected_columns[0]
        found = [row[key.name] for row in db.rows(ids.order_by(key.desc()).limit(MOST_TEXTS + 1))]
        if found[MOST_TEXTS:]:
            self.gaps.append(f"{subject} beyond the newest {MOST_TEXTS:,} with an embed")
        for start in range(0, min(len(found), MOST_TEXTS), _TEXTS_AT_ONCE):
            yield from db.rows(
                rows.where(key.in_(found[start : start + _TEXTS_AT_ONCE])).order_by(key.desc())
            )

    def scan(self, text: str | None, place: Item, hosts: Sequence[str], *, is_closed: bool = False) -> None:
        """Of a text that nobody may read, not even a host is told."""
        found = traces_in(text or "", hosts)
        if is_closed:
            found = [replace(trace, host="") for trace in found]
        for key, trace in {trace.key: trace for trace in found}.items():
            self.traces.setdefault(key, []).append((trace, place))


Probe = Callable[[Survey], None]


def has_markup(text: ColumnElement[Any]) -> ColumnElement[bool]:
    return or_(contains(text, "<script"), contains(text, "<iframe"))


def registration_sign(role: str, items: Sequence[Item], *, is_open: bool) -> Sign:
    """For a default role that has the powers of staff."""
    if is_open:
        summary = f"Registration is open to anyone, and the default role is {role}."
        return Sign(f"registration:open:{role}", "problem", summary, items)
    summary = f"The default role of new accounts is {role}, though registration is closed."
    return Sign(f"registration:closed:{role}", "warning", summary, items)


def read_versions(survey: Survey) -> None:
    context = survey.context
    name = "Joomla" if context.site.kind == "joomla" else "WordPress"
    core = cms_version(context.site, context.db, context.as_of)
    php = context.db.connector.facts.php if context.db.connector else None
    survey.record("versions", {"core": Entry(name, core), "php": Entry("PHP", php)})


def take_survey(
    context: ToolContext, probes: Sequence[tuple[str, Probe]], scans: Sequence[tuple[str, Probe]]
) -> Survey:
    """Each probe comes with what it reads, in words, or with nothing if only the history needs it."""
    survey = Survey(context)
    for subject, probe in probes:
        survey.attempt(subject, probe)
    gaps = len(survey.gaps)
    for subject, probe in scans:
        survey.attempt(subject, probe)
    entries = {
        key: Entry(
            places[0][0].label,
            counted(len(places), "place"),
            guarded=True,
            when=max(item.when for _, item in places) if all(item.when for _, item in places) else "",
        )
        for key, places in survey.traces.items()
    }
    survey.record("scripts", entries, whole=len(survey.gaps) == gaps and "scripts" not in survey.state)
    return survey
