"""Put the wrappers around a provider. A call passes retry, cache, rate limit, then fallback."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from phpclaw_admin.providers.types import (
    Message,
    Provider,
    Reply,
    Request,
    SharedState,
    StreamItem,
    TextDelta,
    ToolCall,
    Usage,
)
from phpclaw_admin.providers.wrappers import FallingBack, RateLimited, Retrying, Wrapper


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
    if reply.truncated or reply.declined or any(call.problem for call in message.tool_calls):
        return False
    return bool(message.content.strip() or message.tool_calls)


def _load(stored: str | None) -> Reply | None:
    if stored is None:
        return None
    try:
        reply = json.loads(stored)
        calls = tuple(ToolCall(**call) for call in reply["message"]["tool_calls"])
        message = Message(**reply["message"] | {"tool_calls": calls, "evidence": ()})
        return Reply(message, Usage(), reply["provider"], reply["model"], cached=True)
    except (ValueError, TypeError, KeyError):
        return None  # Written by another version.


def build_chain(
    primary: Provider,
    *,
    fallback: Provider | None,
    state: SharedState,
    rate_limit_rpm: int,
    rate_limit_key: str,
    cache_ttl: int | None,
    cache_scope: str,
    shared_rate_limit: tuple[str, int] | None = None,
) -> Provider:
    """Callers share cached replies only if they have the same `cache_scope`.

    `shared_rate_limit` is the key and size of a wider allowance that each call also draws on.
    """
    chain = FallingBack(primary, fallback) if fallback else primary
    if shared_rate_limit:
        chain = RateLimited(chain, state, *shared_rate_limit)
    if rate_limit_rpm > 0:
        chain = RateLimited(chain, state, rate_limit_key, rate_limit_rpm)
    if cache_ttl:
        # Two servers may give different models the same name. An extension's provider need have no address.
        models = [
            (each.slug, each.model, getattr(each, "address", "")) for each in (primary, fallback) if each
        ]
        chain = Caching(chain, state, cache_ttl, [cache_scope, models])
    return Retrying(chain)
