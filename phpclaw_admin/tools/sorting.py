"""Rows in the order that a person expects, sorted on disk so that any number of them takes little memory."""

import pickle
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from decimal import Decimal
from typing import Any, TypeVar

T = TypeVar("T")
_NUMBER = re.compile(r"-?[0-9]{1,30}(?:\.[0-9]{1,30})?")
_DIGITS = re.compile("[0-9]+")
_COMPARED_CHARACTERS = 200


def rank(value: object) -> tuple[float, bytes]:
    """Numbers by size, even as text. Then text, with its runs of digits by size, so that 1.10 follows 1.9."""
    text = str(value)[:_COMPARED_CHARACTERS].casefold()
    is_number = isinstance(value, int | float | Decimal) or _NUMBER.fullmatch(text)
    padded = _DIGITS.sub(lambda digits: digits[0].zfill(20), text).encode(errors="replace")
    return float(value) if is_number else float("inf"), padded  # type: ignore[arg-type]


def in_order(
    rows: Iterable[T],
    key: Callable[[T], object] = lambda row: None,
    descending: bool = False,
    group: Callable[[T], str] = lambda row: "",
) -> Iterator[T]:
    """Empty values come last, and ties stay as they were. Each `group`, such as a currency, keeps together.

    All of `rows` has been read when this returns.
    """

    def ordered() -> Iterator[Any]:
        # With no name, SQLite uses a private file that it has already unlinked.
        with closing(sqlite3.connect("", check_same_thread=False)) as spool:
            spool.execute("CREATE TABLE spooled (is_empty, grouped, number, text, pickled)")
            spool.executemany("INSERT INTO spooled VALUES (?, ?, ?, ?, ?)", map(entry, rows))
            yield None
            way = "DESC" if descending else "ASC"
            order = f"is_empty, grouped, number {way}, text {way}, rowid"
            for (pickled,) in spool.execute(f"SELECT pickled FROM spooled ORDER BY {order}"):
                yield pickle.loads(pickled)

    def entry(row: T) -> tuple[object, ...]:
        value = key(row)
        place = (True, "", 0, b"") if value in (None, "", []) else (False, group(row), *rank(value))
        return *place, pickle.dumps(row)

    next(found := ordered())
    return found
