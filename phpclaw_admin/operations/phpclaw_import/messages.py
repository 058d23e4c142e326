"""The plugin's message rows as ours, and which of them are new."""

import hashlib
import json
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from phpclaw_admin.operations.phpclaw_import.plugin import Row, Scrubber
from phpclaw_admin.store.models import StoredMessage
from phpclaw_admin.tools.results import to_json

#: Every provider accepts these in a tool's name.
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_COMPARED = 200


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:32]


def fingerprint(row: Row) -> str:
    """The plugin gives every message a new id and time whenever it saves, so only the words tell."""
    return digest(row["role"], row["content"] or "", row["tool_name"] or "")[:12]


def first_new(seen: Sequence[str], now: Sequence[str]) -> int:
    """The plugin may since have summarised the start, so what is new follows the last message in common."""
    if now[: len(seen)] == seen:
        return len(seen)
    blocks = SequenceMatcher(None, seen[-_COMPARED:], now, autojunk=False).get_matching_blocks()
    return max((block.b + block.size for block in blocks if block.size), default=0)


def is_usable(row: Row) -> bool:
    return row["role"] == "tool" or (
        row["role"] in ("user", "assistant") and bool(str(row["content"] or "").strip())
    )


def converted(row: Row, scrubber: Scrubber) -> list[StoredMessage]:
    """One message, or one for each call of a batch."""
    if row["role"] != "tool":
        return [StoredMessage(role=row["role"], content=scrubber.value(str(row["content"])), details={})]
    return [
        StoredMessage(
            role="tool",
            content=_as_text(scrubber.value(_decoded(result))),
            tool_name=_NOT_IN_A_NAME.sub("_", name.strip())[:64] or "tool",
            tool_input=scrubber.value(arguments) if isinstance(arguments, dict) else {},
            details={"batch": digest(row["id"])[:12]},
        )
        for name, arguments, result in _calls(row)
    ]


def _calls(row: Row) -> list[tuple[str, Any, Any]]:
    names, inputs = str(row["tool_name"] or "").split(","), _decoded(row["tool_input"])
    if not isinstance(inputs, list) or len(inputs) != len(names):
        return [(", ".join(map(str.strip, names)), inputs, row["content"])]
    results = _decoded(row["content"])
    if isinstance(results, dict) and "success" not in results and len(names) > 1:
        results = list(results.values())
    if not isinstance(results, list) or len(results) != len(names):
        # Cut off or of an unknown shape: it is kept whole, with the first call.
        results = [row["content"], *[""] * (len(names) - 1)]
    return list(zip(names, map(_decoded, inputs), results, strict=True))


def _decoded(value: Any) -> Any:
    """The plugin cuts a long result in the middle of its JSON, which then stays text."""
    try:
        return json.loads(value, parse_constant=str) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def _as_text(result: Any) -> str:
    return result if isinstance(result, str) else "" if result is None else to_json(result)
