"""Records each write to a site, and ties a call in the audit log to its writes."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.mysql import DATETIME, LONGTEXT

revision = "0009"
down_revision = "0008"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXTS = {"edit_id": 26, "site": 60, "site_user": 100, "owner": 60, "owner_name": 100, "door": 20}
TEXTS |= {"tool": 100, "kind": 40, "item_id": 100, "state": 10}
INDEXES = (["edit_id"], ["at"], ["undoes"], ["site", "id"], ["site", "state"])


def upgrade() -> None:
    bind = op.get_bind()
    is_mariadb = getattr(bind.dialect, "is_mariadb", False)
    op.create_table(
        "site_edits",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("at", sa.DateTime().with_variant(DATETIME(fsp=6), "mysql"), nullable=False),
        *(sa.Column(name, sa.String(length), nullable=False) for name, length in TEXTS.items()),
        sa.Column("undoes", sa.BigInteger()),
        sa.Column("sealed_attempt", sa.Text().with_variant(LONGTEXT(), "mysql", "mariadb"), nullable=False),
        sqlite_autoincrement=True,
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_nopad_bin" if is_mariadb else "utf8mb4_0900_bin",
        if_not_exists=True,
    )
    present = {index["name"] for index in sa.inspect(bind).get_indexes("site_edits")}
    for columns in INDEXES:
        if (name := f"ix_site_edits_{'_'.join(columns)}") not in present:
            op.create_index(name, "site_edits", columns, unique=columns == ["undoes"])
    if "edit_id" not in {column["name"] for column in sa.inspect(bind).get_columns("audit_log")}:
        op.add_column("audit_log", sa.Column("edit_id", sa.String(26)))


def downgrade() -> None:
    raise RuntimeError("To go back, install the earlier version and restore the backup that upgrade made.")
