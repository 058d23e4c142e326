"""Declare a CMS's tables once, to be created under any prefix in SQLite or MariaDB."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql
from sqlalchemy.types import TypeEngine

ZERO_DATE = "0000-00-00 00:00:00"
_KEY_PART = re.compile(r"(\w+)(?:\((\d+)\))?")


@dataclass(frozen=True)
class Field:
    type: TypeEngine[Any]
    #: For a row that leaves the column out. None also makes the column nullable.
    default: object = None


def varchar(length: int, default: str | None = "") -> Field:
    return Field(sa.String(length).with_variant(sa.String(length, collation="NOCASE"), "sqlite"), default)


def longtext(default: str | None = "") -> Field:
    return Field(sa.Text(collation="NOCASE").with_variant(mysql.LONGTEXT(), "mysql"), default)


def integer(default: int | None = 0) -> Field:
    return Field(sa.Integer(), default)


def bigint(default: int | None = 0) -> Field:
    return Field(sa.Integer().with_variant(mysql.BIGINT(unsigned=True), "mysql"), default)


def moment(default: str | None = ZERO_DATE) -> Field:
    return Field(sa.DateTime(), default)


@dataclass(frozen=True, eq=False)
class TableSpec:
    name: str
    fields: Mapping[str, Field]
    #: Space-separated columns. The default is the first column, which the writer numbers.
    primary: str = ""
    #: By name: space-separated columns, each with an optional MariaDB prefix length, as `slug(191)`.
    keys: Mapping[str, str] = field(default_factory=dict)
    #: The names of the keys that are unique.
    unique: Sequence[str] = ()

    def to_table(self, prefix: str) -> sa.Table:
        """The table without its secondary keys, which are quicker to add after the rows."""
        primary = self.primary.split() or list(self.fields)[:1]
        columns = (
            sa.Column(name, item.type, nullable=item.default is None and name not in primary)
            for name, item in self.fields.items()
        )
        key = sa.PrimaryKeyConstraint(*primary)
        return sa.Table(prefix + self.name, sa.MetaData(), *columns, key, mysql_charset="utf8mb4")

    def indexes(self, table: sa.Table, dialect: str) -> list[sa.Index]:
        indexes = []
        for name, definition in self.keys.items():
            parts = _KEY_PART.findall(definition)
            indexes.append(
                sa.Index(
                    # Only MariaDB gives each table its own set of index names.
                    name if dialect == "mysql" else f"{table.name}__{name}",
                    *(table.c[column] for column, _ in parts),
                    unique=name in self.unique,
                    mysql_length={column: int(length) for column, length in parts if length},
                )
            )
        return indexes
