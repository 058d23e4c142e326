"""What is sent for each lifecycle event. It waits in an outbox, so that a slow cloud never slows a reply."""

import atexit
import json
import logging
import math
import os
import threading
from collections import deque
from collections.abc import Mapping
from dataclasses import is_dataclass
from datetime import UTC, datetime
from typing import Any

from phpclaw_admin.cloud import api
from phpclaw_admin.sites.secrets import scrub_text

logger = logging.getLogger(__name__)

_CAPACITY = 1000
_SECONDS_AT_EXIT = 2.0
_MAX_STRING_BYTES = 8192
_MAX_ITEMS = 100
_MAX_DEPTH = 16
_MAX_PAYLOAD_BYTES = 65_536

_MODEL = "provider model"
_CALL = "tool_name tool_input"
_CACHE = "cache_read_tokens cache_write_tokens"
_OUTCOME = f"message text response {_MODEL} iterations duration_ms tools_called {_CACHE} has_conversation"
#: The keys sent for each event. Any other event nests its whole context under `payload`.
_KEYS = {
    "agent.before": "message prompt has_conversation",
    "agent.iteration": "iteration",
    "agent.after": _OUTCOME,
    "agent.error": "message prompt error class has_conversation",
    "agent.max_iterations": _OUTCOME,
    "provider.request": f"{_MODEL} history_len tool_count",
    "provider.response": f"{_MODEL} type input_tokens output_tokens {_CACHE}",
    "provider.retry": f"{_MODEL} attempt error iteration",
    "provider.error": f"{_MODEL} error iteration",
    "provider.cache_hit": f"{_MODEL} {_CACHE}",
    "provider.response_cached": f"{_MODEL} key_hash",
    "provider.fallback": "from to status",
    "tool.before": f"{_CALL} iteration",
    "tool.after": f"{_CALL} tool_result iteration",
    "tool.error": f"{_CALL} error",
    "tool.not_found": f"{_CALL} available_tools",
    "context.overflow": f"{_MODEL} history_length max_history_length",
    "budget.exceeded": "tokens_spent budget",
    "guard.blocked": "reason",
    "guard.rate_limit_exceeded": "caller_id count max_requests window_seconds",
    "guard.tool_output_redacted": "tool_name pattern",
    "conversation.start": "conversation_id metadata",
    "conversation.end": "conversation_id turn_count message prompt text response duration_ms",
    "stream.start": f"message prompt {_MODEL}",
    "stream.end": f"message prompt {_MODEL} duration_ms chars",
    "stream.abort": f"{_MODEL} error",
    "shell.exec": "command cmd_name",
    "shell.denied": "command cmd_name reason file",
    "memory.read": "key namespace driver hit",
    "memory.write": "key namespace driver ttl",
    "memory.forget": "key namespace driver",
    "skill.registered": "key class label",
    "skill.loaded": "skill_name skill_class",
    "skill.matched": "matched_skills matched_count message_excerpt",
    "skill.not_matched": "message_excerpt available_skills",
}
_SECRET_KEYS = (
    "password passwd secret secret_key private_key api_key apikey api_token access_token auth_token token "
    "authorization"
)
_HIDDEN_BY = {
    "hide_inputs": "message prompt message_excerpt tool_input command",
    "hide_outputs": "text response tool_result summary error",
    "hide_metadata": "metadata",
}


class Payloads:
    def __init__(self, disabled: frozenset[str]) -> None:
        hidden = [key for name, keys in _HIDDEN_BY.items() if name in disabled for key in keys.split()]
        self._masks = dict.fromkeys(hidden, "[hidden]") | dict.fromkeys(_SECRET_KEYS.split(), "[redacted]")

    def encode(self, context: dict[str, Any]) -> bytes:
        head = {"event": context["event"], "ts": datetime.now(UTC).isoformat(timespec="seconds")}
        run_ids = {key: context[key] for key in ("run_id", "parent_run_id") if context.get(key)}
        payload = _dump(head | self._clean(run_ids | _fields(context), _MAX_DEPTH))
        if len(payload) <= _MAX_PAYLOAD_BYTES:
            return payload
        return _dump(
            head | {"run_id": run_ids.get("run_id"), "oversized": True, "original_bytes": len(payload)}
        )

    def _clean(self, value: Any, depth: int) -> Any:
        if is_dataclass(value):
            value = vars(value)
        if not isinstance(value, Mapping | list | tuple | set | frozenset):
            return _scalar(value)
        if len(value) > _MAX_ITEMS or depth == 0:
            return f"[array-too-large:{len(value)}]"
        if isinstance(value, Mapping):
            return {
                str(key): self._masks.get(str(key).lower()) or self._clean(item, depth - 1)
                for key, item in value.items()
            }
        return [self._clean(item, depth - 1) for item in value]


def _fields(context: dict[str, Any]) -> dict[str, Any]:
    keys = _KEYS.get(context["event"])
    if keys is None:
        return {"payload": {key: value for key, value in context.items() if key != "event"}}
    reply = context.get("text", context.get("response"))
    known = context | {
        "prompt": context.get("message"),
        "text": reply,
        "response": reply,
        "has_conversation": bool(context.get("conversation_id")),
    }
    return {key: known.get(key) for key in keys.split()}


def _scalar(value: object) -> object:
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    encoded = scrub_text(str(value)).encode(errors="replace")
    ending = "…[truncated]" if len(encoded) > _MAX_STRING_BYTES else ""
    return encoded[:_MAX_STRING_BYTES].decode(errors="ignore") + ending


def _dump(payload: dict[str, Any]) -> bytes:
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


class Outbox:
    """One thread sends the events in order. It runs only while some are waiting."""

    def __init__(self, capacity: int = _CAPACITY) -> None:
        self._capacity = capacity
        self.reset()

    def reset(self) -> None:
        self._waiting: deque[tuple[api.CloudConfig, bytes]] = deque()
        self._lock = threading.Lock()
        self._idle = threading.Event()
        self._idle.set()

    def put(self, config: api.CloudConfig, payload: bytes) -> None:
        """When the outbox is full, the event is dropped."""
        with self._lock:
            if len(self._waiting) < self._capacity:
                self._waiting.append((config, payload))
            if self._idle.is_set():
                threading.Thread(target=self._send_all, name="cloud-tracing", daemon=True).start()
                self._idle.clear()

    def flush(self, seconds: float = _SECONDS_AT_EXIT) -> None:
        self._idle.wait(seconds)

    def _send_all(self) -> None:
        while event := self._take():
            try:
                api.call(event[0], "/v1/runs", event[1], deadline=0.5)
            except Exception:
                logger.exception("A trace event could not be sent")

    def _take(self) -> tuple[api.CloudConfig, bytes] | None:
        with self._lock:
            if self._waiting:
                return self._waiting.popleft()
            self._idle.set()
            return None


outbox = Outbox()
atexit.register(outbox.flush)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=outbox.reset)
