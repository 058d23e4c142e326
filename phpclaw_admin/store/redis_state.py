"""The same shared state, kept in Redis."""

from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from phpclaw_admin.store.errors import StoreError

#: Not plain `phpclaw:`, since a site's own plugin may use the same Redis.
PREFIX = "phpclaw-admin:"

# StoreState.reserve, as one atomic step on Redis's own clock.
_RESERVE = """
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local later = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now) + math.floor(60000 / ARGV[1])
local wait = math.max(0, later - now - 60000)
if wait > ARGV[2] * 1000 then return nil end
redis.call('SET', KEYS[1], string.format('%d', later), 'PX', later - now + 1)
return wait
"""


class RedisState:
    def __init__(self, url: str) -> None:
        try:
            # One retry replaces a connection that a restart has closed.
            self._client = redis.Redis.from_url(
                url,
                decode_responses=True,
                socket_timeout=5,
                socket_connect_timeout=3,
                retry=Retry(NoBackoff(), 1),
            )
        except ValueError:
            raise StoreError("PHPCLAW_REDIS_URL must start with redis://, rediss:// or unix://.") from None

    def get(self, key: str) -> str | None:
        value: str | None = self.command("GET", f"{PREFIX}{key}")
        return value

    def set(self, key: str, value: str, ttl_seconds: int) -> None:
        self.command("SET", f"{PREFIX}{key}", value.encode(errors="replace"), "EX", max(1, ttl_seconds))

    def reserve(self, key: str, per_minute: int, max_wait: float) -> float | None:
        wait_ms = self.command("EVAL", _RESERVE, 1, f"{PREFIX}bucket:{key}", per_minute, max_wait)
        return None if wait_ms is None else wait_ms / 1000

    def clear(self) -> None:
        """Delete our keys, and no others."""
        cursor = None
        while cursor != 0:
            cursor, keys = self.command("SCAN", cursor or 0, "MATCH", f"{PREFIX}*", "COUNT", 1000)
            if keys:
                self.command("DEL", *keys)

    def command(self, *words: object) -> Any:
        try:
            return self._client.execute_command(*words)  # type: ignore[no-untyped-call]
        except redis.RedisError as error:
            raise StoreError("Redis is not available. Check it, then try again.") from error
