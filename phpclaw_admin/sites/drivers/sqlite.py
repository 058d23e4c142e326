"""SQLite: WordPress with the SQLite drop-in, snapshots, and the demo."""

import re
import sqlite3
import time
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, event, text
from sqlalchemy.exc import DisconnectionError

from phpclaw_admin.sites.drivers.base import (
    CONNECT_SECONDS,
    MAX_VALUE_BYTES,
    Driver,
    Fault,
    Limit,
    Rows,
    Target,
)
from phpclaw_admin.sites.drivers.sqlite_functions import add_functions
from phpclaw_admin.sites.errors import SiteUnavailableError

_STEPS_BETWEEN_CLOCK_READINGS = 1000
_LIMITS = {
    sqlite3.SQLITE_NOMEM: Limit.MEMORY,
    sqlite3.SQLITE_FULL: Limit.SPACE,
    sqlite3.SQLITE_TOOBIG: Limit.SIZE,
}


class _Connection(sqlite3.Connection):
    #: Which file was opened. A refreshed snapshot is another file under the same name.
    inode: int | None


class SQLite(Driver):
    scheme = "sqlite"
    version_sql = "SELECT 'SQLite', sqlite_version()"
    table_names = text("SELECT name FROM sqlite_master WHERE type = 'table'")
    tables = text(
        "SELECT name, NULL AS row_estimate, NULL AS engine FROM sqlite_master "
        "WHERE type = 'table' AND name LIKE :pattern"
    )
    columns = text(
        "SELECT t.name AS owner, c.name, lower(c.type) FROM sqlite_master t, pragma_table_info(t.name) c "
        "WHERE t.type = 'table' AND t.rootpage > 0 AND t.name LIKE :pattern ORDER BY c.cid"
    )

    def connect(self, target: Target) -> Any:
        path = Path(target.url.database or "").absolute()
        inode = _inode(path)
        if inode is None:
            raise SiteUnavailableError(f"The database file {path} does not exist.", "file")
        try:
            connection = sqlite3.connect(
                f"{path.as_uri()}?mode=ro",
                uri=True,
                timeout=CONNECT_SECONDS,
                check_same_thread=False,
                factory=_Connection,
            )
            connection.executescript("PRAGMA query_only = ON; SELECT 1 FROM sqlite_master LIMIT 1")
        except sqlite3.Error as error:
            raise SiteUnavailableError(f"Cannot open the database file {path}: {error}.", "file") from error
        connection.inode = inode
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        return connection

    def configure(self, engine: Engine, target: Target) -> None:
        # After SQLAlchemy's own, whose REGEXP has no time limit.
        event.listen(engine, "connect", lambda connection, _: add_functions(connection))

        @event.listens_for(engine, "checkout")
        def reopen_if_replaced(connection: _Connection, *_: object) -> None:
            connection.set_progress_handler(None, 0)
            if connection.inode != _inode(Path(target.url.database or "")):
                raise DisconnectionError

        @event.listens_for(engine, "before_cursor_execute")
        def start_the_clock(_: object, cursor: sqlite3.Cursor, *__: object) -> None:
            deadline = time.monotonic() + target.time_limit
            cursor.connection.set_progress_handler(
                lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CLOCK_READINGS
            )

    def fault(self, error: BaseException) -> Fault | Limit:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
        if code == sqlite3.SQLITE_INTERRUPT:
            return Fault.TIMEOUT
        if code in _LIMITS:
            return _LIMITS[code]
        if re.match(r"at most \d+ tables|too many columns", str(error)):
            return Limit.JOIN
        if re.match("Expression tree is too|parser stack|Recursion limit|too many terms", str(error)):
            return Limit.DEPTH
        if "no such table" in str(error):
            return Fault.NO_TABLE
        return Fault.MALFORMED if code == sqlite3.SQLITE_ERROR else Fault.OTHER

    def can_write(self, rows: Rows) -> bool:
        """The file is opened read-only, and there is no account."""
        return False


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino if path.is_file() else None
    except OSError:
        return None


DRIVER = SQLite()
