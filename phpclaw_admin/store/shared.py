"""What all workers must see alike, kept in the store: cached values and rate buckets."""

import hashlib
import time

from sqlalchemy import Engine, select, update

from phpclaw_admin.store.database import upsert
from phpclaw_admin.store.models import SharedValue


class StoreState:
    """It has connections of its own, so any thread may use it, with or without an app context."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def get(self, key: str) -> str | None:
        live = (SharedValue.digest == _digest(key), SharedValue.expires_at > time.time())
        with self._engine.connect() as connection:
            return connection.scalar(select(SharedValue.value).where(*live))

    def set(self, key: str, value: str, ttl_seconds: int) -> None:
        row = {"digest": _digest(key), "value": value, "expires_at": time.time() + ttl_seconds}
        with self._engine.begin() as connection:
            upsert(connection, SharedValue, row, replace=("value", "expires_at"))

    def reserve(self, key: str, per_minute: int, max_wait: float) -> float | None:
        """A bucket is one number, the time when it will be full again; a token moves that later."""
        digest, full_at = _digest(f"bucket:{key}"), SharedValue.expires_at
        with self._engine.begin() as connection:
            # This write holds the row's lock until the end, which makes the rest atomic.
            upsert(
                connection, SharedValue, {"digest": digest, "value": "", "expires_at": 0}, replace=("value",)
            )
            now = time.time()
            stored = connection.execute(select(full_at).where(SharedValue.digest == digest)).scalar_one()
            later = max(stored, now) + 60 / per_minute
            wait = max(0.0, round(later - now - 60, 3))
            if wait > max_wait:
                return None
            connection.execute(
                update(SharedValue).where(SharedValue.digest == digest).values(expires_at=later)
            )
            return wait


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
