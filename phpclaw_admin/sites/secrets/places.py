"""Each place in a site's database is known content, a known secret, or unknown.

Tools, the SQL guard and snapshots all ask here. Tables are named without their prefix, and letter case
never matters.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum

from phpclaw_admin.sites.secrets import known
from phpclaw_admin.sites.secrets.names import looks_secret
from phpclaw_admin.sites.spec import SiteSpec

#: What a password on a WordPress post protects, in the post and in its revisions.
POST_BODY = ("post_content", "post_excerpt", "post_content_filtered")
#: Made from the title, which in a plugin's post type may be a key.
POST_ADDRESS = ("post_name", "guid")
POST_TEXT = ("post_title", *POST_ADDRESS, *POST_BODY)

_VALUE_COLUMN = re.compile(r"(.*?)_?(?:val|value|wert|valor|valeur|waarde)")


class Place(Enum):
    #: Read whole. A credential in it is cut from the output as a span.
    CONTENT = "content"
    #: Never read.
    SECRET = "secret"
    #: Only its structure is read, and values of a harmless form under a harmless name.
    UNKNOWN = "unknown"


class Names:
    """Exact names, and patterns in which `*` stands for any text."""

    def __init__(self, names: Iterable[str]) -> None:
        names = sorted(names)
        self.exact = frozenset(name for name in names if "*" not in name)
        self.patterns = [name for name in names if "*" in name]
        self._matcher = re.compile("|".join(re.escape(name).replace(r"\*", ".*") for name in self.patterns))

    def __contains__(self, name: str) -> bool:
        return name in self.exact or (bool(name) and self._matcher.fullmatch(name) is not None)


CONTENT_KEYS, CLOSED_TYPES = Names(known.CONTENT_KEYS), Names(known.CLOSED_TYPES)
_CONTENT_OPTIONS = Names(known.CONTENT_OPTIONS)
_NO_NAMES = Names(())
_NEVER_PUBLIC = ("", "revision", *known.PRIVATE_TYPES)


class Places:
    """What is known of a site's CMS, and what its administrator has hidden, opened or marked public."""

    def __init__(self, spec: SiteSpec) -> None:
        self.kind = spec.kind
        self._spec = spec
        self._known = known.KNOWN[spec.kind]
        self._prefix = re.compile(rf"^(?:{re.escape(spec.prefix.lower())}(?:\d+_)?|#__|\{{prefix\}})")
        #: Tables, `table.column` pairs and keys. One entry may be any of them.
        self.added = self.spellings(*spec.hidden)
        self.opened = self.spellings(*spec.opened) - self.added
        self._public_types: tuple[str, ...] | None = None

    @property
    def public_types(self) -> tuple[str, ...]:
        """Found only when needed, for it may take a request to the site's connector."""
        if self._public_types is None:
            spec, marked = self._spec, list(self._spec.public_types)
            if spec.connector_url and spec.kind == "wordpress":
                from phpclaw_admin.sites.connector.session import public_post_types

                marked += public_post_types(spec)
            names = (name.strip().lower() for name in marked)
            allowed = (name for name in names if name not in _NEVER_PUBLIC and name not in CLOSED_TYPES)
            self._public_types = tuple(dict.fromkeys([*known.PUBLIC_TYPES, *allowed]))
        return self._public_types

    @property
    def content_types(self) -> tuple[str, ...]:
        """The post types whose text is read whole."""
        return (*self.public_types, *known.PRIVATE_TYPES)

    def built_in(self, opened: str = "") -> "Places":
        """The places without the administrator's entries, but for one that is opened."""
        return Places(replace(self._spec, hidden=(), opened=(opened,), public_types=()))

    def spellings(self, *entries: str) -> frozenset[str]:
        """An administrator's entries as they are compared: with a table prefix, and without."""
        plain = {entry.strip().lower() for entry in entries}
        return frozenset(plain | {self._prefix.sub("", entry) for entry in plain}) - {""}

    @property
    def closed_tables(self) -> list[str]:
        """The built-in tables that SQL may not read."""
        return [*self._known.settings_tables, *self._known.secret_tables]

    def hides_table(self, table: str) -> bool:
        return table.lower() in self._known.secret_tables or table.lower() in self.added

    def knows_table(self, table: str) -> bool:
        """Whether it is the CMS's own, with content in it, or an administrator has opened it."""
        opening = f"{table.lower()}."
        return table.lower() in self.opened or any(n.startswith(opening) for n in self._known.content_columns)

    def tool_for(self, table: str) -> str | None:
        """The tool to use in place of SQL, for a table of settings."""
        return self._known.settings_tables.get(table.lower())

    def column(self, table: str, column: str) -> Place:
        place = f"{table}.{column}".lower()
        if place in self._known.secret_columns or self.adds_column(table, column):
            return Place.SECRET
        if place in self._known.content_columns or not self.opened.isdisjoint((place, column.lower())):
            return Place.CONTENT
        if looks_secret(column) or column.lower() == "key":
            return Place.SECRET
        return Place.CONTENT if table.lower() in self.opened else Place.UNKNOWN

    def key(self, key: str, table: str = "postmeta", column: str = "meta_value") -> Place:
        """The place of the value under a meta key, or under a name in any table of names and values."""
        if self.tool_for(table) and self.kind == "wordpress":
            return self.option(key)
        place = self._named(key, known.SECRET_KEYS, self.content_keys(table))
        is_opened = place is Place.UNKNOWN and self.column(table, column) is Place.CONTENT
        return Place.CONTENT if is_opened else place

    def option(self, name: str) -> Place:
        return self._named(name, known.SECRET_OPTIONS, _CONTENT_OPTIONS)

    def content_keys(self, table: str) -> Names:
        """A plugin's own table may keep anything under `description` or `label`."""
        return CONTENT_KEYS if table.lower() in self._known.meta_tables else _NO_NAMES

    def hides_key(self, key: str) -> bool:
        return self.key(key) is Place.SECRET

    def is_public_type(self, post_type: str) -> bool:
        return post_type.lower() in self.public_types

    def closes_type(self, post_type: str) -> bool:
        """Whether the body of such a post is read by no one."""
        return post_type.lower() in CLOSED_TYPES

    def adds_column(self, table: str, column: str) -> bool:
        """Whether the administrator has hidden it."""
        return not self.added.isdisjoint((f"{table}.{column}".lower(), column.lower()))

    def hidden_columns(self, table: str, columns: Iterable[str]) -> list[str]:
        """The secret ones. A column that only names the value beside it may be called `key`."""
        columns = list(columns)
        keys = key_columns(columns).values()
        return [
            column
            for column in columns
            if self.column(table, column) is Place.SECRET
            and (column not in keys or self.adds_column(table, column) or self._is_listed(table, column))
        ]

    def _is_listed(self, table: str, column: str) -> bool:
        return f"{table}.{column}".lower() in self._known.secret_columns

    def _named(self, name: str, secrets: tuple[str, ...], content: Names) -> Place:
        lower = name.lower()
        if lower in self.added or lower in secrets:
            return Place.SECRET
        if lower in self.opened or lower in content.exact:
            return Place.CONTENT
        if looks_secret(name):
            return Place.SECRET
        return Place.CONTENT if lower in content else Place.UNKNOWN


def key_columns(columns: Iterable[str]) -> dict[str, str]:
    """For each column such as `meta_value`, the column that says what it holds, such as `meta_key`."""
    by_name = {column.lower(): column for column in columns}
    pairs = {}
    for name, column in by_name.items():
        if match := _VALUE_COLUMN.fullmatch(name):
            stem = match[1]
            candidates = [f"{stem}{gap}{word}" for word in ("key", "name") for gap in ("_", "")]
            candidates += [stem, "key", "name", "setting", "option", "meta_key", "option_name"]
            if key := next((by_name[word] for word in candidates if word in by_name), None):
                pairs[column] = key
    return pairs
