"""Find the periods that a text names."""

import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache

from babel.dates import get_month_names

#: A first and a last day.
Span = tuple[date, date]

_UNITS = {
    7: "week|woche|semaine|semana",
    30: "month|monats?|mois|mes",
    91: "quarter|quartals?|trimestre",
    365: "year|jahr(?:es)?|année|an|año",
    1: "period|zeitraum|période|per[ií]odo",
}
_UNIT = "|".join(_UNITS.values())
_ORDINALS = (
    "first|1st|erste[ns]?|premier|primer",
    "second|2nd|zweite[ns]?|deuxième|segundo",
    "third|3rd|dritte[ns]?|troisième|tercer",
    "fourth|4th|final|vierte[ns]?|quatrième|cuarto",
)
_RELATIVE = {
    "previous": rf"(?:previous|prior|preceding|earlier|vorherigen)\s({_UNIT})|vor({_UNIT})"
    rf"|({_UNIT})\s(?:before|earlier|prior|précédente?|anterior)|({_UNIT})[ -](?:on|over)[ -](?:{_UNIT})",
    "last": rf"(?:last|letzte[nms]?|vergangene[nms]?|dernier)\s({_UNIT})(?!\sof)"
    rf"|({_UNIT})\s(?:derni[eè]re?|pasad[oa])",
    "this": rf"(?:this|current|diese[nms]?|ce|cette|est[ea])\s({_UNIT})|({_UNIT})[ -]to[ -]date"
    r"|(?:the|des|del)\s(year|jahres|año)(?!\s(?:before|earlier))",
}
_YEAR = r"(?:19|20)\d\d"
_OF_YEAR = rf"(?:\.?,?\s(?:de\s)?({_YEAR}))?"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_TO = r"\s?(?:[-–]|to|through|bis)\s?"


@dataclass(frozen=True)
class Period:
    #: Several where the year is not said.
    spans: tuple[Span, ...] = ()
    #: It may mean whatever a result is compared with, if that lies about so many days back. 1 is any number.
    back: int = 0
    #: It may mean whatever period of about so many days a result is about.
    reported: int = 0
    #: "From May to June" may be one period, or a comparison of these two.
    ends: tuple["Period", ...] = ()

    @property
    def days(self) -> int:
        return length(self.spans[0]) if self.spans else self.back or self.reported

    def holds(self, span: Span) -> bool:
        return any(first <= span[0] and span[1] <= last for first, last in self.spans)

    def is_(self, span: Span, today: date) -> bool:
        """A period that is still running ends early."""
        return any(
            first == span[0] and min(last, today - timedelta(1)) <= span[1] <= last
            for first, last in self.spans
        )


def length(span: Span) -> int:
    return (span[1] - span[0]).days + 1


def is_about(days: int, unit: int) -> bool:
    return unit == 1 or abs(days - unit) <= unit / 8


def span_of(text: object) -> Span | None:
    """Of a year, a month, a day or a moment in ISO 8601."""
    if match := re.match(rf"({_YEAR})(?:$|-(\d\d)(?:$|-(\d\d)))", str(text)):
        year, month, day = (int(part or 0) for part in match.groups())
        with suppress(ValueError):
            return (date(year, month, day),) * 2 if day else _months(year, month or 1, month or 12)
    return None


def find_periods(text: str, language: str, today: date) -> Iterator[tuple[int, int, Period]]:
    """Each with its start and end in the text."""
    taken: list[range] = []
    for match, period in (*_dates(text, language, today), *_longer_periods(text, today)):
        if not any(match.start() < other.stop and other.start < match.end() for other in taken):
            taken.append(range(*match.span()))
            yield match.start(), match.end(), period


def _find(pattern: str, text: str) -> Iterator[re.Match[str]]:
    return re.finditer(rf"(?<![\w#$€£¥₹])(?<!\d[.,])(?:{pattern})(?![\w%]|[.,]\d)", text, re.IGNORECASE)


