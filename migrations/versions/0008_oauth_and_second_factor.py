"""Adds the second factor, the apps that users connect through OAuth, and an expiry for API tokens.

MariaDB cannot roll back a change of tables, so each step can be taken again.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.mysql import LONGTEXT

revision = "0008"
down_revision = "0007"

PROSE = sa.Text().with_variant(LONGTEXT(), "mysql", "mariadb")


def upgrade() -> None:
    add("api_tokens", sa.Column("expires_at", sa.DateTime()))
    add("roles", needed("needs_second_factor", sa.Boolean(), server_default=sa.false()))
    add("users", sa.Column("sealed_second_factor", PROSE))
    add("users", needed("last_code_step", sa.BigInteger(), server_default="0"))
    add("users", needed("wrong_codes", sa.Integer(), server_default="0"))
    create(
        "recovery_codes",
        needed("user_id", sa.Integer(), sa.ForeignKey("users.id", ondelete="CASCADE"), primary_key=True),
        needed("digest", sa.String(64), primary_key=True),
    )
    create(
        "oauth_clients",
        needed("id", sa.String(32), primary_key=True),
        needed("name", sa.String(100)),
        needed("redirect_uris", PROSE),
        sa.Column("secret_digest", sa.String(64)),
        needed("created_at", sa.DateTime()),
        sa.Column("approved_at", sa.DateTime()),
    )
    create(
        "oauth_grants",
        needed("id", sa.Integer(), primary_key=True),
        needed("user_id", sa.Integer(), sa.ForeignKey("users.id", ondelete="CASCADE")),
        needed("client_id", sa.String(500)),
        needed("client_name", sa.String(100)),
        needed("redirect_uri", PROSE),
        needed("code_challenge", sa.String(128)),
        needed("resource", PROSE),
        sa.Column("site_ids", PROSE),
        needed("may_change", sa.Boolean()),
        needed("created_at", sa.DateTime()),
        sa.Column("last_used_at", sa.DateTime()),
        needed("expires_at", sa.DateTime()),
        sqlite_autoincrement=True,
    )
    create(
        "oauth_tokens",
        needed("digest", sa.String(64), primary_key=True),
        needed("grant_id", sa.Integer(), sa.ForeignKey("oauth_grants.id", ondelete="CASCADE")),
        needed("kind", sa.String(10)),
        needed("is_spent", sa.Boolean()),
        needed("expires_at", sa.DateTime()),
    )
    for table, column in (("oauth_grants", "user_id"), ("oauth_tokens", "grant_id")):
        name = f"ix_{table}_{column}"
        if name not in {index["name"] for index in sa.inspect(op.get_bind()).get_indexes(table)}:
            op.create_index(name, table, [column])


def downgrade() -> None:
    raise RuntimeError("To go back, install the earlier version and restore the backup that upgrade made.")


def needed(name: str, *parts: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, *parts, nullable=False, **options)


def add(table: str, column: sa.Column[Any]) -> None:
    if column.name not in {each["name"] for each in sa.inspect(op.get_bind()).get_columns(table)}:
        op.add_column(table, column)


def create(table: str, *columns: sa.Column[Any], **options: Any) -> None:
    is_mariadb = getattr(op.get_bind().dialect, "is_mariadb", False)
    op.create_table(
        table,
        *columns,
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_nopad_bin" if is_mariadb else "utf8mb4_0900_bin",
        if_not_exists=True,
        **options,
    )
