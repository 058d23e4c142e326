"""Check a reply's amounts and counts against the conversation's tool results, with no model."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import permutations

from phpclaw_admin.agent.events import Figure
from phpclaw_admin.agent.proof.facts import Facts
from phpclaw_admin.agent.proof.numbers import Number, find_figures, find_numbers
from phpclaw_admin.providers.types import Message

#: A percentage may be worked out from the figures this many places before or after it.
_NEIGHBOURS = 2


def check_figures(reply: str, conversation: Sequence[Message]) -> tuple[Figure, ...]:
    """Each figure in the reply, with the latest call whose result holds it.

    One that no result holds is left out if it is a year in the results, or if the user typed it.
    """
    numbers = list(find_figures(reply))
    if not numbers:
        return ()
    results = [(m.tool_call_id, Facts(m)) for m in reversed(conversation) if m.role == "tool"]
    sourced = [
        (number, next((ago for ago, (_, facts) in enumerate(results) if facts.hold(number)), None))
        for number in numbers
    ]
    typed = _typed_values(conversation)
    figures = []
    for place, (number, source) in enumerate(sourced):
        text = reply[number.start : number.end]
        if source is None and number.is_percentage:
            source = _source_of_ratio(number, sourced[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS + 1])
        is_echo = any(reading.value in typed for reading in number.readings)
        if source is not None or not (is_echo or any(facts.have_year(text) for _, facts in results)):
            call_id = None if source is None else results[source][0]
            figures.append(Figure(text, number.start, number.end, call_id, source))
    return tuple(figures)


def _typed_values(conversation: Sequence[Message]) -> set[Decimal]:
    messages = (message.content for message in conversation if message.role == "user")
    return {
        reading.value for text in messages for number in find_numbers(text) for reading in number.readings
    }


def _source_of_ratio(percentage: Number, nearby: Sequence[tuple[Number, int | None]]) -> int | None:
    """In "424 of 1,873 (23%)", the share or the change is as good as the two figures it comes from."""
    proven = [
        (reading.value, source)
        for number, source in nearby
        if source is not None and not number.is_percentage
        for reading in number.readings
        if reading.value
    ]
    for (part, source), (whole, _) in permutations(proven, 2):
        ratios = (100 * part / whole, 100 * abs(part - whole) / whole)
        if any(reading.low <= ratio <= reading.high for reading in percentage.readings for ratio in ratios):
            return source
    return None
