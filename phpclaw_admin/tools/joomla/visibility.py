"""What a guest really sees. Being published is not enough."""

from typing import Any

from sqlalchemy import ColumnElement, and_, case, func, literal_column, or_, select

from phpclaw_admin.sites.joomla_access import guest_levels
from phpclaw_admin.sites.joomla_tables import categories, content
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.joomla.dates import has_begun, has_not_ended

STATES = {"published": 1, "unpublished": 0, "archived": 2, "trashed": -2}
STATE_CODES = {str(state): name for name, state in STATES.items()}
OPEN_STATES = (STATES["published"], STATES["archived"])
LIVE = "live"
VISIBILITIES = (
    *(LIVE, "trashed", "archived", "unpublished"),
    *("category_unpublished", "scheduled", "expired", "restricted"),
)
#: Articles, each beside its own category. Only that one counts, not its parents.
ARTICLES = content.outerjoin(categories, categories.c.id == content.c.catid)


def article_visibility(context: ToolContext) -> ColumnElement[Any]:
    """Over `ARTICLES`: the first reason why a guest cannot open the article, or else `live` or `archived`."""
    levels = guest_levels(context.db)
    reasons = {
        "trashed": content.c.state == STATES["trashed"],
        "unpublished": content.c.state.not_in(OPEN_STATES),
        "category_unpublished": func.coalesce(categories.c.published, 0) <= 0,
        "scheduled": ~has_begun(content.c.publish_up, context),
        "expired": ~has_not_ended(content.c.publish_down, context),
        "restricted": or_(content.c.access.not_in(levels), categories.c.access.not_in(levels)),
        "archived": or_(content.c.state == STATES["archived"], categories.c.published == STATES["archived"]),
    }
    return case(*((condition, _word(name)) for name, condition in reasons.items()), else_=_word(LIVE))


def is_live(context: ToolContext) -> ColumnElement[bool]:
    """An archived article has left the usual lists, but its page still opens."""
    return article_visibility(context).in_([_word(LIVE), _word("archived")])


def is_public_category(context: ToolContext) -> ColumnElement[bool]:
    """Category lists, unlike articles, leave out everything below a closed category."""
    line = categories.alias("line")
    is_closed = or_(line.c.published != STATES["published"], line.c.access.not_in(guest_levels(context.db)))
    in_line = and_(categories.c.lft.between(line.c.lft, line.c.rgt), line.c.id > 1)
    return ~select(line.c.id).where(in_line, is_closed).exists()


def _word(name: str) -> ColumnElement[Any]:
    return literal_column(f"'{name}'")
