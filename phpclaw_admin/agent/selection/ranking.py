"""Order tools by how likely a message is to need them."""

from collections.abc import Sequence

from phpclaw_admin.providers.types import Message
from phpclaw_admin.tools.base import Tool


def rank(tools: Sequence[Tool], text: str, history: Sequence[Message]) -> list[Tool]:
    lowered = text.lower()
    return sorted(tools, key=lambda tool: -sum(word in lowered for word in (tool.name, *tool.keywords)))
