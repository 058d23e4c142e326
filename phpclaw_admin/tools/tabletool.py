"""A list tool whose rows are one SELECT, built from its declared columns, filters and sort keys."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, Select, String, case, cast, func, or_, select

from phpclaw_admin.caller import READ_PERSONAL_DATA
from phpclaw_admin.sites.dates import date_text, local_to_utc, utc_to_local
from phpclaw_admin.sites.expressions import resembles
from phpclaw_admin.sites.secrets.values import scrub_content
from phpclaw_admin.tools.base import MAX_TABLE_ROWS, ToolContext, Window
from phpclaw_admin.tools.listing import (
    PAGE_ROWS,
    Column,
    Filter,
    ListTool,
    Page,
    Query,
    Row,
    Sql,
    sorted_rows,
)
from phpclaw_admin.tools.params import Arguments, Flag, Moment, Param, Text
from phpclaw_admin.tools.results import JsonObject, Result, ToolError
from phpclaw_admin.tools.translations import Ties, warn_translations

AnySelect = Select[*tuple[Any, ...]]
Condition = ColumnElement[bool]
#: Before Joomla 4, "no date" was this on PostgreSQL and all zeros on MySQL. Upgraded sites keep some.
EPOCH = "1970-01-01 00:00:00"
_NARROW_LOOK_AHEAD = 1000
#: Up to this many rows are sorted by their values as shown, and more by the database where it can.
_MOST_ROWS_SORTED_BY_HAND = 2000
_MOST_SUGGESTIONS = 30
_KEY = "row_key"


class TableTool(ListTool):
    #: Slow filters that match few rows: reading past the page saves running them again for the total.
    narrow_filters: Sequence[str] = ()

    @abstractmethod
    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        """The tables and fixed conditions. Select a unique key first, then what `load` and `details` need."""

    def ordering(self, arguments: Arguments, context: ToolContext) -> Sequence[ColumnElement[Any]]:
        """An order that `sort` cannot express. End with a unique key, so that paging visits each row once."""
        return ()

    def details(self, rows: Sequence[Row], query: Query, context: ToolContext) -> Sequence[Row]:
        """The page's rows with the columns that have no `sql` or `load`, in a fixed number of queries."""
        return rows

    def translations(self, context: ToolContext) -> Ties | None:
        """Which rows, by their keys, are one item in several languages."""
        return None

    def matching(
        self, arguments: Arguments, context: ToolContext, *, without: Sequence[str] = ()
    ) -> Select[Any]:
        conditions = (
            item.where(arguments[item.param.name], context)
            for item in self.filters
            if item.where and item.param.name not in without and arguments[item.param.name] is not None
        )
        return self.source(arguments, context).where(*(c for c in conditions if c is not None))

    def fetch(self, query: Query, context: ToolContext) -> Page:
        matching = self.matching(query.arguments, context)
        selected = (resolve(c.sql, context).label(_label(c)) for c in query.columns if c.sql is not None)
        statement = matching.add_columns(*selected)
        if query.keys is None:
            found, total = self._one_page(statement, query, context)
            page = Page(self._filled(found, query, context), total)
            if total > 1:
                warn_translations(matching, self.translations(context), context)
        else:
            unique = matching.selected_columns[0]
            keyed = statement.add_columns(unique.label(_KEY)).where(unique.in_(query.keys))
            by_key = {row[_KEY]: row for row in context.db.rows(keyed)}
            keys = [key for key in query.keys if key in by_key]
            filled = self._filled([by_key[key] for key in keys], query, context)
            page = Page([{**row, _KEY: key} for row, key in zip(filled, keys, strict=True)], len(keys))
        if any(column.utc for column in query.columns):
            page.meta["timezone"] = context.profile.timezone_name
            if context.site.kind == "joomla" and "files" not in context.profile.features:
                message = "Dates are in UTC: the site's zone is in configuration.php, unseen."
                page.warnings.append({"code": "TIMEZONE_UNKNOWN", "message": message})
        return page

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        result = super().read(arguments, context)
        if not result.meta.get("total"):
            self._explain_misses(arguments, context)
        return result

    def totals(self, query: Query, context: ToolContext) -> Sequence[Row]:
        summed = [column for column in query.columns if column.total]
        by = {each.name: each for column in summed for each in query.currency_of(column)}
        parts = {column.name: _sql_of(column) for column in (*by.values(), *summed)}
        values = [resolve(sql, context).label(name) for name, sql in parts.items() if sql is not None]
        if len(values) < len(parts):
            return super().totals(query, context)
        each = (
            self.matching(query.arguments, context)
            .with_only_columns(*values, maintain_column_froms=True)
            .subquery()
        )
        groups = [each.c[name] for name in by]
        sums = (func.coalesce(func.sum(each.c[column.name]), 0).label(column.name) for column in summed)
        return context.db.rows(select(*groups, *sums).group_by(*groups).order_by(*groups))

    def find_all(self, query: Query, window: Window, context: ToolContext) -> tuple[Sequence[Any], int]:
        matching = self.matching(query.arguments, context)
        total = count_rows(matching, context)
        order = self._order(matching, query.arguments, context)
        ids = matching.with_only_columns(matching.selected_columns[0].label(_KEY), maintain_column_froms=True)
        sorted_by = [column for column in query.columns if column.name == window.sort]
        sorted_by += [each for column in sorted_by for each in query.currency_of(column)]
        keys = [resolve(sql, context) for sql in map(_sql_of, sorted_by) if sql is not None]
        if len(keys) == len(sorted_by) and (not keys or total > _MOST_ROWS_SORTED_BY_HAND):
            first = _empty_last(*keys, descending=window.descending) if keys else []
            ordered = ids.order_by(*first, *order).limit(window.limit).offset(window.offset)
            return [row[_KEY] for row in context.db.rows(ordered)], total
        every = [row[_KEY] for row in context.db.rows(ids.order_by(*order).limit(MAX_TABLE_ROWS))]
        narrow = replace(query, columns=sorted_by)
        pages = (
            self.page_at(every[at : at + PAGE_ROWS], narrow, context) for at in range(0, total, PAGE_ROWS)
        )
        rows = sorted_rows((row for page in pages for row in page.rows), total, query, window)
        return [row[_KEY] for row in rows][window.offset : window.offset + window.limit], total

    def page_at(self, found: Sequence[Any], query: Query, context: ToolContext) -> Page:
        return self.fetch(replace(query, keys=found), context)

    def _one_page(
        self, statement: AnySelect, query: Query, context: ToolContext
    ) -> tuple[Sequence[Row], int]:
        order = self._order(statement, query.arguments, context)
        is_narrow = not query.arguments.given.isdisjoint(self.narrow_filters)
        limit = max(_NARROW_LOOK_AHEAD * is_narrow, query.limit)
        read_page = partial(context.db.rows, statement.order_by(*order).limit(limit).offset(query.offset))
        if not is_narrow:
            context.db.prefetch(read_page, partial(count_rows, statement, context))
        found = read_page()
        is_last_page = len(found) < limit and (bool(found) or not query.offset)
        total = query.offset + len(found) if is_last_page else count_rows(statement, context)
        return found[: query.limit], total

    def _explain_misses(self, arguments: Arguments, context: ToolContext) -> None:
        """A misspelt name would otherwise read as "there are none"."""
        ignored = (self.aggregate_ignores or ()) if arguments.get("aggregate") else ()
        # A filter with a default may be what keeps a role to its own rows, so it stays.
        optional = [item.param.name for item in self.filters if item.param.default is None]
        for item in self.filters:
            if not item.exact or (name := item.param.name) in ignored or name not in arguments.given:
                continue
            alone = self.matching(arguments, context, without=[other for other in optional if other != name])
            if context.db.rows(alone.limit(1)):
                continue
            message = f"Nothing matches the {name} {arguments[name]}, even by itself."
            if item.known:
                known = item.known(self.matching(arguments, context, without=optional)).distinct()
                found = context.db.rows(known.order_by(*known.selected_columns).limit(_MOST_SUGGESTIONS + 1))
                values = [str(value) for row in found for value in row.values() if value]
                more = ", and more" if values[_MOST_SUGGESTIONS:] else ""
                message += f" In use: {', '.join(values[:_MOST_SUGGESTIONS])}{more}." if values else ""
            context.warn("NO_SUCH_VALUE", message)

    def _filled(self, found: Sequence[Row], query: Query, context: ToolContext) -> Sequence[Row]:
        if not (found and query.columns):
            return found
        found = self.details(found, query, context)
        context.db.prefetch(
            *(partial(column.load, found, context) for column in query.columns if column.load)
        )
        values = {column.name: _values(column, found, context) for column in query.columns}
        return [{**row, **{name: values[name][i] for name in values}} for i, row in enumerate(found)]

    def _order(
        self, matching: AnySelect, arguments: Arguments, context: ToolContext
    ) -> Sequence[ColumnElement[Any]]:
        if own := self.ordering(arguments, context):
            return own
        unique, wire = matching.selected_columns[0], self.wire
        if self.sort is None:
            return [unique]
        name = arguments[wire.sort_by.name]
        direction = arguments[wire.direction.name] or ("ASC" if name else self.sort.direction)
        name = name or self.sort.default
        is_sensitive = any(column.sensitive and column.name == name for column in self.columns)
        if is_sensitive and not context.caller.can(READ_PERSONAL_DATA):
            raise ToolError("FORBIDDEN", f"Your role may not sort by {name}.")
        order, tie = directed(direction, resolve(self.sort_keys[name], context), unique)
        if context.db.dialect == "postgresql":
            # It alone takes NULL for the highest value, which would make "never" the latest visit.
            order = order.nulls_first() if direction == "ASC" else order.nulls_last()
        return [order, unique if wire.ties_ascend else tie]


