"""Work a figure out as a sum, a difference, a share, a change or an average, where its words point to one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import combinations, permutations

from phpclaw_admin.agent.proof.agreement import Judge, is_of_kind
from phpclaw_admin.agent.proof.claims import Claim, values_of
from phpclaw_admin.agent.proof.facts import NOTHING, Fact
from phpclaw_admin.agent.proof.mentions import Mention, distinct, implied
from phpclaw_admin.agent.proof.operands import DIMENSIONS, Operands, Term, added, as_terms, pairs, written
from phpclaw_admin.agent.proof.periods import is_about, length
from phpclaw_admin.agent.proof.words import AMOUNTS, BROAD

Pair = tuple[Term, Term]
_MOST_NEIGHBOURS = 6
_TIMES = re.compile(r"[x×]|\s?times (?!in\b)\w")


def work_out(claim: Claim, judge: Judge, beside: Sequence[Sequence[Fact]]) -> tuple[Fact, str] | None:
    """The figure, in its first operand's place, and the working.

    `beside` has the figures found in its sentence, in its line, and in its list or column.
    """
    kind = claim.number.kind
    for term in () if claim.others else _Worker(claim, judge, beside).results():
        is_ratio = kind == "percent" or (not kind and " ÷ " in term.steps)
        like = replace(term.first, kind=kind or "count") if is_ratio else term.first
        if claim.number.fits(term.value) and is_of_kind(like, claim):
            # Only a sum is fit to be an operand in its turn.
            role = "change" if claim.is_change or " ÷ " in term.steps else like.role
            return replace(like, value=term.value, role=role), _working(term, like)
    return None


def working_of(total: Fact, judge: Judge) -> str:
    """A list's total is shown with its working, if every row is at hand."""
    column = judge.columns.get((total.ago, total.total_of), ())
    term = added([each for each in column if each.row and each.site == total.site])
    return _working(term, total) if term.value == total.value else ""


def _working(term: Term, like: Fact) -> str:
    return term.steps and f"{term.steps} = {written(term.value, like)}"


