"""Orders, from whichever store the shop has made authoritative."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Select, select

from phpclaw_admin.caller import READ_PERSONAL_DATA
from phpclaw_admin.sites.dates import local_to_utc
from phpclaw_admin.sites.wordpress_tables import posts
from phpclaw_admin.tools import results as types
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import PAGING, Column, Filter, Query, Row, Sort, columns, search_param
from phpclaw_admin.tools.params import Arguments, Integer, Moment, OpenChoice, Text
from phpclaw_admin.tools.results import N_, Field, JsonObject, Result, Shape, ToolError, breakdown, table
from phpclaw_admin.tools.tabletool import TableTool, count_by
from phpclaw_admin.tools.woocommerce.base import EDIT_POST, ShopTool, whole_email
from phpclaw_admin.tools.woocommerce.order_details import order_details, order_value
from phpclaw_admin.tools.woocommerce.order_search import (
    explain_no_orders,
    found_by,
    has_own_numbers,
    paid_with,
    warn_if_ambiguous,
)
from phpclaw_admin.tools.woocommerce.order_store import (
    DISCARDED,
    STATUSES,
    Condition,
    OrderRows,
    shown_status,
    stored_status,
)
from phpclaw_admin.tools.woocommerce.sales.selection import DATE_BASIS, WHERE, order_ids
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import order_item_meta, order_items
from phpclaw_admin.tools.woocommerce.translations import in_every_language

_BASES = {"date_paid": "paid", "date_created": "placed", "date_completed": "completed"}
_BASIS_WORDS = {"paid": N_("by date paid"), "completed": N_("by date completed")}
_THEIR_OWN: dict[str, Any] = {"sensitive": True, "untrusted": True}
_LINE = {"name": types.TEXT, "product_id": types.ID, "variation_id": types.ID, "quantity": types.QUANTITY}
_LINE |= dict.fromkeys(("subtotal", "total", "tax"), types.MONEY)
_REFUND = {"id": types.ID, "date": types.DATE, "amount": types.MONEY, "reason": types.TEXT}


@dataclass(frozen=True, kw_only=True)
class _Status(OpenChoice):
    def parse(self, value: Any) -> str:
        return super().parse(shown_status(str(value).strip().lower()))


_STATUS = _Status(
    "status",
    values=("all", *STATUSES),
    default="all",
    aliases={"canceled": "cancelled", "pending-payment": "pending", "trash": "trash"},
    error="INVALID_STATUS",
    error_key="valid_statuses",
)


def _stored(name: str, type: Field, **flags: Any) -> Column:
    """A column that the database can sort by and add up."""
    return Column(name, type=type, sort=lambda context: order_value(Shop(context.db), name), **flags)


def _either_address(*parts: str) -> list[str]:
    return [f"{side}_{part}" for side in ("billing", "shipping") for part in parts]


def _is_analysed(arguments: Arguments) -> bool:
    """It asks for the orders behind a figure of wc_analyze."""
    return not arguments.given.isdisjoint(("where", "date_basis"))


def _orders(context: ToolContext) -> OrderRows:
    return Shop(context.db).orders()


def _utc(moment: datetime, context: ToolContext) -> datetime:
    if moment.tzinfo:
        return moment.astimezone(UTC).replace(tzinfo=None)
    return local_to_utc(moment, context.profile.timezone)


def _has_status(status: str, context: ToolContext) -> Condition | None:
    if status == "all":
        return None
    if status in (*STATUSES, "trash"):
        return _orders(context).status == stored_status(status)
    status = _STATUS.among(status, Shop(context.db).statuses())
    return _orders(context).status.in_((f"wc-{status}", status))


def _billed_to(email: str, context: ToolContext) -> Condition:
    return Shop(context.db).billed_to(whole_email(email, "customer_email"))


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
    ids = [str(each) for each in in_every_language(context.db, product_id)]
    holding = lines.where(meta.meta_key == key, meta.meta_value.in_(ids))
    # As a table of its own it is read once; MariaDB would otherwise search the items of every order.
    return _orders(context).id.in_(select(holding.distinct().subquery("holding")))


class WcGetOrders(ShopTool, TableTool):
    name = "wc_get_orders"
    description = (
        "List or count WooCommerce orders, newest first. For sales totals use wc_report. "
        "Extra columns: line_items, customer_name, shipping_address, notes, refunds, billing_email."
    )
    rows_key = "orders"
    default_limit = 10
    title = N_("Orders")
    names = "id"
    columns = (
        _stored("id", types.ID, default=True),
        Column("number", type=types.ID(N_("Order number")), costly=True),
        _stored("status", types.STATE, default=True),
        _stored("total", types.MONEY, default=True, total=True),
        _stored("currency", types.CURRENCY(hidden=True), default=True),
        _stored("date_created", types.DATE(N_("Created")), default=True),
        _stored("date_paid", types.DATE(N_("Paid"))),
        _stored("payment_method_title", types.TEXT(N_("Paid by"))),
        _stored("customer_id", types.ID),
        _stored("billing_email", types.EMAIL, sensitive=True),
        _stored("billing_phone", types.PHONE, **_THEIR_OWN),
        *(_stored(name, types.TEXT, **_THEIR_OWN) for name in _either_address("city", "country")),
        _stored("customer_ip", types.IP, **_THEIR_OWN),
        _stored("date_completed", types.DATE(N_("Completed"))),
        _stored("payment_method", types.TEXT),
        *(_stored(name, types.MONEY, total=True) for name in ("tax", "shipping", "discount")),
        _stored("item_count", types.QUANTITY(N_("Items")), costly=True, total=True),
        Column("line_items", type=table(_LINE, by="name"), costly=True),
        *columns("coupon_codes shipping_method", types.TEXT, costly=True),
        _stored("refunded", types.MONEY, costly=True, total=True),
        Column("refunds", type=table(_REFUND), costly=True),
        Column("customer_name", type=types.NAME(N_("Customer")), costly=True, **_THEIR_OWN),
        *columns("billing_address shipping_address", types.ADDRESS, costly=True, **_THEIR_OWN),
        *(_stored(name, types.TEXT, costly=True, **_THEIR_OWN) for name in _either_address("state")),
        *(_stored(name, types.ADDRESS, costly=True, **_THEIR_OWN) for name in _either_address("postcode")),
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
        Filter(_STATUS, _has_status),
        Filter(search_param("An order number, a name, or part of an email address."), found_by),
        Filter(
            Integer("order_id", "A row's id. For an order number use search.", minimum=1),
            lambda order_id, context: _orders(context).id == order_id,
        ),
        Filter(
            Integer("customer_id", minimum=1),
            lambda user_id, context: Shop(context.db).placed_by(user_id),
        ),
        Filter(Text("customer_email"), _billed_to, sensitive=True),
        Filter(Integer("product_id", minimum=1), _has_product),
        Filter(
            Text("payment_method", "Such as cod, bacs, stripe."),
            lambda method, context: paid_with(method, Shop(context.db)),
        ),
        Filter(Moment("date_from", "YYYY-MM-DD."), _placed_from),
        Filter(Moment("date_to", "Inclusive.", end_of_day=True), _placed_until),
    )
    narrow_filters = ("product_id", "search")
    options = (replace(WHERE, advertised=False), replace(DATE_BASIS, advertised=False))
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
        "Totals are before refunds. Their sum takes every order listed, paid or not, so it is not sales.",
    )
    # With HPOS, WooCommerce redirects this address to its own order screen.
    admin_link = EDIT_POST
    schema_facts = {"statuses": ["all", *STATUSES]}

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        orders = _orders(context)
        rows = orders.select(orders.id.label("id"))
        if _is_analysed(arguments):
            return rows.where(orders.id.in_(order_ids(arguments, context)))
        if arguments["status"] != "all" or arguments["order_id"] or arguments["aggregate"]:
            return rows
        return rows.where(orders.status.not_in(DISCARDED))

    def matching(
        self, arguments: Arguments, context: ToolContext, *, without: Sequence[str] = ()
    ) -> Select[Any]:
        first, last = arguments["date_from"], arguments["date_to"]
        if _is_analysed(arguments):
            without = (*without, "date_from", "date_to")
        elif first and last and _utc(first, context) > _utc(last, context):
            raise ToolError("INVALID_DATE", "date_from must not be after date_to.")
        return super().matching(arguments, context, without=without)

    def columns_for(self, arguments: Arguments, context: ToolContext) -> list[Column]:
        chosen = super().columns_for(arguments, context)
        names = [column.name for column in chosen]
        if "id" in names and "number" not in names and has_own_numbers(Shop(context.db)):
            names.insert(names.index("id") + 1, "number")
        if arguments["search"] and not arguments["columns"] and context.caller.can(READ_PERSONAL_DATA):
            names += ["customer_name", "billing_email"]
        if any(column.type.type == "money" or column.name in ("line_items", "refunds") for column in chosen):
            names.append("currency")
        return self.choose_columns(names)

    def details(self, rows: Sequence[Row], query: Query, context: ToolContext) -> Sequence[Row]:
        wanted = [column.name for column in query.columns]
        return order_details(Shop(context.db), [row["id"] for row in rows], wanted)

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        result, shop = super().read(arguments, context), Shop(context.db)
        found = result.meta.get("total") or result.data.get("total_orders")
        if not found:
            explain_no_orders(result, arguments, shop)
        if asked := arguments["search"] or arguments["order_id"]:
            warn_if_ambiguous(result, shop, str(asked), found=bool(found))
        if _is_analysed(arguments):
            result.meta["date_basis"] = arguments["date_basis"] or _BASES[shop.date_basis]
            rule = "These orders, or their refunds, are what the sales figures count on these dates."
        else:
            rule = (
                "Dates filter on when the order was placed, in site time. Orders in the trash are left out, "
                "unless asked for by id or with the status trash."
            )
        result.definitions.insert(0, rule)
        return result

    def shape_of(self, result: Result) -> Shape:
        shape = super().shape_of(result)
        basis = _BASIS_WORDS.get(result.meta.get("date_basis", "")) if shape.period else None
        return replace(shape, basis=basis) if basis else shape

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        return {"order_storage": Shop(context.db).order_storage}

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
