"""All that an extension may import, and the only Python names that stay stable. See docs/extending.md."""

from phpclaw_admin.agent.guards import Guard
from phpclaw_admin.agent.lifecycle import Listener
from phpclaw_admin.agent.skills import Skill
from phpclaw_admin.hookspecs import RunContext, hookimpl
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
from phpclaw_admin.tools.listing import Column, Filter, ListTool, Page, Query, Sort, page_of
from phpclaw_admin.tools.params import Choice, Flag, Integer, Moment, Text
from phpclaw_admin.tools.results import (
    ADDRESS,
    BYTES,
    COUNT,
    CURRENCY,
    DATE,
    EMAIL,
    FLAG,
    HIDDEN,
    ID,
    IP,
    LINK,
    MONEY,
    NAME,
    PERCENT,
    PHONE,
    QUANTITY,
    STATE,
    TEXT,
    Result,
    ToolError,
    breakdown,
    group,
    table,
)
from phpclaw_admin.tools.tabletool import TableTool, count_by, date_filters, equal_filter

__all__ = [
    "ADDRESS", "BYTES", "COUNT", "CURRENCY", "DATE", "EMAIL", "FLAG", "HIDDEN", "ID", "IP", "LINK", "MONEY",
    "NAME", "PERCENT", "PHONE", "QUANTITY", "STATE", "TEXT", "Choice", "Column", "Example", "Filter", "Flag",
    "Guard", "Integer", "ListTool", "Listener", "MemoryDriver", "Message", "Moment", "Page", "ProviderConfig",
    "ProviderDefinition", "ProviderError", "Query", "Reply", "Request", "Result", "RunContext", "Skill",
    "Sort", "TableTool", "Text", "TextDelta", "Tool", "ToolCall", "ToolContext", "ToolError", "Usage",
    "breakdown", "count_by", "date_filters", "equal_filter", "group", "hookimpl", "page_of", "site_table",
    "table",
]  # fmt: skip
