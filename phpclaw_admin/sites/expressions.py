"""SQL that means the same on MariaDB, MySQL, PostgreSQL and SQLite."""

from decimal import Decimal, InvalidOperation
from typing import Any

from sqlalchemy import ColumnElement, func, literal
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

_LIKE_ESCAPES = str.maketrans({"/": "//", "%": "/%", "_": "/_"})


class _PerDialect(FunctionElement[Any]):
    inherit_cache = True
    templates: dict[str, str]


@compiles(_PerDialect)
def _fill_template(element: _PerDialect, compiler: SQLCompiler, **options: Any) -> str:
    template = element.templates.get(compiler.dialect.name, element.templates["mysql"])
    return template.format(compiler.process(element.clauses, **options))


class _Folded(_PerDialect):
    inherit_cache = True
    # SQLite's own LOWER knows only ASCII.
    templates = {"mysql": "LOWER({})", "sqlite": "FOLD({})"}


class _Money(_PerDialect):
    inherit_cache = True
    templates = {
        "mysql": "CAST({} AS DECIMAL(26, 8))",
        "postgresql": "CAST(NULLIF(CAST({} AS TEXT), '') AS NUMERIC(26, 8))",
        "sqlite": "CAST(ROUND({}, 8) AS REAL)",
    }


def contains(column: ColumnElement[Any], text: str) -> ColumnElement[bool]:
    """`text` occurs in the column, in any letter case. `%` and `_` stand for themselves."""
    pattern = literal(f"%{text.translate(_LIKE_ESCAPES)}%")
    return _Folded(column).like(_Folded(pattern), escape="/")


def resembles(column: ColumnElement[Any], pattern: str) -> ColumnElement[bool]:
    """LIKE in any letter case. `%` and `_` are wildcards, and a backslash stands for itself."""
    return _Folded(column).like(_Folded(literal(pattern.replace("/", "//"))), escape="/")


def money(amount: ColumnElement[Any]) -> ColumnElement[Any]:
    """An amount stored as text or a double, as a number that sorts and compares to eight places."""
    return _Money(amount)


def money_sum(amount: ColumnElement[Any]) -> ColumnElement[Any]:
    """An exact sum, or NULL over no rows. On SQLite, SUM is ours: see `sqlite_functions`."""
    return func.sum(money(amount))


def as_decimal(value: object) -> Decimal:
    """An amount as any driver hands it over. NULL, and text that is no number, are zero."""
    try:
        # A double holds fifteen digits faithfully; any further ones are noise.
        amount = Decimal(format(value, ".15g") if isinstance(value, float) else str(value))
    except InvalidOperation:
        return Decimal(0)
    return amount if amount.is_finite() else Decimal(0)
