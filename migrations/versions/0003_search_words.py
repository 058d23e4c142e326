"""Indexes the words of questions and replies, where only titles were indexed.

MariaDB cannot roll back a change of tables, so each step can be taken again.
"""

import re
from collections import defaultdict

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

BY_CONVERSATION = "ix_search_words_conversation_id_word"
BATCH = 500
SEARCHED_ROLES = ("user", "assistant")
UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")


def upgrade() -> None:
    op.drop_table("search_words", if_exists=True)
    is_mariadb = getattr(op.get_bind().dialect, "is_mariadb", False)
    word = sa.String(20).with_variant(sa.String(20, collation="C"), "postgresql")
    part_of = sa.ForeignKey("conversations.id", ondelete="CASCADE")
    words = op.create_table(
        "search_words",
        sa.Column("word", word, primary_key=True),
        sa.Column("conversation_id", sa.String(26), part_of, primary_key=True),
        sa.Index(BY_CONVERSATION, "conversation_id", "word"),
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_nopad_bin" if is_mariadb else "utf8mb4_0900_bin",
        sqlite_with_rowid=False,
    )
    fill(words)
    op.drop_table("title_words", if_exists=True)


def downgrade() -> None:
    raise RuntimeError("To go back, install the earlier version and restore the backup that upgrade made.")


def fill(words: sa.Table) -> None:
    chats = sa.table("conversations", sa.column("id"), sa.column("title"))
    messages = sa.table("messages", *map(sa.column, ("conversation_id", "role", "content")))
    said = sa.select(messages.c.conversation_id, messages.c.content).where(
        messages.c.role.in_(SEARCHED_ROLES)
    )
    connection, last = op.get_bind(), ""
    batch = sa.select(chats).order_by(chats.c.id).limit(BATCH)
    while titles := connection.execute(batch.where(chats.c.id > last)).all():
        first, last = titles[0].id, titles[-1].id
        found: dict[str, set[str]] = defaultdict(set)
        for key, text in (
            *titles,
            *connection.execute(said.where(messages.c.conversation_id.between(first, last))),
        ):
            found[key].update(word[:20] for word in WORD.findall(text.lower()))
        if rows := [{"word": word, "conversation_id": key} for key, own in found.items() for word in own]:
            connection.execute(words.insert(), rows)
