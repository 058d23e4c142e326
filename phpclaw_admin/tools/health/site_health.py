"""site_health: one row for each check on a site."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import get_args

from phpclaw_admin.sites.dates import date_text, utc_to_local
from phpclaw_admin.sites.errors import QueryError, QueryTimeoutError
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.health import joomla, security, wordpress
from phpclaw_admin.tools.health.findings import MOST_ITEMS, Check, Finding, Item, Status
from phpclaw_admin.tools.params import Arguments, Choice
from phpclaw_admin.tools.personal import Personal
from phpclaw_admin.tools.results import COUNT, DATE, N_, NAME, STATE, TEXT, JsonObject, Result, table
from phpclaw_admin.tools.sitetool import SCHEMA, SiteTool

CHECKS: dict[str, dict[str, Check]] = {
    "wordpress": wordpress.CHECKS | {"security": security.check},
    "joomla": joomla.CHECKS | {"security": security.check},
}
LABELS = {
    "versions": N_("Versions"), "updates": N_("Updates"), "cron": N_("Scheduled tasks"),
    "action_scheduler": N_("Background jobs"), "analytics": N_("Shop Analytics"), "autoload": N_("Autoload"),
    "fatal_errors": N_("Fatal errors"), "administrators": N_("New admins"), "security": N_("Security"),
}  # fmt: skip
_NAMES = list(LABELS)
_ROW = {"check": STATE(codes=LABELS), "status": STATE, "summary": TEXT, "count": COUNT(hidden=True)}
_EVIDENCE = {"finding": TEXT, "item": TEXT, "account": NAME, "detail": TEXT, "when": DATE}
#: Of each sign, when all checks are run.
_FEW_ITEMS = 5
EMAIL_PATTERN = r"[^\s@]+@[^\s@]*\w"
_DEFINITIONS = {
    "security": "Security looks at accounts, settings, content and versions, and 30 days of their changes.",
    "updates": "Updates are those that the site itself found at its last check.",
    "cron": "Overdue means more than an hour late, or 15 hours in a snapshot.",
    "autoload": f"Autoloaded options are too large past {wordpress.AUTOLOAD_LIMIT_BYTES:,} bytes.",
    "administrators": "An older account that was promoted is not seen, as role changes are not dated.",
}


def attempt(check: Check, context: ToolContext) -> Finding | None:
    """A check that fails leaves the others standing. A site that is down still fails the whole call."""
    try:
        return check(context)
    except (QueryError, QueryTimeoutError) as error:
        return Finding("unknown", str(error))
    except OSError:
        return Finding("unknown", "A file that this check needs could not be read.")


def any_of(names: Iterable[str | None]) -> str:
    """A pattern for any of these people in a sentence. Empty if there is none."""
    longest_first = sorted(set(filter(None, names)), key=len, reverse=True)
    return rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)" if longest_first else ""


def _evidence(
    found: Mapping[str, Finding | None], context: ToolContext, *, is_alone: bool
) -> Iterator[JsonObject]:
    """A security sign always comes with some. Every sign's first rows come before the rest of any."""
    groups: list[tuple[str, Iterable[Item]]] = []
    for name, finding in found.items():
        if finding:
            groups += [(sign.title, sign.items) for sign in finding.signs if sign.status != "ok"]
            groups += [(LABELS[name], finding.items)] if is_alone else []
    shown = [
        (title, [item for item in items if not item.requires or context.caller.can(item.requires)])
        for title, items in groups
    ]
    for part in (slice(_FEW_ITEMS), slice(_FEW_ITEMS, None if is_alone else 0)):
        for title, items in shown:
            for item in items[part]:
                yield {
                    "finding": title,
                    "item": None if item.is_account else item.name,
                    "account": item.name if item.is_account else None,
                    "detail": item.detail,
                    "when": date_text(utc_to_local(item.when, context.profile.timezone)),
                }


class SiteHealth(SiteTool):
    name = "site_health"
    title = N_("Site health")
    description = (
        "Check a site's health: versions, pending updates, stalled tasks, fatal errors, signs of a break-in. "
        "Send check to run only one and get its rows."
    )
    groups = ("admin",)
    keywords = (
        *("health", "healthy", "status", "problem", "wrong", "attention", "check", "audit", "maintenance"),
        *("update", "updates pending", "outdated", "out of date", "version", "stalled", "slow", "autoload"),
        *("fatal", "hacked", "security", "new administrator", "analytics behind", "which sites"),
        *("compromised", "malware", "break-in", "injected", "suspicious"),
    )
    examples = (
        Example("Is anything wrong with this site?", also=("is the site healthy?", "site health")),
        Example("Are any updates pending?", {"check": "updates"}),
        Example("Are there signs of a break-in?", {"check": "security"}, also=("has the site been hacked?",)),
    )
    params = (Choice("check", values=_NAMES, error_key="valid_checks"), SCHEMA)
    schema_facts = {"checks": _NAMES, "statuses": list(get_args(Status))}
    fields = {"checks": table(_ROW, by="check"), "evidence": table(_EVIDENCE, N_("Evidence"))}

    def personal_in(self, arguments: JsonObject, envelope: JsonObject) -> Iterable[Personal]:
        for index, row in enumerate((envelope["data"] or {}).get("checks", ())):
            if isinstance(row, dict) and row.get("check") == "administrators" and row.get("count"):
                yield Personal("name", ("data", "checks", index, "summary"), part=r"(?<=: ).+(?=\.$)")
        if evidence := (envelope["data"] or {}).get("evidence"):
            yield Personal("name", ("data", "evidence", "account"))
            yield Personal("email", ("data", "evidence", "detail"), part=EMAIL_PATTERN)
            if names := any_of(row.get("account") for row in evidence):
                yield Personal(
                    "name", ("data", "checks", len(envelope["data"]["checks"]) - 1, "summary"), part=names
                )

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        checks, wanted = CHECKS[context.profile.kind], arguments["check"]
        found = {name: attempt(check, context) for name, check in checks.items() if wanted in (None, name)}
        rows: list[JsonObject] = [
            {"check": name, "status": finding.status, "summary": finding.summary, "count": finding.count}
            for name, finding in found.items()
            if finding
        ]
        definitions = [_DEFINITIONS[name] for name in found if name in _DEFINITIONS]
        result = Result({"checks": rows}, {"mode": "query", "count": len(rows)}, definitions=definitions)
        if evidence := list(_evidence(found, context, is_alone=bool(wanted))):
            result.data["evidence"] = evidence[:MOST_ITEMS]
        if evidence[MOST_ITEMS:]:
            result.warn(
                "RESULT_TRUNCATED",
                f"Only the first {MOST_ITEMS} of {len(evidence):,} rows of evidence are listed.",
            )
        if rows:
            result.meta["status"] = max((row["status"] for row in rows), key=get_args(Status).index)
        else:
            result.warn("NOT_APPLICABLE", f"The {wanted} check does not apply to this site.")
        return result
