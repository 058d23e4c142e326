"""Do one thing on many sites at once, each under its own deadline."""

import queue
import threading
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from phpclaw_admin.sites.patience import PATIENCE, Patience

T = TypeVar("T")
#: Queueing for a connection can stretch a deadline to so many times its length.
_MAX_STRETCH = 6


def fan_out(jobs: Mapping[str, Callable[[], T]], deadline_seconds: float) -> dict[str, T | None]:
    """Return each job's value by name, or None for one that failed or is still running at the deadline.

    Each job has a daemon thread of its own: a hanging site must not use up another's time or delay exit.
    The time for which a job queues behind other sites for a connection does not count.
    """
    finished: queue.SimpleQueue[tuple[str, T | None]] = queue.SimpleQueue()
    running = {name: Patience() for name in jobs}

    def work(name: str) -> None:
        PATIENCE.set(running[name])
        value = None
        try:
            value = jobs[name]()
        finally:
            finished.put((name, value))

    for name in jobs:
        threading.Thread(target=work, args=(name,), daemon=True).start()
    values: dict[str, T | None] = dict.fromkeys(jobs)
    started = time.monotonic()

    def seconds_left() -> float:
        allowed = deadline_seconds + max(patience.excused for patience in running.values())
        return max(0, started + min(allowed, deadline_seconds * _MAX_STRETCH) - time.monotonic())

    while running:
        try:
            name, values[name] = finished.get(timeout=seconds_left())
            del running[name]
        except queue.Empty:
            if not seconds_left():
                break
    for patience in running.values():
        patience.is_over = True
    return values
