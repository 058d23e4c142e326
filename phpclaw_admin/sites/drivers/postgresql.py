"""PostgreSQL."""

import os
import re
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import psycopg
from sqlalchemy import URL, Engine, text
from sqlalchemy.engine.interfaces import BindTyping

from phpclaw_admin.sites.drivers import base
from phpclaw_admin.sites.drivers.base import CONNECT_SECONDS, LOCK_SECONDS, Driver, Fault, Limit, Rows, Target
from phpclaw_admin.sites.drivers.tunnel import tunnel
from phpclaw_admin.sites.errors import SiteUnavailableError

_SSL_MODES = {
    "disabled": "disable",
    "preferred": "prefer",
    "required": "require",
    "verify_ca": "verify-ca",
    "verify_identity": "verify-full",
}
_LIMITS = {
    "53100": Limit.SPACE,
    "53200": Limit.MEMORY,
    "53300": Limit.USE,
    "53400": Limit.SPACE,
    "54000": Limit.SIZE,
    "54001": Limit.DEPTH,
    "54011": Limit.JOIN,
}
_OURS = (
    "c.relkind IN ('r', 'p') AND c.relnamespace <> 'pg_catalog'::regnamespace AND pg_table_is_visible(c.oid)"
)


class _Connection(psycopg.Connection[Any]):
    """libpq would wait for ever on a server that has frozen."""

    patience: float | None = None

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.patience)
        except psycopg.errors._WaitTimeout as error:
            self.close()
            raise psycopg.OperationalError("the server does not answer") from error


class PostgreSQL(Driver):
    scheme = "postgresql+psycopg"
    version_sql = "SELECT 'PostgreSQL', current_setting('server_version')"
    table_names = text(f"SELECT c.relname FROM pg_class c WHERE {_OURS}")
    tables = text(
        "SELECT c.relname, NULLIF(c.reltuples, -1)::bigint AS row_estimate, NULL AS engine FROM pg_class c "
        f"WHERE {_OURS} AND c.relname LIKE :pattern"
    )
    columns = text(
        "SELECT c.relname, a.attname, format_type(a.atttypid, a.atttypmod) FROM pg_class c "
        "JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped "
        f"WHERE {_OURS} AND c.relname LIKE :pattern ORDER BY a.attnum"
    )

    def connect(self, target: Target) -> Any:
        if not target.ssh:
            return _open(target)
        with tunnel(target.ssh, base.place_of(target.url.set(port=target.url.port or 5432))) as port:
            return _open(target, hostaddr="127.0.0.1", port=port, connect_timeout=CONNECT_SECONDS * 3)

    def identity(self, connection: Any) -> Hashable:
        with suppress(psycopg.Error), connection.transaction():
            return tuple(connection.execute("SELECT pg_postmaster_start_time()").fetchone())
        return None

    def configure(self, engine: Engine, target: Target) -> None:
        # A date is passed as text, and must not be cast to VARCHAR on its way.
        engine.dialect.bind_typing = BindTyping.NONE

    def fault(self, error: BaseException) -> Fault | Limit:
        state = getattr(error, "sqlstate", None) or ""
        if state == "2201B" and "too complex" in str(error):
            return Limit.REGEX
        if state in _LIMITS:
            return _LIMITS[state]
        if state == "55P03":
            return Fault.LOCKED
        if state == "57014":
            return Fault.TIMEOUT
        if state == "42501":
            return Fault.DENIED
        if state == "42P01":
            return Fault.NO_TABLE
        return Fault.MALFORMED if state.startswith(("0A", "21", "22", "42")) else Fault.OTHER

    def can_write(self, rows: Rows) -> bool:
        privilege = "has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE')"
        return bool(rows(f"SELECT 1 FROM pg_class c WHERE {_OURS} AND {privilege} LIMIT 1"))


def _open(target: Target, **overrides: Any) -> Any:
    url = target.url
    option: Any = url.query.get
    mode = option("ssl_mode", "preferred")
    options = {
        "host": option("unix_socket") or url.host,
        "port": url.port or 5432,
        "user": url.username,
        "password": url.password or "",
        # A site's configuration must not be able to borrow a password from our own ~/.pgpass.
        "passfile": f"{os.devnull}/none",
        "dbname": url.database,
        "sslmode": _SSL_MODES[mode],
        "sslrootcert": option("ssl_ca", "system" if mode == "verify_identity" else None),
        "sslcert": option("ssl_cert"),
        "sslkey": option("ssl_key"),
        "client_encoding": "utf8",
        "connect_timeout": CONNECT_SECONDS,
        "keepalives_idle": CONNECT_SECONDS * 2,
        "tcp_user_timeout": round((target.time_limit + CONNECT_SECONDS) * 1000),
    }
    try:
        connection = _Connection.connect(cursor_factory=psycopg.ClientCursor, **options | overrides)
        connection.patience = target.time_limit + CONNECT_SECONDS
        connection.execute(
            "SET default_transaction_read_only = on; SET standard_conforming_strings = on; "
            f"SET lock_timeout = {LOCK_SECONDS * 1000}; "
            f"SET TIME ZONE 'UTC'; SET statement_timeout = {target.time_limit * 1000:.0f}"
        )
        connection.commit()
    except psycopg.Error as error:
        raise _refusal(str(error), url) from error
    connection.read_only = True
    return connection


def _refusal(message: str, url: URL) -> SiteUnavailableError:
    """libpq gives no error code for a failure to connect, only words."""
    cause = message.partition("\n")[0].rpartition("failed: ")[2]
    if re.search("too many (clients|connections)|connection slots", message):
        return base.no_room(url)
    if any(words in message for words in ("password", "authentication failed", 'role "')):
        return base.wrong_password(url)
    if f'database "{url.database}"' in message and "pg_hba" not in message:
        return base.wrong_database(url)
    if "SSL" in cause or "no encryption" in message or "certificate" in message:
        return base.tls_failure(url, cause)
    return base.wrong_host(url, cause)


DRIVER = PostgreSQL()
