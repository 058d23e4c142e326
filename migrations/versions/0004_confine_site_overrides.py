"""Holds a site's limits and models within the console's, if the site has an administrator of its own.

Who saved them was not recorded, so they count as that administrator's.
"""

import json

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

LIMITS = ("max_iterations", "rate_limit_rpm", "max_token_budget", "store_messages", "cloud_disable")
CHOICES = ("provider", "model", "base_url", "fallback_provider", "fallback_model")


def upgrade() -> None:
    settings, connection = table("settings", "site", "name", "value"), op.get_bind()
    affected = settings.c.site.in_(administered_sites()) & settings.c.name.in_(LIMITS + CHOICES)
    for site, name, stored in connection.execute(settings.select().where(affected)).all():
        if not isinstance(value := json.loads(stored), dict):
            marked = json.dumps({"value": value, "is_confined": True})
            row = (settings.c.site == site) & (settings.c.name == name)
            connection.execute(settings.update().where(row).values(value=marked))


def downgrade() -> None:
    raise RuntimeError("To go back, install the earlier version and restore the backup that upgrade made.")


def table(name: str, *columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns))


def administered_sites() -> set[str]:
    users, roles = table("users", "id", "role_id", "all_sites"), table("roles", "id", "capabilities")
    sites, grants = table("sites", "id", "name"), table("user_sites", "user_id", "site_id")
    held = (
        sa.select(sites.c.name, roles.c.capabilities, users.c.all_sites)
        .join_from(sites, grants, grants.c.site_id == sites.c.id)
        .join(users, users.c.id == grants.c.user_id)
        .join(roles, roles.c.id == users.c.role_id)
    )
    return {
        site
        for site, capabilities, has_all_sites in op.get_bind().execute(held)
        if not has_all_sites and "phpclaw_use_admin_chat" in json.loads(capabilities)
    }
