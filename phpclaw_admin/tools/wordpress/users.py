"""wp_users: the people who have an account on this blog."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, func, not_, or_, select

from phpclaw_admin.sites.expressions import contains
from phpclaw_admin.sites.secrets.values import reduce_value
from phpclaw_admin.sites.wordpress_tables import posts, usermeta, users
from phpclaw_admin.tools import results as t
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import PAGING, Column, Filter, Query, Row, Sort, search_param
from phpclaw_admin.tools.params import Arguments, Integer, Text
from phpclaw_admin.tools.results import N_, JsonObject, Result, ToolError
from phpclaw_admin.tools.tabletool import TableTool, count_by, date_filters, equal_filter
from phpclaw_admin.tools.wordpress.keywords import occurs_in
from phpclaw_admin.tools.wordpress.roles import capabilities_key, is_member, registered_roles, roles_in
from phpclaw_admin.tools.wordpress.stored import load_meta, meta_value

_NO_ROLE = "none"
_USERS = select(users.c.ID)
_POST_COUNT = (
    select(func.count())
    .where(posts.c.post_type == "post", posts.c.post_status == "publish", posts.c.post_author == users.c.ID)
    .scalar_subquery()
)
_SORT_KEYS: dict[str, ColumnElement[Any]] = {
    "registered": users.c.user_registered,
    "display_name": users.c.display_name,
    "login": users.c.user_login,
    "ID": users.c.ID,
    "post_count": _POST_COUNT,
}


def _has_role(wanted: str, context: ToolContext) -> ColumnElement[bool]:
    roles = registered_roles(context.db)
    slugs = {spelling.lower(): slug for slug, role in roles.items() for spelling in (role.label, slug)}
    if slug := slugs.get(wanted.lower()):
        return is_member(context.db, slug)
    if wanted.lower() == _NO_ROLE:
        return not_(or_(*(is_member(context.db, slug) for slug in roles)))
    raise ToolError("UNKNOWN_ROLE", f"This site has no role named {wanted}.", valid_roles=list(roles))


def _roles(rows: Sequence[Row], context: ToolContext) -> list[str]:
    key = capabilities_key(context.db)
    held = load_meta(context.db, usermeta, (row["ID"] for row in rows), [key])
    return [", ".join(roles_in(held[row["ID"]].get(key), context.db)) for row in rows]


class WpUsers(TableTool):
    name = "wp_users"
    title = N_("Users")
    description = "List, search or count WordPress users and their roles."
    kind = "wordpress"
    groups = ("admin",)
    keywords = (
        *("user", "account", "member", "people", "sign up", "signed up", "signup", "registered", "joined"),
        *("role", "admin", "administrator", "editor", "author", "contributor", "subscriber", "staff"),
        *("login", "username", "access", "team", "writer"),
    )
    examples = (
        Example("Who are the newest people to sign up?"),
        Example("How many users does each role have?", {"aggregate": True}),
        Example("Who are the administrators?", {"role": "administrator"}),
        Example(
            "Who has written the most posts?",
            {"orderby": "post_count", "columns": ["display_name", "post_count"], "limit": 5},
        ),
    )
    definitions = ("Registration times are in the site's time zone. Post counts are of published posts.",)
    admin_link = "user-edit.php?user_id={id}"
    rows_key = "users"
    always = "id"
    maximum_limit = 100
    aggregate_ignores = (*PAGING, "role", "search", "orderby", "order")
    names = "display_name"
    period_params = ("date_after", "date_before")
    basis = N_("by date registered")
    fields = {
        "total_users": t.COUNT,
        "by_role": t.table({"label": t.TEXT(N_("Role")), "count": t.COUNT}, by="label", measure="count"),
    }
    columns = (
        Column("id", users.c.ID, type=t.ID, default=True),
        Column("display_name", users.c.display_name, type=t.NAME(N_("Name")), default=True),
        Column("user_login", users.c.user_login, type=t.NAME(N_("Username")), default=True),
        Column("role", type=t.STATE, load=_roles, default=True),
        Column(
            "user_registered", users.c.user_registered, type=t.DATE(N_("Registered")), default=True, utc=True
        ),
        Column("user_nicename", users.c.user_nicename, type=t.NAME),
        Column("user_email", users.c.user_email, type=t.EMAIL(N_("Email")), sensitive=True),
        Column("user_url", users.c.user_url, type=t.LINK(N_("Website"), personal="private")),
        Column("user_status", users.c.user_status),
        Column("user_registered_gmt", users.c.user_registered, type=t.DATE),
        Column(
            "last_login",
            meta_value(usermeta, users.c.ID, "last_login"),
            lambda stored: reduce_value(stored or "unknown"),
            costly=True,
        ),
        Column("post_count", _POST_COUNT, type=t.COUNT(N_("Posts")), total=True, costly=True),
    )
    filters = (
        Filter(
            Text(
                "role",
                max_length=100,
                error="INVALID_ROLE",
                too_long_error="ROLE_TOO_LONG",
                refuse_blank=True,
            ),
            _has_role,
        ),
        Filter(
            search_param("Part of a login or name."),
            lambda text, _: occurs_in(text, (users.c.user_login, users.c.display_name)),
        ),
        equal_filter(Integer("user_id", minimum=1), users.c.ID),
        Filter(
            Text("email", "Part of an email address.", advertised=False),
            lambda text, _: contains(users.c.user_email, text),
            sensitive=True,
        ),
        *date_filters(users.c.user_registered, utc=True),
    )
    sort = Sort("registered", "DESC", _SORT_KEYS)

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        return _USERS.where(is_member(context.db)) if "multisite" in context.profile.features else _USERS

    def page_meta(self, query: Query, rows: Sequence[Row], context: ToolContext) -> JsonObject:
        used = {"role": query.arguments["role"], "search_applied": bool(query.arguments["search"])}
        return {"filters": {name: value for name, value in used.items() if value}}

    def describe(self, arguments: Arguments, context: ToolContext) -> JsonObject:
        return super().describe(arguments, context) | {"registered_roles": list(registered_roles(context.db))}

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        db = context.db
        is_capabilities = (usermeta.c.user_id == users.c.ID) & (usermeta.c.meta_key == capabilities_key(db))
        members = self.matching(arguments, context, without=["role", "search"])
        groups = count_by(members.outerjoin(usermeta, is_capabilities), usermeta.c.meta_value, context)
        counts: Counter[str] = Counter()
        for capabilities, count in groups.items():
            counts.update(dict.fromkeys(roles_in(capabilities, db) or [_NO_ROLE], count))
        labels = {slug: role.label for slug, role in registered_roles(db).items()} | {_NO_ROLE: "No role"}
        by_role = {slug: {"label": labels[slug], "count": counts[slug]} for slug in labels if counts[slug]}
        result = Result({"total_users": sum(groups.values()), "by_role": by_role})
        result.definitions.append("A user with two roles counts under each, but once in the total.")
        return result
