"""The guard that asks the cloud about a message."""

import hmac

from phpclaw_admin.agent.cloud import api

_MAX_REASON = 300


def objection(config: api.CloudConfig, feature: str, message: str) -> str | None:
    """Why the message is refused. With no answer it passes: an outage must not close the chat."""
    verdict = api.scan(config, message, feature)
    if verdict is None:
        return None
    allowed = verdict.get("allowed") is None or verdict["allowed"] is True
    reason, request_id, signature = (_text(verdict.get(key)) for key in ("reason", "request_id", "signature"))
    if secret := config.signing_secret.strip():
        signed = f"{str(allowed).lower()}{reason}{request_id}".encode()
        if not hmac.compare_digest(
            hmac.new(secret.encode(), signed, "sha256").hexdigest().encode(), signature.encode()
        ):
            return "The cloud scan's answer has a missing or wrong signature. Check the Cloud Signing Secret."
    if allowed:
        return None
    printable = "".join(char if char.isprintable() else " " for char in reason[:_MAX_REASON])
    return printable.strip() or "The cloud scan refused this message."


def _text(value: object) -> str:
    return "" if value is None else str(value).encode(errors="replace").decode()
