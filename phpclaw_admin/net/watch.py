"""End a call from outside, at its deadline or on cancellation, by shutting its socket.

A socket timeout cannot do this: every byte that arrives restarts it.
"""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from phpclaw_admin.net.errors import NetError

_TICK_SECONDS = 0.05


class Watch:
    """One call's deadline, and the socket that the call is using now."""

    def __init__(self, host: str, seconds: float) -> None:
        self.host = host
        self.seconds = seconds
        self.expires = time.monotonic() + seconds
        self._socket: socket.socket | None = None
        self._failure: NetError | None = None
        self._lock = threading.Lock()

    def attach(self, sock: socket.socket) -> None:
        with self._lock:
            self._socket = sock
        self.check()

    def detach(self) -> None:
        """The socket is going back to the pool, where another call may take it."""
        with self._lock:
            self._socket = None

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def hurry(self, seconds: float) -> None:
        """Wait no longer than this for whatever is still to come."""
        self.expires = min(self.expires, time.monotonic() + seconds)
        if self._socket:
            with suppress(OSError):
                self._socket.settimeout(seconds)

    def cancel(self) -> None:
        self._interrupt(NetError("cancelled", "the call was cancelled"))

    def expire(self) -> None:
        self._interrupt(NetError("timeout", f"{self.host} did not finish answering in {self.seconds:g} s"))

    def _interrupt(self, failure: NetError) -> None:
        with self._lock, suppress(OSError):
            self._failure = self._failure or failure
            if self._socket:
                # A TLS socket's own `shutdown` would drop state that the blocked reader still uses.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)


class _Watchdog:
    """One thread expires every overdue call. It runs only while there are calls."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._watches: set[Watch] = set()
        self._lock = threading.Lock()
        self._running = False

    @contextmanager
    def watching(self, watch: Watch) -> Iterator[None]:
        with self._lock:
            self._watches.add(watch)
            if not self._running:
                threading.Thread(target=self._run, name="http-deadlines", daemon=True).start()
                self._running = True
        try:
            yield
        finally:
            self._watches.discard(watch)

    def _run(self) -> None:
        while self._running_on():
            now = time.monotonic()
            for watch in self._watches.copy():
                if watch.expires <= now:
                    watch.expire()

    def _running_on(self) -> bool:
        time.sleep(_TICK_SECONDS)
        with self._lock:
            self._running = bool(self._watches)
            return self._running


watchdog = _Watchdog()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=watchdog.reset)
