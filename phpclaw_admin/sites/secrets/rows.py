"""What may be shown or kept of a site's rows, for the tools and for snapshots."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from phpclaw_admin.sites import phpvalues
from phpclaw_admin.sites.secrets.forms import KEY_IN_TITLE, is_prose
from phpclaw_admin.sites.secrets.known import COMMENT_TYPES, EXTENDED_COLUMNS
from phpclaw_admin.sites.secrets.masks import MaskWriter
from phpclaw_admin.sites.secrets.places import POST_ADDRESS, POST_TEXT, Place, Places, key_columns
from phpclaw_admin.sites.secrets.text import WITHHELD, cut_tokens
from phpclaw_admin.sites.secrets.values import reduce_setting, reduce_value, scrub_content, shown_value

#: From a cell, and the cell that decides its place, to what is kept.
Rule = Callable[[Any, Any], Any]

#: Stands for a damaged value, and is damaged itself so that it is still reported as such.
_DAMAGED = f's:0:"{WITHHELD}";'
_AFTER_HOST = re.compile(r"(https?://(?![\w.]*\bw(?:ordpress)?\.org/)[^/?\s]+)[/?]\S+")
#: A transient may be named after the token that it stands for.
_WITH_TOKENS = ("options.option_name", "sitemeta.meta_key", *EXTENDED_COLUMNS)
_SHORTEST_SPAN = 8
_EMPTY = (None, "", "0")


def shown_option(places: Places, name: str, value: Any, encoding: str = "utf-8") -> Any:
    """`value` is decoded or as it is stored. The schedule is known, but its jobs' arguments are not."""
    place = places.option(name)
    if place is Place.UNKNOWN:
        return reduce_setting(value, name, encoding=encoding)
    is_update_check = name.startswith("_site_transient_update_")
    if place is Place.SECRET or not (name == "cron" or is_update_check):
        return shown_value(place, value, encoding=encoding)
    try:
        decoded = phpvalues.maybe_unserialize(value, encoding)
    except phpvalues.DamagedValueError:
        return WITHHELD
    if is_update_check:
        shown = shown_value(place, _without_downloads(decoded), encoding=encoding)
    else:
        shown = _with_reduced_arguments(decoded, encoding)
    return phpvalues.serialize(shown) if phpvalues.is_serialized(value) else shown


def shown_post_text(places: Places, post_type: str, text: str, *, is_title: bool = False) -> str:
    """Prose is read whatever the type. Code is read only in a type that is known to hold content."""
    if not text or post_type.lower() in places.content_types:
        return scrub_content(text)
    if not is_prose(text) or (places.closes_type(post_type) and not is_title):
        return WITHHELD
    return cut_tokens(scrub_content(text))


def cell_rules(
    places: Places, table: str, columns: Sequence[str], types: Mapping[str, str], encoding: str = "utf-8"
) -> dict[str, tuple[str | None, Rule]]:
    """For each column to clean: the column that decides its place, if any, and the rule.

    Leave out a table that `places.hides_table`. After the last row, run `post_updates` or `field_updates`.
    """
    hidden, keys = places.hidden_columns(table, columns), key_columns(columns)
    cells = _Cells(places, table, encoding)
    rules: dict[str, tuple[str | None, Rule]] = {}
    for column in columns:
        place = f"{table}.{column}"
        if column in hidden:
            rules[column] = None, cells.of(Place.SECRET)
        elif place in _WITH_TOKENS:
            rules[column] = None, cells.without_tokens
        elif column in keys:
            rules[column] = keys[column], cells.by_key(column)
        elif table == "posts" and column in POST_TEXT and "post_type" in columns:
            rules[column] = "post_type", cells.post_address if column in POST_ADDRESS else cells.post_text
        elif column == "comment_content" and "comment_type" in columns:
            rules[column] = "comment_type", cells.comment_text
        elif types.get(column, "text") in ("text", "varchar", "blob"):
            is_field = (places.kind, place) == ("joomla", "fields_values.value")
            is_content = is_field or places.column(table, column) is Place.CONTENT
            rules[column] = None, cells.of(Place.CONTENT if is_content else Place.UNKNOWN)
    return rules


