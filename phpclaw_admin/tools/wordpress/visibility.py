"""Which of a site's posts any visitor may read, and which text nobody may."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from sqlalchemy import ColumnElement, FromClause, Select, and_, case, or_, select

from phpclaw_admin.sites.masking import masked_post_text
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.secrets.places import Places
from phpclaw_admin.sites.secrets.rows import shown_post_text
from phpclaw_admin.sites.secrets.text import cut_tokens
from phpclaw_admin.sites.wordpress_tables import posts
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.results import ToolError
from phpclaw_admin.tools.wordpress.keywords import holds_keywords, matches_keywords
from phpclaw_admin.tools.wordpress.registry import public_post_types
from phpclaw_admin.tools.wordpress.text import whole_text

_TEXTS = ("post_title", "post_excerpt", "post_content")
_MOST_POSTS_REREAD = 2000


def is_public(post: FromClause, context: ToolContext) -> ColumnElement[bool]:
    """Any visitor can read the whole post."""
    is_live = and_(post.c.post_status == "publish", post.c.post_password == "")
    return and_(is_live, post.c.post_type.in_(public_post_types(context.db)))


def unprotected(text: ColumnElement[Any]) -> ColumnElement[Any]:
    """A post's text, or "" if a password guards it. Searching this cannot reveal the text either."""
    return case((posts.c.post_password != "", ""), else_=text)


def readable(column: str, context: ToolContext) -> ColumnElement[Any]:
    """A post's title, excerpt or content, unless it is protected or is code."""
    places = Places(context.site.spec)
    is_content = posts.c.post_type.in_(places.content_types)
    text = case((is_content, posts.c[column]), else_=masked_post_text(places, posts, column))
    return text if column == "post_title" else unprotected(text)


def shown_text(post_type: str, text: str | None, context: ToolContext, *, is_title: bool = False) -> str:
    places = Places(context.site.spec)
    shown = shown_post_text(places, post_type, text or "", is_title=is_title)
    if WITHHELD in shown and post_type not in places.content_types:
        context.db.masked.add(f"post type {post_type}")
    return shown


def full_text(post_id: int, context: ToolContext) -> str:
    """For `ListTool.full_text`, once the caller is known to be shown the post."""
    text = select(
        posts.c.post_type,
        readable("post_content", context).label("text"),
        (posts.c.post_password != "").label("locked"),
    )
    [row] = context.db.rows(text.where(posts.c["ID"] == post_id))
    return WITHHELD if row["locked"] else whole_text(shown_text(row["post_type"], row["text"], context))


def shows_slug(post_type: str, title: str, slug: str, context: ToolContext) -> bool:
    """A slug is made from the title, and so repeats what is withheld of that."""
    if WITHHELD in shown_text(post_type, title, context, is_title=True):
        return False
    return post_type in Places(context.site.spec).content_types or cut_tokens(unquote(slug)) == unquote(slug)


def searched(scope: Select[Any], search: str, types: Sequence[str], context: ToolContext) -> Select[Any]:
    """Known content is searched whole. Of other types only what is shown is, so no secret is spelled out."""
    places = Places(context.site.spec)
    if context.db.scalar(scope.with_only_columns(posts.c.ID).where(posts.c.post_password != "").limit(1)):
        context.db.masked.add("the text of password-protected posts")
    unknown = [name for name in types if name not in places.content_types]
    if not unknown:
        title, *body = (posts.c[name] for name in _TEXTS)
        return scope.where(matches_keywords(search, (title, *map(unprotected, body))))
    context.db.masked.update(f"post type {name}" for name in unknown)
    texts = [readable(name, context).label(name) for name in _TEXTS]
    candidates = scope.with_only_columns(posts.c.ID, posts.c.post_type, *texts).where(
        posts.c.post_type.in_(unknown), matches_keywords(search, texts, exclusions=False)
    )
    rows = context.db.rows(candidates.limit(_MOST_POSTS_REREAD + 1))
    if len(rows) > _MOST_POSTS_REREAD:
        raise ToolError(
            "INVALID_SEARCH",
            f"Over {_MOST_POSTS_REREAD} posts match in types that are not marked public. Add words or dates.",
        )
    verdicts = {}
    for row in rows:
        shown = "\n".join(
            shown_post_text(places, row["post_type"], row[name] or "", is_title=name == "post_title")
            for name in _TEXTS
        )
        if WITHHELD in shown:
            verdicts[row["ID"]] = holds_keywords(search, shown.replace(WITHHELD, "\n"))
    return scope.where(
        or_(
            and_(posts.c.ID.not_in(list(verdicts)), matches_keywords(search, texts)),
            posts.c.ID.in_([post for post, matches in verdicts.items() if matches]),
        )
    )
