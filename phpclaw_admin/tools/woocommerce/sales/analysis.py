"""Put an analysis together: the rows in order, what they leave over, the totals, and how they changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from sqlalchemy import func, select

from phpclaw_admin.caller import READ_PERSONAL_DATA
from phpclaw_admin.tools.base import ToolContext, Window
from phpclaw_admin.tools.params import Arguments, Choice
from phpclaw_admin.tools.results import N_, JsonObject, Result, ToolError
from phpclaw_admin.tools.sitetool import warn_sensitive, warn_untrusted
from phpclaw_admin.tools.sorting import rank
from phpclaw_admin.tools.woocommerce.sales.breakdown import Breakdown
from phpclaw_admin.tools.woocommerce.sales.calendar import SERIES, TIMES
from phpclaw_admin.tools.woocommerce.sales.definitions import analysis_definitions, compared_columns
from phpclaw_admin.tools.woocommerce.sales.dimensions import DIMENSIONS, filing
from phpclaw_admin.tools.woocommerce.sales.figures import (
    MEASURES,
    OFFERED,
    Figures,
    change_of,
    changes,
    figures,
    percent,
    with_floats,
)
from phpclaw_admin.tools.woocommerce.sales.query import COST_KEYS, Key, Query, Ranking, Side
from phpclaw_admin.tools.woocommerce.sales.selection import Selection
from phpclaw_admin.tools.woocommerce.tables import order_item_meta

OTHER_NAMES = {
    "net_sales": "net_revenue",
    "revenue": "net_revenue",
    "orders": "orders_count",
    "items_sold": "num_items_sold",
}
_USUAL = {
    "orders": ("net_revenue", "orders_count"),
    "lines": ("net_revenue", "num_items_sold", "orders_count"),
    "taxes": ("taxes", "orders_count"),
}
_OVERLAPS = {
    "category": "A product counts in each of its categories and in their parents.",
    "coupon": "An order with several coupons counts under each of them.",
}
_OTHERS, _ROUNDING = N_("All others"), N_("Rounding")
_OF_NO_PART = {
    "lines": N_("On no product: fees, and refunds beyond the items"),
    "taxes": N_("Under no rate: tax refunded without its items"),
}
_WITH_COMPANION = N_("The product itself, fees, and refunds beyond the items")
_ROWS, _ROWS_OVER_TIME, _CUSTOMERS_AT_ONCE = 50, 400, 5000


@dataclass(frozen=True)
class Order:
    #: None for the usual order.
    column: str | None = None
    descending: bool = True


@dataclass
class _Table:
    """One currency's part of the answer."""

    rows: list[JsonObject]
    remainder: list[JsonObject]
    #: The period's, then the earlier one's.
    totals: list[Figures]
    count: int
    is_used: bool
    #: Why the rows do not add up, for each measure where they do not.
    reasons: dict[str, str]


