"""What the two SQL tools share: the guard, schema mode, and the limit on a result's size."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING, Any

from phpclaw_admin.caller import READ_PERSONAL_DATA, READ_UNPUBLISHED
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.sqlguard.errors import SqlRefusedError
from phpclaw_admin.sites.sqlguard.templates import Bindings
from phpclaw_admin.tools import results
from phpclaw_admin.tools.base import MAX_TABLE_ROWS, Tool, ToolContext, Window
from phpclaw_admin.tools.params import Arguments, Flag, Param, TextList
from phpclaw_admin.tools.personal import Personal
from phpclaw_admin.tools.results import N_, Field, JsonObject, Result, Shape, ToolError, json_size, table
from phpclaw_admin.tools.sorting import in_order


def row_objects(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[JsonObject]:
    names = _distinct(columns)
    return [dict(zip(names, map(cell_text, row), strict=True)) for row in rows]


def cell_text(value: Any) -> str | None:
    match value:
        case None | str():
            return value
        case bytes():
            return value.decode(errors="replace")
        case Decimal():
            return format(value, "f")
        case float():
            return repr(value).removesuffix(".0")
        case timedelta():
            minutes, seconds = divmod(int(abs(value).total_seconds()), 60)
            sign = "-" if value < timedelta(0) else ""
            return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        case bool() | dict() | list():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _distinct(columns: Sequence[str]) -> list[str]:
    """A join can give two columns one name. The second becomes `name_2`."""
    names: list[str] = []
    for column in columns:
        name, number = column, 1
        while name in names:
            number += 1
            name = f"{column}_{number}"
        names.append(name)
    return names


if TYPE_CHECKING:
    from phpclaw_admin.sites.sqlguard.guard import Answer

DEFAULT_LIMIT = 200
MAX_OUTPUT_BYTES = 8192
_ROWS_PER_PAGE = 500
#: A page reads at least so many rows, so that it can say how many most queries have.
_ROWS_COUNTED = 1000
#: SQLite, and any function that formats a date, gives text.
_DATE = re.compile(r"[12][0-9]{3}-[01][0-9](?:-[0-3][0-9](?: [0-9:]{8})?)?")

SCHEMA = Flag("schema", "List the tables, their columns and the SQL dialect. Do this first.", default=False)
TABLE = TextList("table", "With schema: give these tables' columns and types.", max_items=8)
KEYWORDS = ("sql", "select", "query", "database", "table", "tables", "column", "schema", "join", "raw data")
_DEFINITION = "Each table was read through a filter that withholds credentials, code and protected content."


@dataclass(frozen=True, kw_only=True)
class BindingsParam(Param):
    """Values for placeholders: an object if they are named, else a list."""

    named: bool
    error: str = "INVALID_BINDING"

    def schema(self) -> JsonObject:
        return {"type": "object"} if self.named else {"type": "array", "items": {"type": "string"}}

    def parse(self, value: Any) -> Bindings | None:
        if value in ([], {}, ""):
            return None
        if isinstance(value, dict if self.named else list):
            items = value.values() if isinstance(value, dict) else value
            if not any(isinstance(item, dict | list) for item in items):
                return value
        raise self.refuse(f"{'an object' if self.named else 'a list'} of strings, numbers, booleans or nulls")


@dataclass
class _Rows(Result):
    """The envelope has every cell as text, so what the driver gave is noted beside it."""

    declared: Field = field(default_factory=Field)


def _declared(answer: "Answer") -> Field:
    """A column's name promises nothing. A computed number beside one name is a ranking or a series."""
    names = _distinct(answer.columns)
    cells = {name: [row[at] for row in answer.rows if row[at] is not None] for at, name in enumerate(names)}
    fields = {name: _type_of(values)(name) for name, values in cells.items()}
    numbers, others = (
        [name for name in names if (fields[name].type == "number") is is_number]
        for is_number in (True, False)
    )
    if (
        len(others) != 1
        or not numbers
        or answer.sources_of(numbers[-1])
        or len(set(map(str, cells[others[0]]))) < max(3, len(answer.rows))
    ):
        return table(fields)
    figures = cells[numbers[-1]]
    is_ranked = len(numbers) == 1 and figures == sorted(figures, reverse=True) and figures[0] > figures[-1]
    measure = numbers[-1] if is_ranked or fields[others[0]].type == "date" else ""
    return table(fields, measure=measure)(by=(others[0],))


def _type_of(values: Sequence[Any]) -> Field:
    if values and all(
        isinstance(value, int | float | Decimal) and type(value) is not bool for value in values
    ):
        return results.NUMBER
    return (
        results.DATE
        if values and all(isinstance(value, date) or _DATE.fullmatch(str(value)) for value in values)
        else results.TEXT
    )


