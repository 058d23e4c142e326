"""Joomla's tables, with the columns that versions 4 to 6 share, and the JSON that it keeps in them."""

import json
from typing import Any

from phpclaw_admin.sites.tables import site_table

assets = site_table("assets", "name lft rgt rules")
associations = site_table("associations", "id context key")
categories = site_table(
    "categories",
    "id parent_id lft rgt level path extension title alias description published access created_time "
    "modified_time hits language",
)
content = site_table(
    "content",
    "id title alias introtext fulltext state catid created created_by created_by_alias modified publish_up "
    "publish_down metadesc access hits featured language",
)
extensions = site_table(
    "extensions",
    "extension_id name type element folder client_id enabled access protected locked manifest_cache "
    "params state",
)
field_values = site_table("fields_values", "field_id item_id value")
fields = site_table("fields", "id context name state access")
frontpage = site_table("content_frontpage", "content_id featured_up featured_down")
groups = site_table("usergroups", "id lft rgt title")
memberships = site_table("user_usergroup_map", "user_id group_id")
#: Since Joomla 4.2.
second_factors = site_table("user_mfa", "user_id")
taggings = site_table("contentitem_tag_map", "type_alias content_item_id tag_id")
tags = site_table("tags", "id lft title published access")
#: Since Joomla 4.1.
tasks = site_table("scheduler_tasks", "title state next_execution")
update_sites = site_table("update_sites", "update_site_id name enabled last_check_timestamp")
updates = site_table("updates", "extension_id name element version")
users = site_table(
    "users",
    "id name username email block sendEmail registerDate lastvisitDate activation lastResetTime resetCount "
    "requireReset",
)
view_levels = site_table("viewlevels", "id title rules")


def json_object(stored: str | None) -> dict[str, Any]:
    """Empty for a column that is blank or damaged."""
    value = _decoded(stored)
    return value if isinstance(value, dict) else {}


def json_list(stored: str | None) -> list[Any]:
    value = _decoded(stored)
    return value if isinstance(value, list) else []


def _decoded(stored: str | None) -> Any:
    try:
        return json.loads(stored or "")
    except (ValueError, RecursionError):
        return None
