"""Tell listeners and Blinker signals what the engine is doing. They can watch, never veto."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import blinker

logger = logging.getLogger(__name__)

_NAMES_BY_PREFIX = {
    "agent": "before iteration after error max_iterations",
    "provider": "request response retry error cache_hit response_cached fallback token",
    "tool": "before after error not_found",
    "context": "overflow",
    "compaction": "before after",
    "budget": "exceeded",
    "guard": "blocked rate_limit_exceeded tool_output_redacted",
    "conversation": "start end",
    "stream": "start end abort",
    "shell": "exec denied",
    "memory": "read write forget search recalled",
    "run": "suspended resumed approved cancelled",
    "skill": "registered loaded matched not_matched",
    "bridge": "prompt_blocked response",
}
EVENT_NAMES = tuple(
    f"{prefix}.{name}" for prefix, names in _NAMES_BY_PREFIX.items() for name in names.split()
)

Handler = Callable[[dict[str, Any]], object]


@dataclass(frozen=True)
class Listener:
    #: An event's name, or a pattern such as `tool.*` or `*`.
    event: str
    handler: Handler
    #: Lower runs first.
    priority: int = 10


class Dispatcher:
    """With `bridge`, each event is also sent as `blinker.signal(name).send(name, **context)` would."""

    def __init__(self, listeners: Iterable[Listener] = (), bridge: bool = False, **common: str) -> None:
        self._listeners = sorted(listeners, key=lambda listener: ("*" in listener.event, listener.priority))
        self._bridge, self._common = bridge, common

    def fire(self, name: str, context: dict[str, Any]) -> None:
        for handler in self._handlers(name):
            try:
                handler({"event": name, **self._common, **context})
            except Exception:
                logger.exception("A listener of %s failed", name)

    def _handlers(self, name: str) -> list[Handler]:
        handlers = [listener.handler for listener in self._listeners if fnmatchcase(name, listener.event)]
        if self._bridge:
            # Receivers are called one by one, since `send` would stop at the first that raises.
            handlers += (partial(_send, receiver) for receiver in blinker.signal(name).receivers_for(name))
        return handlers


def _send(receiver: Callable[..., object], context: dict[str, Any]) -> None:
    receiver(context["event"], **context)
