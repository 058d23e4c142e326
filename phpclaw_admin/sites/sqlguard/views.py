"""The sub-select that stands for a table: its visible columns and rows, with secret cells masked.

The user's SQL sees nothing else, so no function, predicate or error message can tell it a hidden value.
"""

import re
from collections.abc import Collection

from phpclaw_admin.sites.catalog import ColumnInfo, TableInfo
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.secrets.hiding import (
    ORDER_POST_TYPES,
    PROTECTED_META_KEYS,
    PROTECTED_POST_COLUMNS,
    Hiding,
    key_columns,
)
from phpclaw_admin.sites.secrets.names import LONG_VALUE, SECRET_NAME, VAGUE_NAME
from phpclaw_admin.sites.secrets.text import PRIVATE_KEY, SECRET_FORMAT, URL_LOGIN, WEBHOOK_ADDRESS
from phpclaw_admin.sites.spec import Dialect, SiteSpec
from phpclaw_admin.sites.sqlguard.dialects import quote
from phpclaw_admin.sites.statements import literal

_QUOTE = r"""\\*["']"""
#: What follows a name in a serialized value, in JSON or PHP, in a name-and-value pair, and in a URL or log.
_THEN_A_VALUE = (
    rf"(?:{_QUOTE}(?:;[saOCi]:|\s?(?:=>|:)\s?(?:{_QUOTE}|[{{0-9\[])|,\s?{_QUOTE}val)|\]?=[^\s=]|%3d|\] =>)"
)
_LETTER = "[a-z0-9_.-]"
_UNDER_A_VAGUE_NAME = rf"""["'?&;](?:{VAGUE_NAME})(?:=|{_QUOTE}(?:;s:[0-9]+:|\s?:\s?){_QUOTE}){LONG_VALUE}"""
_SHORTEST_SECRET = 8

_TEXT_TYPE = re.compile(r"char|text|json|clob|xml|^$")
_BINARY_TYPE = re.compile(r"blob|bytea|varbinary")
_SHORT_TYPE = re.compile(r"\([1-3]?[0-9]\)")
#: Columns that rows are looked up by. They hold no settings, and a mask would keep their indexes from use.
_LABEL = re.compile(
    r"(?:^|_)(?:key|name|slug|status|type|email|login|id|hook|taxonomy|alias|sku)$|name$",
    re.IGNORECASE,
)
_POST_COLUMNS = {"ID", "post_parent", "post_type", "post_password"}
_NO_LIMIT = {"mysql": "LIMIT 18446744073709551615", "postgresql": "OFFSET 0", "sqlite": "LIMIT -1 OFFSET 0"}


def _secrets_in_text(dialect: Dialect) -> list[str]:
    """Secrets in JSON, serialized values, URLs and log lines. Apart, the patterns run faster than joined."""
    if dialect == "postgresql":
        named = f"(?:{SECRET_NAME}){_LETTER}*{_THEN_A_VALUE}"
    else:
        # An engine that backtracks is six times as fast if it tries the names only on a word before a value.
        named = f"(?<!{_LETTER})(?={_LETTER}++{_THEN_A_VALUE}){_LETTER}*?(?:{SECRET_NAME})"
    return [named, _UNDER_A_VAGUE_NAME, rf":\\?/\\?/{URL_LOGIN}", WEBHOOK_ADDRESS]


