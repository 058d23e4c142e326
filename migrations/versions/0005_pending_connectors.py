"""Keeps the key of a connector between making its ZIP and its first answer."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.mysql import LONGTEXT

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    is_mariadb = getattr(op.get_bind().dialect, "is_mariadb", False)
    op.create_table(
        "pending_connectors",
        sa.Column("name", sa.String(40), primary_key=True),
        sa.Column("sealed_pairing", sa.Text().with_variant(LONGTEXT(), "mysql", "mariadb"), nullable=False),
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_nopad_bin" if is_mariadb else "utf8mb4_0900_bin",
        if_not_exists=True,
    )


def downgrade() -> None:
    raise RuntimeError("To go back, install the earlier version and restore the backup that upgrade made.")
