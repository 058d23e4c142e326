"""Spans of whole days in site time: named periods and their predecessors."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from phpclaw_admin.sites.dates import local_to_utc

PERIODS = (
    "today", "yesterday", "this_week", "last_week", "this_month", "last_month", "this_quarter",
    "last_quarter", "this_year", "last_year", "last_7_days", "last_30_days", "all_time", "custom",
)  # fmt: skip
#: Ten years, however the leap days fall.
MAX_DAYS = 3653
DAY = timedelta(days=1)
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True)
class Span:
    """Both days are included."""

    first: date
    last: date

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    def local(self) -> tuple[datetime, datetime]:
        """The first moment, and the one just after the last."""
        return datetime.combine(self.first, time.min), datetime.combine(self.last + DAY, time.min)

    def utc(self, zone: tzinfo) -> tuple[datetime, datetime]:
        start, end = self.local()
        return local_to_utc(start, zone), local_to_utc(end, zone)

    def as_json(self) -> dict[str, str]:
        return {"date_from": self.first.isoformat(), "date_to": self.last.isoformat()}

    def clamped(self) -> "Span":
        return self if self.days <= MAX_DAYS else Span(self.last - (MAX_DAYS - 1) * DAY, self.last)

    def months_earlier(self, months: int) -> "Span":
        """A span that ends a month still ends one."""
        last = _add_months(self.last, -months)
        return Span(_add_months(self.first, -months), _month_end(last) if self._ends_month else last)

    def previous(self, period: str) -> "Span":
        """The same part of the week, month, quarter or year before; else the days just before."""
        unit = period.partition("_")[2]
        if unit in MONTHS_IN:
            return self.months_earlier(MONTHS_IN[unit])
        if period == "custom" and self.first.day == 1 and self._ends_month:
            return self.months_earlier(month_number(self.last) - month_number(self.first) + 1)
        step = (7 if unit == "week" else self.days) * DAY
        return Span(self.first - step, self.last - step)

    @property
    def _ends_month(self) -> bool:
        return self.last == _month_end(self.last)


def named_span(period: str, today: date, first_weekday: int) -> Span:
    """A current period runs up to today. The last 7 and 30 days are whole days, so they end yesterday."""
    if period in ("today", "yesterday"):
        day = today if period == "today" else today - DAY
        return Span(day, day)
    which, unit = period.split("_")[:2]
    if unit.isdigit():
        return Span(today - int(unit) * DAY, today - DAY)
    if unit == "week":
        start = _week_start(today, first_weekday)
        earlier = start - 7 * DAY
    else:
        start = _add_months(today.replace(day=1), -((today.month - 1) % MONTHS_IN[unit]))
        earlier = _add_months(start, -MONTHS_IN[unit])
    return Span(start, today) if which == "this" else Span(earlier, start - DAY)


def _week_start(day: date, first_weekday: int) -> date:
    return day - (day.weekday() - first_weekday) % 7 * DAY


def month_number(day: date) -> int:
    return day.year * 12 + day.month - 1


def _month_end(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])


def _add_months(day: date, months: int) -> date:
    year, month = divmod(month_number(day) + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
