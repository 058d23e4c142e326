"""Work with a stored conversation, in which a crash or a stop may have left gaps."""

import json
from collections.abc import Sequence

from phpclaw_admin.agent.sizes import estimate_tokens
from phpclaw_admin.providers.adapters.replay import ReplayRules, tidy
from phpclaw_admin.providers.types import Message
from phpclaw_admin.tools.results import Evidence, JsonObject, Result


def repair(messages: Sequence[Message]) -> list[Message]:
    """The built-in adapters do this too, but an extension's provider should not have to."""
    return tidy(messages, ReplayRules(id_pattern=None, user_may_follow_tool=False))


def envelope_of(result: Message) -> JsonObject:
    """A conversation imported from phpClaw may hold results of any shape, or cut off mid-JSON."""
    try:
        stored = json.loads(result.content, parse_constant=str)
    except ValueError:
        stored = result.content
    if isinstance(stored, dict) and stored.keys() >= {"success", "data", "meta", "warnings"}:
        return stored
    return Result({"result": stored}).envelope()


def evidence_of(result: Message) -> list[Evidence]:
    return list(map(Evidence.from_json, result.evidence))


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
    return sum(map(estimate_tokens, (*(message.content for message in messages), *arguments)))
