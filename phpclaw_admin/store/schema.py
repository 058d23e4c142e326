"""The store's tables as any revision left them, for work that cannot rely on today's models."""

import re
import tempfile
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, MetaData, Table, event, inspect, text

from phpclaw_admin.store.database import migrate, opened
from phpclaw_admin.store.home import Home
from phpclaw_admin.store.models import User


def tables_at(revision: str) -> list[Table]:
    """Parents first. They are read from a new store, so that no other table is mistaken for ours."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Home(Path(folder))
        with opened(URL.create("sqlite", database=str(scratch.store_file))) as engine:
            migrate(engine, scratch, revision)
            return tables_in(engine)


def tables_in(engine: Engine) -> list[Table]:
    metadata = MetaData()

    @event.listens_for(metadata, "column_reflect")
    def for_any_database(inspector: Any, table: Table, column: dict[str, Any]) -> None:
        column["type"] = column["type"].as_generic()

    metadata.reflect(engine, only=lambda name, _: name != "alembic_version")
    return metadata.sorted_tables


def counted_tables(store: Connection | Engine) -> list[str]:
    """Those of its tables whose ids are never given out twice, since history names a thing by one."""
    tables, present = User.metadata.tables.values(), inspect(store).get_table_names()
    return [each.name for each in tables if each.kwargs.get("sqlite_autoincrement") and each.name in present]


def read_counters(connection: Connection) -> dict[str, int]:
    """The last id that each counted table gave out. Its row may be gone."""
    return {table: _last_id(connection, table) for table in counted_tables(connection)}


def raise_counters(engine: Engine, counters: dict[str, int]) -> None:
    """Later rows get higher ids than these. A counter is never lowered."""
    with engine.begin() as connection:
        for table, last in counters.items():
            if last <= _last_id(connection, table):
                continue
            if connection.dialect.name == "postgresql":
                _continue_sequence(connection, table, last)
            elif connection.dialect.name == "mysql":
                connection.exec_driver_sql(f"ALTER TABLE {table} AUTO_INCREMENT = {last + 1:d}")
            else:
                connection.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
                connection.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, last))


def follow_inserted_ids(connection: Connection, table: Table) -> None:
    """PostgreSQL alone does not count on from an id that it was given."""
    if connection.dialect.name == "postgresql" and table.autoincrement_column is not None:
        highest = connection.scalar(text(f"SELECT max(id) FROM {table.name}")) or 0
        if highest > _last_id(connection, table.name):
            _continue_sequence(connection, table.name, highest)


def _continue_sequence(connection: Connection, table: str, last: int) -> None:
    statement = text("SELECT setval(pg_get_serial_sequence(:table, 'id'), :last)")
    connection.execute(statement, {"table": table, "last": last})


def _last_id(connection: Connection, table: str) -> int:
    if connection.dialect.name == "mysql":
        # MySQL's information_schema may be a day behind.
        definition = connection.exec_driver_sql(f"SHOW CREATE TABLE {table}").one()[1]
        following = re.search(r" AUTO_INCREMENT=(\d+)", definition)
        return int(following[1]) - 1 if following else 0
    query = {
        "postgresql": "SELECT pg_sequence_last_value(CAST(pg_get_serial_sequence(:table, 'id') AS regclass))",
        "sqlite": "SELECT seq FROM sqlite_sequence WHERE name = :table",
    }
    return int(connection.scalar(text(query[connection.dialect.name]), {"table": table}) or 0)
