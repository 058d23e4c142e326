"""The way from a text of SQL to its rows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlglot.errors import SqlglotError

from phpclaw_admin.sites.errors import QueryError
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.secrets.known import EXTENDED_COLUMNS
from phpclaw_admin.sites.secrets.places import Place
from phpclaw_admin.sites.secrets.text import WITHHELD, cut_tokens
from phpclaw_admin.sites.secrets.values import shown_value
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.sites.sqlguard import allowlist, reading, rewriting
from phpclaw_admin.sites.sqlguard.dialects import SYNTAXES
from phpclaw_admin.sites.sqlguard.errors import BlockedStatementError, InvalidSqlError
from phpclaw_admin.sites.sqlguard.parsing import check_length, parse_query
from phpclaw_admin.sites.sqlguard.readable import ReadableTables
from phpclaw_admin.sites.sqlguard.templates import Bindings, fill_in
from phpclaw_admin.sites.sqlguard.views import TableView

MAX_ROWS = 1000
_MAX_STREAMED_CHARACTERS = 256_000_000

_UNKNOWN_COLUMN = re.compile(r"unknown column|no such column|column .* does not exist", re.IGNORECASE)
_MYSQL_ERROR = re.compile(r"""\(\d+, ["'](.*)["']\)""", re.DOTALL)
#: In these a character's second byte can be a backslash or a backtick, which would end a quote early.
_AMBIGUOUS_CHARSETS = ("big5", "cp932", "gb18030", "gbk", "sjis")


@dataclass(frozen=True)
class Rewritten:
    sql: str
    views: list[TableView]
    used_default_limit: bool
    uses: list[reading.Use]
    may_return_tokens: bool


@dataclass(frozen=True)
class Answer:
    columns: list[str]
    #: As the server sent them. Each cell has yet to go through `shown`.
    rows: list[tuple[Any, ...]]
    #: The most rows that could have come, and whether that is the caller's limit.
    limit: int
    used_default_limit: bool
    has_more: bool
    statement: Rewritten

    def shown(self, column: str, text: str, encoding: str) -> str:
        """A cell with the credentials in it cut out. Known content reaches the statement whole."""
        if not self.statement.views:
            return text
        text = shown_value(Place.CONTENT, text, encoding=encoding)
        sources = self.sources_of(column)
        # An id or a SKU that is selected as it is stays, whatever stands beside it.
        is_label = sources and not any(use.is_prose or use.place in EXTENDED_COLUMNS for use in sources)
        return cut_tokens(text) if self.statement.may_return_tokens and not is_label else text

    def places_of(self, column: str, text: str) -> set[str]:
        """Where a shown cell came from, if something was withheld from it."""
        if WITHHELD not in text:
            return set()
        uses = self.sources_of(column)
        is_masked = text == WITHHELD
        places = {place for use in uses for place in (is_masked and use.closed_places()) or [use.place]}
        return places or {f"the result's column {column[:80]}"}

    def sources_of(self, column: str) -> list[reading.Use]:
        """Nothing for a computed column, nor for a name that two columns have."""
        if [name.lower() for name in self.columns].count(column.lower()) != 1:
            return []
        return [use for use in self.statement.uses if use.shown_as == column.lower()]


def run_guarded(db: SiteReader, template: str, bindings: Bindings, default_limit: int) -> Answer:
    """Raises `SqlRefusedError`, or a `SiteError` such as a timeout."""
    check_length(template)
    sql = fill_in(template, bindings, db.prefix, db.dialect)
    rewritten = rewrite(sql, db, default_limit)
    limit = default_limit if rewritten.used_default_limit else MAX_ROWS
    try:
        columns, rows = db.run_sql(rewritten.sql, limit + 1)
    except QueryError as error:
        if error.malformed:
            raise _explained(error.detail, rewritten.views) from error
        raise
    # A person checks the statement as it was written; the masks would bury it.
    db.queries[-1] = sql
    db.masked |= reading.withheld_in_passing(db, rewritten.uses)
    return Answer(columns, rows[:limit], limit, rewritten.used_default_limit, len(rows) > limit, rewritten)


@contextmanager
def stream_guarded(
    db: SiteReader, template: str, bindings: Bindings, most: int
) -> Iterator[tuple[Answer, Iterator[tuple[Any, ...]]]]:
    """An answer without rows, and its rows as they come: one more than `most`, if there are more."""
    check_length(template)
    sql = fill_in(template, bindings, db.prefix, db.dialect)
    rewritten = rewrite(sql, db, most, most)
    with db.streamed(rewritten.sql, most + 1, _MAX_STREAMED_CHARACTERS) as (columns, rows):
        yield Answer(columns, [], most, rewritten.used_default_limit, False, rewritten), rows
    db.queries[-1] = sql
    db.masked |= reading.withheld_in_passing(db, rewritten.uses)


def rewrite(sql: str, db: SiteReader, default_limit: int, most: int = MAX_ROWS) -> Rewritten:
    _check_characters(sql, db.spec)
    try:
        tree = parse_query(sql, db.dialect)
        allowlist.check(tree, db.dialect)
        if db.dialect == "postgresql":
            rewriting.group_by_dependent_columns(tree)
        else:
            rewriting.name_columns_as_written(tree)
        sources = rewriting.find_sources(tree, ReadableTables(db))
        tables = [(table, source) for table, source in sources if isinstance(source, TableView)]
        uses = reading.find_uses(tree, tables)
        reading.refuse_encoding(tree, uses)
        may_return_tokens = reading.may_return_tokens(tree, uses)
        rewriting.replace_tables(tree, sources)
        used_default_limit = rewriting.limit_rows(tree, default_limit + 1, most + 1)
        written = SYNTAXES[db.dialect].write(tree)
        return Rewritten(written, [view for _, view in tables], used_default_limit, uses, may_return_tokens)
    except RecursionError:
        raise BlockedStatementError("The statement is nested too deeply.") from None
    except (SqlglotError, ValueError, TypeError, AttributeError, IndexError) as error:
        # On some malformed input, sqlglot fails with Python's own errors.
        raise InvalidSqlError(f"The statement is not valid {db.dialect}. Check its syntax.") from error


def _check_characters(sql: str, spec: SiteSpec) -> None:
    foreign = "".join(character for character in sql if not character.isascii())
    sent = foreign.encode(spec.encoding, "replace")
    if foreign and (spec.charset in _AMBIGUOUS_CHARSETS or b"\\" in sent or b"`" in sent):
        raise BlockedStatementError("With this site's character set, SQL can hold only ASCII characters.")


def _explained(detail: str, views: list[TableView]) -> InvalidSqlError:
    """The server's own words are safe to pass on: any value they quote came out of a view."""
    message = cut_tokens(shown_value(Place.CONTENT, _MYSQL_ERROR.sub(r"\1", detail).partition("\n")[0][:300]))
    # After an overflow MySQL prints the whole expression, and with it the inside of a view.
    message = re.sub("(?<=out of range) in .*", "", message)
    if not _UNKNOWN_COLUMN.search(message):
        return InvalidSqlError(f"The database refused the query: {message}")
    columns = {view.table.name: " ".join(column.name for column in view.columns) for view in views[:8]}
    return InvalidSqlError(f"{message}. Use the names in available_columns.", available_columns=columns)
