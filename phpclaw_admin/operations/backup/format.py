"""A backup is a ZIP of `manifest.json`, `store/TABLE.jsonl` and the data folder's files."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from datetime import date, datetime
from itertools import islice
from typing import IO, Any, Self

from sqlalchemy import Connection, Table, insert, select

from phpclaw_admin.plurals import counted

FORMAT = 1
MANIFEST = "manifest.json"
FILES = "files/"
KEPT_FOLDERS = ("snapshots", "memory", "workspace")
_COUNTED = {"sites": "site", "users": "user", "conversations": "conversation", "messages": "message"}


def rows_member(table: str) -> str:
    return f"store/{table}.jsonl"


@dataclass(frozen=True)
class Contents:
    """The manifest. A later release may add fields."""

    format: int
    #: Of the release that wrote it, and of its schema.
    version: str
    revision: str
    created_at: str
    #: How many rows each table has, and the last id that it gave out.
    rows: dict[str, int]
    counters: dict[str, int]
    files: list[str]

    def __str__(self) -> str:
        counts = ((self.rows.get(table, 0), noun) for table, noun in _COUNTED.items())
        return ", ".join(counted(count, noun) for count, noun in counts)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        """Raises ValueError, LookupError, TypeError or AttributeError if it is no manifest."""
        stated = json.loads(text)
        contents = cls(**{field.name: stated[field.name] for field in fields(cls)})
        numbers = [contents.format, *contents.rows.values(), *contents.counters.values()]
        if not all(type(number) is int and 0 <= number < 2**62 for number in numbers):
            raise ValueError("a count is not a whole number")
        if not re.fullmatch("[0-9]{4}", contents.revision) or contents.revision == "0000":
            raise ValueError("no such revision")
        return contents


MAX_ROW_BYTES = 64 * 1024 * 1024
_BATCH = 200


def read_table(connection: Connection, table: Table) -> Iterator[dict[str, Any]]:
    with connection.execute(select(table).execution_options(yield_per=_BATCH)) as result:
        names = list(result.keys())
        for row in result:
            yield dict(zip(names, row, strict=True))


def fill_table(connection: Connection, table: Table, rows: Iterable[Mapping[str, Any]]) -> int:
    count, remaining = 0, iter(rows)
    while batch := list(islice(remaining, _BATCH)):
        connection.execute(insert(table), batch)
        count += len(batch)
    return count


def write_lines(file: IO[bytes], rows: Iterable[Mapping[str, Any]]) -> int:
    encode, count = json.JSONEncoder(default=str, separators=(",", ":")).encode, 0
    for row in rows:
        file.write(f"{encode(row)}\n".encode())
        count += 1
    return count


def read_lines(file: IO[bytes], table: Table) -> Iterator[dict[str, Any]]:
    """SQLite would store a value of any type in any column, so the types are checked here."""
    kinds = {column.name: column.type.python_type for column in table.columns}
    while line := file.readline(MAX_ROW_BYTES):
        row = json.loads(line)
        yield {name: _typed(row[name], kind) for name, kind in kinds.items()}


def _typed(value: Any, kind: type) -> Any:
    if value is None or type(value) is kind:
        return value
    if kind is datetime or kind is date:
        return kind.fromisoformat(value)
    raise TypeError(f"not {kind.__name__}")
