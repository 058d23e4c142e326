"""The one path by which a statement reaches a site's database."""

import re
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from sqlalchemy import Connection, Executable, Result, Row, bindparam, func, select, table
from sqlalchemy.exc import DBAPIError

from phpclaw_admin.sites import wordpress_tables as wp
from phpclaw_admin.sites.catalog import SHARED_TABLES, ColumnInfo, TableInfo, moved_user_tables, own_tables
from phpclaw_admin.sites.config.reading import config_of
from phpclaw_admin.sites.drivers import driver_for
from phpclaw_admin.sites.drivers.base import Fault, Limit
from phpclaw_admin.sites.errors import (
    MissingTableError,
    QueryError,
    QueryTimeoutError,
    SiteError,
    SiteUnavailableError,
)
from phpclaw_admin.sites.masking import Masks
from phpclaw_admin.sites.pools import REWRITE, engine_for
from phpclaw_admin.sites.profile import SiteProfile
from phpclaw_admin.sites.profiling import joomla_profile, wordpress_profile
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.sites.statements import with_values
from phpclaw_admin.sites.tables import BASE_PREFIX, PREFIX, site_table

if TYPE_CHECKING:
    from phpclaw_admin.sites.connector.session import ConnectorSession

#: SQL that a model or a person wrote gets less time than a tool's own.
FREE_SQL_SECONDS = 10.0
MAX_RESULT_CHARACTERS = 32_000_000
_ROWS_PER_FETCH = 20
_MISSING_TABLE = re.compile(r"""(?:[Tt]able:? |relation )['"]?(?:[^'"\s]*\.)?([\w$-]{1,64})""")
_thread = threading.local()
_AnyRow = Row[*tuple[Any, ...]]
#: Nearly every call needs some of these, so they come with the first options that are asked for.
_COMMON_OPTIONS = """
    active_plugins blogname category_base gmt_offset home page_on_front permalink_structure show_on_front
    siteurl stylesheet tag_base template timezone_string woocommerce_currency
    woocommerce_custom_orders_table_enabled woocommerce_db_version woocommerce_price_num_decimals
    woocommerce_version
""".split()  # noqa: SIM905
_OPTIONS = select(wp.options.c.option_name, wp.options.c.option_value).where(
    wp.options.c.option_name.in_(bindparam("names", expanding=True))
)
_NETWORK_OPTIONS = select(wp.sitemeta.c.meta_key, wp.sitemeta.c.meta_value).where(
    wp.sitemeta.c.meta_key.in_(bindparam("names", expanding=True)),
    wp.sitemeta.c.site_id == wp.blogs.c.site_id,
    wp.blogs.c.blog_id == bindparam("blog"),
)
_ANY_EXTENSION = select(site_table("extensions", "extension_id")).limit(1)


