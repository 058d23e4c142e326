"""The Dashboard's grid: `site_health` on each of the caller's sites, remembered for a few minutes."""

import hmac
import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from datetime import datetime

from phpclaw_admin.calls.scope import Scope, ScopedSite
from phpclaw_admin.core.console import console
from phpclaw_admin.reports.cells import Cell, Source
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.vault import vault
from phpclaw_admin.tools.health import TOOLS
from phpclaw_admin.tools.results import JsonObject, to_json

_TOOL = "site_health"
_REMEMBER_SECONDS = 300
#: The sites that answer this soon are shown while the others get their full time.
FIRST_WAIT_SECONDS = 2.0
_WORST_FIRST = ("problem", "warning", "unknown", "ok")


@dataclass(frozen=True)
class SiteHealth:
    name: str
    envelope: JsonObject
    checked_at: datetime

    @property
    def error(self) -> str | None:
        return None if self.envelope["success"] else str(self.envelope["error"]["message"])

    @property
    def is_unreachable(self) -> bool:
        return bool(self.error and self.envelope["error"]["code"] == SiteUnavailableError.code)

    @property
    def checks(self) -> dict[str, JsonObject]:
        return {} if self.error else {check["check"]: check for check in self.envelope["data"]["checks"]}

    def cell(self, check: str, key: str) -> Cell:
        return Source(TOOLS.named(_TOOL).fields["checks"]).cell(key, self.checks[check])

    @property
    def findings(self) -> list[JsonObject]:
        """What needs attention, the worst first."""
        checks = self.checks.values()
        return [check for status in _WORST_FIRST[:2] for check in checks if check["status"] == status]

    @property
    def rank(self) -> int:
        return -1 if self.error else _WORST_FIRST.index(self.envelope["meta"].get("status", "unknown"))


def checkable_sites(scope: Scope) -> list[ScopedSite]:
    """Those whose health the caller may ask for. This connects to none."""
    tool = TOOLS.named(_TOOL)
    granted = scope.toolbox(tools=[tool]).sites
    allowed = {one.site.name for one in granted if not one.refusal(tool, scope.caller)}
    return [site for site in scope.sites if site.spec.name in allowed]


def health_of_sites(scope: Scope, *, patient: bool, afresh: bool) -> list[SiteHealth]:
    """The worst first. `scope` is that of all sites."""
    sites = checkable_sites(scope)
    known = [] if afresh else list(filter(None, (_remembered(scope, site) for site in sites)))
    names = {health.name for health in known}
    if others := [site for site in sites if site.spec.name not in names]:
        known += _ask(scope, others, patient)
    return sorted(known, key=lambda health: (health.rank, health.name))


def _ask(scope: Scope, sites: Sequence[ScopedSite], patient: bool) -> list[SiteHealth]:
    toolbox = replace(scope, sites=sites).toolbox(tools=[TOOLS.named(_TOOL)], recorded=False)
    if not patient:
        toolbox.site_deadline = FIRST_WAIT_SECONDS
    outcome, now = toolbox.run(_TOOL, {}), utc_now()
    # A site or the caller's right to it may have been taken away in the meantime.
    envelopes = outcome.envelope["data"]["sites"] if outcome.success else {}
    for site in (site for site in sites if site.spec.name in envelopes):
        envelope = envelopes[site.spec.name]
        # An empty value forgets the last good answer of a site that now fails.
        is_kept = envelope["success"] and site.settings["store_messages"]
        value = to_json([envelope, now.isoformat()]) if is_kept else ""
        console().state.set(_key(scope, site), value, _REMEMBER_SECONDS)
    return [SiteHealth(name, envelope, now) for name, envelope in envelopes.items()]


def _remembered(scope: Scope, site: ScopedSite) -> SiteHealth | None:
    if not (value := console().state.get(_key(scope, site))):
        return None
    envelope, checked_at = json.loads(value)
    return SiteHealth(site.spec.name, envelope, datetime.fromisoformat(checked_at))


def _key(scope: Scope, site: ScopedSite) -> str:
    """What the tool tells depends on the role, and on how the site is connected and what it hides."""
    caller = scope.caller
    facts = repr((site.id, astuple(site.spec), sorted(caller.capabilities), sorted(caller.tool_groups)))
    return f"health:{hmac.new(vault().session_key(), facts.encode(), 'sha256').hexdigest()}"
