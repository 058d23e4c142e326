"""What the product and stock tools share: which products there are, and how they sort and count."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Select, func, select

from phpclaw_admin.sites.wordpress_tables import posts
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.listing import Query, Row
from phpclaw_admin.tools.params import Arguments
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.tools.tabletool import count_by
from phpclaw_admin.tools.woocommerce.base import (
    EDIT_POST,
    PRODUCT_BLOCKED,
    PRODUCT_BLOCKED_PREFIXES,
    ShopList,
    columns,
)
from phpclaw_admin.tools.woocommerce.order_store import Expression
from phpclaw_admin.tools.woocommerce.product_details import COMMERCIAL_KEYS, product_details
from phpclaw_admin.tools.woocommerce.tables import product_lookup

STOCK_STATUSES = ("instock", "outofstock", "onbackorder")
COMMERCIAL_COLUMNS = columns(" ".join(COMMERCIAL_KEYS), sensitive=True)
SORT_KEYS: Mapping[str, Expression] = {
    "price": product_lookup.c.min_price,
    "stock_qty": product_lookup.c.stock_quantity,
    "name": func.lower(posts.c.post_title),
    "title": func.lower(posts.c.post_title),
    "date": posts.c.post_date,
    "date_created": posts.c.post_date,
    "id": posts.c.ID,
}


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


class ProductList(ShopList):
    rows_key = "products"
    blocked = PRODUCT_BLOCKED
    blocked_prefixes = PRODUCT_BLOCKED_PREFIXES
    star_includes_sensitive = False
    admin_link = EDIT_POST

    def details(self, rows: Sequence[Row], query: Query, context: ToolContext) -> Sequence[Row]:
        return product_details(rows, query, context)

    def stock_counts(self, arguments: Arguments, context: ToolContext) -> JsonObject:
        matching = self.matching(arguments, context, without=self.aggregate_ignores or ())
        found = count_by(matching, product_lookup.c.stock_status, context)
        by_status = dict.fromkeys(STOCK_STATUSES, 0) | {status: found[status] for status in found if status}
        return {"total_products": sum(found.values()), "by_stock_status": by_status}
