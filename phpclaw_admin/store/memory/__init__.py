"""Where remembered values are kept. `DRIVERS` holds the built-in factories, to call in an app context."""

from collections.abc import Callable, Mapping

from phpclaw_admin.errors import ConfigError
from phpclaw_admin.store.database import current_home, side_engine
from phpclaw_admin.store.home import redis_url
from phpclaw_admin.store.memory.driver import MemoryDriver
from phpclaw_admin.store.memory.files import FileMemory
from phpclaw_admin.store.memory.table import TableMemory

__all__ = ["DRIVERS", "MemoryDriver"]

_A_DAY = 86_400


def _redis() -> MemoryDriver:
    from phpclaw_admin.store.memory.redis import RedisMemory

    if not redis_url():
        raise ConfigError("The redis memory driver needs PHPCLAW_REDIS_URL.")
    return RedisMemory(redis_url(), default_ttl=_A_DAY)


DRIVERS: Mapping[str, Callable[[], MemoryDriver]] = {
    "database": lambda: TableMemory(side_engine()),
    "file": lambda: FileMemory(current_home().memory_folder),
    "cache": lambda: _redis() if redis_url() else TableMemory(side_engine(), default_ttl=_A_DAY),
    "redis": _redis,
}
