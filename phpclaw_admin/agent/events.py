"""A turn is a stream of these. Every door, the store and the lifecycle listeners consume the same one.

A stream ends with exactly one `Ending`.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from phpclaw_admin.providers.types import Charge, Message, ToolCall, Usage
from phpclaw_admin.tools.approval import ApprovalRequest
from phpclaw_admin.tools.results import Outcome, to_json


@dataclass(frozen=True)
class TextChunk:
    """Part of the reply, as the provider sent it but for its stand-ins. Never empty."""

    text: str


@dataclass(frozen=True)
class Figure:
    """An amount or count in a reply, at `text[start:end]`, and the call whose result holds it."""

    text: str
    start: int
    end: int
    call_id: str | None
    #: How many results came after that one. A provider may give two calls the same id.
    results_ago: int | None = field(default=None, compare=False)
    #: A JSON pointer into that result's `data`. For a figure that is worked out, it is its first operand's.
    cell: str = ""
    #: How it follows from figures that were found, such as "13 + 20 = 33".
    working: str = ""
    #: Its sentence is in a language that the check does not know, so only number and currency were compared.
    number_only: bool = False


@dataclass(frozen=True)
class CallsRequested:
    """The model asked for tools. `message.content` is the text that has just streamed, if any."""

    message: Message
    figures: tuple[Figure, ...] = ()


@dataclass(frozen=True)
class ToolStarted:
    call: ToolCall


@dataclass(frozen=True)
class ToolFinished:
    call: ToolCall
    outcome: Outcome

    def as_json(self) -> dict[str, Any]:
        """As phpClaw reports a call, with the result as text."""
        result = to_json(self.outcome.envelope)
        return {"tool_name": self.call.name, "tool_input": self.call.arguments, "tool_result": result}


@dataclass(frozen=True)
class Compacted:
    """The first `covers` messages of the history are replaced by `summary` from now on."""

    summary: str
    covers: int


@dataclass(frozen=True)
class Notice:
    """Something the user should know about this reply, such as that it hit the iteration limit."""

    code: str
    message: str


@dataclass(frozen=True)
class Lifecycle:
    """For listeners and signals only; `name` is such as `agent.before`."""

    name: str
    context: dict[str, Any]


@dataclass(frozen=True)
class RunTotals:
    """Counts for the whole run so far, across any pauses."""

    provider: str = ""
    model: str = ""
    usage: Usage = field(default_factory=Usage)
    iterations: int = 0
    cache_hits: int = 0
    tools_called: tuple[str, ...] = ()
    #: One for each reply: after a fallback they are of different models.
    charges: tuple[Charge, ...] = ()


@dataclass(frozen=True)
class Finished:
    """`text` is the last model message: what streamed since the latest `CallsRequested`."""

    text: str
    totals: RunTotals
    figures: tuple[Figure, ...] = ()
    #: The run was cancelled, so the text is partial.
    stopped: bool = False

    @property
    def unverified_figures(self) -> list[str]:
        return [figure.text for figure in self.figures if figure.call_id is None]


@dataclass(frozen=True)
class Paused:
    """A call awaits approval. `state` is the JSON from which `Agent.resume` goes on."""

    call: ToolCall
    request: ApprovalRequest
    state: dict[str, Any]
    totals: RunTotals


FailureCode = Literal[
    "guard",
    "budget_exceeded",
    "rate_limited",
    "not_configured",
    "provider",
    "empty_reply",
    "site_unavailable",
    "error",
]


@dataclass(frozen=True)
class Failed:
    """`message` is one line that the user can act on."""

    code: FailureCode
    message: str
    totals: RunTotals = field(default_factory=RunTotals)
    #: What was raised, when the engine did not recognise it. A layer above may.
    cause: Exception | None = field(default=None, compare=False, repr=False)
    #: Those in the text that streamed before it failed.
    figures: tuple[Figure, ...] = ()


Ending = Finished | Paused | Failed
Event = TextChunk | CallsRequested | ToolStarted | ToolFinished | Compacted | Notice | Lifecycle | Ending
_KEYS_OF_A_TOKEN = ("provider", "model", "run_id", "parent_run_id", "conversation_id", "streaming")


def announced(events: Iterable[Event], fire: Callable[[str, dict[str, Any]], None]) -> Iterator[Event]:
    """Pass a run's events on, firing each `Lifecycle`, and `provider.token` for each `TextChunk`."""
    call: dict[str, Any] = {}
    for event in events:
        if isinstance(event, Lifecycle):
            if event.name == "provider.request":
                call = {key: event.context.get(key) for key in _KEYS_OF_A_TOKEN}
            fire(event.name, event.context)
        elif isinstance(event, TextChunk):
            fire("provider.token", call | {"token": event.text})
        yield event
