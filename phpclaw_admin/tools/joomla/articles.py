"""joomla_articles: the site's articles."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Select, func, select

from phpclaw_admin.sites.joomla_access import guest_levels
from phpclaw_admin.sites.joomla_tables import (
    categories,
    content,
    field_values,
    fields,
    frontpage,
    taggings,
    tags,
    users,
    view_levels,
)
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.secrets.places import Places
from phpclaw_admin.sites.secrets.values import shown_value
from phpclaw_admin.tools import results as t
from phpclaw_admin.tools import tabletool
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.fulltext import TEXT_PAGE
from phpclaw_admin.tools.joomla import dates
from phpclaw_admin.tools.joomla.visibility import (
    ARTICLES,
    OPEN_STATES,
    STATE_CODES,
    STATES,
    VISIBILITIES,
    article_visibility,
    is_live,
)
from phpclaw_admin.tools.listing import PAGING, Column, Filter, Page, Query, Row, Sort
from phpclaw_admin.tools.params import Arguments, Choice, Flag, Integer, Text
from phpclaw_admin.tools.public_only import require_unpublished, sees_unpublished, warn_public_only
from phpclaw_admin.tools.results import N_, JsonObject, Result, Shape
from phpclaw_admin.tools.tabletool import Condition, TableTool, as_flag, either_filter, equal_filter, tally
from phpclaw_admin.tools.translations import Ties, joomla_ties, warn_translations
from phpclaw_admin.tools.wire import Truthy
from phpclaw_admin.tools.wordpress.text import whole_text

_LONGEST_VALUE = 300


def load_fields(articles: Sequence[Row], context: ToolContext) -> list[JsonObject]:
    """Each article's stored values by field name. Several, as from checkboxes, are joined with commas."""
    found: dict[str, dict[str, list[str]]] = {str(article["id"]): {} for article in articles}
    stored = select(field_values.c.item_id, fields.c.name, field_values.c.value).where(
        field_values.c.field_id == fields.c.id,
        field_values.c.item_id.in_(list(found)),
        fields.c.context == "com_content.article",
        fields.c.state == 1,
    )
    if not sees_unpublished(context):
        stored = stored.where(fields.c.access.in_(guest_levels(context.db)))
    for row in context.db.rows(stored.order_by(fields.c.id, field_values.c.value)):
        found[row["item_id"]].setdefault(row["name"], []).append(row["value"] or "")
    return [{name: _shown(name, values, context) for name, values in own.items()} for own in found.values()]


def _shown(name: str, values: list[str], context: ToolContext) -> str:
    place = Places(context.site.spec).key(name, "fields_values", "value")
    text = ", ".join(shown_value(place, value) for value in values)
    if WITHHELD in text:
        context.db.masked.add(f"field {name}")
    return text[:_LONGEST_VALUE]


_STATE_HELP = "1 published (the default), 0 unpublished, 2 archived, -2 trashed."
_ARTICLES = select(content.c.id).select_from(ARTICLES.outerjoin(users, users.c.id == content.c.created_by))
_ACCESS_LEVEL = select(view_levels.c.title).where(view_levels.c.id == content.c.access).scalar_subquery()
_BY_STATE = {name: as_flag(content.c.state == state) for name, state in STATES.items()}
_GROUPINGS: dict[str, Sequence[ColumnElement[Any]]] = {
    "category": (content.c.catid, categories.c.title),
    "author": (content.c.created_by, users.c.name),
    "language": (content.c.language,),
    "tag": (tags.c.id, tags.c.title),
}


def _is_its_tag(context: ToolContext) -> Condition:
    is_tagging = (taggings.c.type_alias == "com_content.article") & (taggings.c.tag_id == tags.c.id)
    if sees_unpublished(context):
        return is_tagging
    return is_tagging & (tags.c.published == 1) & tags.c.access.in_(guest_levels(context.db))


def _has_tag(title: str, context: ToolContext) -> Condition:
    is_named = func.lower(tags.c.title) == func.lower(title)
    return content.c.id.in_(select(taggings.c.content_item_id).where(_is_its_tag(context), is_named))


def _load_tags(rows: Sequence[Row], context: ToolContext) -> list[list[str]]:
    pairs = select(taggings.c.content_item_id, tags.c.title).where(_is_its_tag(context))
    return tabletool.titles_by_owner(pairs.order_by(tags.c.lft), rows, context)


def _is_below(category_id: int, context: ToolContext) -> Condition:
    top = categories.alias("top")
    return (
        select(top.c.id)
        .where(top.c.id == category_id, categories.c.lft.between(top.c.lft, top.c.rgt))
        .exists()
    )


