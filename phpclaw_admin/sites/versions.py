"""Which release of its CMS a site runs."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from phpclaw_admin.sites.joomla_tables import extensions, json_object
from phpclaw_admin.sites.paths import confined
from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.site import Site

#: The database knows WordPress's version only from this record of the last check for updates.
CORE_CHECK = "_site_transient_update_core"
#: A working site checks twice a day. An object cache leaves the database's last record behind for good.
STALE_AFTER = timedelta(days=7)
_CORE_FOLDERS = (".", "wp", "web/wp", "wordpress")
_VERSION = re.compile(r"[0-9][\w.-]{0,29}", re.ASCII)
_IN_VERSION_FILE = re.compile(r"""^\s*(?:<\?php\s+)?\$wp_version\s*=\s*['"]([^'"]*)""", re.MULTILINE)


def cms_version(site: Site, db: SiteReader, as_of: datetime | None = None) -> str | None:
    """Such as `6.8.1` or `6.9-RC2`. None if the site does not say."""
    if db.connector:
        return db.connector.facts.cms
    stated = (
        _joomla(db)
        if site.kind == "joomla"
        else _in_files(site) or _at_last_check(db, as_of or site.snapshot_at or datetime.now(UTC))
    )
    return str(stated) if _VERSION.fullmatch(str(stated)) else None


def _joomla(db: SiteReader) -> object:
    manifest = db.scalar(select(extensions.c.manifest_cache).where(extensions.c.name == "files_joomla"))
    return json_object(manifest).get("version")


def _at_last_check(db: SiteReader, as_of: datetime) -> object:
    options = db.options if db.spec.blog_id is None else db.network_options
    record = php_array(options(CORE_CHECK).get(CORE_CHECK), db.encoding)
    checked = record.get("last_checked")
    is_stale = isinstance(checked, int) and checked < (as_of - STALE_AFTER).timestamp()
    return None if is_stale else record.get("version_checked")


def _in_files(site: Site) -> str | None:
    for core in _CORE_FOLDERS:
        file = site.folder and confined(f"{core}/wp-includes/version.php", site.folder)
        with suppress(OSError):
            if file and file.is_file():
                with file.open(encoding="utf-8-sig", errors="replace") as source:
                    found = _IN_VERSION_FILE.search(source.read(8192))
                return found[1] if found else None
    return None
