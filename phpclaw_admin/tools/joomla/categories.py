"""joomla_categories: the category trees of articles and of other components."""

from typing import Any

from sqlalchemy import Select, select

from phpclaw_admin.sites.joomla_tables import categories, content
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.joomla.conventions import (
    PERMISSION_FACTS,
    JoomlaListTool,
    Truthy,
    as_flag,
    either_filter,
    equal_filter,
    first_characters,
    search_filter,
    tally,
)
from phpclaw_admin.tools.joomla.visibility import (
    ARTICLES,
    STATES,
    is_live,
    is_public_category,
)
from phpclaw_admin.tools.listing import Column, Page, Query
from phpclaw_admin.tools.params import Arguments, Flag, Integer, Text
from phpclaw_admin.tools.public_only import sees_unpublished, warn_public_only
from phpclaw_admin.tools.results import Result
from phpclaw_admin.tools.tabletool import count_by

_ROOT_ID = 1
_CATEGORIES = select(categories.c.id).where(categories.c.id != _ROOT_ID)
_DEFAULTS = ("alias", "parent_id", "level", "published", "extension", "language")
_MORE = ("lft", "rgt", "access", "created_time", "modified_time", "hits", "path")


class JoomlaCategories(JoomlaListTool):
    name = "joomla_categories"
    description = "List, search or count a Joomla site's categories, with the number of articles in each."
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
    schema_facts = PERMISSION_FACTS | {
        "hierarchy_info": "A nested set: lft order is tree order. The top level has parent_id 1 and level 1."
    }
    rows_key = "categories"
    always = "id"
    default_limit = 50
    maximum_limit = 200
    sort = ("lft", "ASC")
    blocked = ("params", "metadata", "metadesc", "metakey", "note")
    date_columns = ("created_time", "modified_time")
    columns = (
        Column("id", categories.c.id, default=True),
        Column("title", categories.c.title, default=True, untrusted=True),
        *(Column(name, categories.c[name], default=True) for name in _DEFAULTS),
        *(Column(name, categories.c[name]) for name in _MORE),
        Column("description", categories.c.description, first_characters(200), untrusted=True),
    )
    filters = (
        search_filter("Text in the title.", lambda _: (categories.c.title,)),
        equal_filter(
            Text("extension", "com_content for the categories of articles."), categories.c.extension
        ),
        equal_filter(Text("language", "A tag such as en-GB, or *."), categories.c.language),
        equal_filter(Integer("parent_id", "1 for the top level."), categories.c.parent_id),
        equal_filter(Integer("level"), categories.c.level),
        equal_filter(Integer("published", "1, 0, 2 archived or -2 trashed."), categories.c.published),
        either_filter(Truthy("live", "true: those a guest can browse."), is_public_category),
    )
    extra_options = (Flag("with_article_count", "Add each category's number of published articles."),)

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        return _CATEGORIES if sees_unpublished(context) else _CATEGORIES.where(is_public_category(context))

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        return warn_public_only(super().read(arguments, context), context)

    def annotate(self, result: Result, query: Query, page: Page, context: ToolContext) -> None:
        super().annotate(result, query, page, context)
        if not query.arguments["with_article_count"]:
            return
        rows = result.data[self.rows_key]
        is_counted = content.c.state == STATES["published"] if sees_unpublished(context) else is_live(context)
        on_page = content.c.catid.in_([row["id"] for row in rows])
        articles = select(content.c.id).select_from(ARTICLES).where(on_page, is_counted)
        counts = count_by(articles, content.c.catid, context)
        for row in rows:
            row["article_count"] = counts.get(row["id"], 0)

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        amounts = {
            name: as_flag(categories.c.published == STATES[name]) for name in ("published", "unpublished")
        }
        by = (categories.c.extension, categories.c.level)
        groups = tally(self.matching(arguments, context), amounts, context, by)
        return Result({"total": sum(group["total"] for group in groups), "by_extension": groups})
