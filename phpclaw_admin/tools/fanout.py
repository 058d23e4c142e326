"""Do one thing on many sites at once, each under its own deadline."""

import queue
import threading
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

T = TypeVar("T")


def fan_out(jobs: Mapping[str, Callable[[], T]], deadline_seconds: float) -> dict[str, T | None]:
    """Return each job's value by name, or None for one that failed or is still running at the deadline.

    Each job has a daemon thread of its own: a hanging site must not use up another's time or delay exit.
    """
    finished: queue.SimpleQueue[tuple[str, T | None]] = queue.SimpleQueue()

    def work(name: str) -> None:
        value = None
        try:
            value = jobs[name]()
        finally:
            finished.put((name, value))

    for name in jobs:
        threading.Thread(target=work, args=(name,), daemon=True).start()
    values: dict[str, T | None] = dict.fromkeys(jobs)
    deadline = time.monotonic() + deadline_seconds
    for _ in jobs:
        try:
            name, value = finished.get(timeout=max(0, deadline - time.monotonic()))
        except queue.Empty:
            break
        values[name] = value
    return values
