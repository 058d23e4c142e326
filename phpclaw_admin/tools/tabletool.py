"""A list tool whose rows are one SELECT, built from its declared columns, filters and sort keys."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, func

from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.listing import Column, ListTool, Page, Query, Row, Sql
from phpclaw_admin.tools.params import Arguments

AnySelect = Select[*tuple[Any, ...]]


class TableTool(ListTool):
    @abstractmethod
    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        """The tables and fixed conditions. What it selects is in every row that a `Column.load` sees."""

    @abstractmethod
    def ordering(self, arguments: Arguments, context: ToolContext) -> Sequence[ColumnElement[Any]]:
        """End with a unique key, so that paging visits each row once."""

    def matching(
        self, arguments: Arguments, context: ToolContext, *, without: Sequence[str] = ()
    ) -> Select[Any]:
        conditions = (
            item.where(arguments[item.param.name], context)
            for item in self.filters
            if item.where and item.param.name not in without and arguments[item.param.name] is not None
        )
        return self.source(arguments, context).where(*(c for c in conditions if c is not None))

    def fetch(self, query: Query, context: ToolContext) -> Page:
        matching = self.matching(query.arguments, context)
        selected = (resolve(c.sql, context).label(_label(c)) for c in query.columns if c.sql is not None)
        ordered = matching.add_columns(*selected).order_by(*self.ordering(query.arguments, context))
        found = context.db.rows(ordered.limit(query.limit).offset(query.offset))
        is_last_page = len(found) < query.limit and (bool(found) or not query.offset)
        total = query.offset + len(found) if is_last_page else count_rows(matching, context)
        values = {column.name: _values(column, found, context) for column in query.columns}
        rows = [{**row, **{name: values[name][i] for name in values}} for i, row in enumerate(found)]
        return Page(rows, total)


def count_rows(statement: AnySelect, context: ToolContext) -> int:
    return int(context.db.scalar(statement.with_only_columns(func.count(), maintain_column_froms=True)))


def count_by(statement: AnySelect, key: ColumnElement[Any], context: ToolContext) -> dict[Any, int]:
    counted = statement.with_only_columns(
        key.label("value"), func.count().label("found"), maintain_column_froms=True
    )
    return {row["value"]: row["found"] for row in context.db.rows(counted.group_by(key))}


def resolve(sql: Sql, context: ToolContext) -> ColumnElement[Any]:
    return sql if isinstance(sql, ColumnElement) else sql(context)


def directed(direction: str, *keys: ColumnElement[Any]) -> list[ColumnElement[Any]]:
    return [key.asc() if direction == "ASC" else key.desc() for key in keys]


def _label(column: Column) -> str:
    return f"out_{column.name}"


def _values(column: Column, found: Sequence[Row], context: ToolContext) -> Sequence[Any]:
    if not found:
        return []
    values = column.load(found, context) if column.load else [row[_label(column)] for row in found]
    return [column.show(value) for value in values] if column.show else values
