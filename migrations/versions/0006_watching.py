"""Jobs, what the checks found and what changed, alerts, and their delivery."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0006"
down_revision = "0005"

TEXT = sa.Text().with_variant(mysql.LONGTEXT(), "mysql", "mariadb")
MOMENT = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql", "mariadb")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    table(
        "jobs",
        column("kind", 20, primary_key=True),
        column("name", 60, primary_key=True),
        column("timing", 32),
        column("due_at", sa.Double()),
        column("holder", 26, nullable=True),
        column("held_until", sa.Double()),
        column("failures", sa.Integer()),
        column("ran_at", sa.Double(), nullable=True),
    )
    create_history()
    create_delivery()
    create_alerts()


def downgrade() -> None:
    raise RuntimeError("To go back, install the earlier version and restore the backup that upgrade made.")


def create_history() -> None:
    table(
        "site_readings",
        link("site_id", "sites", primary_key=True),
        column("revision", sa.Integer()),
        column("checking_until", sa.Double()),
        column("checked_at", MOMENT, nullable=True),
        column("answered_at", MOMENT, nullable=True),
        column("failing_since", MOMENT, nullable=True),
        column("watching_since", MOMENT, nullable=True),
        column("error", 500, nullable=True),
        column("error_code", 40, nullable=True),
        column("spec_digest", 64),
        column("brief", TEXT),
        column("findings", TEXT),
        column("sales", TEXT, nullable=True),
        column("state", TEXT),
        column("expected", TEXT),
    )
    table(
        "site_changes",
        column("id", SERIAL, primary_key=True),
        link("site_id", "sites"),
        column("at", MOMENT),
        column("since", MOMENT),
        column("section", 20),
        column("item", 190),
        column("label", 190),
        column("action", 20),
        column("old_value", 255),
        column("new_value", 255),
        column("is_security", sa.Boolean()),
        sqlite_autoincrement=True,
    )
    indexes("site_changes", ["at"], ["site_id", "at"])


def create_delivery() -> None:
    table(
        "destinations",
        column("id", sa.Integer(), primary_key=True),
        column("name", 80, unique=True),
        column("service", 20),
        column("sealed_url", TEXT),
        link("user_id", "users", "SET NULL", nullable=True),
        sqlite_autoincrement=True,
    )
    indexes("destinations", ["user_id"])
    table(
        "deliveries",
        column("id", SERIAL, primary_key=True),
        column("source", 60),
        column("once", 64, unique=True),
        link("destination_id", "destinations", "SET NULL", nullable=True),
        column("destination_name", 80),
        link("user_id", "users", nullable=True),
        column("access", TEXT),
        column("subject", 255),
        column("sealed_message", TEXT, nullable=True),
        column("status", 10),
        column("attempts", sa.Integer()),
        column("detail", 255),
        column("created_at", MOMENT),
        column("next_try_at", MOMENT, nullable=True),
        column("finished_at", MOMENT, nullable=True),
        sqlite_autoincrement=True,
    )
    indexes("deliveries", ["source", "id"], ["destination_id"], ["user_id"], ["status"], ["created_at"])


def create_alerts() -> None:
    table(
        "alerts",
        column("id", sa.Integer(), primary_key=True),
        column("name", 60),
        link("user_id", "users"),
        link("site_id", "sites", nullable=True),
        link("destination_id", "destinations", "SET NULL", nullable=True),
        column("kinds", TEXT),
        column("question", TEXT, nullable=True),
        column("paused", sa.Boolean()),
        column("created_at", MOMENT),
        sqlite_autoincrement=True,
    )
    indexes("alerts", ["user_id", "name"], unique=True)
    indexes("alerts", ["site_id"], ["destination_id"])
    table(
        "alert_states",
        link("alert_id", "alerts", primary_key=True),
        link("site_id", "sites", primary_key=True),
        column("told", TEXT),
        column("change_id", sa.BigInteger()),
        column("revision", sa.Integer()),
        column("read_at", MOMENT),
    )
    indexes("alert_states", ["site_id"])


def table(name: str, *columns: sa.Column[Any], **options: Any) -> None:
    is_mariadb = getattr(op.get_bind().dialect, "is_mariadb", False)
    collation = "utf8mb4_nopad_bin" if is_mariadb else "utf8mb4_0900_bin"
    options |= {"mysql_engine": "InnoDB", "mysql_charset": "utf8mb4", "mysql_collate": collation}
    op.create_table(name, *columns, if_not_exists=True, **options)


def indexes(name: str, *column_lists: list[str], unique: bool = False) -> None:
    present = {index["name"] for index in sa.inspect(op.get_bind()).get_indexes(name)}
    for columns in column_lists:
        if (index := "_".join(["ix", name, *columns])) not in present:
            op.create_index(index, name, columns, unique=unique)


def column(name: str, kind: Any, *constraints: Any, nullable: bool = False, **options: Any) -> sa.Column[Any]:
    """A number as `kind` is the length of a string."""
    kind = sa.String(kind) if isinstance(kind, int) else kind
    return sa.Column(name, kind, *constraints, nullable=nullable, **options)


def link(name: str, target: str, on_delete: str = "CASCADE", **options: Any) -> sa.Column[Any]:
    return column(name, sa.Integer(), sa.ForeignKey(f"{target}.id", ondelete=on_delete), **options)
