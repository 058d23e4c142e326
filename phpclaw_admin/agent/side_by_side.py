"""An all-sites result as one table: a row for each site, with its warnings and its most telling values."""

from collections.abc import Iterator, Mapping
from typing import Any

from phpclaw_admin.tools.results import PLAIN, Field, JsonObject, Shape, json_size
from phpclaw_admin.tools.shortening import CUT, series_summary

_MAX_TEXT, _LONGEST_NAME, _MAX_ROWS = 80, 30, 12
_MEANINGFUL_META = ("currency", "total", "has_more", "snapshot_date", "date_from", "date_to")
_ROOM_FOR_NOTICE = 400

#: A column's name, a site's value in it, and whether it is a detail.
Cell = tuple[str, Any, bool]


def side_by_side(envelope: JsonObject, max_bytes: int, shapes: Mapping[str, Shape | None]) -> JsonObject:
    """The values always get half of `max_bytes`, so many warnings can take the result past it."""
    sites: dict[str, JsonObject] = envelope["data"]["sites"]
    answered = {name: site for name, site in sites.items() if site["success"]}
    unavailable: dict[str, list[str]] = {}
    for name, site in sites.items():
        if not site["success"]:
            unavailable.setdefault(site["error"]["code"], []).append(name)
    codes = {
        name: list(dict.fromkeys(each["code"] for each in site["warnings"]))
        for name, site in answered.items()
    }
    columns = ["warnings"] if any(codes.values()) else []
    rows: dict[str, list[Any]] = {name: [own] if columns else [] for name, own in codes.items()}
    shared: JsonObject = {}
    table: JsonObject = envelope | {
        "data": {"same_on_every_site": shared, "columns": columns, "sites": rows, "unavailable": unavailable},
        "meta": envelope["meta"] | {"truncated": True},
        "warnings": [*envelope["warnings"], *_warnings_of(sites)],
    }
    room = max(max_bytes - json_size(table) - _ROOM_FOR_NOTICE, max_bytes // 2)
    cells = {name: list(_cells_of(site, shapes.get(name))) for name, site in answered.items()}
    values = [{column: value for column, value, _ in own} for own in cells.values()]
    left_out = []
    for column in _most_telling_first([cell for own in cells.values() for cell in own]):
        found = [own.get(column) for own in values]
        is_alike = all(value == found[0] for value in found)
        if (cost := json_size([column, *(found[:1] if is_alike else found)])) > room:
            left_out.append(column)
        elif is_alike:
            room, shared[column] = room - cost, found[0]
        else:
            room -= cost
            columns.append(column)
            for row, value in zip(rows.values(), found, strict=True):
                row.append(value)
    examples = f", such as {', '.join(left_out[:3])[:120]}" if left_out else ""
    message = (
        f"Each site lists its values in the order of columns. Left out: rows past a table's {_MAX_ROWS}th, "
        f"and {len(left_out)} more values{examples}. Send site for one site in full. "
        "A site under unavailable is unknown, not zero."
    )
    table["warnings"].append({"code": "CONDENSED", "message": message})
    return table


def _warnings_of(sites: Mapping[str, JsonObject]) -> Iterator[JsonObject]:
    """Each failure and warning once, with the sites that it is about."""
    about: dict[tuple[str, str], dict[str, None]] = {}
    for name, site in sites.items():
        for each in [*([] if site["success"] else [site["error"]]), *site["warnings"]]:
            about.setdefault((each["code"], each["message"]), {})[name] = None
    for (code, message), names in about.items():
        yield {"code": code, "message": message, "sites": "all" if len(names) == len(sites) else list(names)}


def _most_telling_first(cells: list[Cell]) -> list[str]:
    """Shallow values come first. Sentences come last, as figures say more for their size."""
    ranks: dict[str, tuple[bool, bool, int]] = {}
    for column, value, is_detail in cells:
        rank = isinstance(value, str) and len(value) > _LONGEST_NAME, is_detail, column.count(".")
        ranks[column] = max(rank, ranks.get(column, rank))
    return sorted(ranks, key=ranks.__getitem__)


def _cells_of(envelope: JsonObject, shape: Shape | None) -> Iterator[Cell]:
    meta, data = envelope["meta"], envelope["data"]

    def flatten(value: Any, path: str, field: Field, is_detail: bool) -> Iterator[Cell]:
        is_detail = is_detail or field.hidden or field.minor
        if isinstance(value, dict):
            for key, item in value.items():
                yield from flatten(item, f"{path}.{key}" if path else key, field.part(key), is_detail)
        elif isinstance(value, list):
            yield f"{path}#rows", len(value), is_detail
            whole = meta.get("whole_series", {}).get(path) or series_summary(value, field, data)
            for place, summary in enumerate(whole):
                for key in ("currency", "of", "total", "highest", "lowest"):
                    if part := summary.get(key):
                        yield (
                            f"{path}#{key}{place or ''}",
                            [*part.values()] if isinstance(part, dict) else part,
                            False,
                        )
            # A date or a state means the same on every site, so rows named by one are lined up by it.
            by = [name for name in field.by if field.part(name).type in ("date", "state")]
            labels = [".".join(str(row.get(name)) for name in by) for row in value if isinstance(row, dict)]
            is_named = bool(by) and len(set(labels)) == len(value)
            for place, row in enumerate(value[:_MAX_ROWS]):
                rest = {key: cell for key, cell in row.items() if key not in by} if is_named else row
                yield from flatten(rest, f"{path}.{labels[place] if is_named else place}", field, is_detail)
        else:
            is_long = isinstance(value, str) and len(value) > _MAX_TEXT
            yield path, value[:_MAX_TEXT] + CUT if is_long else value, is_detail

    yield from ((key, meta[key], False) for key in _MEANINGFUL_META if key in meta)
    yield from flatten(data, "", shape.root if shape else PLAIN, False)
