"""A list tool is a declaration. Modes, columns, paging, warnings and errors all derive from it."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnClause, ColumnElement, Select

from phpclaw_admin.caller import READ_PERSONAL_DATA
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.secrets.places import Places
from phpclaw_admin.tools.base import MAX_TABLE_ROWS, Reading, ToolContext, Window
from phpclaw_admin.tools.fulltext import TEXT_FIELDS, TEXT_PAGE, add_text
from phpclaw_admin.tools.params import Arguments, Integer, OpenChoice, Param, Text, TextList
from phpclaw_admin.tools.results import PLAIN, Field, JsonObject, Result, Shape, ToolError, table
from phpclaw_admin.tools.sitetool import (
    AGGREGATE,
    SCHEMA,
    SiteTool,
    warn_ignored,
    warn_sensitive,
    warn_untrusted,
)
from phpclaw_admin.tools.sorting import in_order
from phpclaw_admin.tools.totals import MOST_ROWS_TOTALLED, add_totals, add_up, totals_fields

Row = Mapping[str, Any]
#: An expression, or a function that picks one for the site at hand.
Sql = ColumnElement[Any] | Callable[[ToolContext], ColumnElement[Any]]

COLUMNS = TextList("columns", "Omit for the usual fields; schema lists more.", error="INVALID_COLUMNS")
PAGING = ("columns", "limit", "offset")
PAGE_ROWS = 500
_MOST_ROWS_ADDED_BY_HAND = 5000


def search_param(help: str) -> Text:
    return Text("search", help, error="INVALID_SEARCH", too_long_error="SEARCH_TOO_LONG", refuse_blank=True)


def status_param(name: str, statuses: Iterable[str], **aliases: str) -> OpenChoice:
    """The first status is the default. Check any other with `among`."""
    values = list(statuses)
    errors: dict[str, Any] = {"error": "INVALID_STATUS", "error_key": "valid_statuses"}
    return OpenChoice(name, values=values, default=values[0], aliases=aliases, **errors)


def offset_params(default_limit: int, maximum_limit: int, maximum_offset: int = 10_000) -> Sequence[Param]:
    return (
        Integer("limit", default=default_limit, minimum=1, maximum=maximum_limit, error="INVALID_LIMIT"),
        Integer("offset", default=0, minimum=0, maximum=maximum_offset, error="INVALID_OFFSET"),
    )


def offset_meta(limit: int, offset: int, count: int, total: int) -> JsonObject:
    has_more = offset + count < total
    next_offset = offset + count if has_more else None
    return {"limit": limit, "offset": offset, "has_more": has_more, "next_offset": next_offset}


@dataclass(frozen=True)
class Column:
    name: str
    #: For a `TableTool`: what to select, and how to show that value.
    sql: Sql | None = None
    show: Callable[[Any], Any] | None = None
    _: KW_ONLY
    #: Its label and type, such as `MONEY("Balance")`.
    type: Field = PLAIN
    #: For a `TableTool`: what to sort by, if not by `sql`.
    sort: Sql | None = None
    #: A list gives its sum over all matching rows.
    total: bool = False
    #: For a `TableTool`: a date that is stored in UTC, to be shown in the site's time.
    utc: bool = False
    #: For a `TableTool`: one value for each row of the page, found in a fixed number of queries.
    load: Callable[[Sequence[Row], ToolContext], Sequence[Any]] | None = None
    default: bool = False
    #: Returned only when named: `*` leaves it out.
    costly: bool = False
    #: Personal or commercial data, withheld from callers without `phpclaw_read_personal_data`.
    sensitive: bool = False
    #: Free text that someone other than the owner may have written.
    untrusted: bool = False


def columns(names: str, type: Field = PLAIN, **flags: Any) -> list[Column]:
    """Space-separated columns that share their type and flags."""
    return [Column(name, type=type, **flags) for name in names.split()]


@dataclass(frozen=True)
class Sort:
    """A `TableTool`'s usual order, and the keys that a caller may choose: by default, its SQL columns."""

    default: str
    direction: str = "DESC"
    keys: Mapping[str, Sql] | None = None


@dataclass(frozen=True)
class Filter:
    param: Param
    #: For a `TableTool`: the condition for a value that is not None. None adds no condition.
    where: Callable[[Any, ToolContext], ColumnElement[bool] | None] | None = None
    #: It would reveal a sensitive value, so it needs `phpclaw_read_personal_data`.
    sensitive: bool = False
    #: For a `TableTool`: its value names something, so an empty result says if no row at all has it.
    exact: bool = False
    #: The values to suggest then, given the rows that the caller may see.
    known: Callable[[Select[Any]], Select[Any]] | None = None


