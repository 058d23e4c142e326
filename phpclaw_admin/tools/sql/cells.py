"""Rows as JSON objects, each value written as the database's own client would print it."""

import json
from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

from phpclaw_admin.tools.envelope import JsonObject


def row_objects(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[JsonObject]:
    names = _distinct(columns)
    return [dict(zip(names, map(cell_text, row), strict=True)) for row in rows]


def cell_text(value: Any) -> str | None:
    match value:
        case None | str():
            return value
        case bytes():
            return value.decode(errors="replace")
        case Decimal():
            return format(value, "f")
        case float():
            return repr(value).removesuffix(".0")
        case timedelta():
            minutes, seconds = divmod(int(abs(value).total_seconds()), 60)
            sign = "-" if value < timedelta(0) else ""
            return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        case bool() | dict() | list():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _distinct(columns: Sequence[str]) -> list[str]:
    """A join can give two columns one name. The second becomes `name_2`."""
    names: list[str] = []
    for column in columns:
        name, number = column, 1
        while name in names:
            number += 1
            name = f"{column}_{number}"
        names.append(name)
    return names
