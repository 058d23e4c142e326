"""Make one site's envelope smaller. Only data goes, never a warning, and the envelope says what it lost."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import accumulate
from typing import Any

from phpclaw_admin.tools.cleaning import map_strings
from phpclaw_admin.tools.results import PLAIN, Field, JsonObject, Outcome, Shape, ToolError, json_size

#: The bytes that a value takes in the form in which it will be sent.
Size = Callable[[Any], int]
Path = tuple[str, ...]

CUT = "…[cut]"
_SHORTEST_TEXT = 100
#: An object with more entries than this is rows by another name.
_MOST_KEYS = 40
_ADDABLE = ("money", "count", "quantity", "bytes")


def fit_outcome(outcome: Outcome, max_bytes: int) -> Outcome:
    shape = outcome.evidence[0].shape if outcome.evidence else None
    return Outcome(fit(outcome.envelope, max_bytes, shape), outcome.evidence)


def fit(envelope: JsonObject, max_bytes: int, shape: Shape | None = None) -> JsonObject:
    """For people and programs: leave out whole rows, or else refuse."""
    if json_size(envelope) <= max_bytes:
        return envelope
    fitted, _ = _with_fewer_rows(envelope, max_bytes, _root(shape), json_size)
    if json_size(fitted) <= max_bytes:
        return fitted
    refusal = ToolError(
        "OUTPUT_TOO_LARGE", f"The result is over {max_bytes:,} bytes. Ask for less at a time."
    )
    return refusal.envelope() | {"warnings": envelope["warnings"]}


def shorten(envelope: JsonObject, max_bytes: int, shape: Shape | None, size: Size) -> JsonObject:
    """For a model. A series loses columns first; then rows go, then the ends of texts, then whole parts.

    Data always gets half of `max_bytes`, so many warnings can take the result past it.
    """
    if size(envelope) <= max_bytes:
        return envelope
    frame = {key: value for key, value in envelope.items() if key not in ("data", "error")}
    root, room = _root(shape), max(max_bytes, size(frame) + max_bytes // 2)
    narrowed = _with_narrow_series(envelope, room, root, size)
    fitted, is_emptied = _with_fewer_rows(narrowed, room, root, size)
    longest = room // 2
    while (is_emptied or size(fitted) > room) and longest >= _SHORTEST_TEXT:
        if (clipped := _with_texts_cut(narrowed, longest)) is not narrowed:
            fitted, is_emptied = _with_fewer_rows(clipped, room, root, size)
        longest = longest * 3 // 4
    return _with_fewer_parts(fitted, room, root, size)


def series_summary(rows: list[Any], field: Field, data: JsonObject) -> list[JsonObject]:
    """The total, highest and lowest of a series, in each of its currencies. Nothing for any other table."""
    if not (measure := _measure_of(field)):
        return []
    unit = [name for name, column in field.fields.items() if column.type == "currency"][:1]
    by_currency: dict[Any, list[JsonObject]] = {}
    for row in rows:
        if isinstance(row, dict) and _number(row.get(measure)) is not None:
            by_currency.setdefault(row.get(unit[0]) if unit else None, []).append(row)
    # Stand-ins cover a person in `data`, and a summary goes in `meta`.
    named_by, summaries = [name for name in field.by if not field.part(name).personal], []
    for currency, own in by_currency.items():
        ranked = sorted(own, key=lambda row: _number(row[measure]) or 0)
        summary: JsonObject = {"currency": currency} if currency else {}
        # The result's own total is right for an average too, and covers rows that were never fetched.
        total = _at(data, (*field.totals.split("."), measure)) if currency is None else None
        if total is None and field.part(measure).type in _ADDABLE:
            total = float(sum(_number(row[measure]) or 0 for row in own))
        summary |= {"of": measure, "rows": len(own), "total": total}
        for name, row in (("highest", ranked[-1]), ("lowest", ranked[0])):
            summary[name] = {key: row.get(key) for key in (*named_by, measure)}
        summaries.append(summary)
    return summaries


def _measure_of(field: Field) -> str:
    if not any(field.part(name).type == "date" for name in field.by):
        return ""
    figures = (name for name, column in field.fields.items() if column.type in _ADDABLE)
    return field.measure or next(figures, "")


def _with_narrow_series(envelope: JsonObject, room: int, root: Field, size: Size) -> JsonObject:
    """Every day with a few figures says more than some days with all."""
    for path, rows, field in list(_tables(envelope, root)):
        measure, narrowed = _measure_of(field), envelope
        if not (measure and isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
            continue
        columns = {name: field.part(name) for name in reversed({name: None for row in rows for name in row})}
        spare = sorted(
            (
                name
                for name in columns
                if name not in (*field.by, measure) and columns[name].type != "currency"
            ),
            key=lambda name: (
                measure in (columns[name].before_of, columns[name].change_of),
                not columns[name].hidden,
                not columns[name].minor,
            ),
        )
        for gone in accumulate([name] for name in spare):
            if size(narrowed) <= room:
                break
            kept = [{name: cell for name, cell in row.items() if name not in gone} for row in rows]
            lost = f"{path[-1]} is sent without {', '.join(gone)}. Ask for a shorter period to get them."
            narrowed = _noting(_with(envelope, path, kept), lost)
        envelope = narrowed
    return envelope


def _with_fewer_rows(envelope: JsonObject, room: int, root: Field, size: Size) -> tuple[JsonObject, bool]:
    """The largest tables give way first. Also says whether one lost all its rows."""
    if size(envelope) <= room:
        return envelope, False
    tables = [
        (
            path,
            rows,
            field,
            list(accumulate(map(json_size, rows.items() if isinstance(rows, dict) else rows))),
        )
        for path, rows, field in _tables(envelope, root)
    ]
    summaries = {
        path: series_summary(rows, field, envelope["data"]) for path, rows, field, _ in tables if field.by
    }

    def within(limit: int) -> tuple[JsonObject, bool]:
        fitted, meta = envelope, dict(envelope["meta"])
        lost: list[str] = []
        advice, is_emptied = "Ask for fewer rows or columns, or filter.", False
        for path, rows, _, ends in tables:
            if (kept := bisect_left(ends, limit + 1)) == len(rows):
                continue
            first = dict(list(rows.items())[:kept]) if isinstance(rows, dict) else rows[:kept]
            fitted, is_emptied = _with(fitted, path, first), is_emptied or not kept
            if summaries.get(path):
                # If it was cut before, the earlier summary saw more of it.
                meta["whole_series"] = {path[-1]: summaries[path]} | meta.get("whole_series", {})
            if not lost and meta.get("count") == len(rows):
                meta |= {"count": kept} | ({"has_more": True} if "has_more" in meta else {})
                if "offset" in meta:
                    meta |= {"has_more": True, "next_offset": meta["offset"] + kept}
                    advice = "Send next_offset as offset for the rest." if kept else advice
            lost.append(f"the first {kept} of {len(rows)} {path[-1]}")
        if not lost:
            return envelope, False
        return _noting(fitted | {"meta": meta}, f"it keeps only {', '.join(lost)}. {advice}"), is_emptied

    limits = sorted({0, *(end for *_, ends in tables for end in ends)}, reverse=True)
    place = bisect_left(limits, True, key=lambda limit: size(within(limit)[0]) <= room)
    return within(limits[min(place, len(limits) - 1)])


def _with_texts_cut(envelope: JsonObject, longest: int) -> JsonObject:
    def clip(text: str) -> str:
        spelt = text.encode(errors="replace")
        return spelt[:longest].decode(errors="ignore") + CUT if len(spelt) > longest else text

    data = map_strings(envelope["data"], clip)
    if data == envelope["data"]:
        return envelope
    return _noting(envelope | {"data": data}, f"long text ends at {CUT}. Ask for less at a time.")


def _with_fewer_parts(envelope: JsonObject, room: int, root: Field, size: Size) -> JsonObject:
    data, fitted = envelope["data"] or {}, envelope
    spare = sorted(data, key=lambda key: root.part(key).hidden)[::-1]
    for gone in accumulate([key] for key in spare):
        if size(fitted) <= room:
            break
        kept = {key: value for key, value in data.items() if key not in gone}
        fitted = _noting(envelope | {"data": kept}, f"it is sent without {', '.join(gone)}.")
    return fitted


def _tables(envelope: JsonObject, root: Field) -> Iterator[tuple[Path, Any, Field]]:
    def inside(value: Any, path: Path, field: Field) -> Iterator[tuple[Path, Any, Field]]:
        is_rows = (
            isinstance(value, dict) and len(path) > 1 and (field.type == "table" or len(value) > _MOST_KEYS)
        )
        if isinstance(value, list) or is_rows:
            yield path, value, field
        elif isinstance(value, dict):
            for key, item in value.items():
                yield from inside(item, (*path, key), field.part(key))

    yield from inside(envelope["data"], ("data",), root)
    yield from inside(envelope.get("error"), ("error",), PLAIN)


def _noting(envelope: JsonObject, loss: str) -> JsonObject:
    warning = {"code": "OUTPUT_TRUNCATED", "message": f"The result was too large, so {loss}"}
    return envelope | {
        "meta": envelope["meta"] | {"truncated": True},
        "warnings": [*envelope["warnings"], warning],
    }


def _with(holder: JsonObject, path: Path, value: Any) -> JsonObject:
    return holder | {path[0]: _with(holder[path[0]], path[1:], value) if path[1:] else value}


def _at(value: Any, path: Path) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _number(cell: Any) -> Decimal | None:
    """Money may be written as text."""
    try:
        return number if (number := Decimal(str(cell))).is_finite() else None
    except ArithmeticError:
        return None


def _root(shape: Shape | None) -> Field:
    return shape.root if shape else PLAIN
