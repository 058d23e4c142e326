"""Declare a site's tables once, for every prefix. The reader fills the prefix in as a query runs."""

from sqlalchemy import TableClause, column, table

PREFIX = "{prefix}"
BASE_PREFIX = "{base_prefix}"


def site_table(name: str, columns: str, *, shared: bool = False) -> TableClause:
    """`columns` is space-separated. A shared table belongs to a whole WordPress network."""
    return table((BASE_PREFIX if shared else PREFIX) + name, *map(column, columns.split()))
