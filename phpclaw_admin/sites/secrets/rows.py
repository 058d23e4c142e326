"""Take the secrets out of a site's rows, so that a copy of them can be kept."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from phpclaw_admin.sites.phpvalues import is_serialized
from phpclaw_admin.sites.secrets.hiding import (
    ORDER_POST_TYPES,
    PROTECTED_META_KEYS,
    PROTECTED_POST_COLUMNS,
    Hiding,
    key_columns,
)
from phpclaw_admin.sites.secrets.text import WITHHELD, scrub_text
from phpclaw_admin.sites.secrets.values import scrub_value

Row = dict[str, Any]

#: The keys in these are hooks, plugins and roles, which may have any word in their names.
_CATALOGUES = re.compile(
    r"cron|.*user_roles|.*capabilities|active_sitewide_plugins|_site_transient_update_.*"
)
#: Stands for a damaged value, and is damaged itself so that it is still reported as such.
_DAMAGED = f's:0:"{WITHHELD}";'
_SHORTEST_SECRET = 12
_IS_PROTECTED = "post_password <> '' AND post_type NOT IN ({})".format(", ".join(map(repr, ORDER_POST_TYPES)))


def row_cleaner(
    hiding: Hiding, table: str, columns: Sequence[str], encoding: str = "utf-8"
) -> Callable[[Sequence[Any]], list[Any]]:
    """A function from a row of this table to the row without its secrets. NULL, "" and "0" stay.

    Leave out a table that `hiding.hides_table`, and run `protected_content_updates` after the last row.
    """
    hidden = {columns.index(column) for column in hiding.hidden_columns(table, columns)}
    keys = {columns.index(value): columns.index(key) for value, key in key_columns(columns).items()}

    def clean_cell(row: Sequence[Any], index: int) -> Any:
        value = row[index]
        if value in (None, "", "0"):
            return value
        key = str(row[keys[index]]) if index in keys else ""
        if index in hidden or (key and hiding.hides_key(key)):
            return WITHHELD
        if not isinstance(value, str) or len(value) < _SHORTEST_SECRET:
            return value
        return _clean_text(value, key, encoding)

    return lambda row: [clean_cell(row, index) for index in range(len(columns))]


def _clean_text(text: str, key: str, encoding: str) -> str:
    serialized = is_serialized(text)
    if not serialized and '":' not in text and '";' not in text:
        return scrub_text(text)
    cleaned: str = scrub_value(text, encoding=encoding, keep_shape=bool(_CATALOGUES.fullmatch(key)))
    return _DAMAGED if serialized and cleaned == WITHHELD else cleaned


def protected_content_updates(posts: str, postmeta: str) -> list[str]:
    """SQLite statements that blank protected posts, given the quoted names of one blog's tables.

    A revision or meta row may come before its post in a dump, so no single row shows what to hide.
    """
    protected = f"SELECT ID FROM {posts} WHERE {_IS_PROTECTED}"
    affected = f"{protected} OR (post_type = 'revision' AND post_parent IN ({protected}))"
    keys = ", ".join(map(repr, PROTECTED_META_KEYS))
    return [
        *(
            f"UPDATE {posts} SET {column} = '{WITHHELD}' WHERE {column} <> '' AND ID IN ({affected})"
            for column in PROTECTED_POST_COLUMNS
        ),
        f"UPDATE {postmeta} SET meta_value = '{WITHHELD}' "
        f"WHERE meta_key IN ({keys}) AND post_id IN ({affected})",
    ]
