"""Read a date as people and models spell it, refusing the spellings that could mean two days."""

import re
from datetime import date, datetime, time

_CLOCK = re.compile(r"[T, ]+(\d{1,2}:\d\d.*)$", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4})[-/. ](\d{1,2})[-/. ](\d{1,2})")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/. ](\d{1,2})[-/. ](\d{4})")
_NAMED_MONTH = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
# Outside these years, arithmetic on periods and time zones overflows.
_YEARS = range(1900, 9000)


def parse_moment(text: str) -> tuple[date, time | None]:
    """Return the day, and the time of day if there is one. Raise ValueError naming the cause."""
    text = " ".join(text.split())
    clock = _CLOCK.search(text)
    day = _parse_day(text[: clock.start()] if clock else text)
    if day.year not in _YEARS:
        raise ValueError(f"the year must be from {_YEARS.start} to {_YEARS.stop - 1}")
    return day, _parse_clock(clock[1]) if clock else None


def _parse_day(text: str) -> date:
    if match := _YEAR_FIRST.fullmatch(text):
        return date(*map(int, match.groups()))
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, match.groups())
        if first != second and max(first, second) <= 12:
            raise ValueError("it could be day/month or month/day")
        return date(year, min(first, second), max(first, second))
    words = " ".join(re.sub(r"(?<=\d)(st|nd|rd|th)\b|[-,./]", " ", text.lower()).split())
    for spelling in _NAMED_MONTH:
        try:
            return datetime.strptime(words, spelling).date()
        except ValueError:
            continue
    return _parse_iso(text)


def _parse_iso(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ValueError("it does not name a day") from None


def _parse_clock(text: str) -> time:
    text = text.upper().replace(" ", "").replace("UTC", "Z")
    if text.endswith(("AM", "PM")):
        return datetime.strptime(text, "%I:%M:%S%p" if text.count(":") == 2 else "%I:%M%p").time()
    return time.fromisoformat(text if text[2] == ":" else f"0{text}")
