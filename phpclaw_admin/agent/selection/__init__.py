"""Choose the few tools that a turn is sent in full. Any other still runs if the model calls it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from phpclaw_admin.agent.selection.ranking import Listing, listing_of, rank
from phpclaw_admin.agent.sizes import Allowance
from phpclaw_admin.agent.skills import LoadSkill
from phpclaw_admin.providers.types import Message, ToolSpec
from phpclaw_admin.tools.all_sites import SITE, takes_site
from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.params import json_schema

#: So many are offered even if fewer match, in case the match is wrong.
_USUAL_COUNT = 5
_COUNTING = r"how (many|much|big)|count|number of|total|sum|average|stat(s|istic)|overview|break ?down"
_TIME = (
    r"\d|today|tonight|yesterday|morning|hour|days?\b|week|fortnight|month|quarter|year|since|before|after"
    r"|between|until|ago\b|date|christmas|easter|summer|winter|spring|autumn|fall\b|\w+day|jan(uary)?\b"
    r"|feb|mar(ch)?\b|apr|may\b|june?\b|july?\b|aug|sep(t|\b)|oct|nov|dec(ember)?\b"
)
_MORE_ROWS = r"more|next|rest\b|other|page|older|further|continue|go on"
_MORE_FIELDS = r"column|field|detail|everything|includ|with\b|their|e-?mail|phone|address|url|link|ip\b"
#: Arguments that are shown only when the user's words call for them. They are accepted either way.
_CUES = [
    (re.compile(names), re.compile(rf"\b(?:{words})", re.IGNORECASE))
    for names, words in (
        ("aggregate", _COUNTING),
        (r"date_\w+", _TIME),
        ("offset|paged", _MORE_ROWS),
        ("columns|schema", _MORE_FIELDS),
    )
]


def select_tools(
    available: Sequence[Tool],
    text: str,
    history: Sequence[Message],
    allowance: Allowance,
    *,
    limit: int = 0,
    always: Collection[str] = (),
    spent_tokens: int = 0,
    all_sites: bool = False,
) -> list[ToolSpec]:
    """`limit` replaces the model's own unless 0, and -1 lifts it. `always` is outside the limit."""
    always = {*always, LoadSkill.name}
    listings = [listing_of(tool, allowance.brief) for tool in available]
    pinned = [listing for listing in listings if limit < 0 or listing.spec.name in always]
    others = [listing for listing in listings if limit >= 0 and listing.spec.name not in always]

    def fits(chosen: list[Listing]) -> bool:
        tokens = spent_tokens + sum(listing.tokens for listing in pinned + chosen)
        return allowance.opening_tokens is None or tokens <= allowance.opening_tokens

    is_understood = False
    if others and (len(others) > (limit or allowance.tools) or not fits(others)):
        ranked, likely = rank(others, text, history)
        is_understood = likely < len(ranked)
        others = ranked[: limit or min(allowance.tools, max(likely + 1, _USUAL_COUNT))]
        while len(others) > 1 and not fits(others):
            others.pop()
    specs = [listing.spec for listing in others]
    if allowance.easily_led and is_understood:
        said = " ".join([*(message.content for message in history if message.role == "user"), text])
        specs = [_called_for(spec, said) for spec in specs]
    tools = {tool.name: tool for tool in available}
    specs += (listing.spec for listing in pinned)
    # A steady order helps providers' prompt caches.
    return [
        _with_site(spec, tools[spec.name], all_sites) for spec in sorted(specs, key=lambda spec: spec.name)
    ]


def spec_in_full(tool: Tool, all_sites: bool = False) -> ToolSpec:
    spec = ToolSpec(tool.name, tool.description, json_schema(tool.params, advertised_only=True))
    return _with_site(spec, tool, all_sites)


def _with_site(spec: ToolSpec, tool: Tool, all_sites: bool) -> ToolSpec:
    if not (all_sites and takes_site(tool)):
        return spec
    properties = spec.parameters["properties"] | json_schema([SITE])["properties"]
    return replace(spec, parameters=spec.parameters | {"properties": properties})


def _called_for(spec: ToolSpec, said: str) -> ToolSpec:
    """A small local model fills in whatever it is shown, and a made-up date gives the wrong rows."""
    properties, required = spec.parameters["properties"], spec.parameters.get("required", ())
    if "sql" in properties:
        # No statement can be written without the schema.
        return spec
    unwanted = [names for names, words in _CUES if not words.search(said)]
    kept = {
        name: schema
        for name, schema in properties.items()
        if name in required or not any(names.fullmatch(name) for names in unwanted)
    }
    return replace(spec, parameters={**spec.parameters, "properties": kept})
