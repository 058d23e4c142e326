"""A small pool of connections for each database, shared by the threads of one process."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, QueuePool, create_engine, event, make_url

from phpclaw_admin.sites.config.database import PASSWORD_SETTING
from phpclaw_admin.sites.config.reading import config_of
from phpclaw_admin.sites.drivers import driver_for
from phpclaw_admin.sites.drivers.base import Target
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.sites.paths import confined
from phpclaw_admin.sites.spec import SiteSpec

#: Shared hosts allow an account few connections, and the site's visitors need them more than we do.
IDLE_CONNECTIONS, MAX_CONNECTIONS = 2, 6
WAIT_SECONDS = 15
MAX_POOLS = 256
#: The execution option that holds a function of (SQL, parameters), which returns the SQL to run.
REWRITE = "rewrite_sql"

_parsed_url = lru_cache(maxsize=MAX_POOLS)(make_url)
_engines: OrderedDict[Target, Engine] = OrderedDict()
_lock = threading.Lock()


def engine_for(spec: SiteSpec, time_limit: float) -> Engine:
    target = Target(current_url(spec), time_limit, spec.charset, spec.encoding, spec.ssh)
    with _lock:
        if target not in _engines:
            _engines[target] = _new_engine(spec, target)
            if len(_engines) > MAX_POOLS:
                _engines.popitem(last=False)[1].dispose()
        _engines.move_to_end(target)
        return _engines[target]


def close_pools(spec: SiteSpec) -> None:
    address = _address(_parsed_url(spec.database_url))
    with _lock:
        for target in [target for target in _engines if _address(target.url) == address]:
            _engines.pop(target).dispose()


def _leave_connections_to_parent() -> None:
    for engine in _engines.values():
        engine.dispose(close=False)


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
    engine = create_engine(
        f"{driver.scheme}://",
        creator=partial(driver.connect, target),
        poolclass=QueuePool,
        pool_size=IDLE_CONNECTIONS,
        max_overflow=MAX_CONNECTIONS - IDLE_CONNECTIONS,
        pool_timeout=WAIT_SECONDS,
        pool_pre_ping=spec.dialect != "sqlite",
        # A firewall may drop an idle connection in silence, and the ping would then wait for nothing.
        pool_recycle=240,
    )
    driver.configure(engine, target)
    event.listen(engine, "before_cursor_execute", _rewrite, retval=True)
    return engine


def _rewrite(_: object, __: object, sql: str, parameters: Any, context: Any, ___: bool) -> tuple[str, Any]:
    rewrite: Callable[[str, Any], str] | None = context.execution_options.get(REWRITE)
    return rewrite(sql, parameters) if rewrite else sql, parameters
