"""An engine for each site, whose connections come out of its server's slots."""

import os
import socket
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, Pool, create_engine, event, make_url
from sqlalchemy.pool import ConnectionPoolEntry

from phpclaw_admin.sites.config.database import PASSWORD_SETTING
from phpclaw_admin.sites.config.reading import config_of
from phpclaw_admin.sites.drivers import driver_for
from phpclaw_admin.sites.drivers.base import CONNECT_SECONDS, Driver, Target
from phpclaw_admin.sites.drivers.tunnel import ssh_host
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.sites.paths import confined
from phpclaw_admin.sites.slots import Slot, Slots
from phpclaw_admin.sites.spec import SiteSpec

Route = tuple[object, ...]

_PORTS = {"mysql": 3306, "postgresql": 5432}
_LOOPBACK = "localhost"
_SECONDS_TO_REMEMBER = 300


def route_of(target: Target) -> Route:
    url = target.url
    if url.drivername == "sqlite":
        return (url.database,)
    period = int(time.monotonic() / _SECONDS_TO_REMEMBER)
    file, host = str(url.query.get("unix_socket", "")), (url.host or _LOOPBACK).lower()
    port = url.port or _PORTS[url.drivername]
    if not target.ssh:
        return (_LOOPBACK, Path(file).resolve(), port) if file else (_machine(host, period), port)
    gateway = _gateway(target.ssh, period)
    if file:
        return gateway, file, port
    # Any other name is for the gateway to resolve.
    return (gateway, port) if _is_loopback(host) else (gateway, host, port)


@lru_cache(maxsize=1024)
def _gateway(address: str, period: int) -> str:
    return _machine(ssh_host(address), period)


@lru_cache(maxsize=1024)
def _machine(host: str, period: int) -> str:
    try:
        address = min(str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))
    except (OSError, ValueError):
        return host
    return _LOOPBACK if _is_loopback(address) else address


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == _LOOPBACK


MAX_POOLS = 256
#: The execution option that holds a function of (SQL, parameters), which returns the SQL to run.
REWRITE = "rewrite_sql"

_parsed_url = lru_cache(maxsize=MAX_POOLS)(make_url)
_engines: OrderedDict[tuple[Target, str], Engine] = OrderedDict()
_lock = threading.Lock()
_slots = Slots()


class _SitePool(Pool):
    """Keeps nothing itself: its idle connections lie in slots that other sites may claim."""

    def __init__(self, driver: Driver, target: Target, prefix: str) -> None:
        super().__init__(self._open, pre_ping=target.url.drivername != "sqlite")
        self._driver, self._target, self._prefix = driver, target, prefix
        self._lent: dict[ConnectionPoolEntry, Slot] = {}
        self._route: Route = ()
        self._is_disposed = False

    def dispose(self) -> None:
        self._is_disposed = True
        _slots.close_idle(lambda slot: slot.owner is self)

    def _do_get(self) -> ConnectionPoolEntry:
        route = self._route = route_of(self._target)
        slot = _slots.take(route, (route, self._target.url.database, self._prefix), self)
        try:
            entry: Any = slot.connection or self._create_connection()
        except BaseException:
            _slots.discard(slot)
            raise
        slot.connection, self._lent[entry] = entry, slot
        return entry  # type: ignore[no-any-return]

    def _do_return_conn(self, record: ConnectionPoolEntry) -> None:
        slot = self._lent.pop(record)
        if self._is_disposed or record.dbapi_connection is None:
            _slots.discard(slot)
        else:
            _slots.give_back(slot)

    def _open(self) -> Any:
        route, started = self._route, time.monotonic()
        try:
            connection = self._driver.connect(self._target)
        except SiteUnavailableError as error:
            if error.part in ("host", "ssh") and time.monotonic() - started > CONNECT_SECONDS - 1:
                _slots.turn_away(route, error)
            raise
        if not _slots.knows(route):
            _slots.learn(route, self._driver.identity(connection) or route)
        return connection


def engine_for(spec: SiteSpec, time_limit: float) -> Engine:
    target = Target(current_url(spec), time_limit, spec.charset, spec.encoding, spec.ssh)
    key = target, spec.blog_prefix
    with _lock:
        if key not in _engines:
            _engines[key] = _new_engine(spec, target)
            if len(_engines) > MAX_POOLS:
                _engines.popitem(last=False)
        _engines.move_to_end(key)
        return _engines[key]


def close_pools(spec: SiteSpec) -> None:
    address = _address(_parsed_url(spec.database_url))
    with _lock:
        closing = [_engines.pop(key) for key in list(_engines) if _address(key[0].url) == address]
    for engine in closing:
        engine.pool.dispose()


def _leave_connections_to_parent() -> None:
    """A child has none of the threads that held the locks, nor the one that closes idle connections."""
    global _lock, _slots
    _lock, _slots = threading.Lock(), Slots()
    _engines.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_connections_to_parent)


def current_url(spec: SiteSpec) -> URL:
    """The stored URL, with the password that the site's configuration has now. The host never follows."""
    url = _parsed_url(spec.database_url)
    if not (spec.follows_config and spec.path):
        return url
    if spec.dialect == "sqlite":
        if not confined(url.database or "", Path(spec.path)):
            raise SiteUnavailableError("The database file now leads out of the site's folder.")
        return url
    config, name = config_of(spec), PASSWORD_SETTING[spec.kind]
    return url.set(password=config.text(name)) if config and name in config.settings else url


def _address(url: URL) -> tuple[object, ...]:
    return url.drivername, url.host, url.port, url.database


def _new_engine(spec: SiteSpec, target: Target) -> Engine:
    driver = driver_for(spec.dialect)
    engine = create_engine(f"{driver.scheme}://", pool=_SitePool(driver, target, spec.blog_prefix))
    driver.configure(engine, target)
    event.listen(engine, "before_cursor_execute", rewrite_statement, retval=True)
    return engine


def rewrite_statement(
    _: object, __: object, sql: str, parameters: Any, context: Any, ___: bool
) -> tuple[str, Any]:
    rewrite: Callable[[str, Any], str] | None = context.execution_options.get(REWRITE)
    return rewrite(sql, parameters) if rewrite else sql, parameters
