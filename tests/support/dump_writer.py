"""Keeps what the demo's generator writes, to be loaded into MariaDB, MySQL, PostgreSQL or a snapshot."""

from collections import Counter
from datetime import UTC, datetime

import sqlalchemy as sa
from pymysql.converters import escape_item
from sqlalchemy.dialects import mysql

from phpclaw_admin.demo.writer import SiteWriter


class DumpWriter(SiteWriter):
    """Connects to nothing. `written` holds each table's rows, which may be changed before `dump`."""

    def __init__(self, prefix):
        self.prefix, self.specs, self.written, self._last_ids = prefix, {}, {}, Counter()

    def create(self, *specs):
        for spec in specs:
            self.specs[spec.name], self.written[spec.name] = spec, []

    def add(self, spec, /, **values):
        first = next(iter(spec.fields))
        if not spec.primary and first not in values:
            values[first] = self.next_id(spec)
        self.written[spec.name].append(values)
        return 0 if spec.primary else values[first]

    def rows(self, table):
        defaults = {name: field.default for name, field in self.specs[table].fields.items()}
        return [defaults | row for row in self.written[table]]

    def dump(self, dialect):
        is_mysql = dialect == "mysql"
        create, cell = (_mysql_table, _mysql_cell) if is_mysql else (_postgresql_table, _postgresql_cell)
        script = ["SET NAMES utf8mb4", "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'"] if is_mysql else []
        for name, spec in self.specs.items():
            script.append(create(self.prefix + name, spec))
            every = self.rows(name)
            for rows in (every[start : start + 500] for start in range(0, len(every), 500)):
                values = ",".join(f"({','.join(map(cell, row.values()))})" for row in rows)
                script.append(f"INSERT INTO {self.prefix}{name} VALUES {values}")
        end = f"-- Dump completed on {datetime.now(UTC):%Y-%m-%d %H:%M:%S}\n"
        return ("".join(f"{statement};\n" for statement in script) + end).encode()


def _primary(spec):
    return spec.primary.split() or list(spec.fields)[:1]


def _mysql_cell(value):
    if hasattr(value, "tzinfo"):
        value = value.replace(microsecond=0)
    return escape_item(value, "utf8mb4")


def _mysql_table(table, spec):
    lines = []
    for name, field in spec.fields.items():
        line = f"`{name}` {field.type.compile(mysql.dialect())}"
        if not spec.primary and not lines:
            line += " NOT NULL AUTO_INCREMENT"
        elif field.default is not None and "TEXT" not in line:
            line += f" NOT NULL DEFAULT {_mysql_cell(field.default)}"
        lines.append(line)
    lines.append(f"PRIMARY KEY ({', '.join(_primary(spec))})")
    for name, columns in spec.keys.items():
        lines.append(f"{'UNIQUE ' * (name in spec.unique)}KEY `{name}` ({', '.join(columns.split())})")
    options = "ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_520_ci"
    return f"CREATE TABLE `{table}` (\n  " + ",\n  ".join(lines) + f"\n) {options}"


def _postgresql_cell(value):
    if hasattr(value, "tzinfo"):
        value = f"{value:%Y-%m-%d %H:%M:%S}"
    return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"


def _postgresql_table(table, spec):
    def kind(column):
        if isinstance(column, sa.String):
            return f"varchar({column.length})" if column.length else "text"
        return "timestamp" if isinstance(column, sa.DateTime) else "integer"

    columns = ", ".join(f'"{name}" {kind(field.type)}' for name, field in spec.fields.items())
    return f"CREATE TABLE {table} ({columns}, PRIMARY KEY ({', '.join(_primary(spec))}))"
