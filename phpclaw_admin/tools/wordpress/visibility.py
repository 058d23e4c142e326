"""Which of a site's posts any visitor may read, and which text nobody may."""

from typing import Any

from sqlalchemy import ColumnElement, FromClause, and_, case, or_

from phpclaw_admin.sites.wordpress_tables import posts
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.wordpress.registry import public_post_types

#: A revision repeats a protected post without its password; the others store settings or form entries.
_TYPES_WITHOUT_PROSE = ("revision", "customize_changeset", "scheduled-action", "oembed_cache", "user_request")


def is_public(post: FromClause, context: ToolContext) -> ColumnElement[bool]:
    """Any visitor can read the whole post."""
    is_live = and_(post.c.post_status == "publish", post.c.post_password == "")
    return and_(is_live, post.c.post_type.in_(public_post_types(context.db)))


def unprotected(text: ColumnElement[Any]) -> ColumnElement[Any]:
    """A post's text, or "" if a password guards it. Searching this cannot reveal the text either."""
    is_guarded = or_(posts.c.post_password != "", posts.c.post_type.in_(_TYPES_WITHOUT_PROSE))
    return case((is_guarded, ""), else_=text)
