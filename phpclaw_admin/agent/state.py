"""All that a run knows. As JSON, it lets another process take up a run that paused for approval."""

import secrets
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

from phpclaw_admin.agent.events import Lifecycle, RunTotals
from phpclaw_admin.agent.messages import envelope_of, evidence_of, repair
from phpclaw_admin.agent.stand_ins import StandIns
from phpclaw_admin.agent.view import Presented, present, with_definitions
from phpclaw_admin.providers.types import Charge, Message, Reply, ToolCall, ToolSpec
from phpclaw_admin.tools.results import JsonObject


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
        shown.append(replace(message, content=presented.content, evidence=()))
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
            return replace(message, content=self._presented(message, max_bytes).content, evidence=())
        if not (stand_ins := self.stand_ins):
            return message
        calls = (
            replace(call, arguments=stand_ins.hide_all(call.arguments, ours=True))
            for call in message.tool_calls
        )
        content = stand_ins.hide(message.content, ours=message.role == "assistant")
        return replace(message, content=content, tool_calls=tuple(calls))

    def _presented(self, result: Message, max_bytes: int) -> Presented:
        tool, evidence = result.tool_name or "", evidence_of(result)
        envelope = with_definitions(envelope_of(result), evidence)
        if self.stand_ins:
            arguments = next(sent for message, sent in self._results() if message is result)
            envelope = self.stand_ins.hide_result(tool, arguments, envelope)
        return present(tool, envelope, max_bytes, evidence)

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


@dataclass
class Run:
    __pydantic_config__: ClassVar = {"arbitrary_types_allowed": True}

    run_id: str
    conversation_id: str
    #: What the user typed.
    text: str
    transcript: Transcript
    totals: RunTotals
    #: Signed thinking and prompt caches depend on these two, so only `offer` changes one later.
    system: str = ""
    tools: list[ToolSpec] = field(default_factory=list)
    #: Calls that the model has asked for and that have no result yet.
    pending: list[ToolCall] = field(default_factory=list)
    #: The iteration in which each call, by tool and arguments, first failed.
    failures: dict[str, int] = field(default_factory=dict)
    #: What has streamed since the model last asked for tools.
    reply: str = ""
    blank_replies: int = 0
    #: The next reply must be the answer.
    words_only: bool = False

    def event(self, name: str, /, **context: Any) -> Lifecycle:
        ids = {"run_id": self.run_id, "conversation_id": self.conversation_id, "streaming": True}
        if self.totals.iterations:
            ids["parent_run_id"] = f"{self.run_id}_I{self.totals.iterations}"
        return Lifecycle(name, ids | context)

    def model_event(self, name: str, /, **context: Any) -> Lifecycle:
        return self.event(name, **{"provider": self.totals.provider, "model": self.totals.model} | context)

    def count(self, reply: Reply) -> None:
        self.totals = replace(
            self.totals,
            provider=reply.provider,
            model=reply.model,
            usage=self.totals.usage + reply.usage,
            cache_hits=self.totals.cache_hits + reply.cached,
            charges=(*self.totals.charges, Charge(reply.provider, reply.model, reply.usage, reply.cached)),
        )

    @property
    def conversation(self) -> list[Message]:
        """With the question as it was typed."""
        return [*self.transcript.history, Message("user", self.text), *self.transcript.turn[1:]]

    def offer(self, spec: ToolSpec) -> None:
        if spec not in self.tools:
            self.tools = [*(each for each in self.tools if each.name != spec.name), spec]
            self.transcript = self.transcript.unsigned()

    def restored(self, text: str) -> str:
        """The model's words, with real values in place of stand-ins."""
        stand_ins = self.transcript.stand_ins
        return stand_ins.restore(text) if stand_ins else text

    def to_json(self) -> dict[str, Any]:
        stand_ins = self.transcript.stand_ins
        stored = asdict(replace(self, transcript=replace(self.transcript, stand_ins=None)))
        stored["transcript"]["stand_ins"] = dict(stand_ins.known) if stand_ins else None
        return stored

    @classmethod
    def from_json(cls, stored: dict[str, Any], stand_ins: StandIns | None = None) -> "Run":
        """Raises `KeyError` or `ValueError` for what is not a run."""
        from pydantic import TypeAdapter  # Slow to import, and few runs pause.

        known = stored["transcript"].get("stand_ins")
        if known:
            # A run that began with stand-ins needs them to its end, even if they were switched off since.
            stand_ins = stand_ins or StandIns(secrets.token_bytes())
            stand_ins.recall(known)
        transcript = stored["transcript"] | {"stand_ins": stand_ins}
        run: Run = TypeAdapter(cls).validate_python(stored | {"transcript": transcript})
        if stand_ins and known is None:
            # It began without stand-ins, so what the model has signed is about to change.
            run.transcript = run.transcript.unsigned()
        return run
