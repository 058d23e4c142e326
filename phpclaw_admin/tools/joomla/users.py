"""joomla_users: the site's accounts, their groups, and what they may do."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, false, func, select

from phpclaw_admin.caller import READ_PERSONAL_DATA
from phpclaw_admin.sites import joomla_access as access
from phpclaw_admin.sites.expressions import contains
from phpclaw_admin.sites.joomla_tables import assets, groups, memberships, second_factors, users
from phpclaw_admin.tools import results as t
from phpclaw_admin.tools import tabletool
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.joomla import dates
from phpclaw_admin.tools.listing import PAGING, Column, Filter, Row, Sort
from phpclaw_admin.tools.params import Arguments, Flag, Integer, Text
from phpclaw_admin.tools.results import N_, JsonObject, Result, ToolError
from phpclaw_admin.tools.tabletool import Condition, TableTool, as_flag, count_by, either_filter, equal_filter
from phpclaw_admin.tools.wire import Truthy

_NEVER_LOGGED_IN = dates.is_unset(users.c.lastvisitDate)
# An active account has "" or "0" there.
_AWAITS_ACTIVATION = func.length(func.coalesce(users.c.activation, "")) > 1
_STATS = {
    "blocked": users.c.block == 1,
    "active": users.c.block == 0,
    "never_logged_in": _NEVER_LOGGED_IN,
    "send_email_enabled": users.c.sendEmail == 1,
    "require_reset": users.c.requireReset == 1,
}


def _user_groups(context: ToolContext) -> list[JsonObject]:
    return [dict(row) for row in context.db.rows(select(groups.c.id, groups.c.title).order_by(groups.c.lft))]


def _group_ids(arguments: Arguments, context: ToolContext) -> list[int] | None:
    title, number = arguments["group"], arguments["group_id"]
    if title is None and number is None:
        return None
    known = _user_groups(context)
    key, wanted = ("title", title) if number is None else ("id", str(number))
    if named := [group["id"] for group in known if str(group[key]).casefold() == wanted.casefold()]:
        return named
    raise ToolError(
        "UNKNOWN_GROUP", f"No group has the {key} {wanted}. Use one of user_groups.", user_groups=known
    )


def _searched_columns(context: ToolContext) -> Sequence[ColumnElement[Any]]:
    if context.caller.can(READ_PERSONAL_DATA):
        return users.c.name, users.c.username, users.c.email
    return (users.c.name,)


def _has_mfa(context: ToolContext) -> Condition:
    return users.c.id.in_(select(second_factors.c.user_id)) if context.db.has_table("user_mfa") else false()


def _may(permission: str, context: ToolContext) -> Condition:
    action, *asset = permission.lower().split()
    if not context.db.scalar(select(assets.c.name).where(contains(assets.c.rules, f'"{action}"')).limit(1)):
        context.warn("NO_SUCH_VALUE", f"No rule names the action {action}, so only Super Users match.")
    return access.may(context.db, action, *asset[-1:])


def _load_groups(rows: Sequence[Row], context: ToolContext) -> list[list[str]]:
    pairs = select(memberships.c.user_id, groups.c.title).where(memberships.c.group_id == groups.c.id)
    return tabletool.titles_by_owner(pairs.order_by(groups.c.lft), rows, context)


def _load_view_levels(rows: Sequence[Row], context: ToolContext) -> list[list[str]]:
    return access.user_levels(context.db, [row["id"] for row in rows])


class JoomlaUsers(TableTool):
    name = "joomla_users"
    title = N_("Users")
    description = "List, search or count a Joomla site's user accounts, by group, activity or permission."
    kind = "joomla"
    groups = ("admin",)
    keywords = (
        *("user", "account", "member", "people", "registered", "signed up", "sign up", "login", "logged in"),
        *("last visit", "inactive", "blocked", "admin", "administrator", "super user", "group", "role"),
        *("editor", "manager", "permission", "who can", "access", "email", "two factor", "mfa", "2fa"),
        "activated",
    )
    examples = (
        Example("List the registered users"),
        Example(
            "Who are the Super Users?",
            {"super_user": True, "columns": ["name", "groups", "block", "has_mfa"]},
        ),
        Example("How many users are there in each group?", {"aggregate": True}),
        Example("Who can log in to the administrator?", {"can": "core.login.admin", "blocked": False}),
        Example(
            "Which users have never logged in?", {"never_logged_in": True}, requires=(READ_PERSONAL_DATA,)
        ),
    )
    definitions = (
        "A group's members are its direct ones. Permissions are inherited from parent groups, as in Joomla, "
        "and hold for blocked accounts too.",
        "Dates are in the site's time zone.",
    )
    admin_link = "index.php?option=com_users&task=user.edit&id={id}"
    schema_facts = {
        "column_descriptions": {
            "block": "1 if the account cannot log in, which includes one that awaits activation.",
            "lastvisitDate": "The last login, or null for never.",
            "lastResetTime": "The last request to reset the password.",
            "resetCount": "How many resets have been requested.",
            "sendEmail": "1 if the user receives system emails.",
            "requireReset": "1 if the password must be changed at the next login.",
            "groups": "The groups that the user is directly in.",
            "view_levels": "The access levels whose content the user may view.",
            "super_user": "1 if the user may do everything, through any group.",
            "has_mfa": "1 if a second factor is set up.",
        }
    }
    rows_key = "users"
    always = "id"
    maximum_limit = 100
    sort = Sort("registerDate", "DESC")
    aggregate_ignores = (*PAGING, "order_by", "order_dir")
    names = "name"
    period_params = ("registered_after", "registered_before")
    basis = N_("by date registered")
    fields = {
        "stats": t.group({}, each=t.COUNT),
        "by_group": t.table({"id": t.ID, "title": t.TEXT, "count": t.COUNT}, by="title"),
    }
    columns = (
        Column("id", users.c.id, type=t.ID, default=True),
        Column("name", users.c.name, type=t.NAME, default=True, untrusted=True),
        Column("username", users.c.username, type=t.NAME, default=True, sensitive=True, untrusted=True),
        Column("email", users.c.email, type=t.EMAIL, default=True, sensitive=True),
        Column("registerDate", users.c.registerDate, type=t.DATE(N_("Registered")), utc=True, default=True),
        Column(
            "lastvisitDate",
            users.c.lastvisitDate,
            type=t.DATE(N_("Last visit")),
            utc=True,
            default=True,
            sensitive=True,
        ),
        Column("block", users.c.block, type=t.FLAG(N_("Blocked"), good="down"), default=True),
        Column("lastResetTime", users.c.lastResetTime, type=t.DATE, utc=True),
        Column("resetCount", users.c.resetCount, type=t.COUNT),
        *(Column(name, users.c[name], type=t.FLAG) for name in ("sendEmail", "requireReset")),
        Column("groups", type=t.TEXT, load=_load_groups),
        Column("view_levels", type=t.TEXT, load=_load_view_levels),
        Column("super_user", lambda context: as_flag(access.is_super_user(context.db)), type=t.FLAG),
        Column(
            "has_mfa", lambda context: as_flag(_has_mfa(context)), type=t.FLAG(N_("Multi-factor sign-in"))
        ),
    )
    filters = (
        tabletool.search_filter("Text in the name, username or email.", _searched_columns),
        equal_filter(Truthy("blocked"), users.c.block),
        equal_filter(Truthy("send_email"), users.c.sendEmail),
        equal_filter(Truthy("require_reset"), users.c.requireReset),
        either_filter(Truthy("never_logged_in"), lambda _: _NEVER_LOGGED_IN, sensitive=True),
        either_filter(Truthy("awaiting_activation"), lambda _: _AWAITS_ACTIVATION),
        either_filter(Truthy("has_mfa"), _has_mfa),
        either_filter(Truthy("super_user"), lambda context: access.is_super_user(context.db)),
        Filter(Text("can", "An action, and optionally its asset: core.edit com_content."), _may),
        dates.since("registered_after", users.c.registerDate),
        dates.until("registered_before", users.c.registerDate),
        dates.since("last_visit_after", users.c.lastvisitDate, sensitive=True),
        dates.until("last_visit_before", users.c.lastvisitDate, sensitive=True),
        Filter(Text("group", "A group's title.")),
        Filter(Integer("group_id")),
        Filter(Flag("with_child_groups", "Also members of the groups below it.")),
    )

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        group_ids = _group_ids(arguments, context)
        if group_ids is None:
            return select(users.c.id)
        direct = select(memberships.c.user_id).where(memberships.c.group_id.in_(group_ids))
        members = access.members_within(group_ids) if arguments["with_child_groups"] else direct
        return select(users.c.id).where(users.c.id.in_(members))

    def describe(self, arguments: Arguments, context: ToolContext) -> JsonObject:
        return super().describe(arguments, context) | {"user_groups": _user_groups(context)}

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        matching = self.matching(arguments, context)
        [stats] = tabletool.tally(
            matching, {name: as_flag(condition) for name, condition in _STATS.items()}, context
        )
        held = memberships.alias("held")
        counts = count_by(matching.where(held.c.user_id == users.c.id), held.c.group_id, context)
        by_group = [group | {"count": counts.get(group["id"], 0)} for group in _user_groups(context)]
        return Result({"stats": stats, "by_group": by_group})