def _within(
    year: str | None, today: date, first: int, last: int, days: tuple[int, int] | None = None
) -> Period:
    spans = []
    for each in [int(year)] if year else [today.year - back for back in (0, 1, 2, 3, -1)]:
        start, end = _months(each, first, last)
        with suppress(ValueError):
            spans.append((start.replace(day=days[0]), end.replace(day=days[1])) if days else (start, end))
    return Period(tuple(spans))


def _dates(text: str, language: str, today: date) -> Iterator[tuple[re.Match[str], Period]]:
    names = _month_numbers(language)
    month, day = f"({'|'.join(names)})", rf"({_DAY})(?:st|nd|rd|th|\.)?"
    for match in _find(rf"{_YEAR}-\d\d(?:-\d\d)?", text):
        if span := span_of(match[0]):
            yield match, Period((span,))
    for pattern, order in (
        (rf"{day}\s{month}{_TO}{day}\s{month}{_OF_YEAR}", (1, 2, 3, 4, 5)),
        (rf"{month}\s{day}{_TO}{month}\s{day}{_OF_YEAR}", (2, 1, 4, 3, 5)),
        (rf"{day}(?:{_TO}{day})?\s(?:of\s|de\s)?{month}{_OF_YEAR}", (1, 3, 2, 3, 4)),
        (rf"{month}\s{day}(?:{_TO}{day})?{_OF_YEAR}(?!\s(?:orders|items|units))", (2, 1, 3, 1, 4)),
    ):
        for match in _find(pattern, text):
            start, first, end, last, year = match.group(*order)
            months = names.get(first.lower(), 1), names.get(last.lower(), 1)
            yield match, _within(year, today, *months, (int(start), int(end or start)))
    for pattern in (rf"between\s{month}\sand\s{month}{_OF_YEAR}", rf"{month}(?:{_TO}{month})?{_OF_YEAR}"):
        for match in _find(pattern, text):
            if match[0] not in ("may", "mar", "march"):
                months = names.get(match[1].lower(), 1), names.get((match[2] or match[1]).lower(), 1)
                ends = tuple(_within(match[3], today, each, each) for each in months if match[2])
                yield match, replace(_within(match[3], today, *months), ends=ends)


def _longer_periods(text: str, today: date) -> Iterator[tuple[re.Match[str], Period]]:
    for letter, noun, months in (("Q", _UNITS[91], 3), ("H", "half", 6)):
        for index, ordinal in enumerate(_ORDINALS[: 12 // months]):
            for match in _find(
                rf"(?:{letter}{index + 1}|(?:{ordinal})[ -](?:{noun}))(?:\sof)?{_OF_YEAR}", text
            ):
                yield match, _within(match[1], today, index * months + 1, (index + 1) * months)
    for which, pattern in _RELATIVE.items():
        for match in _find(pattern, text):
            word = next(filter(None, match.groups()))
            unit = next(days for days, words in _UNITS.items() if re.fullmatch(words, word, re.IGNORECASE))
            yield match, _relative(which, unit, today)
    yield from (
        (match, Period(back=1)) for match in _find(r"previously|previous(?!\s\w)|^\W*before\W*$", text)
    )
    yield from ((match, _relative("this", 365, today)) for match in _find("ytd", text))
    for match in _find(_YEAR, text):
        if today.year - 10 <= int(match[0]) <= today.year + 2:
            yield match, _within(match[0], today, 1, 12)


def _relative(which: str, unit: int, today: date) -> Period:
    if which == "previous" or (unit == 1 and which == "last"):
        return Period(back=unit)
    if unit <= 7:
        # Sites differ in the day on which a week starts.
        return Period(back=unit * (which == "last"), reported=unit)
    months = round(unit / 30)
    year, month = divmod(((today.year * 12 + today.month - 1) // months - (which == "last")) * months, 12)
    span = _months(year, month + 1, month + months)
    return Period((span,), reported=unit * (which == "this" and months == 3))


def _months(year: int, first: int, last: int) -> Span:
    return date(year - (first > last), first, 1), date(year, last, monthrange(year, last)[1])


@cache
def _month_numbers(language: str) -> dict[str, int]:
    names = [*get_month_names("wide", locale=language or "en").items()]
    names += [*get_month_names("abbreviated", locale="en").items(), (9, "sept")]
    return {name.lower(): number for number, name in names}
