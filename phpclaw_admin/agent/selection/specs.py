"""A tool as it is declared to a model."""

import re
from functools import lru_cache

from phpclaw_admin.agent.sizes import estimate_tokens
from phpclaw_admin.providers.types import ToolSpec
from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.envelope import to_json
from phpclaw_admin.tools.params import json_schema

_SENTENCE_END = re.compile(r"(?<=[.!?])\s")


@lru_cache(maxsize=512)
def spec_of(tool: Tool, brief: bool) -> ToolSpec:
    description = _SENTENCE_END.split(tool.description, 1)[0] if brief else tool.description
    return ToolSpec(tool.name, description, json_schema(tool.params, advertised_only=True))


@lru_cache(maxsize=512)
def tokens_of(tool: Tool, brief: bool) -> int:
    return estimate_tokens(to_json(vars(spec_of(tool, brief))))
