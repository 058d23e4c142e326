"""The plugin's three tables and its settings, as WordPress and Joomla keep them."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import TableClause, func, select

from phpclaw_admin.sites import wordpress_tables as wp
from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.secrets import WITHHELD, scrub_text, scrub_value
from phpclaw_admin.sites.secrets.places import Places, key_columns
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.tables import site_table
from phpclaw_admin.text import well_formed
from phpclaw_admin.tools.cleaning import map_strings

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


#: A shorter withheld value, such as `yes`, is also an ordinary word.
_DISTINCTIVE = 12


class Scrubber:
    """For one conversation: a secret found in a tool's result is also withheld where a reply repeats it."""

    def __init__(self, site: Site, known: Iterable[str]) -> None:
        self._site = site
        self._places = Places(site.spec)
        self._known = set(known)

    def value(self, value: Any, name: str = "") -> Any:
        """Copy a JSON value without its secrets."""
        value = well_formed(value)
        known = sorted(self._known, key=len, reverse=True)
        scrubbed = scrub_value(self._without_hidden(value), name, keep_shape=True)
        self._known.update(text for text in _withheld(value, scrubbed) if len(text) >= _DISTINCTIVE)
        return map_strings(scrubbed, lambda text: self._site.scrub(scrub_text(text, known)))

    def _without_hidden(self, value: Any) -> Any:
        """Rows of SQL such as `{meta_key, meta_value}`, and what this site's administrator hides."""
        if isinstance(value, list):
            return list(map(self._without_hidden, value))
        if not isinstance(value, dict):
            return value
        columns = [key for key in value if isinstance(key, str)]
        hidden = {column for column in columns if column.lower() in self._places.added}
        pairs = key_columns(columns).items()
        hidden.update(column for column, key in pairs if self._places.hides_key(str(value[key])))
        return {key: WITHHELD if key in hidden else self._without_hidden(item) for key, item in value.items()}


def _withheld(before: Any, after: Any) -> Iterator[str]:
    if isinstance(before, str) and after == WITHHELD != before:
        yield before
    elif isinstance(before, dict) and isinstance(after, dict):
        for key in before.keys() & after.keys():
            yield from _withheld(before[key], after[key])
    elif isinstance(before, list) and isinstance(after, list):
        for pair in zip(before, after, strict=True):
            yield from _withheld(*pair)


@dataclass
class ImportCounts:
    """Only what is new counts, so a second run gives zeros."""

    conversations: int = 0
    messages: int = 0
    memories: int = 0
    settings: int = 0
    remarks: list[str] = field(default_factory=list)
    #: How many things were left out, by their description.
    left_out: Counter[str] = field(default_factory=Counter)

    @property
    def notes(self) -> list[str]:
        return self.remarks + [
            f"Left out {what}: {count:,}." for what, count in self.left_out.items() if count
        ]
