"""What each kind of database server provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from sqlalchemy import URL, Connection, Engine, TextClause

from phpclaw_admin.sites.errors import SiteUnavailableError

CONNECT_SECONDS = 5
#: A statement that waits for a locked table holds a connection that other sites need.
LOCK_SECONDS = 5
MAX_VALUE_BYTES = 64 * 1024 * 1024

Rows = Callable[[str], Sequence[Sequence[Any]]]


@dataclass(frozen=True)
class Target:
    """Connections to equal targets are interchangeable."""

    url: URL
    time_limit: float
    charset: str
    encoding: str
    ssh: str | None


class Fault(Enum):
    TIMEOUT = auto()
    LOCKED = auto()
    #: The author of the statement can mend it.
    MALFORMED = auto()
    NO_TABLE = auto()
    DENIED = auto()
    OTHER = auto()


class Limit(Enum):
    """What a server can run out of, however right the statement is."""

    MEMORY = "memory"
    SPACE = "disk or temporary space"
    SIZE = "the size of a value, a row or a packet"
    REGEX = "the work of a regular expression"
    JOIN = "the size of a join"
    DEPTH = "the depth or complexity of a query"
    USE = "connections, open files or queries in an hour"


class Driver(ABC):
    #: SQLAlchemy's name for the dialect and its client library.
    scheme: str
    version_sql: str
    #: Gives one name a row.
    table_names: TextClause
    #: Gives name, row estimate and engine for each table whose name is LIKE :pattern.
    tables: TextClause
    #: Gives table, column and type, in the order of the columns, for the same tables.
    columns: TextClause

    @abstractmethod
    def connect(self, target: Target) -> Any:
        """A read-only DB-API connection with the time limit set, or `SiteUnavailableError`."""

    def identity(self, connection: Any) -> Hashable:
        """What tells this server from others, by whatever route it is reached. None if it does not say."""
        return None

    @abstractmethod
    def fault(self, error: BaseException) -> Fault | Limit:
        """What kind of failure the client library's error stands for."""

    def limit_passed(self, connection: Connection) -> Limit | None:
        """The limit at which the server cut the last answer short, if it did so without an error."""
        return None

    @abstractmethod
    def can_write(self, rows: Rows) -> bool:
        """Whether the account could change the site, were it not for our read-only sessions."""

    @abstractmethod
    def configure(self, engine: Engine, target: Target) -> None:
        """Adjust a new engine."""


def place_of(url: URL) -> str:
    host = f"[{url.host}]" if ":" in (url.host or "") else url.host
    return str(url.query.get("unix_socket") or (f"{host}:{url.port}" if url.port else host))


def wrong_password(url: URL) -> SiteUnavailableError:
    return SiteUnavailableError(
        f"The database server refused the user {url.username!r} or its password.", "password"
    )


def wrong_database(url: URL) -> SiteUnavailableError:
    return SiteUnavailableError(
        f"The database {url.database!r} does not exist, or this user may not open it.", "database"
    )


def wrong_host(url: URL, cause: str) -> SiteUnavailableError:
    return SiteUnavailableError(f"Cannot reach the database host {place_of(url)}: {one_line(cause)}.", "host")


def tls_failure(url: URL, cause: str) -> SiteUnavailableError:
    mode = str(url.query.get("ssl_mode", "preferred"))
    advice = {
        "disabled": "Put ssl_mode=required in the database URL.",
        "preferred": "To do without TLS, put ssl_mode=disabled in the database URL.",
    }.get(mode, f"It was tried with ssl_mode={mode}.")
    return SiteUnavailableError(
        f"TLS to the database host {place_of(url)} failed: {one_line(cause)}. {advice}", "ssl_mode"
    )


def no_room(url: URL) -> SiteUnavailableError:
    return SiteUnavailableError(
        f"The database server {place_of(url)} allows no more connections for now. Try again shortly."
    )


def one_line(text: str) -> str:
    """A server's or a program's own words, made safe for a terminal."""
    first = text.strip().partition("\n")[0]
    return " ".join("".join(filter(str.isprintable, first)).split())[:200].rstrip(".")
