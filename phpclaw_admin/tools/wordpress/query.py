"""wp_query: posts, pages and custom post types."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from math import ceil
from typing import Any
from urllib.parse import quote

from sqlalchemy import ColumnElement, Select, func, or_, select

from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.wordpress_tables import posts, term_relationships, term_taxonomy, terms, users
from phpclaw_admin.tools import public_only, sitetool
from phpclaw_admin.tools import results as t
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.fulltext import TEXT_PAGE
from phpclaw_admin.tools.listing import Column, Filter, Page, Query, Row, Sort, search_param, status_param
from phpclaw_admin.tools.params import Arguments, Flag, Integer, Param, Text
from phpclaw_admin.tools.public_only import require_unpublished, sees_unpublished, warn_public_only
from phpclaw_admin.tools.results import N_, JsonObject, Result, ToolError
from phpclaw_admin.tools.tabletool import TableTool, count_by, count_rows, date_filters, equal_filter
from phpclaw_admin.tools.translations import Ties, warn_translations, wordpress_ties
from phpclaw_admin.tools.wordpress import visibility
from phpclaw_admin.tools.wordpress.permalinks import LINK_COLUMNS, TERMS, links_of
from phpclaw_admin.tools.wordpress.registry import is_internal_type, public_post_types, routes
from phpclaw_admin.tools.wordpress.roles import administrators_among
from phpclaw_admin.tools.wordpress.seo import MISSING_SEO, SEO_COLUMNS
from phpclaw_admin.tools.wordpress.stored import as_int, option_array, per_row
from phpclaw_admin.tools.wordpress.text import first_words
from phpclaw_admin.tools.wordpress.trees import ancestors

_COUNTED_STATUSES = ("publish", "draft", "pending", "private", "trash")
_STATUSES = (*_COUNTED_STATUSES, "future", "any")
_STATUS = status_param("post_status", _STATUSES, published="publish", scheduled="future", all="any")
#: Counted apart, or not at all.
_UNCOUNTED_STATUSES = ("future", "auto-draft")
_ORDER_TYPES = ("order", "shop_order", "shop_order_refund", "shop_order_placehold")
_SORT_KEYS: dict[str, ColumnElement[Any]] = {
    "date": posts.c.post_date,
    "title": posts.c.post_title,
    "modified": posts.c.post_modified,
    "ID": posts.c.ID,
    "rand": func.random(),
    "comment_count": posts.c.comment_count,
    "menu_order": posts.c.menu_order,
}
_POSTS = select(*LINK_COLUMNS, posts.c.post_title)
_AUTHOR_NAME = select(users.c.display_name).where(posts.c.post_author == users.c.ID).scalar_subquery()


def _sticky_ids(context: ToolContext) -> list[int]:
    return [as_int(post_id) for post_id in option_array(context.db, "sticky_posts").values()]


def _are_sticky(rows: Sequence[Row], context: ToolContext) -> list[bool]:
    sticky = _sticky_ids(context)
    return [row["ID"] in sticky for row in rows]


def _has_term(taxonomy: str, wanted: str, context: ToolContext) -> ColumnElement[bool]:
    """In any of the comma-separated terms, given by slug or name, or in a term below one."""
    names = [wanted, *(name.strip().strip("/").rpartition("/")[2] for name in wanted.split(","))]
    slugs = [quote(re.sub(r"\s+", "-", name.lower()), safe="%").lower() for name in names]
    is_named = or_(terms.c.slug.in_(slugs), terms.c.name.in_([name.replace("&", "&amp;") for name in names]))
    tree = select(*term_taxonomy.c["term_taxonomy_id", "term_id", "parent"], is_named.label("is_named"))
    found = context.db.rows(
        tree.select_from(TERMS).where(
            term_taxonomy.c.taxonomy == taxonomy, or_(is_named, term_taxonomy.c.parent > 0)
        )
    )
    parent_of = {row["term_id"]: row["parent"] for row in found}
    named = {row["term_id"] for row in found if row["is_named"]}
    ids = [
        row["term_taxonomy_id"]
        for row in found
        if row["is_named"] or not named.isdisjoint(ancestors(row["term_id"], parent_of))
    ]
    link = term_relationships.c
    return posts.c.ID.in_(select(link.object_id).where(link.term_taxonomy_id.in_(ids)))


def _terms_in_use(taxonomy: str) -> Callable[[Select[Any]], Select[Any]]:
    link = term_relationships.c
    return lambda rows: (
        select(terms.c.slug)
        .select_from(TERMS)
        .where(
            term_taxonomy.c.taxonomy == taxonomy,
            link.term_taxonomy_id == term_taxonomy.c.term_taxonomy_id,
            link.object_id.in_(rows.with_only_columns(posts.c.ID)),
        )
    )


def _term_filter(name: str, taxonomy: str) -> Filter:
    return Filter(
        Text(name, "Slug."), partial(_has_term, taxonomy), exact=True, known=_terms_in_use(taxonomy)
    )


def _has_status(status: str, context: ToolContext) -> ColumnElement[bool]:
    if status == "any" and sees_unpublished(context):
        return posts.c.post_status.not_in(("trash", "auto-draft"))
    if status not in ("publish", "any"):
        require_unpublished(context, f"{status} posts")
    return posts.c.post_status == ("publish" if status == "any" else status)


def _listed_types(context: ToolContext) -> list[str]:
    """The public types. Trusted roles also get the custom ones with addresses or, failing that, all."""
    public = public_post_types(context.db)
    if not sees_unpublished(context):
        return public
    custom = list(routes(context.db).post_types) or [
        row["post_type"] for row in context.db.rows(select(posts.c.post_type).distinct())
    ]
    return list(dict.fromkeys([*public, *(name for name in custom if not is_internal_type(name))]))


def _is_known_type(name: str, context: ToolContext) -> bool:
    if name in ("post", "page", "any") or name in _listed_types(context):
        return True
    if context.db.scalar(select(posts.c.ID).where(posts.c.post_type == name).limit(1)) is None:
        return False
    # A type without an address may hold what people have typed into forms.
    if not public_only.sees_everything(context):
        raise ToolError("FORBIDDEN", f"{name} is not marked as a public type, so your role may not list it.")
    return True


def _known_type(wanted: str, context: ToolContext) -> str:
    spellings = (wanted.lower(), wanted.lower().removesuffix("s"))
    if "woocommerce" in context.profile.features and any(name in _ORDER_TYPES for name in spellings):
        raise ToolError("UNKNOWN_POST_TYPE", "A shop's orders are not read as posts. Use wc_get_orders.")
    if known := next((name for name in spellings if _is_known_type(name, context)), None):
        return known
    types = _listed_types(context)
    message = f"This site has no posts of the type {wanted}. Use any, or one of {', '.join(types)}."
    raise ToolError("UNKNOWN_POST_TYPE", message, valid_post_types=types)


def _statuses_of(post_type: str, context: ToolContext) -> list[str]:
    """With those that plugins have added."""
    used = select(posts.c.post_status).distinct().where(posts.c.post_type.in_(_types_of(post_type, context)))
    return sorted(row["post_status"] for row in context.db.rows(used)) if sees_unpublished(context) else []


def _types_of(name: str, context: ToolContext) -> list[str]:
    return _listed_types(context) if name == "any" else [name]


def _title(row: Row, context: ToolContext) -> str:
    return visibility.shown_text(row["post_type"], row["post_title"], context, is_title=True)


def _excerpt(row: Row, context: ToolContext) -> str:
    return first_words(visibility.shown_text(row["post_type"], row["out_excerpt"], context), 30)


def _slug(row: Row, context: ToolContext) -> str:
    is_shown = visibility.shows_slug(row["post_type"], row["post_title"], row["post_name"], context)
    return row["post_name"] if is_shown else WITHHELD


def _links(rows: Sequence[Row], context: ToolContext) -> list[str]:
    return [
        WITHHELD
        if row["post_name"] and row["post_name"] in link and _slug(row, context) == WITHHELD
        else link
        for row, link in zip(rows, links_of(context.db, rows), strict=True)
    ]


def _opening(context: ToolContext) -> ColumnElement[Any]:
    """Enough of a long post to find its first words among the block markup."""
    return func.substr(visibility.readable("post_content", context), 1, 12_000)


class WpQuery(TableTool):
    name = "wp_query"
    title = N_("Posts and pages")
    description = "List, search or count WordPress posts, pages and custom post types."
    kind = "wordpress"
    groups = ("content",)
    keywords = (
        *("post", "page", "article", "blog", "content", "publish", "published", "draft", "scheduled"),
        *("pending review", "private", "trash", "wrote", "written", "author", "sticky", "featured"),
        *("most commented", "updated", "edited", "permalink", "link", "story", "news", "post type"),
        *("seo", "meta description"),
    )
    examples = (
        Example("What have we published recently?", also=("latest posts", "recent posts")),
        Example("How many posts do we have, by status?", {"aggregate": True}),
        Example("Which pages does the site have?", {"post_type": "page", "posts_per_page": 50}),
        Example(
            "Which posts got the most comments?",
            {"orderby": "comment_count", "columns": ["title", "comment_count", "date", "url"]},
        ),
    )
    definitions = ("Dates are in the site's time zone. Sticky posts keep their place in the order.",)
    admin_link = "post.php?post={id}&action=edit"
    schema_facts = {"statuses": list(_STATUSES), "pagination": {"type": "page"}}
    rows_key = "posts"
    always = "id"
    default_limit = 10
    aggregate_ignores = ()
    names = "title"
    period_params = ("date_after", "date_before")
    basis = N_("by publishing date")
    fields = {"stats": t.group({"by_status": t.breakdown(), "by_type": t.breakdown()}, each=t.COUNT)}
    columns = (
        Column("id", posts.c.ID, type=t.ID, default=True),
        Column("title", posts.c.post_title, type=t.TEXT, load=per_row(_title), default=True, untrusted=True),
        Column("status", posts.c.post_status, type=t.STATE, default=True),
        Column("type", posts.c.post_type, type=t.STATE, default=True),
        Column("date", posts.c.post_date, type=t.DATE, default=True),
        Column("url", type=t.LINK(N_("Address")), load=_links, default=True),
        Column("author", _AUTHOR_NAME, lambda name: name or "", type=t.NAME, default=True, untrusted=True),
        Column("excerpt", _opening, type=t.TEXT, load=per_row(_excerpt), default=True, untrusted=True),
        Column("modified", posts.c.post_modified, type=t.DATE),
        Column("comment_count", posts.c.comment_count, type=t.COUNT(N_("Comments")), total=True),
        Column("menu_order", posts.c.menu_order),
        Column("post_parent", posts.c.post_parent, type=t.ID),
        Column("featured", type=t.FLAG, load=_are_sticky),
        Column("slug", posts.c.post_name, type=t.TEXT, load=per_row(_slug)),
        Column("author_id", posts.c.post_author, type=t.ID),
        Column("protected", posts.c.post_password != "", bool, type=t.FLAG),
        *SEO_COLUMNS,
    )
    filters = (
        Filter(
            Text("post_type", "post, page, a custom type, or any.", default="post"),
            lambda name, context: posts.c.post_type.in_(_types_of(name, context)),
        ),
        Filter(_STATUS, _has_status),
        Filter(search_param("Keywords.")),
        equal_filter(Integer("author_id", minimum=1), posts.c.post_author),
        _term_filter("category_name", "category"),
        _term_filter("tag", "post_tag"),
        *date_filters(posts.c.post_date),
        Filter(
            Integer("min_comment_count", minimum=0, advertised=False),
            lambda count, _: posts.c.comment_count >= count,
        ),
        Filter(
            Flag("featured", "Sticky posts only."),
            lambda wanted, context: posts.c.ID.in_(_sticky_ids(context)) if wanted else None,
        ),
        equal_filter(Integer("post_id", minimum=1), posts.c.ID),
        MISSING_SEO,
    )
    options = (TEXT_PAGE,)
    sort = Sort("date", "DESC", _SORT_KEYS)

    def paging_params(self) -> Sequence[Param]:
        size = Integer(
            "posts_per_page",
            default=self.default_limit,
            minimum=1,
            maximum=self.maximum_limit,
            error="INVALID_LIMIT",
        )
        return size, Integer("paged", default=1, minimum=1, maximum=1_000_000)

    def window(self, arguments: Arguments) -> tuple[int, int]:
        size = arguments["posts_per_page"]
        return size, size * (arguments["paged"] - 1)

    def paging_meta(self, query: Query, page: Page) -> JsonObject:
        pages, current = ceil(page.total / query.limit), query.arguments["paged"]
        next_page = current + 1 if current < pages else None
        paging = {"pages": pages, "current_page": current, "skipped": query.offset}
        return paging | {"has_more": bool(next_page), "next_page": next_page}

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        # An id names one post, whatever its type and status.
        if post_id := arguments["post_id"]:
            visible = () if sees_unpublished(context) else (visibility.is_public(posts, context),)
            its = select(posts.c.post_type, posts.c.post_status).where(posts.c["ID"] == post_id, *visible)
            arguments |= {
                k: v for row in context.db.rows(its) for k, v in row.items() if k not in arguments.given
            }
        known = arguments["post_type"] = _known_type(arguments["post_type"], context)
        if arguments["post_status"] not in _STATUSES:
            arguments["post_status"] = _STATUS.among(arguments["post_status"], _statuses_of(known, context))
        result = super().run(arguments, context)
        if arguments["aggregate"] or arguments["schema"]:
            return result
        if not result.meta["total"] and "post_status" not in arguments.given and sees_unpublished(context):
            others = self.matching(arguments, context, without=["post_status"])
            if found := count_rows(others.where(_has_status("any", context)), context):
                result.warn("OTHER_STATUSES", f"None is published, but post_status any would find {found:,}.")
        return warn_public_only(result, context) if known == "any" else result

    def columns_for(self, arguments: Arguments, context: ToolContext) -> list[Column]:
        chosen = super().columns_for(arguments, context)
        return [*chosen, *SEO_COLUMNS] if arguments["missing_seo"] and not arguments["columns"] else chosen

    def full_text(self, row: Row, context: ToolContext) -> str:
        return visibility.full_text(row["ID"], context)

    def translations(self, context: ToolContext) -> Ties | None:
        return wordpress_ties(context)

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        return _POSTS

    def matching(
        self, arguments: Arguments, context: ToolContext, *, without: Sequence[str] = ()
    ) -> Select[Any]:
        scope = super().matching(arguments, context, without=without)
        if "search" in without or not (search := arguments["search"]):
            return scope
        return visibility.searched(scope, search, _types_of(arguments["post_type"], context), context)

    def annotate(self, result: Result, query: Query, page: Page, context: ToolContext) -> None:
        fields = [column.name for column in query.columns if column.untrusted]
        authors = {row["post_author"] for row in page.rows if row["post_author"]} if fields else set()
        if authors and (others := authors - administrators_among(context.db, authors)):
            result.meta["non_administrator_authors"] = sorted(others)
            sitetool.warn_untrusted(result, fields)

    def describe(self, arguments: Arguments, context: ToolContext) -> JsonObject:
        facts = super().describe(arguments, context)
        return (
            facts | self.aggregate(arguments, context).data
            if arguments.given & {"post_type", "post_status"}
            else facts
        )

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        status = arguments["post_status"] if "post_status" in arguments.given else "any"
        visible = () if sees_unpublished(context) else (_has_status(status, context),)
        matching = self.matching(arguments, context, without=["post_status"]).where(*visible)
        counts = count_by(matching, posts.c.post_status, context)
        by_status = {
            name: counts.get(name, 0)
            for name in (*_COUNTED_STATUSES, *sorted(counts))
            if name not in _UNCOUNTED_STATUSES
        }
        totalled = posts.c.post_status.in_(list(by_status) if status == "any" else [status])
        warn_translations(matching.where(totalled), self.translations(context), context)
        types = _listed_types(context)
        published = _POSTS.where(posts.c.post_status == "publish", posts.c.post_type.in_(types))
        stats = {
            "total": sum(by_status.values()) if status == "any" else counts.get(status, 0),
            "by_status": by_status,
            "scheduled": counts.get("future", 0),
            "by_type": dict.fromkeys(types, 0) | count_by(published, posts.c.post_type, context),
            "sticky": count_rows(_POSTS.where(posts.c.ID.in_(_sticky_ids(context)), *visible), context),
        }
        result = Result({"stats": stats})
        result.definitions.append("The total leaves out scheduled posts. By type counts all published posts.")
        return warn_public_only(result, context)
