"""A change in words: its fields before and after, for the card, the terminal and the result."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from phpclaw_admin.tools.edits.items import Change, ItemKind
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.tools.workspace.visible import reveal

_SHORT = 200
_AROUND = 60
#: These draw nothing or turn text around. Joiners are left, for emoji and many scripts need them.
_UNSEEN = re.compile("[\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")
_LEADS = {"cautions": "Check", "effects": "Also", "lasting": "Cannot be undone", "stands": "Not taken back"}


def rows_of(kind: ItemKind, before: JsonObject, after: JsonObject) -> list[list[str]]:
    """Each shown field's label, and its text before and after. Nothing that differs is left out."""
    return [
        [label, *_difference(kind.shown(name, before[name]) if before else "", kind.shown(name, after[name]))]
        for name, label in kind.labels.items()
        if name in after
    ]


def _difference(old: str, new: str) -> list[str]:
    start, end = (0, 0)
    if max(len(old), len(new)) > _SHORT:
        start, end = (max(same - _AROUND, 0) for same in shared_ends(old, new))
    cut = (
        f"{'…' if start else ''}{text[start : len(text) - end]}{'…' if end else ''}" for text in (old, new)
    )
    return [_UNSEEN.sub(lambda found: reveal(found[0]), text) for text in cut]


def shared_ends(one: str, other: str) -> tuple[int, int]:
    """How many characters they share at the start and then, of the rest, at the end."""
    start = _shared(one, other)
    return start, _shared(one[start:][::-1], other[start:][::-1])


def _shared(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (ours, theirs) in pairs if ours != theirs), min(len(one), len(other)))


def card_item(kind: ItemKind, change: Change, among: Sequence[Change]) -> JsonObject:
    """One of a proposal's `items`. Its key is what a tick names. What holds for all of them is said once."""

    def is_shared(part: str, text: str) -> bool:
        return len(among) > 1 and all(text in getattr(other.notes, part) for other in among)

    told = [
        {"kind": part, "text": text, "is_shared": is_shared(part, text)}
        for part in _LEADS
        for text in getattr(change.notes, part)
    ]
    return {
        "key": f"{change.kind}:{change.id or change.label}",
        "label": change.label,
        "rows": rows_of(kind, change.before, change.after),
        "told": told,
        "is_new": not change.id,
        "change": asdict(change),
    }


def as_text(items: Sequence[JsonObject]) -> str:
    lines = [line for number, item in enumerate(items, 1) for line in _lines(number, item)]
    shared = [_said(note) for note in items[0]["told"] if note["is_shared"]]
    return "\n".join([*lines, "For each of them:", *shared] if shared else lines)


def _lines(number: int, item: JsonObject) -> Iterator[str]:
    yield f"{number}. {_indented(item['label'])}"
    if about := item["change"]["notes"]["about"]:
        yield f"   > {_indented(about)}"
    for label, before, after in item["rows"]:
        was = "" if item["is_new"] else f"{_indented(before) or '(empty)'} → "
        yield f"   {label}: {was}{_indented(after) or '(empty)'}"
    yield from (_said(note) for note in item["told"] if not note["is_shared"])


def _said(note: JsonObject) -> str:
    return f"   {_LEADS[note['kind']]}: {_indented(note['text'])}"


def _indented(text: str) -> str:
    """So that a site's text cannot pass for a line of ours."""
    return "\n      ┆ ".join(text.splitlines())
