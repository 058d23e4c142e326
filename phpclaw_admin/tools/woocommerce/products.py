"""What the product and stock tools share: which products there are, and how they sort and count."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Select, func, select

from phpclaw_admin.sites.wordpress_tables import posts
from phpclaw_admin.tools import results as types
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.listing import Column, Query, Row
from phpclaw_admin.tools.params import Arguments
from phpclaw_admin.tools.results import N_, JsonObject, breakdown
from phpclaw_admin.tools.tabletool import TableTool, count_by
from phpclaw_admin.tools.woocommerce.base import EDIT_POST, ShopTool
from phpclaw_admin.tools.woocommerce.order_store import Expression
from phpclaw_admin.tools.woocommerce.product_details import COMMERCIAL_KEYS, product_details
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import product_lookup

STOCK_STATUSES = ("instock", "outofstock", "onbackorder")
_TYPES = {
    **dict.fromkeys(("id", "parent_id"), types.ID),
    **dict.fromkeys(("price", "regular_price", "sale_price", "cost_of_goods"), types.MONEY),
    **dict.fromkeys(("type", "status", "catalog_visibility", "backorders"), types.STATE),
    **dict.fromkeys(("on_sale", "manage_stock"), types.FLAG),
    **dict.fromkeys(("total_variation_stock", "low_stock_amount", "average_rating"), types.QUANTITY),
    "stock_status": types.STATE(N_("Stock")),
    "stock_qty": types.QUANTITY(N_("In stock")),
    "low_stock": types.FLAG(good="down"),
    "date_created": types.DATE(N_("Created")),
    "permalink": types.LINK,
    "total_sales": types.QUANTITY(N_("Items sold")),
    "variation_count": types.COUNT(N_("Variations")),
    "review_count": types.COUNT(N_("Reviews")),
}
SORT_KEYS: Mapping[str, Expression] = {
    "price": product_lookup.c.min_price,
    "stock_qty": product_lookup.c.stock_quantity,
    "name": func.lower(posts.c.post_title),
    "title": func.lower(posts.c.post_title),
    "date": posts.c.post_date,
    "date_created": posts.c.post_date,
    "id": posts.c.ID,
}


def product_columns(names: str, **flags: Any) -> list[Column]:
    return [Column(name, type=_TYPES.get(name, types.TEXT), **flags) for name in names.split()]


COMMERCIAL_COLUMNS = product_columns(" ".join(COMMERCIAL_KEYS), sensitive=True)


def products(*, variations: bool = False, private: bool = False) -> Select[Any]:
    """Published products, joined to the lookup table by which WooCommerce itself filters and sorts."""
    post = posts.c
    rows = select(
        post.ID, post.post_title, post.post_type, post.post_status, post.post_parent, post.post_date
    )
    rows = rows.select_from(posts.outerjoin(product_lookup, product_lookup.c.product_id == post.ID))
    rows = rows.where(post.post_status.in_(["publish", "private"] if private else ["publish"]))
    if not variations:
        return rows.where(post.post_type == "product")
    rows = rows.where(post.post_type.in_(["product", "product_variation"]))
    if private:
        return rows
    # A variation stays published while its product is a draft.
    parent = posts.alias("parent")
    parent_status = select(parent.c.post_status).where(post.post_parent == parent.c.ID).scalar_subquery()
    return rows.where((post.post_type == "product") | (parent_status == "publish"))


class ProductList(ShopTool, TableTool):
    rows_key = "products"
    names = "name"
    fields = {
        "total_products": types.COUNT(N_("Products")),
        "low_stock_count": types.COUNT(N_("Low stock"), good="down"),
        "low_stock_threshold": types.QUANTITY(minor=True),
        "by_stock_status": breakdown(),
    }
    admin_link = EDIT_POST

    def details(self, rows: Sequence[Row], query: Query, context: ToolContext) -> Sequence[Row]:
        return product_details(rows, query, context)

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        return {"source": "wc_product_api", "currency": Shop(context.db).currency}

    def stock_counts(self, arguments: Arguments, context: ToolContext) -> JsonObject:
        matching = self.matching(arguments, context, without=self.aggregate_ignores or ())
        found = count_by(matching, product_lookup.c.stock_status, context)
        by_status = dict.fromkeys(STOCK_STATUSES, 0) | {status: found[status] for status in found if status}
        return {"total_products": sum(found.values()), "by_stock_status": by_status}
