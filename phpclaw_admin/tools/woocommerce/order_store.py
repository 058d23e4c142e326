"""One view of orders and refunds, whether the shop keeps them in its own tables (HPOS) or in posts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, FromClause, Integer, Select, and_, cast, func, or_, select

from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.sites.expressions import contains, money
from phpclaw_admin.sites.wordpress_tables import postmeta, posts
from phpclaw_admin.tools.woocommerce import tables
from phpclaw_admin.tools.woocommerce.sitetime import from_unix_time, unix_time

Expression = ColumnElement[Any]
Condition = ColumnElement[bool]

ORDER = "shop_order"
REFUND = "shop_order_refund"
STATUSES = (
    "pending", "processing", "on-hold", "completed", "cancelled", "refunded", "failed", "checkout-draft"
)  # fmt: skip
#: WordPress's own statuses: they have no `wc-` prefix, and WooCommerce counts them nowhere.
DISCARDED = ("trash", "auto-draft")
ADDRESS_PARTS = (
    "first_name", "last_name", "company", "address_1", "address_2", "city", "state", "postcode", "country"
)  # fmt: skip
#: Where plugins keep the number that customers see. A plugin's formatted one comes before its plain one.
NUMBER_KEYS = (
    "_order_number_formatted", "_alg_wc_full_custom_order_number", "_order_number",
    "_alg_wc_custom_order_number",
)  # fmt: skip
_NAMES = ("first_name", "last_name", "company")

#: Each field's place in HPOS, and its post meta key.
_FIELDS = {
    "currency": ("order.currency", "_order_currency"),
    "total": ("order.total_amount", "_order_total"),
    "cart_tax": ("order.tax_amount", "_order_tax"),
    "customer_id": ("order.customer_id", "_customer_user"),
    "billing_email": ("order.billing_email", "_billing_email"),
    "payment_method": ("order.payment_method", "_payment_method"),
    "payment_method_title": ("order.payment_method_title", "_payment_method_title"),
    "customer_ip": ("order.ip_address", "_customer_ip_address"),
    "customer_note": ("order.customer_note", ""),
    "transaction_id": ("order.transaction_id", "_transaction_id"),
    "date_created": ("order.date_created_gmt", ""),
    "date_paid": ("operations.date_paid_gmt", "_date_paid"),
    "date_completed": ("operations.date_completed_gmt", "_date_completed"),
    "shipping": ("operations.shipping_total_amount", "_order_shipping"),
    "shipping_tax": ("operations.shipping_tax_amount", "_order_shipping_tax"),
    "discount": ("operations.discount_total_amount", "_cart_discount"),
    "first_name": ("billing.first_name", "_billing_first_name"),
    "last_name": ("billing.last_name", "_billing_last_name"),
    "billing_phone": ("billing.phone", "_billing_phone"),
    **{
        f"{side}_{part}": (f"{side}.{part}", f"_{side}_{part}")
        for side in ("billing", "shipping")
        for part in ADDRESS_PARTS
    },
}


def stored_status(status: str) -> str:
    return status if status in DISCARDED else f"wc-{status}"


def shown_status(status: str) -> str:
    return status.removeprefix("wc-")


class OrderRows(ABC):
    """One alias of the order table. `rows["total"]` is a field; dates are in UTC."""

    id: Expression
    type: Expression
    status: Expression
    parent_id: Expression
    #: Sorts by age, along an index.
    age: Expression
    #: What to select from or join to.
    source: FromClause

    def __init__(self, decimals: int) -> None:
        self.decimals = decimals

    @abstractmethod
    def __getitem__(self, field: str) -> Expression: ...

    @abstractmethod
    def meta(self, key: str) -> Expression: ...

    @abstractmethod
    def meta_owners(self, keys: Sequence[str], test: Callable[[Expression], Condition]) -> Select[Any]:
        """The ids that have such a value under one of the keys."""

    @abstractmethod
    def mentions(self, word: str) -> Condition:
        """The word is in the email address, or in a name or company on either address."""

    @abstractmethod
    def having(self, field: str, test: Callable[[Expression], Condition]) -> Condition:
        """A condition on a field, in the form that this store answers fastest."""

    @abstractmethod
    def dated(self, field: str, start: datetime | None, end: datetime | None) -> Condition:
        """The date is from `start` and before `end`, both in UTC."""

    def select(self, *columns: Any, type: str = ORDER) -> Select[Any]:
        return select(*columns).select_from(self.source).where(self.type == type)

    def amount(self, field: str) -> Expression:
        return money(func.coalesce(self[field], 0))

    @property
    def tax(self) -> Expression:
        return func.round(self.amount("cart_tax") + self.amount("shipping_tax"), self.decimals)

    @property
    def net(self) -> Expression:
        return self.amount("total") - self.tax - self.amount("shipping")

    @property
    def customer_id(self) -> Expression:
        return cast(func.coalesce(self["customer_id"], 0), Integer)

    @property
    def number(self) -> Expression:
        """NULL unless a plugin has numbered the order."""
        return func.coalesce(*(func.nullif(self.meta(key), "") for key in NUMBER_KEYS))

    @property
    def quantity(self) -> Expression:
        items = tables.order_items.alias("item")
        return (
            select(func.coalesce(func.sum(money(item_value(items, "_qty"))), 0))
            .where(items.c.order_id == self.id, items.c.order_item_type == "line_item")
            .correlate_except(items)
            .scalar_subquery()
        )


class HposRows(OrderRows):
    def __init__(self, name: str, decimals: int) -> None:
        super().__init__(decimals)
        order = tables.orders.alias(name)
        self.id, self.type, self.status = order.c.id, order.c.type, order.c.status
        self.parent_id, self.age = order.c.parent_order_id, order.c.date_created_gmt
        self.source = self._order = order

    def __getitem__(self, field: str) -> Expression:
        place, column = _FIELDS[field][0].split(".")
        if place == "order":
            return self._order.c[column]
        part = (tables.order_operations if place == "operations" else tables.order_addresses).alias(place)
        value = select(part.c[column]).where(part.c.order_id == self.id).correlate_except(part)
        return (
            value if place == "operations" else value.where(part.c.address_type == place)
        ).scalar_subquery()

    def meta(self, key: str) -> Expression:
        return _first_value(tables.order_meta.alias("meta"), "order_id", self.id, key)

    def meta_owners(self, keys: Sequence[str], test: Callable[[Expression], Condition]) -> Select[Any]:
        meta = tables.order_meta.alias("meta").c
        return select(meta.order_id).where(meta.meta_key.in_(keys), test(meta.meta_value))

    def mentions(self, word: str) -> Condition:
        address = tables.order_addresses.alias("address").c
        named = select(address.order_id).where(or_(*(contains(address[name], word) for name in _NAMES)))
        return contains(self["billing_email"], word) | self.id.in_(named)

    def having(self, field: str, test: Callable[[Expression], Condition]) -> Condition:
        place, column = _FIELDS[field][0].split(".")
        if place != "operations":
            return test(self[field])
        operations = tables.order_operations.alias(place)
        return self.id.in_(select(operations.c.order_id).where(test(operations.c[column])))

    def dated(self, field: str, start: datetime | None, end: datetime | None) -> Condition:
        return self.having(field, lambda moment: within(moment, date_text(start), date_text(end)))


class PostRows(OrderRows):
    def __init__(self, name: str, decimals: int) -> None:
        super().__init__(decimals)
        post = posts.alias(name)
        self.id, self.type, self.status = post.c.ID, post.c.post_type, post.c.post_status
        self.parent_id, self.age = post.c.post_parent, post.c.post_date
        self.source = post
        self._columns = {"date_created": post.c.post_date_gmt, "customer_note": post.c.post_excerpt}

    def __getitem__(self, field: str) -> Expression:
        if field in self._columns:
            return self._columns[field]
        value = self.meta(_FIELDS[field][1])
        return from_unix_time(func.nullif(cast(value, Integer), 0)) if field.startswith("date_") else value

    def meta(self, key: str) -> Expression:
        return _first_value(postmeta.alias("meta"), "post_id", self.id, key)

    def having(self, field: str, test: Callable[[Expression], Condition]) -> Condition:
        return self.id.in_(self.owners(field, test))

    def owners(self, field: str, test: Callable[[Expression], Condition]) -> Select[Any]:
        return self.meta_owners([_FIELDS[field][1]], test)

    def meta_owners(self, keys: Sequence[str], test: Callable[[Expression], Condition]) -> Select[Any]:
        meta = postmeta.alias("meta").c
        return select(meta.post_id).where(meta.meta_key.in_(keys), test(meta.meta_value))

    def mentions(self, word: str) -> Condition:
        keys = ["_billing_email", *(f"_{side}_{name}" for side in ("billing", "shipping") for name in _NAMES)]
        return self.id.in_(self.meta_owners(keys, lambda value: contains(value, word)))

    def dated(self, field: str, start: datetime | None, end: datetime | None) -> Condition:
        if field != "date_created":
            first, last = unix_time(start) if start else 1, end and unix_time(end)
            return self.having(field, lambda text: within(cast(text, Integer), max(first, 1), last))
        # Only the local date has an index, and no zone is a day away from UTC.
        day = timedelta(days=1)
        return and_(
            within(self.age, date_text(start and start - day), date_text(end and end + day)),
            within(self[field], date_text(start), date_text(end)),
        )


@cache
def order_rows(uses_hpos: bool, alias: str, decimals: int) -> OrderRows:
    """The same object each time, so that conditions built apart refer to one table."""
    return (HposRows if uses_hpos else PostRows)(alias, decimals)


def item_value(items: FromClause, key: str) -> Expression:
    meta = tables.order_item_meta.alias("item_meta")
    return _first_value(meta, "order_item_id", items.c.order_item_id, key)


def item_number(items: FromClause, key: str) -> Expression:
    return cast(func.coalesce(item_value(items, key), 0), Integer)


def within(value: Expression, start: object, end: object) -> Condition:
    """From `start` and before `end`. Either may be None."""
    lower = value.is_not(None) if start is None else value >= start
    return lower if end is None else and_(lower, value < end)


def _first_value(meta: FromClause, owner: str, owner_id: Expression, key: str) -> Expression:
    found = select(meta.c.meta_value).where(meta.c[owner] == owner_id, meta.c.meta_key == key)
    return found.limit(1).correlate_except(meta).scalar_subquery()