class SqlTool(Tool):
    title = N_("Database query")
    reads_site = True
    requires = (READ_UNPUBLISHED, READ_PERSONAL_DATA)
    sql_argument = "sql"
    rows_key = "rows"
    no_bindings: Bindings
    #: Without their prefix: the tables whose columns schema mode gives unasked, most needed first.
    main_tables: tuple[str, ...]
    #: What a newcomer to this CMS's tables gets wrong.
    hints: tuple[str, ...]

    @abstractmethod
    def report(self, answer: "Answer", rows: list[JsonObject], result: Result) -> None:
        """Add the contract's meta. `rows` is all that were fetched, of which `result` may have fewer."""

    def shape_of(self, result: Result) -> Shape:
        stored = table({name: results.TEXT(name) for row in result.data.get("rows", ())[:1] for name in row})
        rows = result.declared if isinstance(result, _Rows) else stored
        fields = {
            "rows": rows(more=bool(result.meta.get("has_more"))),
            "tables": table({"rows": results.COUNT}),
        }
        return replace(
            super().shape_of(result),
            fields=fields | dict.fromkeys(result.data.keys() - fields, results.HIDDEN),
            groundwork=False,
        )

    def personal_in(self, arguments: JsonObject, envelope: JsonObject) -> Iterable[Personal]:
        from phpclaw_admin.tools.sql_personal import personal_in_sql

        return personal_in_sql(arguments, envelope)

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        try:
            if arguments["schema"] or (arguments["table"] and not arguments["sql"]):
                return self._describe(arguments, context)
            return self._query(arguments, context)
        except SqlRefusedError as refusal:
            raise ToolError(refusal.code, str(refusal), **refusal.details) from refusal

    def is_pageable(self, arguments: Arguments) -> bool:
        return bool(arguments["sql"]) and not arguments["schema"]

    def pages(self, arguments: Arguments, context: ToolContext, window: Window) -> Iterator[Result]:
        """The rows are sorted here. A database would put the text "99" after "306.49"."""
        from phpclaw_admin.sites.sqlguard.guard import stream_guarded

        db, end, found = context.db, window.offset + window.limit, 0
        most = MAX_TABLE_ROWS if window.sort else max(end, _ROWS_COUNTED)

        def counted(rows: Iterator[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
            nonlocal found
            for row in rows:
                found += 1
                yield row

        try:
            with stream_guarded(db, arguments["sql"], arguments["bindings"] or self.no_bindings, most) as (
                answer,
                rows,
            ):
                names = _distinct(answer.columns)
                at = names.index(window.sort) if window.sort in names else None
                rows = in_order(counted(rows), lambda row: None if at is None else row[at], window.descending)
        except SqlRefusedError as refusal:
            raise ToolError(refusal.code, str(refusal), **refusal.details) from refusal
        db.close()
        if window.sort and found > most:
            raise ToolError(
                "TOO_MANY_ROWS", f"Over {most:,} rows cannot be sorted here. Ask for them in that order."
            )
        wanted = islice(rows, window.offset, end)
        for _ in range(window.offset, max(min(end, found), window.offset + 1), _ROWS_PER_PAGE):
            page = replace(answer, rows=list(islice(wanted, _ROWS_PER_PAGE)))
            shown = [_shown(row, page, db) for row in row_objects(page.columns, page.rows)]
            declared = _declared(page)(total=None if found > most else found)
            yield _Rows({"rows": shown}, {"mode": "query", "has_more": found > end}, declared=declared)

    def _describe(self, arguments: Arguments, context: ToolContext) -> Result:
        from phpclaw_admin.tools.sql.schema import describe_tables

        data = describe_tables(context.db, arguments["table"], self.main_tables)
        result = Result({"hints": list(self.hints), **data}, {"mode": "schema", "count": len(data["tables"])})
        for name in ("sql", "bindings", "limit"):
            if name in arguments.given:
                result.warn("IGNORED_ARGUMENT", f"{name} does not apply in schema mode.")
        if _is_shop(context):
            from phpclaw_admin.tools.sql.shop import describe_shop

            describe_shop(context.db, result)
        return result

    def _query(self, arguments: Arguments, context: ToolContext) -> Result:
        from phpclaw_admin.sites.sqlguard.guard import run_guarded

        if not arguments["sql"]:
            raise ToolError("INVALID_ARGUMENT", "Send sql, or schema=true to list the tables.")
        bindings = arguments["bindings"] or self.no_bindings
        answer = run_guarded(context.db, arguments["sql"], bindings, arguments.get("limit", DEFAULT_LIMIT))
        rows = row_objects(answer.columns, answer.rows)
        kept = _rows_that_fit(rows, answer, context.db)
        meta = {
            "mode": "query",
            "count": len(kept),
            "has_more": answer.has_more or len(kept) < len(rows),
            "dialect": context.db.dialect,
        }
        declared = _declared(answer)(total=None if answer.has_more else len(rows))
        result = _Rows({"rows": kept}, meta, definitions=[_DEFINITION], declared=declared)
        if len(kept) < len(rows):
            result.warn(
                "OUTPUT_TRUNCATED",
                f"Only {len(kept)} of {len(rows)} rows fit in {MAX_OUTPUT_BYTES} bytes. "
                "Select fewer columns, shorten long text with SUBSTR, aggregate, or go on with OFFSET.",
            )
        elif answer.has_more and "limit" not in arguments.given:
            result.warn("ROW_LIMIT_REACHED", f"There are more than {answer.limit} rows. Count them in SQL.")
        if _is_shop(context):
            from phpclaw_admin.tools.sql.shop import warn_of_tables

            tables = {view.table.unprefixed for view in answer.statement.views}
            warn_of_tables(context.db, f"{arguments['sql']} {bindings}", tables, result)
        self.report(answer, rows, result)
        return result


def _is_shop(context: ToolContext) -> bool:
    ran = len(context.db.queries)
    is_shop = context.site.kind == "wordpress" and "woocommerce" in context.profile.features
    del context.db.queries[ran:]
    return is_shop


def _rows_that_fit(rows: list[JsonObject], answer: "Answer", db: SiteReader) -> list[JsonObject]:
    """Only these are searched for credentials, since all that were fetched may be many megabytes."""
    kept, size = [], len("[")
    for row in rows:
        shown = _shown(row, answer, db)
        size += json_size(shown) + len(",")
        if size > MAX_OUTPUT_BYTES:
            break
        kept.append(shown)
    return kept


def _shown(row: JsonObject, answer: "Answer", db: SiteReader) -> JsonObject:
    shown = {name: text and answer.shown(name, text, db.encoding) for name, text in row.items()}
    for name, text in shown.items():
        db.masked |= answer.places_of(name, text or "")
    return shown
