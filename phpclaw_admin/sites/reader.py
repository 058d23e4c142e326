"""The one path by which a statement reaches a site's database."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, Self, cast

from sqlalchemy import Connection, Engine, Executable, create_engine, event, make_url
from sqlalchemy.exc import DBAPIError

from phpclaw_admin.sites.errors import QueryError
from phpclaw_admin.sites.profile import SiteProfile
from phpclaw_admin.sites.spec import Dialect, SiteSpec
from phpclaw_admin.sites.tables import BASE_PREFIX, PREFIX

_DRIVERS = {"mysql": "mysql+pymysql", "postgresql": "postgresql+psycopg", "sqlite": "sqlite"}


@lru_cache(maxsize=256)
def _engine(spec: SiteSpec) -> Engine:
    url = make_url(spec.database_url)
    engine = create_engine(url.set(drivername=_DRIVERS[url.drivername]))

    @event.listens_for(engine, "before_cursor_execute", retval=True)
    def fill_prefix(conn: Any, cursor: Any, sql: str, parameters: Any, context: Any, many: bool) -> Any:
        if context.compiled is not None:
            sql = sql.replace(PREFIX, spec.prefix).replace(BASE_PREFIX, spec.prefix)
        return sql, parameters

    return engine


class SiteReader:
    """Connects on first use. Failures are `SiteError`s."""

    def __init__(self, spec: SiteSpec) -> None:
        self.spec = spec
        self.dialect = cast(Dialect, spec.database_url.partition(":")[0])
        #: This blog's table prefix, and the one that a whole network shares.
        self.prefix = self.base_prefix = spec.prefix
        #: The SQL that has run, with its values, for a person to check.
        self.queries: list[str] = []
        self._connection: Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Give the connection back. A later query takes another."""
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def rows(self, statement: Executable) -> Sequence[Mapping[str, Any]]:
        """Run a statement on tables declared with `site_table`."""
        try:
            return [dict(row) for row in self._connect().execute(statement).mappings()]
        except DBAPIError as error:
            raise QueryError("The site's database refused a query.", detail=str(error.orig)) from error

    def scalar(self, statement: Executable) -> Any:
        """The first value of the first row, or None."""
        return next((value for row in self.rows(statement) for value in row.values()), None)

    def run_sql(self, sql: str, max_rows: int) -> tuple[list[str], list[tuple[Any, ...]]]:
        """Run SQL that the guard has written, exactly as it stands. Return its column names and rows."""
        try:
            result = self._connect().exec_driver_sql(sql, execution_options={"no_parameters": True})
            return list(result.keys()), [tuple(row) for row in result.fetchmany(max_rows)]
        except DBAPIError as error:
            raise QueryError("The query failed.", detail=str(error.orig), malformed=True) from error

    @cached_property
    def profile(self) -> SiteProfile:
        raise NotImplementedError

    def _connect(self) -> Connection:
        if self._connection is None:
            self._connection = _engine(self.spec).connect()
        return self._connection
