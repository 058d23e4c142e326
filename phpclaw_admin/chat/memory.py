"""What is remembered for one user on one site, and which of it a message calls to mind."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from phpclaw_admin.agent.selection.words import terms_in
from phpclaw_admin.agent.sizes import cut
from phpclaw_admin.caller import Caller
from phpclaw_admin.core.console import console
from phpclaw_admin.errors import ConfigError, InvalidError
from phpclaw_admin.settings.in_force import settings_for
from phpclaw_admin.store.memory import MemoryDriver
from phpclaw_admin.store.sites import get_site

DEFAULT = "default"
RECALLED_ENTRIES, RECALLED_BYTES = 3, 4096
MAX_VALUE_BYTES = 65_536
MAX_TTL = 100 * 365 * 86_400
_NAMESPACE = re.compile(r"(?!.*\.\.)[A-Za-z0-9_.:-]{1,100}")

Fire = Callable[[str, dict[str, Any]], object]


@dataclass(frozen=True)
class Memory:
    _driver: MemoryDriver
    _driver_name: str
    _scope: str
    _may_store: Callable[[], bool]
    _fire: Fire

    def get(self, key: str, namespace: str = DEFAULT) -> Any:
        """None if absent or expired."""
        value = self._driver.get(self._scoped(namespace), _checked(key))
        self._announce("read", key, namespace, hit=value is not None)
        return value

    def has(self, key: str, namespace: str = DEFAULT) -> bool:
        return self.get(key, namespace) is not None

    def set(self, key: str, value: Any, namespace: str = DEFAULT, *, ttl: int | None = None) -> None:
        """Keep a JSON value for `ttl` seconds. Does nothing while Store Messages is off."""
        if value is None:
            return self.forget(key, namespace)
        if len(json.dumps(value, ensure_ascii=False).encode(errors="replace")) > MAX_VALUE_BYTES:
            raise InvalidError(f"A remembered value is at most {MAX_VALUE_BYTES:,} bytes of JSON.")
        if ttl is not None and not 1 <= ttl <= MAX_TTL:
            raise InvalidError("A time to live is from one second to a hundred years.")
        place = self._scoped(namespace), _checked(key)
        if self._may_store():
            self._driver.set(*place, value, ttl)
            self._announce("write", key, namespace, ttl=ttl)
        return None

    def forget(self, key: str, namespace: str = DEFAULT) -> None:
        self._driver.forget(self._scoped(namespace), _checked(key))
        self._announce("forget", key, namespace)

    def all(self, namespace: str = DEFAULT) -> dict[str, Any]:
        return dict(sorted(self._driver.all(self._scoped(namespace)).items()))

    def flush(self, namespace: str = DEFAULT) -> None:
        self._driver.flush(self._scoped(namespace))

    def search(self, text: str, namespace: str = DEFAULT, *, limit: int = 10) -> dict[str, Any]:
        """The entries that share most words with the text, best first."""
        found = dict(self._ranked(text, namespace)[:limit])
        context = {"namespace": namespace, "mode": "keyword", "limit": limit, "hit_count": len(found)}
        self._fire("memory.search", context)
        return found

    def recall(self, text: str) -> list[tuple[str, str]]:
        """The few keys and values to put before a message."""
        notes, room = {}, RECALLED_BYTES
        for key, value in self._ranked(text, DEFAULT)[:RECALLED_ENTRIES]:
            if note := cut(_as_text(value), max(0, room - len(key.encode()))):
                notes[key] = note
                room -= len(key.encode()) + len(note.encode())
        if notes:
            sizes = {"injected_count": len(notes), "bytes": RECALLED_BYTES - room}
            self._fire("memory.recalled", {"keys": list(notes), "namespace": DEFAULT, **sizes})
        return list(notes.items())

    def _ranked(self, text: str, namespace: str) -> list[tuple[str, Any]]:
        if not (entries := self.all(namespace)):
            return []
        asked = _words(text)
        shared = {key: len(asked & _words(f"{key} {_as_text(value)}")) for key, value in entries.items()}
        return [(key, entries[key]) for key in sorted(entries, key=lambda key: -shared[key]) if shared[key]]

    def _scoped(self, namespace: str) -> str:
        if not _NAMESPACE.fullmatch(namespace):
            raise InvalidError(
                "A namespace is 1 to 100 letters, digits or _ - . : with no two dots in a row."
            )
        return f"{self._scope}:{namespace}"

    def _announce(self, action: str, key: str, namespace: str, **more: Any) -> None:
        context = {"key": key, "namespace": namespace, "driver": self._driver_name, **more}
        self._fire(f"memory.{action}", context)


def memory_for(caller: Caller, site: str, fire: Fire = lambda name, context: None) -> Memory:
    """The caller's memory on the site of that name. Needs an app context."""
    name, drivers = console().config.memory_driver, console().registry.memory_drivers
    if name not in drivers:
        raise ConfigError(f"memory_driver in config.toml must be one of: {', '.join(drivers)}.")
    record = get_site(site)
    if not caller.may_use_site(record.name):
        raise InvalidError(f"There is no site {site!r}.", "sites")
    # A name is given out again, and a driver may outlive the store, so the site goes by id and birth.
    scope = hashlib.sha256(f"{caller.id} {record.id} {record.created_at}".encode()).hexdigest()[:32]
    return Memory(drivers[name](), name, scope, lambda: settings_for(record.name)["store_messages"], fire)


def _checked(key: str) -> str:
    if not (1 <= len(key) <= 255 and key.isprintable()):
        raise InvalidError("A memory key is 1 to 255 printable characters.")
    return key


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _words(text: str) -> set[str]:
    return {term for term in terms_in(text) if len(term) >= 3}
