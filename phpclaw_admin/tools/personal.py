"""Where a result holds a person's details. A tool declares that; nothing guesses it from a key's name."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.tools.results import Fields, JsonObject
from phpclaw_admin.tools.results import PersonalKind as PersonalKind

Change = Callable[[str, PersonalKind], str]


@dataclass(frozen=True)
class Personal:
    kind: PersonalKind
    #: Keys from the top of the envelope. It passes through every item of a list, unless it gives a position.
    path: tuple[str | int, ...]
    #: For a sentence: a pattern whose matches are the personal part of it.
    part: str = ""


def personal_fields(fields: Fields, path: tuple[str, ...] = ("data",)) -> Iterator[Personal]:
    for key, field in fields.items():
        if field.personal:
            yield Personal(field.personal, (*path, key))
        yield from personal_fields(field.fields, (*path, key))


def change_personal(envelope: JsonObject, places: Iterable[Personal], change: Change) -> JsonObject:
    """Copy the envelope with each personal value changed."""
    for place in places:
        envelope = _changed(envelope, place.path, partial(_change_text, place, change))
    return envelope


def holds_personal(envelope: JsonObject, places: Iterable[Personal]) -> bool:
    return change_personal(envelope, places, lambda value, kind: "") != envelope


def _change_text(place: Personal, change: Change, text: str) -> str:
    if place.part:
        return re.sub(place.part, lambda match: change(match[0], place.kind), text)
    return change(text, place.kind) if text.strip() not in ("", WITHHELD) else text


def _changed(value: Any, path: Sequence[str | int], change: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        if not (path and isinstance(at := path[0], int)):
            return [_changed(item, path, change) for item in value]
        return [
            *value[:at],
            *(_changed(item, path[1:], change) for item in value[at : at + 1]),
            *value[at + 1 :],
        ]
    if not path:
        return change(value) if isinstance(value, str) else value
    if isinstance(value, dict) and path[0] in value:
        return value | {path[0]: _changed(value[path[0]], path[1:], change)}
    return value
