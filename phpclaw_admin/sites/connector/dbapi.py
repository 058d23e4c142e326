"""Lets SQLAlchemy run statements through a connector. The client libraries write and read the values, so that
these are what a direct connection gives."""

from base64 import b64decode
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, Engine, NullPool, create_engine, event
from sqlalchemy.engine.interfaces import BindTyping

from phpclaw_admin.sites.connector import obstacles
from phpclaw_admin.sites.connector.replies import StatementResult
from phpclaw_admin.sites.drivers import driver_for
from phpclaw_admin.sites.drivers.base import Limit
from phpclaw_admin.sites.errors import QueryError, QueryTimeoutError
from phpclaw_admin.sites.pools import rewrite_statement
from phpclaw_admin.sites.spec import Dialect, SiteSpec

Run = Callable[[bytes], StatementResult]


class _MySQL:
    def __init__(self, spec: SiteSpec) -> None:
        import pymysql

        self._library = pymysql
        self._passes_bytes = spec.charset != "utf8mb4"
        self.encoding = spec.encoding if self._passes_bytes else "utf-8"

    def literal(self, value: object) -> str:
        if isinstance(value, bytes):
            return f"X'{value.hex()}'"
        return str(self._library.converters.escape_item(value, "utf8mb4"))

    def reader(self, kind: int, is_binary: bool) -> Callable[[bytes], Any]:
        types = self._library.constants.FIELD_TYPE
        is_text = kind in (types.BIT, types.VARCHAR) or kind >= types.TINY_BLOB
        if is_binary and is_text and not self._passes_bytes:
            return bytes
        convert: Any = self._library.converters.decoders.get(kind, str)
        return lambda raw: convert(raw.decode(self.encoding, errors="replace"))

    def error(self, code: int, state: str, message: str) -> Exception:
        error: Any = self._library.DatabaseError(code, message)
        error.sqlstate = state
        return error  # type: ignore[no-any-return]


class _PostgreSQL:
    encoding = "utf-8"

    def __init__(self, spec: SiteSpec) -> None:
        import psycopg.adapt
        import psycopg.sql

        self._library = psycopg
        self._transformer = psycopg.adapt.Transformer()

    def literal(self, value: object) -> str:
        return self._library.sql.Literal(value).as_string()

    def reader(self, kind: int, is_binary: bool) -> Callable[[bytes], Any]:
        return bytes if is_binary else self._transformer.get_loader(kind, self._library.pq.Format.TEXT).load

    def error(self, code: int, state: str, message: str) -> Exception:
        error = self._library.DatabaseError(message.removeprefix("ERROR:").strip())
        error.sqlstate = state
        return error


class _Connection:
    closed = broken = False
    run: Run
    values: _MySQL | _PostgreSQL
    dialect: Dialect

    def cursor(self, *kind: object) -> "_Cursor":
        return _Cursor(self)

    def has_warnings(self) -> bool:
        """The cursor has raised any that matter."""
        return False

    def rollback(self) -> None:
        """Each request is a transaction of its own."""

    close = rollback


class _Cursor:
    rowcount = -1
    description: list[tuple[Any, ...]] | None = None

    def __init__(self, connection: _Connection) -> None:
        self._connection = connection
        self._rows: list[tuple[Any, ...]] = []

    def execute(self, sql: str, parameters: Mapping[str, Any] | Sequence[Any] | None = None) -> None:
        values = self._connection.values
        if isinstance(parameters, Mapping):
            sql %= {name: values.literal(value) for name, value in parameters.items()}
        elif parameters is not None:
            sql %= tuple(map(values.literal, parameters))
        result = self._connection.run(sql.encode(values.encoding))
        self._raise_failure(result)
        readers = [values.reader(kind, is_binary) for _, kind, is_binary in result.columns]
        self.description = [(name, kind, None, None, None, None, None) for name, kind, _ in result.columns]
        try:
            self._rows = [
                tuple(
                    None if cell == "-" else read(b64decode(cell))
                    for read, cell in zip(readers, row.split(","), strict=True)
                )
                for row in result.rows
            ]
        except (ValueError, ArithmeticError):
            raise obstacles.garbled() from None

    def fetchmany(self, size: int = 1) -> list[tuple[Any, ...]]:
        rows, self._rows = self._rows[:size], self._rows[size:]
        return rows

    def fetchall(self) -> list[tuple[Any, ...]]:
        return self.fetchmany(len(self._rows))

    def fetchone(self) -> tuple[Any, ...] | None:
        return next(iter(self.fetchmany()), None)

    def close(self) -> None:
        self._rows = []

    def _raise_failure(self, result: StatementResult) -> None:
        values, driver = self._connection.values, driver_for(self._connection.dialect)
        match result.error:
            case (_, "refused", _):
                raise QueryError(
                    "The site's connector refused the statement. It runs a single SELECT, with only the "
                    "functions that its ZIP lists."
                )
            case (_, "size", _):
                raise QueryError("The result is too large to read. Select fewer rows, or shorter columns.")
            case (_, "time", _):
                raise QueryTimeoutError("The query timed out: the site's connector stopped it.")
            case (code, state, message):
                raise values.error(code, state, message)
        for warning in (values.error(code, "", "") for code in result.warnings):
            if isinstance(driver.fault(warning), Limit):
                raise warning


def connect(spec: SiteSpec, run: Run) -> Connection:
    """Costs no round trip. `run` is given each statement with its values written in."""
    connection = _engine(spec.dialect).connect()
    ours: Any = connection.connection.dbapi_connection
    ours.run, ours.dialect = run, spec.dialect
    ours.values = _MySQL(spec) if spec.dialect == "mysql" else _PostgreSQL(spec)
    return connection


@cache
def _engine(dialect: Dialect) -> Engine:
    # SQLAlchemy would otherwise question each new server about itself, a round trip at a time.
    engine = create_engine(
        f"{driver_for(dialect).scheme}://", creator=_Connection, poolclass=NullPool, _initialize=False
    )
    engine.dialect.bind_typing = BindTyping.NONE
    event.listen(engine, "before_cursor_execute", rewrite_statement, retval=True)
    return engine
