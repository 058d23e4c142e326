"""Make an envelope fit a size by leaving out whole rows."""

import copy
from collections.abc import Iterator
from typing import Any

from phpclaw_admin.tools.results import JsonObject, ToolError, json_size

_ROOM_FOR_NOTICE = 300


def fit(envelope: JsonObject, max_bytes: int) -> JsonObject:
    """Return the envelope itself if it fits, else a copy that says what it lost."""
    if json_size(envelope) <= max_bytes:
        return envelope
    fitted = copy.deepcopy(envelope)
    lists = [(holder, key, len(holder[key])) for holder, key in _row_lists(fitted)]
    sizes = [[json_size(row) + 1 for row in holder[key]] for holder, key, _ in lists]
    totals = [sum(row_sizes) for row_sizes in sizes]
    excess = json_size(fitted) + _ROOM_FOR_NOTICE - max_bytes
    while excess > 0:
        if not any(totals):
            return _too_large(max_bytes)
        largest = totals.index(max(totals))
        holder, key, _ = lists[largest]
        holder[key].pop()
        freed = sizes[largest].pop()
        totals[largest] -= freed
        excess -= freed
    cut = [(key, len(holder[key]), had) for holder, key, had in lists if len(holder[key]) < had]
    _report(fitted, cut)
    return fitted


def _row_lists(envelope: JsonObject) -> Iterator[tuple[JsonObject, str]]:
    pending: list[Any] = [envelope.get("data"), envelope.get("error")]
    while pending:
        holder = pending.pop()
        if isinstance(holder, dict):
            yield from ((holder, key) for key, value in holder.items() if isinstance(value, list))
            pending.extend(holder.values())


def _report(envelope: JsonObject, cut: list[tuple[str, int, int]]) -> None:
    meta = envelope["meta"]
    meta["truncated"] = True
    advice = "Ask for fewer rows or columns, or filter."
    for _, kept, had in cut[:1]:
        if meta.get("count") != had:
            continue
        meta["count"] = kept
        if "offset" in meta and kept:
            meta.update(has_more=True, next_offset=meta["offset"] + kept)
            advice = "Send next_offset as offset for the rest."
    lost = ", ".join(f"{kept} of {had} {key}" for key, kept, had in cut[:3])
    message = f"The result was too large, so it keeps only {lost}. {advice}"
    envelope["warnings"].append({"code": "OUTPUT_TRUNCATED", "message": message})


def _too_large(max_bytes: int) -> JsonObject:
    message = f"The result is over {max_bytes:,} bytes. Ask for less at a time."
    return ToolError("OUTPUT_TOO_LARGE", message).envelope()
