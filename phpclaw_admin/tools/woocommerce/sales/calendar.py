"""Time as a dimension. Each day, week, month, quarter, year, weekday and hour is a whole number."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, cast

from sqlalchemy import case, extract

from phpclaw_admin.tools.params import parse_moment
from phpclaw_admin.tools.woocommerce.order_store import Expression
from phpclaw_admin.tools.woocommerce.sales.periods import DAY, MONTHS_IN, Span, month_number
from phpclaw_admin.tools.woocommerce.sitetime import day_number, days_later

#: Each with an example of its value.
SERIES = {"day": "2026-11-27", "week": "2026-11-23", "month": "2026-11", "quarter": "2026-Q4", "year": "2026"}
TIMES = SERIES | {"weekday": "Friday", "hour": "14"}
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Calendar:
    span: Span
    #: The span whose keys the days take: their own, or the later one that they are compared with.
    like: Span
    first_weekday: int

    def key_in_sql(self, unit: str, moment: Expression) -> Expression:
        """NULL for a day that has no like: six days of a week are never set against one."""
        if unit == "hour":
            return extract("hour", moment)
        if unit == "weekday":
            return cast("Expression", self._start(unit, day_number(moment)))
        if self._moves_by_months(unit):
            number = _month_in_sql(moment) + month_number(self.like.first) - month_number(self.span.first)
            has_like = number <= month_number(self.like.last)
        else:
            day = day_number(moment) + self._days_behind
            number = _month_in_sql(days_later(moment, self._days_behind)) if unit in MONTHS_IN else day
            has_like = day <= self.like.last.toordinal()
        key: Expression = self._start(unit, number)
        return key if self.span == self.like else case((has_like, key))

    def key_of(self, unit: str, day: date) -> int:
        if unit != "weekday" and not self._moves_by_months(unit):
            day += timedelta(self._days_behind)
        number = month_number(day) if unit in MONTHS_IN else day.toordinal()
        if self._moves_by_months(unit):
            number += month_number(self.like.first) - month_number(self.span.first)
        return int(self._start(unit, number))

    def days(self) -> list[date]:
        return [self.span.first + offset * DAY for offset in range(self.span.days)]

    def extent(self, unit: str, key: int) -> Span:
        """All the days of one part of a series."""
        if unit in MONTHS_IN:
            first, after = (date(number // 12, number % 12 + 1, 1) for number in (key, key + MONTHS_IN[unit]))
            return Span(first, after - DAY)
        return Span(date.fromordinal(key), date.fromordinal(key + (6 if unit == "week" else 0)))

    def within(self, unit: str, key: int) -> Span:
        """Those of them that are in the span."""
        whole = self.extent(unit, key)
        return Span(max(whole.first, self.like.first), min(whole.last, self.like.last))

    def label(self, unit: str, key: int) -> str | int:
        if unit not in SERIES:
            return key if unit == "hour" else _WEEKDAYS[(key + self.first_weekday) % 7]
        first = self.within(unit, key).first
        if unit == "quarter":
            return f"{first.year}-Q{(first.month + 2) // 3}"
        return first.isoformat()[: len(SERIES[unit])]

    def parse(self, unit: str, text: str) -> int:
        """The key of a label, or of another plain spelling. Raise ValueError."""
        if unit == "hour":
            return range(24).index(int(text.removesuffix(":00")))
        if unit == "weekday":
            spelled = [name[: len(text)] if len(text) > 2 else name for name in _WEEKDAYS]
            return (spelled.index(text.capitalize()) - self.first_weekday) % 7
        if unit == "quarter":
            found = re.fullmatch(r"(\d{4})\W*Q([1-4])|Q([1-4])\W*(\d{4})", text.upper())
            text = f"{found[1] or found[4]}-{int(found[2] or found[3]) * 3}-01" if found else ""
        elif unit == "year":
            text = f"{text}-01-01"
        elif unit == "month":
            text = f"{text}-01" if text[:4].isdigit() else f"1 {text}"
        return self.key_of(unit, parse_moment(text)[0])

    @property
    def _days_behind(self) -> int:
        return (self.like.first - self.span.first).days

    def _moves_by_months(self, unit: str) -> bool:
        return unit in MONTHS_IN and self.span.first.day == self.like.first.day

    def _start(self, unit: str, number: Any) -> Any:
        """From the number of a day or a month, in Python or in SQL. Day 1 was a Monday."""
        if unit in ("day", "month"):
            return number
        if unit in MONTHS_IN:
            return number - number % MONTHS_IN[unit]
        weekday = (number - (1 + self.first_weekday)) % 7
        return weekday if unit == "weekday" else number - weekday


def _month_in_sql(moment: Expression) -> Expression:
    return extract("year", moment) * 12 + extract("month", moment) - 1
