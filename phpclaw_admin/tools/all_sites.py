"""One call on many sites: which of them it asks, and their answers as one result."""

from collections.abc import Mapping, Sequence

from phpclaw_admin.caller import EVERY
from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.params import Text, TextList
from phpclaw_admin.tools.policy import GrantedSite
from phpclaw_admin.tools.results import Outcome, Result
from phpclaw_admin.tools.shortening import fit_outcome

SITE = Text("site", "One site's name. Leave it out to ask all.")
#: Each site gets an equal share of a result's size, but never less than this.
_LEAST_SHARE_BYTES = 32 * 1024


def takes_site(tool: Tool) -> bool:
    """An extension's tool may have an argument of that name already."""
    return bool(tool.groups) and all(param.name != SITE.name for param in tool.params)


def sites_named(sent: object, sites: Sequence[GrantedSite], all_sites: bool) -> Sequence[GrantedSite]:
    """All of them if none is named. Raises `ToolError` for any other site, whether or not it exists."""
    names = {name.lower() for name in TextList(SITE.name).parse("" if sent is None else sent) or ()}
    if not names or (all_sites and names == {EVERY}):
        return sites
    known = [granted.site.name for granted in sites]
    if not names.issubset(known):
        raise SITE.refuse("one of valid_values", valid_values=known)
    return [granted for granted in sites if granted.site.name in names]


def combine(outcomes: Mapping[str, Outcome], skipped: Sequence[str], max_bytes: int) -> Outcome:
    failed = [name for name, outcome in outcomes.items() if not outcome.success]
    share = max(max_bytes // len(outcomes), _LEAST_SHARE_BYTES)
    sites = {name: fit_outcome(outcome, share).envelope for name, outcome in outcomes.items()}
    meta = {
        "mode": "all_sites",
        "count": len(outcomes),
        "failed_sites": failed,
        "skipped_sites": list(skipped),
    }
    result = Result({"sites": sites}, meta)
    if failed:
        result.warn(
            "SITES_FAILED", f"No answer from {', '.join(failed)}. Their figures are unknown, not zero."
        )
    if skipped:
        result.warn(
            "SITES_SKIPPED", f"Not asked, as the tool does not apply or is off there: {', '.join(skipped)}."
        )
    return Outcome(result.envelope(), [item for one in outcomes.values() for item in one.evidence])
