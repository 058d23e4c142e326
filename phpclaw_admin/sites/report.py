"""What `site check` says about a site."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from phpclaw_admin.sites.config.reading import read_config
from phpclaw_admin.sites.detection import CMS_NAMES
from phpclaw_admin.sites.drivers import driver_for
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.profile import SiteProfile
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.urls import describe_database
from phpclaw_admin.sites.versions import cms_version

_VERSION = r"\d+(?:\.\d+){0,3}"
_OLDEST = {"WordPress": (6, 2), "WooCommerce": (7,), "Joomla": (4,)}


@dataclass(frozen=True)
class SiteReport:
    profile: SiteProfile
    #: "WordPress" or "Joomla".
    cms: str
    cms_version: str | None
    woocommerce_version: str | None
    #: "hpos" or "posts", for a shop.
    order_store: str | None
    #: Where the data comes from, without the password.
    database: str
    #: Such as "MariaDB 10.11.6".
    server_version: str
    prefix: str
    #: The account could write. Our sessions are read-only all the same.
    can_write: bool
    files_readable: bool
    warnings: tuple[str, ...]
    #: Only a connector knows these.
    php_version: str | None = None
    theme: str | None = None
    plugin_count: int | None = None


def check(site: Site) -> SiteReport:
    """Raise `SiteError` if the site cannot be read."""
    with site.reader() as db:
        profile, driver = db.profile, driver_for(db.dialect)

        def rows(sql: str) -> Sequence[Sequence[Any]]:
            return db.run_sql(sql, 1000)[1]

        [(server, server_version)] = rows(driver.version_sql)
        # A connector uses the site's own account, for there is no other to choose.
        can_write = not db.connector and driver.can_write(rows)
        cms, version = CMS_NAMES[site.kind], _number(cms_version(site, db))
        shop_version, order_store = _shop(db) if "woocommerce" in profile.features else (None, None)
        warnings = (
            *_access_warnings(site, can_write),
            *_too_old({cms: version, "WooCommerce": shop_version}),
        )
        report = SiteReport(
            profile,
            cms,
            version,
            shop_version,
            order_store,
            describe_database(site.spec),
            f"{server} {_number(server_version)}",
            db.prefix,
            can_write,
            "files" in profile.features,
            warnings,
        )
        return _with_connector(report, db)


def _with_connector(report: SiteReport, db: SiteReader) -> SiteReport:
    if db.connector is None:
        return report
    from phpclaw_admin.sites.connector.package import VERSION

    facts, warnings = db.connector.facts, list(report.warnings)
    if facts.version < VERSION:
        warnings.append(
            f"A newer connector is due: the site has version {facts.version}, and this console {VERSION}. "
            "Download the ZIP again, and upload it over the installed one."
        )
    if db.spec.kind == "wordpress":
        if inventory := db.connector.inventory:
            active = db.options("stylesheet").get("stylesheet")
            themes = (f"{one.name} {one.version}" for one in inventory.themes if one.file == active)
            report = replace(report, theme=next(themes, None), plugin_count=len(inventory.plugins))
            # The database keeps the newest version that ever ran.
            shops = (one.version for one in inventory.plugins if one.file == "woocommerce/woocommerce.php")
            if report.order_store and (version := _number(next(shops, None))):
                report = replace(report, woocommerce_version=version)
        else:
            warnings.append(
                "The connector answers, but the rest of the site does not load, perhaps for a fatal error. "
                "Its plugins and updates are known only as far as the database has them."
            )
    return replace(report, php_version=_number(facts.php), warnings=tuple(warnings))


def _shop(db: SiteReader) -> tuple[str | None, str]:
    options = db.options("woocommerce_version", "woocommerce_custom_orders_table_enabled")
    is_hpos = options.get("woocommerce_custom_orders_table_enabled") == "yes"
    return _number(options.get("woocommerce_version")), "hpos" if is_hpos else "posts"


def _number(version: object) -> str | None:
    found = re.match(_VERSION, str(version)[:30])
    return found[0] if found else None


def _access_warnings(site: Site, can_write: bool) -> Iterator[str]:
    spec = site.spec
    if can_write:
        yield "The database account may write. It is used only to read, but a SELECT-only account is safer."
    yield from spec.snapshot_notes
    if spec.snapshot_outdated:
        remedy = "Upload the dump again." if spec.dump_uploaded else "Refresh the site."
        yield f"What is hidden or opened has changed since the snapshot was made. {remedy}"
    if spec.connector_url:
        return
    if spec.path:
        try:
            for name in read_config(spec.path, spec.env_file).malformed_files:
                yield f"{name} seems to have a syntax error."
        except SiteError as error:
            yield str(error)
    elif site.kind == "joomla":
        yield "Without configuration.php the site's name and time zone are unknown, so UTC is used."
    else:
        yield "Without the site's folder, its log and its plugins' own files cannot be read."


def _too_old(versions: dict[str, str | None]) -> Iterator[str]:
    for product, version in versions.items():
        oldest = _OLDEST[product]
        if version and tuple(map(int, version.split("."))) < oldest:
            yield f"{product} {version} is older than {'.'.join(map(str, oldest))}, so some tools may fail."
