"""Explain, order by order, the gap between the plain sums of the orders and Analytics' net sales."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import Executable, Select, Subquery, case, func, literal, select, union_all

from phpclaw_admin.sites.expressions import money, money_sum
from phpclaw_admin.tools.listing import Row
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.tools.woocommerce.order_store import DISCARDED, REFUND, Condition, Expression, OrderRows
from phpclaw_admin.tools.woocommerce.sales.figures import Figures, as_quantity
from phpclaw_admin.tools.woocommerce.sales.ledger import Ledger, StoredLedger, stats
from phpclaw_admin.tools.woocommerce.sales.periods import Span
from phpclaw_admin.tools.woocommerce.sales.rebuilt import comparable, other_refunds
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import order_stats

REASONS = {
    "trashed_order": "In the trash, but Analytics still counts it.",
    "deleted_order": "Deleted, but Analytics still counts it.",
    "other_currency": "In another currency, so not in the plain sums.",
    "missing_from_analytics": "Analytics has not imported it.",
    "analytics_out_of_date": "Changed since Analytics imported it.",
    "excluded_status": "Analytics is set to leave out the order's status.",
    "other_status": "Analytics counts this status; the plain sums do not.",
    "unpaid": "No paid date yet, as with cash on delivery.",
    "not_completed": "No completion date yet.",
    "counted_in_another_period": "Placed in this period, but paid or completed in another.",
    "placed_in_another_period": "Paid or completed in this period, but placed in another.",
    "refund_counted_twice": "A full refund took off an earlier partial refund again.",
    "refunded_tax_and_shipping": "The tax and shipping within refunds, which net sales do not lose.",
    "rounding": "Fractions of a cent.",
}
MAX_ORDER_IDS = 100
_PLAIN_STATUSES = ("wc-processing", "wc-completed", "wc-on-hold", "wc-refunded")
# MySQL cuts GROUP_CONCAT at 1024 bytes.
_ID_LIST_LENGTH = 1000
_NOISE = 0.000001


def plain_sums(shop: Shop, span: Span, currency: str) -> Figures:
    """The orders placed in the span, before refunds, and the refunds issued in it."""
    order = shop.orders("orders", currency)
    amounts = {
        "total": order.amount("total"),
        "tax": order.tax,
        "shipping": order.amount("shipping"),
        "discount": order.amount("discount"),
    }
    sums = (func.sum(amount).label(name) for name, amount in amounts.items())
    counts = (func.count().label("orders_count"), func.sum(order.quantity).label("items"))
    placed = _placed(shop, order, span, currency).add_columns(*sums, *counts)
    refunded = _issued(shop, order, span, currency).add_columns(func.sum(-amounts["total"]))
    shop.db.prefetch(partial(shop.db.rows, placed), partial(shop.db.rows, refunded))
    (row,), issued = shop.db.rows(placed), shop.db.scalar(refunded)
    return {
        "orders_count": row["orders_count"],
        **{name: shop.rounded(row[name], currency) for name in amounts},
        "items": as_quantity(row["items"]),
        "refunds_issued": shop.rounded(issued, currency),
    }


def read_both_sides(ledger: Ledger, span: Span) -> tuple[Figures, Sequence[Row]]:
    """The plain sums, and the gaps by reason."""
    plain = partial(plain_sums, ledger.shop, span, ledger.currency)
    gaps = partial(ledger.shop.db.rows, _by_reason(ledger, span))
    ledger.shop.db.prefetch(plain, gaps)
    return plain(), gaps()


def reconcile(ledger: Ledger, span: Span, totals: Figures) -> JsonObject:
    shop = ledger.shop
    plain, gaps = read_both_sides(ledger, span)
    found = {row["reason"]: row for row in gaps}
    differences = [_difference(shop, reason, found[reason]) for reason in REASONS if reason in found]
    plain_total = plain["total"] - plain["refunds_issued"]
    plain_net = plain_total - plain["tax"] - plain["shipping"]
    # Every row is in some reason, so only the rounding of each sum can be left.
    left = {
        "amount": totals["net_revenue"] - plain_net - sum(item["amount"] for item in differences),
        "total_sales": totals["total_sales"] - plain_total - sum(item["total_sales"] for item in differences),
    }
    if any(left.values()):
        differences.append(_difference(shop, "rounding", {"ids": "", "order_count": 0, **left}))
    bridge = {
        "figure": "net_revenue",
        "rule": "from_orders (total - tax - shipping - refunds_issued) + differences = analytics",
        "from_orders": plain_net,
        "differences": totals["net_revenue"] - plain_net,
        "analytics": totals["net_revenue"],
    }
    return {"from_orders": plain, "differences": differences, "reconciliation": bridge}


def _placed(shop: Shop, order: OrderRows, span: Span, currency: str) -> Select[Any]:
    return order.select().where(order.status.in_(_PLAIN_STATUSES), *_in_scope(shop, order, span, currency))


def _issued(shop: Shop, refund: OrderRows, span: Span, currency: str) -> Select[Any]:
    return refund.select(type=REFUND).where(*_in_scope(shop, refund, span, currency))


def _in_scope(shop: Shop, rows: OrderRows, span: Span, currency: str) -> tuple[Condition, Condition]:
    return rows.dated("date_created", *span.utc(shop.zone)), shop.currency_of(rows) == currency


def _gaps(ledger: Ledger, span: Span) -> Subquery:
    """The orders and refunds on which the two sides disagree. `side` is 1 for Analytics alone."""
    shop, rows = ledger.shop, ledger.shop.orders()
    entry = ledger.entries(span, shop.date_basis).c
    total = rows.amount("total")
    both = union_all(
        select(
            entry.id,
            entry.parent_id,
            literal(1).label("side"),
            money(entry.net).label("net"),
            money(entry.total).label("total"),
            money(entry.net + entry.tax + entry.shipping - entry.total).label("excess"),
        ),
        _placed(shop, rows, span, ledger.currency).add_columns(
            rows.id, literal(0), literal(-1), -rows.net, -total, literal(0)
        ),
        _issued(shop, rows, span, ledger.currency).add_columns(
            rows.id, rows.parent_id, literal(-1), -total, -total, literal(0)
        ),
    ).subquery("both_sides")
    side, net, gross, excess = (func.sum(both.c[name]) for name in ("side", "net", "total", "excess"))
    sums = (side.label("side"), net.label("net"), gross.label("total"), excess.label("excess"))
    gaps = select(both.c.id, func.max(both.c.parent_id).label("parent_id"), *sums).group_by(both.c.id)
    return gaps.having((side != 0) | _is_some(net) | _is_some(gross) | _is_some(excess)).subquery("gaps")


def _by_reason(ledger: Ledger, span: Span) -> Executable:
    shop, gaps = ledger.shop, _gaps(ledger, span)
    row, order = shop.orders("own"), shop.orders()
    order_id = case((gaps.c.parent_id == 0, gaps.c.id), else_=gaps.c.parent_id)
    # A refund that is counted twice has two reasons, so every gap is offered a second row.
    part = union_all(select(literal(0).label("twice")), select(literal(1))).subquery("part")
    is_second = part.c.twice == 1
    is_overbooked = (gaps.c.side == 0) & (gaps.c.parent_id != 0) & _is_some(gaps.c.excess)
    twice = case((is_overbooked, other_refunds(shop, row, lambda other: other.net)), else_=0)
    source = gaps.outerjoin(row.source, row.id == gaps.c.id).outerjoin(order.source, order.id == order_id)
    if isinstance(ledger, StoredLedger):
        source = source.outerjoin(order_stats, stats.order_id == gaps.c.id)
    explained = (
        select(
            case((is_second, "refund_counted_twice"), else_=_reason(ledger, gaps, row, order)).label(
                "reason"
            ),
            order_id.label("order_id"),
            case((is_second, twice), else_=gaps.c.net - twice).label("net"),
            case((is_second, 0), else_=gaps.c.total).label("total"),
        )
        .select_from(source.join(part, part.c.twice <= case((is_overbooked, 1), else_=0)))
        .subquery("explained")
    ).c
    orders = explained.order_id.distinct()
    return select(
        explained.reason,
        func.substr(func.group_concat(orders), 1, _ID_LIST_LENGTH).label("ids"),
        func.count(orders).label("order_count"),
        money_sum(explained.net).label("amount"),
        money_sum(explained.total).label("total_sales"),
    ).group_by(explained.reason)


def _reason(ledger: Ledger, gaps: Subquery, row: OrderRows, order: OrderRows) -> Expression:
    """The first that fits. `order` is the row itself or, for a refund, its order."""
    shop, gap = ledger.shop, gaps.c
    extra, lacking, is_order = gap.side > 0, gap.side < 0, gap.parent_id == 0
    stale: list[tuple[Condition, str]] = []
    if isinstance(ledger, StoredLedger):
        stale = [
            (stats.order_id.is_(None), "missing_from_analytics"),
            (
                (gap.side != 0) & (comparable(stats.status) != comparable(order.status)),
                "analytics_out_of_date",
            ),
        ]
    undated = "not_completed" if shop.date_basis == "date_completed" else "unpaid"
    reasons = [
        (extra & row.id.is_(None), "deleted_order"),
        (extra & order.status.in_(DISCARDED), "trashed_order"),
        (extra & (shop.currency_of(row) != ledger.currency), "other_currency"),
        (lacking & (order.id.is_(None) | ~shop.counts(order.status)), "excluded_status"),
        *stale,
        (extra & is_order & order.status.not_in(_PLAIN_STATUSES), "other_status"),
        (lacking & is_order & order[shop.date_basis].is_(None), undated),
        ((gap.side == 0) & ~is_order & ~_is_some(gap.total), "refunded_tax_and_shipping"),
    ]
    if shop.date_basis != "date_created":
        reasons += [
            (lacking & is_order, "counted_in_another_period"),
            (extra & is_order, "placed_in_another_period"),
        ]
    return case(*reasons, else_="analytics_out_of_date")


def _is_some(amount: Expression) -> Condition:
    return func.abs(amount) > _NOISE


def _difference(shop: Shop, reason: str, row: Any) -> JsonObject:
    listed = row["ids"].decode() if isinstance(row["ids"], bytes) else str(row["ids"])
    ids = listed.split(",")[: -1 if len(listed) >= _ID_LIST_LENGTH else None]
    return {
        "reason": reason,
        "explanation": REASONS[reason],
        "order_ids": sorted(map(int, filter(None, ids)))[:MAX_ORDER_IDS],
        "order_count": row["order_count"],
        "amount": shop.rounded(row["amount"]),
        "total_sales": shop.rounded(row["total_sales"]),
    }