@dataclass(frozen=True)
class Query:
    arguments: Arguments
    columns: Sequence[Column]
    limit: int
    offset: int
    #: For a `TableTool`: only the rows with these keys, in this order.
    keys: Sequence[Any] | None = None

    @property
    def currency(self) -> Column | None:
        return next((column for column in self.columns if column.type.type == "currency"), None)

    def currency_of(self, column: Column) -> list[Column]:
        return [self.currency] if self.currency and column.type.type == "money" else []

    def wants(self, *names: str) -> bool:
        return any(column.name in names for column in self.columns)


@dataclass
class Page:
    """Each row holds at least the query's columns."""

    rows: Sequence[Row]
    total: int
    meta: JsonObject = field(default_factory=dict)
    warnings: list[JsonObject] = field(default_factory=list)


def page_of(rows: Sequence[Row], query: Query) -> Page:
    """For rows that are all in memory."""
    return Page(rows[query.offset : query.offset + query.limit], len(rows))


def sorted_rows(rows: Iterable[Row], total: int, query: Query, window: Window) -> Iterable[Row]:
    """By the values as they are shown. Amounts keep to their currencies."""
    if (name := window.sort) is None:
        return rows
    if total > MAX_TABLE_ROWS:
        raise ToolError("OUTPUT_TOO_LARGE", f"Over {MAX_TABLE_ROWS:,} rows cannot be sorted by {name}.")
    codes = [
        each.name for column in query.columns if column.name == name for each in query.currency_of(column)
    ]
    return in_order(
        rows, lambda row: row[name], window.descending, lambda row: "".join(row[code] or "" for code in codes)
    )


