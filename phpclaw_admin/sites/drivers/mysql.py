"""MariaDB and MySQL."""

import re
import socket
import ssl
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Any

import pymysql
from pymysql.constants import CLIENT, ER
from sqlalchemy import URL, Connection, Engine, text

from phpclaw_admin.sites.drivers import base
from phpclaw_admin.sites.drivers import mysql as mysql_errors
from phpclaw_admin.sites.drivers.base import CONNECT_SECONDS, LOCK_SECONDS, Driver, Fault, Limit, Rows, Target
from phpclaw_admin.sites.drivers.tunnel import tunnel
from phpclaw_admin.sites.errors import SiteUnavailableError

_CODES: dict[Fault | Limit, tuple[int, ...]] = {
    Fault.TIMEOUT: (1969, 3024),
    Fault.LOCKED: (ER.LOCK_WAIT_TIMEOUT,),
    Fault.DENIED: (ER.TABLEACCESS_DENIED_ERROR, ER.COLUMNACCESS_DENIED_ERROR),
    Fault.NO_TABLE: (ER.NO_SUCH_TABLE,),
    Limit.MEMORY: (5, ER.OUTOFMEMORY, ER.OUT_OF_SORTMEMORY, ER.OUT_OF_RESOURCES, 4081, 4082),
    Limit.SPACE: (3, ER.CANT_CREATE_FILE, ER.DISK_FULL, ER.ERROR_ON_WRITE, ER.RECORD_FILE_FULL),
    Limit.SIZE: (
        ER.TOO_BIG_ROWSIZE,
        ER.NET_PACKET_TOO_LARGE,
        ER.TOO_LONG_STRING,
        ER.CUT_VALUE_GROUP_CONCAT,
        ER.WARN_ALLOWED_PACKET_OVERFLOWED,
    ),
    Limit.REGEX: (3684, 3698, 3699, 3700),
    Limit.JOIN: (ER.TOO_BIG_SELECT, ER.TOO_MANY_TABLES, ER.TOO_MANY_FIELDS),
    Limit.DEPTH: (ER.STACK_OVERRUN, ER.STACK_OVERRUN_NEED_MORE, 1473, 1931, 3157, 3636),
    Limit.USE: (ER.CON_COUNT_ERROR, ER.TOO_MANY_USER_CONNECTIONS, ER.USER_LIMIT_REACHED),
}
#: These codes also stand for other things, so their words decide.
_WORDS: tuple[tuple[int, str, Fault | Limit], ...] = (
    (ER.FILSORT_ABORT, "time", Fault.TIMEOUT),
    (ER.GET_ERRNO, "error 28|space", Limit.SPACE),
    (ER.REGEXP_ERROR, "limit|memory|stack|too large", Limit.REGEX),
    (ER.PARSE_ERROR, "^.{0,10}memory exhausted", Limit.DEPTH),
    (ER.OPTION_PREVENTS_STATEMENT, "mem-used", Limit.MEMORY),
)
#: The classes of SQLSTATE for a statement's syntax, names, types and values.
_MISTAKEN_STATES = ("0A", "21", "22", "23", "42")
#: Mistakes for which the servers give only the general SQLSTATE.
_MISTAKEN_WORDS = re.compile(
    r"\b(?:argument|collation|common table expression|expression #|fulltext|group function|incorrect|json"
    r"|recursive|regular expression|window)|cannot convert|illegal|unknown (?:or|char|table|locale)"
    r"|invalid \w+ character|conversion from",
    re.IGNORECASE,
)
#: A damaged table is "incorrect" too.
_DAMAGE = (126, ER.NOT_FORM_FILE, ER.NOT_KEYFILE)


def fault(code: int, message: str, state: str) -> Fault | Limit:
    """Only what is known to be a mistake is blamed on the statement's author."""
    for found, codes in _CODES.items():
        if code in codes:
            return found
    for shared_code, words, found in _WORDS:
        if code == shared_code and re.search(words, message):
            return found
    is_mistake = state.startswith(_MISTAKEN_STATES) or _MISTAKEN_WORDS.search(message)
    return Fault.MALFORMED if is_mistake and code not in _DAMAGE else Fault.OTHER


