"""A kind of thing that can be edited. It says how to read and write one; the rest is shared."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from phpclaw_admin.tools.base import ToolContext
from phpclaw_admin.tools.results import JsonObject


@dataclass(frozen=True)
class Item:
    """One item as the site's API has it now."""

    id: str
    #: Such as "Order 12". It is logged and sent to the model, so it holds nothing personal.
    label: str
    #: JSON for each field that can be edited, and for any other whose change must stop an edit or an undo.
    #: Equal values must be spelled alike, so sort lists. Leave out what changes at every save.
    values: JsonObject
    #: Anything else that `notes` or `write` needs. It is neither compared nor kept.
    facts: JsonObject = field(default_factory=dict)


@dataclass
class Notes:
    """What the card says about a change besides its values. Mark fixed sentences with `N_`."""

    #: What a person needs to recognise the item, such as a comment's text. It is not kept.
    about: str = ""
    #: Side effects that end with an undo: "This becomes public."
    effects: list[str] = field(default_factory=list)
    #: Side effects that no undo takes back: "The customer will be emailed."
    lasting: list[str] = field(default_factory=list)
    #: What may be a mistake: "The price changes by more than half."
    cautions: list[str] = field(default_factory=list)
    #: For an undo: what was `lasting` about the edit that it takes back.
    stands: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Change:
    """What is to be done to one item. It is JSON, and is planned again after the yes."""

    kind: str
    #: Empty for an item that is to be created.
    id: str
    label: str
    #: Only the fields that change. For a new item `before` is empty.
    before: JsonObject
    after: JsonObject
    #: A digest of the item as it was previewed.
    version: str
    notes: Notes
    #: The number of the recorded edit that this takes back.
    undoes: int | None = None

    @classmethod
    def from_json(cls, stored: JsonObject) -> "Change":
        return replace(cls(**stored), notes=Notes(**stored["notes"]))


@dataclass(frozen=True)
class LeftOut:
    """An item that was asked for and will not be touched."""

    label: str
    reason: str


class ItemKind(ABC):
    """Reach the site with `context.site.api()`, and let its errors pass.

    A kind whose items cannot be created needs only `read`, `notes` and `write`.
    """

    #: It is stored with each edit, so it never changes.
    name: str
    #: The label of each field that a card shows, in order. Other fields are sent but not shown.
    labels: Mapping[str, str]
    #: Fields that move by themselves, as stock does with a sale. They count only when they are edited.
    volatile: Collection[str] = ()
    #: Fields that the site may filter at any save. If one changes though it was not edited, that is reported.
    watched: Collection[str] = ()
    #: How an undo words a lasting effect that the edit announced.
    once_done: Mapping[str, str] = {}

    @abstractmethod
    def read(self, item_id: str, context: ToolContext) -> Item | None:
        """None if there is no such item. Raise `ToolError` for one that must not be edited."""

    def read_many(self, ids: Sequence[str], context: ToolContext) -> Mapping[str, Item]:
        """Those that one request can get, to spare the site. The others are then read one by one."""
        return {}

    @abstractmethod
    def notes(self, item: Item | None, after: JsonObject, context: ToolContext) -> Notes:
        """`after` has the fields that change, and `item` is None for a new one. An undo is asked about too.

        Raise `ToolError` for a change that must not be made.
        """

    @abstractmethod
    def write(self, item: Item, after: JsonObject, context: ToolContext) -> None:
        """Change these fields and no others, in one request. `item` was read a moment ago."""

    def create(self, values: JsonObject, context: ToolContext) -> str:
        """Return the new item's id."""
        raise NotImplementedError

    def lookalikes(self, values: JsonObject, context: ToolContext) -> Collection[str]:
        """The ids of items that `create` may have made from these values.

        It is asked before a write, and again if the answer is lost: a new id is then the item.
        """
        raise NotImplementedError

    def reversal(self, change: Change) -> JsonObject | None:
        """The values that take a change back, such as a new item's status in the trash; None if none do."""
        return change.before or None

    def agrees(self, name: str, wanted: Any, saved: Any) -> bool:
        """Whether the site has saved what was meant, though it may spell it in its own way."""
        return bool(wanted == saved)

    def shown(self, name: str, value: Any) -> str:
        """A value as text for a person. A long text is cut down to its difference afterwards."""
        if isinstance(value, bool):
            return "yes" if value else "no"
        return ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)

    def change(self, item: Item, wanted: JsonObject, context: ToolContext) -> Change | LeftOut:
        """Plan to give the item these values."""
        after = {
            name: value for name, value in wanted.items() if not self.agrees(name, value, item.values[name])
        }
        if not after:
            return LeftOut(item.label, "It is already so.")
        before = {name: item.values[name] for name in after}
        notes = self.notes(item, after, context)
        return Change(self.name, item.id, item.label, before, after, self.version(item, after), notes)

    def creation(self, label: str, values: JsonObject, context: ToolContext) -> Change:
        """Plan a new item. Reading it back must give the same keys."""
        return Change(self.name, "", label, {}, values, "", self.notes(None, values, context))

    def version(self, item: Item, edited: Collection[str]) -> str:
        counted = {
            name: value for name, value in item.values.items() if name in edited or name not in self.volatile
        }
        return _digest(counted)

    def untouched(self, item: Item, edited: Collection[str]) -> dict[str, str]:
        return {name: _digest(item.values.get(name)) for name in self.watched if name not in edited}


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
