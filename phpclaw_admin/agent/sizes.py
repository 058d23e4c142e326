"""How much a model is sent, going by its provider and name."""

import re
from dataclasses import dataclass, replace

_BYTES_PER_TOKEN = 4
_LOCAL_OR_METERED = ("ollama", "groq")
_MEDIUM_MODEL = re.compile(r"(?<![\d.])(?:30|32|34|35|65|70|72)b")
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


def allowance_for(provider: str, model: str) -> Allowance:
    model = model.lower()
    if provider in _LOCAL_OR_METERED:
        if _MEDIUM_MODEL.search(model):
            return _MEDIUM
        return replace(_SMALL, easily_led=provider == "ollama")
    for family, tools in _TOOLS_BY_FAMILY.items():
        if re.search(rf"(?<![a-z0-9]){re.escape(family)}(?![a-z0-9])", model):
            return Allowance(tools)
    return Allowance()


def estimate_tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES_PER_TOKEN


def cut(text: str, max_bytes: int) -> str:
    return text.encode(errors="replace")[:max_bytes].decode(errors="ignore")
