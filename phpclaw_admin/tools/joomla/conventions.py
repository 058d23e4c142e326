"""What the four Joomla list tools have in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Select, case, func, or_

from phpclaw_admin.caller import READ_PERSONAL_DATA
from phpclaw_admin.sites.expressions import resembles
from phpclaw_admin.sites.secrets.values import scrub_content
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.joomla.dates import in_site_time
from phpclaw_admin.tools.listing import PAGING, Column, Filter, Page, Query, Row
from phpclaw_admin.tools.params import Arguments, Choice, Flag, Param, Text
from phpclaw_admin.tools.results import JsonObject, Result, ToolError
from phpclaw_admin.tools.tabletool import TableTool, directed, resolve

Condition = ColumnElement[bool]
PERMISSION_FACTS = {"joomla_action": "phpclaw.chat.use", "joomla_asset": "com_phpclaw"}


@dataclass(frozen=True, kw_only=True)
class Truthy(Flag):
    """A flag that takes any other value as PHP would."""

    def parse(self, value: Any) -> bool:
        try:
            return super().parse(value)
        except ToolError:
            return bool(value)


class JoomlaListTool(TableTool):
    kind = "joomla"
    maximum_offset = 100_000
    aggregate_ignores = (*PAGING, "order_by", "order_dir")
    always: str
    #: The default column and direction.
    sort: tuple[str, str]
    #: Columns that are stored in UTC.
    date_columns: Sequence[str] = ()
    #: Arguments besides filters and sorting.
    extra_options: Sequence[Param] = ()

    @cached_property
    def options(self) -> Sequence[Param]:  # type: ignore[override]
        sortable = [column.name for column in self.columns if column.sql is not None]
        column, direction = self.sort
        return (
            *self.extra_options,
            Choice("order_by", values=sortable, default=column, fall_back=True),
            Choice("order_dir", values=("ASC", "DESC"), default=direction, fall_back=True),
        )

    def choose_columns(self, names: Sequence[str]) -> list[Column]:
        return super().choose_columns([name for name in names if name != "*"] or names)

    def ordering(self, arguments: Arguments, context: ToolContext) -> Sequence[ColumnElement[Any]]:
        by_name = {column.name: column for column in self.columns}
        column, direction = by_name[arguments["order_by"]], arguments["order_dir"]
        if column.sensitive and not context.caller.can(READ_PERSONAL_DATA):
            raise ToolError("FORBIDDEN", f"Your role may not sort by {column.name}.")
        key, tie = (
            resolve(item.sql, context) for item in (column, by_name[self.always]) if item.sql is not None
        )
        [order] = directed(direction, key)
        if context.db.dialect == "postgresql":
            # It alone takes NULL for the highest value, which would make "never" the latest visit.
            order = order.nulls_first() if direction == "ASC" else order.nulls_last()
        return [order, tie]

    def fetch(self, query: Query, context: ToolContext) -> Page:
        page = super().fetch(query, context)
        if dated := [name for name in self.date_columns if query.wants(name)]:
            page.rows = [
                {**row, **{name: in_site_time(row[name], context) for name in dated}} for row in page.rows
            ]
            page.meta["timezone"] = context.profile.timezone_name
        return page

    def annotate(self, result: Result, query: Query, page: Page, context: ToolContext) -> None:
        if page.rows:
            super().annotate(result, query, page, context)
        if "timezone" in page.meta and "files" not in context.profile.features:
            result.warn(
                "TIMEZONE_UNKNOWN", "Dates are in UTC: the site's zone is in configuration.php, unseen."
            )


def search_filter(help: str, columns: Callable[[ToolContext], Sequence[ColumnElement[Any]]]) -> Filter:
    return Filter(
        Text("search", help, max_length=10_000, error="INVALID_SEARCH", too_long_error="SEARCH_TOO_LONG"),
        lambda text, context: or_(*(resembles(column, f"%{text}%") for column in columns(context))),
    )


def equal_filter(param: Param, column: ColumnElement[Any]) -> Filter:
    """A flag is stored as 0 or 1."""
    return Filter(param, lambda value, _: column == (int(value) if isinstance(value, bool) else value))


def either_filter(
    param: Flag, condition: Callable[[ToolContext], Condition], *, sensitive: bool = False
) -> Filter:
    return Filter(
        param, lambda wanted, context: condition(context) if wanted else ~condition(context), sensitive
    )


def as_flag(condition: Condition) -> ColumnElement[int]:
    return case((condition, 1), else_=0)


def first_characters(count: int) -> Callable[[Any], str | None]:
    # Scrubbed first, since half a secret would no longer be recognised.
    return lambda text: None if text is None else scrub_content(str(text))[:count]


def tally(
    statement: Select[Any],
    amounts: Mapping[str, ColumnElement[Any]],
    context: ToolContext,
    by: Sequence[ColumnElement[Any]] = (),
) -> list[JsonObject]:
    """`total` and the sum of each amount, for each value of `by` in order, or once for all rows."""
    sums = {"total": func.count(), **{name: func.sum(amount) for name, amount in amounts.items()}}
    selected = (amount.label(f"sum_{name}") for name, amount in sums.items())
    grouped = (
        statement.with_only_columns(*by, *selected, maintain_column_froms=True).group_by(*by).order_by(*by)
    )
    return [
        {key.name: row[key.name] for key in by} | {name: int(row[f"sum_{name}"] or 0) for name in sums}
        for row in context.db.rows(grouped)
    ]


def titles_by_owner(pairs: Select[Any], rows: Sequence[Row], context: ToolContext) -> list[list[str]]:
    """For each row, the titles that `pairs` selects beside its id."""
    owner = pairs.selected_columns[0]
    titles: dict[int, list[str]] = {row["id"]: [] for row in rows}
    for pair in context.db.rows(pairs.where(owner.in_(list(titles)))):
        titles[pair[owner.name]].append(pair["title"])
    return list(titles.values())
