"""The figures that tool results vouch for, each with what it is a figure of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any

from phpclaw_admin.agent.proof.numbers import find_figures
from phpclaw_admin.agent.proof.periods import Span, span_of
from phpclaw_admin.agent.proof.words import AMOUNTS, FILLERS, THINGS, phrases_in, tokens_of
from phpclaw_admin.tools.results import PLAIN, Evidence, Field, JsonObject, Shape

Concepts = frozenset[str]
NOTHING: Concepts = frozenset()
_PLAIN_NUMBER = re.compile(r"-?\d{1,24}(?:\.\d{1,24})?")
_ID_KEY = re.compile(r"(?:^|_)ids?$|^parent$", re.IGNORECASE)
_KINDS = {"money": "money", "count": "count", "quantity": "count", "percent": "percent", "bytes": "bytes"}
_LONGEST_NAME = 120
#: They describe the request, not the site.
_PAGING_KEYS = ("limit", "offset", "next_offset", "current_page", "next_page", "limit_applied")


@dataclass(frozen=True, eq=False)
class Row:
    #: Its texts, and its ids as "#7".
    names: Concepts
    states: Concepts
    dates: tuple[Span, ...]
    #: It is the first or the last of its table.
    is_outer: bool


@dataclass(frozen=True, eq=False)
class Fact:
    value: Decimal = Decimal(0)
    #: "money", "count", "percent", "bytes", "id", or "" where the result does not say.
    kind: str = ""
    currency: str = ""
    measure: Concepts = NOTHING
    #: What it is narrowed to, as "pending" narrows a count of orders.
    states: Concepts = NOTHING
    #: What else may be said of it without changing the subject.
    context: Concepts = NOTHING
    row: Row | None = None
    site: str = ""
    period: Span | None = None
    compared: Span | None = None
    #: "before", "change", "share", "text" for a number within a text, or "".
    role: str = ""
    is_hidden: bool = False
    #: How many results came after its own, and where it is in that one's data.
    ago: int = 0
    cell: str = ""
    #: The same for each row of a table, and for each site.
    column: str = ""
    #: For a list's total: the column that it adds up.
    total_of: str = ""

    @property
    def names(self) -> Concepts:
        return self.row.names if self.row else NOTHING

    @property
    def is_in_series(self) -> bool:
        return bool(self.row and self.period and not self.row.names)

    @property
    def is_loose(self) -> bool:
        """The result does not declare what it is, so little can be held against it."""
        return not self.kind or self.role == "text"


@dataclass(eq=False)
class Table:
    #: How many rows it holds, and what they are.
    size: Fact
    is_whole: bool
    rows: list[Row] = field(default_factory=list)


@dataclass
class Facts:
    all: list[Fact] = field(default_factory=list)
    tables: dict[Row, Table] = field(default_factory=dict)
    #: Those of the rows' names that are people's.
    people: set[str] = field(default_factory=set)
    today: date = field(default_factory=date.today)

    def add(self, ago: int, envelope: JsonObject, evidence: list[Evidence], arguments: JsonObject) -> None:
        base = Fact(ago=ago)
        if isinstance(envelope["meta"], dict) and envelope["meta"].get("mode") == "all_sites":
            by_site = {each.site: each for each in evidence}
            for site, answer in envelope["data"]["sites"].items():
                at = replace(base, site=site, cell=f"/sites/{_escaped(site)}/data")
                self._add_answer(at, answer, by_site.get(site), arguments)
            meta = envelope["meta"]
            failed, skipped = len(meta.get("failed_sites", ())), len(meta.get("skipped_sites", ()))
            asked = len(envelope["data"]["sites"])
            for count in {asked, asked - failed, asked + skipped, failed, skipped} - {0}:
                self.all.append(
                    replace(base, value=Decimal(count), kind="count", measure=frozenset({"site"}))
                )
        else:
            first = evidence[0] if evidence else None
            self._add_answer(replace(base, site=first.site if first else ""), envelope, first, arguments)

    def _add_answer(
        self, base: Fact, envelope: JsonObject, evidence: Evidence | None, arguments: JsonObject
    ) -> None:
        if evidence and not base.ago:
            self.today = date.fromisoformat(evidence.ran_at[:10])
        shape = (evidence and evidence.shape) or Shape()
        base = replace(
            base,
            currency=shape.currency,
            measure=_subject(shape.title) - {"site"},
            context=_words_in(str(arguments)[:2000]),
            period=_span(shape.period),
            compared=_span(shape.compared),
        )
        reader = _Reader(self, shape.root, arguments)
        reader.read(envelope.get("data"), shape.root, "", base)
        known = len(self.all)
        for note in (*(envelope.get("warnings") or ()), envelope.get("error")):
            reader.read(note.get("message") if isinstance(note, dict) else note, PLAIN, "", base)
        if not shape.fields and isinstance(meta := envelope.get("meta"), dict):
            reader.read({key: meta[key] for key in meta if key not in _PAGING_KEYS}, PLAIN, "", base)
        self.all[known:] = [replace(fact, cell="", column="", is_hidden=True) for fact in self.all[known:]]


@dataclass
class _Reader:
    facts: Facts
    root: Field
    arguments: JsonObject

    def read(self, value: Any, declared: Field, key: str, at: Fact) -> None:
        at = replace(at, is_hidden=at.is_hidden or declared.hidden)
        is_rows = isinstance(value, list) and any(isinstance(item, dict) for item in value)
        if is_rows or (declared.type == "table" and isinstance(value, list | dict)):
            self._table(value, declared, key, at)
        elif isinstance(value, dict):
            if declared.before_of or declared.change_of:
                at = _in_role(at, declared)
                declared = replace(declared, fields=self._like(declared))
            if totalled := self._totalled_by(at.column):
                measure, states = _subject(totalled) or at.measure, _filters(self.arguments)
                at = replace(at, measure=measure, states=states, total_of=f"/{totalled}")
            self._record(value, declared, key, at)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                self.read(item, declared, key, replace(at, cell=f"{at.cell}/{index}"))
            if value and at.cell and not at.row:
                self.facts.all.append(replace(at, value=Decimal(len(value)), measure=_label(key)[0]))
        elif (number := _number(value)) is not None:
            if declared.type in ("plain", "number", "id", "text", *_KINDS):
                self.facts.all.append(_figure(replace(at, value=number), declared, key))
        elif isinstance(value, str) and declared.type not in ("date", "link", "id"):
            self.facts.all += _figures_in_text(value, at)

    def _like(self, group: Field) -> dict[str, Field]:
        """A group of changes takes its labels from the group that it is the changes of."""
        original = self.root
        for step in (group.before_of or group.change_of).split("."):
            original = original.part(step)
        return {key: group.part(key)(part.label) for key, part in original.fields.items()}

    def _totalled_by(self, column: str) -> str:
        """The list whose totals are there. A report's totals stand by themselves."""
        path = column[1:].replace("/", ".")
        return next(
            (
                key
                for key, part in self.root.fields.items()
                if path and part.totals == path and not part.measure
            ),
            "",
        )

    def _record(self, record: JsonObject, declared: Field, name: str, at: Fact) -> None:
        codes = (
            record.get(key) for key in record if declared.part(key).type == "currency" or key == "currency"
        )
        at = replace(at, currency=str(next(filter(None, codes), at.currency)))
        for key, value in record.items():
            part, step = declared.part(key), _escaped(key)
            if key in declared.by and isinstance(value, str) and part.type != "id":
                continue
            here = replace(at, cell=f"{at.cell}/{step}", column=f"{at.column}/{step}")
            here = replace(here, total_of=f"{at.total_of}/{step}") if at.total_of else here
            if sibling := part.type != "group" and (part.before_of or part.change_of or part.share_of):
                here, part = (
                    _in_role(here, part),
                    replace(part, label=declared.part(sibling).label or sibling),
                )
            if part.percent_if and part.percent_if[1] in str(record.get(part.percent_if[0])):
                part = replace(part, type="percent")
            if declared.keys and (number := _number(value)) is not None:
                self.facts.all.append(_share_of_breakdown(replace(here, value=number), declared, name, key))
            else:
                self.read(value, part, key, here)

    def _table(self, value: list[Any] | JsonObject, declared: Field, key: str, at: Fact) -> None:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        records = [(str(index), record) for index, record in items if isinstance(record, dict)]
        labels = [declared.part(column).label for column in declared.by]
        subject = _subject(key) or at.measure or _label(key)[2]
        # Its rows are what its key or its naming column says, and failing that what the result is about.
        rows_are = _subject(key).union(*(_label(label)[0] or _label(label)[2] for label in labels)) or subject
        states = NOTHING if at.row else _filters(self.arguments)
        size = replace(at, value=Decimal(len(records)), kind="count", measure=rows_are, states=states)
        # A ranking that gives no total was cut where the call said.
        is_cut = declared.total is None and len(records) in self.arguments.values()
        table = Table(size, not (declared.more or is_cut) and (declared.total or 0) <= len(records))
        for place, (index, record) in enumerate(records):
            row = self._row(record, declared, at.row, is_outer=place in (0, len(records) - 1))
            table.rows.append(row)
            self.facts.tables[row] = table
            here = replace(at, cell=f"{at.cell}/{_escaped(index)}", row=row, measure=subject)
            self._record(
                record, declared, key, replace(here, period=_period_of(record, declared) or at.period)
            )
        if declared.total is not None or (table.is_whole and not declared.measure):
            shared = frozenset.intersection(*(row.states for row in table.rows)) if records else NOTHING
            total = Decimal(len(records) if declared.total is None else declared.total)
            self.facts.all.append(replace(size, value=total, context=size.context | shared))

    def _row(self, record: JsonObject, table: Field, parent: Row | None, *, is_outer: bool) -> Row:
        names, states, dates = set(parent.names if parent else ()), set[str](), []
        for key, value in record.items():
            part = table.part(key)
            if value is None or isinstance(value, dict | list):
                continue
            if part.type == "id" or (part.type in ("plain", "number") and _ID_KEY.search(key)):
                names.add(f"#{value}")
            elif part.type == "state":
                states |= _label(part.codes.get(str(value), str(value)))[1]
                names |= {str(value)} if key in table.by else set()
            elif part.type == "flag" or isinstance(value, bool):
                states |= {state if value else f"not_{state}" for state in _label(key)[1]}
            elif "rating" in _label(key)[0]:
                states.add(f"stars_{value}")
            elif (
                isinstance(value, str) and (span := span_of(value)) and (part.type == "date" or "-" in value)
            ):
                dates.append(span)
            elif isinstance(value, str) and _number(value) is None and 0 < len(value) <= _LONGEST_NAME:
                is_name = (
                    key in table.by or part.type in ("text", "personal") or not (table.by or part.hidden)
                )
                names |= {value} if is_name and part.type != "currency" else set()
                self.facts.people |= {value} if part.personal == "name" else set()
        is_series = _period_of(record, table) is not None and len(table.by) == 1
        return Row(NOTHING if is_series else frozenset(names), frozenset(states), tuple(dates), is_outer)


