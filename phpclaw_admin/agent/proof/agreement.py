"""Whether a figure in a result is the one that a claim is about, whatever its value."""

from collections.abc import Callable
from decimal import Decimal

from phpclaw_admin.agent.proof.claims import CLAUSE, FURTHER, Claim, values_of
from phpclaw_admin.agent.proof.facts import NOTHING, Concepts, Fact, Facts
from phpclaw_admin.agent.proof.periods import Period, Span, is_about, length
from phpclaw_admin.agent.proof.words import AMOUNTS, NEAR, TALLIES, covered_by

#: Below these, a count matches something by chance: in nearly any result, and in many.
_TINY, _SMALL = 10, 100
#: They hold of now, so "this month" is no other period.
_CONDITIONS = covered_by(frozenset({"waiting", "stock", "price", "low_stock", "out_of_stock"}))


class Judge:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._by_measure: dict[Concepts, list[Fact]] = {}
        self.columns: dict[tuple[int, str], list[Fact]] = {}
        for fact in facts.all:
            if fact.kind != "id" and fact.role != "text":
                self._by_measure.setdefault(fact.measure, []).append(fact)
                self.columns.setdefault((fact.ago, fact.column), []).append(fact)

    def quotes(self, fact: Fact, claim: Claim) -> bool:
        """The claim gives this very figure, and not a sum or a change of it."""
        if not (is_of_kind(fact, claim) and self.agrees(fact, claim)):
            return False
        if fact.role == "change":
            is_said = claim.direction or "change" in claim.cues or claim.sentence.language != "en"
            return bool(is_said) and claim.direction * fact.value >= 0 and self._baseline_agrees(fact, claim)
        if fact.is_loose:
            # A query can work out a change, too.
            return not (claim.is_change and claim.direction > 0 > fact.value) and self._has_subject(
                fact, claim
            )
        rows = claim.tie("row")
        is_sum = (
            "sum" in claim.cues
            and rows.reach == CLAUSE
            and any(not each.values & fact.names for each in rows.mentions)
        )
        if "sum" in claim.cues and fact.site not in claim.hints:
            is_sum |= any(other.site != fact.site for other in self.columns.get((fact.ago, fact.column), ()))
        return (
            not (claim.is_change or is_sum)
            and self._has_subject(fact, claim)
            and self._trend_agrees(fact, claim)
        )

    def agrees(self, fact: Fact, claim: Claim, *, as_part: bool = False) -> bool:
        """As a part of a sum, a row need not be named, and need only lie within the period."""
        sites = claim.tie("site").values
        if fact.kind == "id" or (sites and fact.site not in sites and claim.tie("site").reach < FURTHER):
            return False
        if not claim.sentence.language:
            rows = claim.tie("row").values
            return not (rows and fact.names) or bool(rows & fact.names)
        return (
            self.measure_agrees(fact, claim)
            and self._state_agrees(fact, claim, as_part=as_part)
            and self._row_agrees(fact, claim, as_part=as_part)
            and self._period_agrees(fact, claim, as_part=as_part)
        )

    def has_rival(self, fact: Fact, test: Callable[[Fact], object]) -> bool:
        """Whether another figure of the same measure fits better."""
        kinds = ("money", "count") if fact.kind == "percent" else (fact.kind,)
        return any(
            test(other)
            for measure, others in self._by_measure.items()
            if measure & fact.measure and ("average" in measure) == ("average" in fact.measure)
            for other in others
            if other is not fact and (other.kind in kinds or not fact.kind)
        )

    def measure_agrees(self, fact: Fact, claim: Claim) -> bool:
        amounts, things = claim.tie("amount").values, claim.unit or claim.tie("thing").values
        if claim.others and not claim.others & (fact.measure | fact.context):
            return False
        if claim.number.kind == "percent" and claim.unit:
            amounts, things = claim.unit & AMOUNTS, claim.unit - AMOUNTS
        if fact.is_loose:
            said = covered_by(amounts | things) - {"average"}
            is_broad = fact.measure & {"sales", "price"} and amounts
            return not (fact.measure and said) or bool(is_broad or said & (fact.measure | fact.context))
        if "average" in amounts and "average" not in fact.measure:
            return False
        if fact.kind == "money" or (fact.kind == "percent" and fact.measure & (AMOUNTS | {"amount"})):
            if amounts or not things or claim.number.kind == "money":
                return not amounts or bool(covered_by(amounts) & fact.measure)
            if claim.number.kind != "percent":
                return not claim.unit and fact.value != fact.value.to_integral()
            is_of_row = (
                fact.kind == "percent" and fact.role != "change" and not claim.unit and "order" not in things
            )
            return (
                is_of_row
                or ("amount" in fact.measure and not claim.unit)
                or bool(things & fact.measure & AMOUNTS)
            )
        if not things:
            return not amounts - {"average"} or bool(fact.states & claim.tie("state").values)
        if not claim.unit:
            # Without a noun of its own, "the top article has 489" only says what the row is.
            things = things & TALLIES or things
            kind_of_row = self.facts.tables[fact.row].size.measure if fact.row else NOTHING
            if things <= kind_of_row or (fact.states and things <= fact.context) or "average" in amounts:
                return True
        return bool(covered_by(things) & fact.measure or things & fact.states) or self._is_near(
            things, fact.measure
        )

    def _is_near(self, said: Concepts, own: Concepts) -> bool:
        """ "Live" may mean "published", unless some result tells the two apart."""
        near = {word for word in said if NEAR.get(word, set()) & own}
        return bool(near) and not any(near & (other.measure | other.states) for other in self.facts.all)

    def _state_agrees(self, fact: Fact, claim: Claim, *, as_part: bool) -> bool:
        tie, said = claim.tie("state"), covered_by(claim.tie("state").values)
        if _is_named(fact, claim) and not fact.states:
            # A named row is the row, whatever its state is called. Only another of its figures can rival.
            is_said = tie.reach < FURTHER
            return not (
                is_said and self.has_rival(fact, lambda other: other.row is fact.row and other.states & said)
            )
        own = fact.states or (fact.row.states if fact.row else NOTHING)
        if said & own or self._is_near(said, own):
            return True
        positive = frozenset(state for state in said if not state.startswith("not_"))
        denied = frozenset(state.removeprefix("not_") for state in said - positive)
        if tie.reach < FURTHER or as_part:
            if denied & own or (positive and fact.states):
                return False
            is_given = positive & fact.context and (fact.is_loose or not fact.row)
            if not (is_given or fact.states) and self._is_told_apart(
                fact, positive | (NOTHING if own else denied)
            ):
                return False
        if not fact.states or (fact.states & covered_by(claim.hints) and tie.reach == FURTHER):
            return True
        if "limit" in fact.states:
            return "of" in claim.lead
        # The sentence leaves the state unsaid, unless in words that are not known.
        is_telling = fact.value >= _TINY or claim.sentence.language != "en"
        return bool(fact.row) or (is_telling and (claim.is_vague or bool(denied)))

    def _is_told_apart(self, fact: Fact, states: Concepts) -> bool:
        """Whether some result knows which of the things that the figure counts are in these states."""
        rows = (row for row, table in self.facts.tables.items() if table.size.measure & fact.measure)
        is_listed = fact.kind == "count" and not fact.row and any(row.states & states for row in rows)
        return is_listed or self.has_rival(fact, lambda other: states & (other.states | _row_states(other)))

    def _row_agrees(self, fact: Fact, claim: Claim, *, as_part: bool) -> bool:
        tie = claim.tie("row")
        if tie.values & fact.names or (fact.role == "text" and not fact.names):
            return True
        is_other = _is_of_whole(claim) or fact.names & values_of(claim.own, "row")
        if tie.mentions and not (tie.reach == FURTHER and is_other):
            edge = claim.number.start if claim.unit or claim.number.kind else claim.number.end + 2
            is_subject = tie.reach == CLAUSE and any(each.start < edge for each in tie.mentions)
            if (is_subject and (fact.kind or fact.names)) or self.has_rival(
                fact, lambda other: _is_named(other, claim)
            ):
                return False
        if not fact.names or fact.names & claim.hints:
            return True
        maybe = values_of((each for each in claim.own if each.is_weak), "row")
        column = self.columns.get((fact.ago, fact.column), [fact])
        if any(other.names & maybe and other.measure == fact.measure for other in column):
            return False
        return as_part or claim.sentence.language != "en" or self._may_go_unnamed(fact, claim)

    def _may_go_unnamed(self, fact: Fact, claim: Claim) -> bool:
        """As in "the largest order was $306"."""
        assert fact.row
        column = [each.value for each in self.columns.get((fact.ago, fact.column), [fact])]
        cues = values_of([*claim.sentence.mentions, *claim.sentence.labels], "cue")
        if len(column) == 1 or cues & {"some", "none"} or claim.number.bound or "rating" in fact.measure:
            return True
        is_narrowed = bool(fact.row.states & claim.tie("state").values) or any(
            each.period and each.period.holds(span)
            for each in claim.tie("period").mentions
            for span in (fact.row.dates if fact.names else ())
        )
        if "extreme" in cues:
            is_plural = any(each.kind == "numeral" for each in claim.own) or len(claim.sentence.figures) > 1
            return fact.row.is_outer or fact.value in (min(column), max(column)) or is_narrowed or is_plural
        if fact.kind in ("count", "") and fact.value < _SMALL:
            return False
        return is_narrowed or not self.has_rival(fact, lambda other: not other.row)

    def _period_agrees(self, fact: Fact, claim: Claim, *, as_part: bool) -> bool:
        tie = claim.tie("period")
        mentions = [
            each
            for each in tie.mentions
            if fact.role != "change" or each.stance != "beside" or (each.period and each.period.ends)
        ]
        said = _narrowest([each.period for each in mentions if each.period])
        if fact.period is None:
            return not said or self._undated_agrees(fact, claim, said, as_part=as_part)
        if any(self._is(period, fact) for period in said):
            return True
        is_free = not said or tie.reach == FURTHER
        if fact.role == "before":
            if claim.is_baseline:
                return is_free or any(self._is_shifted(period, fact) for period in said)
            return not said and any(each.says("word", "against") for each in claim.own)
        is_bound = said and not (
            is_free and (claim.is_baseline or "whole" in claim.cues or "to" in claim.lead)
        )
        if is_bound and not (fact.is_in_series and any(period.holds(fact.period) for period in said)):
            # "As of 21 December" and "in the week of 7 December" name a day, and mean more.
            days = [period for period in said if period.days == 1]
            is_end = any(period.holds((day, day)) for period in days for day in fact.period)
            return is_end and not self.has_rival(fact, lambda other: any(self._is(p, other) for p in days))
        if not fact.is_in_series or as_part or claim.is_baseline:
            return True
        around = [*claim.sentence.mentions, *claim.sentence.earlier, *claim.sentence.intro]
        is_hinted = any(each.period and self._is(each.period, fact) for each in around)
        return is_hinted or self._may_go_unnamed(fact, claim)

    def _undated_agrees(self, fact: Fact, claim: Claim, said: list[Period], *, as_part: bool) -> bool:
        """A figure of all time, or of now, is not one of a period. A row has dates of its own."""
        reach, dates = claim.tie("period").reach, fact.row.dates if fact.row else ()
        if any(period.holds(span) for period in said for span in dates):
            return True
        if as_part or (dates and not _is_named(fact, claim) and reach < FURTHER):
            return False
        is_now = any(period.reported or period.holds((self.facts.today,) * 2) for period in said)
        if fact.is_loose or (is_now and (fact.measure | fact.states) & _CONDITIONS):
            return True
        if reach == CLAUSE:
            return False
        is_plain = not (fact.row or fact.states or "whole" in claim.cues)
        return not (is_plain and self.has_rival(fact, lambda other: any(self._is(p, other) for p in said)))

    def _is(self, period: Period, fact: Fact) -> bool:
        if fact.period is None:
            return False
        if period.is_(fact.period, self.facts.today):
            return True
        if fact.role == "change" and period.ends and fact.compared:
            pairs = zip(period.ends, (fact.compared, fact.period), strict=True)
            return all(end.is_(span, self.facts.today) for end, span in pairs)
        if fact.role == "before":
            return bool(period.back and fact.compared and _lies_back(fact.period, fact.compared, period.back))
        unit = period.reported
        return bool(unit) and (unit <= 7 or (not fact.is_in_series and is_about(length(fact.period), unit)))

    def _is_shifted(self, period: Period, fact: Fact) -> bool:
        """Of November, people say "up from last month" while it is December."""
        return (
            fact.compared is not None
            and period.is_(fact.compared, self.facts.today)
            and period.days > 27
            and len(period.spans) == 1
        )

    def _baseline_agrees(self, fact: Fact, claim: Claim) -> bool:
        said = [each.period for each in claim.own if each.period and each.stance in ("against", "beside")]
        said = [period for period in said if not period.ends]
        if not (said and fact.period and fact.compared):
            return True
        today = self.facts.today
        return any(
            period.is_(fact.compared, today)
            or (len(period.spans) <= 1 and _lies_back(fact.compared, fact.period, period.back or period.days))
            for period in said
        )

    def _trend_agrees(self, fact: Fact, claim: Claim) -> bool:
        """In "rose to $20" the figure must have risen."""
        if not (
            "to" in claim.lead and claim.direction and any(each.kind == "direction" for each in claim.own)
        ):
            return True
        earlier = [
            other
            for other in self._by_measure.get(fact.measure, ())
            if other.role == "before"
            and (other.compared, other.names, other.site) == (fact.period, fact.names, fact.site)
        ]
        return fact.role == "before" or all(
            (fact.value - each.value) * claim.direction >= 0 for each in earlier
        )

    def _has_subject(self, fact: Fact, claim: Claim) -> bool:
        """A bare small number needs a word that says what it counts."""
        if claim.number.kind or claim.sentence.language != "en" or fact.value != fact.value.to_integral():
            return True
        own = fact.measure | fact.states
        if fact.is_loose:
            own |= fact.context
            is_lone = sum(other.ago == fact.ago and bool(other.cell) for other in self.facts.all) <= 3
            is_large = fact.value >= _TINY and (fact.role != "text" or not claim.unit)
            if is_large or (is_lone and fact.role != "text"):
                return True
            if claim.unit:
                return bool(covered_by(claim.unit) & own) or _is_named(fact, claim)
        is_said = covered_by(claim.hints) & own or fact.names & claim.hints
        return (
            bool(is_said)
            or any(NEAR.get(word, set()) & own for word in claim.hints)
            or abs(fact.value) >= _SMALL
        )


