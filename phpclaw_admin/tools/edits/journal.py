"""The record of each write. It is begun before the request is sent, so that a crash leaves it "unknown"."""

from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

from phpclaw_admin.tools.edits.items import Change
from phpclaw_admin.tools.results import JsonObject

#: "altered" is saved, but not quite as it was sent.
State = Literal["unknown", "saved", "altered", "failed"]


@dataclass(frozen=True)
class Attempt:
    change: Change
    state: State = "unknown"
    #: The item, which for a new one is known only afterwards.
    item_id: str = ""
    #: The changed fields as they were read back, and a digest of the whole item then.
    saved: JsonObject = field(default_factory=dict)
    version: str = ""
    #: Why it failed or is unknown.
    message: str = ""
    #: For a new item: those like it that were there before.
    lookalikes: list[str] = field(default_factory=list)
    #: A digest of each watched field that was not edited, from before the write.
    untouched: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: JsonObject) -> "Attempt":
        return replace(cls(**stored), change=Change.from_json(stored["change"]))


class Journal(Protocol):
    """One caller's, for one site. Each method commits."""

    def begin(self, edit_id: str, tool: str, attempt: Attempt) -> int | None:
        """Return its number, or None if what it would undo is already being undone."""

    def finish(self, number: int, attempt: Attempt) -> None: ...

    def in_doubt(self) -> set[tuple[str, str]]:
        """The kind and id of each item whose last write is unknown. A new item's id is empty."""
