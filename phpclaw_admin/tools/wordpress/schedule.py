"""A site's two queues of background work: WP-Cron and Action Scheduler."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from statistics import median_low
from typing import Any

from sqlalchemy import ColumnElement, and_, case, func, select

from phpclaw_admin.sites.dates import as_datetime, date_text
from phpclaw_admin.sites.errors import MissingTableError
from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.tables import site_table
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.tools.wordpress.stored import as_int, option_array

#: Cron runs only when someone visits, so a short delay is normal.
GRACE = timedelta(hours=1)
#: A dump's time has no zone, so it may be this far ahead of UTC.
_WIDEST_ZONE = timedelta(hours=14)
ONE_TIME = "one-time"
actions = site_table("actionscheduler_actions", "action_id hook status scheduled_date_gmt args extended_args")
UNDATED = "The dump does not say when it was taken, so nothing can be called overdue."

_cavalcade = site_table("cavalcade_jobs", "site hook args nextrun interval status schedule", shared=True)
_cron_control = site_table("a8c_cron_control_jobs", "action args timestamp interval status schedule")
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
    if context.site.is_undated:
        context.warn("DATE_UNKNOWN", UNDATED)
        return datetime(1000, 1, 1, tzinfo=UTC)
    return context.as_of - GRACE - (_WIDEST_ZONE if context.site.snapshot_at else timedelta())


def cron_events(db: SiteReader) -> list[CronEvent]:
    """Soonest first. A host that moves the queue to a table leaves the option frozen, and the reverse."""
    queues = filter(None, (_in_option(db), _in_cavalcade(db), _in_cron_control(db)))
    events = max(queues, key=lambda queue: median_low(event.next_run for event in queue), default=[])
    return sorted(events, key=lambda event: (event.next_run, event.hook))


def _in_cavalcade(db: SiteReader) -> list[CronEvent]:
    if f"{db.base_prefix}cavalcade_jobs" not in db.table_names():
        return []
    job = _cavalcade.c
    rows = db.rows(
        select(_cavalcade).where(job.site == (db.spec.blog_id or 1), job.status.in_(("waiting", "running")))
    )
    return [
        _event(int(due.replace(tzinfo=UTC).timestamp()), row["hook"], _job_facts(row, db))
        for row in rows
        if (due := as_datetime(row["nextrun"]))
    ]


def _in_cron_control(db: SiteReader) -> list[CronEvent]:
    if not db.has_table("a8c_cron_control_jobs"):
        return []
    rows = db.rows(select(_cron_control).where(_cron_control.c.status.in_(("pending", "running"))))
    return [_event(as_int(row["timestamp"]), row["action"], _job_facts(row, db)) for row in rows]


def _job_facts(row: Mapping[str, Any], db: SiteReader) -> dict[str, Any]:
    args = php_array(row["args"], db.encoding)
    return {**row, "args": list(args.values()) if 0 in args or not args else args}


def _in_option(db: SiteReader) -> list[CronEvent]:
    return [
        _event(timestamp, str(hook), php_array(facts))
        for timestamp, hooks in option_array(db, "cron").items()
        if isinstance(timestamp, int)
        for hook, by_arguments in php_array(hooks).items()
        for facts in php_array(by_arguments).values()
    ]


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
