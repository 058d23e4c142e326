"""A change in words: its fields before and after, for the card, the terminal and the result."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from phpclaw_admin.tools.edits.items import Change, ItemKind
from phpclaw_admin.tools.results import JsonObject

_SHORT = 200
_AROUND = 60


def rows_of(kind: ItemKind, before: JsonObject, after: JsonObject) -> list[list[str]]:
    """Each shown field's label, and its text before and after. Nothing that differs is left out."""
    return [
        [label, *_difference(kind.shown(name, before[name]) if before else "", kind.shown(name, after[name]))]
        for name, label in kind.labels.items()
        if name in after
    ]


def _difference(old: str, new: str) -> tuple[str, str]:
    if max(len(old), len(new)) <= _SHORT:
        return old, new
    same_start = _shared(old, new)
    same_end = _shared(old[same_start:][::-1], new[same_start:][::-1])
    start, end = max(same_start - _AROUND, 0), max(same_end - _AROUND, 0)
    old, new = (
        f"{'…' if start else ''}{text[start : len(text) - end]}{'…' if end else ''}" for text in (old, new)
    )
    return old, new


def _shared(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (ours, theirs) in pairs if ours != theirs), min(len(one), len(other)))


def card_item(kind: ItemKind, change: Change) -> JsonObject:
    """One of a proposal's `items`. Its key is what a tick names."""
    rows = rows_of(kind, change.before, change.after)
    key = f"{change.kind}:{change.id or change.label}"
    return {
        "key": key,
        "label": change.label,
        "rows": rows,
        "is_new": not change.id,
        "change": asdict(change),
    }


def as_text(items: Sequence[JsonObject]) -> str:
    return "\n".join(line for number, item in enumerate(items, 1) for line in _lines(number, item))


def _lines(number: int, item: JsonObject) -> Iterator[str]:
    notes = item["change"]["notes"]
    yield f"{number}. {_indented(item['label'])}"
    if notes["about"]:
        yield f"   {_indented(notes['about'])}"
    for label, before, after in item["rows"]:
        was = "" if item["is_new"] else f"{_indented(before) or '(empty)'} → "
        yield f"   {label}: {was}{_indented(after) or '(empty)'}"
    for lead, key in (("Check", "cautions"), ("Also", "effects"), ("Cannot be undone", "lasting")):
        yield from (f"   {lead}: {_indented(sentence)}" for sentence in notes[key])


def _indented(text: str) -> str:
    """So that a site's text cannot pass for a line of ours."""
    return "\n      ┆ ".join(text.splitlines())
