"""What the Analytics page shows: the measures, over time and broken down."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import cached_property

from babel.dates import format_skeleton
from flask_babel import format_currency, format_decimal, get_locale
from flask_babel import gettext as _
from markupsafe import Markup

from phpclaw_admin.reports.charts import Series, column_chart
from phpclaw_admin.settings.table import N_
from phpclaw_admin.store.analytics import Days, Dimension, ToolUsage, Usage, tool_usage, total_usage, usage_by
from phpclaw_admin.store.prices import read_prices
from phpclaw_admin.store.usage_scope import UsageScope

_MOST_DAYS, _MOST_WEEKS = 92, 80
_CENT, _SMALLEST = Decimal("0.01"), Decimal("0.0001")


def count_text(count: float) -> str:
    return str(format_decimal(count))


def seconds_text(seconds: float) -> str:
    return str(_("%(seconds)s s", seconds=format_decimal(seconds, "#,##0.0" if seconds >= 1 else "0.00")))


def dollars_text(amount: float | Decimal) -> str:
    """A cost below a cent gets more digits, so that nothing paid for looks free."""
    exact = Decimal(str(amount))
    if 0 < exact < _CENT:
        shown = format_currency(max(exact, _SMALLEST), "USD", "¤0.0000", currency_digits=False)
        return f"< {shown}" if exact < _SMALLEST else str(shown)
    return str(format_currency(exact.quantize(_CENT, ROUND_HALF_UP), "USD"))


@dataclass(frozen=True)
class Measure:
    #: The attribute of `Usage`.
    key: str
    label: str
    show: Callable[[float], str] = count_text
    unit: str = ""

    def value(self, usage: Usage) -> float | None:
        value = getattr(usage, self.key)
        return None if value is None else float(value)

    def text(self, usage: Usage) -> str:
        value = getattr(usage, self.key)
        if self.key == "cost" and usage.unpriced_tokens:
            return _("Unpriced") if value is None else f"≥ {self.show(value)}"
        return "–" if value is None else self.show(value)


MEASURES = {
    measure.key: measure
    for measure in (
        Measure("conversations", N_("Conversations")),
        Measure("messages", N_("Messages")),
        Measure("tokens", N_("Tokens")),
        Measure("cost", N_("Cost"), dollars_text, N_("US dollars")),
        Measure("seconds_per_turn", N_("Reply time"), seconds_text, N_("average seconds")),
        Measure("errors", N_("Errors")),
        Measure("cache_hits", N_("Cache hits")),
    )
}
#: A question is counted before a model is chosen, so models have replies in place of those two.
_REPLIES = Measure("replies", N_("Replies"))
_BEFORE_A_MODEL = ("conversations", "messages")


class UsageReport:
    def __init__(self, scope: UsageScope, days: Days) -> None:
        self.scope, self.days = scope, days
        self.length = (days[1] - days[0]).days + 1
        self._prices = read_prices()
        self._daily = usage_by("day", scope, days, self._prices)
        self.total = sum(self._daily.values(), Usage())

    @cached_property
    def tools(self) -> list[ToolUsage]:
        return tool_usage(self.scope, self.days)

    @cached_property
    def earlier(self) -> Usage:
        """The period of the same length just before."""
        step = timedelta(self.length)
        return total_usage(self.scope, (self.days[0] - step, self.days[1] - step), self._prices)

    def change(self, measure: Measure) -> float | None:
        """As a share of the earlier figure. None where the two cannot be compared."""
        now, before = measure.value(self.total), measure.value(self.earlier)
        is_partial = measure.key == "cost" and (self.total.unpriced_tokens or self.earlier.unpriced_tokens)
        return None if now is None or not before or is_partial else (now - before) / before

    def columns(self, dimension: Dimension, ranking: Measure) -> list[Measure]:
        """The measures of a breakdown, with the one that ranks it first."""
        measures = list(MEASURES.values())
        if dimension == "model":
            measures = [_REPLIES, *(one for one in measures if one.key not in _BEFORE_A_MODEL)]
        return sorted(measures, key=lambda measure: measure != ranking)

    def ranked(self, dimension: Dimension, measure: Measure) -> list[tuple[str, Usage, float]]:
        """The largest first, each with its size in percent of that."""
        groups = usage_by(dimension, self.scope, self.days, self._prices)
        if dimension == "model":
            groups = {
                model: usage
                for model, usage in groups.items()
                if usage.turns or usage.tokens or usage.cache_hits
            }
        sizes = {key: measure.value(usage) or 0 for key, usage in groups.items()}
        largest = max(sizes.values(), default=0) or 1
        order = sorted(groups, key=lambda key: (-sizes[key], key))
        return [(key, groups[key], 100 * sizes[key] / largest) for key in order]

    @property
    def step(self) -> str:
        return "day" if self.length <= _MOST_DAYS else "week" if self.length <= _MOST_WEEKS * 7 else "month"

    @cached_property
    def over_time(self) -> Mapping[str, Usage]:
        """By the label of each day, week or month. Quiet ones are included."""
        steps: dict[date, Usage] = defaultdict(Usage)
        for day in (self.days[0] + timedelta(number) for number in range(self.length)):
            start = {"day": day, "week": day - timedelta(day.weekday()), "month": day.replace(day=1)}[
                self.step
            ]
            steps[max(start, self.days[0])] += self._daily.get(day) or Usage()
        skeleton = "yMMM" if self.step == "month" else "yMMMd" if self.length > 365 else "MMMd"
        return {format_skeleton(skeleton, day, locale=get_locale()): usage for day, usage in steps.items()}

    def chart(self, measure: Measure) -> Markup:
        steps, name = self.over_time.values(), _(measure.label)
        series = [Series(name, [measure.value(usage) for usage in steps])]
        if measure.key == "tokens":
            series = [
                Series(_("Input"), [usage.input_tokens for usage in steps]),
                Series(_("Output"), [usage.output_tokens for usage in steps]),
            ]
        titles = {
            "day": _("%(measure)s by day", measure=name),
            "week": _("%(measure)s by week", measure=name),
            "month": _("%(measure)s by month", measure=name),
        }
        title = f"{titles[self.step]} ({_(measure.unit)})" if measure.unit else titles[self.step]
        return column_chart(title, list(self.over_time), series, measure.show, stacked=True)
