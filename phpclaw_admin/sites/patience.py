"""Lets whoever set a deadline and a thread that queues for a connection know of each other."""

from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Patience:
    #: Seconds spent queueing behind other sites, which say nothing about this one.
    excused: float = 0.0
    #: Nobody waits for the answer any more.
    is_over: bool = False


PATIENCE: ContextVar[Patience] = ContextVar("patience")
