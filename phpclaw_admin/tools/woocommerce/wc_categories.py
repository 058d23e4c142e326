"""Product categories."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import Select, func, select

from phpclaw_admin.sites.wordpress_tables import posts, term_relationships, term_taxonomy, terms
from phpclaw_admin.tools import results as types
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import PAGING, Column, Filter, Query, Row, search_param
from phpclaw_admin.tools.params import Arguments, Flag, Integer
from phpclaw_admin.tools.results import N_, JsonObject, Result
from phpclaw_admin.tools.tabletool import TableTool, as_flag, equal_filter, tally
from phpclaw_admin.tools.woocommerce.base import ShopTool
from phpclaw_admin.tools.woocommerce.order_store import Expression
from phpclaw_admin.tools.woocommerce.translations import once_each
from phpclaw_admin.tools.wordpress.keywords import occurs_in
from phpclaw_admin.tools.wordpress.permalinks import TERMS, term_links
from phpclaw_admin.tools.wordpress.text import plain_text

tree = term_taxonomy.c

_TAXONOMY = "product_cat"
#: Counted afresh, since imports and bulk edits leave the stored count behind.
_COUNT = (
    select(func.count())
    .select_from(term_relationships.join(posts, term_relationships.c.object_id == posts.c.ID))
    .where(term_relationships.c.term_taxonomy_id == tree.term_taxonomy_id)
    .where(posts.c.post_type == "product", posts.c.post_status == "publish")
    .scalar_subquery()
)
_PARENT = terms.alias("parent")
_PARENT_NAME = select(_PARENT.c.name).where(_PARENT.c.term_id == tree.parent).scalar_subquery()


def _links(rows: Sequence[Row], context: ToolContext) -> list[str]:
    links = term_links(context.db, [row["id"] for row in rows])
    return [links.get(row["id"], "") for row in rows]


class WcCategories(ShopTool, TableTool):
    name = "wc_categories"
    description = "List or count product categories, with the number of products in each."
    rows_key = "categories"
    default_limit = 30
    title = N_("Product categories")
    names = "name"
    columns = (
        Column("id", type=types.ID, default=True),
        Column("name", type=types.TEXT, default=True, untrusted=True),
        Column("slug", terms.c.slug, type=types.TEXT, default=True),
        Column("product_count", type=types.COUNT(N_("Products")), default=True),
        Column("parent_id", tree.parent, type=types.ID, default=True),
        Column("empty", _COUNT == 0, bool, type=types.FLAG, default=True),
        Column(
            "description",
            tree.description,
            partial(plain_text, max_chars=200),
            type=types.TEXT,
            untrusted=True,
        ),
        Column(
            "parent_name", _PARENT_NAME, lambda name: name or "", type=types.TEXT(N_("Parent")), costly=True
        ),
        Column("permalink", load=_links, type=types.LINK, costly=True),
    )
    fields = dict.fromkeys(
        ("total_categories", "empty_categories", "top_level_categories", "assigned_products"), types.COUNT
    )
    filters = (
        Filter(
            search_param("Part of the name."),
            lambda text, context: occurs_in(text, (terms.c.name, terms.c.slug)),
        ),
        Filter(Flag("hide_empty", default=False), lambda hide, context: _COUNT > 0 if hide else None),
        equal_filter(Integer("parent_id", "0 for the top level.", minimum=0), tree.parent),
    )
    aggregate_ignores = PAGING
    examples = (
        Example("what product categories do we have?"),
        Example("how many product categories are empty?", {"aggregate": True}),
    )
    keywords = ("product category", "shop categories", "department", "collection", "range", "subcategory")
    definitions = (
        "A category counts the published products filed directly in it, not in its subcategories.",
        "Each is listed in one language.",
    )
    admin_link = "term.php?taxonomy=product_cat&post_type=product&tag_ID={id}"

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        rows = select(terms.c.term_id.label("id"), terms.c.name, _COUNT.label("product_count"))
        return rows.select_from(TERMS).where(tree.taxonomy == _TAXONOMY)

    def matching(
        self, arguments: Arguments, context: ToolContext, *, without: Sequence[str] = ()
    ) -> Select[Any]:
        return once_each(
            context.db, super().matching(arguments, context, without=without), terms.c.term_id, "term"
        )

    def ordering(self, arguments: Arguments, context: ToolContext) -> Sequence[Expression]:
        return func.lower(terms.c.name), terms.c.term_id

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        empty = sum(not row["product_count"] for row in rows)
        return {"empty_count": empty, "taxonomy": _TAXONOMY, "scan_truncated": False}

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        amounts = {
            "empty_categories": as_flag(_COUNT == 0),
            "top_level_categories": as_flag(tree.parent == 0),
            "assigned_products": _COUNT,
        }
        (counts,) = tally(self.matching(arguments, context), amounts, context)
        return Result({"total_categories": counts.pop("total"), **counts}, {"taxonomy": _TAXONOMY})