class Analysis:
    def __init__(self, arguments: Arguments, context: ToolContext) -> None:
        self.arguments = arguments
        self.selection = selection = Selection(arguments, context)
        self.by: tuple[str, ...] = tuple(arguments["by"] or ())
        self.is_compared = len(selection.spans) > 1
        query = Query(selection.span, selection.date_basis, by=self.by, where=selection.where)
        self.measures: list[str] = list(arguments["measures"] or _usual_measures(query))
        self.order = self._asked_order(arguments["order_by"])
        if any(MEASURES[name].needs_costs for name in self.measures):
            self._check_costs(context)
            self.measures.append("cost_coverage")
        self.query = replace(query, measures=tuple(self.measures))
        #: For each column of a comparison, its measure and whether it is the earlier figure or a change.
        self.compared = compared_columns(self.measures) if self.is_compared else {}
        self.books = selection.open(self.measures)
        self.currencies = selection.sides(self.books, self.query)
        _check_pairings(self.query)

    def build(
        self, order: Order | None = None, offset: int | None = None, limit: int | None = None
    ) -> Result:
        """The call's own order and page, unless others are given."""
        offset = self.arguments["offset"] if offset is None else offset
        limit = limit or self.arguments["limit"] or (_ROWS_OVER_TIME if TIMES.keys() & self.by else _ROWS)
        tables: dict[str, _Table] = {}
        passed = shown = 0
        for sides in self.currencies:
            table = self._table(sides, order or self.order, max(offset - passed, 0), limit - shown)
            if table.is_used or not tables:
                tables[sides[0][0].currency] = table
                passed, shown = passed + table.count, shown + len(table.rows)
        has_more = offset + shown < passed
        result = Result({}, {"mode": "analysis", "by": list(self.by), "measures": self.measures})
        self.selection.describe(result, self.books, self.currencies[0][0][0])
        self._fill(result, tables)
        result.meta |= {
            "total": passed,
            "count": shown,
            "limit": limit,
            "offset": offset,
            "has_more": has_more,
        }
        result.meta["next_offset"] = offset + shown if has_more else None
        if shown < passed:
            message = (
                f"These are {shown} of {passed} rows; the totals cover all. Raise limit or offset for more."
            )
            result.warn("RESULT_TRUNCATED", message)
        return result

    def pages(self, window: Window) -> Iterator[Result]:
        """Customers come a stretch at a time, so that their number does not decide the memory used."""
        order = Order(window.sort, window.descending) if window.sort not in (None, "currency") else self.order
        if order.column == "share_percent":
            order = replace(order, column=self.measures[0])
        end, step = (
            window.offset + window.limit,
            _CUSTOMERS_AT_ONCE if "customer" in self.by else window.limit,
        )
        for offset in range(window.offset, end, step):
            yield (result := self.build(order, offset, min(step, end - offset)))
            if not result.meta["has_more"]:
                return

    def _fill(self, result: Result, tables: dict[str, _Table]) -> None:
        selection, (now, *earlier) = self.selection, next(iter(tables.values())).totals
        marks = {code: {"currency": code} if len(tables) > 1 else {} for code in tables}
        data: JsonObject = {
            "rows": [row | marks[code] for code, table in tables.items() for row in table.rows],
            "totals": now,
        }
        if remainder := [row | marks[code] for code, table in tables.items() for row in table.remainder]:
            data["remainder"] = remainder
        for before in earlier:
            dates = {"kind": self.arguments["compare"], **selection.spans[1].as_json()}
            data["comparison"] = dates | changes(now, before)
        if len(tables) > 1:
            data["by_currency"] = [marks[code] | self._row(*table.totals) for code, table in tables.items()]
            message = f"Orders are in {', '.join(tables)}: totals covers only those in {next(iter(tables))}."
            result.warn("MIXED_CURRENCIES", f"{message} by_currency has each; never add them up.")
        matches = selection.matches.items()
        if matches:
            data["where"] = {
                name: ", ".join(dict.fromkeys(one.name for one in found)) for name, found in matches
            }
        result.meta["where"] = {**selection.where} | {
            name: list({one.value: None for one in found}) for name, found in matches
        }
        result.data = with_floats(data)
        reasons = {name: why for table in tables.values() for name, why in table.reasons.items()}
        if reasons:
            result.meta["not_additive"] = reasons
        for why in _OVERLAPS.values():
            if why in reasons.values():
                result.warn("ROWS_OVERLAP", f"{why} So the rows may add up to more than the totals.")
        shares = [totals.get("cost_coverage") for table in tables.values() for totals in table.totals]
        if lowest := [share for share in shares if share not in (None, 100)]:
            message = (
                f"Only {lowest[0]}% of product sales have a cost. Cost, profit and margin cover only those."
            )
            result.warn("COSTS_INCOMPLETE", message)
        if data["rows"]:
            warn_sensitive(result, ["customer", "email"] if "customer" in self.by else [])
            warn_untrusted(
                result,
                [name for name in self.by if name in ("customer", "state") or DIMENSIONS[name].attribution],
            )
        result.definitions = analysis_definitions(selection.shop, self.query, reasons)

    def _table(self, sides: Sequence[Side], order: Order, offset: int, limit: int) -> _Table:
        others: list[Key] | None = None
        if "customer" in self.by:
            keys, count = self._ranked(sides, order, offset, limit)
            groups = Breakdown(sides, [key[self.by.index("customer")] for key in keys])
            keys = list(map(groups.spelled, keys))
        else:
            groups = Breakdown(sides)
            ordered = self._sorted(groups, order)
            keys, count = ordered[offset : offset + limit], len(ordered)
            others = ordered[:offset] + ordered[offset + limit :]
        sums = [groups.total_sums(side) for side in range(len(sides))]
        count = int(sums[0]["customer_rows"]) if count is None else count
        totals = [figures(ledger, self.measures, own) for (ledger, _), own in zip(sides, sums, strict=True)]
        names, lead = groups.names(keys, public_only=self.selection.public_only), self.measures[0]
        rows = [names[key] | self._figures(groups, key) for key in keys]
        if not (self.is_compared or MEASURES[lead].per or SERIES.keys() & self.by):
            for row in rows:
                row["share_percent"] = None if row[lead] is None else percent(row[lead], totals[0][lead] or 0)
        reasons = self._reasons(groups, [own["entries"] for own in sums], is_whole=others is not None)
        remainder = self._remainder(groups, keys, others, totals, reasons) if self.by else []
        return _Table(rows, remainder, totals, count, any(own["entries"] for own in sums), reasons)

    def _figures(self, groups: Breakdown, key: Key) -> Figures:
        if not self.is_compared:
            return groups.figures([key])
        row = self._row(groups.figures([key]), groups.figures([key], 1))
        unknown = [column for column, (_, part) in self.compared.items() if part == "previous"]
        return row if groups.has_like(key) else row | dict.fromkeys(unknown)

    def _row(self, now: Figures, before: Figures | None = None) -> Figures:
        each = {name: change_of(now[name], before[name]) for name in now} if before else {}
        row: Figures = {}
        for measure, value in now.items():
            own = {
                column: each[name][part] for column, (name, part) in self.compared.items() if name == measure
            }
            row |= {measure: value, **own}
        return row

    def _is_figure(self, column: str) -> bool:
        return column in self.measures or column in self.compared

    def _sorted(self, groups: Breakdown, order: Order) -> list[Key]:
        keys, column, times = groups.keys(), order.column, [name for name in self.by if name in TIMES]
        if column is None and all(name in (SERIES if self.is_compared else TIMES) for name in self.by):
            return keys
        values: dict[Key, Any]
        if column in times:
            values = {key: key[self.by.index(column)] for key in keys}
        elif column is not None and not self._is_figure(column):
            named = groups.names(keys, public_only=self.selection.public_only)
            values = {key: rank(named[key].get(column, "")) for key in keys}
        else:
            usual = "change" if self.is_compared else self.measures[0]
            values = {key: self._figures(groups, key)[column or usual] for key in keys}
        known = [key for key in keys if values[key] is not None]
        if column is None and self.is_compared:
            values |= {key: abs(values[key]) for key in known}
        elif column is None and times:
            # A grid is read line by line: the largest product with all its months, then the next.
            place, weights = 1 - self.by.index(times[0]), defaultdict[Any, Decimal](Decimal)
            for key in known:
                weights[key[place]] += values[key]
            return sorted(keys, key=lambda key: (-weights[key[place]], key[place]))
        ranked = sorted(known, key=values.__getitem__, reverse=order.descending)
        return ranked + [key for key in keys if values[key] is None]

    def _ranked(
        self, sides: Sequence[Side], order: Order, offset: int, limit: int
    ) -> tuple[list[Key], int | None]:
        """A page of keys, and how many there are, unless the totals will say."""
        column = order.column or ("change" if self.is_compared else self.measures[0])
        if not self._is_figure(column) and column not in TIMES:
            raise ToolError(
                "INVALID_COMBINATION", "Customers can be ordered by a measure or a date, not by name."
            )
        measure, part = self.compared.get(column, (self.measures[0] if column in self.by else column, ""))
        ranking = Ranking(sides, measure)
        value = ranking.key(column) if column in self.by else ranking.value(1 if part == "previous" else 0)
        if part.startswith("change"):
            value = value - ranking.value(1)
            value = value if order.column else func.abs(value)
        if part == "change_percent":
            value = (value * 1.0).op("/")(func.nullif(func.abs(ranking.value(1)), 0))
        keys = ranking.page(value, order.descending, offset, limit)
        if self.by == ("customer",) and not self.is_compared:
            return keys, None
        return keys, offset + len(keys) if 0 < len(keys) < limit else ranking.count()

    def _reasons(self, groups: Breakdown, entries: Sequence[Decimal], *, is_whole: bool) -> dict[str, str]:
        query, overlap = self.query, ""
        if "category" in self.by:
            filed = filing(groups.ledger, subcategories=True).c.product_id
            if groups.ledger.shop.db.rows(select(filed).group_by(filed).having(func.count() > 1).limit(1)):
                overlap = _OVERLAPS["category"]
        if "coupon" in self.by:
            counted = [groups.sums(found, side)["entries"] for side, found in enumerate(groups.groups)]
            if counted != entries or not is_whole or query.splits_orders:
                overlap = overlap or _OVERLAPS["coupon"]
        reasons = {}
        for name in self.measures if self.by else ():
            if MEASURES[name].per:
                reasons[name] = "It is an average or a rate."
            elif name == "customers" and self.by != ("customer",):
                reasons[name] = "A customer can be in several rows."
            elif name in ("orders_count", "new_customers") and query.splits_orders:
                reasons[name] = "An order can be in several rows."
            elif overlap and (name != "coupons" or query.grain != "orders"):
                reasons[name] = overlap
        return reasons

    def _remainder(
        self,
        groups: Breakdown,
        shown: list[Key],
        others: list[Key] | None,
        totals: list[Figures],
        reasons: dict[str, str],
    ) -> list[JsonObject]:
        """What the rows leave of the totals. `others` is None where the groups not shown were not read."""
        adding = [name for name in self.measures if name not in reasons]
        named = (
            {} if others is None else {DIMENSIONS[name].rest: keys for name, keys in groups.rests().items()}
        )
        lines: dict[str, list[Figures]] = {}
        for label, keys in ({_OTHERS: others or []} | named).items():
            if known := self.measures if len(keys) == 1 else adding if keys else []:
                each = (groups.figures(keys, side) for side in range(len(totals)))
                lines[label] = [{name: own[name] if name in known else None for name in own} for own in each]
        gaps = []
        for side, whole in enumerate(totals):
            parts = [
                *(groups.figures([key], side) for key in shown),
                *(line[side] for line in lines.values()),
            ]
            gap = {name: (whole[name] or 0) - sum(part[name] or 0 for part in parts) for name in adding}
            gaps.append(dict.fromkeys(self.measures) | gap)
        if any(any(gap.values()) for gap in gaps):
            lines[_OTHERS if others is None else self._gap_label()] = gaps
        return [{"label": label, **self._row(*line)} for label, line in lines.items()]

    def _gap_label(self) -> str:
        grain = self.query.grain
        if grain == self.query.whole.grain:
            return _ROUNDING
        return (
            _WITH_COMPANION if grain == "lines" and "bought_with" in self.query.where else _OF_NO_PART[grain]
        )

    def _asked_order(self, text: str | None) -> Order:
        """Figures descend and dimensions ascend, unless told otherwise. A measure that is named is added."""
        if text is None:
            return Order()
        name, _, way = text.lower().removeprefix("-").rpartition(" ")
        name, way = (
            (name, way) if way in ("asc", "desc") else (f"{name} {way}", "desc" if text[0] == "-" else "")
        )
        columns = (*self.by, *OFFERED, *(compared_columns(self.measures) if self.is_compared else ()))
        aliases = OTHER_NAMES | {"share_percent": self.measures[0]}
        column = Choice("order_by", values=columns, aliases=aliases, error="INVALID_ORDERBY").parse(name)
        if column in OFFERED and column not in self.measures:
            self.measures.append(column)
        return Order(column, way == "desc" if way else column not in self.by)

    def _check_costs(self, context: ToolContext) -> None:
        if not context.caller.can(READ_PERSONAL_DATA):
            raise ToolError("FORBIDDEN", "Your role may not read the cost of goods.")
        meta = order_item_meta.c
        if not context.db.rows(select(meta.order_item_id).where(meta.meta_key.in_(COST_KEYS)).limit(1)):
            message = (
                "No order records a cost of goods, so cost, profit and margin are unknown. Net sales are not "
                "profit. Costs are switched on under WooCommerce > Settings > Advanced > Features."
            )
            raise ToolError("NO_COSTS", message)


def _usual_measures(query: Query) -> Sequence[str]:
    if query.grain == "lines" and "bought_with" in query.where:
        return _USUAL["lines"][::-1]
    return (*_USUAL[query.grain], *(["coupons"] if query.grain == "orders" and "coupon" in query.by else []))


def _check_pairings(query: Query) -> None:
    used = (*query.by, *query.where)
    for name in query.measures:
        if query.grain not in MEASURES[name].grains:
            part = next(each for each in used if each in DIMENSIONS and DIMENSIONS[each].grain == query.grain)
            fitting = [each for each, measure in OFFERED.items() if query.grain in measure.grains]
            message = (
                f"{name} belongs to whole orders, and has no meaning for a {part}. Measures that have: "
                f"{', '.join(fitting)}. For the whole orders that hold a product, use where.bought_with."
            )
            raise ToolError("INVALID_COMBINATION", message, valid_measures=fitting)
        if "customer_type" in used and name in ("refunds", "refund_rate", "items_refunded"):
            message = f"A refund is neither new nor returning. Ask for {name} by customer or by product."
            raise ToolError("INVALID_COMBINATION", message)
