"""joomla_extensions: what is installed, and what has an update waiting."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sqlalchemy import Select, select

from phpclaw_admin.sites.joomla_tables import extensions, json_object
from phpclaw_admin.sites.paths import confined
from phpclaw_admin.tools import tabletool
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.joomla.updates import pending_updates, update_gap
from phpclaw_admin.tools.listing import PAGING, Column, Filter, Row, Sort
from phpclaw_admin.tools.params import Arguments, Integer, Text, TextList
from phpclaw_admin.tools.results import COUNT, FLAG, HTML, ID, N_, STATE, TEXT, JsonObject, Result, table
from phpclaw_admin.tools.tabletool import Condition, TableTool, as_flag, count_by, either_filter, equal_filter
from phpclaw_admin.tools.wire import Truthy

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


_TYPES = ("component", "module", "plugin", "template", "library", "package", "file", "language")
_PLUGIN_FOLDERS = (
    *("actionlog", "api-authentication", "authentication", "behaviour", "captcha", "content", "editors"),
    *("editors-xtd", "extension", "fields", "filesystem", "finder", "installer", "media-action"),
    *("multifactorauth", "privacy", "quickicon", "schemaorg", "system", "task", "user", "webservices"),
    "workflow",
)
# Another state means found on disk and not installed.
_INSTALLED = select(extensions.c.extension_id).where(extensions.c.state == 0)
# Joomla locks most of its own extensions against being uninstalled, and signs the rest.
_IS_THIRD_PARTY = (extensions.c.locked == 0) & extensions.c.manifest_cache.not_like(
    '%"author":"Joomla! Project"%'
)


def _manifest_column(name: str) -> Column:
    def show(stored: str | None) -> str | None:
        value = json_object(stored).get(name)
        return tabletool.first_characters(200)(value) if isinstance(value, str | int | float) else None

    return Column(
        name, extensions.c.manifest_cache, show, type=HTML if name == "description" else TEXT, untrusted=True
    )


_MANIFEST_COLUMNS = [_manifest_column(name) for name in ("version", "author", "description")]


def _load_updates(rows: Sequence[Row], context: ToolContext) -> list[str | None]:
    offered = {update.extension_id: update.available for update in pending_updates(context.db)}
    return [offered.get(row["extension_id"]) for row in rows]


def _load_titles(rows: Sequence[Row], context: ToolContext) -> list[str]:
    ids = [row["extension_id"] for row in rows]
    facts = select(*extensions.c["extension_id", "name", "type", "element", "folder", "client_id"])
    found = {
        row["extension_id"]: row for row in context.db.rows(facts.where(extensions.c.extension_id.in_(ids)))
    }
    if context.db.connector and (told := context.db.connector.inventory):
        return [told.titles.get(name, name)[:200] for name in (found[key]["name"] or "" for key in ids)]
    return [title_of(found[key], context.site.folder) for key in ids]


def _has_update(context: ToolContext) -> Condition:
    return extensions.c.extension_id.in_([update.extension_id for update in pending_updates(context.db)])


class JoomlaExtensions(TableTool):
    name = "joomla_extensions"
    title = N_("Extensions")
    description = (
        "List, search or count a Joomla site's extensions, with their versions and pending updates. "
        "Joomla's own version is that of files_joomla."
    )
    kind = "joomla"
    groups = ("admin",)
    keywords = (
        *("extension", "plugin", "module", "component", "template", "theme", "library", "package", "addon"),
        *("installed", "enabled", "disabled", "version", "joomla version", "update", "upgrade", "outdated"),
        *("out of date", "up to date", "third party", "language pack"),
    )
    examples = (
        Example("What extensions are installed?", {"columns": ["name", "type", "enabled"]}),
        Example("Which extensions have an update waiting?", {"has_update": True}),
        Example("Which extensions did not come with Joomla?", {"third_party": True}),
        Example("Which version of Joomla is this?", {"search": "files_joomla"}),
        Example("How many extensions of each type are there?", {"aggregate": True}),
    )
    definitions = (
        "Updates are those that Joomla found when it last checked.",
        "A title is the English one from the site's files, else the name.",
    )
    schema_facts = {
        "extension_types": list(_TYPES),
        "plugin_folders": list(_PLUGIN_FOLDERS),
        "client_ids": {"0": "site", "1": "administrator", "3": "api"},
        "untrusted_manifest_fields": [column.name for column in _MANIFEST_COLUMNS],
        "manifest_expansion": "In rows, manifest_cache is replaced by version, author and description.",
    }
    rows_key = "extensions"
    always = "extension_id"
    default_limit = 50
    maximum_limit = 200
    sort = Sort("name", "ASC")
    aggregate_ignores = (*PAGING, "order_by", "order_dir")
    names = "name"
    fields = {
        "total": COUNT,
        "by_type": table({"type": STATE}, by="type", each=COUNT),
        "plugin_by_folder": table({"folder": TEXT, "count": COUNT}, by="folder", measure="count"),
        "pending_updates": table({"extension_id": ID, "is_core": FLAG}, by="name", each=TEXT),
    }
    columns = (
        Column("extension_id", extensions.c.extension_id, type=ID, default=True),
        Column("name", extensions.c.name, type=TEXT, default=True, untrusted=True),
        Column("type", extensions.c.type, type=STATE, default=True),
        *(Column(name, extensions.c[name], type=TEXT, default=True) for name in ("element", "folder")),
        Column("enabled", extensions.c.enabled, type=FLAG, default=True),
        Column("access", extensions.c.access, type=ID, default=True),
        Column("manifest_cache", extensions.c.manifest_cache, default=True),
        *(Column(name, extensions.c[name], type=FLAG) for name in ("protected", "locked")),
        *(Column(name, extensions.c[name], type=ID) for name in ("state", "client_id")),
        Column("update_available", type=TEXT, load=_load_updates),
        Column("title", type=TEXT, load=_load_titles, untrusted=True),
    )
    filters = (
        tabletool.search_filter(
            "Text in the name or element.", lambda _: (extensions.c.name, extensions.c.element)
        ),
        Filter(
            TextList("type", f"Any of: {', '.join(_TYPES)}."),
            lambda types, _: extensions.c.type.in_([name.lower() for name in types]),
            exact=True,
            known=tabletool.values_of(extensions.c.type),
        ),
        equal_filter(Text("folder", "A plugin group, such as system."), extensions.c.folder),
        equal_filter(Truthy("enabled"), extensions.c.enabled),
        equal_filter(Truthy("protected"), extensions.c.protected),
        equal_filter(Integer("client_id", "0 site, 1 administrator, 3 API."), extensions.c.client_id),
        either_filter(Truthy("has_update", "An update is waiting; Joomla's own counts."), _has_update),
        either_filter(Truthy("third_party", "Not part of Joomla itself."), lambda _: _IS_THIRD_PARTY),
    )

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        return _INSTALLED

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        if arguments["has_update"] and not arguments["columns"]:
            arguments["columns"] = [
                *(column.name for column in self.columns if column.default),
                "update_available",
            ]
        result = super().read(arguments, context)
        shows_updates = arguments["aggregate"] or "update_available" in result.meta["columns_returned"]
        if (shows_updates or "has_update" in arguments.given) and (gap := update_gap(context)):
            result.warn("UPDATES_UNKNOWN", f"{gap} More updates may be waiting.")
        return result

    def choose_columns(self, names: Sequence[str]) -> list[Column]:
        chosen = super().choose_columns(names)
        return [
            part
            for column in chosen
            for part in (_MANIFEST_COLUMNS if column.name == "manifest_cache" else [column])
        ]

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        matching = self.matching(arguments, context)
        states = {
            "enabled": as_flag(extensions.c.enabled == 1),
            "disabled": as_flag(extensions.c.enabled != 1),
        }
        types = [
            {"type": group["type"], "count": group["total"], **{name: group[name] for name in states}}
            for group in tabletool.tally(matching, states, context, by=[extensions.c.type])
        ]
        folders = count_by(matching.where(extensions.c.type == "plugin"), extensions.c.folder, context)
        matched = {row["extension_id"] for row in context.db.rows(matching)}
        return Result(
            {
                "total": len(matched),
                "by_type": _largest_first(types),
                "plugin_by_folder": _largest_first(
                    [{"folder": folder, "count": folders[folder]} for folder in sorted(folders, key=str)]
                ),
                "pending_updates": [
                    asdict(update) for update in pending_updates(context.db) if update.extension_id in matched
                ],
            }
        )


def _largest_first(groups: list[JsonObject]) -> list[JsonObject]:
    return sorted(groups, key=lambda group: -group["count"])