class _Worker:
    def __init__(self, claim: Claim, judge: Judge, beside: Sequence[Sequence[Fact]]) -> None:
        self._claim, self._judge, self._beside = claim, judge, beside
        self._operands = Operands(claim, judge)
        self._neighbours = [as_terms(found[:_MOST_NEIGHBOURS]) for found in beside[:2]]

    def results(self) -> Iterator[Term]:
        claim, operands = self._claim, self._operands
        if claim.is_change or claim.direction or "change" in claim.cues:
            yield from self._changes()
        if claim.is_change:
            return
        if claim.number.kind == "percent":
            yield from (a.over(b, 100) for a, b in self._shares() if b.value and a != b)
            return
        if _TIMES.match(claim.sentence.text, claim.number.end):
            yield from (a.over(b) for a, b in self._compared() if b.value)
        is_average = "average" in claim.tie("amount").values
        if is_average or "per" in claim.cues:
            yield from self._averages()
        if not is_average:
            yield from operands.sums(claim)
            yield from operands.counts_of_rows(claim)
            runs = (run for found in self._beside for run in (found, found[1:], found[-1:]) if run)
            yield from operands.remainders(claim, [*map(added, runs)] if "rest" in claim.cues else ())
            yield from self._sums_beside()

    def _sums_beside(self) -> Iterator[Term]:
        claim = self._claim
        said = claim.tie("amount").values if claim.number.kind else claim.unit
        for found in self._beside:
            alike = [term.first for term in as_terms(found) if is_of_kind(term.first, claim)]
            for facts in (alike, alike[1:], alike[:-1], alike[-2:]):
                is_sum = len({fact.currency for fact in facts}) == 1 and len(set(facts)) == len(facts) > 1
                is_said = not said - BROAD or any(said & fact.measure or fact.is_loose for fact in facts)
                if is_sum and is_said:
                    yield added(facts)

    def _averages(self) -> Iterator[Term]:
        claim = self._claim
        amounts = [each for each in claim.tie("amount").mentions if "average" not in each.values]
        sales = [implied("amount", "sales")] if claim.number.kind == "money" else []
        for term in self._operands.terms(replace(claim.about("amount", *amounts or sales), unit=claim.unit)):
            if "average" not in term.first.measure:
                for divisor in self._divisors(term, is_exact=bool(values_of(amounts) - BROAD)) - {0, 1}:
                    yield term.over(Term(Decimal(divisor), (Fact(),)))

    def _divisors(self, term: Term, *, is_exact: bool) -> set[Decimal | int]:
        first, words = term.first, self._claim.sentence.words.lower()
        per = values_of(self._claim.own, "thing") | (
            {"order"} if re.search("order|basket", words) else NOTHING
        )
        if len(term.facts) > 1:
            return {len(term.facts)} if not first.period or "order" not in per else set()
        if first.period and first.kind == "money" and not is_exact:
            # A report gives its own average order, by a definition of its own.
            per -= {"order"}
        place = (first.ago, first.row, first.period, first.role)
        divisors: set[Decimal | int] = {
            each.value
            for each in self._judge.facts.all
            if each.kind == "count" and each.measure & (per - first.measure)
            if (each.ago, each.row, each.period, each.role) == place
        }
        days = length(first.period) if first.period else 0
        units = {"da(y|ily)": days, "week": days / 7, "month": round(days / 30.4)}
        return divisors | {
            round(Decimal(count), 2) for word, count in units.items() if re.search(word, words)
        }

    def _shares(self) -> Iterator[Pair]:
        """Each part, with its whole."""
        claim, operands = self._claim, self._operands
        wholes, after = operands.wholes(claim), [each for each in claim.own if each.start > claim.number.end]
        # In "refunds were 9% of gross sales" the part and the whole are different measures.
        parts = [each for each in claim.tie("amount").mentions if not each.values & claim.unit]
        bases = [each for each in after if each.kind == "amount" and each.values & claim.unit]
        if parts and (bases or not claim.unit):
            whole = claim.about("amount", *bases or [implied("amount", "sales")])
            found = pairs(operands.terms(claim.about("amount", *parts)), operands.singles(whole), "amount")
            yield from ((a, b) for a, b in found if a.first.measure & AMOUNTS)
        if not (claim.unit and values_of(parts) - BROAD) or claim.tie("state").mentions:
            yield from pairs(operands.terms(claim), wholes, "part")
        # In "69% of published articles are live" the whole has a state of its own.
        for within, part in permutations([each for each in claim.own if each.kind == "state"][:3], 2):
            if within in after:
                left, right = (operands.singles(claim.about("state", each)) for each in (part, within))
                yield from ((a, b) for a, b in pairs(left, right, "state") if a.value <= b.value)
        yield from self._shares_of_columns()
        if claim.is_before("of") and not claim.unit:
            yield from self._compared()
        for terms in self._neighbours:
            yield from ((a, b) for a, b in permutations(terms, 2) if a.value <= b.value and self._fit(b, a))
            yield from pairs(terms, wholes, "part")

    def _shares_of_columns(self) -> Iterator[Pair]:
        """In "18% of what the top ten spent" the whole is the part's own column."""
        claim, operands = self._claim, self._operands
        for part in (*operands.singles(claim), *operands.sums(claim)):
            cell = part.first
            if cell.row and cell.names:
                is_all = self._judge.facts.tables[cell.row].is_whole and not operands.has_total(cell)
                if is_all or operands.sizes or "shown" in claim.cues:
                    yield part, added(self._judge.columns[cell.ago, cell.column])
                totals = (
                    each for each in operands.facts if (each.ago, each.total_of) == (cell.ago, cell.column)
                )
                yield from pairs([part], as_terms(totals), "part")

    def _fit(self, term: Term, other: Term) -> bool:
        """Whether two figures of the sentence are of one kind, and the first of the measure that is said."""
        bare = replace(self._claim, ties={kind: self._claim.tie(kind) for kind in ("amount", "thing")})
        return term.first.kind == other.first.kind and self._judge.measure_agrees(term.first, bare)

    def _changes(self) -> Iterator[Term]:
        claim, compared = self._claim, list(self._compared())
        named = [{a.value, b.value} for a, b in compared]
        is_from_to = re.search(r"\bfrom\b.*\bto\b", claim.sentence.words)
        for a, b in (pair for terms in self._neighbours for pair in combinations(terms, 2)):
            if {a.value, b.value} not in named and self._fit(a, b):
                compared.append(
                    (b, a) if _is_earlier(a, b) or (is_from_to and not a.first.period) else (a, b)
                )
        for now, before in compared:
            change = now - before
            if change.value * claim.direction < 0 or now.first.currency != before.first.currency:
                continue
            if claim.number.kind != "percent":
                yield change
            elif before.value > 0:
                yield change.over(before, 100)

    def _compared(self) -> Iterator[Pair]:
        """Each subject, with what it is compared with."""
        claim, operands = replace(self._claim, lead=NOTHING, is_baseline=False), self._operands
        mentions = (*claim.sentence.mentions, *claim.sentence.labels)
        said = distinct(each for each in mentions if not each.is_weak and each.stance != "aside")
        for kind in DIMENSIONS:
            for subject, base in _sides([each for each in said if each.kind == kind]):
                left, right = (operands.terms(claim.about(kind, *each)) for each in (subject, base))
                for a, b in pairs(left, right, kind):
                    yield (b, a) if _is_earlier(a, b) and not any(map(_is_base, base)) else (a, b)
        bases = [each.period for each in claim.own if each.period and _is_base(each)]
        for now in operands.singles(claim):
            fact = now.first
            days = length(fact.period) if fact.period else 0
            if all(len(base.spans) <= 1 and is_about(days, base.back or base.days) for base in bases):
                yield from ((now, before) for before in as_terms(operands.earlier(fact)))
            if fact.role == "before" and claim.tie("period").mentions and not bases:
                later = (each for each in operands.facts if each.compared == fact.period and not each.role)
                yield from pairs([now], as_terms(later), "period")
            if fact.row and "extreme" in claim.cues and not claim.tie("row").mentions:
                ranked = sorted(as_terms(self._judge.columns[fact.ago, fact.column]), key=lambda t: -t.value)
                yield from ((ranked[0], other) for other in (*ranked[1:2], *ranked[2:][-1:]))


def _sides(said: list[Mention]) -> Iterator[tuple[list[Mention], list[Mention]]]:
    """The ways to part mentions of one kind into a subject and what it is compared with."""
    for first, last in (each.period.ends for each in said if each.period and each.period.ends):
        yield [Mention("period", 0, 0, period=last)], [Mention("period", 0, 0, period=first)]
    bases = list(filter(_is_base, said))
    subjects = [each for each in said if each not in bases]
    if bases and subjects:
        yield from (([subject], [base]) for subject in subjects for base in bases)
        yield from [(subjects, bases)] * (len(said) > 2)
    elif bases and bases[0].period:
        yield from (([], [base]) for base in bases)
    else:
        yield from (([a], [b]) for a, b in combinations(said[:3], 2))


def _is_base(mention: Mention) -> bool:
    return mention.stance in ("against", "beside")


def _is_earlier(a: Term, b: Term) -> bool:
    return bool(a.first.period and b.first.period and a.first.period < b.first.period)
