"""What the product and stock tools share: which products there are, and how they sort and count."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from sqlalchemy import Select, case, func, select

from phpclaw_admin.sites.expressions import money
from phpclaw_admin.sites.wordpress_tables import postmeta, posts
from phpclaw_admin.tools import results as types
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.listing import Column, Query, Row
from phpclaw_admin.tools.params import Arguments, OpenChoice
from phpclaw_admin.tools.results import N_, Fields, JsonObject, breakdown
from phpclaw_admin.tools.tabletool import TableTool, count_by
from phpclaw_admin.tools.woocommerce.base import EDIT_POST, ShopTool
from phpclaw_admin.tools.woocommerce.order_store import Condition, Expression
from phpclaw_admin.tools.woocommerce.product_details import COMMERCIAL_KEYS, kept_stock, product_details
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.wordpress.stored import meta_value

STOCK_STATUSES = ("instock", "outofstock", "onbackorder")
_TYPES = {
    **dict.fromkeys(("id", "parent_id", "translation_of"), types.ID),
    **dict.fromkeys(("price", "regular_price", "sale_price", "cost_of_goods"), types.MONEY),
    **dict.fromkeys(("type", "status", "catalog_visibility", "backorders"), types.STATE),
    **dict.fromkeys(("on_sale", "manage_stock"), types.FLAG),
    **dict.fromkeys(("total_variation_stock", "low_stock_amount", "average_rating"), types.QUANTITY),
    "stock_status": types.STATE(N_("Stock")),
    "stock_qty": types.QUANTITY(N_("In stock")),
    "shares_stock": types.FLAG(N_("Shared")),
    "low_stock": types.FLAG(good="down"),
    "date_created": types.DATE(N_("Created")),
    "permalink": types.LINK,
    "total_sales": types.QUANTITY(N_("Items sold")),
    "variation_count": types.COUNT(N_("Variations")),
    "review_count": types.COUNT(N_("Reviews")),
}
_stored = partial(meta_value, postmeta, posts.c.ID)
# From the product's own meta, which is what the shop sells by. Imports leave its lookup table behind.
PRICE = money(func.nullif(_stored("_price"), ""))
SKU = func.coalesce(_stored("_sku"), "")
STOCK = kept_stock(posts.c.ID)
STOCK_STATUS = func.coalesce(func.nullif(_stored("_stock_status"), ""), "instock")
#: A negative level is owed to customers, and takes nothing from the other shelves.
ON_HAND = case((STOCK > 0, STOCK), (STOCK <= 0, 0))
SORT_KEYS: Mapping[str, Expression] = {
    "price": PRICE,
    "stock_qty": STOCK,
    "name": func.lower(posts.c.post_title),
    "title": func.lower(posts.c.post_title),
    "date": posts.c.post_date,
    "date_created": posts.c.post_date,
    "id": posts.c.ID,
}


def product_columns(names: str, **flags: Any) -> list[Column]:
    return [
        Column(name, type=_TYPES.get(name, types.TEXT), sort=SORT_KEYS.get(name), **flags)
        for name in names.split()
    ]


COMMERCIAL_COLUMNS = product_columns(" ".join(COMMERCIAL_KEYS), sensitive=True)


def products(*, variations: bool = False, private: bool = False) -> Select[Any]:
    post = posts.c
    rows = select(
        post.ID, post.post_title, post.post_type, post.post_status, post.post_parent, post.post_date
    )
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


def has_stock_status(param: OpenChoice, status: str, context: ToolContext) -> Condition:
    if status not in param.values:
        used = select(postmeta.c.meta_value).where(postmeta.c.meta_key == "_stock_status").distinct()
        status = param.among(
            status, sorted(filter(None, (row["meta_value"] for row in context.db.rows(used))))
        )
    return STOCK_STATUS == status  # noqa: SIM300


class ProductList(ShopTool, TableTool):
    rows_key = "products"
    names = "name"
    fields: Fields = {"total_products": types.COUNT(N_("Products")), "by_stock_status": breakdown()}
    admin_link = EDIT_POST

    @abstractmethod
    def has_variations(self, arguments: Arguments) -> bool: ...

    def columns_for(self, arguments: Arguments, context: ToolContext) -> list[Column]:
        names = [column.name for column in super().columns_for(arguments, context)]
        may_share = self.has_variations(arguments) and arguments.get("filter") != "lowstock"
        if may_share and "stock_qty" in names and "shares_stock" not in names:
            names.insert(names.index("stock_qty") + 1, "shares_stock")
        return self.choose_columns(names)

    def details(self, rows: Sequence[Row], query: Query, context: ToolContext) -> Sequence[Row]:
        return product_details(rows, query, context)

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        return {"source": "wc_product_api", "currency": Shop(context.db).currency}

    def stock_counts(self, arguments: Arguments, context: ToolContext) -> JsonObject:
        matching = self.matching(arguments, context, without=self.aggregate_ignores or ())
        found = count_by(matching, STOCK_STATUS, context)
        by_status = dict.fromkeys(STOCK_STATUSES, 0) | found
        return {"total_products": sum(found.values()), "by_stock_status": by_status}
