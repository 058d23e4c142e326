"""Stock levels, and what is running low by the rule of WooCommerce's own stock report."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Integer, Select, and_, cast, func

from phpclaw_admin.caller import READ_UNPUBLISHED
from phpclaw_admin.sites.wordpress_tables import postmeta, posts
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import PAGING, Filter, Query, Row, Sort
from phpclaw_admin.tools.params import Arguments, Choice, Flag
from phpclaw_admin.tools.results import N_, JsonObject, Result
from phpclaw_admin.tools.tabletool import count_rows
from phpclaw_admin.tools.woocommerce import products as catalogue
from phpclaw_admin.tools.woocommerce.order_store import Condition
from phpclaw_admin.tools.woocommerce.products import STOCK_STATUSES, ProductList, product_columns
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import product_lookup
from phpclaw_admin.tools.wordpress.stored import meta_value

_FILTERS = ("all", *STOCK_STATUSES, "lowstock")
#: These list what the stock report lists, so variations and private products too.
_SHORTAGES = ("lowstock", "outofstock", "onbackorder")


def _is_stocked(level: str, context: ToolContext) -> Condition | None:
    if level == "lowstock":
        return _is_low(context)
    return None if level == "all" else product_lookup.c.stock_status == level


def _is_low(context: ToolContext) -> Condition:
    shop, lookup = Shop(context.db), product_lookup.c
    own_threshold = cast(func.nullif(meta_value(postmeta, posts.c.ID, "_low_stock_amount"), ""), Integer)
    return and_(
        lookup.stock_status == "instock",
        lookup.stock_quantity > shop.no_stock_amount,
        lookup.stock_quantity <= func.coalesce(own_threshold, shop.low_stock_amount),
    )


def _as_in_stock_report(context: ToolContext) -> Select[Any]:
    return catalogue.products(variations=True, private=context.caller.can(READ_UNPUBLISHED))


class WcStock(ProductList):
    name = "wc_stock"
    description = "Stock levels: which products and variations are low, out of stock or on backorder."
    title = N_("Stock")
    columns = (
        *product_columns("id name sku stock_status stock_qty manage_stock low_stock", default=True),
        *product_columns("type backorders price parent_id low_stock_amount"),
        *catalogue.COMMERCIAL_COLUMNS,
        *product_columns("total_variation_stock variation_count", costly=True),
    )
    filters = (
        Filter(
            Choice(
                "filter", values=_FILTERS, default="all", error="INVALID_FILTER", error_key="valid_filters"
            ),
            _is_stocked,
        ),
    )
    options = (Flag("include_variations"),)
    sort = Sort(
        "name", "ASC", {name: catalogue.SORT_KEYS[name] for name in ("stock_qty", "price", "name", "id")}
    )
    aggregate_ignores = (*PAGING, "filter")
    examples = (
        Example("show me our current stock levels"),
        Example(
            "what is running low?",
            {"filter": "lowstock"},
            also=("what is low on stock?", "which products are running low?", "what should we reorder?"),
        ),
        Example(
            "what is out of stock?",
            {"filter": "outofstock"},
            also=("which products are out of stock?", "what is sold out?"),
        ),
    )
    keywords = (
        "stock", "inventory", "running low", "running out", "sold out", "out of stock", "backorder",
        "restock", "reorder", "replenish", "how many left", "units", "warehouse", "available", "quantity",
    )  # fmt: skip
    definitions = (
        "Low stock is as in WooCommerce's stock report: in stock, above the out-of-stock threshold, and at "
        "or below the product's own low-stock threshold, or the shop's if it has none.",
        "Low, out-of-stock and backordered lists include variations.",
    )
    schema_facts = {"stock_filters": list(_FILTERS)}

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        variations = arguments["include_variations"]
        if arguments["filter"] in _SHORTAGES and variations is not False and not arguments["aggregate"]:
            return _as_in_stock_report(context)
        return catalogue.products(variations=bool(variations))

    def details(self, rows: Sequence[Row], query: Query, context: ToolContext) -> Sequence[Row]:
        return [{**row, "sku": row["sku"] or "n/a"} for row in super().details(rows, query, context)]

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        own = {"filter": query.arguments["filter"], "low_stock_threshold": Shop(context.db).low_stock_amount}
        return own | super().page_meta(query, rows, context)

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        threshold = {"low_stock_threshold": Shop(context.db).low_stock_amount}
        low = count_rows(_as_in_stock_report(context).where(_is_low(context)), context)
        return Result(self.stock_counts(arguments, context) | threshold | {"low_stock_count": low})