@dataclass(frozen=True)
class _Cells:
    """The rules for one table's cells."""

    places: Places
    table: str
    encoding: str

    def of(self, place: Place) -> Rule:
        return lambda value, _: _kept(place, value, self.encoding)

    def by_key(self, column: str) -> Rule:
        place_of = lru_cache(maxsize=4096)(lambda key: self.places.key(str(key), self.table, column))

        def rule(value: Any, key: Any) -> Any:
            if value not in _EMPTY and isinstance(value, str) and self.table in ("options", "sitemeta"):
                return _unless_damaged(
                    value, shown_option(self.places, str(key), value, self.encoding), self.encoding
                )
            return _kept(place_of(key), value, self.encoding)

        return rule

    def post_text(self, value: Any, post_type: Any) -> Any:
        # A revision's place is its parent's, which only `post_updates` can see.
        if post_type == "revision" and isinstance(value, str):
            return cut_tokens(scrub_content(value))
        if not isinstance(value, str):
            return _kept(Place.CONTENT, value, self.encoding)
        return shown_post_text(self.places, str(post_type), value, is_title=True)

    def post_address(self, value: Any, post_type: Any) -> Any:
        has_key = post_type not in self.places.content_types and re.search(KEY_IN_TITLE, str(value))
        return WITHHELD if has_key else _kept(Place.CONTENT, value, self.encoding)

    def comment_text(self, value: Any, comment_type: Any) -> Any:
        return _kept(Place.CONTENT if comment_type in COMMENT_TYPES else Place.UNKNOWN, value, self.encoding)

    def without_tokens(self, value: Any, _: Any) -> Any:
        kept = _kept(Place.CONTENT, value, self.encoding)
        return cut_tokens(kept) if isinstance(kept, str) else kept


def post_updates(places: Places, posts: str) -> list[str]:
    """SQLite statements that blank protected posts and code, given the table's quoted name.

    A revision may come before its post in a dump, so no single row shows what to hide.
    """
    masks = MaskWriter(places, "sqlite")
    return [
        f"UPDATE {posts} SET {column} = '{WITHHELD}' WHERE ID IN (SELECT t.ID FROM {posts} AS t "
        f"LEFT JOIN {posts} AS parent ON t.post_type = 'revision' AND parent.ID = t.post_parent "
        f"WHERE t.{column} <> '' AND {masks.post_text(column, 't', 'parent').applies})"
        for column in POST_TEXT
        if column not in POST_ADDRESS
    ]


def field_updates(places: Places, values: str, fields: str) -> list[str]:
    """The same for the values of Joomla's custom fields, whose names are in another table."""
    mask = MaskWriter(places, "sqlite").keyed("t.value", "COALESCE(f.name, '')", "fields_values", "value")
    return [
        f"UPDATE {values} SET value = '{WITHHELD}' WHERE rowid IN (SELECT t.rowid FROM {values} AS t "
        f"LEFT JOIN {fields} AS f ON f.id = t.field_id WHERE {mask.applies})"
    ]


def _kept(place: Place, value: Any, encoding: str) -> Any:
    if value in _EMPTY:
        return value
    if place is Place.SECRET or isinstance(value, bytes):
        return WITHHELD
    if place is Place.CONTENT and (not isinstance(value, str) or len(value) < _SHORTEST_SPAN):
        return value
    return _unless_damaged(value, shown_value(place, value, encoding=encoding), encoding)


def _unless_damaged(stored: Any, shown: Any, encoding: str) -> Any:
    """A value that could not be read keeps the reason."""
    try:
        if shown == WITHHELD:
            phpvalues.maybe_unserialize(stored, encoding)
    except phpvalues.TooLargeError:
        return phpvalues.TOO_LARGE
    except phpvalues.DamagedValueError:
        return _DAMAGED
    return shown


def _without_downloads(value: Any) -> Any:
    """A paid plugin's download address is its licence, so no address on offer keeps more than its host."""
    if isinstance(value, str):
        return _AFTER_HOST.sub(rf"\1/{WITHHELD}", value)
    if isinstance(value, list):
        return list(map(_without_downloads, value))
    if not isinstance(value, dict):
        return value
    members = {key: item if key == "url" else _without_downloads(item) for key, item in value.items()}
    return (
        phpvalues.PhpObject(value.class_name, members) if isinstance(value, phpvalues.PhpObject) else members
    )


def _with_reduced_arguments(value: Any, encoding: str, depth: int = 0) -> Any:
    """The schedule is time, hook, signature and then the event."""
    if not isinstance(value, dict) or depth == 3:
        return reduce_value(value, encoding=encoding)
    return {key: _with_reduced_arguments(item, encoding, depth + 1) for key, item in value.items()}