class SiteReader:
    """Connects on first use, and serves one thread. Failures are `SiteError`s."""

    def __init__(self, spec: SiteSpec, *, masked: bool = False) -> None:
        """With `masked`, `rows` and `scalar` cannot see what an administrator has hidden."""
        self.spec = spec
        self.dialect = spec.dialect
        #: This blog's table prefix, and the one that a whole network shares.
        self.prefix, self.base_prefix = spec.blog_prefix, spec.prefix
        #: How the site's text is stored. Lengths in serialized values count these bytes.
        self.encoding = spec.encoding
        #: The SQL that has run, with its values, for a person to check.
        self.queries: list[str] = []
        #: The places whose values were kept from this reader's results.
        self.masked: set[str] = set()
        #: What only the site's PHP can say, if the site is reached through it.
        self.connector: ConnectorSession | None = None
        if spec.connector_url:
            # Other sites need not wait for the HTTP client to load.
            from phpclaw_admin.sites.connector import session

            self.connector = session.ConnectorSession(spec)
        self._moved = moved_user_tables(spec)
        self._connection: Connection | None = None
        self._thread_id: int | None = None
        self._is_masked = masked and bool(spec.hidden)
        self._masks: Masks | None = None
        self._options: dict[str, str | None] = {}
        # Not `cached_property`: on Python 3.11 it has one lock, and a hanging site would stall all others.
        self._profile: SiteProfile | None = None
        self._table_names: frozenset[str] | None = None
        self._catalog: list[TableInfo] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Give the connection back. A later query takes another."""
        connection, self._connection = self._connection, None
        if self.connector:
            self.connector.finish()
        if connection is not None:
            try:
                connection.close()
            except DBAPIError:
                # The server went away after its last answer, which stands.
                connection.invalidate()
                connection.close()

    def serves(self, tool: str, arguments: object) -> None:
        """Say which call this is, so that a connector can send ahead what that tool usually needs."""
        if self.connector:
            self.connector.expect(tool, repr(arguments))

    def prefetch(self, *reads: Callable[[], object]) -> None:
        """Name reads that are about to be made, and that need nothing from each other.

        Through a connector their statements then share round trips; otherwise this does nothing. Each may be
        called several times, and stopped at any statement, so it must do nothing but read.
        """
        if self.connector:
            self.connector.prefetch(reads)

    def rows(self, statement: Executable) -> Sequence[Mapping[str, Any]]:
        """Run a statement on tables declared with `site_table`."""
        rows = self._execute(statement, self._current_masks())
        names = rows[0]._fields if rows else ()
        return [dict(zip(names, row, strict=True)) for row in rows]

    def scalar(self, statement: Executable) -> Any:
        """The first value of the first row, or None."""
        return next((row[0] for row in self._execute(statement, self._current_masks())), None)

    def run_sql(self, sql: str, max_rows: int) -> tuple[list[str], list[tuple[Any, ...]]]:
        """Run SQL that the guard has written, exactly as it stands. Return its column names and rows."""
        with self.streamed(sql, max_rows, MAX_RESULT_CHARACTERS) as (columns, rows):
            return columns, list(rows)

    @contextmanager
    def streamed(
        self, sql: str, max_rows: int, max_characters: int
    ) -> Iterator[tuple[list[str], Iterator[tuple[Any, ...]]]]:
        """As `run_sql`, a few rows at a time. They can be trusted only once the block has ended."""
        self.queries.append(sql)
        seconds = min(self.spec.time_limit, FREE_SQL_SECONDS)
        # On PostgreSQL a streamed statement is also held to being a single query.
        options = {"no_parameters": True, "stream_results": True}
        with (
            self._translating_errors(seconds),
            self._connect(seconds, max_rows) as connection,
            connection.exec_driver_sql(sql, execution_options=options) as result,
        ):
            if not result.returns_rows:
                yield [], iter(())
                return
            yield list(result.keys()), _first_rows(result, max_rows, max_characters, seconds)
            result.close()
            self._check_whole(connection)

    @property
    def profile(self) -> SiteProfile:
        if self._profile is None:
            try:
                self._profile = self._read_profile()
            except MissingTableError as error:
                raise SiteUnavailableError(
                    f"The database has no site with the table prefix {self.prefix!r}.", "prefix"
                ) from error
        return self._profile

    @property
    def settings(self) -> Mapping[str, str | int | bool]:
        """WordPress's constants or Joomla's properties: all from the files, or a few from a connector."""
        if self.connector:
            return self.connector.facts.settings
        return config.settings if (config := config_of(self.spec)) else {}

    def options(self, *names: str) -> dict[str, str]:
        """WordPress options as they are stored. Absent ones are left out."""
        if wanted := [name for name in names if name not in self._options]:
            wanted = list(dict.fromkeys(wanted if self._options else wanted + _COMMON_OPTIONS))
            found = {name.lower(): value for name, value in self._execute(_OPTIONS, names=wanted)}
            self._options |= {name: found.get(name.lower()) for name in wanted}
        return {name: str(value) for name in names if (value := self._options[name]) is not None}

    def network_options(self, *names: str) -> dict[str, str]:
        """The same for the network that this blog belongs to, if any."""
        if self.spec.blog_id is None:
            return {}
        found = self._execute(_NETWORK_OPTIONS, names=names, blog=self.spec.blog_id)
        return {name: value or "" for name, value in found}

    def table_names(self) -> frozenset[str]:
        """Every table in the database, whichever site it belongs to."""
        if self._table_names is None:
            self._table_names = frozenset(
                row[0] for row in self._inspect(driver_for(self.dialect).table_names)
            )
        return self._table_names

    def has_table(self, unprefixed: str) -> bool:
        prefix = self.base_prefix if unprefixed in SHARED_TABLES else self.prefix
        return self._moved.get(unprefixed, prefix + unprefixed) in self.table_names()

    def catalog(self) -> list[TableInfo]:
        """This site's tables by name: never another blog's or another installation's, and no views."""
        if self._catalog is None:
            self._catalog = self._read_catalog()
        return self._catalog

    def _current_masks(self) -> Masks | None:
        if self._is_masked and self._masks is None:
            self._masks = Masks(self.spec, self.catalog())
            self._masks.met = self.masked
        return self._masks

    def _read_profile(self) -> SiteProfile:
        if self.spec.kind == "joomla":
            self._inspect(_ANY_EXTENSION)
            return joomla_profile(self.spec, self.settings)
        options = self.options(*_COMMON_OPTIONS) | self.network_options("active_sitewide_plugins")
        return wordpress_profile(self.spec, self.settings, options)

    def _read_catalog(self) -> list[TableInfo]:
        driver, pattern = driver_for(self.dialect), "%" if self._moved else f"{self.base_prefix}%"
        tables, fields = (
            partial(self._inspect, sql, pattern=pattern) for sql in (driver.tables, driver.columns)
        )
        self.prefetch(tables, fields)
        facts = {row[0]: row for row in tables()}
        columns: dict[str, list[ColumnInfo]] = {}
        for name, column, kind in fields():
            columns.setdefault(name, []).append(ColumnInfo(column, kind))
        return [
            TableInfo(
                name,
                unprefixed,
                tuple(columns[name]),
                row_estimate=self._count(name) if self.dialect == "sqlite" else facts[name][1],
                engine=facts[name][2],
                shared=self.spec.blog_id is not None and unprefixed in SHARED_TABLES,
            )
            for name, unprefixed in sorted(own_tables(self.spec, facts).items())
            if name in columns
        ]

    def _count(self, name: str) -> int:
        return int(self._inspect(select(func.count()).select_from(table(name)))[0][0])

    def _inspect(self, statement: Executable, **values: Any) -> Sequence[_AnyRow]:
        """Run a statement that is no evidence for an answer, and so is left out of `queries`."""
        recorded = len(self.queries)
        try:
            return self._execute(statement, **values)
        finally:
            del self.queries[recorded:]

    def _execute(
        self, statement: Executable, masks: Masks | None = None, /, **values: Any
    ) -> Sequence[_AnyRow]:
        with self._translating_errors(self.spec.time_limit):
            if self._connection is None:
                self._connection = self._connect(self.spec.time_limit)
            options = {REWRITE: partial(self._rewrite, masks)}
            rows = self._connection.execute(statement, values, execution_options=options).all()
            self._check_whole(self._connection)
            return rows

    def _connect(self, seconds: float, max_rows: int | None = None) -> Connection:
        if self.connector:
            return self.connector.connect(seconds, max_rows)
        # A thread holds one connection at most: threads that each waited for a second would all stall.
        self.close()
        earlier = getattr(_thread, "reader", lambda: None)()
        if earlier is not None and earlier._thread_id == threading.get_ident():
            earlier.close()
        _thread.reader, self._thread_id = weakref.ref(self), threading.get_ident()
        return engine_for(self.spec, seconds).connect()

    def _check_whole(self, connection: Connection) -> None:
        if limit := driver_for(self.dialect).limit_passed(connection):
            raise _past(limit)

    def _rewrite(self, masks: Masks | None, sql: str, parameters: Any) -> str:
        if masks:
            sql = masks.apply(sql, parameters)
        for short, name in self._moved.items():
            sql = re.sub(rf"{re.escape(BASE_PREFIX)}{short}\b", name, sql)
        sql = sql.replace(PREFIX, self.prefix).replace(BASE_PREFIX, self.base_prefix)
        shown = with_values(sql, parameters, self.dialect)
        # A connector runs a statement once, however often it is asked for.
        if not (self.connector and shown in self.queries):
            self.queries.append(shown)
        return sql

    @contextmanager
    def _translating_errors(self, seconds: float) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            # PostgreSQL refuses everything more in a transaction that has failed.
            if not self.connector:
                self.close()
            raise self._translated(error, seconds) from error
        except (UnicodeError, OverflowError) as error:
            raise QueryError(
                "The query holds a character or number that the database cannot take."
            ) from error

    def _translated(self, error: DBAPIError, seconds: float) -> SiteError:
        if error.connection_invalidated:
            return SiteUnavailableError("The connection to the site's database was lost. Try again.")
        fault, detail = driver_for(self.dialect).fault(error.orig or error), str(error.orig)
        if isinstance(fault, Limit):
            return _past(fault)
        if fault is Fault.TIMEOUT:
            return _timed_out(seconds)
        if fault is Fault.LOCKED:
            return QueryTimeoutError("The query timed out: one of the site's tables is locked. Try again.")
        if fault is Fault.DENIED:
            return QueryError("The database user lacks the SELECT privilege on a table.", detail=detail)
        if fault is Fault.NO_TABLE:
            named = _MISSING_TABLE.search(detail)
            missing = f"the table {named[1]}" if named else "a table"
            return MissingTableError(f"The site's database lacks {missing}.", detail=detail, malformed=True)
        return QueryError(
            "The site's database refused a query.", detail=detail, malformed=fault is Fault.MALFORMED
        )


def _first_rows(
    result: Result[Any], count: int, characters: int, seconds: float
) -> Iterator[tuple[Any, ...]]:
    # PostgreSQL's time limit starts afresh with each fetch.
    deadline = time.monotonic() + seconds
    while count and (batch := result.fetchmany(min(_ROWS_PER_FETCH, count))):
        count -= len(batch)
        characters -= sum(len(value) for row in batch for value in row if isinstance(value, str | bytes))
        if characters < 0:
            raise QueryError("The result is too large to read. Select fewer rows, or shorter columns.")
        if time.monotonic() > deadline:
            raise _timed_out(seconds)
        yield from map(tuple, batch)


def _past(limit: Limit) -> QueryError:
    return QueryError(f"The query reached the database server's limit on {limit.value}. Ask for less.")


def _timed_out(seconds: float) -> QueryTimeoutError:
    return QueryTimeoutError(f"The query timed out: it was stopped after {seconds:g} seconds.")
