"""A table as lines of JSON, which any of the three databases can write and read."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime
from itertools import islice
from typing import IO, Any

from sqlalchemy import Connection, Table, insert, select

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
