"""What the subject of a claim may come to: a figure of a result, a sum of them, or a count of rows.

Among enough numbers some pair adds up to anything, so operands are chosen by the words and never by value.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import combinations, islice, product

from babel.numbers import format_currency

from phpclaw_admin.agent.proof.agreement import Judge, is_of_kind
from phpclaw_admin.agent.proof.claims import FURTHER, Claim, values_of
from phpclaw_admin.agent.proof.facts import NOTHING, Fact, Row, Table
from phpclaw_admin.agent.proof.mentions import Mention, distinct, implied
from phpclaw_admin.agent.proof.words import BROAD, COVERS, NEAR

#: The ways in which operands can differ.
DIMENSIONS = ("row", "site", "state", "period", "amount", "thing")
_MOST_CHOICES, _MOST_SHOWN = 200, 12
_HOW_MANY = re.compile(r"\b(?:top|first|last|bottom|these|those) (\d\d?)\b", re.IGNORECASE)
_ADDS = re.compile(r"before|incl|top of", re.IGNORECASE)


@dataclass(frozen=True)
class Term:
    value: Decimal
    #: The first stands for its kind, its currency and its place.
    facts: tuple[Fact, ...]
    #: How it comes about, or "" for a figure as it stands.
    steps: str = ""

    @property
    def first(self) -> Fact:
        return self.facts[0]

    def __str__(self) -> str:
        return f"({self.steps})" if self.steps else written(self.value, self.first)

    def __sub__(self, other: "Term") -> "Term":
        return Term(self.value - other.value, self.facts + other.facts, f"{self} − {other}")

    def over(self, other: "Term", scale: int = 1) -> "Term":
        return Term(scale * self.value / other.value, self.facts, f"{self} ÷ {other}")


def written(value: Decimal, like: Fact) -> str:
    if like.kind == "money" and like.currency:
        return format_currency(value, like.currency, locale="en")
    return f"{round(value, 2).normalize():,f}{'%' * (like.kind == 'percent')}"


def as_terms(facts: Iterable[Fact]) -> list[Term]:
    return [Term(fact.value, (fact,)) for fact in facts if fact.role in ("", "before")]


def added(facts: Sequence[Fact]) -> Term:
    shown = [written(fact.value, fact) for fact in facts]
    if len(shown) > _MOST_SHOWN:
        shown[_MOST_SHOWN - 1 : -1] = ["…"]
    total = sum((fact.value for fact in facts), Decimal(0))
    return Term(total, tuple(facts), " + ".join(shown) if len(facts) > 1 else "")


def pairs(left: Iterable[Term], right: Iterable[Term], kind: str) -> Iterator[tuple[Term, Term]]:
    return ((a, b) for a, b in islice(product(left, right), _MOST_CHOICES) if _match(a, b, kind))


class Operands:
    def __init__(self, claim: Claim, judge: Judge) -> None:
        self._judge = judge
        self.facts = [
            fact
            for column in judge.columns.values()
            for fact in column
            if fact.role in ("", "before")
            and (fact.kind != "percent" if claim.number.kind == "percent" else is_of_kind(fact, claim))
        ]
        #: How many rows are meant, as in "the top three".
        self.sizes = {int(each) for each in values_of(claim.own, "numeral") - {"1"}}
        self.sizes |= set(map(int, _HOW_MANY.findall(claim.sentence.words)))
        others = (each for each in claim.sentence.figures if each != claim.number)
        self._counts = {int(each.value) for each in others if not each.kind}

    def terms(self, claim: Claim) -> list[Term]:
        sums = [*self.sums(claim), *self.counts_of_rows(claim), *self.remainders(claim)]
        is_several = self.sizes or any(len(_listed(claim, kind)) > 1 for kind in DIMENSIONS[:4])
        return sums if sums and is_several else [*self.singles(claim), *sums]

    def singles(self, claim: Claim) -> list[Term]:
        found: dict[object, Fact] = {}
        for fact in self.facts:
            if _is_pinned(fact, claim) and self._judge.agrees(fact, claim):
                found.setdefault((fact.value, fact.measure, fact.period, fact.site, fact.currency), fact)
        return as_terms(found.values())

    def wholes(self, claim: Claim) -> list[Term]:
        """The same measure, of every row and state."""
        whole = replace(claim.about("state").about("row"), cues=NOTHING, hints=NOTHING, is_vague=False)
        terms = [*self.singles(whole), *self.singles(whole.about("period"))]
        totals = [term for term in terms if not (term.first.states or term.first.names)]
        return totals or [*self._sums_of_columns(whole, set())]

    def sums(self, claim: Claim) -> Iterator[Term]:
        for kind in DIMENSIONS:
            yield from self._sums_of_listed(claim, kind)
        yield from self._sums_of_columns(claim, self.sizes)
        for now in self.singles(claim) if 2 in self.sizes or "sum" in claim.cues else ():
            yield from (added([now.first, each]) for each in self.earlier(now.first) if each.role)
        for aside in (each for each in claim.own if each.stance == "aside" and each.kind == "amount"):
            is_added = _ADDS.search(claim.sentence.text[: aside.start][-16:])
            for a, b in pairs(self.singles(claim), self.singles(claim.about("amount", aside)), "amount"):
                yield added([a.first, b.first]) if is_added else a - b

    def _sums_of_listed(self, claim: Claim, kind: str) -> Iterator[Term]:
        listed = _listed(claim, kind)
        choices = [self.singles(claim.about(kind, each)) for each in listed] if len(listed) > 1 else []
        if kind in ("state", "thing"):
            # Such a word may be there for another reason, as "posts" is in "drafts and pending posts".
            choices = list(filter(None, choices))
        for terms in islice(product(*choices), _MOST_CHOICES) if len(choices) > 1 else ():
            if all(_match(a, b, kind) for a, b in combinations(terms, 2)):
                yield added([term.first for term in terms])

    def _sums_of_columns(self, claim: Claim, sizes: set[int]) -> Iterator[Term]:
        columns: dict[tuple[int, str, str], list[Fact]] = {}
        for fact in self.facts:
            if "average" not in fact.measure:
                columns.setdefault((fact.ago, fact.column, fact.currency), []).append(fact)
        for column in (each for each in columns.values() if len(each) > 1):
            parts = [fact for fact in column if self._judge.agrees(fact, claim, as_part=True)]
            if len(parts) < 2:
                continue
            ranked = sorted(parts, key=lambda fact: -fact.value)
            for size in sizes | (self._counts if "extreme" in claim.cues else set()):
                if 1 < size <= len(parts):
                    yield from map(added, (parts[:size], ranked[:size], parts[-size:], ranked[-size:]))
            is_whole = all(self._judge.facts.tables[fact.row].is_whole for fact in parts if fact.row)
            is_named = all(fact.names & claim.tie("row").values for fact in parts)
            is_meant = is_whole or is_named or "shown" in claim.cues or len(parts) in self._counts
            # Rows can overlap, as categories do, so their sum does not stand in for a total that is given.
            is_given = len(parts) == len(column) and "sum" not in claim.cues and self.has_total(parts[0])
            if is_meant and not (is_given or sizes):
                yield added(parts)

    def has_total(self, cell: Fact) -> bool:
        alike = (each for each in self.facts if (each.ago, each.site) == (cell.ago, cell.site))
        return bool(cell.row) and any(not each.row and each.measure == cell.measure for each in alike)

    def counts_of_rows(self, claim: Claim) -> Iterator[Term]:
        """Of a table that is not whole, only where the sentence speaks of the rows at hand."""
        things = claim.unit or claim.tie("thing").values
        limit = next((each for each in claim.sentence.figures if each.bound and each != claim.number), None)
        is_narrowed = claim.tie("state").mentions or claim.tie("period").mentions
        for table in dict.fromkeys(self._judge.facts.tables.values()):
            is_meant = things & table.size.measure or (not things and "shown" in claim.cues)
            if not is_meant or claim.number.kind not in ("", "percent"):
                continue
            rows = {row for row in table.rows if _is_among(row, table, claim)}
            is_some = len(rows) < len(table.rows)
            is_shown = claim.cues & {"shown", "extreme"} or self.sizes or (is_some and claim.is_before("of"))
            for column in self._judge.columns.values() if limit else ():
                assert limit
                cells = (each for each in column if each.row in rows and each.kind == (limit.kind or "count"))
                if past := sum((each.value - limit.value) * limit.bound >= 0 for each in cells):
                    yield Term(Decimal(past), (table.size,))
            if not limit and (is_shown or (table.is_whole and rows and (is_some or is_narrowed))):
                yield Term(Decimal(len(rows)), (table.size,))

    def remainders(self, claim: Claim, others: Sequence[Term] = ()) -> Iterator[Term]:
        """As in "112 are not completed", "83 from outside the US" and "2 uses are left"."""
        parts, is_denied = list(others), "not" in values_of(claim.own, "word")
        for each in claim.own:
            if denied := [value[4:] for value in each.values if each.kind == "state" and value[:4] == "not_"]:
                parts += self.singles(claim.about("state", implied("state", *denied)))
            elif each.kind in ("state", "row") and (each.stance == "aside" or is_denied):
                parts += self.singles(claim.about(each.kind, each))
        yield from (whole - part for part, whole in pairs(parts, self.wholes(claim) if parts else (), "part"))
        if "rest" in claim.cues or "stock" in values_of(claim.own, "thing"):
            limits = self.singles(claim.about("state", implied("state", "limit")))
            for limit, used in pairs(limits, self.singles(claim), "state"):
                if limit.first.states and limit.first.row is used.first.row:
                    yield limit - used

    def earlier(self, fact: Fact) -> Iterator[Fact]:
        """The same figure for the period before."""
        subject = (fact.measure, fact.kind, fact.site, fact.names)
        for each in self.facts:
            if fact.period and each.period and (each.measure, each.kind, each.site, each.names) == subject:
                is_next = each.column == fact.column and (fact.period[0] - each.period[1]).days == 1
                if each.compared == fact.period if each.role == "before" else is_next:
                    yield each


def _listed(claim: Claim, kind: str) -> list[Mention]:
    """What is listed, as in "pending and failed". A word such as "open" lists several states."""
    tie = claim.tie(kind)
    if kind == "state":
        states = NOTHING.union(*(COVERS.get(state, {state}) for state in tie.values))
        return [implied(kind, state) for state in sorted(states)]
    return [each for each in distinct(tie.mentions) if kind not in ("amount", "thing") or each.values - BROAD]


def _is_pinned(fact: Fact, claim: Claim) -> bool:
    """An operand must be what the words say, and not merely something that they do not rule out."""
    rows = claim.tie("row")
    if fact.states and not claim.tie("state").mentions:
        return False
    if rows.mentions and rows.reach < FURTHER:
        return bool(fact.names & rows.values)
    if fact.row and fact.names:
        return bool(fact.names & claim.hints) or ("extreme" in claim.cues and fact.row.is_outer)
    return not fact.row or bool(claim.tie("period").mentions) or "extreme" in claim.cues


def _is_among(row: Row, table: Table, claim: Claim) -> bool:
    states, names = claim.tie("state").values, claim.tie("row").values
    states = states.union(*(COVERS.get(state) or NEAR.get(state, ()) for state in states))
    periods = [each.period for each in claim.tie("period").mentions if each.period]
    spans = row.dates or ((table.size.period,) if table.size.period else ())
    return (
        (not states or bool(states & (row.states | table.size.states)))
        and (not names or bool(names & row.names))
        and (not periods or any(period.holds(span) for period in periods for span in spans))
    )


def _match(a: Term, b: Term, kind: str) -> bool:
    """Whether two operands differ in nothing but `kind`. A "part" may be narrower in any way."""
    x, y = a.first, b.first
    is_same_measure = x.measure == y.measure or (x.kind != "money" and bool(x.measure & y.measure))
    is_within = bool(x.period and y.period and y.period[0] <= x.period[0] and x.period[1] <= y.period[1])
    return (
        a.facts != b.facts
        and x.kind == y.kind
        and (x.kind != "money" or x.currency == y.currency)
        and (kind == "site" or x.site == y.site)
        and (kind == "period" or x.period == y.period or (kind == "part" and is_within))
        and (kind != "period" or x.names == y.names)
        and (kind != "amount" or (x.names == y.names and not is_same_measure))
        and (kind in ("amount", "thing") or is_same_measure)
    )
