"""Ollama's own format. Its OpenAI-compatible path cannot set the context size, and overflows silently."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace

from phpclaw_admin.providers.adapters.base import SIZE_SECONDS, Adapter, Json, checked
from phpclaw_admin.providers.adapters.draft import Draft, count
from phpclaw_admin.providers.adapters.replay import ReplayRules, tidy
from phpclaw_admin.providers.types import Message, ModelSize, Request, Usage

_CONTEXT_TOKENS = 16_384


class Ollama(Adapter):
    chat_path = "/api/chat"
    models_path = "/api/tags"
    # On a CPU, loading the model and reading the prompt can take minutes.
    default_deadline = 600.0
    tells_size = True

    def encode(self, request: Request) -> Json:
        system = [{"role": "system", "content": request.system}] if request.system else []
        history = [self._encode_message(message) for message in tidy(request.messages, ReplayRules())]
        body: Json = {
            "model": self.model,
            "messages": system + history,
            "stream": True,
            "truncate": False,
            "options": {"num_ctx": self._context_tokens(), "num_predict": self.output_tokens},
        }
        # There is no tool choice: the only way to ask for words is to offer no tools.
        if request.tools and request.allow_tool_calls:
            body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
        return body

    def _encode_message(self, message: Message) -> Json:
        encoded: Json = {"role": message.role, "content": message.content}
        if message.role == "tool":
            encoded |= {"tool_name": message.tool_name, "tool_call_id": message.tool_call_id}
        if message.tool_calls:
            encoded["tool_calls"] = [
                {"id": call.id, "function": {"index": index, "name": call.name, "arguments": call.arguments}}
                for index, call in enumerate(message.tool_calls)
            ]
            if thinking := self.replay_of(message):
                encoded["thinking"] = "".join(piece["text"] for piece in thinking)
        return encoded

    def read_body(self, chunks: Iterator[bytes], draft: Draft) -> Iterator[None]:
        for line in _lines(chunks):
            if line.strip():
                self._read_line(checked(json.loads(line.decode(errors="replace"))), draft)
                yield

    def _read_line(self, event: Json, draft: Draft) -> None:
        message = event.get("message") or {}
        draft.add_text(message.get("content"))
        if thinking := message.get("thinking"):
            draft.replay.append({"text": str(thinking)})
        for call in message.get("tool_calls") or ():
            draft.add_call(call.get("id"), call["function"].get("name"), call["function"].get("arguments"))
        if event.get("done"):
            draft.usage = Usage(count(event, "prompt_eval_count"), count(event, "eval_count"))
            draft.truncated = event.get("done_reason") == "length"
            draft.ended = True

    def model_ids(self, listing: Json) -> list[str]:
        return [model["name"] for model in listing["models"]]

    def ask_size(self) -> ModelSize:
        return self._look_up("/api/show", _size_in, SIZE_SECONDS, {"model": self.model})

    def model_size(self) -> ModelSize:
        """Ollama gives the context that we ask for, up to the model's own."""
        size, asked = super().model_size(), self._context_tokens()
        return replace(size, context_tokens=min(asked, size.context_tokens or asked))

    def _context_tokens(self) -> int:
        wanted = os.environ.get("OLLAMA_CONTEXT_LENGTH", "").strip()
        return self._config.context_tokens or (int(wanted) if wanted.isdecimal() else 0) or _CONTEXT_TOKENS


def _size_in(shown: Json) -> ModelSize:
    facts = shown["model_info"]
    context = count(facts, f"{facts.get('general.architecture')}.context_length")
    return ModelSize(context, count(facts, "general.parameter_count"))


def _lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    unfinished = b""
    for chunk in chunks:
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        yield from lines
    yield unfinished
