"""The Joomla tables that the demo fills, with the columns that questions are likely to touch."""

from phpclaw_admin.demo.schema import Field, TableSpec, integer, longtext, moment, varchar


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
    "modules", _numbers("id ordering client_id") | _texts("title position module") | _PUBLIC | _PARAMS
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