def _figure(at: Fact, declared: Field, key: str) -> Fact:
    kind = _KINDS.get(declared.type, "")
    if declared.type == "id" or (not kind and _ID_KEY.search(key)):
        return replace(at, kind="id")
    measure, states, rest = _label(declared.label or key)
    if kind == "money":
        measure = measure if measure & AMOUNTS else at.measure & AMOUNTS - {"sales"} | measure | {"amount"}
        return replace(at, kind=kind, measure=measure - (THINGS - AMOUNTS), context=at.context | rest)
    # In a table of roles or types, the row says what is counted.
    names = at.row.names if at.row else ()
    named = NOTHING.union(*(_label(name)[0] for name in names if re.fullmatch(r"\w+", name)))
    if not kind:
        return replace(at, measure=measure - {"unit"} or named, context=at.context | rest | states)
    # These words name a state too, but as a label they are the measure.
    states -= {"in_stock", "refunded"}
    if not measure:
        measure, states = at.measure | named, states or rest
    elif "average" in measure and not measure & THINGS:
        measure |= {"rating"} if "review" in at.measure else NOTHING
    return replace(
        at, kind=kind, currency="", measure=measure, states=at.states | states, context=at.context | rest
    )


def _share_of_breakdown(at: Fact, declared: Field, name: str, key: str) -> Fact:
    assert declared.keys
    things, states, rest = _label(declared.keys.codes.get(key, key))
    at = replace(at, kind=_KINDS.get(declared.part(key).type, ""), context=at.context | things)
    if "rating" in _label(name)[0]:
        return replace(at, states=frozenset({f"stars_{key}"}))
    if things and not (states or rest):
        return replace(at, measure=things)
    return replace(at, states=states or rest or frozenset({key}))


