"""Every measure: the sums that it is made of, how it is rounded, and how it changed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from phpclaw_admin.sites.expressions import as_decimal
from phpclaw_admin.tools.results import COUNT, MONEY, N_, PERCENT, QUANTITY, Field
from phpclaw_admin.tools.woocommerce.sales.ledger import Grain, Ledger
from phpclaw_admin.tools.woocommerce.shop import Shop

#: Unrounded sums over a ledger's rows, as `query.py` names them. Unlike figures, they can be added up.
Sums = Mapping[str, Decimal]
#: A figure is None where it is unknown, as an average of nothing is.
Figures = dict[str, Any]
Number = int | Decimal

_SOLD: tuple[Grain, ...] = ("orders", "lines")
_ANY: tuple[Grain, ...] = ("orders", "lines", "taxes")


@dataclass(frozen=True)
class Measure:
    field: Field
    #: Sums to add, or with a minus sign to take off.
    terms: str
    #: The same for what it is divided by.
    per: str = ""
    #: The rows on which it means something.
    grains: tuple[Grain, ...] = ("orders",)
    #: It is known only for lines that have a cost.
    needs_costs: bool = False

    @property
    def sums(self) -> list[str]:
        names = [term.lstrip("-") for term in f"{self.terms} {self.per}".split()]
        return [*names, "cost", "costed", "line_net"] if self.needs_costs else names


#: The figures of the Analytics revenue report.
TEN = {
    "orders_count": Measure(COUNT(N_("Orders"), good="up"), "orders", grains=_ANY),
    "num_items_sold": Measure(QUANTITY(N_("Items sold"), good="up"), "quantity", grains=_SOLD),
    "gross_sales": Measure(MONEY(N_("Gross sales"), good="up"), "net -refund_net coupons", grains=_SOLD),
    "refunds": Measure(MONEY(N_("Refunds"), good="down"), "-refunds", grains=_SOLD),
    "coupons": Measure(MONEY(N_("Coupons")), "coupons", grains=_SOLD),
    "net_revenue": Measure(MONEY(N_("Net sales"), good="up"), "net", grains=_SOLD),
    "taxes": Measure(MONEY(N_("Taxes")), "tax", grains=("orders", "taxes")),
    "shipping": Measure(MONEY(N_("Shipping")), "shipping"),
    "total_sales": Measure(MONEY(N_("Total sales"), good="up"), "total"),
    "avg_order_value": Measure(MONEY(N_("Average order"), good="up"), "net -refund_net", "orders"),
}
#: Those that a caller may name.
OFFERED = TEN | {
    "items_refunded": Measure(QUANTITY(N_("Items refunded"), good="down"), "-returned", grains=_SOLD),
    "refund_rate": Measure(PERCENT(N_("Refund rate"), good="down"), "-refund_net", "net -refund_net", _SOLD),
    "customers": Measure(COUNT(N_("Customers"), good="up"), "customers", grains=_ANY),
    "new_customers": Measure(COUNT(N_("New customers"), good="up"), "first_orders", grains=_ANY),
    "days_to_complete": Measure(QUANTITY(N_("Days to complete"), good="down"), "days", "completed"),
    "cost": Measure(MONEY(N_("Cost of goods")), "cost", "", _SOLD, needs_costs=True),
    "profit": Measure(MONEY(N_("Profit"), good="up"), "costed -cost", "", _SOLD, needs_costs=True),
    "margin": Measure(PERCENT(N_("Margin"), good="up"), "costed -cost", "costed", _SOLD, needs_costs=True),
}
MEASURES = OFFERED | {
    "cost_coverage": Measure(PERCENT(N_("Sales with a cost"), good="up"), "costed", "line_net", _SOLD),
    "customer_rows": Measure(COUNT(N_("Customers")), "customer_rows", grains=_ANY),
    "order_tax": Measure(MONEY(N_("Order tax")), "order_tax", grains=("taxes",)),
    "shipping_tax": Measure(MONEY(N_("Shipping tax")), "shipping_tax", grains=("taxes",)),
}
_BEFORE_10_2 = {"gross_sales": "net -refunds coupons", "avg_order_value": "net"}


def measure_of(shop: Shop, name: str) -> Measure:
    """By the rules of the shop's version."""
    is_older = shop.version < (10, 2) and name in _BEFORE_10_2
    return replace(MEASURES[name], terms=_BEFORE_10_2[name]) if is_older else MEASURES[name]


def worked_out(terms: str, sums: Mapping[str, Any]) -> Any:
    """Of numbers, or of columns in SQL."""
    return sum(-sums[term[1:]] if term[0] == "-" else sums[term] for term in terms.split())


def add_up(parts: Iterable[Sums]) -> Sums:
    """A sum named `last_…` is an id, of which the highest is kept."""
    total: dict[str, Decimal] = defaultdict(Decimal)
    for part in parts:
        for name, value in part.items():
            total[name] = max(total[name], value) if name.startswith("last_") else total[name] + value
    return total


def figures(ledger: Ledger, names: Iterable[str], sums: Sums) -> Figures:
    return {name: _figure(ledger, name, sums) for name in names}


def _figure(ledger: Ledger, name: str, sums: Sums) -> Number | None:
    measure = measure_of(ledger.shop, name)
    kind, amount = measure.field.type, worked_out(measure.terms, sums)
    if measure.needs_costs and sums["line_net"] and not (sums["cost"] or sums["costed"]):
        return None
    if measure.per:
        whole = worked_out(measure.per, sums)
        if kind == "percent":
            return percent(amount, whole)
        if kind != "money":
            return _to_a_tenth(amount / whole) if whole else None
        amount = amount / whole if whole else 0
    if kind != "money":
        return as_quantity(amount)
    return ledger.shop.rounded(abs(amount) if name == "refunds" else amount, ledger.currency)


def as_quantity(value: object) -> Number:
    """Whole, unless the shop sells by weight or length."""
    exact = as_decimal(value).quantize(Decimal("0.000001"))
    return int(exact) if exact == int(exact) else exact


def percent(part: Number, whole: Number) -> Decimal | None:
    """To one decimal place. A rise from a negative figure is still a rise."""
    return _to_a_tenth(Decimal(part) * 100 / abs(Decimal(whole))) if whole else None


def _to_a_tenth(value: Decimal) -> Decimal:
    return value.quantize(Decimal("0.1"), ROUND_HALF_UP) + 0


def change_of(now: Number | None, before: Number | None) -> Figures:
    change = None if now is None or before is None else now - before
    return {
        "previous": before,
        "change": change,
        "change_percent": percent(change, before or 0) if change is not None else None,
    }


def changes(now: Figures, before: Figures) -> dict[str, Figures]:
    each = {name: change_of(now[name], before[name]) for name in now}
    return {"totals": before} | {
        part: {name: each[name][part] for name in now} for part in ("change", "change_percent")
    }


def with_floats(value: Any) -> Any:
    """The arithmetic is done; JSON has only one kind of number."""
    if isinstance(value, dict):
        return {key: with_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_floats(item) for item in value]
    return float(value) if isinstance(value, Decimal) else value