class TableView:
    def __init__(self, table: TableInfo, spec: SiteSpec, hiding: Hiding) -> None:
        self.table = table
        self.spec = spec
        self.hiding = hiding
        self.dialect = spec.dialect
        names = [column.name for column in table.columns]
        self.hidden = hiding.hidden_columns(table.unprefixed, names)
        self.columns = [column for column in table.columns if column.name not in self.hidden]
        self._keys = key_columns(names)
        # By its columns and not its name, so that a backup copy of the table is covered too.
        self._holds_posts = _POST_COLUMNS.issubset(names)

    def sql(self, wanted: Collection[str] | None = None) -> str:
        """`wanted` names, in lower case, the only columns that the statement can refer to."""
        columns = [c for c in self.columns if wanted is None or c.name.lower() in wanted]
        selected = ", ".join(f"{self._cell(column)} AS {self._quote(column.name)}" for column in columns)
        table = self._quote(self.table.name)
        sql = f"SELECT {selected or '1 AS phpclaw_row'} FROM {table} AS t"
        if any(map(self._is_post_content, columns)):
            sql += (
                f" LEFT JOIN {table} AS parent ON t.post_type = 'revision'"
                f" AND parent.{self._quote('ID')} = t.post_parent"
            )
        if self.table.shared:
            # The limit keeps the user's conditions from being tried on a row before ours has removed it.
            sql += f" WHERE {self._belongs_to_blog()} {_NO_LIMIT[self.dialect]}"
        return sql

    def _cell(self, column: ColumnInfo) -> str:
        cell, kind = f"t.{self._quote(column.name)}", column.type.lower()
        if _BINARY_TYPE.search(kind):
            # Its bytes cannot be searched for secrets.
            return f"CASE WHEN {cell} IS NOT NULL THEN '{WITHHELD}' END"
        if not _TEXT_TYPE.search(kind):
            return cell
        if self.dialect == "postgresql" and "char" not in kind:
            cell = f"CAST({cell} AS TEXT)"
        reasons = self._reasons_to_mask(column, cell)
        if not reasons:
            return cell
        masked = f"CASE WHEN {' OR '.join(reasons)} THEN '{WITHHELD}' ELSE {cell} END"
        # In SQLite a CASE compares neither as text nor in any letter case, as the column did.
        return f"CAST({masked} AS TEXT) COLLATE NOCASE" if self.dialect == "sqlite" else masked

    def _reasons_to_mask(self, column: ColumnInfo, cell: str) -> list[str]:
        reasons = []
        if key_column := self._keys.get(column.name):
            key = f"t.{self._quote(key_column)}"
            if self.dialect == "postgresql":
                key = f"CAST({key} AS TEXT)"
            listed = self._list([*PROTECTED_META_KEYS, *sorted(self.hiding.added)])
            reasons += [f"LOWER({key}) IN ({listed})", self._matches(key, SECRET_NAME, any_case=True)]
        if self._is_post_content(column):
            reasons += [
                f"({post}.post_password <> '' AND {post}.post_type NOT IN ({self._list(ORDER_POST_TYPES)}))"
                for post in ("t", "parent")
            ]
        if not (_SHORT_TYPE.search(column.type) or self._is_label(column)):
            tests = [
                self._matches(cell, pattern, any_case=True) for pattern in _secrets_in_text(self.dialect)
            ]
            tests.append(self._matches(cell, f"{SECRET_FORMAT}|{PRIVATE_KEY}", any_case=False))
            reasons.append(f"(LENGTH({cell}) >= {_SHORTEST_SECRET} AND ({' OR '.join(tests)}))")
        return reasons

    def _is_label(self, column: ColumnInfo) -> bool:
        is_long_text = self.dialect != "sqlite" and "char" not in column.type.lower()
        return not is_long_text and _LABEL.search(column.name) is not None

    def _is_post_content(self, column: ColumnInfo) -> bool:
        return self._holds_posts and column.name in PROTECTED_POST_COLUMNS

    def _belongs_to_blog(self) -> str:
        base, own = self.spec.prefix, self.spec.blog_prefix
        is_meta = self.table.unprefixed == "usermeta"
        member = (
            f"t.{self._quote('user_id' if is_meta else 'ID')} IN (SELECT user_id FROM "
            f"{self._quote(base + 'usermeta')} WHERE meta_key = {self._list([own + 'capabilities'])})"
        )
        if not is_meta:
            return member
        # A member's roles and settings on each blog are under that blog's prefix.
        other_blog = f"^{base}[0-9]+_" if own == base else f"^(?!{own}){base}"
        return f"{member} AND NOT {self._matches('t.meta_key', other_blog, any_case=True)}"

    def _matches(self, text: str, pattern: str, *, any_case: bool) -> str:
        if self.dialect == "mysql":
            return f"({text} REGEXP {literal(('(?i)' if any_case else '(?-i)') + pattern, 'mysql')})"
        quoted = literal(("(?i)" if any_case else "") + pattern, self.dialect)
        return f"({text} ~ {quoted})" if self.dialect == "postgresql" else f"HAS_PATTERN({text}, {quoted})"

    def _list(self, texts: Collection[str]) -> str:
        return ", ".join(literal(text, self.dialect) for text in texts)

    def _quote(self, name: str) -> str:
        return quote(name, self.dialect)
