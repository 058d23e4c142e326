"""Trace events wait here, so that a slow cloud never slows a reply."""

import atexit
import logging
import os
import threading
from collections import deque

from phpclaw_admin.agent.cloud import api

logger = logging.getLogger(__name__)

_CAPACITY = 1000
_SECONDS_AT_EXIT = 2.0


class Outbox:
    """One thread sends the events in order. It runs only while some are waiting."""

    def __init__(self, capacity: int = _CAPACITY) -> None:
        self._capacity = capacity
        self.reset()

    def reset(self) -> None:
        self._waiting: deque[tuple[api.CloudConfig, bytes]] = deque()
        self._lock = threading.Lock()
        self._idle = threading.Event()
        self._idle.set()

    def put(self, config: api.CloudConfig, payload: bytes) -> None:
        """When the outbox is full, the event is dropped."""
        with self._lock:
            if len(self._waiting) < self._capacity:
                self._waiting.append((config, payload))
            if self._idle.is_set():
                threading.Thread(target=self._send_all, name="cloud-tracing", daemon=True).start()
                self._idle.clear()

    def flush(self, seconds: float = _SECONDS_AT_EXIT) -> None:
        self._idle.wait(seconds)

    def _send_all(self) -> None:
        while event := self._take():
            try:
                api.send_event(*event)
            except Exception:
                logger.exception("A trace event could not be sent")

    def _take(self) -> tuple[api.CloudConfig, bytes] | None:
        with self._lock:
            if self._waiting:
                return self._waiting.popleft()
            self._idle.set()
            return None


outbox = Outbox()
atexit.register(outbox.flush)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=outbox.reset)
