"""The plugin's three tables and its settings, as WordPress and Joomla keep them."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import TableClause, func, select

from phpclaw_admin.sites import wordpress_tables as wp
from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.tables import site_table

Row = Mapping[str, Any]

CONVERSATIONS = site_table("phpclaw_conversations", "id namespace user_id title created_at updated_at")
MEMORY = site_table("phpclaw_memory", "id namespace lookup_key value expires_at")
_MESSAGES = site_table("phpclaw_messages", "id conversation_id role content tool_name tool_input created_at")
_EXTENSIONS = site_table("extensions", "type folder element params")
_JOOMLA_USERS = site_table("users", "id username")
_PAGE = 50


def has_history(db: SiteReader) -> bool:
    return db.has_table("phpclaw_conversations") and db.has_table("phpclaw_messages")


def read_settings(db: SiteReader) -> dict[Any, Any] | None:
    """None if they are there but damaged."""
    if db.spec.kind == "wordpress":
        stored = db.options("phpclaw_settings").get("phpclaw_settings", "").strip()
        return php_array(stored, db.encoding) or ({} if stored in ("", "a:0:{}") else None)
    plugin = _EXTENSIONS.c
    ours = (plugin.type == "plugin", plugin.folder == "system", plugin.element == "phpclaw")
    try:
        return dict(json.loads(db.scalar(select(plugin.params).where(*ours)) or "{}"))
    except (ValueError, TypeError, RecursionError):
        return None


def pages(db: SiteReader, table: TableClause) -> Iterator[Sequence[Row]]:
    first = select(table).where(table.c.id.is_not(None)).order_by(table.c.id).limit(_PAGE)
    page = db.rows(first)
    while page:
        yield page
        page = db.rows(first.where(table.c.id > page[-1]["id"]))


def messages_by_conversation(db: SiteReader, ids: Collection[str]) -> Mapping[str, list[Row]]:
    found = defaultdict(list)
    wanted = select(_MESSAGES).where(_MESSAGES.c.conversation_id.in_(ids))
    for row in db.rows(wanted.order_by(_MESSAGES.c.created_at, _MESSAGES.c.id)):
        found[row["conversation_id"]].append(row)
    return found


def count_orphans(db: SiteReader) -> int:
    has_parent = select(1).where(CONVERSATIONS.c.id == _MESSAGES.c.conversation_id).exists()
    return int(db.scalar(select(func.count()).select_from(_MESSAGES).where(~has_parent)))


def usernames(db: SiteReader, ids: Collection[int]) -> dict[int, str]:
    if db.spec.kind == "wordpress":
        key, name = wp.users.c.ID, wp.users.c.user_login
    else:
        key, name = _JOOMLA_USERS.c.id, _JOOMLA_USERS.c.username
    rows = db.rows(select(key.label("id"), name.label("name")).where(key.in_(ids)))
    return {row["id"]: row["name"] for row in rows}
