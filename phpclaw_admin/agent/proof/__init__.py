"""Check a reply's amounts and counts against the conversation's tool results, with no model."""

from collections.abc import Sequence

from phpclaw_admin.agent.events import Figure
from phpclaw_admin.agent.proof.facts import Facts
from phpclaw_admin.agent.proof.numbers import find_figures, find_numbers
from phpclaw_admin.providers.types import Message


def check_figures(reply: str, conversation: Sequence[Message]) -> tuple[Figure, ...]:
    """Each figure in the reply, with the latest call whose result holds it.

    One that no result holds is left out if the user typed it, since it claims nothing about the site.
    """
    numbers = list(find_figures(reply))
    if not numbers:
        return ()
    results = [(m.tool_call_id, Facts(m.content)) for m in reversed(conversation) if m.role == "tool"]
    typed = {
        reading.value
        for message in conversation
        if message.role == "user"
        for number in find_numbers(message.content)
        for reading in number.readings
    }
    figures = []
    for number in numbers:
        call_id = next((call_id for call_id, facts in results if facts.hold(number)), None)
        if call_id is not None or typed.isdisjoint(reading.value for reading in number.readings):
            figures.append(Figure(reply[number.start : number.end], number.start, number.end, call_id))
    return tuple(figures)
