"""Make a stored conversation acceptable to any provider, whichever one wrote it."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import Any

from phpclaw_admin.providers.types import Message, ToolCall

_OPENING = Message("user", "(Earlier messages are left out.)")
_NO_REPLY = Message("assistant", "(No reply was given.)")
_NO_RESULT = '{"error":"The call was interrupted and has no result."}'
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


@dataclass(frozen=True)
class ReplayRules:
    #: What a call's id must look like; it must also be unique. None leaves every id alone.
    id_pattern: str | None = r"[A-Za-z0-9_-]{1,40}"
    user_may_follow_tool: bool = True


def tidy(messages: Sequence[Message], rules: ReplayRules) -> list[Message]:
    """Start with the user, take turns, say nothing blank, and follow each call with its one result.

    What a message becomes depends only on those before it. Prompt caches and signed reasoning both
    need the start of a conversation to stay as it was.
    """
    tidied: list[Message] = []
    used_ids: set[str] = set()
    for position, message in enumerate(messages):
        if message.role == "tool" or not (message.content.strip() or message.tool_calls):
            continue
        if message.tool_calls:
            following = takewhile(lambda later: later.role == "tool", islice(messages, position + 1, None))
            calls = tuple(_acceptable(call, rules, used_ids) for call in message.tool_calls)
            _append(tidied, replace(message, tool_calls=calls), rules)
            tidied.extend(_results(message.tool_calls, calls, list(following)))
        else:
            _append(tidied, message, rules)
    return tidied


def arguments_text(call: ToolCall) -> str:
    return json.dumps(call.arguments, ensure_ascii=False, separators=(",", ":"))


def with_calls(
    parts: list[dict[str, Any]], calls: list[dict[str, Any]], call_type: str
) -> list[dict[str, Any]]:
    """A reply's parts in the order received, each call among them as the tidied history has it."""
    remaining = list(calls)
    merged = []
    for part in parts:
        if part["type"] != call_type:
            merged.append(part)
        elif remaining:
            merged.append(part | remaining.pop(0))
    return merged + remaining


def _append(tidied: list[Message], message: Message, rules: ReplayRules) -> None:
    previous = tidied[-1].role if tidied else None
    if message.role == "user":
        if previous == "user" or (previous == "tool" and not rules.user_may_follow_tool):
            tidied.append(_NO_REPLY)
    elif previous is None:
        tidied.append(_OPENING)
    elif previous == "assistant":
        message = replace(message, content=f"{tidied.pop().content}\n\n{message.content}".strip())
    tidied.append(message)


def _acceptable(call: ToolCall, rules: ReplayRules, used_ids: set[str]) -> ToolCall:
    call_id = call.id
    while rules.id_pattern and (call_id in used_ids or not re.fullmatch(rules.id_pattern, call_id)):
        # Nine letters or digits suit every provider.
        call_id = hashlib.sha256(f"{call_id!r}{len(used_ids)}".encode()).hexdigest()[:9]
    used_ids.add(call_id)
    # A model may invent a tool whose name its own provider would then refuse.
    return replace(call, id=call_id, name=_NOT_IN_A_NAME.sub("_", call.name)[:64] or "unnamed")


def _results(
    stored: Sequence[ToolCall], sent: Sequence[ToolCall], results: list[Message]
) -> Iterator[Message]:
    for original, call in zip(stored, sent, strict=True):
        result = next((result for result in results if result.tool_call_id == original.id), None)
        if result:
            results.remove(result)
        content = result.content if result else _NO_RESULT
        yield Message("tool", content.strip() or "{}", tool_call_id=call.id, tool_name=call.name)
