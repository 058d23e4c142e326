"""An extension's name is often a language key. Its title is in a language file, if that can be read."""

import re
from collections.abc import Iterator
from pathlib import Path

from phpclaw_admin.sites.paths import confined
from phpclaw_admin.tools.listing import Row

#: The one language that every installation and extension has.
_LANGUAGE = "en-GB"
_MAX_FILE_BYTES = 256 * 1024
_TYPE_PREFIXES = {"template": "tpl_", "library": "lib_", "file": "files_"}


def title_of(extension: Row, site_folder: Path | None) -> str:
    """The row needs name, type, element, folder and client_id. Without a title it is the name."""
    name = extension["name"] or ""
    if site_folder is None:
        return name
    line = re.compile(rf'^[ \t]*{re.escape(name)}[ \t]*=[ \t]*"(.{{1,200}})"', re.IGNORECASE | re.MULTILINE)
    for place in _language_files(extension):
        if found := line.search(_text_of(place, site_folder)):
            return found[1].replace('\\"', '"')
    return name


def _language_files(extension: Row) -> Iterator[str]:
    kind, element, group = extension["type"], extension["element"], extension["folder"]
    client = "administrator/" if extension["client_id"] == 1 else ""
    if kind == "plugin":
        stem, own = f"plg_{group}_{element}", f"plugins/{group}/{element}/"
    else:
        stem, own = _TYPE_PREFIXES.get(kind, "") + element, f"{client}{kind}s/{element}/"
    for folder in ("administrator/", "", own):
        # Before Joomla 4 the file's name began with its language.
        for file in (f"{stem}.sys.ini", f"{_LANGUAGE}.{stem}.sys.ini"):
            yield f"{folder}language/{_LANGUAGE}/{file}"


def _text_of(place: str, site_folder: Path) -> str:
    path = confined(place, site_folder)
    try:
        if path is None or not path.is_file():
            return ""
        with path.open("rb") as file:
            return file.read(_MAX_FILE_BYTES).decode("utf-8-sig", "replace")
    except OSError:
        return ""
