"""What SQLite needs in order to answer as MySQL would: exact sums, and letter case beyond ASCII."""

import re
import sqlite3
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import Any

from phpclaw_admin.sites.drivers.collations import COLLATIONS
from phpclaw_admin.sites.expressions import as_decimal

_SECONDS_PER_MATCH = 0.25
_WITHOUT_ACCENTS = dict.fromkeys(range(0x300, 0x370))


def add_functions(connection: sqlite3.Connection) -> None:
    connection.create_function("FOLD", 1, _fold, deterministic=True)
    connection.create_function("REGEXP", 2, _matches, deterministic=True)
    connection.create_function("HAS_PATTERN", 2, _has_pattern, deterministic=True)
    for name, collation in COLLATIONS.items():
        connection.create_collation(name, collation.compare)
    # The indexes of snapshots made by version 0.1.0 are in this order.
    connection.create_collation("ANYCASE", _compare)
    exact_sum: Any = _ExactSum
    connection.create_window_function("SUM", 1, exact_sum)


def _fold(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.isascii():
        return value.lower()
    return unicodedata.normalize("NFD", value.casefold()).translate(_WITHOUT_ACCENTS)


@lru_cache(maxsize=64)
def _compiled(pattern: str) -> Any:
    import regex  # Unlike `re` it can be stopped, and few commands need it.

    return regex.compile(pattern)


def _matches(pattern: str | None, value: object) -> bool | None:
    if pattern is None or value is None:
        return None
    return _compiled(pattern).search(str(value), timeout=_SECONDS_PER_MATCH) is not None


def _has_pattern(value: Any, pattern: str) -> bool:
    """For the SQL guard's masks. It is not REGEXP, as a pattern of the user's could outlast any limit."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return re.search(pattern, text) is not None


def _compare(left: str, right: str) -> int:
    left, right = _fold(left), _fold(right)
    return int(left > right) - int(left < right)


class _ExactSum:
    """Adds in decimal, so that the double it returns prints as the exact total."""

    def __init__(self) -> None:
        self.total: int | Decimal = 0
        self.count = 0

    def step(self, value: object, sign: int = 1) -> None:
        if value is not None:
            self.total += sign * (value if isinstance(value, int) else as_decimal(value))
            self.count += sign

    def inverse(self, value: object) -> None:
        self.step(value, -1)

    def value(self) -> int | float | None:
        if not self.count:
            return None
        return self.total if isinstance(self.total, int) else float(self.total)

    finalize = value
