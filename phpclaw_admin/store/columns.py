"""Column types that behave alike on SQLite, PostgreSQL and MariaDB."""

import json
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import BigInteger, Dialect, Integer, String, Text, TypeDecorator
from sqlalchemy.ext.compiler import compiles

from phpclaw_admin.text import well_formed

#: SQLite numbers rows by itself only in a plain INTEGER key.
Serial = BigInteger().with_variant(Integer(), "sqlite")


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and no database takes half of a surrogate pair."""
    return str(well_formed(text)).replace("\0", "\ufffd")


def utc_now() -> datetime:
    """The store keeps naive UTC."""
    return datetime.now(UTC).replace(tzinfo=None)


class LongText(Text):
    """MariaDB's TEXT stops at 64 KB."""


@compiles(LongText, "mysql")
def _long_text(*args: Any, **options: Any) -> str:
    return "LONGTEXT"


class Prose(TypeDecorator[str]):
    impl = LongText
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else storable(value)


class Label(TypeDecorator[str]):
    """Short text from outside, cut to the column's length."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else storable(value)[: self.length]


class Json(TypeDecorator[Any]):
    impl = LongText
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value, separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)
