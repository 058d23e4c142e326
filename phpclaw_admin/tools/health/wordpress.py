"""The health checks of a WordPress site."""

import re
from datetime import timedelta

from sqlalchemy import or_, select

from phpclaw_admin.caller import EVERY
from phpclaw_admin.plurals import counted
from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.versions import cms_version
from phpclaw_admin.sites.wordpress_tables import users
from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.health import findings
from phpclaw_admin.tools.health.findings import Check, Finding, Item, some_of
from phpclaw_admin.tools.joomla.updates import version_order
from phpclaw_admin.tools.public_only import sees_everything
from phpclaw_admin.tools.woocommerce.lag import analytics_lag
from phpclaw_admin.tools.wordpress import logfile, schedule
from phpclaw_admin.tools.wordpress.inventory import plugin_inventory
from phpclaw_admin.tools.wordpress.option import autoloaded_sizes, largest_autoloaded
from phpclaw_admin.tools.wordpress.roles import administrators_among, is_member, registered_roles
from phpclaw_admin.tools.wordpress.stored import option
from phpclaw_admin.tools.wordpress.text import human_size
from phpclaw_admin.tools.wordpress.updates import last_update_check, update_record

#: The limit of WordPress's own Site Health screen.
AUTOLOAD_LIMIT_BYTES = 800_000
ERROR_PERIOD = timedelta(days=7)
#: WooCommerce may import orders in batches this far apart.
_IMPORT_INTERVAL = timedelta(hours=12)
_LOG_SECONDS = 3.0
_MOST_ERRORS = 20
_FATAL = re.compile(r"PHP (?:Fatal|Parse|Recoverable fatal) error", re.IGNORECASE)


def _versions(context: ToolContext) -> Finding:
    core = cms_version(context.site, context.db, context.as_of)
    gap = "" if core else update_record(context, "core")[1]
    checked = f"; update check: {gap}" if gap else ""
    parts = [f"WordPress {core}" if core else f"WordPress (only its files say which version{checked})"]
    if "woocommerce" in context.profile.features:
        parts.append(f"WooCommerce {option(context.db, 'woocommerce_version')}")
    return Finding("ok" if core else "unknown", f"{', '.join(parts)}.")


def _updates(context: ToolContext) -> Finding:
    (core_check, core_gap), inventory = update_record(context, "core"), plugin_inventory(context)
    themes = last_update_check(context, "themes")
    offers = (php_array(offer) for offer in php_array(core_check.get("updates")).values())
    upgrades = [offer.get("current") for offer in offers if offer.get("response") == "upgrade"]
    core = cms_version(context.site, context.db, context.as_of)
    updates = [
        ("WordPress", core, str(new))
        for new in upgrades[:1]
        if version_order(str(new)) > version_order(core or "")
    ]
    updates += [
        (one.name, one.version, one.update_available) for one in inventory.plugins if one.update_available
    ]
    updates += [
        (f"theme {themes.listings[key].get('name', key)}", themes.installed.get(key), new)
        for key, new in themes.offered.items()
    ]
    gaps = {"WordPress": core_gap, "plugins": inventory.update_gap, "themes": themes.gap}
    unchecked = ", ".join(f"{subject} ({gap})" for subject, gap in gaps.items() if gap)
    gap = unchecked and f"No recent update check for {unchecked}."
    return findings.pending_updates(updates, gap, "update-core.php")


def _cron(context: ToolContext) -> Finding:
    events, late = schedule.cron_events(context.db), schedule.overdue_before(context)
    if not events:
        return Finding("unknown", "The site's list of scheduled tasks is empty or unreadable.")
    overdue = [
        Item(event.hook, f"Overdue ({event.schedule})", date_text(event.next_run) or "")
        for event in events
        if event.next_run < late
    ]
    return findings.late_tasks(overdue, len(events), context)


def _action_scheduler(context: ToolContext) -> Finding | None:
    troubled = schedule.troubled_actions(context)
    if troubled is None:
        return None
    if not troubled and context.site.is_undated:
        return Finding("unknown", f"No background job has failed. {schedule.UNDATED}")
    if not troubled:
        return Finding("ok", "No background job is overdue or has failed.", 0)
    overdue, failed = (schedule.count_actions(troubled, status) for status in ("overdue", "failed"))
    yesterday = str(date_text(schedule.overdue_before(context) - timedelta(days=1)))
    is_stalled = any(
        group["status"] == "overdue" and (group["oldest"] or "") < yesterday for group in troubled
    )
    hooks = list(dict.fromkeys(group["hook"] for group in troubled))
    summary = f"{counted(overdue, 'background job')} overdue and {failed:,} failed: {some_of(hooks)}."
    if context.site.is_undated:
        summary = f"{counted(failed, 'background job')} failed: {some_of(hooks)}. {schedule.UNDATED}"
    link = "tools.php?page=action-scheduler"
    items = [
        Item(one["hook"], f"{one['count']:,} {one['status']}", one["oldest"] or "", link) for one in troubled
    ]
    return Finding("problem" if is_stalled else "warning", summary, overdue + failed, items)