def search_filter(help: str, columns: Callable[[ToolContext], Sequence[ColumnElement[Any]]]) -> Filter:
    return Filter(
        Text("search", help, max_length=10_000, error="INVALID_SEARCH", too_long_error="SEARCH_TOO_LONG"),
        lambda text, context: or_(*(resembles(column, f"%{text}%") for column in columns(context))),
    )


def equal_filter(param: Param, column: ColumnElement[Any]) -> Filter:
    """A flag is stored as 0 or 1."""
    return Filter(
        param,
        lambda value, _: column == (int(value) if isinstance(value, bool) else value),
        exact=not isinstance(param, Flag),
        known=values_of(column) if isinstance(param, Text) else None,
    )


def values_of(column: ColumnElement[Any]) -> Callable[[Select[Any]], Select[Any]]:
    return lambda rows: rows.with_only_columns(column, maintain_column_froms=True)


def either_filter(
    param: Param, condition: Callable[[ToolContext], Condition], *, sensitive: bool = False
) -> Filter:
    """For a flag: the rows that meet the condition, or those that do not."""
    return Filter(
        param, lambda wanted, context: condition(context) if wanted else ~condition(context), sensitive
    )


def date_filters(column: ColumnElement[Any], *, utc: bool = False) -> Sequence[Filter]:
    """`date_after` and `date_before`, both inclusive and in the site's time."""
    after, before = (
        Moment("date_after", "YYYY-MM-DD, inclusive."),
        Moment("date_before", "Inclusive.", end_of_day=True),
    )
    return (
        Filter(after, lambda moment, context: column >= stored_date(moment, context, utc=utc)),
        Filter(before, lambda moment, context: column <= stored_date(moment, context, utc=utc)),
    )


