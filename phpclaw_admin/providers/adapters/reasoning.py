"""A thinking model's reasoning in Chat Completions, which its server wants back with the tool calls.

It is kept with a reply's first call, and so stored. Only what Anthropic has signed lasts no longer than the
run, because that signature covers the conversation before it.
"""

from typing import Any

from phpclaw_admin.providers.adapters.draft import Draft
from phpclaw_admin.providers.types import Message

Json = dict[str, Any]

#: The field that grows, in each type of OpenRouter's details that arrives in pieces.
_GROWING_FIELD = {"reasoning.text": "text", "reasoning.summary": "summary"}


def read_reasoning(delta: Json, draft: Draft) -> None:
    if text := delta.get("reasoning_content"):
        draft.reasoning += str(text)
    for piece in delta.get("reasoning_details") or ():
        last = draft.replay[-1] if draft.replay else {}
        field = _GROWING_FIELD.get(piece.get("type"))
        if (
            field
            and not last.get("signature")
            and all(last.get(k) == piece.get(k) for k in ("type", "index"))
        ):
            whole = (last.get(field) or "") + (piece.get(field) or "")
            last |= {key: value for key, value in piece.items() if value} | {field: whole}
        else:
            draft.replay.append(dict(piece))


def keep_reasoning(draft: Draft, author: str) -> None:
    """Once the reply is whole."""
    kept: Json = {"reasoning_content": draft.reasoning} if draft.reasoning else {}
    if draft.replay and not any(str(each.get("format")).startswith("anthropic") for each in draft.replay):
        kept["reasoning_details"], draft.replay = draft.replay, []
    if kept and draft.calls:
        draft.calls[0].extra |= {author: kept}


def reasoning_of(message: Message, author: str) -> Json:
    """The fields that go back with a reply's tool calls, if this model wrote them."""
    signed = [each for each in message.replay.get(author, ()) if "type" in each]
    stored: Json = next((call.extra[author] for call in message.tool_calls if author in call.extra), {})
    return stored | ({"reasoning_details": signed} if signed else {})
