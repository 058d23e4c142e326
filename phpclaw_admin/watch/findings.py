"""Stored readings, cut to what a caller's role and the deny lists allow now."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from phpclaw_admin.caller import EVERY, READ_UNPUBLISHED, USE_CHAT, Caller
from phpclaw_admin.core.console import console
from phpclaw_admin.settings.in_force import Settings, settings_for
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import SiteRecord
from phpclaw_admin.store.site_history import changes_after, find_reading
from phpclaw_admin.tools.health.findings import Item, Status
from phpclaw_admin.tools.history import SHOP_SECTIONS, Change, sections_for
from phpclaw_admin.tools.results import JsonObject

WORST_FIRST = ("problem", "warning", "unknown", "ok")


@dataclass(frozen=True)
class Report:
    """One check's outcome, or one security sign."""

    #: The same for as long as the same thing is found, whatever its count.
    key: str
    check: str
    status: Status
    summary: str
    #: Whoever may run this tool, has this group and holds these capabilities may read it.
    tool: str
    group: str
    requires: Sequence[str] = ()
    count: int | None = None
    #: The first of `total`.
    items: Sequence[Item] = ()
    total: int = 0
    #: It restates a security change in the history.
    from_change: bool = False
    #: Who marked this sign as expected. Its status is then "ok".
    expected_by: str = ""

    @property
    def anchor(self) -> str:
        return anchor_of(self.key)


def order_of(status: str, check: str) -> tuple[int, bool]:
    return WORST_FIRST.index(status), check != "security"


def anchor_of(key: str) -> str:
    """Names a finding in an address."""
    return key.replace(":", "-")


@dataclass(frozen=True)
class Reading:
    """Times are naive UTC."""

    checked_at: datetime
    answered_at: datetime | None = None
    #: Why the site could not be read, and since when.
    error: str | None = None
    error_code: str | None = None
    failing_since: datetime | None = None
    watching_since: datetime | None = None
    #: From the last reading that succeeded, the worst first.
    last_findings: Sequence[Report] = ()
    #: The site's addresses and time zone, and a snapshot's date.
    facts: JsonObject = field(default_factory=dict)
    #: A `wc_report` call's envelope.
    sales: JsonObject | None = None
    edited: Sequence[JsonObject] | None = None

    @property
    def is_unreachable(self) -> bool:
        return self.error_code == SiteUnavailableError.code

    @property
    def findings(self) -> Sequence[Report]:
        """None while the site cannot be read."""
        return () if self.error else self.last_findings


class Access:
    """What a caller may be shown of one site."""

    def __init__(self, caller: Caller, settings: Settings) -> None:
        self.caller, self.settings = caller, settings
        self._denied = {*console().config.tool_deny, *settings["tool_deny"]}

    def allows(self, tool: str, group: str, requires: Sequence[str] = ()) -> bool:
        groups = self.caller.tool_groups
        return (
            (EVERY in groups or group in groups)
            and self.caller.capabilities.issuperset((USE_CHAT, *requires))
            and self._denied.isdisjoint((tool, f"group:{group}"))
        )

    @property
    def sections(self) -> list[str]:
        """Of the change history."""
        names = sections_for(self.caller)
        return [
            name
            for name in names
            if self.allows("site_changes", "shop" if name in SHOP_SECTIONS else "admin")
        ]


def digest_of(sealed_spec: str) -> str:
    return hashlib.sha256(sealed_spec.encode()).hexdigest()


def reading_for(caller: Caller, site_id: int) -> Reading | None:
    """None if the site is not the caller's, or has not been read as it is now set up."""
    site = _granted(caller, site_id)
    row = find_reading(site_id) if site else None
    if not (site and row and row.checked_at) or row.spec_digest != digest_of(site.sealed_spec):
        return None
    return cut_to(Access(caller, settings_for(site.name)), vars(row))


def cut_to(access: Access, stored: Mapping[str, Any]) -> Reading:
    """`stored` has the columns of a `SiteReading`."""
    found, caller = stored["findings"], access.caller
    reports = [_report(each, caller, stored["expected"]) for each in found.get("reports", ())]
    allowed = [report for report in reports if access.allows(report.tool, report.group, report.requires)]
    edited = found.get("edited") if access.allows("site_changes", "content") else None
    times = ("checked_at", "answered_at", "error", "error_code", "failing_since", "watching_since")
    return Reading(
        **{name: stored[name] for name in times},
        last_findings=sorted(allowed, key=lambda one: order_of(one.status, one.check)),
        facts=found.get("facts", {}) | {"address_changed": any(map(_is_about_address, reports))},
        sales=stored["sales"] if access.allows("wc_report", "shop") else None,
        edited=edited and edited["all" if caller.can(READ_UNPUBLISHED) else "public"],
    )


def _is_about_address(report: Report) -> bool:
    return report.key.startswith("security:address:") and report.status != "ok"


def _report(stored: JsonObject, caller: Caller, expected: Mapping[str, str]) -> Report:
    items = [Item(**item) for item in stored["items"]]
    shown = [item for item in items if not item.requires or caller.can(item.requires)]
    report = replace(Report(**stored), items=shown, total=stored["total"] - len(items) + len(shown))
    return (
        replace(report, status="ok", expected_by=expected[report.key]) if report.key in expected else report
    )


def changes_for(caller: Caller, site_id: int, after_id: int = 0) -> list[Change]:
    """The oldest first."""
    if (site := _granted(caller, site_id)) is None:
        return []
    sections = Access(caller, settings_for(site.name)).sections
    return [change.seen_by(caller) for change in changes_after(site_id, sections, after_id)]


def _granted(caller: Caller, site_id: int) -> SiteRecord | None:
    site = db.session.get(SiteRecord, site_id, populate_existing=True)
    return site if site and caller.can(USE_CHAT) and caller.may_use_site(site.name) else None
