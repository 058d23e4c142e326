"""The published catalogue."""

from typing import Any

from sqlalchemy import Select, and_, or_, select

from phpclaw_admin.sites.expressions import contains
from phpclaw_admin.sites.wordpress_tables import posts, term_relationships, term_taxonomy, terms
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.cleaning import decode_entities
from phpclaw_admin.tools.listing import PAGING, Filter, Sort, search_param
from phpclaw_admin.tools.params import Arguments, Choice, Flag, Integer, Text
from phpclaw_admin.tools.results import N_, Result, ToolError
from phpclaw_admin.tools.woocommerce import products as catalogue
from phpclaw_admin.tools.woocommerce.base import equals_any_case
from phpclaw_admin.tools.woocommerce.order_store import Condition
from phpclaw_admin.tools.woocommerce.products import STOCK_STATUSES, ProductList, product_columns
from phpclaw_admin.tools.woocommerce.tables import product_lookup
from phpclaw_admin.tools.wordpress.keywords import occurs_in
from phpclaw_admin.tools.wordpress.permalinks import TERMS
from phpclaw_admin.tools.wordpress.trees import ancestors

_MOST_WORDS = 9
_MOST_SUGGESTIONS = 50


def _mentions(search: str, context: ToolContext) -> Condition:
    """Every word is in the name, SKU or description. A protected description must not be guessable."""
    post, words = posts.c, search.split()
    return and_(
        *(
            occurs_in(word, [post.post_title])
            | contains(product_lookup.c.sku, word)
            | (
                (post.post_password == "")
                & or_(contains(post.post_excerpt, word), contains(post.post_content, word))
            )
            for word in (words if len(words) <= _MOST_WORDS else [search])
        )
    )


def _in_category(category: str, context: ToolContext) -> Condition:
    """By name, slug or id, with its subcategories."""
    tree = term_taxonomy.c
    every = select(terms.c.term_id, terms.c.name, terms.c.slug, tree.term_taxonomy_id, tree.parent)
    rows = context.db.rows(every.select_from(TERMS).where(tree.taxonomy == "product_cat"))
    named = {
        row["term_id"]
        for row in rows
        if category.casefold() in (decode_entities(row["name"]).casefold(), row["slug"], str(row["term_id"]))
    }
    if not named:
        known = sorted(decode_entities(row["name"]) for row in rows)[:_MOST_SUGGESTIONS]
        raise ToolError("UNKNOWN_CATEGORY", "No product category has that name.", valid_categories=known)
    parent_of = {row["term_id"]: row["parent"] for row in rows}
    inside = [
        row["term_taxonomy_id"]
        for row in rows
        if not named.isdisjoint([row["term_id"], *ancestors(row["term_id"], parent_of)])
    ]
    filed = select(term_relationships.c.object_id).where(term_relationships.c.term_taxonomy_id.in_(inside))
    return posts.c.ID.in_(filed) | posts.c.post_parent.in_(filed)


class WcGetProducts(ProductList):
    name = "wc_get_products"
    description = "List or count the shop's published products with prices and SKUs, newest first."
    title = N_("Products")
    columns = (
        *product_columns("id name sku stock_status stock_qty price", default=True),
        *product_columns(
            "type status catalog_visibility regular_price sale_price on_sale manage_stock backorders"
        ),
        *product_columns("date_created permalink average_rating parent_id total_sales"),
        *catalogue.COMMERCIAL_COLUMNS,
        *product_columns("variation_count total_variation_stock review_count categories", costly=True),
    )
    filters = (
        Filter(search_param("Words in the name, SKU or description."), _mentions),
        Filter(
            Text("sku", "Exact."), lambda sku, context: equals_any_case(product_lookup.c.sku, sku, context.db)
        ),
        Filter(Text("category", "Name or slug."), _in_category),
        Filter(Integer("product_id", minimum=1), lambda product_id, context: posts.c["ID"] == product_id),
        Filter(
            Choice(
                "stock_status",
                values=("all", *STOCK_STATUSES),
                default="all",
                error="INVALID_STOCK_STATUS",
                error_key="valid_stock_statuses",
            ),
            lambda status, context: None if status == "all" else product_lookup.c.stock_status == status,
        ),
    )
    options = (Flag("include_variations"),)
    sort = Sort("date", keys=catalogue.SORT_KEYS)
    aggregate_ignores = (*PAGING, "stock_status", "search")
    examples = (
        Example("show me the products we sell"),
        Example("what are our most expensive products?", {"orderby": "price", "order": "DESC", "limit": 10}),
        Example("how many products do we have?", {"aggregate": True}),
    )
    keywords = (
        "product", "catalogue", "catalog", "sell", "item", "goods", "price", "cost", "sku", "on sale",
        "reduced", "cheapest", "most expensive", "variation", "size", "colour", "supplier",
    )  # fmt: skip
    definitions = ("Only published products are listed. A variable product shows its lowest price.",)
    schema_facts = {"stock_statuses": ["all", *STOCK_STATUSES]}

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        variations = arguments["include_variations"]
        names_one = bool(arguments["sku"] or arguments["product_id"])
        return catalogue.products(variations=names_one if variations is None else variations)

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        return Result(self.stock_counts(arguments, context))
