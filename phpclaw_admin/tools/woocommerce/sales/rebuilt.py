"""The rows that Analytics would write if it imported the orders now, worked out in SQL."""

from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy import FromClause, Integer, Select, Subquery, case, cast, func, literal, select, union_all

from phpclaw_admin.sites.expressions import money
from phpclaw_admin.sites.wordpress_tables import posts, users
from phpclaw_admin.tools.listing import Row
from phpclaw_admin.tools.woocommerce.order_store import REFUND, Condition, Expression, OrderRows, item_value
from phpclaw_admin.tools.woocommerce.sales.ledger import Ledger
from phpclaw_admin.tools.woocommerce.sales.periods import Span
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.sitetime import local_day
from phpclaw_admin.tools.woocommerce.tables import order_items

Measure = Callable[[OrderRows], Expression]
_MEASURES: dict[str, Measure] = {
    "quantity": lambda rows: rows.quantity,
    "tax": lambda rows: rows.tax,
    "shipping": lambda rows: rows.amount("shipping"),
}
_COUPON = order_items.alias("coupon")
_DISCOUNT = money(item_value(_COUPON, "discount_amount"))


class RebuiltLedger(Ledger):
    source = "wc_orders_api"

    def __init__(self, shop: Shop, currency: str | None = None) -> None:
        """Without a currency it takes every order, which is right only if all are in the shop's own."""
        super().__init__(shop)
        self.currency = currency or shop.currency
        self._filters_currency = currency is not None
        self._order, self._refund = shop.orders(), shop.orders("refunds")

    def entries(self, span: Span, date_basis: str, key: str | None = None) -> Subquery:
        order, refund = self._order, self._refund
        sales = self._orders(span, date_basis).add_columns(
            order.id.label("id"),
            literal(0).label("parent_id"),
            self._detail(key, order[date_basis]).label("detail"),
            *(measure(order).label(name) for name, measure in _MEASURES.items()),
            order.amount("total").label("total"),
            literal(0).label("excess"),
        )
        returns = self._refunds(span).add_columns(
            refund.id,
            refund.parent_id,
            self._detail(key, refund["date_created"]),
            *map(self._booked, _MEASURES.values()),
            refund.amount("total"),
            self._booked(lambda rows: rows.amount("total")) - refund.amount("total"),
        )
        row = union_all(sales, returns).subquery("imported").c
        # Worked out from the union's rows, so that no field is looked up twice.
        net = row.total + row.excess - row.tax - row.shipping
        return select(*row, net.label("net"), self._key(key, row.detail, span)).subquery("entries")

    def lines(self, span: Span) -> Subquery:
        order, refund = self._order, self._refund
        item = order_items.alias("line")
        quantity, net = cast(item_value(item, "_qty"), Integer), self._line_net(item)

        def lines_of(rows: Select[Any], owner: OrderRows, *values: Expression) -> Select[Any]:
            product_id = cast(func.coalesce(item_value(item, "_product_id"), 0), Integer)
            names = ("item_id", "product_id", "quantity", "net", "order_id")
            columns = zip((item.c.order_item_id, product_id, *values), names, strict=True)
            rows = rows.join(item, (item.c.order_id == owner.id) & (item.c.order_item_type == "line_item"))
            return rows.add_columns(*(value.label(name) for value, name in columns))

        refunds = self._refunds(span)
        returned = lines_of(refunds, refund, quantity, net, sa.null())
        parts = [lines_of(self._orders(span, "date_created"), order, quantity, net, order.id)]
        parts.append(
            returned.where((quantity != 0) | (net < 0) if self.shop.version >= (10, 2) else quantity != 0)
        )
        if self.shop.splits_full_refunds:
            # A full refund that lists no items takes back what is left of each of the order's lines.
            own = order_items.alias("own")
            listed = select(own.c.order_id).where(
                own.c.order_id == refund.id, own.c.order_item_type == "line_item"
            )
            left = func.round(net + self._already_refunded(item), 6)
            unlisted = refunds.where(refund.meta("_refund_type") == "full", ~listed.exists(), left != 0)
            parts.append(lines_of(unlisted, order, -quantity, -func.abs(left), sa.null()))
        return union_all(*parts).subquery("sold")

    def discounts(self, span: Span, date_basis: str, key: str | None = None) -> Subquery:
        key_value = self._key(key, self._detail(key, self._order[date_basis]), span)
        uses = self._coupon_uses(span, date_basis)
        return uses.add_columns(key_value, _DISCOUNT.label("amount")).subquery("discounts")

    def coupons(self, span: Span) -> Sequence[Row]:
        code = _COUPON.c.order_item_name
        sums = (func.sum(_DISCOUNT).label("amount"), func.count().label("orders_count"))
        used = self._coupon_uses(span, "date_created").add_columns(code.label("code"), *sums).group_by(code)
        known = select(posts.c.ID, posts.c.post_title).where(posts.c.post_type == "shop_coupon")
        ids = {post["post_title"].lower(): post["ID"] for post in self.shop.db.rows(known)}
        return [{"coupon_id": ids.get(row["code"].lower(), 0), **row} for row in self.shop.db.rows(used)]

    def taxes(self, span: Span) -> Subquery:
        item = order_items.alias("tax")

        def charges(rows: Select[Any], owner: OrderRows, order_id: Expression) -> Select[Any]:
            rows = rows.join(item, (item.c.order_id == owner.id) & (item.c.order_item_type == "tax"))
            return rows.add_columns(
                cast(item_value(item, "rate_id"), Integer).label("tax_rate_id"),
                money(func.coalesce(item_value(item, "tax_amount"), 0)).label("order_tax"),
                money(func.coalesce(item_value(item, "shipping_tax_amount"), 0)).label("shipping_tax"),
                order_id.label("order_id"),
            )

        charged = charges(self._orders(span, "date_created"), self._order, self._order.id)
        return union_all(charged, charges(self._refunds(span), self._refund, sa.null())).subquery("charged")

    def _coupon_uses(self, span: Span, date_basis: str) -> Select[Any]:
        uses = self._orders(span, date_basis).join(_COUPON, _COUPON.c.order_id == self._order.id)
        return uses.where(_COUPON.c.order_item_type == "coupon")

    def _orders(self, span: Span, date_basis: str) -> Select[Any]:
        order = self._order
        return order.select().where(order.dated(date_basis, *span.utc(self.shop.zone)), *self._counted())

    def _refunds(self, span: Span) -> Select[Any]:
        """A refund has its order's status, and is dated when it was issued."""
        order, refund = self._order, self._refund
        rows = refund.select(type=REFUND).join(order.source, order.id == refund.parent_id)
        return rows.where(refund.dated("date_created", *span.utc(self.shop.zone)), *self._counted())

    def _counted(self) -> list[Condition]:
        conditions = [self.shop.is_counted(self._order)]
        if self._filters_currency:
            conditions.append(self.shop.currency_of(self._order) == self.currency)
        return conditions

    def _detail(self, key: str | None, moment: Expression) -> Expression:
        """The stored value that a key is made from."""
        if key is None:
            return literal("")
        if key == "day":
            return moment
        return self._customer() if key == "customer" else func.coalesce(self._order[key], "")

    def _key(self, key: str | None, detail: Expression, span: Span) -> Expression:
        zone = self.shop.zone
        return (local_day(detail, zone, *span.utc(zone)) if key == "day" else detail).label("key")

    def _customer(self) -> Expression:
        """From 10.2 a guest's order goes to the account with the same address; before, it stays apart."""
        order = self._order
        account: Expression = func.nullif(order.customer_id, 0)
        if self.shop.version >= (10, 2):
            address = select(comparable(users.c.user_email)).where(order.customer_id == users.c.ID)
            account = address.correlate_except(users).scalar_subquery()
        return func.coalesce(account, comparable(order["billing_email"]), "")

    def _booked(self, measure: Measure) -> Expression:
        """A refund's own amount, except that from 10.2 a full refund negates its order's."""
        order, refund = self._order, self._refund
        if not self.shop.splits_full_refunds:
            return measure(refund)
        is_full = refund.meta("_refund_type") == "full"
        whole: Expression = -measure(order)
        if self.shop.nets_earlier_refunds:
            is_alone = other_refunds(self.shop, refund, lambda rows: literal(1)) == 0
            is_full |= (refund.amount("total") == -order.amount("total")) & is_alone
            whole -= other_refunds(self.shop, refund, measure)
        return case((is_full, whole), else_=measure(refund))

    def _line_net(self, item: FromClause) -> Expression:
        return func.round(money(func.coalesce(item_value(item, "_line_total"), 0)), self.shop.decimals)

    def _already_refunded(self, item: FromClause) -> Expression:
        earlier, returned = self.shop.orders("earlier"), order_items.alias("returned")
        rows = earlier.select(func.coalesce(func.sum(self._line_net(returned)), 0), type=REFUND)
        rows = rows.join(returned, returned.c.order_id == earlier.id).where(
            earlier.parent_id == item.c.order_id,
            cast(item_value(returned, "_refunded_item_id"), Integer) == item.c.order_item_id,
        )
        return rows.correlate(item).scalar_subquery()


def comparable(text: Expression) -> Expression:
    """Tables made at different times often differ in collation, and MySQL refuses to mix their text."""
    return func.hex(func.lower(text))


def other_refunds(shop: Shop, refund: OrderRows, measure: Measure) -> Expression:
    """A sum over the other refunds of the same order."""
    other = shop.orders("other")
    rows = other.select(func.coalesce(func.sum(measure(other)), 0), type=REFUND)
    rows = rows.where(other.parent_id == refund.parent_id, other.id != refund.id)
    return rows.correlate_except(other.source).scalar_subquery()