def _analytics(context: ToolContext) -> Finding | None:
    if "woocommerce" not in context.profile.features:
        return None
    if context.caller.tool_groups.isdisjoint((EVERY, "shop")):
        return Finding("unknown", "Your role may not read the shop.")
    lag = analytics_lag(context.db)
    if not lag.missing_orders:
        return Finding("ok", "Analytics has every order.", 0)
    orders, oldest = counted(lag.missing_orders, "order"), date_text(lag.oldest_missing) or ""
    if not lag.is_empty and context.site.is_undated:
        return Finding("unknown", f"Analytics lacks {orders}. {schedule.UNDATED}", lag.missing_orders)
    if not lag.is_empty and oldest > str(date_text(schedule.overdue_before(context) - _IMPORT_INTERVAL)):
        return Finding("ok", f"Analytics has yet to import {orders} from the last hours.", lag.missing_orders)
    summary = f"Analytics is missing {orders}, the oldest from {oldest[:10]}."
    return Finding("problem" if lag.is_empty else "warning", summary, lag.missing_orders)


def _autoload(context: ToolContext) -> Finding:
    sizes = autoloaded_sizes(context.db)
    summary = f"Every request loads {human_size(sizes.size_bytes)} in {counted(sizes.count, 'option')}."
    if sizes.size_bytes <= AUTOLOAD_LIMIT_BYTES:
        return Finding("ok", summary, sizes.count)
    largest = [
        Item(row["option_name"], human_size(row["value_size"])) for row in largest_autoloaded(context.db, 10)
    ]
    names = some_of([item.name for item in largest[:3]])
    return Finding("warning", f"{summary} The largest: {names}.", sizes.count, largest)


def _fatal_errors(context: ToolContext) -> Finding:
    if not sees_everything(context):
        return Finding("unknown", "Your role may not read the debug log.")
    log = logfile.open_log(context)
    if log is None:
        return Finding("unknown", "No debug log can be read.")
    since = context.now - ERROR_PERIOD
    count, latest = 0, ""
    items: list[Item] = []
    for block in log.blocks(_LOG_SECONDS):
        lines = logfile.lines_in(block)
        for line in filter(_FATAL.search, reversed(lines)) if _FATAL.search(block) else ():
            if (moment := logfile.moment_of(line)) and moment >= since:
                count, latest = count + 1, latest or line
                if len(items) < _MOST_ERRORS:
                    text = logfile.scrubbed(line, context.site).partition("] ")[2][:300]
                    items.append(Item(text, when=date_text(moment) or ""))
        if next(filter(None, map(logfile.moment_of, lines)), since) < since:
            break
    period = f"in the last {ERROR_PERIOD.days} days"
    if count:
        found = f"{'At least ' if log.gave_up else ''}{counted(count, 'fatal error')} {period}."
        if WITHHELD in (shown := logfile.scrubbed(latest, context.site)[:200]):
            context.db.masked.add("the debug log")
        return Finding("problem", f"{found} The latest: {shown}", count, items, headline=found)
    if log.gave_up:
        return Finding(
            "unknown", "The newest part of the log has no fatal error; the rest is too long to read."
        )
    return Finding("ok", f"No fatal error {period}.", 0)


def _administrators(context: ToolContext) -> Finding:
    db = context.db
    # The last term finds the capability given to a user directly, as an intruder's script may do.
    powers = [
        *(slug for slug, role in registered_roles(db).items() if role.manages_options),
        "manage_options",
    ]
    recent = select(*users.c["ID", "user_login"]).where(
        users.c.user_registered >= date_text(context.as_of - findings.NEW_ACCOUNT_AGE),
        or_(*(is_member(db, power) for power in powers)),
    )
    logins = {row["ID"]: row["user_login"] for row in db.rows(recent.order_by(users.c.ID.desc()))}
    confirmed = administrators_among(db, logins)
    return findings.new_administrators(
        [login for user_id, login in logins.items() if user_id in confirmed], context
    )


CHECKS: dict[str, Check] = {
    "versions": _versions,
    "updates": _updates,
    "cron": _cron,
    "action_scheduler": _action_scheduler,
    "analytics": _analytics,
    "autoload": _autoload,
    "fatal_errors": _fatal_errors,
    "administrators": _administrators,
}