def stored_date(moment: datetime, context: ToolContext, *, utc: bool) -> str | None:
    if not utc:
        return date_text(context.site_time(moment))
    return date_text(moment if moment.tzinfo else local_to_utc(moment, context.profile.timezone))


def as_flag(condition: Condition) -> ColumnElement[int]:
    return case((condition, 1), else_=0)


def first_characters(count: int) -> Callable[[Any], str | None]:
    # Scrubbed first, since half a secret would no longer be recognised.
    return lambda text: None if text is None else scrub_content(str(text))[:count]


def count_rows(statement: AnySelect, context: ToolContext) -> int:
    return int(context.db.scalar(statement.with_only_columns(func.count(), maintain_column_froms=True)))


def count_by(statement: AnySelect, key: ColumnElement[Any], context: ToolContext) -> dict[Any, int]:
    counted = statement.with_only_columns(
        key.label("value"), func.count().label("found"), maintain_column_froms=True
    )
    return {row["value"]: row["found"] for row in context.db.rows(counted.group_by(key))}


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


def resolve(sql: Sql, context: ToolContext) -> ColumnElement[Any]:
    return sql if isinstance(sql, ColumnElement) else sql(context)


def directed(direction: str, *keys: ColumnElement[Any]) -> list[ColumnElement[Any]]:
    return [key.asc() if direction == "ASC" else key.desc() for key in keys]


def _sql_of(column: Column) -> Sql | None:
    """What the database can sort and add by, unless the value is worked out afterwards."""
    return column.sort if column.sort is not None or column.load or column.show else column.sql


def _empty_last(
    key: ColumnElement[Any], *currency: ColumnElement[Any], descending: bool
) -> list[ColumnElement[Any]]:
    is_empty = func.coalesce(cast(key, String), "").in_(("", EPOCH, "0000-00-00 00:00:00"))
    return [as_flag(is_empty), *currency, key.desc() if descending else key.asc()]


def _label(column: Column) -> str:
    return f"out_{column.name}"


def _values(column: Column, found: Sequence[Row], context: ToolContext) -> Sequence[Any]:
    key = column.name if column.sql is None else _label(column)
    values = column.load(found, context) if column.load else [row[key] for row in found]
    if column.utc:
        return [_in_site_time(value, context) for value in values]
    show = column.show or (date_text if column.type.type == "date" and column.sql is not None else None)
    values = list(map(show, values)) if show else values
    # JSON has no exact fractions, so an amount travels as text.
    return [f"{value:f}" if isinstance(value, Decimal) else value for value in values]


def _in_site_time(stored: object, context: ToolContext) -> str | None:
    text = date_text(stored)
    if text is None or text == EPOCH:
        return None
    try:
        return date_text(utc_to_local(stored, context.profile.timezone))
    except OverflowError:
        # Some extensions write the year 1 or 9999 for "always".
        return text
