"""Product categories."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select, case, func, select

from phpclaw_admin.sites.wordpress_tables import term_taxonomy, terms
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import PAGING, Filter, Query, Row, search_param
from phpclaw_admin.tools.params import Arguments, Flag, Integer
from phpclaw_admin.tools.results import JsonObject, Result
from phpclaw_admin.tools.woocommerce.base import ShopList, columns, facts
from phpclaw_admin.tools.woocommerce.order_store import Expression
from phpclaw_admin.tools.wordpress.keywords import occurs_in
from phpclaw_admin.tools.wordpress.permalinks import TERMS, term_links
from phpclaw_admin.tools.wordpress.text import plain_text

tree = term_taxonomy.c

_TAXONOMY = "product_cat"
_COUNT = tree["count"]


class WcCategories(ShopList):
    name = "wc_categories"
    description = "List or count product categories, with the number of products in each."
    rows_key = "categories"
    default_limit = 30
    columns = (
        *columns("id", default=True),
        *columns("name", default=True, untrusted=True),
        *columns("slug product_count parent_id empty", default=True),
        *columns("description", untrusted=True),
        *columns("parent_name permalink", costly=True),
    )
    filters = (
        Filter(
            search_param("Part of the name."),
            lambda text, context: occurs_in(text, (terms.c.name, terms.c.slug)),
        ),
        Filter(Flag("hide_empty", default=False), lambda hide, context: _COUNT > 0 if hide else None),
        Filter(
            Integer("parent_id", "0 for the top level.", minimum=0),
            lambda parent, context: tree.parent == parent,
        ),
    )
    aggregate_ignores = PAGING
    examples = (
        Example("what product categories do we have?"),
        Example("how many product categories are empty?", {"aggregate": True}),
    )
    keywords = ("product category", "shop categories", "department", "collection", "range", "subcategory")
    definitions = (
        "A category counts the published products filed directly in it, not in its subcategories.",
    )
    admin_link = "term.php?taxonomy=product_cat&post_type=product&tag_ID={id}"
    schema_facts = facts("categories")

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        rows = select(
            terms.c.term_id.label("id"),
            terms.c.name,
            terms.c.slug,
            tree.description,
            _COUNT.label("product_count"),
            tree.parent.label("parent_id"),
        )
        return rows.select_from(TERMS).where(tree.taxonomy == _TAXONOMY)

    def ordering(self, arguments: Arguments, context: ToolContext) -> Sequence[Expression]:
        return func.lower(terms.c.name), terms.c.term_id

    def details(self, rows: Sequence[Row], query: Query, context: ToolContext) -> Sequence[Row]:
        db = context.db
        links = term_links(db, [row["id"] for row in rows]) if query.wants("permalink") else {}
        parents = select(terms.c.term_id, terms.c.name).where(
            terms.c.term_id.in_({row["parent_id"] for row in rows})
        )
        names = (
            {row["term_id"]: row["name"] for row in db.rows(parents)} if query.wants("parent_name") else {}
        )
        return [
            {
                **row,
                "empty": not row["product_count"],
                "description": plain_text(row["description"], 200),
                "parent_name": names.get(row["parent_id"], ""),
                "permalink": links.get(row["id"], ""),
            }
            for row in rows
        ]

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        return {
            "empty_count": sum(row["empty"] for row in rows),
            "taxonomy": _TAXONOMY,
            "scan_truncated": False,
        }

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        (counts,) = context.db.rows(
            self.matching(arguments, context).with_only_columns(
                func.count().label("total_categories"),
                func.count(case((_COUNT == 0, 1))).label("empty_categories"),
                func.count(case((tree.parent == 0, 1))).label("top_level_categories"),
                func.sum(_COUNT).label("assigned_products"),
            )
        )
        return Result(
            {name: int(float(count or 0)) for name, count in counts.items()}, {"taxonomy": _TAXONOMY}
        )
