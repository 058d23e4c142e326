"""Schema mode: what a model must know to write a correct query, within what it is sent of a result."""

from collections.abc import Sequence

from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.sqlguard.readable import ReadableTables
from phpclaw_admin.sites.sqlguard.views import TableView
from phpclaw_admin.tools.results import JsonObject, json_size

_BUDGET_BYTES = 8500
_DIALECT_ADVICE = {
    "mysql": "Write MariaDB/MySQL SQL.",
    "postgresql": 'Write PostgreSQL SQL. Put mixed-case names in double quotes, as in "registerDate".',
    "sqlite": "Write SQLite SQL: strftime('%Y-%m', d) and date('now', '-7 days'), not DATE_FORMAT or NOW.",
}


def describe_tables(db: SiteReader, asked: Sequence[str] | None, main_tables: Sequence[str]) -> JsonObject:
    readable = ReadableTables(db)
    data: JsonObject = {"dialect": db.dialect, "prefix": db.prefix}
    advice = _DIALECT_ADVICE[db.dialect]
    if asked:
        names = (name.replace("{prefix}", db.prefix).replace("#__", db.prefix) for name in asked)
        views = (readable.view(db.prefix + name if db.prefix + name in readable else name) for name in names)
        return data | {"advice": advice, "tables": [_in_detail(view) for view in views]}
    advice += " Send table=[names] with schema for any table's columns and types."
    ranks = {name: rank for rank, name in enumerate(main_tables)}
    ranked = sorted(
        readable.views,
        key=lambda view: (not view.table.row_estimate, ranks.get(view.table.unprefixed, len(ranks))),
    )
    tables = [_in_brief(view) for view in ranked]
    room = _BUDGET_BYTES - json_size(tables)
    for view, entry in zip(ranked, tables, strict=True):
        columns = [column.name for column in view.columns]
        if (size := json_size({"columns": columns})) <= room:
            entry["columns"] = columns
            room -= size
    return data | {"advice": advice, "blocked_tables": readable.blocked, "tables": tables}


def _in_brief(view: TableView) -> JsonObject:
    table = view.table
    # A shared table's size would count other blogs' users.
    return {"table": table.name, "rows": None if table.shared else table.row_estimate, "engine": table.engine}


def _in_detail(view: TableView) -> JsonObject:
    return _in_brief(view) | {
        "columns": [column.name for column in view.columns],
        "types": [column.type for column in view.columns],
        "hidden_columns": view.hidden,
    }
