"""How much a model is sent, going by its size and its context."""

import re
from dataclasses import dataclass, replace

from phpclaw_admin.providers.types import ModelSize

_BYTES_PER_TOKEN = 4
#: As in `qwen2.5:7b`, `Llama-3.3-70B` and `mixtral:8x7b`; not the active part, as in `30b-a3b`.
_BILLIONS = re.compile(r"(?<![a-z\d.])(?:(\d+)x|e)?(\d+(?:\.\d+)?)b(?![a-z\d])")
_OPEN_MODELS = ("ollama", "custom", "groq")
_MEDIUM_BILLIONS, _LARGE_BILLIONS = 24, 100
_FULL_DESCRIPTIONS_TOKENS = 12_000
_TOOLS_BY_FAMILY = {
    "haiku": 6,
    "flash": 6,
    "gpt-3.5": 5,
    "mini": 8,
    "gemini": 15,
    "sonnet": 12,
    "gpt-4o": 15,
    "opus": 20,
}


@dataclass(frozen=True)
class Allowance:
    tools: int = 10
    #: Tools are described by their first sentence only.
    brief: bool = False
    #: Tools are shed until the system prompt, the message and their schemas fit this.
    opening_tokens: int | None = None
    #: A longer history is compacted.
    history_tokens: int = 24_000
    result_bytes: int = 10_000
    #: For the results of earlier turns.
    old_result_bytes: int = 10_000
    #: For skill text that is put before a message.
    skill_bytes: int | None = None
    #: It fills in whatever argument it is shown, so it is shown no spare ones.
    easily_led: bool = False


_SMALL = Allowance(5, True, 3000, history_tokens=2500, old_result_bytes=2000, skill_bytes=4000)
_MEDIUM = Allowance(8, False, 6000, history_tokens=5000, old_result_bytes=4000, skill_bytes=8000)


def allowance_for(provider: str, model: str, size: ModelSize | None = None) -> Allowance:
    size = size or ModelSize()
    allowance = _by_ability(provider, model.lower(), size)
    if not (context := size.context_tokens):
        return allowance
    # The user's own figure can raise the sizes too. A server's says what fits, not what a model can follow.
    most = Allowance() if size.is_chosen else allowance
    return replace(
        allowance,
        brief=allowance.brief or context < _FULL_DESCRIPTIONS_TOKENS,
        opening_tokens=min(context * 3 // 8, most.opening_tokens or context),
        history_tokens=min(context * 5 // 16, most.history_tokens),
        result_bytes=min(context * 3 // 4, most.result_bytes),
        old_result_bytes=min(context // 4, most.old_result_bytes),
        skill_bytes=min(context // 2, most.skill_bytes or context),
    )


def _by_ability(provider: str, model: str, size: ModelSize) -> Allowance:
    billions = (size.parameters / 1e9 or _billions_in(model)) if provider in _OPEN_MODELS else 0
    if provider == "groq" and not size.is_chosen:
        # A free account has 8,000 tokens a minute for the largest models, however long their context.
        return _MEDIUM if _MEDIUM_BILLIONS <= billions < _LARGE_BILLIONS else _SMALL
    if billions < _MEDIUM_BILLIONS and (billions or provider == "ollama"):
        return replace(_SMALL, easily_led=provider != "groq")
    if 0 < billions < _LARGE_BILLIONS:
        return _MEDIUM
    for family, tools in _TOOLS_BY_FAMILY.items():
        if re.search(rf"(?<![a-z0-9]){re.escape(family)}(?![a-z0-9])", model):
            return Allowance(tools)
    return Allowance()


def _billions_in(model: str) -> float:
    return max((int(experts or 1) * float(each) for experts, each in _BILLIONS.findall(model)), default=0)


def estimate_tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES_PER_TOKEN


def cut(text: str, max_bytes: int) -> str:
    return text.encode(errors="replace")[:max_bytes].decode(errors="ignore")
