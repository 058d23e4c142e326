"""A dump's tables and indexes, and their SQLite counterparts. Only names are carried over, quoted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from phpclaw_admin.sites.drivers.collations import COLLATIONS
from phpclaw_admin.sites.snapshot.scanner import NAME, STRING, TABLE_NAME, unquoted

CREATE_TABLE = re.compile(rb"CREATE\s+TABLE\s+(?:IF\s+NOT\s+EXISTS\s+)?%b\s*\(" % TABLE_NAME, re.IGNORECASE)
ALTER_TABLE = re.compile(rb"ALTER\s+TABLE\s+%b" % TABLE_NAME, re.IGNORECASE)

_TOKEN = re.compile(rb"%b|`[^`]*`|[(),;]" % STRING, re.DOTALL)
_INDEX = re.compile(
    rb"(?:ADD\s+)?(?:(PRIMARY)|UNIQUE|KEY|INDEX)\b(?:`[^`]*`|[^(`])*\((.*)\)", re.I | re.DOTALL
)
_NO_COLUMN = re.compile(rb"(?:CHECK|CONSTRAINT|FOREIGN|FULLTEXT|PERIOD|SPATIAL)\b", re.IGNORECASE)
_COLUMN = re.compile(rb"(%b)\s+([a-z]+)" % NAME, re.IGNORECASE)
_INDEXED = re.compile(rb"(?:^|,)\s*(%b)" % NAME)
#: MySQL's types, and a name for each that gives the right affinity in SQLite. Any other is text.
_TYPES = {
    "integer": r"(?:tiny|small|medium|big)?int|integer|bit|bool|boolean|year",
    "real": r"decimal|dec|numeric|float|double|real",
    "blob": r"(?:tiny|medium|long)?blob|(?:var)?binary",
    "datetime": r"datetime|timestamp",
    "date": r"date",
    "varchar": r"(?:var)?char|enum|set",
}
#: Columns that hold identifiers rather than words. They are compared most, so they get the fast collation.
_IDENTIFIER = re.compile(
    r"(?:key|type|status|taxonomy|hook|email|currency|approved|country|method|hash|id|args"
    r"|post_name|language|context)$",
    re.IGNORECASE,
)
_COLLATE = re.compile(rb"\bCOLLATE[\s=]+[^\W_]+_(\w+)", re.IGNORECASE)
_CHARSET = re.compile(rb"\b(?:CHARSET|CHARACTER\s+SET)[\s=]+\w", re.IGNORECASE)
_USUAL_COLLATION = "unicode_520_ci"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass
class Table:
    name: str
    #: Each column's SQLite type.
    types: dict[str, str] = field(default_factory=dict)
    #: Each column's collation, without its character set.
    collations: dict[str, str] = field(default_factory=dict)
    primary_key: tuple[str, ...] = ()
    indexes: list[tuple[str, ...]] = field(default_factory=list)

    def add_columns(self, definitions: bytes) -> None:
        clauses = list(_clauses(definitions))
        options = definitions[definitions.rfind(clauses[-1]) + len(clauses[-1]) :] if clauses else b""
        for clause in clauses:
            if not (_INDEX.match(clause) or _NO_COLUMN.match(clause)) and (found := _COLUMN.match(clause)):
                name, kind = unquoted(found[1]), found[2].decode().lower()
                self.types[name] = next((ours for ours in _TYPES if re.fullmatch(_TYPES[ours], kind)), "text")
                self.collations[name] = _collation_in(clause) or _collation_in(options) or _USUAL_COLLATION

    def add_indexes(self, definitions: bytes) -> None:
        for found in filter(None, map(_INDEX.match, _clauses(definitions))):
            columns = tuple(map(unquoted, _INDEXED.findall(found[2])))
            self.indexes.append(columns)
            self.primary_key = columns if found[1] else self.primary_key

    def create_table(self, row_id: str | None) -> str:
        columns = (
            f"{quoted(name)} {kind} {'PRIMARY KEY' if name == row_id else self._collation(name)}"
            for name, kind in self.types.items()
        )
        return f"CREATE TABLE {quoted(self.name)} ({', '.join(columns)})"

    def create_indexes(self, row_id: str | None) -> Iterator[str]:
        """None is unique, since withheld values are all alike. SQLite cannot index the start of a text."""
        usable = (
            tuple(takewhile(lambda name: self.types.get(name, "text") not in ("text", "blob"), index))
            for index in self.indexes
        )
        for number, index in enumerate(dict.fromkeys(usable)):
            if index and index != (row_id,):
                name = quoted(f"{self.name} {number}")
                yield f"CREATE INDEX {name} ON {quoted(self.name)} ({', '.join(map(quoted, index))})"

    def _collation(self, name: str) -> str:
        collation = self.collations[name]
        if self.types[name] not in ("text", "varchar") or collation.endswith("bin"):
            return ""
        if _IDENTIFIER.search(name):
            return "COLLATE NOCASE"
        return f"COLLATE {collation if collation in COLLATIONS else _USUAL_COLLATION}"


def _collation_in(definition: bytes) -> str | None:
    if found := _COLLATE.search(definition):
        return found[1].decode().lower()
    return "general_ci" if _CHARSET.search(definition) else None


def _clauses(definitions: bytes) -> Iterator[bytes]:
    """The comma-separated parts, up to the bracket or semicolon that ends them."""
    depth = start = 0
    for token in _TOKEN.finditer(definitions):
        depth += (token[0] == b"(") - (token[0] == b")")
        if depth < 0 or (depth == 0 and token[0] in (b",", b";")):
            yield definitions[start : token.start()].strip()
            start = token.end()
            if token[0] != b",":
                return
