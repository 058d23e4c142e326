"""What a site says about itself."""

from dataclasses import dataclass
from datetime import datetime, tzinfo

from phpclaw_admin.sites.spec import Dialect, Kind


@dataclass(frozen=True)
class SiteProfile:
    name: str
    kind: Kind
    dialect: Dialect
    title: str
    #: Without a trailing slash; empty when the site does not record it.
    url: str
    admin_url: str
    timezone: tzinfo
    timezone_name: str
    #: Any of "woocommerce", "multisite" and "files" (the site's folder can be read).
    features: frozenset[str] = frozenset()
    #: When the data was copied, for a site that is a snapshot.
    snapshot_at: datetime | None = None
