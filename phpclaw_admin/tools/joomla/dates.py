"""Joomla stores dates in UTC. People ask, and are answered, in the site's time zone."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, and_, or_

from phpclaw_admin.sites.dates import date_text, local_to_utc, utc_to_local
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.listing import Filter
from phpclaw_admin.tools.params import Moment

#: Before Joomla 4, "no date" was this on PostgreSQL and all zeros on MySQL. Upgraded sites keep some.
_EPOCH = "1970-01-01 00:00:00"


def is_unset(column: ColumnElement[Any]) -> ColumnElement[bool]:
    return or_(column.is_(None), column <= _EPOCH)


def has_begun(column: ColumnElement[Any], context: ToolContext) -> ColumnElement[bool]:
    return or_(column.is_(None), column <= date_text(context.now))


def has_not_ended(column: ColumnElement[Any], context: ToolContext) -> ColumnElement[bool]:
    return or_(is_unset(column), column >= date_text(context.now))


def in_site_time(stored: object, context: ToolContext) -> str | None:
    text = date_text(stored)
    if text is None or text == _EPOCH:
        return None
    try:
        return date_text(utc_to_local(stored, context.profile.timezone))
    except OverflowError:
        # Some extensions write the year 1 or 9999 for "always".
        return text


def since(name: str, column: ColumnElement[Any], *, sensitive: bool = False) -> Filter:
    param = Moment(name, "From this date or time, inclusive.")
    return Filter(param, lambda moment, context: column >= _as_stored(moment, context), sensitive)


def until(name: str, column: ColumnElement[Any], *, sensitive: bool = False) -> Filter:
    param = Moment(name, "Up to this time. A bare date is 00:00; add 23:59:59 to include that day.")
    return Filter(
        param,
        lambda moment, context: and_(~is_unset(column), column <= _as_stored(moment, context)),
        sensitive,
    )


def _as_stored(moment: datetime, context: ToolContext) -> str | None:
    return date_text(moment if moment.tzinfo else local_to_utc(moment, context.profile.timezone))
