"""Answer a request that was seen before without calling the model."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from phpclaw_admin.providers.types import (
    Message,
    Reply,
    Request,
    SharedState,
    StreamItem,
    TextDelta,
    ToolCall,
    Usage,
)
from phpclaw_admin.providers.wrappers import Wrapper


@dataclass(frozen=True)
class Caching(Wrapper):
    state: SharedState
    ttl_seconds: int
    #: All that a reply depends on besides the request: who may see it, and which models may write it.
    scope: object

    def stream(self, request: Request) -> Iterator[StreamItem]:
        key_hash = self._hash(request)
        key = f"phpclaw_{key_hash}"
        if reply := _load(self.state.get(key)):
            yield self.notice("provider.response_cached", key_hash=key_hash)
            if reply.message.content:
                yield TextDelta(reply.message.content)
            yield reply
            return
        for item in self.inner.stream(request):
            if isinstance(item, Reply) and _is_worth_keeping(item):
                self.state.set(key, json.dumps(asdict(item)), self.ttl_seconds)
            yield item

    def _hash(self, request: Request) -> str:
        asked = [self.scope, request.system, [*request.messages], [*request.tools], request.allow_tool_calls]
        return hashlib.sha256(json.dumps(asked, default=vars).encode()).hexdigest()


def _is_worth_keeping(reply: Reply) -> bool:
    """A model's slip must not be repeated to everyone who asks again."""
    message = reply.message
    if reply.truncated or any(call.problem for call in message.tool_calls):
        return False
    return bool(message.content.strip() or message.tool_calls)


def _load(stored: str | None) -> Reply | None:
    if stored is None:
        return None
    try:
        reply = json.loads(stored)
        calls = tuple(ToolCall(**call) for call in reply["message"]["tool_calls"])
        message = Message(**reply["message"] | {"tool_calls": calls})
        return Reply(message, Usage(), reply["provider"], reply["model"], cached=True)
    except (ValueError, TypeError, KeyError):
        return None  # Written by another version.
