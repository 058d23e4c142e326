"""Stop work that another thread is blocked in."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Cancellation:
    """Set once, from any thread. Blocked work registers a way to be woken."""

    def __init__(self) -> None:
        self._cancelled = threading.Event()
        self._wakers: list[Callable[[], None]] = []

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def cancel(self) -> None:
        self._cancelled.set()
        for wake in list(self._wakers):
            wake()

    def sleep(self, seconds: float) -> None:
        self._cancelled.wait(seconds)

    @contextmanager
    def waking(self, wake: Callable[[], None]) -> Iterator[None]:
        """Call `wake`, perhaps twice, if cancelled before the block ends."""
        self._wakers.append(wake)
        try:
            if self.cancelled:
                wake()
            yield
        finally:
            self._wakers.remove(wake)
