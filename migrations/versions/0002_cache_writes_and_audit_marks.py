"""Counts and prices cache writes, and marks calls that were asked of all sites or returned personal data.

MariaDB cannot roll back a change of tables, so each step can be taken again.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

COUNTS = ("calls", "errors", "duration_ms")
ASKED_OF_ALL = "**"


def upgrade() -> None:
    add("usage_days", sa.Column("cache_write_tokens", sa.BigInteger(), nullable=False, server_default="0"))
    add("model_prices", sa.Column("cache_write", sa.String(20)))
    add("audit_log", sa.Column("personal", sa.Boolean()))
    add("audit_log", sa.Column("all_sites", sa.Boolean(), nullable=False, server_default=sa.false()))
    for columns in (["conversation_id"], ["personal", "id"], ["all_sites", "id"]):
        name = f"ix_audit_log_{'_'.join(columns)}"
        if name not in {index["name"] for index in sa.inspect(op.get_bind()).get_indexes("audit_log")}:
            op.create_index(name, "audit_log", columns)
    mark_calls_asked_of_all_sites()


def downgrade() -> None:
    raise RuntimeError("To go back, install the earlier version and restore the backup that upgrade made.")


def add(name: str, column: sa.Column[Any]) -> None:
    if column.name not in {each["name"] for each in sa.inspect(op.get_bind()).get_columns(name)}:
        op.add_column(name, column)


def table(name: str, *columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns))


def mark_calls_asked_of_all_sites() -> None:
    """Of an earlier call, only its conversation tells that."""
    about = ("owner", "owner_name", "site", "tool")
    log = table("audit_log", *about, "at", "status", "duration_ms", "conversation_id", "all_sites")
    conversations, totals = table("conversations", "id", "site"), table("tool_days", "day", *about, *COUNTS)
    of_all_sites = sa.select(conversations.c.id).where(conversations.c.site == "*")
    is_marked = (log.c.site == "*") | log.c.conversation_id.in_(of_all_sites)
    op.execute(log.update().where(is_marked).values(all_sites=sa.true()))

    op.execute(totals.delete().where(totals.c.site == ASKED_OF_ALL))
    day, failed = sa.func.date(log.c.at), sa.case((log.c.status == "ok", 0), else_=1)
    sums = sa.func.count(), sa.func.sum(failed), sa.func.sum(log.c.duration_ms)
    found = sa.select(day, sa.literal(ASKED_OF_ALL), log.c.tool, *sums).where(log.c.all_sites == sa.true())
    found = found.group_by(day, log.c.tool)
    each = found.add_columns(log.c.owner, sa.func.max(log.c.owner_name)).group_by(log.c.owner)
    for rows in (each, found.add_columns(sa.literal(""), sa.literal(""))):
        op.execute(totals.insert().from_select(["day", "site", "tool", *COUNTS, "owner", "owner_name"], rows))
