"""Choose the few tools that a turn is offered. One that is not offered still runs if the model calls it."""

from collections.abc import Collection, Sequence

from phpclaw_admin.agent.selection.arguments import called_for
from phpclaw_admin.agent.selection.ranking import Listing, listing_of, rank
from phpclaw_admin.agent.sizes import Allowance
from phpclaw_admin.providers.types import Message, ToolSpec
from phpclaw_admin.tools.base import Tool

#: So many are offered even if fewer match, in case the match is wrong.
_USUAL_COUNT = 6
#: `load_skill` and the best match.
_FEWEST = 2


def select_tools(
    available: Sequence[Tool],
    text: str,
    history: Sequence[Message],
    allowance: Allowance,
    *,
    limit: int = 0,
    always: Collection[str] = (),
    spent_tokens: int = 0,
) -> list[ToolSpec]:
    """`limit` replaces the model's own unless 0, and -1 lifts it. `always` is outside the limit."""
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
        while len(others) > _FEWEST and not fits(others):
            others.pop()
    specs = [listing.spec for listing in others]
    if allowance.easily_led and is_understood:
        said = " ".join([*(message.content for message in history if message.role == "user"), text])
        specs = [called_for(spec, said) for spec in specs]
    # A steady order helps providers' prompt caches.
    return sorted([*(listing.spec for listing in pinned), *specs], key=lambda spec: spec.name)
