"""Which period a pin keeps.

A model often writes "last month" as two dates, and a card cannot tell that from "November". So the dates
are set against the day on which the card was made, and whoever pins it picks among the readings that fit.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta

from flask_babel import gettext, ngettext
from flask_babel import lazy_gettext as _

from phpclaw_admin.reports.cells import period_in_words
from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.params import Arguments, Moment
from phpclaw_admin.tools.results import JsonObject, to_json
from phpclaw_admin.tools.woocommerce.sales.periods import DAY, MONTHS_IN, PERIODS, Span, month_number

_LOWER = re.compile(r"(from|after)$")
_PARTNERS = {"from": "to", "after": "before"}
#: A year and a month at least, or a year as the value of a `year`.
_A_DATE = re.compile(r"\b(19|20)\d\d[-/](\d\d?|Q\d)\b|(?i:year|month|quarter)\b.{0,40}\b(19|20)\d\d\b")
#: The lengths that people ask for. Any other is more likely a date that they named.
_USUAL = {
    "hour": (1, 2, 3, 4, 6, 8, 12, 24, 48, 72),
    "day": (1, 2, 3, 7, 14, 28, 30, 60, 90, 180, 365),
    "week": (1,),
    "month": (1, 2, 3, 6, 12, 24),
    "quarter": (1,),
    "year": (1,),
}
_MONDAY, _SUNDAY = 0, 6
_NAMES = {
    "today": _("Today"), "yesterday": _("Yesterday"), "this_week": _("This week"),
    "last_week": _("Last week"), "this_month": _("This month"), "last_month": _("Last month"),
    "this_quarter": _("This quarter"), "last_quarter": _("Last quarter"), "this_year": _("This year"),
    "last_year": _("Last year"), "last_7_days": _("The last 7 days"), "last_30_days": _("The last 30 days"),
    "all_time": _("All time"),
}  # fmt: skip


@dataclass(frozen=True)
class KeptPeriod:
    """With nothing set, the call runs as it was written."""

    #: A period that the tool itself knows by name.
    named: str = ""
    #: Or so many hours, days, weeks, months, quarters or years.
    unit: str = ""
    count: int = 0
    #: They end before the current one. If not, they include it: up to today or, `to_end`, to its end.
    whole: bool = False
    to_end: bool = False
    first_weekday: int = _MONDAY
    #: The arguments that take its two ends. Without `lower`, it is all up to `count` days ago.
    lower: str = ""
    upper: str = ""
    #: Or the days that were asked for, which stay. An open end is empty.
    fixed: tuple[str, str] | None = None
    #: The call has dates that cannot move, as in a text of SQL.
    has_other_dates: bool = False

    @property
    def moves(self) -> bool:
        return bool(self.named or self.unit)

    @property
    def is_over(self) -> bool:
        """It ends before the day on which it is run."""
        return self.whole or self.named.startswith(("last", "yesterday"))

    @property
    def is_running(self) -> bool:
        """It goes up to today, as "this month" does."""
        has_days = self.named or (self.lower and self.unit != "hour")
        return bool(has_days) and not self.is_over

    @property
    def label(self) -> str:
        return self.label_in("pins")

    def label_in(self, kind: str) -> str:
        """In a report of that kind."""
        if self.is_running and kind != "pins":
            text = gettext("%(period)s, counted from the report's last day", period=self._name)
        elif self.moves:
            text = gettext("%(period)s, counted from the day it runs", period=self._name)
        elif self.fixed:
            first, last = (day and period_in_words((day, day)) for day in self.fixed)
            days = period_in_words(self.fixed) if first and last else ""
            days = days or (
                gettext("from %(day)s", day=first) if first else gettext("up to %(day)s", day=last)
            )
            text = gettext("Always %(days)s", days=days)
        elif self.has_other_dates:
            return str(gettext("The dates written in its call, which do not move"))
        else:
            return str(gettext("As things stand when it runs"))
        return str(
            gettext("%(period)s. Its other dates do not move", period=text) if self.has_other_dates else text
        )

    def span(self, today: date) -> Span:
        first = self._start(today, self.count - (not self.whole))
        if self.whole or self.to_end:
            return Span(first, self._start(today, -self.to_end) - DAY)
        return Span(first, today)

    def dates(self, today: date, now: datetime) -> JsonObject:
        """The arguments to replace. `now` is the site's clock."""
        if self.unit == "hour":
            ends = {self.lower: now - timedelta(hours=self.count), self.upper: now}
            return {name: f"{moment:%Y-%m-%d %H:%M:%S}" for name, moment in ends.items() if name}
        if not self.unit:
            return {}
        if not self.lower:
            return {self.upper: str(today - self.count * DAY)}
        span = self.span(today)
        return {self.lower: f"{span.first} 00:00:00"} | (
            {self.upper: f"{span.last} 23:59:59"} if self.upper else {}
        )

    def _start(self, today: date, back: int) -> date:
        """The first day of the unit that is so many before today's."""
        if self.unit == "day":
            return today - back * DAY
        if self.unit == "week":
            return today - ((today.weekday() - self.first_weekday) % 7 + 7 * back) * DAY
        months = MONTHS_IN[self.unit]
        year, month = divmod((month_number(today) // months - back) * months, 12)
        return date(year, month + 1, 1)

    @property
    def _name(self) -> object:
        count = self.count
        if self.named:
            return _NAMES[self.named]
        if self.unit == "hour":
            return ngettext("The last hour", "The last %(num)d hours", count)
        if not self.lower:
            return (
                ngettext("Up to %(num)d day ago", "Up to %(num)d days ago", count)
                if count
                else _("Up to today")
            )
        if count == 1 and self.unit == "day":
            return _NAMES["yesterday" if self.whole else "today"]
        if count == 1:
            return _NAMES[f"{'last' if self.whole else 'this'}_{self.unit}"]
        if self.unit == "day" and self.whole:
            return gettext("The last %(num)d days", num=count)
        if self.unit == "day":
            return ngettext("Today and the day before", "Today and the %(num)d days before", count - 1)
        if self.whole:
            return gettext("The last %(num)d whole months", num=count)
        return ngettext("This month and the one before", "This month and the %(num)d before", count - 1)


def readings(tool: Tool, sent: JsonObject, meta: JsonObject, now: datetime) -> list[KeptPeriod]:
    """Every period that the call may have meant, the likeliest first. `now` is the site's clock then."""
    arguments = Arguments(tool.params, sent)
    moments = {param.name: param for param in tool.params if isinstance(param, Moment)}
    given = [name for name in moments if name in arguments.given]
    others = {name: value for name, value in sent.items() if name not in given}
    plain = KeptPeriod(has_other_dates=bool(_A_DATE.search(to_json(others))))
    named = meta.get("period") if "period" in arguments else None
    if named in PERIODS and named != "custom":
        return [replace(plain, named=named)]
    pairs = {name: _LOWER.sub(lambda end: _PARTNERS[end[0]], name) for name in moments if _LOWER.search(name)}
    lower, upper = next((pair for pair in pairs.items() if given and set(given) <= set(pair)), ("", ""))
    if not lower:
        return [replace(plain, has_other_dates=plain.has_other_dates or bool(given))]
    start, end = (arguments.get(name) and arguments[name].replace(tzinfo=None) for name in (lower, upper))
    fixed = replace(plain, fixed=(str(start.date()) if start else "", str(end.date()) if end else ""))
    # A sales report without a start begins with the month, which is no open end.
    if not start and named:
        return [replace(plain, has_other_dates=True)]
    base = replace(plain, lower=lower if start else "", upper=upper if upper in moments else "")
    found = list(_fitting(base, start, end, now, ends_inclusive=bool(named)))
    usual = [each for each in found if _is_usual(each)]
    return [*usual, fixed] if usual else [fixed, *found[-1:]]


def _fitting(
    base: KeptPeriod, start: datetime | None, end: datetime | None, now: datetime, *, ends_inclusive: bool
) -> Iterator[KeptPeriod]:
    today = now.date()
    if start is None:
        if end and end.date() <= today:
            yield replace(base, unit="day", count=(today - end.date()).days)
        return
    if start.time() != time.min:
        hours = round((now - start) / timedelta(hours=1))
        if hours > 0 and (end is None or abs(end - now) < timedelta(hours=1)):
            yield replace(base, unit="hour", count=hours)
        return
    first, lasts = start.date(), [end.date() if end else today]
    if end and end.time() == time.min and not ends_inclusive:
        # "Before 1 December" is how November is often written.
        lasts.insert(0, end.date() - DAY)
    for last in lasts:
        yield from (
            each for each in _starting_on(base, first, today) if each.span(today) == Span(first, last)
        )


def _starting_on(base: KeptPeriod, first: date, today: date) -> list[KeptPeriod]:
    """A calendar's own units come before a count of days."""
    behind = {"week": (today - first).days // 7} if first.weekday() in (_MONDAY, _SUNDAY) else {}
    behind |= {
        unit: month_number(today) // size - month_number(first) // size for unit, size in MONTHS_IN.items()
    }
    behind["day"] = (today - first).days
    found = []
    for unit, back in behind.items():
        kind = replace(base, unit=unit, first_weekday=first.weekday() if unit == "week" else _MONDAY)
        shapes = [replace(kind, count=back, whole=True), replace(kind, count=back + 1)]
        if unit != "day" and today < shapes[1]._start(today, -1) - DAY:
            shapes.append(replace(kind, count=back + 1, to_end=True))
        found += [each for each in shapes if each.count == 1 or (each.count > 1 and unit in ("day", "month"))]
    return sorted(found, key=lambda each: (each.count > 1, each.count == 1 and each.unit != "day"))


def _is_usual(period: KeptPeriod) -> bool:
    usual = _USUAL[period.unit]
    # "The last 30 days" is as often written from 30 days ago up to today.
    is_one_more = period.unit != "hour" and not period.whole and period.count - 1 in usual
    return period.count in usual or period.count == 0 or (is_one_more and period.count > 4)
