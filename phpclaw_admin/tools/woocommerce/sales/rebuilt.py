"""The rows that Analytics would write if it imported the orders now, worked out in SQL."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from sqlalchemy import (
    FromClause,
    Integer,
    Select,
    String,
    Subquery,
    case,
    cast,
    func,
    literal,
    null,
    select,
    union_all,
)

from phpclaw_admin.sites.expressions import money
from phpclaw_admin.sites.wordpress_tables import users
from phpclaw_admin.tools.woocommerce.order_store import (
    REFUND,
    Condition,
    Expression,
    OrderRows,
    item_number,
    item_value,
    order_rows,
)
from phpclaw_admin.tools.woocommerce.sales.ledger import FACTS, CouponUses, Grain, Ledger
from phpclaw_admin.tools.woocommerce.sales.periods import Span
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.sitetime import local_time, seconds_between
from phpclaw_admin.tools.woocommerce.tables import order_items

Measure = Callable[[OrderRows], Expression]
_MEASURES: dict[str, Measure] = {
    "quantity": lambda rows: rows.quantity,
    "tax": lambda rows: rows.tax,
    "shipping": lambda rows: rows.amount("shipping"),
    "booked": lambda rows: rows.amount("total"),
}
#: Some rows, and how to work out each column of theirs.
_Side = tuple[Select[Any], dict[str, Expression]]
_ID_PADDING = 10**15


class RebuiltLedger(Ledger):
    source = "wc_orders_api"
    nobody = ""

    def __init__(self, shop: Shop, currency: str | None = None) -> None:
        """Without a currency it takes every order, which is right only if all are in the shop's own."""
        super().__init__(shop, currency or shop.currency)
        self._filters_currency = currency is not None
        self._order, self._refund = shop.orders("orders", currency), shop.orders("refunds", currency)

    def rows(self, grain: Grain, span: Span, date_basis: str, names: Collection[str]) -> Subquery:
        sides = {"orders": self._entries, "lines": self._lines, "taxes": self._taxes}[grain](
            self._sales(span, date_basis), self._returns(span)
        )
        # Worked out from the union's rows, so that no field is looked up twice.
        has_net = grain == "orders" and "net" in names
        stored = {*names} - {"net"} | {"booked", "tax", "shipping"} if has_net else names
        parts = (
            rows.add_columns(*(values[name].label(name) for name in sorted(stored))) for rows, values in sides
        )
        row = dict(union_all(*parts).subquery("imported").c.items())
        derived: dict[str, Expression] = {}
        if has_net:
            derived["net"] = row["booked"] - row["tax"] - row["shipping"]
        if "moment" in names:
            derived["moment"] = local_time(row["moment"], self.shop.zone, *span.utc(self.shop.zone))
        return select(*((row | derived)[name].label(name) for name in names)).subquery(FACTS)

    def coupon_uses(self, order_id: Expression) -> CouponUses:
        use = order_items.alias("coupon")
        is_use = (use.c.order_id == order_id) & (use.c.order_item_type == "coupon")
        code = func.lower(func.substr(use.c.order_item_name, 1, 200))
        return CouponUses(use, is_use, code, money(item_value(use, "discount_amount")))

    def holds(self, order_id: Expression, product_ids: Sequence[int]) -> Condition:
        item = order_items.alias("held")
        held = select(item.c.order_id).where(item.c.order_id == order_id)
        return held.where(item_number(item, "_product_id").in_(product_ids)).exists()

    def customers_of(self, order_ids: Select[Any] | Sequence[int]) -> Select[Any]:
        order = self.shop.orders("theirs")
        columns = (self._customer(order).label("customer"), func.max(order.id).label("order_id"))
        return order.select(*columns).where(order.id.in_(order_ids)).group_by("customer")

    def _sales(self, span: Span, date_basis: str) -> _Side:
        order = self._order
        is_first = order.id.in_(self._first_orders()) | (self._customer(order) == self.nobody)
        return self._orders(span, date_basis), self._of_the_order() | {
            "id": order.id,
            "parent_id": literal(0),
            "moment": order[date_basis],
            "is_returning": case((is_first, 0), else_=1),
            "seconds": seconds_between(order["date_created"], order["date_completed"]),
            "sold_in": order.id,
        }

    def _returns(self, span: Span) -> _Side:
        refund = self._refund
        return self._refunds(span), self._of_the_order() | {
            "id": refund.id,
            "parent_id": refund.parent_id,
            "moment": refund["date_created"],
            **dict.fromkeys(("is_returning", "seconds", "sold_in"), null()),
        }

    def _of_the_order(self) -> dict[str, Expression]:
        order = self._order
        return {"status": order.status, "customer": self._customer(order)}

    def _entries(self, sales: _Side, returns: _Side) -> list[_Side]:
        sold = {name: measure(self._order) for name, measure in _MEASURES.items()}
        returned = {name: self._booked(measure) for name, measure in _MEASURES.items()}
        return [
            (sales[0], sales[1] | sold | {"total": sold["booked"]}),
            (returns[0], returns[1] | returned | {"total": self._refund.amount("total")}),
        ]

    def _lines(self, sales: _Side, returns: _Side) -> list[_Side]:
        order, refund, item = self._order, self._refund, order_items.alias("line")
        quantity, net = money(item_value(item, "_qty")), self._line_net(item)
        line = {
            "item_id": item.c.order_item_id,
            "product_id": item_number(item, "_product_id"),
            "variation_id": item_number(item, "_variation_id"),
            "quantity": quantity,
            "net": net,
            "discount": literal(0),
        }

        def lines_of(side: _Side, owner: OrderRows, *conditions: Condition, **values: Expression) -> _Side:
            is_line = (item.c.order_id == owner.id) & (item.c.order_item_type == "line_item")
            return side[0].join(item, is_line).where(*conditions), side[1] | line | values

        discount = money(item_value(item, "_line_subtotal")) - money(item_value(item, "_line_total"))
        is_kept = (quantity != 0) | (net < 0) if self.shop.version >= (10, 2) else quantity != 0
        returned = {f"{kind}_id": _returned_id(item, f"_{kind}_id") for kind in ("product", "variation")}
        parts = [lines_of(sales, order, discount=discount), lines_of(returns, refund, is_kept, **returned)]
        if self.shop.splits_full_refunds:
            # A full refund that lists no items takes back what is left of each of the order's lines.
            own = order_items.alias("own")
            listed = select(own.c.order_id).where(
                own.c.order_id == refund.id, own.c.order_item_type == "line_item"
            )
            left = func.round(net + self._already_refunded(item), 6)
            unlisted = (refund.meta("_refund_type") == "full", ~listed.exists(), left != 0)
            parts.append(lines_of(returns, order, *unlisted, quantity=-quantity, net=-func.abs(left)))
        return parts

    def _taxes(self, sales: _Side, returns: _Side) -> list[_Side]:
        item = order_items.alias("tax")
        charge = {
            "tax_rate_id": item_number(item, "rate_id"),
            "order_tax": money(func.coalesce(item_value(item, "tax_amount"), 0)),
            "shipping_tax": money(func.coalesce(item_value(item, "shipping_tax_amount"), 0)),
        }
        is_tax = item.c.order_item_type == "tax"
        return [
            (rows.join(item, (item.c.order_id == values["id"]) & is_tax), values | charge)
            for rows, values in (sales, returns)
        ]

    def _first_orders(self) -> Select[Any]:
        """Each customer's oldest counted order. Its date and its id, as one text, are compared at once."""
        order = self.shop.orders("oldest")
        stamp = cast(order["date_created"], String).concat(cast(order.id + _ID_PADDING, String))
        oldest = cast(func.substr(func.min(stamp), 20), Integer) - _ID_PADDING
        firsts = order.select(oldest.label("id")).where(self.shop.is_counted(order))
        return select(firsts.group_by(self._customer(order)).subquery("firsts").c.id)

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

    def _customer(self, order: OrderRows) -> Expression:
        """From 10.2 a guest's order goes to the account with the same address; before, it stays apart."""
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
        return func.round(money(func.coalesce(item_value(item, "_line_total"), 0)), self._order.decimals)

    def _already_refunded(self, item: FromClause) -> Expression:
        earlier, returned = self.shop.orders("earlier"), order_items.alias("returned")
        rows = earlier.select(func.coalesce(func.sum(self._line_net(returned)), 0), type=REFUND)
        rows = rows.join(returned, returned.c.order_id == earlier.id).where(
            earlier.parent_id == item.c.order_id,
            cast(item_value(returned, "_refunded_item_id"), Integer) == item.c.order_item_id,
        )
        return rows.correlate(item).scalar_subquery()


def _returned_id(item: FromClause, key: str) -> Expression:
    """A return after its product was deleted has 0 for it. The line that sold it still has the id."""
    sold = order_items.alias("sold")
    original = select(item_number(sold, key)).where(
        sold.c.order_item_id == item_number(item, "_refunded_item_id")
    )
    own = item_number(item, key)
    return case((own != 0, own), else_=func.coalesce(original.correlate(item).scalar_subquery(), 0))


def comparable(text: Expression) -> Expression:
    """Tables made at different times often differ in collation, and MySQL refuses to mix their text."""
    return func.hex(func.lower(text))


def other_refunds(shop: Shop, refund: OrderRows, measure: Measure) -> Expression:
    """A sum over the other refunds of the same order."""
    other = order_rows(shop.uses_hpos, "other", refund.decimals)
    rows = other.select(func.coalesce(func.sum(measure(other)), 0), type=REFUND)
    rows = rows.where(other.parent_id == refund.parent_id, other.id != refund.id)
    return rows.correlate_except(other.source).scalar_subquery()
