"""site_health: one row for each check on a site."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import get_args

from phpclaw_admin.sites.errors import QueryError, QueryTimeoutError
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.health import joomla, wordpress
from phpclaw_admin.tools.health.findings import Check, Finding, Status
from phpclaw_admin.tools.listing import SCHEMA, SiteTool
from phpclaw_admin.tools.params import Arguments, Choice
from phpclaw_admin.tools.personal import Personal
from phpclaw_admin.tools.results import COUNT, N_, STATE, TEXT, JsonObject, Result, table

_CHECKS = {"wordpress": wordpress.CHECKS, "joomla": joomla.CHECKS}
_LABELS = {
    "versions": N_("Versions"), "updates": N_("Updates"), "cron": N_("Scheduled tasks"),
    "action_scheduler": N_("Background jobs"), "analytics": N_("Shop Analytics"), "autoload": N_("Autoload"),
    "fatal_errors": N_("Fatal errors"), "administrators": N_("New admins"),
}  # fmt: skip
_NAMES = list(_LABELS)
_ROW = {"check": STATE(codes=_LABELS), "status": STATE, "summary": TEXT, "count": COUNT(hidden=True)}
_DEFINITIONS = {
    "updates": "Updates are those that the site itself found at its last check.",
    "cron": "Overdue means more than an hour late, or 15 hours in a snapshot.",
    "autoload": f"Autoloaded options are too large past {wordpress.AUTOLOAD_LIMIT_BYTES:,} bytes.",
    "administrators": "An older account that was promoted is not seen, as role changes are not dated.",
}


def _attempt(check: Check, context: ToolContext) -> Finding | None:
    """A check that fails leaves the others standing. A site that is down still fails the whole call."""
    try:
        return check(context)
    except (QueryError, QueryTimeoutError) as error:
        return Finding("unknown", str(error))
    except OSError:
        return Finding("unknown", "A file that this check needs could not be read.")


class SiteHealth(SiteTool):
    name = "site_health"
    title = N_("Site health")
    description = (
        "Check a site's health: versions, pending updates, stalled tasks, fatal errors, new administrators. "
        "Send check to run only one."
    )
    groups = ("admin",)
    keywords = (
        *("health", "healthy", "status", "problem", "wrong", "attention", "check", "audit", "maintenance"),
        *("update", "updates pending", "outdated", "out of date", "version", "stalled", "slow", "autoload"),
        *("fatal", "hacked", "security", "new administrator", "analytics behind", "which sites"),
    )
    examples = (
        Example("Is anything wrong with this site?", also=("is the site healthy?", "site health")),
        Example("Are any updates pending?", {"check": "updates"}),
    )
    params = (Choice("check", values=_NAMES, error_key="valid_checks"), SCHEMA)
    schema_facts = {"checks": _NAMES, "statuses": list(get_args(Status))}
    fields = {"checks": table(_ROW, by="check")}

    def personal_in(self, arguments: JsonObject, envelope: JsonObject) -> Iterable[Personal]:
        for index, row in enumerate((envelope["data"] or {}).get("checks", ())):
            if isinstance(row, dict) and row.get("check") == "administrators" and row.get("count"):
                yield Personal("name", ("data", "checks", index, "summary"), part=r"(?<=: ).+(?=\.$)")

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        checks, wanted = _CHECKS[context.profile.kind], arguments["check"]
        found = {name: _attempt(check, context) for name, check in checks.items() if wanted in (None, name)}
        rows = [{"check": name, **asdict(finding)} for name, finding in found.items() if finding]
        definitions = [_DEFINITIONS[name] for name in found if name in _DEFINITIONS]
        result = Result({"checks": rows}, {"mode": "query", "count": len(rows)}, definitions=definitions)
        if rows:
            result.meta["status"] = max((row["status"] for row in rows), key=get_args(Status).index)
        else:
            result.warn("NOT_APPLICABLE", f"The {wanted} check does not apply to this site.")
        return result
