"""A reply while it is arriving."""

import codecs
import json
import secrets
from dataclasses import dataclass, field
from typing import Any

from phpclaw_admin.providers.types import Message, Reply, ToolCall, Usage

_BROKEN = "The arguments were not a valid JSON object, so the call did not run. Send it again."
_CUT_OFF = "The reply reached its length limit, so the call did not run. Send it again, more briefly."
FILTERED = "its content filter stopped the reply"
MODEL_FAILED = {"error": {"message": "the model failed while writing its reply", "type": "server_error"}}


class ReportedError(Exception):
    """The provider reported a failure inside a reply that had begun well."""

    def __init__(self, body: dict[str, Any]) -> None:
        self.body = body


@dataclass
class PartialCall:
    id: str = ""
    name: str = ""
    arguments: str = ""
    #: Where the wire format says that further pieces belong.
    index: int | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    #: The provider's own reason for rejecting it.
    problem: str | None = None

    def add_arguments(self, piece: object) -> None:
        """Arguments come as pieces of JSON text, or already parsed."""
        if piece is not None:
            self.arguments += piece if isinstance(piece, str) else json.dumps(piece)

    @property
    def is_whole(self) -> bool:
        return bool(self.arguments.strip()) and self.parsed_arguments() is not None

    def parsed_arguments(self) -> dict[str, Any] | None:
        if self.arguments.strip() in ("", "null"):
            return {}
        try:
            parsed = json.loads(self.arguments)
            # Python reads NaN and half characters, which no store or provider would take back.
            json.dumps(parsed, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError):
            return None
        return parsed if isinstance(parsed, dict) else None


class Draft:
    def __init__(self) -> None:
        self.calls: list[PartialCall] = []
        self.usage = Usage()
        #: The parts of the reply that the provider wants back within this run.
        self.replay: list[dict[str, Any]] = []
        self.reasoning = ""
        self.truncated = False
        #: The provider's reason for withholding the rest, or "" if it gave none.
        self.declined: str | None = None
        self.ended = False
        self.text = ""
        self._taken = 0
        # JSON writes an emoji as two halves, and a server may put them in different events.
        self._halves = codecs.getincrementaldecoder("utf-16-le")("replace")

    def add_text(self, text: str | None) -> None:
        if text:
            self.text += self._halves.decode(text.encode("utf-16-le", "surrogatepass"))

    def take_new_text(self) -> str:
        new, self._taken = self.text[self._taken :], len(self.text)
        return new

    def add_call(self, call_id: object, name: object, arguments: object, index: int | None = None) -> None:
        call = PartialCall(str(call_id or ""), str(name or ""), index=index)
        call.add_arguments(arguments)
        self.calls.append(call)

    def reply(self, provider: str, model: str, author: str) -> Reply:
        calls: dict[str, ToolCall] = {}
        for call in self.calls if self.declined is None else ():
            call_id = call.id if call.id and call.id not in calls else f"call_{secrets.token_hex(8)}"
            arguments = call.parsed_arguments()
            problem = call.problem or (_CUT_OFF if self.truncated else _BROKEN if arguments is None else None)
            calls[call_id] = ToolCall(call_id, call.name, arguments or {}, problem, call.extra)
        replay = {author: self.replay} if self.replay and self.declined is None else {}
        message = Message("assistant", self.text, tuple(calls.values()), replay=replay)
        return Reply(message, self.usage, provider, model, truncated=self.truncated)


def count(usage: dict[str, Any] | None, key: str) -> int:
    """A token count, which a server may leave out or send as null."""
    return max(int((usage or {}).get(key) or 0), 0)
