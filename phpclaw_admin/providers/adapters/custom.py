"""A server that we know nothing about. It is asked for its limits, and its refusals are followed."""

import re

from phpclaw_admin.providers.adapters.base import SIZE_SECONDS, Json
from phpclaw_admin.providers.adapters.chat import ChatCompletions
from phpclaw_admin.providers.adapters.draft import count
from phpclaw_admin.providers.types import ModelSize, Request

#: Each change that a server may demand, by the words of its refusal.
_DEMANDS = {
    "other_cap": re.compile(r"max_tokens\b.*\bmax_completion_tokens"),
    "no_reasoning": re.compile(r"set reasoning_effort to \W{0,4}none"),
    "reasoning_everywhere": re.compile(
        r"reasoning.content.{0,60}(must be passed back|is missing)|Missing\W+reasoning_content"
    ),
}
_DEMANDS_KEPT_SECONDS = 30 * 86_400
#: Where vLLM, OpenRouter, Groq and Mistral put the context size in their lists.
_CONTEXT_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length")


class Custom(ChatCompletions):
    tells_size = True
    _has_adapted = False

    @property
    def output_tokens(self) -> int:
        """vLLM refuses a request whose prompt and cap together pass the context size."""
        context = self._config.context_tokens or (self._notes.get("size") or [0])[0]
        return min(super().output_tokens, context // 4 or super().output_tokens)

    def encode(self, request: Request) -> Json:
        body, demands = super().encode(request), self._demands()
        if "other_cap" in demands:
            body["max_completion_tokens"] = body.pop("max_tokens")
        if "no_reasoning" in demands and request.tools:
            body["reasoning_effort"] = "none"
        for message in body["messages"] if "reasoning_everywhere" in demands else ():
            if message["role"] == "assistant":
                # For a reply in words, or another model's.
                message.setdefault("reasoning_content", " ")
        return body

    def adapt_to(self, refusal: str) -> bool:
        known = self._demands()
        new = [name for name, words in _DEMANDS.items() if name not in known and words.search(refusal)]
        if new:
            self._notes.set("demands", known + new, _DEMANDS_KEPT_SECONDS)
            self._has_adapted = True
            return True
        # Another model may have taken this one's name, and refuse what was remembered.
        if known and not self._has_adapted and re.search("max_completion_tokens|reasoning_effort", refusal):
            self._notes.set("demands", [], _DEMANDS_KEPT_SECONDS)
            self._has_adapted = True
            return True
        return False

    def ask_size(self) -> ModelSize:
        return self._look_up(self.models_path, self._size_in, SIZE_SECONDS)

    def _demands(self) -> list[str]:
        return list(self._notes.get("demands") or ())

    def _size_in(self, listing: Json) -> ModelSize:
        models = listing["data"]
        # llama.cpp serves its one model under any name.
        is_lone = len(models) == 1 and "meta" in models[0]
        model: Json = next((each for each in models if is_lone or each["id"] == self.model), {})
        meta = model.get("meta")
        sizes = (*(count(model, name) for name in _CONTEXT_FIELDS), count(meta, "n_ctx"))
        return ModelSize(next(filter(None, sizes), count(meta, "n_ctx_train")), count(meta, "n_params"))
