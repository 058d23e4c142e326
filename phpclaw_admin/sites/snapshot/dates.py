"""The date in a dump's comment. phpMyAdmin writes it in the language of whoever exported."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache

_TIME = re.compile(
    r"(?<![\d:])(\d\d?):(\d\d)(?:[:.](\d\d))?(?:\.\d+)?\s*([ap]m\b)?\s*(?:([-+])(\d\d):?(\d\d))?",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(?<!\d)(20\d\d) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(?<![\d.])(\d\d?)([-/.]) ?(\d\d?)\2 ?(20\d\d)(?!\d)")
_YEAR = re.compile(r"(?<!\d)20\d\d(?!\d)")
_DAY = re.compile(r"(?<!\d)\d\d?(?!\d)")
_WORD = re.compile(r"[^\W\d_]{3,}")
_LANGUAGES = "en de fr es it pt nl pl cs sk ru uk tr sv da nb ro hu id el bg ca".split()  # noqa: SIM905


def date_in(comment: str, *, day_first: bool = False) -> datetime | None:
    """None unless there is a time and a date that can be read only one way. With no zone it is UTC."""
    time = _TIME.search(comment)
    day = time and _day_in(comment[: time.start()], day_first)
    if not (time and day):
        return None
    hour, minute, second, half, sign, zone_hours, zone_minutes = time.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    zone = timedelta(hours=int(f"{sign}0{zone_hours}"), minutes=int(f"{sign}0{zone_minutes}"))
    try:
        return datetime(*day, hours, int(minute), int(second or 0), tzinfo=UTC) - zone
    except ValueError:
        return None


def _day_in(text: str, day_first: bool) -> tuple[int, int, int] | None:
    if found := _YEAR_FIRST.search(text):
        return int(found[1]), int(found[2]), int(found[3])
    if found := _YEAR_LAST.search(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        if second > 12:
            return year, first, second
        return (
            (year, second, first) if day_first or found[2] == "." or first > 12 or first == second else None
        )
    named_year, days = _YEAR.search(text), _DAY.findall(text)
    if not named_year or len(days) != 1:
        return None
    # The last such word, since "mar." may be a Tuesday.
    words = _WORD.findall(text[: named_year.start()].casefold())[-1:] + _WORD.findall(text.casefold())[::-1]
    month = next(filter(None, map(_month, words)), None)
    return (int(named_year[0]), month, int(days[0])) if month else None


def _month(word: str) -> int | None:
    for languages in (_LANGUAGES[:1], _LANGUAGES):
        months = {
            number for language in languages for name, number in _names(language) if name.startswith(word)
        }
        if len(months) == 1:
            return months.pop()
    return 3 if word == "mrz" else None


@cache
def _names(language: str) -> list[tuple[str, int]]:
    from babel.dates import get_month_names  # Slow to load, and most dumps have their date in digits.

    spellings = (get_month_names("wide", use, language) for use in ("format", "stand-alone"))
    return [(name.casefold(), number) for names in spellings for number, name in names.items()]
