"""Daily totals are also kept summed over users and over sites, so that a report reads few rows."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection

from phpclaw_admin.store.database import upsert

#: As a daily total's owner or site: the sum over all of them.
SUBTOTAL = ""
_EVERYONE = {"owner": SUBTOTAL, "owner_name": ""}
_EVERY_SITE = {"site": SUBTOTAL}


def add_to_totals(
    connection: Connection, table: Any, row: Mapping[str, Any], *, add: tuple[str, ...]
) -> None:
    """Increase the `add` columns of the row, and of its three subtotals."""
    # The grand total is first: its lock makes writers queue, where another order could deadlock.
    for summed_over in (_EVERYONE | _EVERY_SITE, _EVERYONE, _EVERY_SITE, {}):
        upsert(connection, table, {**row, **summed_over}, add=add)
