"""The health checks of a Joomla site."""

from sqlalchemy import select

from phpclaw_admin.caller import READ_PERSONAL_DATA
from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.sites.joomla_access import is_super_user
from phpclaw_admin.sites.joomla_tables import tasks, users
from phpclaw_admin.sites.versions import cms_version
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.health import findings
from phpclaw_admin.tools.health.findings import Check, Finding, Item
from phpclaw_admin.tools.joomla.updates import pending_updates, update_gap
from phpclaw_admin.tools.wordpress.schedule import overdue_before


def _versions(context: ToolContext) -> Finding:
    version = cms_version(context.site, context.db)
    return Finding("ok", f"Joomla {version}.") if version else Finding("unknown", "No version is on record.")


def _updates(context: ToolContext) -> Finding:
    updates = [(item.name, item.installed, item.available) for item in pending_updates(context.db)]
    return findings.pending_updates(
        updates, update_gap(context), "index.php?option=com_installer&view=update"
    )


def _cron(context: ToolContext) -> Finding | None:
    if not context.db.has_table("scheduler_tasks"):
        return None
    is_late = (tasks.c.next_execution < date_text(overdue_before(context))).label("is_late")
    enabled = context.db.rows(
        select(tasks.c.title, tasks.c.next_execution, is_late)
        .where(tasks.c.state == 1)
        .order_by(tasks.c.title)
    )
    late = [
        Item(
            row["title"], "Overdue", date_text(row["next_execution"]) or "", "index.php?option=com_scheduler"
        )
        for row in enabled
        if row["is_late"]
    ]
    return findings.late_tasks(late, len(enabled), context)


def _administrators(context: ToolContext) -> Finding:
    is_new = users.c.registerDate >= date_text(context.as_of - findings.NEW_ACCOUNT_AGE)
    # In Joomla's tools a login is personal data, and a name is not.
    label = users.c.username if context.caller.can(READ_PERSONAL_DATA) else users.c.name
    recent = select(label).where(is_new, is_super_user(context.db)).order_by(users.c.id.desc())
    return findings.new_administrators([row[label.name] for row in context.db.rows(recent)], context)


CHECKS: dict[str, Check] = {
    "versions": _versions,
    "updates": _updates,
    "cron": _cron,
    "administrators": _administrators,
}
