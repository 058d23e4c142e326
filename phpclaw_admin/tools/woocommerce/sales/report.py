"""Put a sales report together from the parts that its arguments ask for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy import func, select

from phpclaw_admin.sites.wordpress_tables import posts
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.params import Arguments
from phpclaw_admin.tools.results import JsonObject, Result
from phpclaw_admin.tools.woocommerce.sales.breakdown import Breakdown
from phpclaw_admin.tools.woocommerce.sales.calendar import SERIES
from phpclaw_admin.tools.woocommerce.sales.definitions import report_definitions
from phpclaw_admin.tools.woocommerce.sales.dimensions import NONE
from phpclaw_admin.tools.woocommerce.sales.figures import (
    TEN,
    Figures,
    Number,
    Sums,
    change_of,
    changes,
    figures,
    percent,
    with_floats,
)
from phpclaw_admin.tools.woocommerce.sales.query import Key, Query, total_sums
from phpclaw_admin.tools.woocommerce.sales.reconciliation import plain_sums, read_both_sides, reconcile
from phpclaw_admin.tools.woocommerce.sales.selection import DATED, Selection


@dataclass(frozen=True)
class _Screen:
    """The Analytics screen that a grouping follows."""

    #: Each column's measure.
    columns: Mapping[str, str]
    #: The column by which groups are ranked, shared out and compared.
    lead: str = "net_revenue"


_REVENUE = _Screen({name: name for name in TEN})
_PRODUCTS = _Screen(
    {"items_sold": "num_items_sold", "net_revenue": "net_revenue", "orders_count": "orders_count"}
)
_TAXES = {"total_tax": "taxes", **{name: name for name in ("order_tax", "shipping_tax", "orders_count")}}
GROUPINGS = {
    **dict.fromkeys(("day", "week", "month"), _REVENUE),
    "product": _PRODUCTS,
    "category": _PRODUCTS,
    "coupon": _Screen({"amount": "coupons", "orders_count": "orders_count"}, "amount"),
    "tax_rate": _Screen(_TAXES, "total_tax"),
    **dict.fromkeys(("payment_method", "country"), _REVENUE),
}


class Report:
    def __init__(self, arguments: Arguments, context: ToolContext, *, whole: bool = False) -> None:
        """With `whole` it has every group, whatever the limit."""
        self.arguments, self.limit = arguments, None if whole else arguments["limit"]
        self.selection = Selection(arguments, context)
        self.shop, self.span = self.selection.shop, self.selection.span
        self.books = self.selection.open()
        self.query = Query(self.span, self.shop.date_basis, tuple(TEN))
        self.grouping: str = arguments["group_by"] or ""
        self._groups_hold_totals = GROUPINGS.get(self.grouping) is _REVENUE
        self._read_ahead()
        #: For each currency that has sales.
        self.breakdowns = self._breakdowns()
        self.result = Result({}, {"mode": "report"})

    def build(self) -> Result:
        result, books = self.result, self.books[0]
        totals = self._totals(0)
        result.definitions = report_definitions(self.shop, self.grouping, self._date_basis("tax_rate"))
        result.data.update(
            totals=totals,
            total_revenue=totals["total_sales"],
            order_count=totals["orders_count"],
            avg_order_value=totals["avg_order_value"],
        )
        self.selection.describe(result, self.books, books.main)
        if books.is_mixed:
            result.meta["currency"] = "mixed"
        self._add_currencies()
        result.data |= self._best_sellers()
        if self.arguments["compare"]:
            self._add_comparison(totals)
        if self.grouping:
            self._add_groups(totals)
        if self.arguments["reconcile"]:
            result.data |= reconcile(books.main, self.span, totals)
            for item in result.data.get("by_currency", ()):
                item["from_orders"] = plain_sums(self.shop, self.span, item["currency"])
        result.data = with_floats(result.data)
        return result

    def _read_ahead(self) -> None:
        """Through a connector the parts then share round trips."""
        books, sides = self.books[0], () if self._groups_hold_totals else range(len(self.books))
        self.shop.db.prefetch(
            lambda: [self._names(each, self._largest(self._rows(each))) for each in self._breakdowns()],
            self._best_sellers,
            *(partial(self._total_sums, side) for side in sides),
            *(partial(total_sums, ledger, self.query) for ledger in books.by_currency),
            *([partial(read_both_sides, books.main, self.span)] if self.arguments["reconcile"] else []),
        )

    def _date_basis(self, grouping: str) -> str:
        """Only the Revenue screen follows the shop's setting, and from 11.2 the Taxes screen."""
        follows = GROUPINGS[grouping] is _REVENUE or (grouping == "tax_rate" and self.shop.version >= (11, 2))
        return self.shop.date_basis if follows else "date_created"

    def _breakdowns(self) -> list[Breakdown]:
        if not self.grouping:
            return []
        measures = tuple(GROUPINGS[self.grouping].columns.values())
        query = Query(
            self.span, self._date_basis(self.grouping), measures, (self.grouping,), subcategories=False
        )
        own, *others = map(Breakdown, self.selection.sides(self.books, query))
        return [own, *(breakdown for breakdown in others if any(breakdown.groups))]

    def _totals(self, side: int) -> Figures:
        ledger = self.books[side].main
        same = [
            each for each in self.breakdowns if each.sides[side][0] is ledger and self._groups_hold_totals
        ]
        return figures(ledger, TEN, same[0].total_sums(side) if same else self._total_sums(side))

    def _total_sums(self, side: int) -> Sums:
        return total_sums(self.books[side].main, replace(self.query, span=self.selection.spans[side]))

    def _add_currencies(self) -> None:
        books = self.books[0]
        sums = {ledger: total_sums(ledger, self.query) for ledger in books.by_currency}
        used = {ledger.currency: figures(ledger, TEN, own) for ledger, own in sums.items() if own["entries"]}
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

    def _best_sellers(self) -> JsonObject:
        query = Query(self.span, self._date_basis("product"), ("num_items_sold",), ("product",))
        products = Breakdown([(self.books[0].main, query)])
        sold = {key: products.figures([key])["num_items_sold"] for key in products.keys()}  # noqa: SIM118
        top = [key for key in sorted(sold, key=lambda key: -sold[key]) if sold[key] > 0][
            : self.arguments["top_products"]
        ]
        rows = [
            {"product_id": named["product_id"], "name": named["product"], "quantity_sold": sold[key]}
            for key, named in products.names(top, public_only=self.selection.public_only).items()
        ]
        return {"unique_products": len(sold), "top_products": rows}

    def _add_comparison(self, totals: Figures) -> None:
        books, span = self.books[1], self.selection.spans[1]
        comparison = {"kind": self.arguments["compare"], **span.as_json(), "source": books.main.source}
        self.result.data["comparison"] = comparison | changes(totals, self._totals(1))
        if books.is_mixed:
            self.result.warn("MIXED_CURRENCIES", "Analytics adds several currencies in the earlier period.")

    def _add_groups(self, totals: Figures) -> None:
        shown: list[JsonObject] = []
        count, lead, basis = 0, GROUPINGS[self.grouping].lead, self._date_basis(self.grouping)
        is_plain = len(self.breakdowns) == 1 and not self.books[0].is_mixed
        for breakdown in self.breakdowns:
            rows = self._rows(breakdown)
            keys = self._largest(rows)
            currency = {} if is_plain else {"currency": breakdown.ledger.currency}
            shown += [names | rows[key] | currency for key, names in self._names(breakdown, keys).items()]
            count += len(rows)
        self.result.data["groups"] = shown
        self.result.meta.update(
            group_by=self.grouping, group_measure=lead, group_date_basis=basis, groups_total=count
        )
        if len(shown) < count:
            message = f"These are the largest {len(shown)} of {count} groups. Raise limit for more."
            self.result.warn("RESULT_TRUNCATED", message)
        if is_plain and self.grouping in ("product", "coupon", "tax_rate"):
            self._set_against_totals(sum(row[lead] for row in rows.values()), totals)

    def _largest(self, rows: dict[Key, Figures]) -> list[Key]:
        if self.grouping in SERIES:
            return list(rows)
        lead = GROUPINGS[self.grouping].lead
        return sorted(rows, key=lambda key: -rows[key][lead])[: self.limit]

    def _rows(self, breakdown: Breakdown) -> dict[Key, Figures]:
        """With those that only the earlier period has."""
        screen, rows = GROUPINGS[self.grouping], {}
        for key in breakdown.keys():  # noqa: SIM118
            now, *earlier = (breakdown.figures([key], side) for side in range(len(self.books)))
            # The Coupons screen knows uses, and not the refunds of earlier ones.
            if self.grouping == "coupon" and not any(each["orders_count"] for each in (now, *earlier)):
                continue
            rows[key] = {column: now[measure] for column, measure in screen.columns.items()}
            for before in earlier:
                previous = before[screen.columns[screen.lead]] if breakdown.has_like(key) else None
                rows[key] |= change_of(rows[key][screen.lead], previous)
        # A product can be in several categories, so their shares would not add up.
        if self.grouping not in (*SERIES, "category"):
            whole = sum(row[screen.lead] for row in rows.values())
            for row in rows.values():
                row["share_percent"] = percent(row[screen.lead], whole)
        return rows

    def _names(self, breakdown: Breakdown, keys: list[Key]) -> dict[Key, JsonObject]:
        grouping, named = self.grouping, breakdown.names(keys, public_only=self.selection.public_only)
        ids = {}
        if grouping == "coupon" and (codes := [key for (key,) in keys if isinstance(key, str)]):
            coupons = select(posts.c.ID, posts.c.post_title).where(posts.c.post_type == "shop_coupon")
            found = self.shop.db.rows(coupons.where(func.lower(posts.c.post_title).in_(codes)))
            ids = {post["post_title"].lower(): post["ID"] for post in found}
        for (key,), columns in named.items():
            label = columns.pop(grouping)
            if grouping in ("week", "month"):
                columns |= breakdown.calendar.within(grouping, key).as_json()
            elif grouping == "coupon":
                code = None if label == f"(Deleted) #{key}" else label
                columns |= {"coupon_id": key if isinstance(key, int) else ids.get(key, 0), "code": code}
            elif grouping == "product":
                columns["name"] = label
            elif grouping in ("payment_method", "country"):
                columns[grouping] = "" if label == NONE else label
            named[key,] = {"label": label, **columns}
        return named

    def _set_against_totals(self, summed: Number, totals: Figures) -> None:
        screen, basis = GROUPINGS[self.grouping], self._date_basis(self.grouping)
        figure = screen.columns[screen.lead]
        if not (difference := summed - totals[figure]):
            return
        gap = {"figure": figure, "groups": summed, "totals": totals[figure], "difference": difference}
        self.result.data["groups_against_totals"] = gap
        message = (
            f"The groups go by the date {DATED[basis]} and add up to {summed}. totals.{figure} goes by "
            f"the date {DATED[self.shop.date_basis]} and is {totals[figure]}, {abs(difference)} apart. "
        )
        if basis != self.shop.date_basis:
            self.result.warn("DIFFERENT_DATE_BASIS", f"{message}wc_analyze uses one date for both.")
        if self.grouping != "coupon":
            self.result.definitions.append(
                "The totals hold fees and refunds without items; the groups may not."
            )
