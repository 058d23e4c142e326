"""wp_users: the people who have an account on this blog."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, func, not_, or_, select

from phpclaw_admin.sites.dates import date_text, utc_to_local
from phpclaw_admin.sites.expressions import contains
from phpclaw_admin.sites.secrets.values import reduce_value
from phpclaw_admin.sites.wordpress_tables import posts, usermeta, users
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import PAGING, Column, Filter, Page, Query, Row, search_param
from phpclaw_admin.tools.params import Arguments, Text
from phpclaw_admin.tools.results import JsonObject, Result, ToolError
from phpclaw_admin.tools.tabletool import TableTool, count_by, directed
from phpclaw_admin.tools.wordpress import conventions
from phpclaw_admin.tools.wordpress.keywords import occurs_in
from phpclaw_admin.tools.wordpress.roles import capabilities_key, is_member, registered_roles, roles_in
from phpclaw_admin.tools.wordpress.stored import load_meta, meta_value, per_row

_NO_ROLE = "none"
_USERS = select(users.c.ID, users.c.user_registered)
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


def _registered(row: Row, context: ToolContext) -> str | None:
    return date_text(utc_to_local(row["user_registered"], context.profile.timezone))


class WpUsers(TableTool):
    name = "wp_users"
    description = "List, search or count WordPress users and their roles."
    kind = "wordpress"
    groups = ("admin",)
    keywords = (
        *("user", "account", "member", "people", "sign up", "signed up", "signup", "registered", "joined"),
        *("role", "admin", "administrator", "editor", "author", "contributor", "subscriber", "staff"),
        *("login", "username", "access", "team", "writer"),
    )
    personal = {
        "users.display_name": "name",
        "users.user_login": "name",
        "users.user_nicename": "name",
        "users.user_email": "email",
        "users.user_url": "private",
    }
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
    schema_facts = conventions.schema_facts("users")
    rows_key = "users"
    always = "id"
    maximum_limit = 100
    aggregate_ignores = (*PAGING, "role", "search", "orderby", "order")
    blocked = (*conventions.BLOCKED_USER_COLUMNS, "user_email_verified", "spam", "deleted")
    columns = (
        Column("id", users.c.ID, default=True),
        Column("display_name", users.c.display_name, default=True),
        Column("user_login", users.c.user_login, default=True),
        Column("role", load=_roles, default=True),
        Column("user_registered", load=per_row(_registered), default=True),
        Column("user_nicename", users.c.user_nicename),
        Column("user_email", users.c.user_email, sensitive=True),
        Column("user_url", users.c.user_url),
        Column("user_status", users.c.user_status),
        Column("user_registered_gmt", users.c.user_registered, date_text),
        Column(
            "last_login",
            meta_value(usermeta, users.c.ID, "last_login"),
            lambda stored: reduce_value(stored or "unknown"),
            costly=True,
        ),
        Column("post_count", _POST_COUNT, costly=True),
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
        conventions.id_filter("user_id", users.c.ID),
        Filter(
            Text("email", "Part of an email address.", advertised=False),
            lambda text, _: contains(users.c.user_email, text),
            sensitive=True,
        ),
        *conventions.date_filters(users.c.user_registered, stored_in_utc=True),
    )
    options = conventions.sorting(_SORT_KEYS)

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        return _USERS.where(is_member(context.db)) if "multisite" in context.profile.features else _USERS

    def ordering(self, arguments: Arguments, context: ToolContext) -> Sequence[ColumnElement[Any]]:
        return directed(arguments["order"], _SORT_KEYS[arguments["orderby"]], users.c.ID)

    def fetch(self, query: Query, context: ToolContext) -> Page:
        page = super().fetch(query, context)
        used = {"role": query.arguments["role"], "search_applied": bool(query.arguments["search"])}
        page.meta["filters"] = {name: value for name, value in used.items() if value}
        return page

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
