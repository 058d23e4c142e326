"""The updates that Joomla found when it last looked, its own included."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import select

from phpclaw_admin.sites.joomla_tables import extensions, json_object, update_sites, updates
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.versions import STALE_AFTER
from phpclaw_admin.tools.base import ToolContext

_RELEASE = re.compile(r"\s*v?([0-9.]*)(.*)", re.DOTALL | re.IGNORECASE)
_STAGES = ("dev", "alpha", "beta", "rc")
_MOST_GAPS = 3


@dataclass(frozen=True)
class Update:
    extension_id: int
    name: str
    installed: str
    available: str
    is_core: bool


def pending_updates(db: SiteReader) -> list[Update]:
    """The newest offer for each extension that is behind: Joomla's own first, then by name."""
    offers = select(updates, extensions.c.manifest_cache).where(
        updates.c.extension_id == extensions.c.extension_id
    )
    newest: dict[int, Update] = {}
    for offer in sorted(db.rows(offers), key=lambda offer: version_order(offer["version"] or "")):
        installed = str(json_object(offer["manifest_cache"]).get("version") or "")
        if version_order(offer["version"] or "") > version_order(installed):
            key, is_core = offer["extension_id"], offer["element"] == "joomla"
            newest[key] = Update(key, offer["name"] or "", installed, offer["version"], is_core)
    return sorted(newest.values(), key=lambda update: (not update.is_core, update.name.lower()))


def update_gap(context: ToolContext) -> str:
    """Which of the site's sources of updates have not been asked lately, in a sentence. Empty if all have."""
    if not context.db.has_table("update_sites"):
        return ""
    sources, gaps = context.db.rows(select(update_sites).order_by(update_sites.c.update_site_id)), []
    for source in sources:
        checked = source["last_check_timestamp"] or 0
        if not source["enabled"] or checked < (context.as_of - STALE_AFTER).timestamp():
            day = datetime.fromtimestamp(min(max(checked, 0), context.now.timestamp()), UTC).date()
            state = f"last on {day}" if checked else "none on record"
            gaps.append(f"{(source['name'] or '')[:60]} ({'' if source['enabled'] else 'disabled, '}{state})")
    if not sources:
        return "The site has no update sites, so it checks nothing."
    more = f" and {len(gaps) - _MOST_GAPS} more" if gaps[_MOST_GAPS:] else ""
    return f"No recent update check for {', '.join(gaps[:_MOST_GAPS])}{more}." if gaps else ""


def version_order(version: str) -> tuple[list[int], int, list[int]]:
    """1.13 follows 1.3, 2.0 equals 2.0.0, and 2.0-beta2 comes between 2.0-beta1 and 2.0."""
    release, suffix = _RELEASE.findall(version)[0]
    numbers = _numbers(release)
    while numbers and numbers[-1] == 0:
        numbers.pop()
    stage = next((rank for rank, name in enumerate(_STAGES) if name in suffix.lower()), len(_STAGES))
    return numbers, stage, _numbers(suffix)


def _numbers(text: str) -> list[int]:
    return [int(part) for part in re.findall(r"[0-9]{1,18}", text)]
