"""wp_cron: scheduled work, and what is late or has failed."""

import json
from collections import Counter
from typing import Any

from sqlalchemy import ColumnElement, func, select

from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.sites.expressions import contains
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.secrets.values import reduce_value
from phpclaw_admin.tools import listing
from phpclaw_admin.tools import results as t
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import PAGING, Column, Filter, ListTool, Page, Query, Row, page_of
from phpclaw_admin.tools.params import Arguments, Choice, Flag, Text
from phpclaw_admin.tools.results import N_, JsonObject, Result
from phpclaw_admin.tools.tabletool import count_rows
from phpclaw_admin.tools.wordpress import schedule
from phpclaw_admin.tools.wordpress.schedule import actions
from phpclaw_admin.tools.wordpress.stored import json_safe

_MOST_HOOKS = 10


def _cron_rows(arguments: Arguments, context: ToolContext) -> list[JsonObject]:
    late, events = schedule.overdue_before(context), schedule.cron_events(context.db)
    if not events:
        context.warn("DAMAGED_VALUE", "The site's list of scheduled tasks is empty or unreadable.")
    elif arguments["hook"] not in (None, *(event.hook for event in events)):
        context.warn("NO_SUCH_VALUE", f"No cron event has the very hook {arguments['hook']}. Try search.")
    return [
        vars(event) | {"next_run": date_text(event.next_run), "is_overdue": event.next_run < late}
        for event in events
        if arguments["hook"] in (None, event.hook)
        and (arguments["search"] or "").casefold() in event.hook.casefold()
        and (event.next_run < late or not arguments["overdue_only"])
    ]


def _hook_conditions(arguments: Arguments) -> list[ColumnElement[bool]]:
    exact = [actions.c.hook == arguments["hook"]] if arguments["hook"] else []
    return [*exact, contains(actions.c.hook, arguments["search"])] if arguments["search"] else exact


def _action_page(query: Query, context: ToolContext) -> Page:
    if not context.db.has_table("actionscheduler_actions"):
        context.warn("NOT_APPLICABLE", "This site has no Action Scheduler.")
        return Page([], 0)
    wanted, state = query.arguments["actions"], schedule.action_state(context)
    stored_args = func.coalesce(actions.c.extended_args, actions.c.args).label("args")
    matching = select(*actions.c["hook", "scheduled_date_gmt"], state.label("state"), stored_args).where(
        actions.c.status == ("failed" if wanted == "failed" else "pending"),
        *_hook_conditions(query.arguments),
    )
    if wanted == "overdue" or query.arguments["overdue_only"]:
        matching = matching.where(state == "overdue")
    ordered = matching.order_by(actions.c.scheduled_date_gmt, actions.c.action_id)
    rows = context.db.rows(ordered.limit(query.limit).offset(query.offset))
    return Page([_action_row(row) for row in rows], count_rows(matching, context), {"actions": wanted})


def _action_row(row: Row) -> JsonObject:
    try:
        args = json.loads(row["args"] or "[]")
    except (ValueError, RecursionError):
        args = WITHHELD
    return {
        "hook": row["hook"],
        "next_run": date_text(row["scheduled_date_gmt"]),
        "schedule": "action-scheduler",
        "is_overdue": row["state"] == "overdue",
        "interval": 0,
        "args": args,
    }


def _scrubbed(args: Any, encoding: str) -> Any:
    return json_safe(reduce_value(args, encoding=encoding))


class WpCron(ListTool):
    name = "wp_cron"
    title = N_("Scheduled tasks")
    description = "List WordPress's scheduled tasks (cron), with Action Scheduler's overdue and failed jobs."
    kind = "wordpress"
    groups = ("admin",)
    keywords = (
        *("cron", "scheduled task", "schedule", "job", "task", "background", "queue", "overdue", "stuck"),
        *("stalled", "late", "missed", "failed actions", "action scheduler", "recurring", "next run", "hook"),
    )
    examples = (
        Example("What scheduled tasks are set up on this site?"),
        Example("Are any scheduled tasks overdue?", {"overdue_only": True}),
        Example("How many scheduled tasks are there, by schedule?", {"aggregate": True}),
    )
    definitions = ("Times are in UTC. Overdue means more than an hour late, or 15 hours in a snapshot.",)
    rows_key = "events"
    default_limit = 25
    maximum_limit = 100
    aggregate_ignores = (*PAGING, "actions")
    names = "hook"
    fields = {
        "total_events": t.COUNT,
        "overdue_count": t.COUNT(N_("Overdue"), good="down"),
        "next_event": t.group({"hook": t.TEXT, "next_run": t.DATE, "schedule": t.STATE}),
        "by_schedule": t.breakdown(),
        "action_scheduler": t.group(
            {"by_hook": t.table({"status": t.STATE, "count": t.COUNT, "oldest": t.DATE}, by="hook")},
            N_("Action Scheduler"),
            each=t.COUNT,
        ),
    }
    columns = (
        Column("hook", type=t.TEXT, default=True),
        Column("next_run", type=t.DATE, default=True),
        Column("schedule", type=t.STATE, default=True),
        Column("is_overdue", type=t.FLAG(N_("Overdue"), good="down"), default=True),
        Column("interval", type=t.QUANTITY),
        Column("args"),
    )
    filters = (
        Filter(Text("hook", "An exact name.", refuse_blank=True)),
        Filter(listing.search_param("Part of a hook's name.")),
        Filter(Flag("overdue_only", default=False)),
        Filter(
            Choice(
                "actions", "List Action Scheduler's jobs instead.", values=("pending", "overdue", "failed")
            )
        ),
    )

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        result = super().read(arguments, context)
        troubled = schedule.troubled_actions(context, *_hook_conditions(arguments))
        if troubled is not None:
            result.data["action_scheduler"] = {
                "overdue": None if context.site.is_undated else schedule.count_actions(troubled, "overdue"),
                "failed": schedule.count_actions(troubled, "failed"),
                "by_hook": troubled[:_MOST_HOOKS],
            }
        return result

    def fetch(self, query: Query, context: ToolContext) -> Page:
        if query.arguments["actions"]:
            page = _action_page(query, context)
        else:
            page = page_of(_cron_rows(query.arguments, context), query)
        if context.site.is_undated:
            page.rows = [{**row, "is_overdue": None} for row in page.rows]
        if query.wants("args"):
            page.rows = [{**row, "args": _scrubbed(row["args"], context.db.encoding)} for row in page.rows]
        return page

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        events = _cron_rows(arguments, context)
        upcoming = [event for event in events if not event["is_overdue"]]
        return Result(
            {
                "total_events": len(events),
                "overdue_count": None if context.site.is_undated else len(events) - len(upcoming),
                "next_event": {key: upcoming[0][key] for key in ("hook", "next_run", "schedule")}
                if upcoming
                else None,
                "by_schedule": dict(Counter(event["schedule"] for event in events)),
            }
        )
