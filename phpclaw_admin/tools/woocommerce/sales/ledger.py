"""The rows from which Analytics adds up its reports, and the ledger that reads them from its tables."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import FromClause, Select, Subquery, case, func, literal, select

from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.tools.woocommerce.order_store import Condition, Expression, within
from phpclaw_admin.tools.woocommerce.sales.periods import Span
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.sitetime import seconds_between
from phpclaw_admin.tools.woocommerce.tables import coupon_uses, order_stats, product_sales, tax_charges

#: What a row is: an order or refund, one of its products, or one of its taxes.
Grain = Literal["orders", "lines", "taxes"]
#: What every ledger calls its rows in SQL.
FACTS = "facts"

stats = order_stats.c


class CouponUses(NamedTuple):
    table: FromClause
    belongs_to_order: Condition
    #: The coupon's id in Analytics, and its code in the orders.
    key: Expression
    amount: Expression


def exact_sum(amount: Expression) -> Expression:
    """Add whole millionths, the precision that Analytics stores.

    Doubles add whole numbers exactly, and several times faster than MySQL casts them to decimals.
    """
    return func.sum(func.round(amount * 1e6)).op("/")(1e6)


class Ledger(ABC):
    #: The report's `meta.source`.
    source: str
    #: The `customer` of an order that names none, as one entered by hand may.
    nobody: int | str

    def __init__(self, shop: Shop, currency: str) -> None:
        self.shop = shop
        #: The currency of every amount.
        self.currency = currency

    @abstractmethod
    def rows(self, grain: Grain, span: Span, date_basis: str, names: Collection[str]) -> Subquery:
        """The named columns of the rows that Analytics counts in the span. A refund's amounts are negative.

        Every grain: id, parent_id, moment (in site time), status, customer, is_returning (NULL for a refund).
        orders: quantity, total, tax, shipping, net, seconds (from placed to completed).
        lines: item_id, product_id, variation_id, quantity, net, discount, sold_in (NULL if returned).
        taxes: tax_rate_id, order_tax, shipping_tax, sold_in.
        """

    @abstractmethod
    def coupon_uses(self, order_id: Expression) -> CouponUses: ...

    @abstractmethod
    def holds(self, order_id: Expression, product_ids: Sequence[int]) -> Condition:
        """The order has one of these products."""

    @abstractmethod
    def customers_of(self, order_ids: Select[Any] | Sequence[int]) -> Select[Any]:
        """Each `customer` of these orders, with the `order_id` of the latest."""

    def entries(self, span: Span, date_basis: str, key: str | None = None) -> Subquery:
        """The orders and refunds with their amounts, and one more column as `key`."""
        names = ["id", "parent_id", "moment", "total", "tax", "shipping", "net", *filter(None, [key])]
        row = self.rows("orders", span, date_basis, names).c
        return select(*row, (row[key] if key else literal("")).label("key")).subquery("entries")


class StoredLedger(Ledger):
    """What the Analytics screen reads."""

    source = "wc_order_stats"
    nobody = 0

    def __init__(self, shop: Shop) -> None:
        super().__init__(shop, shop.currency)

    def rows(self, grain: Grain, span: Span, date_basis: str, names: Collection[str]) -> Subquery:
        is_order, line, charge = stats.parent_id == 0, product_sales.c, tax_charges.c
        source: FromClause = order_stats
        moment: Expression = stats[date_basis]
        values: dict[str, Expression]
        if grain == "orders":
            values = {
                "quantity": stats.num_items_sold,
                "total": stats.total_sales,
                "tax": stats.tax_total,
                "shipping": stats.shipping_total,
                "net": stats.net_total,
                "seconds": seconds_between(stats.date_created, stats.date_completed),
            }
        elif grain == "lines":
            values = {
                "item_id": line.order_item_id,
                "product_id": line.product_id,
                "variation_id": line.variation_id,
                "quantity": line.product_qty,
                "net": line.product_net_revenue,
                "discount": case((is_order, line.coupon_amount)),
                "sold_in": case((line.product_gross_revenue >= 0, line.order_id)),
            }
        else:
            values = {name: charge[name] for name in ("tax_rate_id", "order_tax", "shipping_tax")}
            values["sold_in"] = case((is_order, stats.order_id))
        if grain != "orders":
            details = product_sales if grain == "lines" else tax_charges
            source = details.join(order_stats, stats.order_id == details.c.order_id)
            moment = details.c.date_created if date_basis == "date_created" else moment
        values |= {
            "id": stats.order_id,
            "parent_id": stats.parent_id,
            "moment": moment,
            "status": stats.status,
            "customer": stats.customer_id,
            "is_returning": stats.returning_customer,
        }
        rows = select(*(values[name].label(name) for name in names)).select_from(source)
        return rows.where(self.counted(span, moment)).subquery(FACTS)

    def coupon_uses(self, order_id: Expression) -> CouponUses:
        use = coupon_uses.alias("coupon")
        return CouponUses(use, use.c.order_id == order_id, use.c.coupon_id, use.c.discount_amount)

    def holds(self, order_id: Expression, product_ids: Sequence[int]) -> Condition:
        held = product_sales.alias("held").c
        return (
            select(held.order_id).where(held.order_id == order_id, held.product_id.in_(product_ids)).exists()
        )

    def customers_of(self, order_ids: Select[Any] | Sequence[int]) -> Select[Any]:
        columns = (stats.customer_id.label("customer"), func.max(stats.order_id).label("order_id"))
        return select(*columns).where(stats.order_id.in_(order_ids)).group_by(stats.customer_id)

    def counted(self, span: Span, local_date: Expression) -> Condition:
        return within(local_date, *map(date_text, span.local())) & self.shop.counts(stats.status)
