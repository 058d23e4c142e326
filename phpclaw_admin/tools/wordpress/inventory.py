"""A site's plugins: from its files where they can be read, and else as far as its database knows them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from phpclaw_admin.sites.paths import confined
from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.joomla.updates import version_order
from phpclaw_admin.tools.wordpress.stored import active_plugins, option
from phpclaw_admin.tools.wordpress.text import plain_text
from phpclaw_admin.tools.wordpress.updates import UpdateCheck, last_update_check

_HEADER_BYTES = 8192
_FIELD = re.compile(
    r"^(?:[ \t]*<\?php)?[ \t/*#@]*(Plugin Name|Plugin URI|Version|Description|Author):(.*)$",
    re.IGNORECASE | re.MULTILINE,
)
_COMMENT_END = re.compile(r"(?:\*/|\?>).*")


def plugin_headers(site: Site, db: SiteReader) -> dict[str, dict[str, str]] | None:
    """Each plugin's fields, in lower case, by its file. None if the folder cannot be read."""
    if db.connector and (told := db.connector.inventory):
        return {
            one.file: dict(
                zip(_FIELDS, (one.name, one.version, one.author, one.description, one.url), strict=True)
            )
            for one in told.plugins
        }
    if site.folder is None or site.content_folder is None:
        return None
    folder = confined(str(site.settings.get("WP_PLUGIN_DIR") or site.content_folder / "plugins"), site.folder)
    try:
        files = list(_php_files(folder, depth=2)) if folder and folder.is_dir() else None
    except OSError:
        return None
    if folder is None or files is None:
        return None
    headers = {path.relative_to(folder).as_posix(): _header(path, site.folder) for path in files}
    return {file: fields for file, fields in headers.items() if fields.get("plugin name")}


def _php_files(folder: Path, depth: int) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if depth > 1 and path.is_dir():
            yield from _php_files(path, depth - 1)
        elif path.suffix == ".php":
            yield path


def _header(path: Path, site_folder: Path) -> dict[str, str]:
    if not (confined(path, site_folder) and path.is_file()):
        return {}
    try:
        with path.open("rb") as file:
            opening = file.read(_HEADER_BYTES).decode("utf-8-sig", "replace").replace("\r", "\n")
    except OSError:
        return {}
    return {
        name.lower(): _COMMENT_END.sub("", value).strip() for name, value in reversed(_FIELD.findall(opening))
    }


_WOOCOMMERCE = "woocommerce/woocommerce.php"
_FIELDS = ("plugin name", "version", "author", "description", "plugin uri")


@dataclass(frozen=True)
class Plugin:
    file: str
    slug: str
    name: str
    #: These four are None when only the plugin's own file could tell.
    version: str | None
    author: str | None
    description: str | None
    url: str | None
    #: None if the site's list is damaged.
    active: bool | None
    network_active: bool
    #: None without a recent check.
    update_available: str | Literal[False] | None


@dataclass(frozen=True)
class Inventory:
    #: By name.
    plugins: list[Plugin]
    #: The files of the plugins that are known from the database alone.
    unseen: list[str]
    #: Why updates are unknown, if they are.
    update_gap: str


def plugin_inventory(context: ToolContext) -> Inventory:
    db = context.db
    noted = last_update_check(context, "plugins")
    sitewide = db.network_options("active_sitewide_plugins").get("active_sitewide_plugins")
    network_active = set(map(str, php_array(sitewide, db.encoding)))
    listed = active_plugins(context)
    active = (listed or set()) | network_active
    headers = plugin_headers(context.site, db)
    # An active plugin without a header may sit behind a link that leads out of the site's folder.
    known = active | {*noted.installed, *noted.listings} if headers is None else active
    unseen = sorted(known.difference(headers or ()))
    fields = {file: _guessed_fields(file, noted, context) for file in unseen} | {
        file: {name: plain_text(header.get(name)) for name in _FIELDS}
        for file, header in (headers or {}).items()
    }
    plugins = [
        _plugin(
            file, found, file in active or (None if listed is None else False), file in network_active, noted
        )
        for file, found in fields.items()
    ]
    return Inventory(sorted(plugins, key=lambda p: (p.name.casefold(), p.file)), unseen, noted.gap)


def _plugin(
    file: str, fields: dict[str, str], active: bool | None, network_active: bool, noted: UpdateCheck
) -> Plugin:
    offered = noted.offered.get(file, "")
    is_behind = version_order(offered) > version_order(fields.get("version", ""))
    return Plugin(
        file=file,
        slug=_slug(file),
        name=fields["plugin name"],
        version=fields.get("version"),
        author=fields.get("author"),
        description=plain_text(fields["description"], 200) if "description" in fields else None,
        url=fields.get("plugin uri"),
        active=active,
        network_active=network_active,
        update_available=None if noted.gap else offered if is_behind else False,
    )


def _guessed_fields(file: str, noted: UpdateCheck, context: ToolContext) -> dict[str, str]:
    listing = noted.listings.get(file, {})
    # A plugin with no update pending is at the directory's newest version.
    newest = None if file in noted.offered else listing.get("new_version")
    name = str(listing.get("slug") or _slug(file)).replace("-", " ").title()
    version = noted.installed.get(file) or newest
    if file == _WOOCOMMERCE:
        name, version = "WooCommerce", option(context.db, "woocommerce_version") or version
    optional = {"version": version, "plugin uri": listing.get("url")}
    return {"plugin name": name} | {key: str(value) for key, value in optional.items() if value}


def _slug(file: str) -> str:
    return file.partition("/")[0] if "/" in file else PurePosixPath(file).stem
