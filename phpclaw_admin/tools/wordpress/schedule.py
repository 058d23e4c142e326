"""A site's two queues of background work: WP-Cron and Action Scheduler."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, and_, case, func, select

from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.sites.errors import MissingTableError
from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.tables import site_table
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.tools.wordpress.stored import as_int, option_array

#: Cron runs only when someone visits, so a short delay is normal.
GRACE = timedelta(hours=1)
ONE_TIME = "one-time"
actions = site_table("actionscheduler_actions", "action_id hook status scheduled_date_gmt args extended_args")

_LAST_TIMESTAMP = 253_402_300_799


@dataclass(frozen=True)
class CronEvent:
    hook: str
    next_run: datetime
    schedule: str
    interval: int
    args: Any


def overdue_before(context: ToolContext) -> datetime:
    """A snapshot is judged as of its own date, or all its work would soon seem late."""
    taken = context.site.snapshot_at
    return min(context.now, taken.replace(tzinfo=taken.tzinfo or UTC) if taken else context.now) - GRACE


def cron_events(db: SiteReader) -> list[CronEvent]:
    """Soonest first."""
    events = [
        _event(timestamp, str(hook), php_array(facts))
        for timestamp, hooks in option_array(db, "cron").items()
        if isinstance(timestamp, int)
        for hook, by_arguments in php_array(hooks).items()
        for facts in php_array(by_arguments).values()
    ]
    return sorted(events, key=lambda event: (event.next_run, event.hook))


def action_state(context: ToolContext) -> ColumnElement[str]:
    """An action's status, with "overdue" for one that is pending and late."""
    is_late = actions.c.scheduled_date_gmt < date_text(overdue_before(context))
    return case((and_(actions.c.status == "pending", is_late), "overdue"), else_=actions.c.status)


def troubled_actions(context: ToolContext, *conditions: ColumnElement[bool]) -> list[JsonObject] | None:
    """Overdue and failed actions by hook, most first. None if the site has no Action Scheduler."""
    state = action_state(context)
    counted = (
        select(
            actions.c.hook,
            func.max(state).label("state"),
            func.count().label("found"),
            func.min(actions.c.scheduled_date_gmt).label("oldest"),
        )
        .where(actions.c.status.in_(("pending", "failed")), state != "pending", *conditions)
        .group_by(actions.c.hook, actions.c.status)
    )
    try:
        rows = sorted(context.db.rows(counted), key=lambda row: (-row["found"], row["hook"]))
    except MissingTableError:
        return None
    return [
        {
            "hook": row["hook"],
            "status": row["state"],
            "count": row["found"],
            "oldest": date_text(row["oldest"]),
        }
        for row in rows
    ]


def count_actions(troubled: list[JsonObject], status: str) -> int:
    return sum(group["count"] for group in troubled if group["status"] == status)


def _event(timestamp: int, hook: str, facts: dict[Any, Any]) -> CronEvent:
    next_run = datetime.fromtimestamp(min(max(timestamp, 0), _LAST_TIMESTAMP), UTC)
    schedule = str(facts.get("schedule") or ONE_TIME)
    return CronEvent(hook, next_run, schedule, as_int(facts.get("interval")), facts.get("args", []))
