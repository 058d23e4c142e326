"""Replies recorded from Ollama and llama.cpp, played through the adapter for their path."""

import json

import pytest

from tests.support.provider_calls import ask, calls_in, failure, provider
from tests.support.sites import shared_data

SLUG_BY_PATH = {
    "/v1/chat/completions": "custom",
    "/v1/responses": "openai",
    "/v1/messages": "anthropic",
    "/api/chat": "ollama",
}
CUSTOMER = [("wc_get_customer", {"customer_id": 1})]
PLUGINS = ("wp_plugins", {"status": "active"})
#: Calls, the start of the text, and the input, output and cached tokens.
REPLIES = {
    "llamacpp-chat-parallel.sse": ([PLUGINS, ("wp_query", {"search": "", "limit": 10})], "", (569, 53, 554)),
    "llamacpp-chat-tool.json": (CUSTOMER, "", (569, 35, 0)),
    "llamacpp-chat-tool.sse": (CUSTOMER, "", (569, 35, 568)),
    "ollama-chat-cutoff.sse": ([], "", (397, 20, 0)),
    "ollama-chat-empty.json": ([], "", (395, 29, 0)),
    "ollama-chat-no-tool.json": ([], "The query cannot", (396, 11, 0)),
    "ollama-chat-parallel.sse": ([("wc_get_orders", {"limit": 10}), PLUGINS], "", (397, 53, 0)),
    "ollama-chat-tool.json": (CUSTOMER, "", (397, 35, 0)),
    "ollama-chat-tool.sse": (CUSTOMER, "", (397, 35, 0)),
    "ollama-messages-tool.json": (CUSTOMER, "", (397, 35, 0)),
    "ollama-messages-tool.sse": (CUSTOMER, "", (397, 35, 0)),
    "ollama-native-answer.ndjson": ([], "Customer 1 has bought a total of €84.50", (478, 24, 0)),
    "ollama-native-tool.json": (CUSTOMER, "", (397, 35, 0)),
    "ollama-native-tool.ndjson": (CUSTOMER, "", (397, 35, 0)),
    "ollama-responses-tool.json": (CUSTOMER, "", (397, 35, 0)),
    "ollama-responses-tool.sse": (CUSTOMER, "", (397, 35, 0)),
}
ERRORS = {
    "llamacpp-chat-overflow.json": ("context_overflow", "3015 tokens"),
    "ollama-chat-404.json": ("bad_request", "model 'absent' not found"),
    "ollama-native-404.json": ("bad_request", "model 'absent' not found"),
}


@pytest.fixture
def recordings():
    return json.loads(shared_data("wire", "index.json").read_text())["files"]


@pytest.fixture
def replaying(serve, recordings):
    def start(name):
        recording = recordings[name]

        def answer(exchange):
            assert exchange.received.path == recording["path"]
            body = shared_data("wire", name).read_bytes()
            exchange.reply(body, recording["status"], {"Content-Type": recording["content_type"]})

        return provider(SLUG_BY_PATH[recording["path"]], f"{serve(answer).origin}/v1")

    return start


def test_every_recording_is_replayed(recordings):
    assert set(recordings) == {*REPLIES, *ERRORS}


@pytest.mark.parametrize("name", REPLIES)
def test_a_recorded_reply(replaying, name):
    calls, text, tokens = REPLIES[name]
    reply = ask(replaying(name))
    assert calls_in(reply) == calls
    assert not any(call.problem for call in reply.message.tool_calls)
    assert reply.message.content.startswith(text) if text else reply.message.content == ""
    assert (reply.usage.input_tokens, reply.usage.output_tokens, reply.usage.cache_read_tokens) == tokens
    assert reply.truncated == ("cutoff" in name)


@pytest.mark.parametrize("name", ERRORS)
def test_a_recorded_error(replaying, name):
    kind, words = ERRORS[name]
    error = failure(replaying(name))
    assert (error.kind, error.retryable) == (kind, False)
    assert words in str(error)
