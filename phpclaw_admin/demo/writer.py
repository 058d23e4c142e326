"""Stream generated rows into a new database, in batches, so that memory stays flat at any size."""

from collections import Counter
from datetime import datetime
from decimal import Decimal
from typing import Self

from sqlalchemy import NullPool, Table, create_engine, make_url

from phpclaw_admin.demo.schema import TableSpec

BATCH_ROWS = 2000


class SiteWriter:
    """`url` is `sqlite:///` or `mysql://`. Leaving the `with` block adds the indexes and commits."""

    def __init__(self, url: str, prefix: str) -> None:
        self.url = url
        self.prefix = prefix
        self._tables: dict[TableSpec, Table] = {}
        self._batches: dict[TableSpec, list[tuple[object, ...]]] = {}
        self._defaults: dict[TableSpec, dict[str, object]] = {}
        self._last_ids: Counter[TableSpec] = Counter()

    def __enter__(self) -> Self:
        url = make_url(self.url)
        self._is_mysql = url.drivername == "mysql"
        if self._is_mysql:
            url = url.set(drivername="mysql+pymysql")
        self._connection = create_engine(url, poolclass=NullPool).connect()
        # WordPress relaxes the mode too, for its zero dates.
        self._connection.exec_driver_sql(
            "SET sql_mode = ''" if self._is_mysql else "PRAGMA synchronous = OFF"
        )
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        with self._connection as connection:
            if failure is None:
                for spec, table in self._tables.items():
                    self._flush(spec)
                    for index in spec.indexes(table, connection.dialect.name):
                        index.create(connection)
                connection.commit()

    def create(self, *specs: TableSpec) -> None:
        for spec in specs:
            self._tables[spec] = spec.to_table(self.prefix)
            self._tables[spec].create(self._connection)
            self._batches[spec] = []
            self._defaults[spec] = {name: item.default for name, item in spec.fields.items()}

    def next_id(self, spec: TableSpec) -> int:
        """Reserve a value of the first column, for a row that others must refer to before it is added."""
        self._last_ids[spec] += 1
        return self._last_ids[spec]

    def add(self, spec: TableSpec, /, **values: object) -> int:
        """Queue a row and return its id: the next one unless given, or 0 where `primary` is declared."""
        row_id: object = 0
        if not spec.primary:
            first = next(iter(spec.fields))
            row_id = values[first] if first in values else values.setdefault(first, self.next_id(spec))
        row = self._defaults[spec] | values
        if len(row) != len(spec.fields):
            raise KeyError(f"{spec.name} has no column {', '.join(row.keys() - spec.fields.keys())}")
        batch = self._batches[spec]
        batch.append(tuple(map(_stored, row.values())))
        if len(batch) >= BATCH_ROWS:
            self._flush(spec)
        return row_id if isinstance(row_id, int) else 0

    def _flush(self, spec: TableSpec) -> None:
        if batch := self._batches[spec]:
            # Typed inserts would refuse zero dates, and take several times as long.
            marks = ", ".join(["%s" if self._is_mysql else "?"] * len(spec.fields))
            self._connection.exec_driver_sql(
                f"INSERT INTO `{self.prefix}{spec.name}` VALUES ({marks})", batch
            )
            self._connection.commit()
            self._batches[spec] = []


def _stored(value: object) -> object:
    if isinstance(value, datetime):
        return value.replace(tzinfo=None).isoformat(" ", "seconds")
    return str(value) if isinstance(value, Decimal) else value
