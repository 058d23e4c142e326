"""What WordPress noted when it last asked for updates. We never ask ourselves."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.versions import STALE_AFTER
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.wordpress.stored import as_int, network_array


@dataclass(frozen=True)
class UpdateCheck:
    """Each mapping is by plugin file or theme folder."""

    #: The versions that were installed then. WordPress does not always keep them.
    installed: dict[str, str]
    #: The newer versions on offer.
    offered: dict[str, str]
    #: The directory's entry for each, whether up to date or not.
    listings: dict[str, dict[Any, Any]]
    #: Why nothing is known, if that is so.
    gap: str


def update_record(
    context: ToolContext, subject: Literal["core", "plugins", "themes"]
) -> tuple[dict[Any, Any], str]:
    """The record of the last check if it is recent, or else nothing and the reason."""
    record: dict[Any, Any]
    # The site's PHP also sees a record that an object cache keeps.
    if context.db.connector and (told := context.db.connector.inventory):
        record = told.update_record(subject)
    else:
        record = network_array(context.db, f"_site_transient_update_{subject}")
    checked = as_int(record.get("last_checked"))
    if 0 < checked < (context.as_of - STALE_AFTER).timestamp():
        return {}, f"last on {datetime.fromtimestamp(checked, UTC).date()}"
    return record, "" if record else "none on record"


def last_update_check(context: ToolContext, subject: Literal["plugins", "themes"]) -> UpdateCheck:
    record, gap = update_record(context, subject)
    installed = {str(name): str(version) for name, version in php_array(record.get("checked")).items()}
    current, outdated = (
        {str(name): php_array(entry) for name, entry in php_array(record.get(key)).items()}
        for key in ("no_update", "response")
    )
    offered = {
        name: str(entry["new_version"]) for name, entry in outdated.items() if entry.get("new_version")
    }
    return UpdateCheck(installed, offered, current | outdated, gap)
