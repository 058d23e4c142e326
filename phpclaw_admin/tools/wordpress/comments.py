"""wp_comments: what readers have written."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, case, select

from phpclaw_admin.caller import READ_PERSONAL_DATA, READ_UNPUBLISHED
from phpclaw_admin.sites.secrets.known import COMMENT_TYPES
from phpclaw_admin.sites.secrets.places import Places
from phpclaw_admin.sites.secrets.rows import shown_post_text
from phpclaw_admin.sites.wordpress_tables import comments, posts
from phpclaw_admin.tools import public_only
from phpclaw_admin.tools import results as t
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import PAGING, Column, Filter, Row, Sort, search_param, status_param
from phpclaw_admin.tools.params import Arguments, Integer, Text
from phpclaw_admin.tools.public_only import require_unpublished, sees_everything, sees_unpublished
from phpclaw_admin.tools.results import N_, Result, ToolError
from phpclaw_admin.tools.tabletool import TableTool, count_by, date_filters, equal_filter
from phpclaw_admin.tools.wordpress import visibility
from phpclaw_admin.tools.wordpress.keywords import occurs_in
from phpclaw_admin.tools.wordpress.stored import per_row
from phpclaw_admin.tools.wordpress.text import plain_text

_STORED_STATUSES = {
    "all": ("1", "0"),
    "approve": ("1",),
    "hold": ("0",),
    "spam": ("spam",),
    "trash": ("trash",),
}
_STATUS_NAMES = {"1": "approved", "0": "pending", "spam": "spam", "trash": "trash"}
_STATUS = status_param("status", _STORED_STATUSES, approved="approve", pending="hold")
#: The Comments screen leaves out these: reviews have their own, and the rest are notes kept by staff or code.
_OTHER_TYPES = ("review", "note", "order_note", "webhook_delivery", "action_log")
_PUBLIC_TYPES = ("comment", "pingback", "trackback", "review")
_SORT_KEYS = ("comment_date_gmt", "comment_ID", "comment_author", "comment_post_ID")
_IS_DISCUSSION = comments.c.comment_type.not_in(_OTHER_TYPES)
_ITS_POST = select(posts.c.post_title).where(comments.c.comment_post_ID == posts.c.ID)
_ITS_POST_TYPE = _ITS_POST.with_only_columns(posts.c.post_type).scalar_subquery().label("post_type")
_COMMENTS = select(comments.c.comment_ID, comments.c.comment_type, _ITS_POST_TYPE)
_WRITTEN_TEXT = case((comments.c.comment_type.in_(COMMENT_TYPES), comments.c.comment_content), else_="")


def _content(row: Row, context: ToolContext) -> str:
    kind, text = row["comment_type"], row["out_content"]
    if kind not in COMMENT_TYPES:
        # As with a post of an unknown type: prose is read, and code is not.
        text = shown_post_text(Places(context.site.spec), f"comment {kind}", text or "")
    return plain_text(text, 300)


def _post_title(row: Row, context: ToolContext) -> str:
    return visibility.shown_text(row["post_type"] or "post", row["out_post_title"], context, is_title=True)


def _has_status(status: str, context: ToolContext) -> ColumnElement[bool]:
    if status not in _STORED_STATUSES:
        stored = count_by(_COMMENTS.where(_IS_DISCUSSION), comments.c.comment_approved, context)
        added = sorted(stored.keys() - _STATUS_NAMES) if sees_unpublished(context) else []
        return comments.c.comment_approved == _STATUS.among(status, added)
    if status not in ("all", "approve"):
        require_unpublished(context, "held, spam or trashed comments")
    return comments.c.comment_approved.in_(_STORED_STATUSES[status])


def _has_type(wanted: str, context: ToolContext) -> ColumnElement[bool]:
    wanted = wanted.lower()
    if wanted == "all":
        return _IS_DISCUSSION
    if wanted not in _PUBLIC_TYPES and not sees_everything(context):
        raise ToolError("FORBIDDEN", f"Your role may list only these types: {', '.join(_PUBLIC_TYPES)}.")
    # Before WordPress 5.5 an ordinary comment had an empty type.
    return comments.c.comment_type.in_(("", wanted) if wanted == "comment" else (wanted,))


def _mentions(text: str, context: ToolContext) -> ColumnElement[bool]:
    names = ["comment_author", "comment_author_url"]
    if context.caller.can(READ_PERSONAL_DATA):
        names += ["comment_author_email", "comment_author_IP"]
    return occurs_in(text, [_WRITTEN_TEXT, *(comments.c[name] for name in names)])


class WpComments(TableTool):
    name = "wp_comments"
    title = N_("Comments")
    description = "List, search or count comments on WordPress posts, including held and spam ones."
    kind = "wordpress"
    groups = ("content",)
    keywords = (
        *("comment", "commenter", "commented", "reply", "discussion", "feedback", "spam", "moderate"),
        *("moderation", "approve", "awaiting approval", "held", "readers saying", "pingback", "trackback"),
    )
    examples = (
        Example("Show me the latest comments", also=("recent comments",)),
        Example("How many comments are approved, pending or spam?", {"aggregate": True}),
        Example(
            "Which comments are waiting for moderation?", {"status": "hold"}, requires=(READ_UNPUBLISHED,)
        ),
    )
    definitions = (
        "As on the Comments screen, product reviews and order notes are left out unless a type is given.",
        "Dates are in the site's time zone.",
    )
    admin_link = "comment.php?action=editcomment&c={id}"
    schema_facts = {"statuses": list(_STORED_STATUSES)}
    rows_key = "comments"
    always = "id"
    aggregate_ignores = (*PAGING, "status", "post_id", "search")
    period_params = ("date_after", "date_before")
    basis = N_("by date written")
    fields = {"stats": t.group({}, each=t.COUNT)}
    columns = (
        Column("id", comments.c.comment_ID, type=t.ID, default=True),
        Column("author", comments.c.comment_author, type=t.NAME, default=True, untrusted=True),
        Column(
            "content",
            comments.c.comment_content,
            type=t.TEXT,
            load=per_row(_content),
            default=True,
            untrusted=True,
        ),
        Column("date", comments.c.comment_date, type=t.DATE, default=True),
        Column(
            "status",
            comments.c.comment_approved,
            lambda stored: _STATUS_NAMES.get(stored, stored),
            type=t.STATE,
            default=True,
        ),
        Column(
            "post_title",
            _ITS_POST.scalar_subquery(),
            type=t.TEXT(N_("Post")),
            load=per_row(_post_title),
            default=True,
            untrusted=True,
        ),
        Column("author_email", comments.c.comment_author_email, type=t.EMAIL, sensitive=True, untrusted=True),
        Column("author_url", comments.c.comment_author_url, type=t.LINK, untrusted=True),
        Column("author_ip", comments.c.comment_author_IP, type=t.IP, sensitive=True, untrusted=True),
        Column("post_id", comments.c.comment_post_ID, type=t.ID),
        Column("parent", comments.c.comment_parent, type=t.ID),
        Column("type", comments.c.comment_type, lambda stored: stored or "comment", type=t.STATE),
    )
    filters = (
        Filter(_STATUS, _has_status),
        equal_filter(Integer("post_id", minimum=1), comments.c.comment_post_ID),
        Filter(search_param("Text or author."), _mentions),
        Filter(
            Text("type", "comment, pingback, trackback or review.", default="all", advertised=False),
            _has_type,
            exact=True,
        ),
        *date_filters(comments.c.comment_date),
    )
    sort = Sort("comment_date_gmt", "DESC", {name: comments.c[name] for name in _SORT_KEYS})

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        if sees_unpublished(context):
            return _COMMENTS
        on_public_post = _ITS_POST.where(visibility.is_public(posts, context)).exists()
        is_public = comments.c.comment_type.in_(("", *_PUBLIC_TYPES))
        return _COMMENTS.where(comments.c.comment_approved == "1", is_public, on_public_post)

    def matching(
        self, arguments: Arguments, context: ToolContext, *, without: Sequence[str] = ()
    ) -> Select[Any]:
        if arguments["search"] and "search" not in without:
            scope = super().matching(arguments, context, without=[*without, "search"])
            others = scope.where(comments.c.comment_type.not_in(COMMENT_TYPES))
            unsearched = count_by(others, comments.c.comment_type, context)
            context.db.masked.update(f"comment type {name}" for name in unsearched)
        return super().matching(arguments, context, without=without)

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        matching = self.matching(arguments, context, without=self.aggregate_ignores)
        counts = count_by(matching, comments.c.comment_approved, context)
        stats = {name: counts.get(stored, 0) for stored, name in _STATUS_NAMES.items()}
        # Plugins add statuses of their own. WordPress's other one marks the comments of trashed posts.
        stats |= {
            name: counts[name] for name in sorted(counts.keys() - {*_STATUS_NAMES, *stats, "post-trashed"})
        }
        result = Result({"stats": {"total": sum(stats.values()) - stats["trash"], **stats}})
        result.definitions.append("The total includes spam but not the trash.")
        return public_only.warn_public_only(result, context)
