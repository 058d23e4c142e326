"""The health checks of a Joomla site."""

import json
import re
from typing import Any

from sqlalchemy import select

from phpclaw_admin.sites.errors import MissingTableError
from phpclaw_admin.sites.tables import site_table
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.health import findings
from phpclaw_admin.tools.health.findings import Check, Finding
from phpclaw_admin.tools.wordpress.schedule import overdue_before

assets = site_table("assets", "name rules")
extensions = site_table("extensions", "extension_id name manifest_cache")
groups = site_table("usergroups", "id lft rgt")
memberships = site_table("user_usergroup_map", "user_id group_id")
tasks = site_table("scheduler_tasks", "title state next_execution")
updates = site_table("updates", "extension_id name element version")
users = site_table("users", "id username registerDate")


def _json_object(stored: str | None) -> dict[str, Any]:
    try:
        value = json.loads(stored or "")
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _numbers(version: object) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,9}", str(version).partition("-")[0])]


def _versions(context: ToolContext) -> Finding:
    manifest = context.db.scalar(
        select(extensions.c.manifest_cache).where(extensions.c.name == "files_joomla")
    )
    version = _json_object(manifest).get("version")
    return Finding("ok", f"Joomla {version}.") if version else Finding("unknown", "No version is on record.")


def _updates(context: ToolContext) -> Finding:
    offers = select(*updates.c["name", "version"], extensions.c.manifest_cache).where(
        updates.c.extension_id == extensions.c.extension_id
    )
    return findings.pending_updates(
        [
            f"{row['name']} {row['version']}"
            for row in context.db.rows(offers.order_by(updates.c.element != "joomla", updates.c.name))
            if _numbers(row["version"]) > _numbers(_json_object(row["manifest_cache"]).get("version"))
        ]
    )


def _cron(context: ToolContext) -> Finding | None:
    is_late = (tasks.c.next_execution < overdue_before(context).replace(tzinfo=None)).label("is_late")
    try:
        enabled = context.db.rows(
            select(tasks.c.title, is_late).where(tasks.c.state == 1).order_by(tasks.c.title)
        )
    except MissingTableError:
        # The scheduler came with Joomla 4.1.
        return None
    return findings.late_tasks([row["title"] for row in enabled if row["is_late"]], len(enabled))


def _administrators(context: ToolContext) -> Finding:
    """Super Users: the members of a group that has `core.admin`, or of a group below one."""
    rules = _json_object(context.db.scalar(select(assets.c.rules).where(assets.c.name == "root.1")))
    granted = rules.get("core.admin")
    allowed = (
        [int(g) for g, allows in granted.items() if allows and g.isdecimal()]
        if isinstance(granted, dict)
        else []
    )
    above = groups.alias("above")
    members = select(memberships.c.user_id).where(
        memberships.c.group_id == groups.c.id,
        groups.c.lft.between(above.c.lft, above.c.rgt),
        above.c.id.in_(allowed),
    )
    since = (context.now - findings.NEW_ACCOUNT_AGE).replace(tzinfo=None)
    recent = select(users.c.username).where(users.c.registerDate >= since, users.c.id.in_(members))
    return findings.new_administrators(
        [row["username"] for row in context.db.rows(recent.order_by(users.c.id.desc()))]
    )


CHECKS: dict[str, Check] = {
    "versions": _versions,
    "updates": _updates,
    "cron": _cron,
    "administrators": _administrators,
}
