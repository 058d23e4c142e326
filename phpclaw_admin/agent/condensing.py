"""Fit an all-sites result to a model's size limit while still naming every site.

Each site keeps its envelope if there is room. Otherwise the sites become one table of their most telling
values, under shared column names, and each site's rows are added as far as the room allows.
"""

from collections.abc import Iterator
from typing import Any

from phpclaw_admin.tools.fitting import fit
from phpclaw_admin.tools.results import JsonObject, json_size

#: With less than this each, a site's envelope would hold hardly a row.
_USEFUL_SHARE = 1000
_MAX_TEXT = 80
_LONGEST_NAME = 30
_MAX_ITEMS = 12
#: Rows with one of these mean the same on every site, so they are lined up by it and not by position.
_LABELS = ("check", "label")
_MEANINGFUL_META = ("currency", "total", "snapshot_date", "date_from", "date_to")
_CONDENSED = {
    "code": "CONDENSED",
    "message": "Each site lists its values in the order of columns. Details are left out: the user sees "
    "them in full. A site under unavailable is unknown, not zero.",
}


def condense(envelope: JsonObject, max_bytes: int) -> JsonObject:
    if json_size(envelope) <= max_bytes:
        return envelope
    sites: dict[str, JsonObject] = envelope["data"]["sites"]
    share = (max_bytes - json_size(envelope | {"data": {"sites": dict.fromkeys(sites)}})) // len(sites)
    if share >= _USEFUL_SHARE:
        fitted = {name: fit(site, share) for name, site in sites.items()}
        if all(fitted[name]["success"] == site["success"] for name, site in sites.items()):
            return envelope | {"data": {"sites": fitted}}
    return _as_table(sites, max_bytes)


def _as_table(sites: dict[str, JsonObject], max_bytes: int) -> JsonObject:
    values = {name: dict(_values_of(site)) for name, site in sites.items() if site["success"]}
    unavailable: dict[str, list[str]] = {}
    for name, site in sites.items():
        if not site["success"]:
            unavailable.setdefault(site["error"]["code"], []).append(name)
    reasons = [
        {"code": code, "message": f"{names[0]}: {sites[names[0]]['error']['message']}"[: 2 * _MAX_TEXT]}
        for code, names in unavailable.items()
    ]
    columns: list[str] = []
    shared: JsonObject = {}
    rows: dict[str, list[Any]] = {name: [] for name in values}
    data = {"same_on_every_site": shared, "columns": columns, "sites": rows, "unavailable": unavailable}
    meta = {"mode": "all_sites", "count": len(sites), "truncated": True}
    table = {"success": True, "data": data, "meta": meta, "warnings": [_CONDENSED, *reasons]}
    room = max_bytes - json_size(table)
    for column in _most_telling_first(values):
        cells = [site.get(column) for site in values.values()]
        alike = all(cell == cells[0] for cell in cells)
        cost = json_size([column, *(cells[:1] if alike else cells)])
        if cost > room:
            continue
        room -= cost
        if alike:
            shared[column] = cells[0]
        else:
            columns.append(column)
            for row, cell in zip(rows.values(), cells, strict=True):
                row.append(cell)
    return table


def _most_telling_first(values: dict[str, JsonObject]) -> list[str]:
    """Sentences come last, as figures say more for their size. Shallow values come first."""
    wordy: dict[str, bool] = {}
    for site in values.values():
        for column, cell in site.items():
            wordy[column] = wordy.get(column, False) or (isinstance(cell, str) and len(cell) > _LONGEST_NAME)
    return sorted(wordy, key=lambda column: (wordy[column], column.count(".")))


def _values_of(envelope: JsonObject) -> Iterator[tuple[str, Any]]:
    meta = envelope["meta"]
    yield from ((key, meta[key]) for key in _MEANINGFUL_META if key in meta)
    yield from _flatten(envelope["data"], "")


def _flatten(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            if not (key in _LABELS and path.endswith(f".{item}")):
                yield from _flatten(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        yield f"{path}#count", len(value)
        for index, item in enumerate(value[:_MAX_ITEMS]):
            label = next((item[key] for key in _LABELS if isinstance(item, dict) and key in item), index)
            yield from _flatten(item, f"{path}.{label}")
    else:
        yield path, value[:_MAX_TEXT] if isinstance(value, str) else value
