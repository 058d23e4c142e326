"""The totals of a list's columns. Amounts in different currencies are never added."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from phpclaw_admin.tools.results import CURRENCY, N_, Field, Fields, JsonObject, Result, group, table

Row = Mapping[str, Any]
#: Past this many rows, adding up would burden the site for a figure that nobody asked for.
MOST_ROWS_TOTALLED = 50_000


def add_up(rows: Iterable[Row], names: Collection[str], currency: str | None) -> list[Row]:
    """One row for each currency. A column with an unknown value has no total."""
    sums: dict[Any, JsonObject] = {}
    for row in rows:
        code = row[currency] if currency else None
        own = sums.setdefault(code, dict.fromkeys(names, 0) | ({currency: code} if currency else {}))
        for name in names:
            own[name] = None if None in (own[name], row[name]) else own[name] + Decimal(str(row[name] or 0))
    return list(sums.values())


def add_totals(result: Result, sums: Sequence[Row], types: Fields, page: Sequence[Row]) -> None:
    def shown(name: str, value: Any) -> Any:
        kind = types.get(name, CURRENCY).type
        if kind == "currency":
            return value
        # A database may add in binary fractions.
        exact = round(Decimal(str(value)), 6).normalize()
        if kind != "money":
            return int(exact) if exact == int(exact) else float(exact)
        places = max(
            len(str(each).partition(".")[2]) for each in (f"{exact:f}", *(r.get(name) for r in page))
        )
        return f"{exact:.{places}f}"

    rows = [{name: shown(name, value) for name, value in row.items() if value is not None} for row in sums]
    if not any(name in types and types[name].type != "currency" for row in rows for name in row):
        result.definitions.append("The columns are not added up: there are too many rows, or unknown values.")
        return
    result.data |= {"totals": rows[0]} if len(rows) == 1 else {"totals_by_currency": rows}
    result.definitions.append("Totals are of all matching rows, whether or not they are shown.")


def totals_fields(types: Fields) -> dict[str, Field]:
    by = next((name for name, kind in types.items() if kind.type == "currency"), "currency")
    return {
        "totals": group({by: CURRENCY(hidden=True), **types}, N_("All matching rows")),
        "totals_by_currency": table({**types, by: CURRENCY}, N_("All matching rows, by currency"), by=by),
    }
