"""An import's two steps: see what it would change, then do it. Both need an app context."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.chat.memory import DEFAULT, Memory, memory_for
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations.phpclaw_import import plugin
from phpclaw_admin.operations.phpclaw_import.conversations import ConversationImport
from phpclaw_admin.operations.phpclaw_import.messages import digest
from phpclaw_admin.operations.phpclaw_import.plugin import ImportCounts, Scrubber
from phpclaw_admin.operations.phpclaw_import.settings import SettingChange, compare_settings, secrets_in
from phpclaw_admin.settings.changes import change_settings
from phpclaw_admin.settings.in_force import settings_for
from phpclaw_admin.sites.dates import as_datetime
from phpclaw_admin.sites.phpvalues import DamagedValueError, maybe_unserialize
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.site import Site
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import ImportedItem
from phpclaw_admin.store.sites import get_site, spec_of

#: The plugin's own workings: its chats, and runs that wait for approval.
_NOT_MEMORY = ("conversations", "runs")


def import_memory(
    source: SiteReader, site: Site, site_id: int, known_secrets: Sequence[str], counts: ImportCounts
) -> None:
    memory = memory_for(CONSOLE, site.name)
    for page in plugin.pages(source, plugin.MEMORY):
        for row in page:
            key, seen = digest("memory", row["namespace"], row["lookup_key"]), [digest(row["value"])]
            item = db.session.get(ImportedItem, (site_id, key))
            if row["namespace"] in _NOT_MEMORY or (item and item.seen == seen):
                continue
            if problem := _remember(memory, row, Scrubber(site, known_secrets), source.encoding):
                counts.left_out[f"memory entries that {problem}"] += 1
                continue
            db.session.merge(ImportedItem(site_id=site_id, digest=key, seen=seen))
            # At once, since the driver writes through a connection of its own.
            db.session.commit()
            counts.memories += 1


def _remember(memory: Memory, row: plugin.Row, scrubber: Scrubber, encoding: str) -> str | None:
    """Return why it could not be kept, if so."""
    expiry, key = as_datetime(row["expires_at"]), str(row["lookup_key"])
    ttl = None if expiry is None else math.ceil((expiry - utc_now()).total_seconds())
    if ttl is not None and ttl <= 0:
        return "have expired"
    try:
        value = scrubber.value(maybe_unserialize(row["value"], encoding), key)
        if value is None:
            return "are empty"
        memory.set(key, value, str(row["namespace"] or DEFAULT), ttl=ttl)
    except DamagedValueError:
        return "are damaged"
    except InvalidError:
        return "are past a limit on names or size"
    return None


@dataclass(frozen=True)
class ImportPlan:
    site: str
    changes: list[SettingChange]
    notes: list[str]
    #: What is saved is what was shown, whatever the site says by then.
    typed: dict[str, object] = field(repr=False)
    secrets: list[str] = field(repr=False)


def plan_import(site_name: str) -> ImportPlan:
    site = Site(spec_of(get_site(site_name)))
    if site.spec.dump:
        raise InvalidError(
            f"{site.name} is a snapshot, which leaves out the plugin's history and keys. "
            "Connect the site's database to import them."
        )
    with site.reader() as source:
        theirs = plugin.read_settings(source)
        if theirs == {} and not plugin.has_history(source) and not source.has_table("phpclaw_memory"):
            raise InvalidError(f"The database of {site.name} holds nothing of phpClaw's.")
    typed, changes, notes = compare_settings(site.name, theirs or {})
    if theirs is None:
        notes.append("The plugin's settings are damaged, so none is imported.")
    return ImportPlan(site.name, changes, notes, typed, secrets_in(theirs or {}))


def run_import(plan: ImportPlan, *, settings: bool) -> ImportCounts:
    """Bring over the history and the memory and, if `settings`, make the plan's changes."""
    record, counts = get_site(plan.site), ImportCounts()
    site = Site(spec_of(record))
    if settings and plan.typed:
        counts.remarks += change_settings(site.name, plan.typed)
        counts.settings = len(plan.typed)
    if not settings_for(site.name)["store_messages"]:
        counts.remarks.append("Store Messages is off for this site, so no history or memory was imported.")
        return counts
    with site.reader() as source:
        if plugin.has_history(source):
            ConversationImport(site, record.id, plan.secrets, counts).run(source)
        if source.has_table("phpclaw_memory"):
            import_memory(source, site, record.id, plan.secrets, counts)
    if counts.conversations and (days := settings_for()["retention_days"]):
        counts.remarks.append(f"Keep History is {days:,} days, so older conversations will be deleted again.")
    return counts
