"""Ask a provider something, and look at what comes of it."""

import json

import pytest

from phpclaw_admin.providers.catalog import DEFINITIONS
from phpclaw_admin.providers.types import (
    Message,
    ProviderConfig,
    ProviderError,
    Request,
    TextDelta,
    ToolSpec,
)

KEY = "sk-test-0123456789abcdefWXYZ"
CUSTOMER_TOOL = ToolSpec(
    "wc_get_customer",
    "Show what one customer has bought.",
    {
        "type": "object",
        "properties": {"customer_id": {"type": "integer", "description": "Customer id"}},
        "required": ["customer_id"],
    },
)
QUESTION = Message("user", "what has customer 1 bought from us?")
DONE = b"data: [DONE]\n\n"
BY_SLUG = {definition.slug: definition for definition in DEFINITIONS}
#: One provider for each wire format.
FORMATS = ("custom", "openai", "anthropic", "ollama")


def provider(slug, base_url, *, model="", api_key=KEY, deadline=20, **config):
    return BY_SLUG[slug].build(ProviderConfig(model, api_key, base_url, deadline, **config))


def request(*messages, **options):
    defaults = {"system": "You answer questions about a WordPress shop.", "tools": [CUSTOMER_TOOL]}
    return Request(messages=messages or [QUESTION], **defaults | options)


def ask(model, *messages, **options):
    """The reply, having checked that it says just what was streamed."""
    *items, reply = model.stream(request(*messages, **options))
    assert "".join(item.text for item in items if isinstance(item, TextDelta)) == reply.message.content
    return reply


def failure(model, *messages, **options):
    with pytest.raises(ProviderError) as raised:
        ask(model, *messages, **options)
    assert str(raised.value).isprintable()
    assert KEY[:12] not in str(raised.value)
    return raised.value


def results_for(message, content='{"orders":3}'):
    return [
        Message("tool", content, tool_call_id=call.id, tool_name=call.name) for call in message.tool_calls
    ]


def calls_in(reply):
    return [(call.name, call.arguments) for call in reply.message.tool_calls]


def sse(*events):
    return b"".join(f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode() for event in events)


def chat_delta(finish_reason=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish_reason}]}


def chat_call(name=None, arguments=None, **fields):
    return chat_delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


class MemoryState:
    """`SharedState` for one process. `waits` scripts what `reserve` answers."""

    def __init__(self, waits=()):
        self.values = {}
        self.waits = list(waits)
        self.reservations = []

    def get(self, key):
        return self.values.get(key)

    def set(self, key, value, ttl_seconds):
        self.values[key] = value

    def reserve(self, key, per_minute, max_wait):
        self.reservations.append((key, per_minute, max_wait))
        return self.waits.pop(0) if self.waits else 0