def _figures_in_text(text: str, at: Fact) -> Iterator[Fact]:
    for number in find_figures(text) if re.search(r"\d", text) else ():
        around = _words_in(text[max(number.start - 60, 0) : number.end + 60])
        currency = min(number.currencies) if len(number.currencies) == 1 else at.currency
        here = replace(at, role="text", measure=NOTHING, context=around, currency=currency)
        yield from (replace(here, value=reading.value, kind=number.kind) for reading in number.readings)


def _in_role(at: Fact, declared: Field) -> Fact:
    if declared.before_of:
        return replace(at, role="before", period=at.compared, compared=at.period)
    return replace(at, role="change" if declared.change_of else "share")


def _period_of(record: JsonObject, table: Field) -> Span | None:
    """Of a row in a series."""
    for key in table.by:
        if table.part(key).type == "date" or re.fullmatch(r"\d{4}-\d\d(-\d\d)?", str(record.get(key))):
            return _span((record.get("date_from"), record.get("date_to"))) or span_of(record.get(key))
    return None


def _span(ends: tuple[Any, Any] | None) -> Span | None:
    first, last = map(span_of, ends or ("", ""))
    return (first[0], last[1]) if first and last else None


def _filters(arguments: JsonObject) -> Concepts:
    states = set[str]()
    for key, value in arguments.items():
        if isinstance(value, bool):
            states |= {state if value else f"not_{state}" for state in _label(key)[1]}
        elif re.search("stat(us|e)", key):
            states |= _label(str(value))[1]
    return frozenset(states)


