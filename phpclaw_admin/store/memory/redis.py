"""Memory in Redis: a hash of values for each namespace, beside a sorted set of their deadlines."""

import json
from functools import cache
from typing import Any

from phpclaw_admin.store.redis_state import PREFIX, RedisState

# Every script begins by dropping what has expired, so the rest sees only live values.
_EXPIRE = """
local values, deadlines, key = KEYS[1], KEYS[2], ARGV[1]
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
for _, old in ipairs(redis.call('ZRANGEBYSCORE', deadlines, 0, now)) do redis.call('HDEL', values, old) end
redis.call('ZREMRANGEBYSCORE', deadlines, 0, now)
"""
_SET = """
redis.call('HSET', values, key, ARGV[2])
redis.call('ZADD', deadlines, now + ARGV[3] * 1000, key)
local last = redis.call('ZRANGE', deadlines, -1, -1, 'WITHSCORES')[2]
redis.call('PEXPIREAT', values, last)
redis.call('PEXPIREAT', deadlines, last)
"""

# A driver is made for each turn, but its connections should last.
_connect = cache(RedisState)


class RedisMemory:
    def __init__(self, url: str, default_ttl: int) -> None:
        self._redis = _connect(url)
        self._default_ttl = default_ttl

    def get(self, namespace: str, key: str) -> Any:
        return json.loads(self._run("return redis.call('HGET', values, key)", namespace, key) or "null")

    def set(self, namespace: str, key: str, value: Any, ttl: int | None) -> None:
        self._run(_SET, namespace, key, json.dumps(value), ttl or self._default_ttl)

    def forget(self, namespace: str, key: str) -> None:
        self._run("redis.call('HDEL', values, key) redis.call('ZREM', deadlines, key)", namespace, key)

    def all(self, namespace: str) -> dict[str, Any]:
        flat = self._run("return redis.call('HGETALL', values)", namespace)
        return dict(zip(flat[::2], map(json.loads, flat[1::2]), strict=True))

    def flush(self, namespace: str) -> None:
        self._run("redis.call('DEL', values, deadlines)", namespace)

    def _run(self, script: str, namespace: str, *arguments: object) -> Any:
        keys = (f"{PREFIX}memory:{namespace}", f"{PREFIX}memory-deadlines:{namespace}")
        return self._redis.command("EVAL", _EXPIRE + script, len(keys), *keys, *arguments)
