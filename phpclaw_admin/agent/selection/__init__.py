"""Choose the few tools that a turn is offered. One that is not offered still runs if the model calls it."""

from collections.abc import Collection, Sequence

from phpclaw_admin.agent.selection.ranking import rank
from phpclaw_admin.agent.selection.specs import spec_of, tokens_of
from phpclaw_admin.agent.sizes import Allowance
from phpclaw_admin.providers.types import Message, ToolSpec
from phpclaw_admin.tools.base import Tool


def select_tools(
    available: Sequence[Tool],
    text: str,
    history: Sequence[Message],
    allowance: Allowance,
    always: Collection[str] = (),
    spent_tokens: int = 0,
) -> list[ToolSpec]:
    """`always` is outside the limit. The list is sorted by name, which helps providers' prompt caches."""
    pinned = [tool for tool in available if tool.name in always]
    chosen = [tool for tool in available if tool.name not in always]
    if len(chosen) > allowance.tools or not _fits(available, allowance, spent_tokens):
        chosen = rank(chosen, text, history)[: allowance.tools]
    while len(chosen) > 2 and not _fits(pinned + chosen, allowance, spent_tokens):
        chosen.pop()
    return sorted((spec_of(tool, allowance.brief) for tool in pinned + chosen), key=lambda spec: spec.name)


def _fits(tools: Sequence[Tool], allowance: Allowance, spent_tokens: int) -> bool:
    if allowance.opening_tokens is None:
        return True
    return spent_tokens + sum(tokens_of(tool, allowance.brief) for tool in tools) <= allowance.opening_tokens
