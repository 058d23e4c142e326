"""Checks that a message passes before a model sees it. None may block an ordinary question."""

from collections.abc import Iterable, Iterator

from phpclaw_admin.agent.events import Lifecycle
from phpclaw_admin.agent.guards import characters, code, personal_data, phrases
from phpclaw_admin.agent.guards.base import Block, Guard, screen
from phpclaw_admin.providers.types import SharedState

__all__ = ["BUILT_IN", "Block", "Guard", "rate_limit_guard", "screen", "screen_arguments"]

MAX_MESSAGE_CHARACTERS = 40_000
_MAX_STRINGS = 500
_NOT_FOR_ARGUMENTS = ("rate_limit", "message_length", "code_injection", "pii_detection")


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
