"""A run's messages, both as they are stored and as the model is shown them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from phpclaw_admin.agent.history import envelope_of, repair
from phpclaw_admin.agent.results import Presented, present
from phpclaw_admin.agent.stand_ins import StandIns
from phpclaw_admin.providers.types import Message
from phpclaw_admin.tools.envelope import JsonObject


@dataclass
class Transcript:
    #: Earlier turns, with their results unabridged.
    history: list[Message]
    #: This turn, likewise. What the model said is kept as it said it, with its stand-ins.
    turn: list[Message]
    result_bytes: int
    old_result_bytes: int
    #: None if the model may see personal data.
    stand_ins: StandIns | None = None
    #: Stands for the first `covers` messages of the history.
    summary: str = ""
    covers: int = 0

    @cached_property
    def shown(self) -> list[Message]:
        """It only grows, and is the same after a pause: providers sign and cache what they have seen."""
        summary = [self.abridged(Message("assistant", self.summary), 0)] if self.summary else []
        past = [self.abridged(message, self.old_result_bytes) for message in self.history[self.covers :]]
        opening, *rest = (self.abridged(message, self.result_bytes) for message in self.turn)
        return repair([*summary, *past, opening]) + rest

    def learn(self) -> None:
        """Meet the people in the results so far, so that they are known wherever else they are named."""
        for message, arguments in self._results() if self.stand_ins else ():
            assert self.stand_ins
            self.stand_ins.learn(message.tool_name or "", arguments, envelope_of(message))

    def add(self, message: Message) -> None:
        self.shown.append(self.abridged(message, self.result_bytes))
        self.turn.append(message)

    def add_result(self, message: Message) -> Presented:
        shown, known = self.shown, self._known()
        self.turn.append(message)
        presented = self._presented(message, self.result_bytes)
        shown.append(replace(message, content=presented.content))
        if self._known() > known and replace(self).shown != shown:
            # A name that was typed has turned out to be a customer's. The model must see one word for both.
            self.turn = self.unsigned().turn
            del self.shown
        return presented

    def unsigned(self) -> "Transcript":
        """Signed thinking is bound to the messages before it, so it cannot outlive a change to them."""
        return replace(self, turn=[replace(message, replay={}) for message in self.turn])

    def abridged(self, message: Message, max_bytes: int) -> Message:
        if message.role == "tool":
            return replace(message, content=self._presented(message, max_bytes).content)
        if not (stand_ins := self.stand_ins):
            return message
        calls = (
            replace(call, arguments=stand_ins.hide_all(call.arguments, ours=True))
            for call in message.tool_calls
        )
        content = stand_ins.hide(message.content, ours=message.role == "assistant")
        return replace(message, content=content, tool_calls=tuple(calls))

    def _presented(self, result: Message, max_bytes: int) -> Presented:
        tool, envelope = result.tool_name or "", envelope_of(result)
        if self.stand_ins:
            arguments = next(sent for message, sent in self._results() if message is result)
            envelope = self.stand_ins.hide_result(tool, arguments, envelope)
        return present(tool, envelope, max_bytes)

    def _results(self) -> Iterator[tuple[Message, JsonObject]]:
        """Each with its call's arguments. A provider may give two calls the same id."""
        waiting = []
        for message in (*self.history, *self.turn):
            if message.tool_calls:
                waiting = list(message.tool_calls)
            elif message.role == "tool":
                ids = [call.id for call in waiting]
                is_asked = message.tool_call_id in ids
                yield message, waiting.pop(ids.index(str(message.tool_call_id))).arguments if is_asked else {}

    def _known(self) -> int:
        return len(self.stand_ins.known) if self.stand_ins else 0
