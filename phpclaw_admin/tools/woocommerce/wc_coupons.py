"""Published coupons, their rules and how often each was used."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Integer, Select, cast, func, select, union_all

from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.sites.expressions import as_decimal
from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.wordpress_tables import postmeta, posts
from phpclaw_admin.tools import results as types
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import (
    PAGING,
    Column,
    Filter,
    Query,
    Row,
    columns,
    search_param,
    status_param,
)
from phpclaw_admin.tools.params import Arguments
from phpclaw_admin.tools.results import N_, JsonObject, Result
from phpclaw_admin.tools.tabletool import TableTool, count_by, directed
from phpclaw_admin.tools.woocommerce.base import EDIT_POST, ShopTool
from phpclaw_admin.tools.woocommerce.order_store import Condition, Expression
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.wordpress.keywords import occurs_in
from phpclaw_admin.tools.wordpress.stored import as_int, load_meta, meta_value
from phpclaw_admin.tools.wordpress.text import plain_text

_STATUS = status_param("status", ("all", "active", "expired"))
_LIMITS = ("usage_limit", "usage_limit_per_user")
_SWITCHES = ("free_shipping", "individual_use", "exclude_sale_items")
_BOUNDS = ("minimum_amount", "maximum_amount")
_KEYS = (
    "discount_type", "coupon_amount", "usage_count", "date_expires", "product_ids", "exclude_product_ids",
    "product_categories", "customer_email", *_LIMITS, *_SWITCHES, *_BOUNDS,
)  # fmt: skip
_MOST_USES_LISTED = 200
_YEAR_9999 = 253_370_764_800


def _is_expired(context: ToolContext) -> Condition:
    expires = cast(func.coalesce(meta_value(postmeta, posts.c.ID, "date_expires"), 0), Integer)
    return expires.between(1, int(context.now.timestamp()) - 1)


def _has_status(status: str, context: ToolContext) -> Condition | None:
    return {"active": ~_is_expired(context), "expired": _is_expired(context)}.get(_STATUS.among(status, ()))


class WcCoupons(ShopTool, TableTool):
    name = "wc_coupons"
    description = "List or count coupons with their discount, usage and expiry."
    rows_key = "coupons"
    title = N_("Coupons")
    names = "code"
    columns = (
        Column("id", type=types.ID, default=True),
        Column("code", type=types.TEXT, default=True, untrusted=True),
        Column("discount_type", type=types.STATE, default=True),
        Column("amount", type=types.MONEY(percent_if=("discount_type", "percent")), default=True),
        Column("usage_count", type=types.COUNT(N_("Times used")), default=True, total=True),
        Column("usage_limit", type=types.COUNT, default=True),
        Column("expiry_date", type=types.DATE(N_("Expires")), default=True),
        Column("expired", type=types.FLAG(good="down"), default=True),
        Column("description", type=types.TEXT, untrusted=True),
        Column("usage_limit_per_user", type=types.COUNT),
        Column("date_created", type=types.DATE(N_("Created"))),
        *columns(" ".join(_SWITCHES), types.FLAG),
        *columns(" ".join(_BOUNDS), types.MONEY),
        *columns("product_ids excluded_product_ids product_categories", types.ID),
        Column("email_restrictions", type=types.EMAIL, sensitive=True, untrusted=True),
        Column("used_by", type=types.TEXT, sensitive=True, costly=True),
    )
    fields = {
        "total_coupons": types.COUNT,
        "active": types.COUNT,
        "expired": types.COUNT,
        "scan_truncated": types.HIDDEN,
    }
    filters = (
        Filter(_STATUS, _has_status),
        Filter(
            search_param("Part of the code."), lambda text, context: occurs_in(text, [posts.c.post_title])
        ),
    )
    aggregate_ignores = PAGING
    examples = (
        Example("list our discount coupons"),
        Example("which coupons have expired?", {"status": "expired"}),
    )
    keywords = ("coupon", "discount", "voucher", "promo code", "promotion", "offer", "expired", "redeemed")
    definitions = ("Active means not past its expiry date, even if its usage limit has been reached.",)
    admin_link = EDIT_POST
    schema_facts = {"statuses": list(_STATUS.values)}

    def columns_for(self, arguments: Arguments, context: ToolContext) -> list[Column]:
        """Only its type says whether an amount is money or a percentage."""
        names = [column.name for column in super().columns_for(arguments, context)]
        return self.choose_columns([*names, "discount_type"] if "amount" in names else names)

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        post = posts.c
        rows = select(post.ID, post.post_title, post.post_excerpt, post.post_date)
        return rows.where(post.post_type == "shop_coupon", post.post_status == "publish")

    def ordering(self, arguments: Arguments, context: ToolContext) -> Sequence[Expression]:
        return directed("DESC", posts.c.post_date, posts.c.ID)

    def details(self, rows: Sequence[Row], query: Query, context: ToolContext) -> Sequence[Row]:
        ids = [row["ID"] for row in rows]
        meta = load_meta(context.db, postmeta, ids, _KEYS)
        users = _users(ids, context) if query.wants("used_by") else {}
        return [
            _coupon(row, meta[row["ID"]], context) | {"used_by": users.get(row["ID"], [])} for row in rows
        ]

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        return {
            "status_filter": query.arguments["status"],
            "usage_source": "coupon_meta",
            "currency": Shop(context.db).currency,
        }

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        found = count_by(self.matching(arguments, context, without=["status"]), _is_expired(context), context)
        active, expired = found.get(False, 0), found.get(True, 0)
        return Result(
            {"total_coupons": active + expired, "active": active, "expired": expired, "scan_truncated": False}
        )


def _coupon(row: Row, meta: Mapping[str, str], context: ToolContext) -> JsonObject:
    seconds = min(max(as_int(meta.get("date_expires")), 0), _YEAR_9999)
    expires = datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    return {
        "id": row["ID"],
        "code": row["post_title"].lower(),
        "discount_type": meta.get("discount_type") or "fixed_cart",
        "amount": meta.get("coupon_amount") or "0",
        "usage_count": as_int(meta.get("usage_count")),
        "expiry_date": str(context.site_time(expires).date()) if seconds else "never",
        "expired": bool(seconds) and expires < context.now,
        "description": plain_text(row["post_excerpt"], 300),
        "date_created": date_text(row["post_date"]),
        "product_ids": _ids(meta.get("product_ids", "").split(",")),
        "excluded_product_ids": _ids(meta.get("exclude_product_ids", "").split(",")),
        "product_categories": _ids(php_array(meta.get("product_categories")).values()),
        "email_restrictions": [str(email) for email in php_array(meta.get("customer_email")).values()],
        **{name: as_int(meta.get(name)) or "unlimited" for name in _LIMITS},
        **{name: meta.get(name) == "yes" for name in _SWITCHES},
        **{name: meta[name] if as_decimal(meta.get(name)) else "n/a" for name in _BOUNDS},
    }


def _ids(values: Iterable[object]) -> list[int]:
    return list(filter(None, map(as_int, values)))


def _users(ids: Sequence[int], context: ToolContext) -> dict[int, list[str]]:
    """The user id or guest email of each coupon's first uses. A popular coupon has a row for every order."""
    meta = postmeta.c
    uses = select(meta.post_id, meta.meta_value).where(meta.meta_key == "_used_by").order_by(meta.meta_id)
    firsts = (
        select(uses.where(meta.post_id == coupon).limit(_MOST_USES_LISTED).subquery()) for coupon in ids
    )
    users = defaultdict(list)
    for row in context.db.rows(union_all(*firsts)):
        users[row["post_id"]].append(row["meta_value"] or "")
    return users
