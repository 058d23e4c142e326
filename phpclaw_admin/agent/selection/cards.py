"""What selection needs to know of a tool, worked out once."""

from dataclasses import dataclass
from functools import lru_cache

from phpclaw_admin.agent.selection.words import terms_in
from phpclaw_admin.agent.sizes import estimate_tokens
from phpclaw_admin.providers.types import ToolSpec
from phpclaw_admin.tools.base import Tool, summary_of
from phpclaw_admin.tools.envelope import to_json
from phpclaw_admin.tools.params import json_schema

_NAME_WEIGHT = 6.0
_KEYWORD_WEIGHT = 4.0
_PHRASE_WORD_WEIGHT = 2.0
_PROSE_WEIGHT = 1.0


@dataclass(frozen=True)
class Card:
    spec: ToolSpec
    tokens: int
    #: How strongly each term points to the tool.
    weights: dict[str, float]


@dataclass(frozen=True)
class _Identity:
    """A cache key for any tool, even one that cannot be hashed."""

    tool: Tool

    def __hash__(self) -> int:
        return id(self.tool)


def card_of(tool: Tool, brief: bool) -> Card:
    return _card(_Identity(tool), brief)


@lru_cache(maxsize=512)
def _card(identity: _Identity, brief: bool) -> Card:
    tool = identity.tool
    description = summary_of(tool) if brief else tool.description
    spec = ToolSpec(tool.name, description, json_schema(tool.params, advertised_only=True))
    return Card(spec, estimate_tokens(to_json(vars(spec))), _weights(tool))


def _weights(tool: Tool) -> dict[str, float]:
    weights: dict[str, float] = {}

    def raise_to(weight: float, terms: list[str]) -> None:
        weights.update({term: max(weight, weights.get(term, 0)) for term in terms})

    for prose in (tool.description, *(example.prompt for example in tool.examples)):
        raise_to(_PROSE_WEIGHT, terms_in(prose))
    for keyword in tool.keywords:
        terms = terms_in(keyword)
        raise_to(_PHRASE_WORD_WEIGHT, terms)
        raise_to(_KEYWORD_WEIGHT, [term for term in terms if " " in term] or terms)
    raise_to(_NAME_WEIGHT, terms_in(tool.name.replace("_", " ")))
    return weights
