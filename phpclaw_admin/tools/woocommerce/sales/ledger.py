"""The rows from which Analytics adds up its reports, their ledger, and the ten figures made of them."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal

from sqlalchemy import Subquery, case, func, literal, select

from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.sites.expressions import as_decimal
from phpclaw_admin.sites.wordpress_tables import posts
from phpclaw_admin.tools.listing import Row
from phpclaw_admin.tools.woocommerce.order_store import Condition, Expression, within
from phpclaw_admin.tools.woocommerce.sales.periods import Span
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import coupon_uses, order_stats, product_sales, tax_charges

#: Unrounded sums of entries. Unlike figures, they can be added to each other.
Sums = Mapping[str, Decimal]
Number = int | Decimal
Figures = dict[str, Number]

stats = order_stats.c


def exact_sum(amount: Expression) -> Expression:
    """Add whole millionths, the precision that Analytics stores.

    Doubles add whole numbers exactly, and several times faster than MySQL casts them to decimals.
    """
    return func.sum(func.round(amount * 1e6)).op("/")(1e6)


class Ledger(ABC):
    """Each method gives only the rows that Analytics counts in the span."""

    #: The report's `meta.source`.
    source: str

    def __init__(self, shop: Shop) -> None:
        self.shop = shop
        #: The currency of every amount.
        self.currency = shop.currency
        #: What `sums_by` has found, by span and key.
        self.summed: dict[tuple[Span, str | None], dict[str, Sums]] = {}

    @abstractmethod
    def entries(self, span: Span, date_basis: str, key: str | None = None) -> Subquery:
        """An order or refund a row: id, parent_id, key, quantity, total, tax, shipping and net.

        `key` is "day", "customer" or a field of the order. A refund has negative amounts.
        """

    @abstractmethod
    def discounts(self, span: Span, date_basis: str, key: str | None = None) -> Subquery:
        """A use of a coupon a row, for the orders in `entries`: key and amount."""

    @abstractmethod
    def lines(self, span: Span) -> Subquery:
        """A product sold or returned a row: item_id, product_id, quantity, net, and order_id if sold."""

    @abstractmethod
    def coupons(self, span: Span) -> Sequence[Row]:
        """A coupon a row: coupon_id, code, amount, orders_count."""

    @abstractmethod
    def taxes(self, span: Span) -> Subquery:
        """A tax charged or refunded a row: tax_rate_id, order_tax, shipping_tax, and order_id if charged."""


class StoredLedger(Ledger):
    """What the Analytics screen reads."""

    source = "wc_order_stats"

    def entries(self, span: Span, date_basis: str, key: str | None = None) -> Subquery:
        rows = select(
            stats.order_id.label("id"),
            stats.parent_id,
            self._key(key, date_basis).label("key"),
            stats.num_items_sold.label("quantity"),
            stats.total_sales.label("total"),
            stats.tax_total.label("tax"),
            stats.shipping_total.label("shipping"),
            stats.net_total.label("net"),
        )
        return rows.where(self.counted(span, stats[date_basis])).subquery("entries")

    def discounts(self, span: Span, date_basis: str, key: str | None = None) -> Subquery:
        rows = select(self._key(key, date_basis).label("key"), coupon_uses.c.discount_amount.label("amount"))
        rows = rows.join_from(coupon_uses, order_stats, stats.order_id == coupon_uses.c.order_id)
        return rows.where(self.counted(span, stats[date_basis])).subquery("discounts")

    def lines(self, span: Span) -> Subquery:
        line = product_sales.c
        rows = select(
            line.order_item_id.label("item_id"),
            line.product_id,
            line.product_qty.label("quantity"),
            line.product_net_revenue.label("net"),
            case((line.product_gross_revenue >= 0, line.order_id)).label("order_id"),
        ).join_from(product_sales, order_stats, stats.order_id == line.order_id)
        return rows.where(self.counted(span, line.date_created)).subquery("sold")

    def coupons(self, span: Span) -> Sequence[Row]:
        use = coupon_uses.c
        code = select(posts.c.post_title).where(use.coupon_id == posts.c.ID).scalar_subquery()
        rows = select(
            use.coupon_id,
            code.label("code"),
            exact_sum(use.discount_amount).label("amount"),
            func.count().label("orders_count"),
        ).join_from(coupon_uses, order_stats, stats.order_id == use.order_id)
        return self.shop.db.rows(rows.where(self.counted(span, use.date_created)).group_by(use.coupon_id))

    def taxes(self, span: Span) -> Subquery:
        charge = tax_charges.c
        rows = select(
            *charge["tax_rate_id", "order_tax", "shipping_tax"],
            case((stats.parent_id == 0, stats.order_id)).label("order_id"),
        ).join_from(tax_charges, order_stats, stats.order_id == charge.order_id)
        return rows.where(self.counted(span, charge.date_created)).subquery("charged")

    def counted(self, span: Span, local_date: Expression) -> Condition:
        return within(local_date, *map(date_text, span.local())) & self.shop.counts(stats.status)

    def _key(self, key: str | None, date_basis: str) -> Expression:
        if key is None:
            return literal("")
        if key == "day":
            return func.date(stats[date_basis])
        if key == "customer":
            return stats.customer_id
        order = self.shop.orders()
        own_id = case((stats.parent_id == 0, stats.order_id), else_=stats.parent_id)
        value = select(order[key]).select_from(order.source).where(order.id == own_id)
        return func.coalesce(value.correlate(order_stats).scalar_subquery(), "")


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
