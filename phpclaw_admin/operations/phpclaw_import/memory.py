"""The plugin's memory. It belongs to no user there, so here it belongs to the console."""

import math
from collections.abc import Sequence

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.chat.memory import DEFAULT, Memory, memory_for
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations.phpclaw_import import plugin
from phpclaw_admin.operations.phpclaw_import.counts import ImportCounts
from phpclaw_admin.operations.phpclaw_import.messages import digest
from phpclaw_admin.operations.phpclaw_import.plugin import Scrubber
from phpclaw_admin.sites.dates import as_datetime
from phpclaw_admin.sites.phpvalues import DamagedValueError, maybe_unserialize
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.site import Site
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import ImportedItem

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
