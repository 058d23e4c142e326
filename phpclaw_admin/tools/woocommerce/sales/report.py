"""Put a sales report together from the parts that its arguments ask for."""

from datetime import date
from decimal import Decimal
from typing import Any

from sqlalchemy import func

from phpclaw_admin.caller import READ_UNPUBLISHED
from phpclaw_admin.sites.dates import as_datetime
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.params import Arguments
from phpclaw_admin.tools.results import Result
from phpclaw_admin.tools.woocommerce.sales import groups as by
from phpclaw_admin.tools.woocommerce.sales.books import Books, open_books
from phpclaw_admin.tools.woocommerce.sales.definitions import report_definitions
from phpclaw_admin.tools.woocommerce.sales.ledger import Figures, Ledger, changes, figures, total_sums
from phpclaw_admin.tools.woocommerce.sales.periods import DAY, Span, named_span
from phpclaw_admin.tools.woocommerce.sales.reconciliation import plain_sums, reconcile
from phpclaw_admin.tools.woocommerce.shop import Shop


class Report:
    def __init__(self, arguments: Arguments, context: ToolContext) -> None:
        self.arguments = arguments
        self.shop = Shop(context.db)
        self.public_only = not context.caller.can(READ_UNPUBLISHED)
        self.result = Result({}, definitions=report_definitions(self.shop, arguments["group_by"]))
        has_dates = not arguments.given.isdisjoint(("date_from", "date_to"))
        self.period = "custom" if has_dates and "period" not in arguments.given else arguments["period"]
        if has_dates and self.period != "custom":
            self.result.warn("IGNORED_ARGUMENT", "date_from and date_to apply only to the period custom.")
        self.asked = self._asked_span(context)
        self.span = self.asked.clamped()
        self.books = open_books(self.shop, self.span, self.shop.date_basis)
        self.totals = self._totals(self.books, self.span)

    def build(self) -> Result:
        data = self.result.data
        data.update(
            totals=self.totals,
            total_revenue=self.totals["total_sales"],
            order_count=self.totals["orders_count"],
            avg_order_value=self.totals["avg_order_value"],
        )
        self.books.warn(self.result)
        self._add_currencies()
        self._describe()
        self._add_top_products()
        earlier = self._add_comparison() if self.arguments["compare"] else None
        if self.arguments["group_by"]:
            self._add_groups(self.arguments["group_by"], earlier)
        if self.arguments["reconcile"]:
            data |= reconcile(self.books.main, self.span, self.totals)
            for item in data.get("by_currency", ()):
                item["from_orders"] = plain_sums(self.shop, self.span, item["currency"])
        self.result.data = _with_floats(data)
        return self.result

    def _totals(self, books: Books, span: Span) -> Figures:
        return figures(self.shop, total_sums(books.main, span, by.ENTRY_KEYS.get(self.arguments["group_by"])))

    def _asked_span(self, context: ToolContext) -> Span:
        today = context.site_time(context.now).date()
        if self.period == "all_time":
            return Span(min(self._first_order_day() or today, today), today)
        if self.period != "custom":
            return named_span(self.period, today, self.shop.first_weekday)
        first, last = (self.arguments[name] for name in ("date_from", "date_to"))
        first = context.site_time(first).date() if first else today.replace(day=1)
        last = context.site_time(last).date() if last else today
        return Span(*sorted((first, last)))

    def _first_order_day(self) -> date | None:
        orders = self.shop.orders()
        oldest = orders.select(func.min(orders.age)).where(orders.age > "1900-01-01 00:00:00")
        placed = as_datetime(self.shop.db.scalar(oldest))
        # That date may be in UTC, and so up to a day ahead of the site's.
        return (placed - DAY).date().replace(day=1) if placed else None

    def _describe(self) -> None:
        shop, span = self.shop, self.span
        counted = [name for name in shop.statuses() if name not in shop.excluded_statuses]
        self.result.meta = {
            "mode": "report",
            "period": self.period,
            **span.as_json(),
            "range_days": span.days,
            "range_clamped": span != self.asked,
            "currency": "mixed" if self.books.is_mixed else self.books.main.currency,
            "timezone": shop.db.profile.timezone_name,
            "date_basis": shop.date_basis,
            "counted_statuses": [f"wc-{name}" for name in counted],
            "source": self.books.main.source,
        }
        if span != self.asked:
            self.result.warn(
                "RANGE_CLAMPED", f"A report spans ten years at most, so it starts on {span.first}."
            )

    def _add_currencies(self) -> None:
        books = self.books
        sums = {ledger.currency: total_sums(ledger, self.span) for ledger in books.by_currency}
        used = {code: figures(self.shop, own) for code, own in sums.items() if own["entries"]}
        if not used.keys() - {self.shop.currency}:
            return
        self.result.data["by_currency"] = [{"currency": code, **own} for code, own in used.items()]
        if books.is_mixed:
            meaning = "Analytics adds them without converting, so totals is no real sum of money"
        elif books.main in books.by_currency:
            meaning = f"totals and top_products cover only those in {self.shop.currency}"
        else:
            meaning = f"totals has them as converted to {self.shop.currency} by the shop"
        message = f"Orders are in {', '.join(used)}: {meaning}. by_currency has each; never add them up."
        self.result.warn("MIXED_CURRENCIES", message)

    def _add_top_products(self) -> None:
        sold = by.products_sold(self.books.main, self.span)
        ranked = sorted(sold, key=lambda product: (-product["items_sold"], product["product_id"]))
        top = [product for product in ranked[: self.arguments["top_products"]] if product["items_sold"] > 0]
        by.name_products(self.shop, top, public_only=self.public_only)
        self.result.data["unique_products"] = len(sold)
        self.result.data["top_products"] = [
            {
                "product_id": product["product_id"],
                "name": product["name"],
                "quantity_sold": product["items_sold"],
            }
            for product in top
        ]

    def _add_comparison(self) -> tuple[Books, Span]:
        kind = self.arguments["compare"]
        span = self.span.months_earlier(12) if kind == "previous_year" else self.span.previous(self.period)
        books = open_books(self.shop, span, self.shop.date_basis)
        comparison = {"kind": kind, **span.as_json(), "source": books.main.source}
        self.result.data["comparison"] = comparison | changes(self.totals, self._totals(books, span))
        if books.is_mixed:
            self.result.warn("MIXED_CURRENCIES", "Analytics adds several currencies in the earlier period.")
        if books.missing_orders:
            message = f"Analytics lacks {books.missing_orders} orders of the earlier period."
            self.result.warn("ANALYTICS_BEHIND", message)
        return books, span

    def _add_groups(self, grouping: str, earlier: tuple[Books, Span] | None) -> None:
        books, limit = self.books, self.arguments["limit"]
        ledgers = [one for one in books.unmixed if one is books.main or total_sums(one, self.span)["entries"]]
        shown: list[by.Group] = []
        total = 0
        for ledger in ledgers:
            groups = by.groups_of(ledger, self.span, grouping)
            if earlier:
                by.compare_groups(groups, self._earlier_groups(ledger, *earlier), grouping)
            total += len(groups)
            currency = {"currency": ledger.currency} if ledgers != [books.main] else {}
            shown += [group | currency for group in groups[: None if grouping in by.SERIES else limit]]
        if grouping == "product":
            by.name_products(self.shop, shown, public_only=self.public_only)
            shown = [{"label": product["name"], **product} for product in shown]
        self.result.data["groups"] = shown
        self.result.meta.update(group_by=grouping, group_measure=by.MEASURES[grouping], groups_total=total)
        if len(shown) < total:
            message = f"These are the largest {len(shown)} of {total} groups. Raise limit for more."
            self.result.warn("RESULT_TRUNCATED", message)

    def _earlier_groups(self, ledger: Ledger, books: Books, span: Span) -> list[by.Group]:
        same = [other for other in books.unmixed if other.currency == ledger.currency]
        return by.groups_of(same[0], span, self.arguments["group_by"], self.span) if same else []


def _with_floats(value: Any) -> Any:
    """The arithmetic is done; JSON has only one kind of number."""
    if isinstance(value, dict):
        return {key: _with_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_floats(item) for item in value]
    return float(value) if isinstance(value, Decimal) else value
