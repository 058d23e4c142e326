"""Memory in the store."""

import time
from typing import Any

from sqlalchemy import ColumnElement, Engine, delete, or_, select

from phpclaw_admin.store.database import upsert
from phpclaw_admin.store.models import MemoryEntry


class TableMemory:
    def __init__(self, engine: Engine, default_ttl: int | None = None) -> None:
        self._engine = engine
        self._default_ttl = default_ttl

    def get(self, namespace: str, key: str) -> Any:
        return self._read(MemoryEntry.namespace == namespace, MemoryEntry.name == key).get(key)

    def set(self, namespace: str, key: str, value: Any, ttl: int | None) -> None:
        ttl = ttl or self._default_ttl
        row = {"namespace": namespace, "name": key, "value": value, "expires_at": ttl and time.time() + ttl}
        with self._engine.begin() as connection:
            upsert(connection, MemoryEntry, row, replace=("value", "expires_at"))

    def forget(self, namespace: str, key: str) -> None:
        self._delete(MemoryEntry.namespace == namespace, MemoryEntry.name == key)

    def all(self, namespace: str) -> dict[str, Any]:
        return self._read(MemoryEntry.namespace == namespace)

    def flush(self, namespace: str) -> None:
        self._delete(MemoryEntry.namespace == namespace)

    def _read(self, *wanted: ColumnElement[bool]) -> dict[str, Any]:
        live = or_(MemoryEntry.expires_at.is_(None), MemoryEntry.expires_at > time.time())
        with self._engine.connect() as connection:
            rows = connection.execute(select(MemoryEntry.name, MemoryEntry.value).where(*wanted, live))
            return {row.name: row.value for row in rows}

    def _delete(self, *wanted: ColumnElement[bool]) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(MemoryEntry).where(*wanted))
