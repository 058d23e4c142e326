"""Turn each way that a call can fail into one line that names the provider and the cause."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from phpclaw_admin.net.client import Fetched
from phpclaw_admin.net.errors import NetError
from phpclaw_admin.providers.types import ErrorKind, ProviderError

_MAX_DETAIL = 300
_KEY_PART = 8
_NUMBER = re.compile(r"\s*\d{1,12}(\.\d+)?\s*")
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|pass a valid API key|API key expired")
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low|billing_(error|hard_limit|not_active)")
#: By their words, refusals whose status alone would blame the wrong thing.
_SETTINGS_AT_FAULT: tuple[tuple[str, ErrorKind, str], ...] = (
    ("anthropic-workspace-id", "auth", "needs the right Workspace ID in Settings for this API key"),
    ("tier_not_allowed", "bad_request", "does not offer this model on the account's plan; choose another"),
    (
        "model_decommissioned|model .{0,80}has been deprecated",
        "bad_request",
        "has retired this model; choose another",
    ),
)
#: For an error inside a stream that has neither a status nor a type that we know.
_PASSING = re.compile(r"overloaded|try again|temporar|internal (server )?error|timed? ?out|unavailable", re.I)
_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|prompt (is )?too long|exceeds the maximum number of tokens", re.I
)
#: The status that an error inside a stream would have had, by its type or code.
_STATUS_OF = {
    "api_error": 500,
    "authentication_error": 401,
    "billing_error": 402,
    "bio_policy": 400,
    "content_filter": 400,
    "context_length_exceeded": 400,
    "data_residency_mismatch": 400,
    "internal_server_error": 500,
    "invalid_api_key": 401,
    "invalid_prompt": 400,
    "invalid_request_error": 400,
    "misalignment_policy_violation": 400,
    "model_not_found": 404,
    "not_found_error": 404,
    "overloaded_error": 529,
    "permission_error": 403,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "request_too_large": 413,
    "server_error": 500,
    "timeout_error": 504,
}


class Failures:
    def __init__(self, label: str, key: str) -> None:
        self._label = label
        self._key = key

    def not_configured(self, problem: str) -> ProviderError:
        return ProviderError("not_configured", f"{self._label} {problem}")

    def cut_off(self) -> ProviderError:
        message = f"{self._label} stopped before its reply was complete. Try again."
        return ProviderError("unavailable", message, retryable=True)

    def unreadable(self) -> ProviderError:
        message = f"{self._label} sent something that is not a model's reply. Check its base URL."
        return ProviderError("unavailable", message)

    def transport(self, error: NetError) -> ProviderError:
        match error.kind:
            case "cancelled":
                return ProviderError("cancelled", "The call was stopped.")
            case "invalid":
                return self.not_configured(f"cannot use its base URL: {error}.")
            case "cut_off":
                return self.cut_off()
            case "timeout":
                # Asking again would double a wait that is already long.
                return ProviderError("unavailable", f"{self._label} timed out: {error}.")
        message = f"{self._label} is unavailable: {error}."
        return ProviderError("unavailable", message, retryable=error.kind == "unreachable")

    def declined(self, reason: str) -> str:
        detail = self._one_safe_line(reason).rstrip(".")
        return f"{self._label} declined to answer{f': {detail}' if detail else ''}. Reword the question."

    def detail_in(self, text: str) -> str:
        return self._one_safe_line(_detail_in(text))

    def refusal(self, fetched: Fetched) -> ProviderError:
        text = fetched.body.decode(errors="replace")
        error = self._explain(fetched.status, text, f" (HTTP {fetched.status})")
        error.retry_after = _retry_after(fetched.headers, text)
        if (advice := fetched.headers.get("x-should-retry")) in ("true", "false"):
            error.retryable = advice == "true"
        return error

    def reported(self, body: dict[str, Any]) -> ProviderError:
        """An error that arrived inside a 200 reply."""
        error = body["error"] if isinstance(body.get("error"), dict) else body
        marks = [str(error.get(key)) for key in ("status_code", "code", "type")]
        statuses = [int(mark) if re.fullmatch(r"[45]\d\d", mark) else _STATUS_OF.get(mark) for mark in marks]
        status = next(filter(None, statuses), 503 if _PASSING.search(_message_in(body)) else None)
        return self._explain(status, json.dumps(body), "")

    def _explain(self, status: int | None, text: str, shown_status: str) -> ProviderError:
        kind, cause, retryable = _classify(status, text)
        # A refused key is often quoted back in part, and the cause is plain without it.
        detail = "Check the key in Settings." if status == 401 else self.detail_in(text)
        message = f"{self._label} {cause}{shown_status}{f': {detail}' if detail else '.'}"
        return ProviderError(kind, message, status=status, retryable=retryable)

    def _one_safe_line(self, detail: str) -> str:
        words = "".join(char if char.isprintable() else " " for char in detail).split()
        line = " ".join("[hidden]" if self._shows_key(word) else word for word in words)
        return line if len(line) <= _MAX_DETAIL else f"{line[:_MAX_DETAIL]}…"

    def _shows_key(self, word: str) -> bool:
        if len(self._key) < _KEY_PART:
            return bool(self._key) and re.search(rf"(?<!\w){re.escape(self._key)}(?!\w)", word) is not None
        return self._key[:_KEY_PART] in word or self._key[-_KEY_PART:] in word


def _classify(status: int | None, text: str) -> tuple[ErrorKind, str, bool]:
    """The kind of failure, its cause in words, and whether asking again may help."""
    for words, kind, cause in _SETTINGS_AT_FAULT:
        if re.search(words, text):
            return kind, cause, False
    if status == 402 or _NO_CREDIT.search(text):
        return "rate_limited" if status == 429 else "auth", "says that the account has no credit left", False
    if status == 401 or _BAD_KEY.search(text):
        return "auth", "rejected the API key", False
    if status == 403:
        return "auth", "refused access with this API key", False
    if status == 429:
        return "rate_limited", "is over its rate limit", True
    if status == 413 or _OVERFLOW.search(text):
        return "context_overflow", "says that the conversation is too long for this model", False
    if status is None:
        # The same request may well fail in the same way, but a fallback may answer it.
        return "unavailable", "reported an error", False
    if status in (408, 409) or status >= 500:
        return "unavailable", "is unavailable", True
    if status == 404:
        return "bad_request", "has no such model or address", False
    if status < 400:
        return "bad_request", "is not at this base URL, and redirects are not followed", False
    return "bad_request", "refused the request", False


def _detail_in(text: str) -> str:
    try:
        return _message_in(json.loads(text))
    except (ValueError, RecursionError):
        return "" if "<" in text else text


def _message_in(body: object) -> str:
    """Providers nest their message in different ways, and Gemini may wrap it in a list."""
    if isinstance(body, list) and body:
        return _message_in(body[0])
    if isinstance(body, dict):
        message = _message_in(next(filter(None, map(body.get, ("message", "error", "detail", "msg"))), ""))
        # OpenRouter's own message is only "Provider returned error".
        raw = metadata.get("raw") if isinstance(metadata := body.get("metadata"), dict) else None
        reason = _detail_in(raw) if isinstance(raw, str) else _message_in(raw)
        return f"{message}: {reason}" if message and reason else message or reason
    return body if isinstance(body, str) else ""


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    if _NUMBER.fullmatch(milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if _NUMBER.fullmatch(wait := headers.get("retry-after", "")):
        return float(wait)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(wait):
            return max(mktime_tz(date) - time.time(), 0)
    delay = _RETRY_DELAY.search(text)
    return float(delay[1]) if delay else None
