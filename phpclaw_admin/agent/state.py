"""All that a run knows. As JSON, it lets another process take up a run that paused for approval."""

import secrets
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from phpclaw_admin.agent.events import Lifecycle, RunTotals
from phpclaw_admin.agent.stand_ins import StandIns
from phpclaw_admin.agent.transcript import Transcript
from phpclaw_admin.providers.types import Charge, Message, Reply, ToolCall, ToolSpec, Usage


@dataclass
class Run:
    run_id: str
    conversation_id: str
    #: What the user typed.
    text: str
    transcript: Transcript
    totals: RunTotals
    #: These two are fixed before the first call: signed thinking and prompt caches depend on them.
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
        transcript, totals = stored["transcript"], stored["totals"]
        if known := transcript.get("stand_ins"):
            # A run that began with stand-ins needs them to its end, even if they were switched off since.
            stand_ins = stand_ins or StandIns(secrets.token_bytes())
            stand_ins.recall(known)
        sizes: dict[str, Any] = {
            name: transcript[name] for name in ("result_bytes", "old_result_bytes", "summary", "covers")
        }
        messages: dict[str, Any] = {
            part: list(map(_message, transcript[part])) for part in ("history", "turn")
        }
        # A run that 0.1.0 paused has no charges.
        charges = (Charge(**one | {"usage": Usage(**one["usage"])}) for one in totals.get("charges", ()))
        counts = {
            "usage": Usage(**totals["usage"]),
            "tools_called": tuple(totals["tools_called"]),
            "charges": tuple(charges),
        }
        parts: dict[str, Any] = {
            "transcript": Transcript(**sizes | messages, stand_ins=stand_ins),
            "totals": RunTotals(**totals | counts),
            "tools": [ToolSpec(**spec) for spec in stored["tools"]],
            "pending": [ToolCall(**call) for call in stored["pending"]],
            "failures": dict(stored["failures"]),
        }
        if stand_ins and transcript.get("stand_ins") is None:
            # It began without stand-ins, so what the model has signed is about to change.
            parts["transcript"] = parts["transcript"].unsigned()
        return cls(**stored | parts)


def _message(stored: dict[str, Any]) -> Message:
    return replace(Message(**stored), tool_calls=tuple(ToolCall(**call) for call in stored["tool_calls"]))
