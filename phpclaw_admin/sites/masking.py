"""Keep closed places out of the tools' own statements: out of filters, sorting and sums as well as rows.

A table in which an administrator has hidden something is read through a sub-select that masks it. A tool
that reaches beyond known places asks for `masked_post_text`.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, cast

from sqlalchemy import ColumnElement, FromClause, String
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from phpclaw_admin.sites.catalog import ColumnInfo, TableInfo
from phpclaw_admin.sites.errors import HiddenDataError
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.secrets.masks import MaskWriter
from phpclaw_admin.sites.secrets.places import Places, key_columns
from phpclaw_admin.sites.spec import Dialect, SiteSpec
from phpclaw_admin.sites.statements import literal
from phpclaw_admin.sites.tables import BASE_PREFIX, PREFIX

_TABLE = re.compile(rf"(?:{re.escape(PREFIX)}|{re.escape(BASE_PREFIX)})(\w+)")
#: A table where it is read from, and not before one of its columns.
_SOURCE = re.compile(rf"""([`"]?){_TABLE.pattern.replace("w+", "w++")}\1(?![.`"])( AS )?""")
_WORD = re.compile(r"\w+")
#: Rows are joined by these, so nothing true can be said without them.
_IDENTIFIES = re.compile("(?:^|_)id$", re.IGNORECASE)
_TEXT_TYPE = re.compile("char|text", re.IGNORECASE)


def masked_post_text(places: Places, posts: FromClause, column: str) -> ColumnElement[str]:
    """A post's title, content or excerpt, withheld if it is protected or is code."""
    return _MaskedText(places, posts, column)


class _MaskedText(FunctionElement[str]):
    type = String()
    # Its SQL depends on the site, so a compiled statement must not be reused for another.
    inherit_cache = False

    def __init__(self, places: Places, posts: FromClause, column: str) -> None:
        super().__init__(posts.c[column])
        self.places, self.column = places, column


@compiles(_MaskedText)
def _write_masked(element: _MaskedText, compiler: SQLCompiler, **options: Any) -> str:
    row = compiler.process(element.clauses, **options).rpartition(".")[0]
    masks = MaskWriter(element.places, cast(Dialect, compiler.dialect.name.replace("mariadb", "mysql")))
    return str(compiler.post_process_text(f"({masks.post_text(element.column, row, None).value})"))  # type: ignore[no-untyped-call]


class Masks:
    def __init__(self, spec: SiteSpec, catalog: Sequence[TableInfo]) -> None:
        self._dialect = spec.dialect
        self._places = Places(spec)
        self._tables = {table.unprefixed: table for table in catalog}
        #: The hidden columns and keys that statements have asked for.
        self.met: set[str] = set()

    def apply(self, sql: str, parameters: Mapping[str, Any] | Sequence[Any]) -> str:
        """`sql` names its tables as `site_table` does."""
        values = parameters.values() if isinstance(parameters, Mapping) else parameters
        keys = sorted(self._places.added.intersection(str(value).lower() for value in values))
        words = set(_WORD.findall(sql))
        views = {name: view for name in _TABLE.findall(sql) if (view := self._view(name, words, keys))}
        if not views:
            return sql

        def through_view(source: re.Match[str]) -> str:
            if (view := views.get(source[2])) is None:
                return source[0]
            view = view if self._dialect == "sqlite" else view.replace("%", "%%")
            return f"({view}) AS {'' if source[3] else source[0]}"

        return _SOURCE.sub(through_view, sql)

    def _view(self, name: str, words: set[str], keys: Sequence[str]) -> str | None:
        if name.lower() in self._places.added:
            raise HiddenDataError(f"This needs the table {name}, which an administrator has hidden.")
        if (table := self._tables.get(name)) is None:
            return None
        used = [column for column in table.columns if column.name in words]
        masks = {column.name: self._mask(table, column, keys) for column in used}
        if not any(masks.values()):
            return None
        cells = (f"{mask or self._quote(column)} AS {self._quote(column)}" for column, mask in masks.items())
        return f"SELECT {', '.join(cells)} FROM {self._quote(table.name)}"

    def _mask(self, table: TableInfo, column: ColumnInfo, keys: Sequence[str]) -> str | None:
        cell = self._quote(column.name)
        if self._places.adds_column(table.unprefixed, column.name):
            place = f"{table.unprefixed}.{column.name}"
            if _IDENTIFIES.search(column.name):
                raise HiddenDataError(f"This needs {place}, which an administrator has hidden.")
            self.met.add(place)
            # The CASE gives its NULL the column's type, which PostgreSQL needs.
            return f"'{WITHHELD}'" if _TEXT_TYPE.search(column.type) else f"CASE WHEN 1 = 0 THEN {cell} END"
        if keys and (key := key_columns(other.name for other in table.columns).get(column.name)):
            self.met.update(keys)
            listed = ", ".join(literal(name, self._dialect) for name in keys)
            return f"CASE WHEN LOWER({self._quote(key)}) IN ({listed}) THEN '{WITHHELD}' ELSE {cell} END"
        return None

    def _quote(self, name: str) -> str:
        """Only for names that a tool's statement holds too, and the site's checked prefix."""
        return f"`{name}`" if self._dialect == "mysql" else f'"{name}"'
