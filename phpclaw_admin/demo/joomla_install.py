"""What Joomla's installer would write: groups, access rules and extensions. Some updates are pending."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from phpclaw_admin.demo import joomla_install as tables
from phpclaw_admin.demo.schema import Field, TableSpec, integer, longtext, moment, varchar
from phpclaw_admin.demo.writer import SiteWriter


def _numbers(names: str, default: int = 0) -> dict[str, Field]:
    return dict.fromkeys(names.split(), integer(default))


def _texts(names: str, length: int = 255) -> dict[str, Field]:
    return dict.fromkeys(names.split(), varchar(length))


def _dates(names: str) -> dict[str, Field]:
    return dict.fromkeys(names.split(), moment(None))


_TREE = _numbers("id parent_id lft rgt")
_PUBLIC = _numbers("published access", 1) | {"language": varchar(7, "*")}
_PARAMS = {"params": longtext("{}")}

ASSETS = TableSpec("assets", _TREE | _texts("name title") | {"rules": longtext("{}")})
CATEGORIES = TableSpec(
    "categories",
    _TREE
    | _numbers("level hits")
    | _texts("path extension title alias")
    | {"description": longtext()}
    | _PUBLIC
    | _dates("created_time modified_time"),
)
CONTENT = TableSpec(
    "content",
    _numbers("id")
    | _texts("title alias")
    | {"introtext": longtext(), "fulltext": longtext()}
    | _numbers("state catid created_by hits featured")
    | _dates("created modified publish_up publish_down")
    | _texts("created_by_alias metadesc")
    | {"access": integer(1), "language": varchar(7, "*")},
    keys={"idx_catid": "catid", "idx_state": "state"},
)
EXTENSIONS = TableSpec(
    "extensions",
    _numbers("extension_id")
    | _texts("name type element folder", 100)
    | _numbers("client_id protected locked state")
    | _numbers("enabled access", 1)
    | {"manifest_cache": longtext()}
    | _PARAMS,
)
FIELDS = TableSpec("fields", _numbers("id") | _texts("context name title") | _numbers("state access", 1))
FIELD_VALUES = TableSpec(
    "fields_values", _numbers("field_id") | _texts("item_id value"), primary="field_id item_id"
)
FRONTPAGE = TableSpec(
    "content_frontpage", _numbers("content_id ordering") | _dates("featured_up featured_down")
)
GROUPS = TableSpec("usergroups", _TREE | _texts("title"))
MEMBERSHIPS = TableSpec("user_usergroup_map", _numbers("user_id group_id"), primary="user_id group_id")
MENU = TableSpec(
    "menu", _TREE | _texts("menutype title alias link") | _numbers("level home client_id") | _PUBLIC | _PARAMS
)
MODULES = TableSpec(
    "modules", _numbers("id ordering client_id") | _texts("title position module content") | _PUBLIC | _PARAMS
)
SECOND_FACTORS = TableSpec("user_mfa", _numbers("id user_id") | _texts("title method options"))
TAGGINGS = TableSpec(
    "contentitem_tag_map",
    _numbers("content_item_id tag_id") | {"type_alias": varchar(255, "com_content.article")},
    primary="content_item_id tag_id",
)
TAGS = TableSpec("tags", _TREE | _texts("title alias") | _PUBLIC)
TASKS = TableSpec("scheduler_tasks", _numbers("id state") | _texts("title type") | _dates("next_execution"))
UPDATES = TableSpec("updates", _numbers("update_id extension_id") | _texts("name element type version"))
USERS = TableSpec(
    "users",
    _numbers("id")
    | _texts("name username email password activation")
    | _numbers("block sendEmail resetCount requireReset")
    | _dates("registerDate lastvisitDate lastResetTime"),
)
VIEW_LEVELS = TableSpec("viewlevels", _numbers("id") | _texts("title rules"))

TABLES = (
    *(
        ASSETS,
        CATEGORIES,
        CONTENT,
        EXTENSIONS,
        FIELDS,
        FIELD_VALUES,
        FRONTPAGE,
        GROUPS,
        MEMBERSHIPS,
        MENU,
        MODULES,
    ),
    *(SECOND_FACTORS, TAGGINGS, TAGS, TASKS, UPDATES, USERS, VIEW_LEVELS),
)


JOOMLA_VERSION = "5.3.4"
REGISTERED, AUTHOR, EDITOR, MANAGER, SUPER_USERS = 2, 3, 4, 6, 8

#: By id: the parent's id and the title.
_GROUPS = {
    1: (0, "Public"),
    9: (1, "Guest"),
    MANAGER: (1, "Manager"),
    7: (MANAGER, "Administrator"),
    REGISTERED: (1, "Registered"),
    AUTHOR: (REGISTERED, "Author"),
    EDITOR: (AUTHOR, "Editor"),
    5: (EDITOR, "Publisher"),
    SUPER_USERS: (1, "Super Users"),
}
_VIEW_LEVELS = {
    1: ("Public", [1]),
    2: ("Registered", [6, 2, 8]),
    3: ("Special", [6, 3, 8]),
    5: ("Guest", [9]),
}
_GRANTS = {
    "core.admin": [SUPER_USERS],
    "core.login.site": [MANAGER, REGISTERED],
    "core.login.admin": [MANAGER],
    "core.create": [MANAGER, AUTHOR],
    "core.edit": [MANAGER, EDITOR],
    "core.delete": [MANAGER],
}
#: By type and plugin folder.
_CORE = {
    (
        "component",
        "",
    ): "com_banners com_categories com_contact com_content com_media com_menus com_tags com_users",
    ("module", ""): "mod_articles mod_breadcrumbs mod_custom mod_finder mod_login mod_menu",
    ("plugin", "system"): "cache debug redirect sef",
    ("plugin", "content"): "emailcloak pagebreak vote",
    ("plugin", "editors"): "codemirror tinymce",
    ("template", ""): "atum cassiopeia",
}
_DISABLED = ("cache", "debug", "vote", "mod_tidetable")
#: Name, type, element, version, author, and the version on offer.
_OTHERS = (
    ("files_joomla", "file", "joomla", JOOMLA_VERSION, "Joomla! Project", "5.4.0"),
    ("Quayside Events", "component", "com_quayside", "3.2.1", "Quayside Software", "3.10.0"),
    ("Postbox Forms", "component", "com_postbox", "2.4.0", "Postbox Labs", None),
    ("Tide Table", "module", "mod_tidetable", "1.0.6", "Gull and Anchor", None),
)


def nested_set(parents: Mapping[int, int], parent: int = 0, left: int = 0) -> Iterator[dict[str, int]]:
    """The tree columns of each node, in tree order."""
    for node in (node for node, its_parent in parents.items() if its_parent == parent):
        below = list(nested_set(parents, node, left + 1))
        right = left + 2 * len(below) + 1
        yield {"id": node, "parent_id": parent, "lft": left, "rgt": right}
        yield from below
        left = right + 1


def install_joomla(rows: SiteWriter, now: datetime) -> None:
    rows.create(*tables.TABLES)
    for node in nested_set({group: parent for group, (parent, _) in _GROUPS.items()}):
        rows.add(tables.GROUPS, **node, title=_GROUPS[node["id"]][1])
    for level, (title, groups) in _VIEW_LEVELS.items():
        rows.add(tables.VIEW_LEVELS, id=level, title=title, rules=_json(groups))
    rules = {action: dict.fromkeys(groups, 1) for action, groups in _GRANTS.items()}
    rows.add(tables.ASSETS, rgt=1, name="root.1", title="Root Asset", rules=_json(rules))
    _add_extensions(rows)
    for title, kind in (("Rotate Logs", "rotation.logs"), ("Session GC", "session.gc")):
        rows.add(tables.TASKS, title=title, type=kind, state=1, next_execution=now + timedelta(days=2))


def _add_extensions(rows: SiteWriter) -> None:
    for (kind, folder), elements in _CORE.items():
        for element in elements.split():
            name = f"plg_{folder}_{element}" if folder else element
            _add_extension(rows, name, kind, element, "5.0.0", "Joomla! Project", folder)
    for name, kind, element, version, author, offered in _OTHERS:
        extension = _add_extension(rows, name, kind, element, version, author)
        if offered:
            title = "Joomla!" if element == "joomla" else name
            rows.add(
                tables.UPDATES,
                extension_id=extension,
                name=title,
                element=element,
                type=kind,
                version=offered,
            )


def _add_extension(
    rows: SiteWriter, name: str, kind: str, element: str, version: str, author: str, folder: str = ""
) -> int:
    return rows.add(
        tables.EXTENSIONS,
        name=name,
        type=kind,
        element=element,
        folder=folder,
        client_id=int(kind == "component" or element == "atum"),
        enabled=int(element not in _DISABLED),
        locked=int(author == "Joomla! Project"),
        manifest_cache=_json({"name": name, "author": author, "version": version}),
    )


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