def _is_featured_now(context: ToolContext) -> Condition:
    is_current = dates.has_begun(frontpage.c.featured_up, context) & dates.has_not_ended(
        frontpage.c.featured_down, context
    )
    return content.c.id.in_(select(frontpage.c.content_id).where(is_current))


def _state_of(arguments: Arguments) -> int | None:
    """The one state to keep to, if any."""
    if "state" in arguments.given:
        return int(arguments["state"])
    is_open = arguments["all_states"] or arguments["aggregate"] or arguments["visibility"] or arguments["id"]
    return None if is_open else STATES["published"]


class JoomlaArticles(TableTool):
    name = "joomla_articles"
    title = N_("Articles")
    description = (
        "List, search or count a Joomla site's articles. "
        "Published is not the same as visible: live=true keeps to what a guest can really see now."
    )
    kind = "joomla"
    groups = ("content",)
    keywords = (
        *("article", "post", "content", "page", "story", "news", "latest", "recent", "published"),
        *("unpublished", "draft", "trash", "archived", "featured", "front page", "popular", "most read"),
        *("hits", "views"),
        *("author", "wrote", "written", "scheduled", "expired", "live", "visible", "visitors see", "tag"),
        *("language", "modified", "edited", "meta description", "seo", "custom field", "access level"),
    )
    examples = (
        Example("Show me the latest articles on the site", {"order_by": "created", "limit": 10}),
        Example("How many articles are published, unpublished or trashed?", {"aggregate": True}),
        Example(
            "Which articles are read most?", {"order_by": "hits", "limit": 10, "columns": ["title", "hits"]}
        ),
        Example(
            "Which published articles can visitors not see, and why?",
            {"live": False, "columns": ["title", "visibility", "publish_up", "publish_down"]},
        ),
        Example("How many articles has each author written?", {"aggregate": True, "group_by": "author"}),
    )
    definitions = (
        "State is the article's own. Live also needs an open category, the present moment within the "
        "publishing dates, and access levels that a guest has on both article and category.",
        "Guests can still open an archived article, or one in an archived category. It is only left out of "
        "the usual lists.",
        "Dates are in the site's time zone.",
    )
    admin_link = "index.php?option=com_content&task=article.edit&id={id}"
    schema_facts = {
        "states": STATE_CODES,
        "default_state": STATES["published"],
        "removed_states": [0, 2, -2],
        "visibilities": list(VISIBILITIES),
    }
    rows_key = "articles"
    always = "id"
    maximum_limit = 100
    sort = Sort("modified", "DESC")
    aggregate_ignores = (*PAGING, "order_by", "order_dir")
    names = "title"
    period_params = ("created_after", "created_before")
    basis = N_("by date created")
    fields = {"stats": t.group({}, each=t.COUNT), "by_visibility": t.breakdown()}
    columns = (
        Column("id", content.c.id, type=t.ID, default=True),
        Column("title", content.c.title, type=t.TEXT, default=True, untrusted=True),
        Column("alias", content.c.alias, type=t.TEXT, default=True),
        Column("catid", content.c.catid, type=t.ID(N_("Category ID")), default=True),
        Column("state", content.c.state, type=t.STATE(codes=STATE_CODES), default=True),
        Column("created", content.c.created, type=t.DATE, utc=True, default=True),
        Column("modified", content.c.modified, type=t.DATE, utc=True, default=True),
        Column("hits", content.c.hits, type=t.COUNT, total=True, default=True),
        Column(
            "introtext",
            content.c.introtext,
            tabletool.first_characters(300),
            type=t.HTML(N_("Intro text")),
            default=True,
            untrusted=True,
        ),
        Column("publish_up", content.c.publish_up, type=t.DATE(N_("Published from")), utc=True),
        Column("publish_down", content.c.publish_down, type=t.DATE(N_("Published until")), utc=True),
        Column("created_by", content.c.created_by, type=t.ID),
        Column("created_by_alias", content.c.created_by_alias, type=t.NAME, untrusted=True),
        Column("featured", content.c.featured, type=t.FLAG),
        Column("language", content.c.language, type=t.TEXT),
        Column("access", content.c.access, type=t.ID),
        Column("category", categories.c.title, type=t.TEXT, untrusted=True),
        Column("author", users.c.name, type=t.NAME, untrusted=True),
        Column("visibility", article_visibility, type=t.STATE),
        Column("tags", type=t.TEXT, load=_load_tags, untrusted=True),
        Column("access_level", _ACCESS_LEVEL, type=t.TEXT),
        Column("fields", load=load_fields, untrusted=True),
    )
    filters = (
        tabletool.search_filter(
            "Text in the title or intro.", lambda _: (content.c.title, content.c.introtext)
        ),
        Filter(Integer("state", _STATE_HELP, error="INVALID_STATE"), exact=True),
        Filter(Flag("all_states", "Every state, not only published.")),
        either_filter(Truthy("live", "true: what a guest sees now. false: published but not seen."), is_live),
        Filter(
            Choice("visibility", values=VISIBILITIES),
            lambda wanted, context: article_visibility(context) == wanted,
        ),
        equal_filter(Integer("id", minimum=1), content.c.id),
        equal_filter(Integer("category_id"), content.c.catid),
        Filter(Integer("category_tree_id", "A category with its subcategories."), _is_below, exact=True),
        equal_filter(Integer("created_by", "The author's user id."), content.c.created_by),
        Filter(Text("tag", "A tag's title."), _has_tag, exact=True),
        Filter(Integer("min_hits"), lambda least, _: content.c.hits >= least),
        Filter(Truthy("featured"), lambda wanted, _: content.c.featured == 1 if wanted else None),
        equal_filter(Text("language", "A tag such as en-GB, or *."), content.c.language),
        either_filter(Truthy("has_meta_description"), lambda _: func.coalesce(content.c.metadesc, "") != ""),
        dates.since("created_after", content.c.created),
        dates.until("created_before", content.c.created),
        dates.since("modified_after", content.c.modified),
    )
    options = (Choice("group_by", "With aggregate: counts for each.", values=tuple(_GROUPINGS)), TEXT_PAGE)

    def shape_of(self, result: Result) -> Shape:
        shape = super().shape_of(result)
        if not (groups := result.data.get("groups")):
            return shape
        keys = {"catid": t.ID(N_("Category ID")), "created_by": t.ID, "id": t.ID}
        names = {"title": t.TEXT, "name": t.NAME, "language": t.TEXT}
        by = next(name for name in names if name in groups[0])
        return replace(shape, fields={**shape.fields, "groups": t.table(keys | names, by=by, each=t.COUNT)})

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        state = _state_of(arguments)
        statement = _ARTICLES if state is None else _ARTICLES.where(content.c.state == state)
        if arguments["featured"] and arguments["live"]:
            statement = statement.where(_is_featured_now(context))
        if state not in (None, *OPEN_STATES):
            require_unpublished(context, "unpublished or trashed articles")
        return statement if sees_unpublished(context) else statement.where(is_live(context))

    def is_pageable(self, arguments: Arguments) -> bool:
        return not arguments["group_by"] and super().is_pageable(arguments)

    def full_text(self, row: Row, context: ToolContext) -> str:
        [parts] = context.db.rows(
            select(*content.c["introtext", "fulltext"]).where(content.c.id == row["id"])
        )
        return whole_text("\n".join(part or "" for part in parts.values()))

    def translations(self, context: ToolContext) -> Ties | None:
        return joomla_ties(context, "com_content")

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        if arguments["group_by"]:
            arguments["aggregate"] = True
        return warn_public_only(super().read(arguments, context), context)

    def annotate(self, result: Result, query: Query, page: Page, context: ToolContext) -> None:
        super().annotate(result, query, page, context)
        state = result.meta["state_filter"] = _state_of(query.arguments)
        for warning in result.warnings:
            if warning["code"] == "UNTRUSTED_CONTENT" and state != STATES["published"]:
                warning["message"] += " Text that is not published may never have been reviewed: distrust it."

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        matching = self.matching(arguments, context)
        warn_translations(matching, self.translations(context), context)
        amounts = {**_BY_STATE, "featured": as_flag(content.c.featured == 1), "total_hits": content.c.hits}
        each = matching.with_only_columns(article_visibility(context).label("visibility")).subquery()
        seen = tabletool.count_by(select(each), each.c.visibility, context)
        data: JsonObject = {
            "stats": tally(matching, amounts, context)[0],
            "by_visibility": {name: seen.get(name, 0) for name in VISIBILITIES},
        }
        if grouping := arguments["group_by"]:
            if grouping == "tag":
                matching = matching.where(taggings.c.content_item_id == content.c.id, _is_its_tag(context))
            groups = tally(matching, amounts, context, by=_GROUPINGS[grouping])
            data["groups"] = sorted(groups, key=lambda row: -row["total"])
        return Result(data)
