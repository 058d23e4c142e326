"""Checks that a message passes before a model sees it. None may block an ordinary question."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from phpclaw_admin.agent.events import Lifecycle
from phpclaw_admin.agent.guards import characters, code, personal_data, phrases
from phpclaw_admin.providers.types import SharedState

logger = logging.getLogger(__name__)

MAX_MESSAGE_CHARACTERS = 40_000
_MAX_STRINGS = 500
_NOT_FOR_ARGUMENTS = ("rate_limit", "message_length", "code_injection", "pii_detection")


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


def _check_length(text: str) -> str | None:
    if len(text) > MAX_MESSAGE_CHARACTERS:
        return f"The message is over {MAX_MESSAGE_CHARACTERS:,} characters. Send a shorter one."
    return None


_LENGTH = Guard("message_length", _check_length, 0, typed_only=True)
BUILT_IN = (
    _LENGTH,
    Guard("injection", phrases.check_injection, 1),
    Guard("unicode", characters.check_hidden, 2),
    Guard("homoglyph", phrases.check_disguised, 3),
    Guard("role_switch", phrases.check_role_switch, 4),
    # A skill's own example code is no attack.
    Guard("code_injection", code.check_php, 5, typed_only=True),
    Guard("destructive_sql", code.check_sql, 6, typed_only=True),
    Guard("pii_detection", personal_data.check, 30),
)


def rate_limit_guard(state: SharedState, caller_id: str, per_minute: int = 60) -> Guard:
    """Limit one caller's or address's messages, across all workers."""

    def check(text: str) -> str | None:
        if state.reserve(f"guard:{caller_id}", per_minute, 0) is None:
            return f"That is over {per_minute} messages a minute. Wait a moment and send it again."
        return None

    context = {
        "caller_id": caller_id,
        "count": per_minute + 1,
        "max_requests": per_minute,
        "window_seconds": 60,
    }
    return Guard("rate_limit", check, -1, announcement=Lifecycle("guard.rate_limit_exceeded", context))


def screen_arguments(guards: Iterable[Guard], arguments: object) -> Block | None:
    """Screen every string in a tool call that comes through a door with no model, such as MCP."""
    applicable = [guard for guard in guards if guard.name not in _NOT_FOR_ARGUMENTS]
    texts = list(_strings(arguments))
    # A guard may make a request for each one.
    if len(texts) > _MAX_STRINGS:
        return Block(_LENGTH, f"The arguments hold over {_MAX_STRINGS} strings. Send fewer.")
    return next(filter(None, (screen(applicable, text) for text in texts)), None)


def _strings(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict | list):
            pending.extend(item.values() if isinstance(item, dict) else item)
