"""joomla_categories: the category trees of articles and of other components."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select, select

from phpclaw_admin.sites.joomla_tables import categories, content
from phpclaw_admin.tools import tabletool
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.joomla.visibility import ARTICLES, STATE_CODES, STATES, is_live, is_public_category
from phpclaw_admin.tools.listing import PAGING, Column, Query, Row, Sort
from phpclaw_admin.tools.params import Arguments, Flag, Integer, Text
from phpclaw_admin.tools.public_only import sees_unpublished, warn_public_only
from phpclaw_admin.tools.results import COUNT, DATE, HTML, ID, N_, STATE, TEXT, JsonObject, Result, table
from phpclaw_admin.tools.tabletool import TableTool, as_flag, count_by, either_filter, equal_filter
from phpclaw_admin.tools.translations import Ties, joomla_ties, warn_translations
from phpclaw_admin.tools.wire import Truthy

_ROOT_ID = 1
_CATEGORIES = select(categories.c.id).where(categories.c.id != _ROOT_ID)


def _article_counts(rows: Sequence[Row], context: ToolContext) -> list[int]:
    is_counted = content.c.state == STATES["published"]
    if not sees_unpublished(context):
        is_counted &= is_live(context)
    on_page = content.c.catid.in_([row["id"] for row in rows])
    articles = select(content.c.id).select_from(ARTICLES).where(on_page, is_counted)
    counts = count_by(articles, content.c.catid, context)
    return [counts.get(row["id"], 0) for row in rows]


class JoomlaCategories(TableTool):
    name = "joomla_categories"
    title = N_("Categories")
    description = "List, search or count a Joomla site's categories, with the number of articles in each."
    kind = "joomla"
    groups = ("content",)
    keywords = (
        *("category", "categories", "subcategory", "section", "topic", "tree", "hierarchy", "structure"),
        *("organised", "organized", "parent", "empty category"),
    )
    examples = (
        Example("List the categories on this site"),
        Example(
            "How many published articles does each category hold?",
            {"extension": "com_content", "with_article_count": True, "columns": ["title", "path"]},
        ),
        Example("What are the top-level article categories?", {"extension": "com_content", "parent_id": 1}),
    )
    definitions = ("An article count takes a category's own published articles, not its subcategories'.",)
    admin_link = "index.php?option=com_categories&task=category.edit&id={id}&extension={extension}"
    schema_facts = {
        "hierarchy_info": "A nested set: lft order is tree order. The top level has parent_id 1 and level 1."
    }
    rows_key = "categories"
    always = "id"
    default_limit = 50
    maximum_limit = 200
    sort = Sort("lft", "ASC")
    aggregate_ignores = (*PAGING, "order_by", "order_dir")
    names = "title"
    fields = {"total": COUNT, "by_extension": table({"extension": TEXT, "level": ID}, each=COUNT)}
    columns = (
        Column("id", categories.c.id, type=ID, default=True),
        Column("title", categories.c.title, type=TEXT, default=True, untrusted=True),
        Column("alias", categories.c.alias, type=TEXT, default=True),
        *(Column(name, categories.c[name], type=ID, default=True) for name in ("parent_id", "level")),
        Column("published", categories.c.published, type=STATE(codes=STATE_CODES), default=True),
        *(Column(name, categories.c[name], type=TEXT, default=True) for name in ("extension", "language")),
        *(Column(name, categories.c[name], type=ID) for name in ("lft", "rgt", "access")),
        *(
            Column(name, categories.c[name], type=DATE, utc=True)
            for name in ("created_time", "modified_time")
        ),
        Column("hits", categories.c.hits, type=COUNT),
        Column("path", categories.c.path, type=TEXT),
        Column(
            "description",
            categories.c.description,
            tabletool.first_characters(200),
            type=HTML,
            untrusted=True,
        ),
        Column("article_count", type=COUNT(N_("Articles")), load=_article_counts, total=True, costly=True),
    )
    filters = (
        tabletool.search_filter("Text in the title.", lambda _: (categories.c.title,)),
        equal_filter(
            Text("extension", "com_content for the categories of articles."), categories.c.extension
        ),
        equal_filter(Text("language", "A tag such as en-GB, or *."), categories.c.language),
        equal_filter(Integer("parent_id", "1 for the top level."), categories.c.parent_id),
        equal_filter(Integer("level"), categories.c.level),
        equal_filter(Integer("published", "1, 0, 2 archived or -2 trashed."), categories.c.published),
        either_filter(Truthy("live", "true: those a guest can browse."), is_public_category),
    )
    options = (Flag("with_article_count", "Add each category's number of published articles."),)

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        return _CATEGORIES if sees_unpublished(context) else _CATEGORIES.where(is_public_category(context))

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        return warn_public_only(super().read(arguments, context), context)

    def columns_for(self, arguments: Arguments, context: ToolContext) -> list[Column]:
        chosen, counted = super().columns_for(arguments, context), self.columns[-1]
        return [*chosen, counted] if arguments["with_article_count"] and counted not in chosen else chosen

    def translations(self, context: ToolContext) -> Ties | None:
        return joomla_ties(context, "com_categories")

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        return {"columns_returned": [column.name for column in query.columns if not column.costly]}

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        amounts = {
            name: as_flag(categories.c.published == STATES[name]) for name in ("published", "unpublished")
        }
        by = (categories.c.extension, categories.c.level)
        matching = self.matching(arguments, context)
        warn_translations(matching, self.translations(context), context)
        groups = tabletool.tally(matching, amounts, context, by)
        return Result({"total": sum(group["total"] for group in groups), "by_extension": groups})
