"""Make a stored conversation one that every provider accepts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from phpclaw_admin.agent.sizes import estimate_tokens
from phpclaw_admin.providers.types import Message, ToolCall
from phpclaw_admin.tools.envelope import ToolError, to_json

_NO_RESULT = to_json(ToolError("INTERRUPTED", "The run ended before this call gave a result.").envelope())
_NO_ANSWER = Message("assistant", "(I was interrupted before I could answer.)")
_BEFORE_SUMMARY = Message("user", "What have we covered so far?")


def repair(messages: Sequence[Message]) -> list[Message]:
    """Open with the user, take turns, and follow each call with exactly one result."""
    repaired: list[Message] = []
    for message in _paired(messages):
        last = repaired[-1] if repaired else None
        if last is None and message.role == "assistant":
            repaired.append(_BEFORE_SUMMARY)
        elif last and last.role == "tool" and message.role == "user":
            repaired.append(_NO_ANSWER)
        elif last and last.role == message.role != "tool":
            joined = "\n\n".join(filter(None, (repaired.pop().content, message.content)))
            message = replace(message, content=joined)
        repaired.append(message)
    return repaired


def turn_starts(messages: Sequence[Message]) -> list[int]:
    """Where the conversation can be cut without parting a call from its result."""
    starts = []
    result_follows = False
    for index in reversed(range(len(messages))):
        role = messages[index].role
        if role != "user":
            result_follows = role == "tool"
        elif not result_follows:
            starts.append(index)
    return starts[::-1]


def tokens_in(messages: Sequence[Message]) -> int:
    arguments = (str(call.arguments) for message in messages for call in message.tool_calls)
    return sum(estimate_tokens(message.content) for message in messages) + sum(
        map(estimate_tokens, arguments)
    )


def result_message(call: ToolCall, content: str) -> Message:
    return Message("tool", content, tool_call_id=call.id, tool_name=call.name)


def _paired(messages: Sequence[Message]) -> Iterator[Message]:
    """Blank messages, and results that answer no call, are left out."""
    for index, message in enumerate(messages):
        if message.role == "tool" or not (message.content.strip() or message.tool_calls):
            continue
        yield message
        if message.tool_calls:
            results = _results_after(messages, index)
            yield from (result_message(call, results.get(call.id, _NO_RESULT)) for call in message.tool_calls)


def _results_after(messages: Sequence[Message], index: int) -> dict[str | None, str]:
    results = {}
    for message in messages[index + 1 :]:
        if message.role == "assistant":
            break
        if message.role == "tool":
            results[message.tool_call_id] = message.content
    return results
