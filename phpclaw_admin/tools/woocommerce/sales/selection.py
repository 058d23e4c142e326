"""Which sales a call's arguments ask for: the period, the earlier one, the ledgers and the filters."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any

from sqlalchemy import Select, func, select, union_all

from phpclaw_admin.caller import READ_PERSONAL_DATA, READ_UNPUBLISHED
from phpclaw_admin.sites.dates import as_datetime
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.params import Arguments, Choice, Moment, Param, Text
from phpclaw_admin.tools.results import JsonObject, Result, ToolError
from phpclaw_admin.tools.woocommerce.sales.books import Books, books_from_orders, open_books, side_by_side
from phpclaw_admin.tools.woocommerce.sales.calendar import SERIES, Calendar
from phpclaw_admin.tools.woocommerce.sales.dimensions import DIMENSIONS
from phpclaw_admin.tools.woocommerce.sales.filters import Finder, Match, time_key
from phpclaw_admin.tools.woocommerce.sales.ledger import Ledger
from phpclaw_admin.tools.woocommerce.sales.periods import DAY, PERIODS, Span, named_span
from phpclaw_admin.tools.woocommerce.sales.query import Query, Side, order_ids_of
from phpclaw_admin.tools.woocommerce.sales.rebuilt import RebuiltLedger
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.translations import copies

COMPARISONS = ("previous_period", "previous_year")
#: The word for each of WooCommerce's date columns.
DATED = {"date_paid": "paid", "date_created": "placed", "date_completed": "completed"}
ID_NAMES = {each.identity: name for name, each in DIMENSIONS.items() if each.identity} | {
    "customer_id": "customer"
}
_MOST_VALUES = 50


@dataclass(frozen=True, kw_only=True)
class _Where(Param):
    """Parses to a list of ids and names for each dimension."""

    def schema(self) -> JsonObject:
        return {"type": "object"}

    def parse(self, value: Any) -> dict[str, list[int | str]] | None:
        try:
            sent = json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            sent = None
        if not isinstance(sent, dict):
            raise self.refuse('an object such as {"product": "Green Tea", "country": ["US", "CA"]}')
        key = Choice(
            "Each key of where",
            values=(*DIMENSIONS, "bought_with", "currency"),
            aliases=ID_NAMES,
            error=self.error,
        )
        where = {key.parse(name): self._values(name, item) for name, item in sent.items() if item is not None}
        if len(where) < sum(item is not None for item in sent.values()):
            raise self.refuse("an object that names each dimension once")
        return where or None

    def _values(self, name: str, sent: Any) -> list[int | str]:
        values = sent if isinstance(sent, list) else [sent]
        if not 0 < len(values) <= _MOST_VALUES:
            raise ToolError(self.error, f"where.{name} must have 1 to {_MOST_VALUES} ids or names.")
        text = Text(f"where.{name}", refuse_blank=True, error=self.error)
        return [
            str(text.parse(int(item) if isinstance(item, float) and item.is_integer() else item))
            for item in values
        ]


PERIOD_PARAMS = (
    Choice("period", values=PERIODS, default="this_month", error="INVALID_PERIOD", error_key="valid_periods"),
    Moment("date_from", "YYYY-MM-DD, for custom."),
    Moment("date_to", "Inclusive."),
    Choice("compare", values=COMPARISONS),
)
WHERE = _Where(
    "where",
    'Any `by` name, or bought_with (a product), to an id, name or list: {"product":"Green Tea"}.',
    error="INVALID_FILTER",
)
DATE_BASIS = Choice("date_basis", values=tuple(DATED.values()), aliases=DATED | {"created": "placed"})


class Selection:
    def __init__(self, arguments: Arguments, context: ToolContext) -> None:
        self.arguments, self.context = arguments, context
        self.shop = Shop(context.db)
        context.db.prefetch(
            lambda: self.shop.analytics_columns, self.shop.statuses, partial(copies, context.db)
        )
        self.public_only = not context.caller.can(READ_UNPUBLISHED)
        self.where: Mapping[str, Sequence[int | str]] = arguments.get("where") or {}
        chosen = [column for column, word in DATED.items() if word == arguments.get("date_basis")]
        self.date_basis = chosen[0] if chosen else self.shop.date_basis
        self.period, self._asked = self._period()
        self.span = self._asked.clamped()
        #: The period's, then the earlier period's if there is one. So too in `books`.
        self.spans = [self.span]
        if kind := arguments.get("compare"):
            self.spans.append(
                self.span.months_earlier(12) if kind == "previous_year" else self.span.previous(self.period)
            )
        #: What `sides` has made of each filter.
        self.matches: dict[str, list[Match]] = {}

    def open(self, measures: Sequence[str] = ()) -> list[Books]:
        is_kept = "days_to_complete" not in measures or "date_completed" in self.shop.analytics_columns
        opening = open_books if is_kept else books_from_orders
        reads = [partial(opening, self.shop, span, self.date_basis) for span in self.spans]
        self.shop.db.prefetch(*reads)
        return [read() for read in reads]

    def sides(self, books: Sequence[Books], query: Query) -> list[list[Side]]:
        """For each currency, the query with its filters, put to each period."""
        self._check(query.by)
        pairs = side_by_side(*books, alike=not {"customer", "coupon"}.isdisjoint((*query.by, *self.where)))
        if "currency" in self.where:
            pairs = self._in_currencies(books) or pairs
        finder = Finder(pairs[0][0], query.calendar(pairs[0][0]), public_only=self.public_only)
        for name, values in self.where.items():
            if name != "currency":
                self.matches[name] = [match for value in values for match in finder.find(name, value)]
        query = replace(
            query, where={name: [each.key for each in found] for name, found in self.matches.items()}
        )
        queries = [query, *(replace(query, span=span, like=self.span) for span in self.spans[1:])]
        return [list(zip(ledgers, queries, strict=True)) for ledgers in pairs]

    def describe(self, result: Result, books: Sequence[Books], ledger: Ledger) -> None:
        """Say in `meta` and in warnings what the figures rest on."""
        shop, span = self.shop, self.span
        counted = [name for name in shop.statuses() if name not in shop.excluded_statuses]
        result.meta |= {
            "period": self.period,
            **span.as_json(),
            "range_days": span.days,
            "range_clamped": span != self._asked,
            "currency": ledger.currency,
            "timezone": shop.db.profile.timezone_name,
            "date_basis": self.date_basis,
            "counted_statuses": [f"wc-{name}" for name in counted],
            "source": ledger.source,
        }
        if self._has_dates and self.period != "custom":
            result.warn("IGNORED_ARGUMENT", "date_from and date_to apply only to the period custom.")
        if span != self._asked:
            result.warn("RANGE_CLAMPED", f"A report spans ten years at most, so it starts on {span.first}.")
        if ledger is books[0].main:
            books[0].warn(result)
            for missing in filter(None, (earlier.missing_orders for earlier in books[1:])):
                result.warn("ANALYTICS_BEHIND", f"Analytics lacks {missing} orders of the earlier period.")
        elif isinstance(books[0].main, RebuiltLedger):
            books[0].warn(result)

    @property
    def _has_dates(self) -> bool:
        return not self.arguments.given.isdisjoint(("date_from", "date_to"))

    def _period(self) -> tuple[str, Span]:
        """Where none is named, a filter on dates gives it."""
        today = self.context.site_time(self.context.now).date()
        name, is_named = self.arguments.get("period", "all_time"), "period" in self.arguments.given
        filtered = self._filtered_span(today)
        if filtered and not is_named and not self._has_dates:
            return "custom", Span(filtered.first, min(filtered.last, max(today, filtered.first)))
        if name == "custom" or (self._has_dates and not is_named):
            first, last = (
                self.arguments[end] and self.context.site_time(self.arguments[end]).date()
                for end in ("date_from", "date_to")
            )
            first = first or (today.replace(day=1) if name != "all_time" else self._opened(last))
            name, span = "custom", Span(*sorted((first, last or today)))
        else:
            span = (
                Span(self._opened(today), today)
                if name == "all_time"
                else named_span(name, today, self.shop.first_weekday)
            )
        if filtered and (filtered.last < span.first or filtered.first > span.last):
            message = f"The dates in where are outside {span.first} to {span.last}. Leave the period out."
            raise ToolError("INVALID_FILTER", message)
        return name, span

    def _filtered_span(self, today: date) -> Span | None:
        calendar = Calendar(Span(today, today), Span(today, today), self.shop.first_weekday)
        spans = []
        for unit in self.where.keys() & SERIES.keys():
            keys = [time_key(calendar, unit, str(value)) for value in self.where[unit]]
            spans.append(Span(calendar.extent(unit, min(keys)).first, calendar.extent(unit, max(keys)).last))
        common = Span(max(span.first for span in spans), min(span.last for span in spans)) if spans else None
        if common and common.days < 1:
            raise ToolError("INVALID_FILTER", "No day is in all of the dates in where. Send one of them.")
        return common

    def _opened(self, latest: date) -> date:
        """The start of the month of the first order."""
        orders = self.shop.orders()
        oldest = orders.select(func.min(orders.age)).where(orders.age > "1900-01-01 00:00:00")
        placed = as_datetime(self.shop.db.scalar(oldest))
        # That date may be in UTC, and so up to a day ahead of the site's.
        return min((placed - DAY).date().replace(day=1), latest) if placed else latest

    def _check(self, by: Sequence[str]) -> None:
        used = {name: DIMENSIONS[name] for name in (*by, *self.where) if name in DIMENSIONS}
        personal = [name for name, dimension in used.items() if dimension.is_personal]
        if personal and not self.context.caller.can(READ_PERSONAL_DATA):
            raise ToolError("FORBIDDEN", f"Your role may not group or filter sales by {personal[0]}.")
        if {"lines", "taxes"} <= {dimension.grain for dimension in used.values()}:
            message = "Tax rates belong to orders. For the orders that hold a product, use where.bought_with."
            raise ToolError("INVALID_COMBINATION", message)

    def _in_currencies(self, books: Sequence[Books]) -> list[tuple[Ledger, ...]]:
        """Nothing if every order is in the shop's own."""
        used = {self.shop.currency, *(ledger.currency for each in books for ledger in each.by_currency)}
        wanted = dict.fromkeys(str(code).upper() for code in self.where["currency"])
        if not used.issuperset(wanted):
            raise ToolError(
                "UNKNOWN_NAME", "where.currency must be among the candidates.", candidates=sorted(used)
            )
        return [(RebuiltLedger(self.shop, code),) * len(books) for code in wanted] if len(used) > 1 else []


def order_ids(arguments: Arguments, context: ToolContext) -> Select[Any]:
    """The orders behind the figures for `where`, `date_basis` and the dates, refunded ones among them."""
    selection = Selection(arguments, context)
    currencies = selection.sides(selection.open(), Query(selection.span, selection.date_basis))
    found = union_all(*(order_ids_of(*sides[0]) for sides in currencies)).subquery("behind")
    # As a table of its own it is read once, and not again for each order.
    return select(select(found.c.id).distinct().subquery("counted").c.id)
