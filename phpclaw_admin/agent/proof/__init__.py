"""Check a reply's amounts and counts against the conversation's tool results, with no model.

`facts` reads the results and `claims` the reply. A figure is found if `agreement` holds between the two, or
else if `working` can work it out.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from phpclaw_admin.agent.events import Figure
from phpclaw_admin.agent.messages import envelope_of, evidence_of
from phpclaw_admin.agent.proof.agreement import Judge, fits, is_of_kind
from phpclaw_admin.agent.proof.claims import Claim, claims_in
from phpclaw_admin.agent.proof.facts import Fact, Facts
from phpclaw_admin.agent.proof.mentions import Lexicon
from phpclaw_admin.agent.proof.numbers import Number, find_figures, find_numbers
from phpclaw_admin.agent.proof.periods import length
from phpclaw_admin.agent.proof.sentences import read_sentences
from phpclaw_admin.agent.proof.working import work_out, working_of
from phpclaw_admin.providers.types import Message, ToolCall
from phpclaw_admin.tools.results import JsonObject

logger = logging.getLogger(__name__)

#: Working out is slow, and a reply with more unfound figures than this needs checking by hand anyway.
_MOST_WORKED_OUT = 120


def check_figures(reply: str, conversation: Sequence[Message]) -> tuple[Figure, ...]:
    """Each figure in the reply, with the latest result that bears it out.

    One that none does is left out if the user typed it.
    """
    numbers = list(find_figures(reply))
    try:
        return (
            tuple(sorted(_Check(reply, conversation).figures(), key=lambda each: each.start))
            if numbers
            else ()
        )
    except Exception:
        # An extension's result may contradict its own shape. The reply must survive that, unproven.
        logger.exception("The figures of a reply could not be checked")
        return tuple(Figure(reply[each.start : each.end], each.start, each.end, None) for each in numbers)


class _Check:
    def __init__(self, reply: str, conversation: Sequence[Message]) -> None:
        self._reply, self._facts = reply, Facts()
        self._results = list(_results(conversation))[::-1]
        for ago, (result, arguments) in enumerate(self._results):
            self._facts.add(ago, envelope_of(result), evidence_of(result), arguments)
        self._judge = Judge(self._facts)
        asked = [message.content for message in conversation if message.role == "user"]
        self._question = "".join(asked[-1:])
        self._typed = {
            each.value for text in asked for number in find_numbers(text) for each in number.readings
        }

    def figures(self) -> Iterator[Figure]:
        sentences = read_sentences(self._reply, self._question, Lexicon(self._facts))
        for sentence in sentences:
            for number in sentence.ids:
                ids = (fact for fact in self._facts.all if fact.kind == "id" or not fact.kind)
                fact = min(
                    (each for each in ids if each.value == number.value), key=_preference, default=None
                )
                if fact or number.value not in self._typed:
                    yield self._figure(number, fact)
        claims = [claim for sentence in sentences for claim in claims_in(sentence)]
        found = [self._quoted(claim) for claim in claims]
        for place in _against_their_direction(claims, found):
            found[place] = None
        workings = {
            place: working_of(fact, self._judge) for place, fact in enumerate(found) if fact and fact.total_of
        }
        # A percentage may rest on a sum.
        unfound = sorted(
            (n for n, fact in enumerate(found) if not fact), key=lambda n: claims[n].number.kind == "percent"
        )
        for place in unfound[:_MOST_WORKED_OUT]:
            if worked := work_out(claims[place], self._judge, _beside(claims[place], claims, found)):
                found[place], workings[place] = worked
        for place, (claim, fact) in enumerate(zip(claims, found, strict=True)):
            if fact or not self._is_no_claim(claim):
                number_only = bool(fact) and claim.sentence.language != "en"
                yield replace(
                    self._figure(claim.number, fact), working=workings.get(place, ""), number_only=number_only
                )

    def _quoted(self, claim: Claim) -> Fact | None:
        fitting = sorted((fact for fact in self._facts.all if fits(fact, claim)), key=_preference)
        return next((fact for fact in fitting if self._judge.quotes(fact, claim)), None)

    def _is_no_claim(self, claim: Claim) -> bool:
        """The user's own number, a threshold that rows are counted by, or a length of time between dates."""
        number = claim.number
        if not claim.is_change and any(reading.value in self._typed for reading in number.readings):
            return True
        is_counted = any(not each.kind and each.end < number.start for each in claim.sentence.figures)
        is_of_several = is_counted or any(each.kind == "numeral" for each in claim.own)
        if number.bound and (is_of_several or "some" in claim.cues):
            rows = (each for each in self._facts.all if each.row and is_of_kind(each, claim))
            past = (each for each in rows if (each.value - number.value) * number.bound >= 0)
            if any(self._judge.agrees(each, claim, as_part=True) for each in past):
                return True
        if claim.unit != {"time"}:
            return False
        days = {length(span) for fact in self._facts.all for span in (fact.period, fact.compared) if span}
        is_dated = bool(claim.tie("row").mentions or claim.tie("period").mentions)
        return is_dated or any(number.fits(Decimal(count) / unit) for count in days for unit in (1, 7, 30))

    def _figure(self, number: Number, fact: Fact | None) -> Figure:
        figure = Figure(self._reply[number.start : number.end], number.start, number.end, None)
        if fact is None:
            return figure
        call_id = self._results[fact.ago][0].tool_call_id
        return replace(figure, call_id=call_id, results_ago=fact.ago, cell=fact.cell)


def _results(conversation: Sequence[Message]) -> Iterator[tuple[Message, JsonObject]]:
    """Each with its call's arguments. A provider may give two calls the same id."""
    waiting: list[ToolCall] = []
    for message in conversation:
        waiting = list(message.tool_calls) or waiting
        if message.role == "tool":
            ids = [call.id for call in waiting]
            is_asked = message.tool_call_id in ids
            yield message, waiting.pop(ids.index(str(message.tool_call_id))).arguments if is_asked else {}


def _preference(fact: Fact) -> tuple[bool, bool, int]:
    return fact.is_loose, fact.is_hidden, fact.ago


def _beside(claim: Claim, claims: list[Claim], found: list[Fact | None]) -> list[list[Fact]]:
    """The figures that were found in its sentence, in its line, and in its list or column."""
    own = claim.sentence
    others = [(each.sentence, fact) for each, fact in zip(claims, found, strict=True) if fact]
    return [
        [fact for sentence, fact in others if sentence is own],
        [fact for sentence, fact in others if sentence.line == own.line],
        [fact for sentence, fact in others if own.column and sentence.column == own.column],
    ]


def _against_their_direction(claims: list[Claim], found: list[Fact | None]) -> Iterator[int]:
    """In "rose from 28 to 23" and "23, up from 28" both figures are right, and the sentence is not."""
    for place, (claim, before) in enumerate(zip(claims, found, strict=True)):
        if not (before and claim.is_baseline and "from" in claim.lead and claim.direction):
            continue
        for other in (place + 1, place - 1, place - 2):
            if (
                0 <= other < len(claims)
                and claims[other].sentence is claim.sentence
                and (now := found[other])
            ):
                is_pair = (now.measure, now.kind) == (before.measure, before.kind) and now.role != "change"
                if is_pair and (other < place or "to" in claims[other].lead):
                    is_backwards = now.period and before.period and now.period < before.period
                    if is_backwards or (now.value - before.value) * claim.direction < 0:
                        yield from (place, other)
                    break
