"""Orders, from whichever store the shop has made authoritative."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Select, select

from phpclaw_admin.sites.dates import local_to_utc
from phpclaw_admin.sites.expressions import contains
from phpclaw_admin.sites.wordpress_tables import posts
from phpclaw_admin.tools import results as types
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import PAGING, Column, Filter, Query, Row, Sort, columns
from phpclaw_admin.tools.params import Arguments, Choice, Integer, Moment, Text
from phpclaw_admin.tools.results import N_, JsonObject, Result, ToolError, breakdown, table
from phpclaw_admin.tools.tabletool import TableTool, count_by
from phpclaw_admin.tools.woocommerce import order_store
from phpclaw_admin.tools.woocommerce.base import EDIT_POST, ShopTool, equals_any_case
from phpclaw_admin.tools.woocommerce.order_details import order_details
from phpclaw_admin.tools.woocommerce.order_store import (
    DISCARDED,
    STATUSES,
    Condition,
    OrderRows,
    shown_status,
)
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import order_item_meta, order_items

_THEIR_OWN: dict[str, Any] = {"sensitive": True, "untrusted": True}
_LINE = {"name": types.TEXT, "product_id": types.ID, "variation_id": types.ID, "quantity": types.QUANTITY}
_LINE |= dict.fromkeys(("subtotal", "total", "tax"), types.MONEY)


@dataclass(frozen=True, kw_only=True)
class _Status(Choice):
    """Plugins add statuses, so only the shop can say whether one is unknown."""

    def parse(self, value: Any) -> str:
        spelled = shown_status(str(value).strip().lower()).replace(" ", "-")[:100]
        respelled = {"on_hold": "on-hold", "canceled": "cancelled", "pending-payment": "pending"}
        return respelled.get(spelled, spelled or "all")


def _orders(context: ToolContext) -> OrderRows:
    return Shop(context.db).orders()


def _utc(moment: datetime, context: ToolContext) -> datetime:
    if moment.tzinfo:
        return moment.astimezone(UTC).replace(tzinfo=None)
    return local_to_utc(moment, context.profile.timezone)


def _has_status(status: str, context: ToolContext) -> Condition | None:
    if status == "all":
        return None
    if status not in (*STATUSES, "trash") and status not in (known := Shop(context.db).statuses()):
        valid = ["all", *known]
        raise ToolError("INVALID_STATUS", f"status must be one of {', '.join(valid)}.", valid_statuses=valid)
    return _orders(context).status == order_store.stored_status(status)


def _placed_from(moment: datetime, context: ToolContext) -> Condition:
    return _orders(context).dated("date_created", _utc(moment, context), None)


def _placed_until(moment: datetime, context: ToolContext) -> Condition:
    return _orders(context).dated("date_created", None, _utc(moment + timedelta(seconds=1), context))


def _has_product(product_id: int, context: ToolContext) -> Condition:
    post_type = context.db.scalar(select(posts.c.post_type).where(posts.c["ID"] == product_id))
    key, meta = "_variation_id" if post_type == "product_variation" else "_product_id", order_item_meta.c
    lines = select(order_items.c.order_id).join(
        order_item_meta, meta.order_item_id == order_items.c.order_item_id
    )
    holding = lines.where(meta.meta_key == key, meta.meta_value == str(product_id))
    # As a table of its own it is read once; MariaDB would otherwise search the items of every order.
    return _orders(context).id.in_(select(holding.distinct().subquery("holding")))


def _paid_with(method: str, context: ToolContext) -> Condition:
    orders = _orders(context)
    by_id = orders.having("payment_method", lambda value: equals_any_case(value, method, context.db))
    return by_id | orders.having("payment_method_title", lambda title: contains(title, method))


class WcGetOrders(ShopTool, TableTool):
    name = "wc_get_orders"
    description = (
        "List or count WooCommerce orders, newest first. For sales totals use wc_report. "
        "Extra columns: line_items, customer_name, notes, refunds, billing_email."
    )
    rows_key = "orders"
    default_limit = 10
    title = N_("Orders")
    names = "id"
    columns = (
        Column("id", type=types.ID, default=True),
        Column("status", type=types.STATE, default=True),
        Column("total", type=types.MONEY, default=True),
        Column("currency", type=types.CURRENCY(hidden=True), default=True),
        Column("date_created", type=types.DATE(N_("Created")), default=True),
        Column("date_paid", type=types.DATE(N_("Paid"))),
        Column("payment_method_title", type=types.TEXT(N_("Paid by"))),
        Column("customer_id", type=types.ID),
        Column("billing_email", type=types.EMAIL, sensitive=True),
        Column("billing_phone", type=types.PHONE, **_THEIR_OWN),
        *columns("billing_city billing_country shipping_city shipping_country", types.TEXT, **_THEIR_OWN),
        Column("customer_ip", type=types.IP, **_THEIR_OWN),
        Column("date_completed", type=types.DATE(N_("Completed"))),
        Column("payment_method", type=types.TEXT),
        *columns("tax shipping discount", types.MONEY),
        Column("item_count", type=types.QUANTITY(N_("Items")), costly=True),
        Column("line_items", type=table(_LINE, by="name"), costly=True),
        *columns("coupon_codes shipping_method", types.TEXT, costly=True),
        Column("refunded", type=types.MONEY, costly=True),
        Column(
            "refunds",
            type=table({"id": types.ID, "date": types.DATE, "amount": types.MONEY, "reason": types.TEXT}),
            costly=True,
        ),
        Column("customer_name", type=types.NAME(N_("Customer")), costly=True, **_THEIR_OWN),
        Column("customer_note", type=types.TEXT, costly=True, **_THEIR_OWN),
        Column("notes", type=table({"date": types.DATE, "text": types.TEXT}), costly=True, **_THEIR_OWN),
    )
    fields = {
        "total_orders": types.COUNT(N_("Orders")),
        "by_status": breakdown(),
        "in_trash": types.COUNT(minor=True),
        "order_storage": types.HIDDEN,
    }
    filters = (
        Filter(
            _Status("status", values=("all", *STATUSES), default="all", error="INVALID_STATUS"), _has_status
        ),
        Filter(Integer("order_id", minimum=1), lambda order_id, context: _orders(context).id == order_id),
        Filter(Integer("customer_id", minimum=1), lambda user, context: Shop(context.db).placed_by(user)),
        Filter(
            Text("customer_email"), lambda email, context: Shop(context.db).billed_to(email), sensitive=True
        ),
        Filter(Integer("product_id", minimum=1), _has_product),
        Filter(Text("payment_method", "Such as cod, bacs, stripe."), _paid_with),
        Filter(Moment("date_from", "YYYY-MM-DD."), _placed_from),
        Filter(Moment("date_to", "Inclusive.", end_of_day=True), _placed_until),
    )
    narrow_filters = ("product_id",)
    sort = Sort(
        "date",
        keys={
            "total": lambda context: _orders(context).amount("total"),
            **dict.fromkeys(("date", "date_created"), lambda context: _orders(context).age),
            "date_paid": lambda context: _orders(context)["date_paid"],
            "id": lambda context: _orders(context).id,
            "status": lambda context: _orders(context).status,
        },
    )
    period_params = ("date_from", "date_to")
    basis = N_("by date placed")
    aggregate_ignores = (*PAGING, "status", "customer_id")
    examples = (
        Example("show me the latest orders", also=("recent orders", "newest orders")),
        Example("which orders are waiting to be shipped?", {"status": "processing", "orderby": "date"}),
        Example("how many orders do we have in each status?", {"aggregate": True}),
        Example("what are our largest orders?", {"status": "completed", "orderby": "total", "order": "DESC"}),
    )
    keywords = (
        "order", "purchase", "bought", "ordered", "checkout", "unpaid", "pending payment", "on hold",
        "processing", "failed", "cancelled", "refunded", "to ship", "fulfil", "dispatch", "invoice",
        "order number", "order notes", "cash on delivery", "bank transfer", "paid with", "stuck",
    )  # fmt: skip
    definitions = (
        "Dates filter on when the order was placed, in site time. Totals are before refunds.",
        "Orders in the trash are left out, unless asked for by id or with the status trash.",
    )
    # With HPOS, WooCommerce redirects this address to its own order screen.
    admin_link = EDIT_POST
    schema_facts = {"statuses": ["all", *STATUSES]}

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        orders = _orders(context)
        rows = orders.select(orders.id.label("id"))
        if arguments["status"] != "all" or arguments["order_id"] or arguments["aggregate"]:
            return rows
        return rows.where(orders.status.not_in(DISCARDED))

    def details(self, rows: Sequence[Row], query: Query, context: ToolContext) -> Sequence[Row]:
        wanted = ["currency", *(column.name for column in query.columns)]
        return order_details(Shop(context.db), [row["id"] for row in rows], wanted)

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        codes = {row.get("currency") for row in rows}
        currency = {"currency": codes.pop()} if len(codes) == 1 else {}
        return {"order_storage": Shop(context.db).order_storage, **currency}

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        shop = Shop(context.db)
        matching = self.matching(arguments, context, without=self.aggregate_ignores)
        found = count_by(matching, shop.orders().status, context)
        by_status = dict.fromkeys(STATUSES, 0) | {
            shown_status(status or ""): count for status, count in found.items() if status not in DISCARDED
        }
        data = {
            "total_orders": sum(by_status.values()),
            "by_status": by_status,
            "in_trash": found.get("trash", 0),
        }
        return Result(data | {"order_storage": shop.order_storage}, {"order_storage": shop.order_storage})
