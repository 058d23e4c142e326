"""Mock providers that refuse what the real ones are documented to refuse. Each rule is an assertion."""

import json
import re
from itertools import pairwise

from tests.support.provider_calls import KEY
from tests.support.provider_streams import GEMINI_SIGNATURE, REASONING, STREAMS, THINKING

_CHAT_FIELDS = {"model", "messages", "stream", "tools", "tool_choice"}
_SKIP_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)


class StrictProvider:
    """An answering function for `serve`."""

    def __init__(self, slug):
        self.slug = slug
        self.signed_prefixes = []

    def __call__(self, exchange):
        received = exchange.received
        try:
            assert received.headers["Authorization"] == f"Bearer {KEY}"
            assert not {"temperature", "top_p", "top_k"} & set(received.json)
            assert set(re.findall(rb"(\w+)-signed", received.body)) <= {self.slug.encode()}
            getattr(self, self.slug)(received, received.json)
        except AssertionError as broken_rule:
            exchange.reply({"error": {"message": str(broken_rule)}}, 400)
        else:
            exchange.reply(STREAMS[self.slug], headers={"Content-Type": "text/event-stream"})

    def custom(self, received, body):
        _chat(received, body, {"max_tokens", "stream_options"})

    def groq(self, received, body):
        _chat(received, body, {"max_completion_tokens", "disable_tool_validation"})
        assert body["max_completion_tokens"] <= 4000

    def deepseek(self, received, body):
        _chat(received, body, {"max_tokens", "stream_options", "thinking"})
        assert body["thinking"] == {"type": "disabled"}

    def mistral(self, received, body):
        calls = _chat(received, body, {"max_tokens"})
        assert all(re.fullmatch("[A-Za-z0-9]{9}", call["id"]) for call in calls)
        assert all(set(call) == {"id", "type", "function"} for call in calls)
        assert ("tool", "user") not in pairwise(message["role"] for message in body["messages"])

    def gemini(self, received, body):
        _chat(received, body, {"max_tokens", "stream_options"})
        assert not re.search(r'"oneOf"|"const"|"type": \[', json.dumps(body.get("tools")))
        for message in body["messages"]:
            if calls := message.get("tool_calls"):
                assert calls[0].get("extra_content") in (GEMINI_SIGNATURE, _SKIP_SIGNATURE)

    def ollama(self, received, body):
        assert received.path == "/api/chat"
        assert body["truncate"] is False
        assert body["options"]["num_ctx"] > 4096
        for message in body["messages"]:
            assert all(type(call["function"]["arguments"]) is dict for call in message.get("tool_calls", ()))
            assert message["role"] != "tool" or message["tool_name"]

    def openai(self, received, body):
        assert received.path == "/v1/responses"
        assert body["store"] is False
        assert body["include"] == ["reasoning.encrypted_content"]
        assert all(tool["strict"] is False and tool["name"] for tool in body["tools"])
        calls, outputs = (
            [item for item in body["input"] if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        _paired([call["call_id"] for call in calls], [output["call_id"] for output in outputs])
        assert all(_NAME.fullmatch(call["name"]) for call in calls)
        assert REASONING in body["input"] or not any("id" in call for call in calls)

    def anthropic(self, received, body):
        assert received.path == "/v1/messages"
        assert received.headers["anthropic-version"] == "2026-10-21"
        assert body["max_tokens"]
        assert body["cache_control"] == {"type": "ephemeral"}
        assert body.get("tool_choice") in (None, {"type": "none"})
        messages = body["messages"]
        assert [message["role"] for message in messages] == ["user", "assistant"] * (len(messages) // 2) + [
            "user"
        ]
        for index, message in enumerate(messages):
            assert message["content"]
            assert all(block["text"].strip() for block in _blocks(message, "text"))
            assert all(_NAME.fullmatch(block["name"]) for block in _blocks(message, "tool_use"))
            if _blocks(message, "thinking"):
                assert message["content"][0] == THINKING
                assert (body["system"], body["tools"], messages[:index]) in self.signed_prefixes
        for asking, answering in pairwise(messages):
            ids = [block["id"] for block in _blocks(asking, "tool_use")]
            _paired(ids, [block.get("tool_use_id") for block in answering["content"][: len(ids)]])
        every_id = [block["id"] for message in messages for block in _blocks(message, "tool_use")]
        assert len(set(every_id)) == len(every_id)
        self.signed_prefixes.append((body["system"], body["tools"], messages))


def _blocks(message, kind):
    return [block for block in message["content"] if block["type"] == kind]


def _paired(call_ids, result_ids):
    assert call_ids == result_ids
    assert len(set(call_ids)) == len(call_ids)
    assert all(_NAME.fullmatch(call_id) for call_id in call_ids)


def _chat(received, body, own_fields):
    """The rules of every Chat Completions server. Returns the calls in the history."""
    assert received.path == "/v1/chat/completions"
    assert set(body) <= _CHAT_FIELDS | own_fields
    system, *messages = body["messages"]
    assert (system["role"], messages[0]["role"]) == ("system", "user")
    unanswered = []
    for previous, message in pairwise(body["messages"]):
        assert message["content"].strip() or message.get("tool_calls")
        if message["role"] == "tool":
            assert unanswered[:1] == [message["tool_call_id"]]
            del unanswered[0]
        else:
            assert not unanswered
            assert message["role"] != previous["role"]
            unanswered = [call["id"] for call in message.get("tool_calls", ())]
    assert not unanswered
    calls = [call for message in messages for call in message.get("tool_calls", ())]
    assert all(type(json.loads(call["function"]["arguments"])) is dict for call in calls)
    return calls