_NO_LOGIN = (ER.ACCESS_DENIED_ERROR, 1698)
_NO_ROOM = (ER.CON_COUNT_ERROR, ER.TOO_MANY_USER_CONNECTIONS, ER.USER_LIMIT_REACHED)
_TLS_TROUBLE = (ER.HANDSHAKE_ERROR, 2026, 3159)
_WRITE_GRANT = re.compile(r"GRANT .*\b(?:ALL|ALTER|CREATE|DELETE|DROP|FILE|INSERT|UPDATE)\b.* ON (\S+) TO ")
_IDENTITY = (
    "SHOW VARIABLES WHERE variable_name IN ('hostname', 'port', 'socket', 'server_uid', 'server_uuid')"
)
_OURS = "table_schema = DATABASE() AND table_name LIKE :pattern"


class _Connection(pymysql.connections.Connection):
    """What PyMySQL takes only when connecting, or keeps to itself."""

    def make_tls_optional(self) -> None:
        # PyMySQL's own way to prefer TLS first loads all the system's certificates, in vain.
        self._ssl_required = False
        # PyMySQL sets this again if the server has TLS. A MySQL without it would refuse the handshake.
        self.client_flag &= ~CLIENT.SSL

    def has_warnings(self) -> bool:
        return bool(getattr(getattr(self, "_result", None), "warning_count", 0))

    def wait_for_answers(self, seconds: float) -> None:
        self._read_timeout = seconds

    def ping(self, reconnect: object = False) -> None:
        """A query may take long, but a server that is alive answers this at once."""
        usual, self._read_timeout = self._read_timeout, CONNECT_SECONDS
        try:
            super().ping(reconnect=False)
        finally:
            self._read_timeout = usual


class _TlsContext(ssl.SSLContext):
    def wrap_socket(self, *arguments: Any, **options: Any) -> ssl.SSLSocket:
        """A server that dislikes our offer may just hang up, which would pass for a network fault."""
        try:
            return super().wrap_socket(*arguments, **options)
        except (ConnectionError, TimeoutError) as error:
            raise ssl.SSLError(error.errno, "the server broke off the negotiation") from error


class MySQL(Driver):
    scheme = "mysql+pymysql"
    version_sql = "SELECT IF(VERSION() LIKE '%MariaDB%', 'MariaDB', 'MySQL'), VERSION()"
    table_names = text("SHOW TABLES")
    tables = text(
        "SELECT table_name, table_rows, engine FROM information_schema.tables "
        f"WHERE {_OURS} AND table_type <> 'VIEW'"
    )
    columns = text(
        "SELECT table_name, column_name, column_type FROM information_schema.columns "
        f"WHERE {_OURS} ORDER BY ordinal_position"
    )

    def connect(self, target: Target) -> Any:
        url = target.url
        connection = _Connection(
            user=url.username,
            password=(url.password or "").encode(),
            host=url.host,
            port=url.port or 3306,
            unix_socket=url.query.get("unix_socket"),
            database=url.database,
            charset=target.charset,
            connect_timeout=CONNECT_SECONDS,
            read_timeout=CONNECT_SECONDS * (3 if target.ssh else 1),
            write_timeout=CONNECT_SECONDS,
            defer_connect=True,
            **_tls_options(url),
        )
        if url.query.get("ssl_mode", "preferred") == "preferred":
            connection.make_tls_optional()
        if target.ssh:
            destination = url.query.get("unix_socket") or base.place_of(url.set(port=connection.port))
            with tunnel(target.ssh, str(destination)) as port:
                _open(connection, target, socket.create_connection(("127.0.0.1", port)))
        else:
            _open(connection, target, None)
        connection.wait_for_answers(target.time_limit + CONNECT_SECONDS)
        if target.charset != "utf8mb4":
            _pass_bytes_through(connection, target.encoding)
        return connection

    def identity(self, connection: Any) -> Hashable:
        with suppress(pymysql.MySQLError), connection.cursor() as cursor:
            cursor.execute(_IDENTITY)
            return tuple(cursor.fetchall())
        return None

    def configure(self, engine: Engine, target: Target) -> None:
        """SQLAlchemy's defaults suit."""

    def fault(self, error: BaseException) -> Fault | Limit:
        code = error.args[0] if error.args else 0
        return mysql_errors.fault(code, str(error), getattr(error, "sqlstate", None) or "")

    def limit_passed(self, connection: Connection) -> Limit | None:
        client: Any = connection.connection.dbapi_connection
        warnings = connection.exec_driver_sql("SHOW WARNINGS").all() if client.has_warnings() else ()
        faults = (mysql_errors.fault(code, message, "") for _, code, message in warnings)
        return next((fault for fault in faults if isinstance(fault, Limit)), None)

    def can_write(self, rows: Rows) -> bool:
        [(database,)] = rows("SELECT DATABASE()")
        for (grant,) in rows("SHOW GRANTS"):
            if found := _WRITE_GRANT.match(grant):
                scope = found[1].rpartition(".")[0].strip("`").replace("\\", "")
                if scope in ("*", database) or "%" in scope:
                    return True
        return False


