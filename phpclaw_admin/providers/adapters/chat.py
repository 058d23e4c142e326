"""Chat Completions: the format of Gemini, Groq, Mistral, DeepSeek and most local servers."""

import json
import re
from contextlib import suppress

from phpclaw_admin.providers.adapters.base import EventStreamAdapter, Json, checked
from phpclaw_admin.providers.adapters.draft import (
    FILTERED,
    MODEL_FAILED,
    Draft,
    PartialCall,
    ReportedError,
    count,
)
from phpclaw_admin.providers.adapters.reasoning import keep_reasoning, read_reasoning, reasoning_of
from phpclaw_admin.providers.adapters.replay import ReplayRules, arguments_text, tidy
from phpclaw_admin.providers.types import Message, Request, ToolCall, ToolSpec, Usage

_REJECTED_TOOL = re.compile(r"(?:call tool '|for tool |<function=)([\w.-]+)")


class ChatCompletions(EventStreamAdapter):
    """The common form. `dialects` holds each hosted provider's departures from it."""

    chat_path = "/chat/completions"
    history_rules = ReplayRules(id_pattern=None)
    options: Json = {"stream_options": {"include_usage": True}}
    cap_field = "max_tokens"
    names_tool_results = False

    def encode(self, request: Request) -> Json:
        system = [{"role": "system", "content": request.system}] if request.system else []
        history = [self.encode_message(message) for message in tidy(request.messages, self.history_rules)]
        body = {"model": self.model, "messages": system + history, "stream": True, **self.options}
        body[self.cap_field] = self.output_tokens
        if request.tools:
            body["tools"] = [self.encode_tool(tool) for tool in request.tools]
            if not request.allow_tool_calls:
                body["tool_choice"] = "none"
        return body

    def encode_tool(self, tool: ToolSpec) -> Json:
        return {"type": "function", "function": vars(tool)}

    def encode_message(self, message: Message) -> Json:
        encoded: Json = {"role": message.role, "content": message.content}
        if message.role == "tool":
            encoded["tool_call_id"] = message.tool_call_id
            if self.names_tool_results:
                encoded["name"] = message.tool_name
        if message.tool_calls:
            encoded["tool_calls"] = [self._encode_call(call) for call in message.tool_calls]
            encoded |= reasoning_of(message, self._author)
        return encoded

    def _encode_call(self, call: ToolCall) -> Json:
        function = {"name": call.name, "arguments": arguments_text(call)}
        return {"id": call.id, "type": "function", "function": function, **call.extra.get(self.slug, {})}

    def read_rejected_call(self, refusal: str, draft: Draft) -> bool:
        """Groq checks calls itself. Only a model that hears what was wrong can do better."""
        if "tool_use_failed" not in refusal:
            return False
        call = PartialCall(problem=self._failures.detail_in(refusal) or "The provider rejected it.")
        if named := _REJECTED_TOOL.search(refusal):
            call.name = named[1]
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            written = json.loads(json.loads(refusal)["error"]["failed_generation"])
            call.name = str(written["name"])
            call.add_arguments(written["arguments"])
        draft.calls.append(call)
        return True

    def finish(self, draft: Draft) -> None:
        keep_reasoning(draft, self._author)

    def read_data(self, data: str, draft: Draft) -> None:
        if data == "[DONE]":
            draft.ended = True
        else:
            super().read_data(data, draft)

    def read_whole(self, body: Json, draft: Draft) -> None:
        choice = body["choices"][0]
        message = choice["message"]
        calls = [call | {"index": index} for index, call in enumerate(message.get("tool_calls") or ())]
        self.read_event(body | {"choices": [choice | {"delta": message | {"tool_calls": calls}}]}, draft)

    def read_event(self, event: Json, draft: Draft) -> None:
        groq = checked(event.get("x_groq") or {})
        if usage := event.get("usage") or groq.get("usage"):
            draft.usage = _usage(usage)
        for choice in event.get("choices") or ():
            delta = checked(choice).get("delta") or {}
            draft.add_text(_text(delta.get("content") or delta.get("refusal")))
            read_reasoning(delta, draft)
            for piece in delta.get("tool_calls") or ():
                self._read_call_piece(piece, draft)
            match choice.get("finish_reason"):
                case "length" | "model_length":
                    draft.truncated = True
                case "content_filter":
                    draft.declined = FILTERED
                case "error" | "insufficient_system_resource":
                    raise ReportedError(MODEL_FAILED)

    def _read_call_piece(self, piece: Json, draft: Draft) -> None:
        function = piece.get("function") or {}
        new = PartialCall(
            str(piece.get("id") or ""), str(function.get("name") or ""), index=piece.get("index")
        )
        new.add_arguments(function.get("arguments"))
        if call := _call_continued_by(new, draft.calls):
            call.id, call.name = call.id or new.id, call.name or new.name
            call.add_arguments(new.arguments)
        else:
            draft.calls.append(call := new)
        if extra := piece.get("extra_content"):
            call.extra = {self.slug: {"extra_content": extra}}


def _call_continued_by(piece: PartialCall, calls: list[PartialCall]) -> PartialCall | None:
    """The index alone cannot tell: some servers send none, or give every call index 0."""
    candidates = [call for call in reversed(calls) if piece.index in (None, call.index)]
    if not candidates:
        return None
    call = next((call for call in candidates if piece.id and call.id == piece.id), candidates[0])
    if piece.id and call.id and piece.id != call.id and (piece.name or call.is_whole):
        return None
    if piece.name and call.name and (piece.name != call.name or (piece.arguments.strip() and call.is_whole)):
        return None
    return call


def _text(content: str | list[Json] | None) -> str | None:
    """Mistral may send a list of parts, with its thinking among them."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content


def _usage(usage: Json) -> Usage:
    prompt = count(usage, "prompt_tokens")
    # Gemini counts thinking in the total only.
    output = max(count(usage, "completion_tokens"), count(usage, "total_tokens") - prompt)
    cached = count(usage.get("prompt_tokens_details"), "cached_tokens")
    return Usage(prompt, output, cached or count(usage, "prompt_cache_hit_tokens"))