def is_of_kind(fact: Fact, claim: Claim) -> bool:
    said = claim.number.kind or "money" * bool(claim.currencies and fact.kind == "money")
    if said == "money" and fact.currency and fact.currency not in claim.currencies:
        return False
    if not fact.kind:
        return not (said and fact.role == "text" and said != "bytes")
    if not said:
        return fact.kind in ("count", "bytes") or (fact.kind == "money" and not claim.unit)
    return fact.kind == said or (said == "bytes" and fact.kind == "count")


def fits(fact: Fact, claim: Claim) -> bool:
    is_fraction = not fact.kind and claim.number.kind == "percent" and abs(fact.value) <= 1
    return claim.number.fits(fact.value) or (is_fraction and claim.number.fits(fact.value * Decimal(100)))


def _is_named(fact: Fact, claim: Claim) -> bool:
    return bool(fact.names & claim.tie("row").values)


def _row_states(fact: Fact) -> Concepts:
    return fact.row.states if fact.row else frozenset()


def _is_of_whole(claim: Claim) -> bool:
    return "whole" in claim.cues or bool(claim.lead & {"of", "against"})


def _lies_back(earlier: Span, later: Span, days: int) -> bool:
    return is_about((later[0] - earlier[0]).days, days)


def _narrowest(periods: list[Period]) -> list[Period]:
    """In "May last year" the year only says which May."""
    narrow = [each for each in periods if each.days < 360 and each.spans]
    years = [each for each in periods if each.days >= 360 and each.spans]
    if not (narrow and years):
        return periods
    return [
        Period(tuple(span for span in each.spans if any(year.holds(span) for year in years)))
        for each in narrow
    ]
