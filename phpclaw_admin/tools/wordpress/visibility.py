"""What a caller's role may see of a site's posts, and what nobody may."""

from typing import Any

from sqlalchemy import ColumnElement, FromClause, and_, case, or_

from phpclaw_admin.sites.wordpress_tables import posts
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.caller import READ_PERSONAL_DATA, READ_UNPUBLISHED
from phpclaw_admin.tools.envelope import Result, ToolError
from phpclaw_admin.tools.wordpress.registry import public_post_types

#: A revision repeats a protected post without its password; the others store settings or form entries.
_TYPES_WITHOUT_PROSE = ("revision", "customize_changeset", "scheduled-action", "oembed_cache", "user_request")


def sees_unpublished(context: ToolContext) -> bool:
    return context.caller.can(READ_UNPUBLISHED)


def sees_everything(context: ToolContext) -> bool:
    return sees_unpublished(context) and context.caller.can(READ_PERSONAL_DATA)


def require_unpublished(context: ToolContext, what: str) -> None:
    """An empty list would read as "there are none", so say that the role is the reason."""
    if not sees_unpublished(context):
        raise ToolError("FORBIDDEN", f"Your role sees only public content, so it may not list {what}.")


def warn_public_only(result: Result, context: ToolContext) -> Result:
    if not sees_unpublished(context):
        result.warn("PUBLIC_ONLY", "Your role sees only public content, so nothing else is counted.")
    return result


def is_public(post: FromClause, context: ToolContext) -> ColumnElement[bool]:
    """Any visitor can read the whole post."""
    is_live = and_(post.c.post_status == "publish", post.c.post_password == "")
    return and_(is_live, post.c.post_type.in_(public_post_types(context.db)))


def unprotected(text: ColumnElement[Any]) -> ColumnElement[Any]:
    """A post's text, or "" if a password guards it. Searching this cannot reveal the text either."""
    is_guarded = or_(posts.c.post_password != "", posts.c.post_type.in_(_TYPES_WITHOUT_PROSE))
    return case((is_guarded, ""), else_=text)