@lru_cache(maxsize=4096)
def _label(label: str) -> tuple[Concepts, Concepts, Concepts]:
    """Its measures, its states and its other words. What follows "less" or "before" only defines it."""
    words, phrases = tokens_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)), phrases_in("en")
    measures, states, rest = set[str](), set[str](), set[str]()
    while words:
        size = next((size for size in (3, 2) if words[:size] in phrases), 1)
        meanings = phrases.get(words[:size], [])
        if ("word", "aside") in meanings and measures:
            break
        measures |= {concept for kind, concept in meanings if kind in ("amount", "thing", "other")}
        states |= {concept for kind, concept in meanings if kind == "state"}
        rest |= set() if meanings else {words[0]} - FILLERS
        words = words[size:]
    return frozenset(measures), frozenset(states), frozenset(rest)


def _subject(label: str) -> Concepts:
    """The first thing that a title or a key names."""
    words = tokens_of(label)
    return next(filter(None, (_label(word)[0] for word in words)), NOTHING)


def _words_in(text: str) -> Concepts:
    words, phrases = tokens_of(text), phrases_in("en")
    runs = (words[start : start + size] for start in range(len(words)) for size in (1, 2, 3))
    known = {concept for run in runs for kind, concept in phrases.get(run, ()) if kind not in ("cue", "word")}
    return frozenset({*words, *known} - FILLERS)


def _number(value: object) -> Decimal | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number or (isinstance(value, str) and _PLAIN_NUMBER.fullmatch(value)):
        return number if (number := Decimal(str(value))).is_finite() else None
    return None


def _escaped(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")
