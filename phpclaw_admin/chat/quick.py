"""With no model: which quick answer a typed question is, or else which come nearest.

A question is run only if it says what an example says and no more, since a word that we skipped could
change its meaning. Only the period may differ.
"""

import calendar
import re
from collections.abc import Iterator, Sequence
from datetime import date

from phpclaw_admin.agent.selection.ranking import listing_of, rank
from phpclaw_admin.agent.selection.words import stem
from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.params import Choice
from phpclaw_admin.tools.results import JsonObject

_OFFERS = 3
_WORD = re.compile(r"[^\W_]+")
_FILLERS = frozenset(
    _WORD.findall(
        """a an the me us we i our my you please can could show list tell give what which s is are was were
        do does did have has there for in during"""
    )
)
_MONTHS = [name.lower() for name in calendar.month_name[1:]]
_MONTH_OR_YEAR = re.compile(rf"\b(?:(?P<month>{'|'.join(_MONTHS)}) ?)?(?P<year>20\d\d)?\b")


def clear_match(tools: Sequence[Tool], text: str, today: date) -> tuple[str, JsonObject] | None:
    """The tool and arguments of the one example that the text asks for."""
    said = " ".join(_WORD.findall(text.lower()))
    found = [call for tool in tools for call in _calls_meant(tool, said, today)]
    return found[0] if found and all(call == found[0] for call in found) else None


def nearest(tools: Sequence[Tool], text: str) -> list[tuple[str, int]]:
    """Tools and the places of their examples, likeliest first."""
    if not (tools := [tool for tool in tools if tool.examples]):
        return []
    places = {
        card.spec.name: place
        for place, card in enumerate(rank([listing_of(t, True) for t in tools], text, ())[0])
    }
    said = set(_meaning(text))
    scores = {
        (tool.name, place): places[tool.name]
        - max(len(said.intersection(_meaning(wording))) for wording in (example.prompt, *example.also))
        for tool in tools
        for place, example in enumerate(tool.examples)
    }
    return sorted(scores, key=scores.__getitem__)[:_OFFERS]


def _calls_meant(tool: Tool, said: str, today: date) -> Iterator[tuple[str, JsonObject]]:
    periods = list(_periods_in(said, tool, today))
    for example in tool.examples:
        # "The month before" fits only the period that it was written for.
        own = "" if "compare" in example.arguments else str(example.arguments.get("period", ""))
        for wording in (example.prompt, *example.also):
            if _meaning(wording) == _meaning(said):
                yield tool.name, example.arguments
            elif own:
                subject = _meaning(wording.lower().replace(own.replace("_", " "), ""))
                yield from (
                    (tool.name, example.arguments | then) for rest, then in periods if rest == subject
                )


def _periods_in(said: str, tool: Tool, today: date) -> Iterator[tuple[list[str], JsonObject]]:
    """Each period that the text names, as arguments, with what else the text says."""
    params = {param.name: param for param in tool.params}
    if not isinstance(period := params.get("period"), Choice):
        return
    for name in period.values:
        rest, count = re.subn(rf"\b{re.escape(name.replace('_', ' '))}\b", "", said, count=1)
        if count and name != "custom":
            yield _meaning(rest), {"period": name}
    for match in _MONTH_OR_YEAR.finditer(said) if "date_from" in params else ():
        if match[0]:
            first, last = _days_of(match["month"], match["year"], today)
            days = {"period": "custom", "date_from": first.isoformat(), "date_to": last.isoformat()}
            yield _meaning(said.replace(match[0], " ", 1)), days


def _days_of(month_name: str | None, year_text: str | None, today: date) -> tuple[date, date]:
    """A month without its year is the latest that has begun. The card states the days."""
    if not month_name:
        return date(int(year_text or 0), 1, 1), date(int(year_text or 0), 12, 31)
    month = _MONTHS.index(month_name) + 1
    year = int(year_text) if year_text else today.year - (month > today.month)
    return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])


def _meaning(text: str) -> list[str]:
    return [stem(word) for word in _WORD.findall(text.lower()) if word not in _FILLERS]