def _open(connection: Any, target: Target, through: socket.socket | None) -> None:
    try:
        connection.connect(through)
        is_mariadb = "mariadb" in connection.server_version.lower()
        seconds = target.time_limit
        limit = f"max_statement_time={seconds}" if is_mariadb else f"max_execution_time={seconds * 1000:.0f}"
        # Some errors are told apart by their words.
        limit += f", lock_wait_timeout={LOCK_SECONDS}, lc_messages='en_US'"
        # With no modes, quotes and backslashes mean what the SQL guard takes them to mean.
        connection.query(f"SET SESSION sql_mode='', group_concat_max_len=1048576, {limit}")
        connection.query("SET SESSION TRANSACTION READ ONLY")
    except pymysql.MySQLError as error:
        raise _refusal(error, target.url) from error


def _refusal(error: pymysql.MySQLError, url: URL) -> SiteUnavailableError:
    code, message = error.args[0], str(error.args[-1])
    cause = error.__context__ if isinstance(error.__context__, OSError) else None
    if code in _NO_LOGIN:
        refusal = base.wrong_password(url)
        if url.query.get("ssl_mode") == "disabled":
            return SiteUnavailableError(
                f"{refusal} If the account needs TLS, leave out ssl_mode=disabled.", refusal.part
            )
        return refusal
    if code in _NO_ROOM:
        return base.no_room(url)
    if code in (ER.BAD_DB_ERROR, ER.DBACCESS_DENIED_ERROR):
        return base.wrong_database(url)
    if code in _TLS_TROUBLE or isinstance(cause, ssl.SSLError):
        return base.tls_failure(url, getattr(cause, "verify_message", None) or str(cause or message))
    return base.wrong_host(url, (cause.strerror or str(cause)) if cause else message)


def _tls_options(url: URL) -> dict[str, Any]:
    option: Any = url.query.get
    mode = option("ssl_mode", "disabled" if option("unix_socket") else "preferred")
    if mode == "disabled":
        return {"ssl_disabled": True}
    context = _TlsContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = mode == "verify_identity"
    try:
        if mode in ("preferred", "required"):
            context.verify_mode = ssl.CERT_NONE
        elif option("ssl_ca"):
            context.load_verify_locations(option("ssl_ca"))
        else:
            context.load_default_certs()
        if option("ssl_cert"):
            context.load_cert_chain(option("ssl_cert"), option("ssl_key"), password="")
    except OSError as error:
        files = " or ".join(filter(None, map(option, ("ssl_ca", "ssl_cert", "ssl_key"))))
        raise base.tls_failure(url, f"cannot use the file {files} ({error.strerror})") from error
    return {"ssl": context}


def _pass_bytes_through(connection: Any, encoding: str) -> None:
    """Old sites keep text in one encoding in columns that claim another. Read it as PHP would."""

    def decode(convert: Callable[[str], Any], raw: bytes) -> Any:
        return convert(raw.decode(encoding, errors="replace"))

    connection.encoding, connection.use_unicode = encoding, False
    connection.decoders = {code: partial(decode, connection.decoders.get(code, str)) for code in range(256)}


DRIVER = MySQL()
