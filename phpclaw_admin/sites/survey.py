"""What is closed on one site, and what an administrator's entry would hide or open."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from sqlalchemy import String, cast, column, func, select, table

from phpclaw_admin.sites.catalog import TableInfo
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.secrets.places import Place, Places, key_columns

Action = Literal["hide", "open", "public"]
MatchKind = Literal["table", "column", "key", "option", "post type"]

#: Of each table, the most used.
_MOST_KEYS = 5000


@dataclass(frozen=True)
class Match:
    #: How an administrator would name it.
    entry: str
    kind: MatchKind
    #: Its table, without the prefix.
    where: str
    #: For a table or a column, the server's estimate.
    rows: int | None
    place: Place
    #: False for what is open already, and for a built-in secret.
    can_open: bool


class EntryError(ValueError):
    def __init__(self, entry: str, reason: Literal["unmatched", "secret"], near: list[str]) -> None:
        advice = f" Did you mean {' or '.join(near)}?" if near else ""
        problem = (
            "holds credentials or code and stays closed" if reason == "secret" else "matches nothing here"
        )
        super().__init__(f"{entry} {problem}.{advice}")
        self.entry, self.reason, self.near = entry, reason, near


class Survey:
    """Reads the names in a site's database once, and never a value. Give it a reader without masks."""

    def __init__(self, db: SiteReader) -> None:
        self._db = db
        self._places = Places(db.spec)
        self._found: list[Match] | None = None
        self._types: dict[str, int] | None = None

    def closed(self) -> list[Match]:
        """What is never read, and what is read only where its form is harmless. Secrets come first."""
        closed = [match for match in self._everything() if match.place is not Place.CONTENT]
        closed += [self._of_type(name) for name in self._post_types() if name not in self._open_types()]
        return sorted(closed, key=lambda match: (match.place is not Place.SECRET, match.where, match.entry))

    def matches(self, entry: str) -> list[Match]:
        spellings = self._places.spellings(entry)
        found = [match for match in self._everything() if not spellings.isdisjoint(_names_of(match))]
        # A key may be too rare to be listed.
        return found or [key for info in self._db.catalog() for key in self._keys(info, entry.strip())]

    def near(self, entry: str) -> list[str]:
        names = {name: match.entry for match in self._everything() for name in _names_of(match)}
        shortest = min(self._places.spellings(entry[:200]), key=len, default="")
        return list(dict.fromkeys(names[name] for name in get_close_matches(shortest, names, cutoff=0.75)))

    def post_types(self) -> dict[str, int]:
        """The custom types that can be marked public, or are, with their numbers of posts."""
        built_in = {*self._places.built_in().content_types, "revision"}
        return {
            name: count
            for name, count in self._post_types().items()
            if name not in built_in and not self._places.built_in().closes_type(name)
        }

    def check(self, entry: str, action: Action) -> list[Match]:
        """What the entry would act on. Raises `EntryError` if that is nothing."""
        if action == "public":
            name = entry.strip().lower()
            if name in self.post_types() or (
                name in self._post_types() and self._places.is_public_type(name)
            ):
                return [self._of_type(name)]
            if name in self._post_types():
                raise EntryError(entry, "secret", [])
            raise EntryError(entry, "unmatched", get_close_matches(name[:200], self.post_types()))
        if not (found := self.matches(entry)):
            raise EntryError(entry, "unmatched", self.near(entry))
        if action == "open":
            found = [
                match for match in found if not self._is_listed_secret(match.kind, match.where, match.entry)
            ]
            if not found:
                raise EntryError(entry, "secret", [])
        return found

    def _everything(self) -> list[Match]:
        if self._found is None:
            self._found = [
                match for info in self._db.catalog() for match in (*self._parts(info), *self._keys(info))
            ]
        return self._found

    def _parts(self, info: TableInfo) -> list[Match]:
        places, name, rows = self._places, info.unprefixed, None if info.shared else info.row_estimate
        if places.hides_table(name):
            return [self._match(name, "table", name, rows, Place.SECRET)]
        names = [each.name for each in info.columns]
        hidden, keyed = places.hidden_columns(name, names), key_columns(names)
        is_known = places.knows_table(name) or not any(each.is_text for each in info.columns)
        parts = [self._match(name, "table", name, rows, Place.CONTENT if is_known else Place.UNKNOWN)]
        for each in info.columns:
            # The entry for an unknown table, or for a key, speaks for its values.
            is_unknown = is_known and each.is_text and each.name not in keyed
            place = Place.UNKNOWN if is_unknown and places.column(name, each.name) is Place.UNKNOWN else None
            place = Place.SECRET if each.name in hidden else place or Place.CONTENT
            parts.append(self._match(f"{name}.{each.name}", "column", name, rows, place))
        return parts

    def _keys(self, info: TableInfo, only: str | None = None) -> list[Match]:
        name, places = info.unprefixed, self._places
        pairs = key_columns(each.name for each in info.columns)
        source = info.name
        if (places.kind, name) == ("joomla", "fields"):
            name, pairs = "fields_values", {"value": "name"}
        kind: MatchKind = "option" if places.tool_for(name) else "key"
        return [
            self._match(key, kind, name, None if info.shared else count, places.key(key, name, value))
            for value, key_column in pairs.items()
            if not places.hides_table(name)
            for key, count in self._counts(source, key_column, only).items()
            if only or not key.startswith(("_transient_", "_site_transient_"))
        ]

    def _post_types(self) -> dict[str, int]:
        if self._types is None:
            is_wordpress = self._places.kind == "wordpress"
            self._types = self._counts(self._db.prefix + "posts", "post_type") if is_wordpress else {}
        return self._types

    def _open_types(self) -> set[str]:
        return {*self._places.content_types, "revision"}

    def _of_type(self, name: str) -> Match:
        place = Place.CONTENT if name in self._open_types() else Place.UNKNOWN
        place = Place.SECRET if self._places.closes_type(name) else place
        return Match(name, "post type", "posts", self._post_types()[name], place, can_open=False)

    def _counts(self, source: str, name: str, only: str | None = None) -> dict[str, int]:
        key, count = column(name, String), func.count().label("found")
        statement = select(key.label("name"), count).select_from(table(source)).group_by(key)
        if only is not None:
            statement = statement.where(func.lower(cast(key, String)) == only.lower())
        rows = self._db.rows(statement.order_by(count.desc()).limit(_MOST_KEYS))
        return {str(row["name"]): row["found"] for row in rows if row["name"]}

    def _match(self, entry: str, kind: MatchKind, where: str, rows: int | None, place: Place) -> Match:
        can_open = place is not Place.CONTENT and not self._is_listed_secret(kind, where, entry)
        return Match(entry, kind, where, rows, place, can_open)

    def _is_listed_secret(self, kind: MatchKind, where: str, entry: str) -> bool:
        """Whether it stays closed even when opened."""
        opened = self._places.built_in(opened=entry)
        if kind == "table":
            return opened.hides_table(entry) or opened.tool_for(entry) is not None
        if kind == "column":
            return opened.column(where, entry.partition(".")[2]) is Place.SECRET or bool(
                opened.tool_for(where)
            )
        return opened.key(entry, where) is Place.SECRET


def _names_of(match: Match) -> tuple[str, ...]:
    entry = match.entry.lower()
    return (entry, entry.partition(".")[2]) if match.kind == "column" else (entry,)
