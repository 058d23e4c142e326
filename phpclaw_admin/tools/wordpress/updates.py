"""What WordPress noted when it last asked for updates. We never ask ourselves."""

from dataclasses import dataclass
from typing import Any, Literal

from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.tools.wordpress.stored import network_array


@dataclass(frozen=True)
class UpdateCheck:
    """Each mapping is by plugin file or theme folder."""

    #: The versions that were installed then. WordPress does not always keep them.
    installed: dict[str, str]
    #: The newer versions on offer.
    offered: dict[str, str]
    #: The directory's entry for each, whether up to date or not.
    listings: dict[str, dict[Any, Any]]


def last_update_check(db: SiteReader, subject: Literal["plugins", "themes"]) -> UpdateCheck | None:
    """None if no check is on record, as on a site that keeps its transients in an object cache."""
    record = network_array(db, f"_site_transient_update_{subject}")
    if not record:
        return None
    installed = {str(name): str(version) for name, version in php_array(record.get("checked")).items()}
    current, outdated = (
        {str(name): php_array(entry) for name, entry in php_array(record.get(key)).items()}
        for key in ("no_update", "response")
    )
    offered = {
        name: str(entry["new_version"]) for name, entry in outdated.items() if entry.get("new_version")
    }
    return UpdateCheck(installed, offered, current | outdated)
