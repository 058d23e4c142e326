"""Write one site's tables into a new SQLite file, without their secrets."""

import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from phpclaw_admin.sites.catalog import own_tables
from phpclaw_admin.sites.charsets import dump_encoding
from phpclaw_admin.sites.drivers.sqlite_functions import add_functions
from phpclaw_admin.sites.secrets.places import Places
from phpclaw_admin.sites.secrets.rows import cell_rules, field_updates, post_updates
from phpclaw_admin.sites.snapshot.dumpfile import with_prefix
from phpclaw_admin.sites.snapshot.scanner import DumpError, RowBatch, unquoted
from phpclaw_admin.sites.snapshot.schema import ALTER_TABLE, CREATE_TABLE, Table, quoted
from phpclaw_admin.sites.snapshot.values import parse_rows
from phpclaw_admin.sites.spec import SiteSpec


class BatchCleaner:
    """Works a column at a time, so that numbers and dates cost nothing, and a repeated value little."""

    def __init__(
        self, places: Places, table: str, columns: Sequence[str], types: Mapping[str, str], encoding: str
    ) -> None:
        #: For each column to clean: its position, that of the column which decides its place, and the rule.
        self._plans = [
            (columns.index(column), columns.index(deciding or column), rule)
            for column, (deciding, rule) in cell_rules(places, table, columns, types, encoding).items()
        ]

    def clean(self, rows: Sequence[Sequence[Any]]) -> Iterable[Sequence[Any]]:
        original = list(zip(*rows, strict=True))
        cleaned: list[Sequence[Any]] = list(original)
        for index, deciding, rule in self._plans:
            cells = list(zip(original[index], original[deciding], strict=True))
            results = {cell: rule(*cell) for cell in set(cells)}
            cleaned[index] = list(map(results.__getitem__, cells))
        return zip(*cleaned, strict=True)


# A failed import's file is thrown away, so it needs no journal. Blanked text must leave no trace.
_SETTINGS = "journal_mode = OFF", "synchronous = OFF", "secure_delete = ON", "cache_size = -32768"


class UnusableError(ValueError):
    """Its text completes the sentence "The dump has ..."."""


class SnapshotWriter:
    def __init__(self, database: sqlite3.Connection, spec: SiteSpec, table_names: Collection[str]) -> None:
        self._database = database
        self._prefix, self._base_prefix = spec.blog_prefix, spec.prefix
        self._places = Places(spec)
        #: The tables to keep, and each one's name without the prefix.
        self._wanted = own_tables(spec, table_names)
        if spec.blog_id is not None:
            self._wanted |= {spec.prefix + name: name for name in ("blogs", "sitemeta")}
        self._tables: dict[str, Table] = {}
        self._row_ids: dict[str, str | None] = {}
        self._cleaners: dict[tuple[object, ...], BatchCleaner] = {}
        add_functions(database)
        for setting in _SETTINGS:
            database.execute(f"PRAGMA {setting}")

    def define(self, statement: bytes) -> None:
        """Take in a table or its indexes. Every other statement is passed over."""
        if not (found := CREATE_TABLE.match(statement) or ALTER_TABLE.match(statement)):
            return
        name = with_prefix(unquoted(found[1]), self._base_prefix)
        if found.re is CREATE_TABLE and name in self._wanted:
            self._create(Table(name), statement[found.end() :])
        elif name in self._tables:
            self._tables[name].add_indexes(statement[found.end() :])

    @property
    def tables(self) -> dict[str, str]:
        """Each real name by its unprefixed one, in the dump's order."""
        return {self._wanted[name]: name for name in self._tables}

    def site_encoding(self) -> str | None:
        """The one in which the site says that it writes."""
        if self._places.kind == "joomla":
            return "utf-8"
        sql = f"SELECT option_value FROM {self._needed('options')[0]} WHERE option_name = 'blog_charset'"
        found = self._database.execute(sql).fetchone()
        return found and dump_encoding(str(found[0]))

    def insert(self, batch: RowBatch, encoding: str) -> None:
        table = self._tables.get(with_prefix(batch.table, self._base_prefix))
        if table is None or self._places.hides_table(self._wanted[table.name]):
            return
        columns = batch.columns or tuple(table.types)
        binary = [index for index, column in enumerate(columns) if table.types.get(column) == "blob"]
        rows = parse_rows(batch.rows, encoding, binary)
        if set(map(len, rows)) != {len(columns)}:
            raise UnusableError(f"a row that does not fit the table {table.name!r}")
        names, slots = ", ".join(map(quoted, columns)), ", ".join("?" * len(columns))
        sql = f"INSERT OR REPLACE INTO {quoted(table.name)} ({names}) VALUES ({slots})"
        self._database.executemany(sql, self._cleaner(table, columns, encoding).clean(rows))

    def finish(self) -> None:
        for table in self._tables.values():
            for sql in table.create_indexes(self._row_ids[table.name]):
                self._database.execute(sql)
        for sql in self._last_cleaning():
            try:
                self._database.execute(sql)
            except sqlite3.OperationalError as error:
                if column := str(error).partition("no such column: ")[2].rpartition(".")[2]:
                    raise DumpError(
                        f"One of the site's tables in the dump lacks its column {column}."
                    ) from error
                raise
        self._database.executescript("PRAGMA analysis_limit = 20000; ANALYZE")

    def _last_cleaning(self) -> list[str]:
        """For the rows whose place depends on another row."""
        if self._places.kind == "wordpress":
            posts, _ = self._needed("posts", "postmeta")
            return post_updates(self._places, posts)
        if f"{self._prefix}fields_values" not in self._tables:
            return []
        return field_updates(self._places, *self._needed("fields_values", "fields"))

    def _needed(self, *unprefixed: str) -> list[str]:
        names = [self._prefix + name for name in unprefixed]
        if missing := [name for name in names if name not in self._tables]:
            raise DumpError(f"The dump lacks the table {missing[0]}. Export all of the site's tables.")
        return list(map(quoted, names))

    def _create(self, table: Table, definitions: bytes) -> None:
        if table.name in self._tables:
            raise UnusableError(f"a second table {table.name!r} (dump one database at a time)")
        table.add_columns(definitions)
        table.add_indexes(definitions)
        hidden = self._places.hidden_columns(self._wanted[table.name], table.types)
        key = table.primary_key[0] if len(table.primary_key) == 1 else ""
        row_id = key if table.types.get(key) == "integer" and key not in hidden else None
        self._database.execute(table.create_table(row_id))
        self._tables[table.name], self._row_ids[table.name] = table, row_id

    def _cleaner(self, table: Table, columns: Sequence[str], encoding: str) -> BatchCleaner:
        key = (table.name, columns)
        if key not in self._cleaners:
            self._cleaners[key] = BatchCleaner(
                self._places, self._wanted[table.name], columns, table.types, encoding
            )
        return self._cleaners[key]
