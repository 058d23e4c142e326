"""One reply as each provider would stream it: thinking, `TEXT`, then a call for customers 1 and 2."""

import json

from tests.support.provider_calls import DONE, chat_call, chat_delta, sse

TEXT = "Let me look: €5 🎥\u2028done."
NAME = "wc_get_customer"
CALLS = [(NAME, {"customer_id": 1}), (NAME, {"customer_id": 2})]
ONE, TWO = '{"customer_id":1}', '{"customer_id":2}'
GEMINI_SIGNATURE = {"google": {"thought_signature": "gemini-signed"}}
THINKING = {"type": "thinking", "thinking": "Two look-ups.", "signature": "anthropic-signed"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "openai-signed"}
_USAGE = {"prompt_tokens": 100, "completion_tokens": 20}


def _chat(first_id, second_id, ending):
    return (
        b": keep-alive\n\n"
        + sse(
            chat_delta(role="assistant", content=None),
            chat_delta(content=TEXT[:14]),
            chat_delta(content=TEXT[14:]),
            chat_call(NAME, "", index=0, id=first_id),
            chat_call(NAME, TWO[:5], index=1, id=second_id),
            chat_call(None, ONE, index=0),
            chat_call(None, TWO[5:], index=1),
            chat_delta("tool_calls"),
            {"choices": [], **ending},
        )
        + DONE
    )


def _block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def _tool_use(index, *pieces):
    start = {"type": "tool_use", "id": f"toolu_0{index}", "name": NAME, "input": {}}
    return _block(index, start, *({"type": "input_json_delta", "partial_json": piece} for piece in pieces))


def _done(item):
    return {"type": "response.output_item.done", "item": item}


def _function_call(number, arguments):
    ids = {"id": f"fc_{number}", "call_id": f"call_{number}"}
    return _done({"type": "function_call", **ids, "name": NAME, "arguments": arguments})


_ANTHROPIC_INPUT = {"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}
_OPENAI_USAGE = {"input_tokens": 100, "output_tokens": 20, "input_tokens_details": {"cached_tokens": 60}}
_OLLAMA_LINES = [
    {"message": {"content": TEXT}},
    {"message": {"tool_calls": [{"function": {"name": name, "arguments": given}} for name, given in CALLS]}},
    {"done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 20},
]

STREAMS = {
    "custom": _chat("functions.wc_get_customer:0", "x" * 80, {"usage": _USAGE}),
    "groq": _chat("fc_a", "fc_b", {"x_groq": {"usage": _USAGE}}),
    "deepseek": _chat("call_00", "call_01", {"usage": _USAGE | {"prompt_cache_hit_tokens": 60}}),
    "gemini": sse(
        chat_delta(content=TEXT),
        chat_call(NAME, ONE, id="", extra_content=GEMINI_SIGNATURE),
        chat_call(NAME, TWO, id=""),
        chat_delta("stop") | {"usage": {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 120}},
    )
    + DONE,
    "mistral": sse(
        chat_delta(content=[{"type": "thinking", "thinking": []}, {"type": "text", "text": TEXT}]),
        chat_call(NAME, {"customer_id": 1}, id="abcDEF123", index=0),
        chat_call(NAME, {"customer_id": 2}, id="abcDEF456", index=0) | {"usage": _USAGE},
    )
    + DONE,
    "anthropic": sse(
        {"type": "message_start", "message": {"usage": _ANTHROPIC_INPUT | {"output_tokens": 1}}},
        *_block(
            0,
            {"type": "thinking", "thinking": ""},
            {"type": "thinking_delta", "thinking": THINKING["thinking"]},
            {"type": "signature_delta", "signature": THINKING["signature"]},
        ),
        {"type": "ping"},
        *_block(1, {"type": "text", "text": ""}, {"type": "text_delta", "text": TEXT}),
        *_tool_use(2, "", ONE[:5], ONE[5:]),
        *_tool_use(3, TWO),
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ),
    "openai": sse(
        {"type": "response.created", "response": {"error": None}},
        _done(REASONING),
        {"type": "response.output_text.delta", "delta": TEXT},
        _done({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": TEXT}]}),
        _function_call(1, ONE),
        _function_call(2, TWO),
        {"type": "response.completed", "response": {"usage": _OPENAI_USAGE}},
    ),
    "ollama": "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in _OLLAMA_LINES).encode(),
}
