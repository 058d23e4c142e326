"""What a guard is, and how text passes a set of them."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from phpclaw_admin.agent.events import Lifecycle

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Guard:
    name: str
    #: Returns why the text is refused, as one line for the user, or None to let it pass.
    check: Callable[[str], str | None]
    #: Lower runs first.
    priority: int = 10
    #: It sees what the user typed, without the memories and skill text added to that.
    typed_only: bool = False
    #: Fired on a block, besides `guard.blocked`.
    announcement: Lifecycle | None = None


@dataclass(frozen=True)
class Block:
    guard: Guard
    reason: str


def screen(guards: Iterable[Guard], typed: str, full: str | None = None) -> Block | None:
    """The first guard's objection. `full` is the message as the model would get it, if that differs."""
    for guard in sorted(guards, key=lambda guard: guard.priority):
        if reason := _objection(guard, typed if guard.typed_only or full is None else full):
            return Block(guard, str(reason))
    return None


def _objection(guard: Guard, text: str) -> str | None:
    try:
        return guard.check(text)
    except Exception:
        # Letting the text through would switch a guard off unnoticed.
        logger.exception("The guard %s failed", guard.name)
        return f"The guard {guard.name} failed, so the message was not sent. The console's log has details."