class ListTool(SiteTool):
    columns: Sequence[Column]
    filters: Sequence[Filter] = ()
    #: The column that names a row, and so links to the site's admin.
    names = ""
    sort: Sort | None = None
    #: Arguments that neither filter nor sort.
    options: Sequence[Param] = ()
    default_limit = 20
    maximum_limit = 50
    #: A column that is returned whether asked for or not.
    always: str | None = None
    #: None if the tool has no aggregate mode; else the arguments which that mode ignores.
    aggregate_ignores: Sequence[str] | None = None
    definitions: Sequence[str] = ()
    admin_link: str | None = None

    @abstractmethod
    def fetch(self, query: Query, context: ToolContext) -> Page: ...

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        """Counts and totals. `meta.mode` and the warnings for ignored arguments are added after."""
        raise NotImplementedError

    def full_text(self, row: Row, context: ToolContext) -> str:
        """For a tool with `TEXT_PAGE` among its options: a row's whole text, without markup or secrets."""
        raise NotImplementedError

    def totals(self, query: Query, context: ToolContext) -> Sequence[Row]:
        """Over all matching rows, the sums of the query's `total` columns: one row for each currency."""
        summed = [column for column in query.columns if column.total]
        currency = {each.name: each for column in summed for each in query.currency_of(column)}
        query = Query(query.arguments, [*summed, *currency.values()], PAGE_ROWS, 0)
        first = self.fetch(query, context)
        if first.total > _MOST_ROWS_ADDED_BY_HAND:
            return []
        rest = (
            self.fetch(replace(query, offset=at), context) for at in range(PAGE_ROWS, first.total, PAGE_ROWS)
        )
        rows = (row for page in (first, *rest) for row in page.rows)
        return add_up(rows, [column.name for column in summed], next(iter(currency), None))

    def is_pageable(self, arguments: Arguments) -> bool:
        return not any(map(arguments.get, ("aggregate", "schema", TEXT_PAGE.name)))

    def pages(self, arguments: Arguments, context: ToolContext, window: Window) -> Iterator[Result]:
        reading = Reading(window, window.offset)
        while True:
            yield self.run(arguments, replace(context, reading=reading))
            reading.offset += PAGE_ROWS
            if reading.found is None or reading.offset >= window.offset + len(reading.found[0]):
                return

    def find_all(self, query: Query, window: Window, context: ToolContext) -> tuple[Sequence[Any], int]:
        """What `page_at` needs of each row in the window, in order, and how many rows match."""
        page = self.fetch(replace(query, limit=MAX_TABLE_ROWS, offset=0), context)
        context.warnings.update({warning["message"]: warning["code"] for warning in page.warnings})
        rows = list(sorted_rows(page.rows, page.total, query, window))
        return rows[window.offset : window.offset + window.limit], page.total

    def page_at(self, found: Sequence[Any], query: Query, context: ToolContext) -> Page:
        return Page(found, len(found))

    def _next_page(self, query: Query, reading: Reading, context: ToolContext) -> Page:
        window = reading.window
        if window.sort and not query.wants(window.sort):
            raise ToolError("FORBIDDEN", f"{window.sort} is not among the columns that you are shown.")
        found, total = reading.found = reading.found or self.find_all(query, window, context)
        start = reading.offset - window.offset
        return replace(self.page_at(found[start : start + PAGE_ROWS], query, context), total=total)

    @cached_property
    def params(self) -> Sequence[Param]:  # type: ignore[override]
        modes = (SCHEMA,) if self.aggregate_ignores is None else (AGGREGATE, SCHEMA)
        filters = (item.param for item in self.filters)
        return (*filters, *self.options, *self._sort_params(), *self.paging_params(), COLUMNS, *modes)

    @cached_property
    def sort_keys(self) -> Mapping[str, Sql]:
        if self.sort and self.sort.keys:
            return self.sort.keys
        keys = {column.name: column.sql if column.sort is None else column.sort for column in self.columns}
        return {name: key for name, key in keys.items() if key is not None}

    def _sort_params(self) -> Sequence[Param]:
        if self.sort is None:
            return ()
        wire, lenient = self.wire, self.wire.bad_sort_falls_back
        key, direction = (None, None) if wire.named_sort_ascends else (self.sort.default, self.sort.direction)
        return (
            replace(wire.sort_by, values=tuple(self.sort_keys), default=key, fall_back=lenient),
            replace(wire.direction, default=direction, fall_back=lenient),
        )

    def paging_params(self) -> Sequence[Param]:
        return offset_params(self.default_limit, self.maximum_limit, self.wire.maximum_offset)

    def window(self, arguments: Arguments) -> tuple[int, int]:
        """The page's limit and offset."""
        return arguments["limit"], arguments["offset"]

    def paging_meta(self, query: Query, page: Page) -> JsonObject:
        return offset_meta(query.limit, query.offset, len(page.rows), page.total)

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        return {}

    def shape_of(self, result: Result) -> Shape:
        shape, rows = super().shape_of(result), result.data.get(self.rows_key)
        if not isinstance(rows, list):
            return shape
        every = self.choose_columns([column.name for column in self.columns])
        types = {column.name: column.type for column in every if not rows or column.name in rows[0]}
        by = next((name for name in (self.names, self.always) if name in types), None)
        offset = result.meta.get("offset") or result.meta.get("skipped", 0)
        listed = table(types, by=by or "", total=result.meta.get("total"), offset=offset)
        sums = {c.name: c.type for c in every if c.name in types and (c.total or c.type.type == "currency")}
        beside = {**totals_fields(sums), "text": TEXT_FIELDS}
        fields = {self.rows_key: listed(totals="totals") if "totals" in result.data else listed}
        fields |= {key: kind for key, kind in beside.items() if key in result.data}
        return replace(shape, fields={**fields, **shape.fields})

    def describe(self, arguments: Arguments, context: ToolContext) -> JsonObject:
        columns = self.columns
        return super().describe(arguments, context) | {
            "available_columns": [column.name for column in columns],
            "default_columns": [column.name for column in columns if column.default],
            "sensitive_columns": [column.name for column in columns if column.sensitive],
            "untrusted_columns": [column.name for column in columns if column.untrusted],
            "expensive_columns": [column.name for column in columns if column.costly],
            "blocked_columns": list(self.wire.blocked),
            **({"sortable_fields": list(self.sort_keys)} if self.sort else {}),
            "filters": [item.param.name for item in self.filters],
            "pagination": {"type": "offset"},
            "limits": {"default_limit": self.default_limit, "maximum_limit": self.maximum_limit},
            **self.schema_facts,
        }

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        personal = context.caller.can(READ_PERSONAL_DATA)
        for item in self.filters:
            if item.sensitive and not personal and item.param.name in arguments.given:
                raise ToolError("FORBIDDEN", f"Your role may not search by {item.param.name}.")
        if arguments.get("aggregate"):
            result = self.aggregate(arguments, context)
            result.meta["mode"] = "aggregate"
            warn_ignored(result, arguments, self.aggregate_ignores or ())
        else:
            result = self._list(arguments, context, personal)
        result.definitions += self.definitions
        return result

    def _list(self, arguments: Arguments, context: ToolContext, personal: bool) -> Result:
        asked = self.columns_for(arguments, context)
        hidden = Places(context.site.spec).added - {self.always}
        shown = [column for column in asked if column.name.lower() not in hidden]
        columns = [column for column in shown if personal or not column.sensitive]
        if reading := context.reading:
            query = Query(arguments, columns, PAGE_ROWS, reading.offset)
            page = self._next_page(query, reading, context)
            paging = ListTool.paging_meta(self, query, page)
        else:
            query = Query(arguments, columns, *self.window(arguments))
            page = self.fetch(query, context)
            paging = self.paging_meta(query, page)
        names = [column.name for column in columns]
        rows = [{name: row[name] for name in names} for row in page.rows]
        context.db.masked.update(
            f"{self.rows_key}.{name}" for name in names if any(WITHHELD in str(row[name]) for row in rows)
        )
        meta = {"mode": "query", "total": page.total, "count": len(rows), **paging}
        meta |= {"columns_returned": names, **page.meta, **self.page_meta(query, page.rows, context)}
        result = Result({self.rows_key: rows}, meta, page.warnings, admin_link=self.admin_link)
        if withheld := [column.name for column in asked if column.name not in names]:
            result.meta["withheld_columns"] = withheld
            reason = "Your role may not read" if len(shown) == len(asked) else "You are not shown"
            result.warn("COLUMNS_WITHHELD", f"{reason} {', '.join(withheld)}.")
        if not reading and page.total > 1 and any(column.total for column in columns):
            sums = self.totals(query, context) if page.total <= MOST_ROWS_TOTALLED else []
            add_totals(result, sums, {column.name: column.type for column in columns}, rows)
        self.annotate(result, query, page, context)
        if (number := arguments.get(TEXT_PAGE.name)) and page.rows:
            if page.total > 1:
                raise ToolError(
                    "INVALID_ARGUMENT", f"text_page needs one row, and {page.total} match. Send its id."
                )
            # Scrubbed before it is cut, since half of a secret would no longer be recognised.
            add_text(result, text := context.site.scrub(self.full_text(page.rows[0], context)), number)
            context.db.masked.update(["the text"] if WITHHELD in text else [])
            fields = [*result.meta.get("untrusted_fields_returned", ()), "text"]
            result.warnings[:] = [each for each in result.warnings if each["code"] != "UNTRUSTED_CONTENT"]
            warn_untrusted(result, fields)
        return result

    def annotate(self, result: Result, query: Query, page: Page, context: ToolContext) -> None:
        """Add the warnings about what the rows hold."""
        if page.rows:
            warn_untrusted(result, [column.name for column in query.columns if column.untrusted])
        if page.rows or self.wire.warns_without_rows:
            warn_sensitive(result, [column.name for column in query.columns if column.sensitive])

    def columns_for(self, arguments: Arguments, context: ToolContext) -> list[Column]:
        return self.choose_columns(arguments["columns"] or ())

    def choose_columns(self, names: Sequence[str]) -> list[Column]:
        # Models know the CMS's tables, and ask for `comment_author` where we say `author`.
        by_name = {
            column.sql.name.lower(): column
            for column in reversed(self.columns)
            if isinstance(column.sql, ColumnClause)
        }
        by_name |= {column.name.lower(): column for column in self.columns}
        named = [name for name in names if name != "*"]
        names = (named or names) if self.wire.star_yields_to_names else names
        self._refuse_blocked(named)
        if unknown := [name for name in named if name.lower() not in by_name]:
            available = [column.name for column in self.columns]
            raise ToolError(
                "UNKNOWN_COLUMN",
                f"Unknown column: {', '.join(unknown)}.{self._text_hint}",
                available_columns=available,
            )
        chosen = [column for column in self.columns if self._is_implied(column, names)]
        chosen += [by_name[name.lower()] for name in named]
        if self.always and by_name[self.always.lower()] not in chosen:
            chosen.insert(0, by_name[self.always.lower()])
        return list({column.name: column for column in chosen}.values())

    @property
    def _text_hint(self) -> str:
        return " For one row's full text, send text_page 1." if TEXT_PAGE in self.options else ""

    def _is_implied(self, column: Column, names: Sequence[str]) -> bool:
        if "*" in names:
            return not column.costly and (self.wire.star_includes_sensitive or not column.sensitive)
        return column.default and not names

    def _refuse_blocked(self, names: Sequence[str]) -> None:
        exact, prefixes = {name.lower() for name in self.wire.blocked}, tuple(self.wire.blocked_prefixes)
        if refused := [name for name in names if name.lower() in exact or name.lower().startswith(prefixes)]:
            details = {"blocked_columns": list(self.wire.blocked)}
            if prefixes:
                details["blocked_prefixes"] = list(prefixes)
            raise ToolError(
                "BLOCKED_COLUMN",
                f"{', '.join(refused)} is never returned. Leave it out.{self._text_hint}",
                **details,
            )
