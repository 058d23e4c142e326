"""Joomla stores dates in UTC. People ask, and are answered, in the site's time zone."""

from typing import Any

from sqlalchemy import ColumnElement, and_, or_

from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.listing import Filter
from phpclaw_admin.tools.params import Moment
from phpclaw_admin.tools.tabletool import EPOCH, stored_date


def is_unset(column: ColumnElement[Any]) -> ColumnElement[bool]:
    return or_(column.is_(None), column <= EPOCH)


def has_begun(column: ColumnElement[Any], context: ToolContext) -> ColumnElement[bool]:
    return or_(column.is_(None), column <= date_text(context.now))


def has_not_ended(column: ColumnElement[Any], context: ToolContext) -> ColumnElement[bool]:
    return or_(is_unset(column), column >= date_text(context.now))


def since(name: str, column: ColumnElement[Any], *, sensitive: bool = False) -> Filter:
    param = Moment(name, "From this date or time, inclusive.")
    return Filter(param, lambda moment, context: column >= stored_date(moment, context, utc=True), sensitive)


def until(name: str, column: ColumnElement[Any], *, sensitive: bool = False) -> Filter:
    param = Moment(name, "Up to this time. A bare date is 00:00; add 23:59:59 to include that day.")
    return Filter(
        param,
        lambda moment, context: and_(~is_unset(column), column <= stored_date(moment, context, utc=True)),
        sensitive,
    )
