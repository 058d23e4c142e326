"""The ten figures of the Analytics revenue report, and how they changed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import ROUND_HALF_UP, Decimal

from sqlalchemy import Subquery, case, func, select

from phpclaw_admin.sites.expressions import as_decimal
from phpclaw_admin.tools.woocommerce.order_store import Expression
from phpclaw_admin.tools.woocommerce.sales.ledger import Ledger, Sums, exact_sum
from phpclaw_admin.tools.woocommerce.sales.periods import Span
from phpclaw_admin.tools.woocommerce.shop import Shop

Number = int | Decimal
Figures = dict[str, Number]


def sums_by(ledger: Ledger, span: Span, key: str | None = None) -> dict[str, Sums]:
    if (span, key) not in ledger.summed:
        shop = ledger.shop
        entries = ledger.entries(span, shop.date_basis, key)
        discounts = ledger.discounts(span, shop.date_basis, key)
        sales = _query(shop, entries, _entry_sums(shop, entries), key)
        coupons = _query(shop, discounts, {"coupons": exact_sum(discounts.c.amount)}, key)
        ledger.summed[span, key] = {value: add_up([sales[value], coupons.get(value, {})]) for value in sales}
    return ledger.summed[span, key]


def _entry_sums(shop: Shop, entries: Subquery) -> dict[str, Expression]:
    entry = entries.c
    is_order = entry.parent_id == 0
    whole = entry.net + entry.tax + entry.shipping
    refunded = whole if shop.splits_full_refunds else entry.net
    is_refunded = (whole if shop.nets_earlier_refunds else entry.net) < 0
    return {
        "entries": func.count(),
        "orders": func.count(case((is_order, 1))),
        "quantity": func.sum(entry.quantity),
        "refund_net": exact_sum(case((~is_order, entry.net))),
        "refunds": exact_sum(case((is_refunded, refunded))),
        **{name: exact_sum(entry[name]) for name in ("total", "tax", "shipping", "net")},
    }


def _query(shop: Shop, rows: Subquery, sums: Mapping[str, Expression], key: str | None) -> dict[str, Sums]:
    statement = select(*(value.label(name) for name, value in sums.items()))
    if key:
        statement = statement.add_columns(rows.c.key).group_by(rows.c.key)
    found = shop.db.rows(statement)
    return {str(row.get("key", "")): {name: as_decimal(row[name]) for name in sums} for row in found}


def add_up(parts: Iterable[Sums]) -> Sums:
    total: dict[str, Decimal] = defaultdict(Decimal)
    for part in parts:
        for name, value in part.items():
            total[name] += value
    return total


def total_sums(ledger: Ledger, span: Span, key: str | None = None) -> Sums:
    """Any key gives the same total. One whose groups are wanted anyway saves a pass over the orders."""
    return add_up(sums_by(ledger, span, key).values())


def figures(shop: Shop, sums: Sums) -> Figures:
    orders, refunds = sums["orders"], abs(sums["refunds"])
    if shop.version >= (10, 2):
        sold = averaged = sums["net"] - sums["refund_net"]
    else:
        sold, averaged = sums["net"] + refunds, sums["net"]
    amounts = {
        "gross_sales": sold + sums["coupons"],
        "refunds": refunds,
        "coupons": sums["coupons"],
        "net_revenue": sums["net"],
        "taxes": sums["tax"],
        "shipping": sums["shipping"],
        "total_sales": sums["total"],
        "avg_order_value": averaged / orders if orders else 0,
    }
    counts: Figures = {"orders_count": int(orders), "num_items_sold": int(sums["quantity"])}
    return counts | {name: shop.rounded(amount) for name, amount in amounts.items()}


def percent(part: Number, whole: Number) -> Decimal | None:
    """To one decimal place. A rise from a negative figure is still a rise."""
    if not whole:
        return None
    return (Decimal(part) * 100 / abs(Decimal(whole))).quantize(Decimal("0.1"), ROUND_HALF_UP) + 0


def changes(now: Figures, before: Figures) -> dict[str, Mapping[str, Number | None]]:
    change = {name: now[name] - before[name] for name in now}
    relative = {name: percent(change[name], before[name]) for name in now}
    return {"totals": before, "change": change, "change_percent": relative}
