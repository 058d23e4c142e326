"""A run's messages, both as they are stored and as the model is shown them."""

from dataclasses import dataclass, replace
from functools import cached_property

from phpclaw_admin.agent.history import envelope_of, repair
from phpclaw_admin.agent.results import present
from phpclaw_admin.providers.types import Message


@dataclass
class Transcript:
    #: Earlier turns, with their results unabridged.
    history: list[Message]
    #: This turn, likewise.
    turn: list[Message]
    result_bytes: int
    old_result_bytes: int
    hide_personal_data: bool = False
    #: Stands for the first `covers` messages of the history.
    summary: str = ""
    covers: int = 0

    @cached_property
    def shown(self) -> list[Message]:
        """It only grows, and is the same after a pause: providers sign and cache what they have seen."""
        summary = [Message("assistant", self.summary)] if self.summary else []
        past = [self.abridged(message, self.old_result_bytes) for message in self.history[self.covers :]]
        opening, *rest = (self.abridged(message, self.result_bytes) for message in self.turn)
        return repair([*summary, *past, opening]) + rest

    def add(self, message: Message, shown_as: str | None = None) -> None:
        self.shown.append(message if shown_as is None else replace(message, content=shown_as))
        self.turn.append(message)

    def abridged(self, message: Message, max_bytes: int) -> Message:
        if message.role != "tool":
            return message
        envelope = envelope_of(message)
        presented = present(message.tool_name or "", envelope, max_bytes, self.hide_personal_data)
        return replace(message, content=presented.content)
