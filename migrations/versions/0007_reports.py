"""Saved reports, with their sites, pins and schedules, and the agency's letterhead."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0007"
down_revision = "0006"

TEXT = sa.Text().with_variant(mysql.LONGTEXT(), "mysql", "mariadb")
MOMENT = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql", "mariadb")


def upgrade() -> None:
    numbered(
        "reports",
        link("user_id", "users"),
        *columns(name=sa.String(100), kind=sa.String(10), all_sites=sa.Boolean(), created_at=MOMENT),
        sa.UniqueConstraint("user_id", "name"),
    )
    table(
        "report_sites",
        link("report_id", "reports", primary_key=True),
        link("site_id", "sites", primary_key=True),
    )
    numbered(
        "pins",
        link("report_id", "reports"),
        link("site_id", "sites", nullable=True),
        *columns(position=sa.Integer(), title=sa.String(100), tool=sa.String(100)),
        *columns(arguments=TEXT, period=TEXT),
    )
    index("pins", "report_id", "site_id")
    numbered(
        "report_schedules",
        link("report_id", "reports"),
        link("destination_id", "destinations", "SET NULL", nullable=True),
        *columns(every=sa.String(10), day=sa.Integer(), time=sa.String(5), zone=sa.String(60)),
        *columns(paused=sa.Boolean(), since=MOMENT, done_through=MOMENT, problem=sa.String(255)),
    )
    index("report_schedules", "report_id", "destination_id")
    table(
        "letterhead",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        *columns(name=sa.String(100), logo=TEXT),
    )


def downgrade() -> None:
    raise RuntimeError("To go back, install the earlier version and restore the backup that upgrade made.")


def columns(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def link(name: str, target: str, on_delete: str = "CASCADE", **options: Any) -> sa.Column[Any]:
    key = sa.ForeignKey(f"{target}.id", ondelete=on_delete)
    return sa.Column(name, sa.Integer(), key, **{"nullable": False, **options})


def numbered(name: str, *parts: Any) -> None:
    table(name, sa.Column("id", sa.Integer(), primary_key=True), *parts, sqlite_autoincrement=True)


def table(name: str, *parts: Any, **options: Any) -> None:
    is_mariadb = getattr(op.get_bind().dialect, "is_mariadb", False)
    collation = "utf8mb4_nopad_bin" if is_mariadb else "utf8mb4_0900_bin"
    options |= {"mysql_engine": "InnoDB", "mysql_charset": "utf8mb4", "mysql_collate": collation}
    op.create_table(name, *parts, if_not_exists=True, **options)


def index(name: str, *keys: str) -> None:
    """MySQL has no CREATE INDEX IF NOT EXISTS."""
    made = {found["name"] for found in sa.inspect(op.get_bind()).get_indexes(name)}
    for key in keys:
        if f"ix_{name}_{key}" not in made:
            op.create_index(f"ix_{name}_{key}", name, [key])
