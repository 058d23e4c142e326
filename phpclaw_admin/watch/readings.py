"""Read a site, and store what was found and how it has changed."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.calls.scope import Scope, open_scope
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import SiteRecord
from phpclaw_admin.store.site_history import SiteReading, add_changes, ensure_reading, lock_reading
from phpclaw_admin.tools import woocommerce
from phpclaw_admin.tools.health import reading
from phpclaw_admin.tools.history import compare, state_as_json, state_from_json
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.watch.findings import Access, Reading, cut_to, digest_of, order_of, reading_for
from phpclaw_admin.watch.shop_findings import SHOP_TOOLS, read_shop

_TOOL = reading.SiteReading()
_NOT_KEPT = "The {check} check found something. Store Messages is off, so only the site's page says what."


@dataclass
class Look:
    """What a site said at one moment, before any of it is stored."""

    at: datetime
    error: JsonObject | None = None
    findings: JsonObject = field(default_factory=dict)
    sales: JsonObject | None = None
    state: JsonObject = field(default_factory=dict)


def read_site(site_id: int, now: datetime | None = None) -> Reading | None:
    """Call it in an app context. A site that fails is a reading too. None if the site has been removed."""
    row, site = ensure_reading(site_id), db.session.get(SiteRecord, site_id, populate_existing=True)
    if not (row and site):
        return None
    revision, digest = row.revision, digest_of(site.sealed_spec)
    try:
        scope = open_scope(CONSOLE, "cli", site.name)
    except RefusedError:
        return None
    look = look_at(scope, now)
    # A reading that overlapped this one may have seen more, so the first to finish counts.
    if row := lock_reading(site_id, revision):
        _store(row, look if scope.stores_messages else _without_text(look), digest)
    db.session.commit()
    stored = reading_for(CONSOLE, site_id)
    db.session.commit()
    return stored


def read_unstored(site: SiteRecord, access: Access) -> Reading:
    """For a site of which nothing may be kept."""
    row = ensure_reading(site.id)
    expected, failing_since = (row.expected, row.failing_since) if row else ({}, None)
    look = look_at(open_scope(CONSOLE, "cli", site.name))
    error = look.error or {}
    times = {"checked_at": look.at, "answered_at": None if error else look.at, "watching_since": None}
    failure = {"error": error.get("message"), "error_code": error.get("code")}
    found = {"findings": look.findings, "sales": look.sales, "expected": expected}
    return cut_to(
        access, times | failure | found | {"failing_since": (failing_since or look.at) if error else None}
    )


def look_at(scope: Scope, now: datetime | None = None) -> Look:
    """`scope` is the console's, on one site. Each reader is later shown only their part."""
    look, access = Look(now or utc_now()), Access(CONSOLE, scope.settings)
    toolbox = scope.toolbox(tools=[_TOOL, *map(woocommerce.TOOLS.named, SHOP_TOOLS)], recorded=False)
    toolbox.clock = lambda: look.at.replace(tzinfo=UTC)
    wanted = {
        "health": access.allows("site_health", "admin"),
        "changes": access.allows("site_changes", "admin"),
    }
    outcome = toolbox.run(_TOOL.name, wanted)
    if not outcome.success:
        return Look(look.at, outcome.envelope["error"])
    look.findings, look.state = outcome.envelope["data"], toolbox.memo.get("state", {})
    facts = look.findings["facts"]
    facts["snapshot_date"] = outcome.envelope["meta"].get("snapshot_date")
    if look.findings.pop("is_shop"):
        try:
            look.sales, reports = read_shop(toolbox, date.fromisoformat(facts["today"]), facts["admin_url"])
        except SiteUnavailableError as error:
            return Look(look.at, {"code": error.code, "message": str(error)})
        look.findings["reports"] += reports
    return look


def _without_text(look: Look) -> Look:
    """With Store Messages off no tool result is kept: only how each check came out."""
    reports = [
        report
        | {"items": [], "total": 0, "count": None}
        | {"summary": _NOT_KEPT.format(check=report["check"].replace("_", " ")), "from_change": False}
        | ({"summary": ""} if report["status"] in ("ok", "unknown") else {})
        for report in look.findings.get("reports", ())
    ]
    return Look(look.at, look.error, {"reports": reports})


def _store(row: SiteReading, look: Look, digest: str) -> None:
    if row.spec_digest != digest:
        # What is hidden now may not have been then.
        row.brief, row.findings, row.sales = {}, {}, None
    row.revision, row.checked_at, row.spec_digest = row.revision + 1, look.at, digest
    if look.error:
        row.error, row.error_code = look.error["message"], look.error["code"]
        row.failing_since = row.failing_since or look.at
        return
    if look.state:
        before, now = state_from_json(row.state), state_from_json(look.state)
        changes, kept = compare(before, now, row.answered_at or look.at, look.at)
        add_changes(row.site_id, changes)
        row.state, row.watching_since = state_as_json(kept), row.watching_since or look.at
        row.expected = _still_expected(row.expected, look.findings["reports"])
    else:
        row.state, row.watching_since = {}, None
    row.error = row.error_code = row.failing_since = None
    row.answered_at, row.findings, row.sales, row.brief = look.at, look.findings, look.sales, _brief(look)


def _still_expected(expected: dict[str, str], reports: list[JsonObject]) -> dict[str, str]:
    """A sign that has gone is news again if it comes back."""
    found = {report["key"]: report["status"] for report in reports}
    if found.get("security") == "unknown":
        return expected
    return {key: who for key, who in expected.items() if key in found}


def _brief(look: Look) -> JsonObject:
    """The little that the Dashboard needs, so that it reads a hundred sites as quickly as three."""
    reports = look.findings["reports"]
    open_ones = [report for report in reports if report["status"] in ("problem", "warning")]
    open_ones.sort(key=lambda report: order_of(report["status"], report["check"]))
    told = ("key", "status", "tool", "group", "requires", "summary")
    versions = next(
        (each["summary"] for each in reports if each["key"] == "versions" and each["status"] == "ok"), ""
    )
    return {
        "findings": [[report[name] for name in told] for report in open_ones],
        "unknown": any(report["key"] == "security" and report["status"] == "unknown" for report in reports),
        "versions": versions.removesuffix("."),
        "snapshot_date": look.findings.get("facts", {}).get("snapshot_date"),
        "sales": _sales_in_brief(look.sales) if look.sales else None,
    }


def _sales_in_brief(envelope: JsonObject) -> dict[str, Any] | None:
    """None if there is no one true figure: the report failed, or is in several currencies."""
    data = envelope["data"]
    if not envelope["success"] or data.get("by_currency"):
        return None
    return {
        "net": data["totals"]["net_revenue"],
        "currency": envelope["meta"]["currency"],
        "change": data["comparison"]["change_percent"].get("net_revenue"),
        "line": _sparkline([day["net_revenue"] for day in data["groups"]]),
    }


def _sparkline(values: list[float]) -> str:
    """The points of a line that is one unit wide for each value, and 100 high."""
    low, high = min([0, *values]), max([1, *values])
    return " ".join(f"{at},{round(100 * (high - value) / (high - low))}" for at, value in enumerate(values))
