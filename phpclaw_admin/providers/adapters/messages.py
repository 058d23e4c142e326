"""Anthropic's Messages format."""

from itertools import groupby

from phpclaw_admin.providers.adapters.base import EventStreamAdapter, Json
from phpclaw_admin.providers.adapters.draft import Draft, count
from phpclaw_admin.providers.adapters.replay import ReplayRules, tidy, with_calls
from phpclaw_admin.providers.types import Message, Request, Usage

_VERSION = "2026-10-21"
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded")
#: The field of a block that each kind of delta adds to.
_GROWING_FIELD = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature"}


class Messages(EventStreamAdapter):
    chat_path = "/messages"
    models_path = "/models?limit=1000"
    default_output_tokens = 8192

    def headers(self) -> dict[str, str]:
        # Anthropic takes the key in either header; a gateway in front of it may know only one.
        headers = super().headers() | {"x-api-key": self._key, "anthropic-version": _VERSION}
        if workspace := self._config.workspace_id:
            if not workspace.isascii():
                raise self._failures.not_configured(
                    "cannot use the Workspace ID in Settings. Paste it again."
                )
            headers["anthropic-workspace-id"] = workspace
        return headers

    def encode(self, request: Request) -> Json:
        # All the results of one reply's calls must share one user message.
        turns = groupby(tidy(request.messages, ReplayRules()), key=_speaker)
        body: Json = {
            "model": self.model,
            "messages": [
                {"role": role, "content": [block for message in messages for block in self._blocks(message)]}
                for role, messages in turns
            ],
            "max_tokens": self.output_tokens,
            "stream": True,
            "cache_control": {"type": "ephemeral"},
        }
        if request.system:
            body["system"] = request.system
        if request.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in request.tools
            ]
            if not request.allow_tool_calls:
                body["tool_choice"] = {"type": "none"}
        return body

    def _blocks(self, message: Message) -> list[Json]:
        if message.role == "tool":
            return [{"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.content}]
        calls = [
            {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
            for call in message.tool_calls
        ]
        parts = self.replay_of(message) or [{"type": "text", "text": message.content}]
        blocks = with_calls(parts, calls, "tool_use")
        return [block for block in blocks if _may_be_sent(block)]

    def read_whole(self, body: Json, draft: Draft) -> None:
        for index, block in enumerate(body["content"]):
            _start_block(block, index, draft)
        _read_totals(body, body.get("usage"), draft)

    def read_event(self, event: Json, draft: Draft) -> None:
        match event.get("type"):
            case "message_start":
                _read_totals({}, event["message"].get("usage"), draft)
            case "content_block_start":
                _start_block(event["content_block"], event["index"], draft)
            case "content_block_delta":
                _grow_block(event["delta"], event["index"], draft)
            case "message_delta":
                _read_totals(event["delta"], event.get("usage"), draft)
            case "message_stop":
                draft.ended = True


def _speaker(message: Message) -> str:
    return "assistant" if message.role == "assistant" else "user"


def _may_be_sent(block: Json) -> bool:
    """Blank text is refused, and so is thinking that was cut off before its signature."""
    required = {"text": "text", "thinking": "signature"}.get(block["type"], "type")
    return bool(block.get(required, "").strip())


def _start_block(block: Json, index: int, draft: Draft) -> None:
    draft.replay.append(block)
    if block["type"] == "text":
        draft.add_text(block.get("text"))
    elif block["type"] == "tool_use":
        draft.add_call(block.get("id"), block.get("name"), block.get("input") or None, index)


def _grow_block(delta: Json, index: int, draft: Draft) -> None:
    if delta["type"] == "input_json_delta":
        for call in draft.calls:
            if call.index == index:
                call.add_arguments(delta["partial_json"])
    elif field := _GROWING_FIELD.get(delta["type"]):
        block = draft.replay[index]
        block[field] = (block.get(field) or "") + delta[field]
        if field == "text":
            draft.add_text(delta[field])


def _read_totals(ending: Json, usage: Json | None, draft: Draft) -> None:
    """Each count that is given replaces the earlier one. Anthropic's input count leaves out the cache."""
    before = draft.usage
    counts = {
        "input_tokens": before.input_tokens - before.cache_read_tokens - before.cache_write_tokens,
        "output_tokens": before.output_tokens,
        "cache_read_input_tokens": before.cache_read_tokens,
        "cache_creation_input_tokens": before.cache_write_tokens,
    }
    fresh, output, read, written = (count(usage, key) or earlier for key, earlier in counts.items())
    draft.usage = Usage(fresh + read + written, output, read, written)
    draft.truncated = draft.truncated or ending.get("stop_reason") in _CUT_SHORT
    if ending.get("stop_reason") == "refusal":
        details = ending.get("stop_details") or {}
        draft.declined = str(details.get("explanation") or details.get("category") or "")
