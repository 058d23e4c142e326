"""Keep what an administrator has hidden out of the tools' own statements.

A table with something hidden is read through a common table expression that masks it. So the value is
gone from filters, sorting and sums as well as from rows. Other statements are left as they are.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from phpclaw_admin.sites.catalog import ColumnInfo, TableInfo
from phpclaw_admin.sites.errors import HiddenDataError
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.secrets.hiding import Hiding, key_columns
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.sites.statements import literal
from phpclaw_admin.sites.tables import BASE_PREFIX, PREFIX

_TABLE = re.compile(rf"(?:{re.escape(PREFIX)}|{re.escape(BASE_PREFIX)})(\w+)")
_WORD = re.compile(r"\w+")
#: Rows are joined by these, so nothing true can be said without them.
_IDENTIFIES = re.compile("(?:^|_)id$", re.IGNORECASE)
_TEXT_TYPE = re.compile("char|text", re.IGNORECASE)


class Masks:
    def __init__(self, spec: SiteSpec, catalog: Sequence[TableInfo]) -> None:
        self._dialect = spec.dialect
        self._hiding = Hiding(spec)
        self._tables = {table.unprefixed: table for table in catalog}
        #: The hidden columns and keys that statements have asked for.
        self.met: set[str] = set()

    def apply(self, sql: str, parameters: Mapping[str, Any] | Sequence[Any]) -> str:
        """`sql` names its tables as `site_table` does."""
        values = parameters.values() if isinstance(parameters, Mapping) else parameters
        keys = sorted(self._hiding.added.intersection(str(value).lower() for value in values))
        words = set(_WORD.findall(sql))
        views = {name: view for name in _TABLE.findall(sql) if (view := self._view(name, words, keys))}
        if not views:
            return sql
        # MySQL merges an expression into its query unasked, and so keeps its indexes.
        merged = "" if self._dialect == "mysql" else "NOT MATERIALIZED "
        opening = ", ".join(f"shown_{name} AS {merged}({view})" for name, view in views.items())
        if self._dialect != "sqlite":
            opening = opening.replace("%", "%%")
        renamed = _TABLE.sub(lambda table: f"shown_{table[1]}" if table[1] in views else table[0], sql)
        return f"WITH {opening} {renamed}"

    def _view(self, name: str, words: set[str], keys: Sequence[str]) -> str | None:
        if name.lower() in self._hiding.added:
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
        if self._hiding.adds_column(table.unprefixed, column.name):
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
