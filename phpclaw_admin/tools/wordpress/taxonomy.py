"""wp_taxonomy: categories, tags and the terms of custom taxonomies."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, case, func, or_, select

from phpclaw_admin.sites.wordpress_tables import term_taxonomy, terms
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import Column, Filter, Query, Row, Sort, search_param
from phpclaw_admin.tools.params import Arguments, Flag, Integer, Text
from phpclaw_admin.tools.public_only import sees_everything, sees_unpublished
from phpclaw_admin.tools.results import COUNT, ID, LINK, N_, STATE, TEXT, JsonObject, Result, ToolError, table
from phpclaw_admin.tools.tabletool import TableTool, count_by, equal_filter
from phpclaw_admin.tools.translations import Ties, warn_translations, wordpress_ties
from phpclaw_admin.tools.wordpress.keywords import occurs_in
from phpclaw_admin.tools.wordpress.permalinks import TERMS, term_links
from phpclaw_admin.tools.wordpress.registry import is_internal_taxonomy, public_taxonomies, routes
from phpclaw_admin.tools.wordpress.text import ELLIPSIS, plain_text
from phpclaw_admin.tools.wordpress.trees import ancestors

_LABELS = {
    "category": "Categories",
    "post_tag": "Tags",
    "post_format": "Formats",
    "product_cat": "Product categories",
    "product_tag": "Product tags",
    "product_brand": "Brands",
}
_EVERYDAY_NAMES = {"tag": "post_tag"} | {label.lower(): slug for slug, label in _LABELS.items()}
_TAXONOMY, _COUNT = term_taxonomy.c.taxonomy, term_taxonomy.c["count"]
_SORT_KEYS = {"name": terms.c.name, "count": _COUNT, "id": terms.c.term_id, "slug": terms.c.slug}
_TERMS = select(term_taxonomy.c.term_taxonomy_id, terms.c.term_id).select_from(TERMS)
_parent = terms.alias("parent_term")
_PARENT_NAME = select(_parent.c.name).where(_parent.c.term_id == term_taxonomy.c.parent).scalar_subquery()


def _label(taxonomy: str) -> str:
    return _LABELS.get(taxonomy) or taxonomy.removeprefix("pa_").replace("_", " ").capitalize()


def _listed(context: ToolContext) -> list[str]:
    """The public taxonomies. Trusted roles also get the custom ones with addresses or, failing that, all."""
    public = public_taxonomies(context.db)
    if not sees_unpublished(context):
        return public
    custom = list(routes(context.db).taxonomies) or [
        row["taxonomy"] for row in context.db.rows(select(_TAXONOMY).distinct().order_by(_TAXONOMY))
    ]
    return list(dict.fromkeys([*public, *(name for name in custom if not is_internal_taxonomy(name))]))


def _chosen(wanted: str | None, context: ToolContext) -> list[str]:
    listed = _listed(context)
    if wanted is None or wanted.lower() == "all":
        return listed
    if wanted.lower() in listed:
        return [wanted.lower()]
    counts = count_by(_TERMS, _TAXONOMY, context)
    # A product's attributes show in the shop even where they have no pages of their own.
    others = (name for name in counts if sees_everything(context) or name.startswith("pa_"))
    valid = list(dict.fromkeys([*listed, *others]))
    spellings = _EVERYDAY_NAMES | {name.lower(): name for name in valid}
    if (name := spellings.get(wanted.lower())) in valid:
        return [str(name)]
    if wanted.lower() in counts:
        raise ToolError("FORBIDDEN", f"{wanted} is not known to be public, so your role may not list it.")
    choices = [{"slug": name, "label": _label(name), "count": counts.get(name, 0)} for name in valid]
    raise ToolError(
        "UNKNOWN_TAXONOMY", f"This site has no taxonomy named {wanted}.", valid_taxonomies=choices
    )


def _is_in_use(hide_empty: bool, context: ToolContext) -> ColumnElement[bool] | None:
    """As in WordPress, an empty term stays if one below it has posts."""
    if not hide_empty:
        return None
    nested = context.db.rows(
        select(*term_taxonomy.c["term_id", "parent", "count"]).where(term_taxonomy.c.parent > 0)
    )
    parent_of = {row["parent"]: 0 for row in nested} | {row["term_id"]: row["parent"] for row in nested}
    above = {term for row in nested if row["count"] for term in ancestors(row["term_id"], parent_of)}
    return or_(_COUNT > 0, terms.c.term_id.in_(sorted(above)))


def _links(rows: Sequence[Row], context: ToolContext) -> list[str]:
    links = term_links(context.db, (row["term_id"] for row in rows))
    return [links[row["term_id"]] for row in rows]


class WpTaxonomy(TableTool):
    name = "wp_taxonomy"
    title = N_("Categories and tags")
    description = "List or count WordPress categories, tags and other terms, with how many posts each has."
    kind = "wordpress"
    groups = ("content", "nav")
    keywords = (
        *("category", "categories", "tag", "taxonomy", "term", "topic", "subject", "label", "subcategory"),
        *("unused tags", "empty categories", "organised", "organized", "filed under"),
    )
    examples = (
        Example("What categories and tags do we use?"),
        Example(
            "Which categories have the most posts?",
            {"taxonomy": "category", "orderby": "count", "order": "DESC"},
        ),
        Example("How many categories and tags are empty?", {"aggregate": True}),
    )
    definitions = (
        "A count is WordPress's own: published items with that term, not with the terms below it.",
    )
    admin_link = "term.php?taxonomy={taxonomy}&tag_ID={id}"
    rows_key = "terms"
    always = "id"
    default_limit = 50
    maximum_limit = 200
    aggregate_ignores = ("search", "parent", "hide_empty")
    names = "name"
    fields = {
        "total_terms": COUNT,
        "empty_terms": COUNT,
        "by_taxonomy": table({"taxonomy": STATE, "label": TEXT(N_("Name"))}, by="label", each=COUNT),
    }
    columns = (
        Column("id", terms.c.term_id, type=ID, default=True),
        Column("name", terms.c.name, type=TEXT, default=True, untrusted=True),
        Column("slug", terms.c.slug, type=TEXT, default=True),
        Column("taxonomy", _TAXONOMY, type=STATE, default=True),
        Column("count", _COUNT, type=COUNT, default=True),
        Column(
            "description",
            term_taxonomy.c.description,
            lambda html: plain_text(html, 200, ELLIPSIS),
            type=TEXT,
            untrusted=True,
        ),
        Column("parent", term_taxonomy.c.parent, type=ID),
        Column("parent_name", _PARENT_NAME, type=TEXT),
        Column("url", type=LINK(N_("Address")), load=_links, costly=True),
    )
    filters = (
        Filter(Text("taxonomy", "category, post_tag or another; default all.")),
        Filter(
            search_param("Part of a name."), lambda text, _: occurs_in(text, (terms.c.name, terms.c.slug))
        ),
        equal_filter(Integer("parent", "0 for top level.", minimum=0), term_taxonomy.c.parent),
        Filter(Flag("hide_empty", default=False), _is_in_use),
    )
    sort = Sort("name", "ASC", _SORT_KEYS)
    options = (Flag("with_post_count", "False leaves out count.", default=True, advertised=False),)

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        return _TERMS.where(_TAXONOMY.in_(_chosen(arguments["taxonomy"], context)))

    def columns_for(self, arguments: Arguments, context: ToolContext) -> list[Column]:
        chosen = super().columns_for(arguments, context)
        return [column for column in chosen if arguments["with_post_count"] or column.name != "count"]

    def translations(self, context: ToolContext) -> Ties | None:
        return wordpress_ties(context, of_terms=True)

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        return {"taxonomy": query.arguments["taxonomy"] or "all"}

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        chosen = _chosen(arguments["taxonomy"], context)
        warn_translations(_TERMS.where(_TAXONOMY.in_(chosen)), self.translations(context), context)
        figures = (func.count().label("total"), func.count(case((_COUNT > 0, 1))).label("used"))
        rows = context.db.rows(select(_TAXONOMY, *figures).where(_TAXONOMY.in_(chosen)).group_by(_TAXONOMY))
        counts = dict.fromkeys(chosen, (0, 0)) | {
            row["taxonomy"]: (row["total"], row["used"]) for row in rows
        }
        by_taxonomy = [
            {
                "taxonomy": name,
                "label": _label(name),
                "total": total,
                "with_posts": used,
                "empty": total - used,
            }
            for name, (total, used) in counts.items()
        ]
        return Result(
            {
                "total_terms": sum(total for total, _ in counts.values()),
                "empty_terms": sum(total - used for total, used in counts.values()),
                "by_taxonomy": by_taxonomy,
            }
        )
