"""The first schema, and the five roles."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

from phpclaw_admin.store.database import NOT_OURS
from phpclaw_admin.store.errors import StoreError

revision = "0001"
down_revision = None

TEXT = sa.Text().with_variant(mysql.LONGTEXT(), "mysql")
MOMENT = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

READER = ["use_chat", "read_unpublished", "read_personal_data"]
ROLES = {
    "administrator": ([*READER, "use_admin_chat", "manage_all_conversations", "approve_changes"], ["*"]),
    "manager": (READER, ["content", "nav", "shop"]),
    "editor": (["use_chat", "read_unpublished"], ["content", "nav"]),
    "contributor": (["use_chat"], ["content", "nav"]),
    "subscriber": ([], []),
}


def upgrade() -> None:
    create_accounts()
    create_conversations()
    create_records()
    create_values()


def downgrade() -> None:
    raise RuntimeError("There is no earlier schema. To remove the store, run: phpclaw uninstall")


def create_accounts() -> None:
    roles = table(
        "roles",
        key("id", sa.Integer()),
        column("name", 40, unique=True),
        column("capabilities", TEXT),
        column("tool_groups", TEXT),
    )
    op.execute(roles.delete())
    for name, (capabilities, groups) in ROLES.items():
        held = json.dumps(sorted(f"phpclaw_{capability}" for capability in capabilities))
        op.execute(roles.insert().values(name=name, capabilities=held, tool_groups=json.dumps(groups)))
    table(
        "sites",
        key("id", sa.Integer()),
        column("name", 40, unique=True),
        column("kind", 20),
        column("title", 255),
        column("sealed_spec", TEXT),
        column("is_default", sa.Boolean()),
        column("created_at", MOMENT),
        sqlite_autoincrement=True,
    )
    table(
        "users",
        key("id", sa.Integer()),
        column("username", 100, unique=True),
        column("password_hash", 255),
        column("session_stamp", 32),
        column("role_id", sa.Integer(), sa.ForeignKey("roles.id")),
        column("all_sites", sa.Boolean()),
        column("disabled", sa.Boolean()),
        column("dismissed_onboarding", sa.Boolean()),
        column("created_at", MOMENT),
        optional("last_login_at", MOMENT),
        sqlite_autoincrement=True,
    )
    table(
        "user_sites",
        key("user_id", sa.Integer(), part_of("users")),
        key("site_id", sa.Integer(), part_of("sites")),
    )
    table(
        "api_tokens",
        key("id", sa.Integer()),
        column("user_id", sa.Integer(), part_of("users")),
        column("name", 100),
        column("digest", 64, unique=True),
        column("last_characters", 4),
        column("created_at", MOMENT),
        optional("last_used_at", MOMENT),
        sqlite_autoincrement=True,
    )
    indexes("api_tokens", ["user_id"])


def create_conversations() -> None:
    table(
        "conversations",
        key("id", 26),
        column("owner", 60),
        column("owner_name", 100),
        column("site", 60),
        column("title", 255),
        column("created_at", MOMENT),
        column("updated_at", MOMENT),
        optional("summary", TEXT),
        column("summary_through", sa.BigInteger()),
        optional("running_turn", 26),
        column("lease_until", sa.Double()),
        column("stop_requested", sa.Boolean()),
        column("partial_text", TEXT),
    )
    indexes(
        "conversations", ["owner", "updated_at"], ["site", "updated_at"], ["updated_at"], ["running_turn"]
    )
    table("conversation_sites", key("conversation_id", 26, part_of("conversations")), key("site", 60))
    table(
        "title_words",
        key("word", sa.String(20).with_variant(sa.String(20, collation="C"), "postgresql")),
        key("conversation_id", 26, part_of("conversations")),
    )
    indexes("title_words", ["conversation_id"])
    table(
        "messages",
        key("id", SERIAL),
        column("conversation_id", 26, part_of("conversations")),
        column("role", 10),
        column("content", TEXT),
        optional("tool_name", 255),
        optional("tool_input", TEXT),
        column("details", TEXT),
        column("created_at", MOMENT),
        sqlite_autoincrement=True,
    )
    indexes("messages", ["conversation_id", "id"])
    table(
        "approvals",
        key("id", 26),
        column("conversation_id", 26, part_of("conversations")),
        column("sealed_run", TEXT),
        column("expires_at", MOMENT),
    )
    indexes("approvals", ["conversation_id"])


def create_records() -> None:
    tokens = ("input_tokens", "output_tokens", "cache_read_tokens")
    daily_totals(
        "usage_days",
        [key("provider", 60), key("model", 160)],
        ["conversations", "messages", "turns", *tokens, "cache_hits"],
    )
    daily_totals("tool_days", [key("tool", 100)], ["calls"])
    table(
        "audit_log",
        key("id", SERIAL),
        column("at", MOMENT),
        column("owner", 60),
        column("owner_name", 100),
        column("door", 20),
        column("site", 60),
        column("tool", 100),
        optional("arguments", 2000),
        column("status", 40),
        column("duration_ms", sa.Integer()),
        optional("conversation_id", 26),
    )
    indexes("audit_log", ["at"], *([name, "id"] for name in ("owner", "site", "tool", "door", "status")))


def create_values() -> None:
    table("settings", key("site", 60), key("name", 60), column("value", TEXT))
    table(
        "model_prices",
        key("model", 160),
        column("input", 20),
        column("output", 20),
        optional("cached_input", 20),
    )
    table(
        "memory",
        key("namespace", 200),
        key("name", 255),
        column("value", TEXT),
        optional("expires_at", sa.Double()),
    )
    table(
        "imported_items",
        key("site_id", sa.Integer(), part_of("sites")),
        key("digest", 32),
        optional("conversation_id", 26),
        column("seen", TEXT),
    )
    table("shared_values", key("digest", 64), column("value", TEXT), column("expires_at", sa.Double()))
    indexes("shared_values", ["expires_at"])


def daily_totals(name: str, keys: list[sa.Column[Any]], counts: list[str]) -> None:
    totals = (column(count, sa.BigInteger()) for count in [*counts, "errors", "duration_ms"])
    where = (key("day", sa.Date()), key("owner", 60), key("site", 60))
    table(name, *where, *keys, column("owner_name", 100), *totals)
    indexes(name, ["owner", "day"], ["site", "day"], ["owner", "site", "day"])


def table(name: str, *columns: sa.Column[Any], **options: Any) -> sa.Table:
    # Text compares exactly, as on the other databases: letter case and trailing spaces count.
    is_mariadb = getattr(op.get_bind().dialect, "is_mariadb", False)
    collation = "utf8mb4_nopad_bin" if is_mariadb else "utf8mb4_0900_bin"
    options |= {"mysql_engine": "InnoDB", "mysql_charset": "utf8mb4", "mysql_collate": collation}
    # MariaDB cannot roll a table back, so a first run that was cut short is finished by the next.
    database = sa.inspect(op.get_bind())
    if database.has_table(name):
        found = {each["name"] for each in database.get_columns(name)}
        if found != {each.name for each in columns}:
            raise StoreError(NOT_OURS)
    return op.create_table(name, *columns, if_not_exists=True, **options)


def indexes(name: str, *column_lists: list[str]) -> None:
    present = {index["name"] for index in sa.inspect(op.get_bind()).get_indexes(name)}
    for columns in column_lists:
        if (index := "_".join(["ix", name, *columns])) not in present:
            op.create_index(index, name, columns)


def column(name: str, kind: Any, *constraints: Any, nullable: bool = False, **options: Any) -> sa.Column[Any]:
    """A number as `kind` is the length of a string."""
    kind = sa.String(kind) if isinstance(kind, int) else kind
    return sa.Column(name, kind, *constraints, nullable=nullable, **options)


def optional(name: str, kind: Any) -> sa.Column[Any]:
    return column(name, kind, nullable=True)


def key(name: str, kind: Any, *constraints: Any) -> sa.Column[Any]:
    return column(name, kind, *constraints, primary_key=True)


def part_of(owner: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"{owner}.id", ondelete="CASCADE")
