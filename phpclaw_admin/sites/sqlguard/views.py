"""The sub-select that stands for a table: its visible columns and rows, with closed cells masked.

The user's SQL sees nothing else, so no function, predicate or error message can tell it a withheld value.
"""

import re
from collections.abc import Collection

from phpclaw_admin.sites.catalog import ColumnInfo, TableInfo
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.secrets.masks import Mask, MaskWriter
from phpclaw_admin.sites.secrets.places import POST_BODY, POST_TEXT, Place, Places, key_columns
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.sites.sqlguard.dialects import quote
from phpclaw_admin.sites.statements import literal

_BINARY_TYPE = re.compile(r"blob|bytea|binary")
_POST_COLUMNS = {"ID", "post_parent", "post_type", "post_password"}
_NO_LIMIT = {"mysql": "LIMIT 18446744073709551615", "postgresql": "OFFSET 0", "sqlite": "LIMIT -1 OFFSET 0"}


class TableView:
    def __init__(self, table: TableInfo, spec: SiteSpec, places: Places) -> None:
        self.table = table
        self.spec = spec
        self.places = places
        self.dialect = spec.dialect
        names = [column.name for column in table.columns]
        self.hidden = places.hidden_columns(table.unprefixed, names)
        self.columns = [column for column in table.columns if column.name not in self.hidden]
        self._masks = MaskWriter(places, spec.dialect)
        self._keys = key_columns(names)
        # By its columns and not its name, so that a backup copy of the table is covered too.
        self._holds_posts = _POST_COLUMNS.issubset(names)
        self._holds_comments = table.unprefixed == "comments" and "comment_type" in names

    def sql(
        self, wanted: Collection[str] | None = None, slugs: Collection[str] = (), *, revisions: bool = True
    ) -> str:
        """`wanted` names, in lower case, the only columns that the statement can refer to.

        `slugs` are the only ones that it asks for. Behind their mask, no index would find them.
        Without `revisions`, their parents are not looked up, and their text is withheld.
        """
        columns = [c for c in self.columns if wanted is None or c.name.lower() in wanted]
        selected = ", ".join(
            f"{self._cell(column, revisions)} AS {self._quote(column.name)}" for column in columns
        )
        sql = f"SELECT {selected or '1 AS phpclaw_row'} FROM {self._source(columns, revisions)}"
        if self.table.shared:
            # The limit keeps the user's conditions from being tried on a row before ours has removed it.
            sql += f" WHERE {self._belongs_to_blog()} {_NO_LIMIT[self.dialect]}"
        elif slugs and self._holds_posts and self.dialect == "mysql" and WITHHELD not in slugs:
            sql += f" WHERE t.post_name IN ({', '.join(literal(slug, self.dialect) for slug in slugs)})"
        return sql

    def decider(self, column: ColumnInfo) -> str | None:
        """The column, a key or a post type, on which this one's place depends."""
        if self._is_comment_text(column):
            return "comment_type"
        return "post_type" if self.is_post_text(column) else self._keys.get(column.name)

    def withheld_sql(self, column: ColumnInfo, names: Collection[str]) -> str:
        """A query with a row if a cell is withheld: any, or one whose `decider` is among `names`."""
        mask = self.mask(column)
        tests = [self._belongs_to_blog()] if self.table.shared else []
        if names and (decider := self.decider(column)):
            listed = ", ".join(literal(name, self.dialect) for name in names)
            tests.append(f"{self._text(decider)} IN ({listed})")
        if self.is_post_text(column) and column.name not in POST_BODY:
            # With this an index finds the few rows. A revision's title goes by its parent's.
            listed = ", ".join(
                literal(name, self.dialect) for name in (*self.places.content_types, "revision")
            )
            tests.append(f"t.post_type NOT IN ({listed})")
        tests.append(mask.applies if mask else "1 = 0")
        return f"SELECT 1 FROM {self._source([column])} WHERE {' AND '.join(tests)} LIMIT 1"

    def mask(self, column: ColumnInfo, revisions: bool = True) -> Mask | None:
        table, name, kind = self.table.unprefixed, column.name, column.type.lower()
        cell = self._text(name)
        if _BINARY_TYPE.search(kind):
            return Mask("NULL", [(f"t.{self._quote(name)} IS NOT NULL", False)], self.dialect)
        if key := "COALESCE(f.name, '')" if self._is_field_value(column) else self._key_of(name):
            return self._masks.keyed(cell, key, table, name, is_text=column.is_text)
        if self._is_comment_text(column):
            return self._masks.comment_text(cell, "t.comment_type")
        if self.is_post_text(column):
            return self._masks.post_text(name, "t", "parent" if revisions else None)
        if not column.is_text or self.places.column(table, name) is Place.CONTENT:
            return None
        return self._masks.unknown(cell)

    def is_post_text(self, column: ColumnInfo) -> bool:
        return self._holds_posts and column.name in POST_TEXT

    def _is_comment_text(self, column: ColumnInfo) -> bool:
        return self._holds_comments and column.name == "comment_content"

    def _cell(self, column: ColumnInfo, revisions: bool) -> str:
        mask = self.mask(column, revisions)
        return mask.value if mask else f"t.{self._quote(column.name)}"

    def _source(self, columns: Collection[ColumnInfo], revisions: bool = True) -> str:
        table = self._quote(self.table.name)
        if revisions and any(map(self.is_post_text, columns)):
            parent = f"t.post_type = 'revision' AND parent.{self._quote('ID')} = t.post_parent"
            return f"{table} AS t LEFT JOIN {table} AS parent ON {parent}"
        if any(map(self._is_field_value, columns)):
            return (
                f"{table} AS t LEFT JOIN {self._quote(self.spec.prefix + 'fields')} AS f ON f.id = t.field_id"
            )
        return f"{table} AS t"

    def _is_field_value(self, column: ColumnInfo) -> bool:
        return (self.spec.kind, self.table.unprefixed, column.name) == ("joomla", "fields_values", "value")

    def _key_of(self, name: str) -> str | None:
        return self._text(self._keys[name]) if name in self._keys else None

    def _text(self, name: str) -> str:
        cell = f"t.{self._quote(name)}"
        return f"CAST({cell} AS TEXT)" if self.dialect == "postgresql" else cell

    def _belongs_to_blog(self) -> str:
        base, own = self.spec.prefix, self.spec.blog_prefix
        is_meta = self.table.unprefixed == "usermeta"
        roles = literal(own + "capabilities", self.dialect)
        member = (
            f"t.{self._quote('user_id' if is_meta else 'ID')} IN (SELECT user_id FROM "
            f"{self._quote(base + 'usermeta')} WHERE meta_key = {roles})"
        )
        if not is_meta:
            return member

        def opens(pattern: str) -> str:
            return self._masks.matches("LOWER(t.meta_key)", f"^{pattern.lower()}")

        # A member's roles and settings on each blog are under that blog's prefix.
        other_blog = opens(f"{base}[0-9]+_") if own == base else f"({opens(base)} AND NOT {opens(own)})"
        return f"{member} AND NOT {other_blog}"

    def _quote(self, name: str) -> str:
        return quote(name, self.dialect)
