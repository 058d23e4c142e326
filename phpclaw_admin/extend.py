"""All that an extension may import, and the only Python names that stay stable. See docs/extending.md."""

from phpclaw_admin.agent.guards import Guard
from phpclaw_admin.agent.lifecycle import Listener
from phpclaw_admin.agent.skills import Skill
from phpclaw_admin.hookspecs import hookimpl
from phpclaw_admin.providers.types import (
    Message,
    ProviderConfig,
    ProviderDefinition,
    ProviderError,
    Reply,
    Request,
    TextDelta,
    ToolCall,
    Usage,
)
from phpclaw_admin.sites.tables import site_table
from phpclaw_admin.store.memory.driver import MemoryDriver
from phpclaw_admin.tools.base import Example, Tool, ToolContext
from phpclaw_admin.tools.params import Choice, Flag, Integer, Text
from phpclaw_admin.tools.results import Result, ToolError

__all__ = [
    "Choice",
    "Example",
    "Flag",
    "Guard",
    "Integer",
    "Listener",
    "MemoryDriver",
    "Message",
    "ProviderConfig",
    "ProviderDefinition",
    "ProviderError",
    "Reply",
    "Request",
    "Result",
    "Skill",
    "Text",
    "TextDelta",
    "Tool",
    "ToolCall",
    "ToolContext",
    "ToolError",
    "Usage",
    "hookimpl",
    "site_table",
]
