"""Memory in the data folder: one JSON file for each namespace."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from phpclaw_admin.store.home import replacing

Entries = dict[str, dict[str, Any]]


class FileMemory:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, namespace: str, key: str) -> Any:
        return self.all(namespace).get(key)

    def set(self, namespace: str, key: str, value: Any, ttl: int | None) -> None:
        with self._editing(namespace) as entries:
            entries[key] = {"value": value, "expires_at": ttl and time.time() + ttl}

    def forget(self, namespace: str, key: str) -> None:
        with self._editing(namespace) as entries:
            entries.pop(key, None)

    def all(self, namespace: str) -> dict[str, Any]:
        return {key: entry["value"] for key, entry in self._live_entries(namespace).items()}

    def flush(self, namespace: str) -> None:
        with self._editing(namespace) as entries:
            entries.clear()

    def _file(self, namespace: str) -> Path:
        # Some file systems ignore letter case or refuse a colon.
        return self._folder / f"{hashlib.sha256(namespace.encode()).hexdigest()}.json"

    def _live_entries(self, namespace: str) -> Entries:
        try:
            entries: Entries = json.loads(self._file(namespace).read_bytes())
        except FileNotFoundError:
            return {}
        now = time.time()
        return {key: entry for key, entry in entries.items() if (entry["expires_at"] or now) >= now}

    @contextmanager
    def _editing(self, namespace: str) -> Iterator[Entries]:
        from filelock import FileLock

        self._folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self._folder / "writing.lock"):
            entries = self._live_entries(namespace)
            yield entries
            with replacing(self._file(namespace)) as file:
                file.write(json.dumps(entries).encode())
