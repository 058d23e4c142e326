"""The arguments and facts that the WordPress tools have in common."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement

from phpclaw_admin.caller import USE_CHAT
from phpclaw_admin.sites.dates import date_text, local_to_utc
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.listing import Filter, Page, Query, Row
from phpclaw_admin.tools.params import Choice, Integer, Moment, Param
from phpclaw_admin.tools.results import JsonObject

BLOCKED_USER_COLUMNS = ("user_pass", "user_activation_key", "session_tokens")


def schema_facts(subject: str, **more: Any) -> JsonObject:
    return {"wordpress_capability": USE_CHAT, "phpclaw_capability": f"wordpress.{subject}.read", **more}


def sorting(keys: Iterable[str], direction: str = "DESC", *, fall_back: bool = False) -> Sequence[Param]:
    """`orderby` and `order`. The first key is the default."""
    values = list(keys)
    return (
        Choice(
            "orderby",
            values=values,
            default=values[0],
            error="INVALID_ORDERBY",
            error_key="valid_orderby",
            fall_back=fall_back,
        ),
        Choice(
            "order", values=("ASC", "DESC"), default=direction, error="INVALID_ORDER", fall_back=fall_back
        ),
    )


def status_param(name: str, statuses: Iterable[str], **aliases: str) -> Choice:
    """The first status is the default."""
    values = list(statuses)
    return Choice(
        name,
        values=values,
        default=values[0],
        aliases=aliases,
        error="INVALID_STATUS",
        error_key="valid_statuses",
    )


def id_filter(name: str, column: ColumnElement[Any], help: str = "", **options: Any) -> Filter:
    return Filter(Integer(name, help, **{"minimum": 1, **options}), lambda value, _: column == value)


def date_filters(column: ColumnElement[Any], *, stored_in_utc: bool = False) -> Sequence[Filter]:
    """`date_after` and `date_before`, both inclusive and in the site's time."""

    def stored(value: Any, context: ToolContext) -> str | None:
        moment = context.site_time(value)
        return date_text(local_to_utc(moment, context.profile.timezone) if stored_in_utc else moment)

    return (
        Filter(Moment("date_after", "YYYY-MM-DD, inclusive."), lambda v, c: column >= stored(v, c)),
        Filter(Moment("date_before", "Inclusive.", end_of_day=True), lambda v, c: column <= stored(v, c)),
    )


def page_of(rows: Sequence[Row], query: Query) -> Page:
    """For rows that are all in memory."""
    return Page(rows[query.offset : query.offset + query.limit], len(rows))
