"""Find a site's plugins as WordPress does: by the header comment of PHP files in the plugins folder."""

import re
from collections.abc import Iterator
from pathlib import Path

from phpclaw_admin.sites.paths import confined
from phpclaw_admin.sites.site import Site

_HEADER_BYTES = 8192
_FIELD = re.compile(
    r"^(?:[ \t]*<\?php)?[ \t/*#@]*(Plugin Name|Plugin URI|Version|Description|Author):(.*)$",
    re.IGNORECASE | re.MULTILINE,
)
_COMMENT_END = re.compile(r"(?:\*/|\?>).*")


def plugin_headers(site: Site) -> dict[str, dict[str, str]] | None:
    """Each plugin's fields, in lower case, by its file. None if the folder cannot be read."""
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
