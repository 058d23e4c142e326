"""The published catalogue."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select, and_, or_, select

from phpclaw_admin.sites.expressions import contains
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.wordpress_tables import postmeta, posts, term_relationships, term_taxonomy, terms
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.cleaning import decode_entities
from phpclaw_admin.tools.fulltext import TEXT_PAGE
from phpclaw_admin.tools.listing import PAGING, Column, Filter, Row, Sort, search_param
from phpclaw_admin.tools.params import Arguments, Flag, Integer, OpenChoice, Text
from phpclaw_admin.tools.results import N_, Result, ToolError
from phpclaw_admin.tools.tabletool import equal_filter
from phpclaw_admin.tools.woocommerce.base import equals_any_case
from phpclaw_admin.tools.woocommerce.order_store import Condition
from phpclaw_admin.tools.woocommerce.products import (
    COMMERCIAL_COLUMNS,
    SKU,
    SORT_KEYS,
    STOCK_STATUSES,
    ProductList,
    has_stock_status,
    product_columns,
    products,
)
from phpclaw_admin.tools.woocommerce.translations import once_each
from phpclaw_admin.tools.wordpress.keywords import occurs_in
from phpclaw_admin.tools.wordpress.permalinks import TERMS
from phpclaw_admin.tools.wordpress.seo import MISSING_SEO, SEO_COLUMNS
from phpclaw_admin.tools.wordpress.text import whole_text
from phpclaw_admin.tools.wordpress.trees import ancestors

_MOST_WORDS = 9
_MOST_SUGGESTIONS = 50
_STOCK_STATUS = OpenChoice(
    "stock_status",
    values=("all", *STOCK_STATUSES),
    default="all",
    error="INVALID_STOCK_STATUS",
    error_key="valid_stock_statuses",
)


def _mentions(search: str, context: ToolContext) -> Condition:
    """Every word is in the name, SKU or description. A protected description must not be guessable."""
    post, words = posts.c, search.split()
    return and_(
        *(
            occurs_in(word, [post.post_title])
            | contains(SKU, word)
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


def _has_sku(sku: str, context: ToolContext) -> Condition:
    meta = postmeta.c
    is_it = equals_any_case(meta.meta_value, sku, context.db)
    return posts.c.ID.in_(select(meta.post_id).where(meta.meta_key == "_sku", is_it))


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
        *COMMERCIAL_COLUMNS,
        *product_columns(
            "variation_count total_variation_stock review_count categories shares_stock translation_of",
            costly=True,
        ),
        *SEO_COLUMNS,
    )
    filters = (
        Filter(search_param("Words in the name, SKU or description."), _mentions),
        Filter(Text("sku", "Exact."), _has_sku, exact=True),
        Filter(Text("category", "Name or slug."), _in_category),
        equal_filter(Integer("product_id", minimum=1), posts.c.ID),
        Filter(
            _STOCK_STATUS,
            lambda status, context: (
                None if status == "all" else has_stock_status(_STOCK_STATUS, status, context)
            ),
        ),
        MISSING_SEO,
    )
    options = (Flag("include_variations"), TEXT_PAGE)
    sort = Sort("date", keys=SORT_KEYS)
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
    definitions = (
        "Published products only, each in one language. A variable product shows its lowest price.",
        "Items sold are for all time, before refunds, in orders that are not pending, failed or cancelled.",
    )
    schema_facts = {"stock_statuses": ["all", *STOCK_STATUSES]}

    def has_variations(self, arguments: Arguments) -> bool:
        asked = arguments["include_variations"]
        return bool(arguments["sku"] or arguments["product_id"]) if asked is None else asked

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        return products(variations=self.has_variations(arguments))

    def matching(
        self, arguments: Arguments, context: ToolContext, *, without: Sequence[str] = ()
    ) -> Select[Any]:
        """Translations go only after the filters, so that a name in any language finds its product."""
        return once_each(context.db, super().matching(arguments, context, without=without), posts.c.ID)

    def columns_for(self, arguments: Arguments, context: ToolContext) -> list[Column]:
        chosen = super().columns_for(arguments, context)
        return [*chosen, *SEO_COLUMNS] if arguments["missing_seo"] and not arguments["columns"] else chosen

    def full_text(self, row: Row, context: ToolContext) -> str:
        """The short description, then the long one. A variation has its product's."""
        post = posts.c
        texts = select(post.post_excerpt, post.post_content, (post.post_password != "").label("locked"))
        (found,) = context.db.rows(texts.where(post["ID"] == (row["parent_id"] or row["ID"])))
        parts = filter(None, (whole_text(found["post_excerpt"]), whole_text(found["post_content"])))
        return WITHHELD if found["locked"] else "\n\n".join(parts)

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        return Result(self.stock_counts(arguments, context))
