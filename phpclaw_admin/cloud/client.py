"""The way in: the guards and listeners that a cloud key adds to a run."""

import hmac
import json
import logging
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from phpclaw_admin.agent.guards import Guard
from phpclaw_admin.agent.lifecycle import Listener
from phpclaw_admin.agent.stand_ins import StandIns
from phpclaw_admin.cloud import api
from phpclaw_admin.cloud.api import CloudConfig, load_manifest
from phpclaw_admin.cloud.tracing import Payloads, outbox
from phpclaw_admin.net.addresses import is_loopback
from phpclaw_admin.providers.types import SharedState
from phpclaw_admin.text import well_formed

logger = logging.getLogger(__name__)

_MAX_REASON = 300
_LISTENER_PRIORITY = 100


def objection(config: CloudConfig, feature: str, message: str) -> str | None:
    """Why the message is refused. With no answer it passes: an outage must not close the chat."""
    verdict = api.call(config, "/v1/scan", json.dumps({"message": message, "feature": feature}).encode(), 4)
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
    return "" if value is None else str(well_formed(value))


def connect(
    config: CloudConfig, state: SharedState, stand_ins: Callable[[], StandIns | None] = lambda: None
) -> tuple[list[Guard], list[Listener]]:
    """Without a key there are none, and nothing is contacted. Do not call it with Store Messages off."""
    if not config.key.strip():
        return [], []
    if not _is_safe(config.base):
        logger.warning("phpClaw Cloud is off: cloud_url must be https://, or http:// to this machine.")
        return [], []
    manifest = load_manifest(config, state)
    payloads = Payloads(config.disabled)

    def trace(context: dict[str, Any]) -> None:
        event = context["event"]
        if event != "provider.token" and (manifest.all_events or event in manifest.events):
            hiding = stand_ins()
            outbox.put(config, payloads.encode(hiding.hide_event(context) if hiding else context))

    def scan(feature: str, message: str) -> str | None:
        hiding = stand_ins()
        return objection(config, feature, hiding.hide(message) if hiding else message)

    guards = [
        Guard(f"cloud_{feature}", partial(scan, feature), priority)
        for feature, priority in manifest.scans.items()
    ]
    is_tracing = manifest.all_events or manifest.events
    return guards, [Listener("*", trace, _LISTENER_PRIORITY)] if is_tracing else []


def _is_safe(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    # URL parsers disagree about the host when a backslash precedes an `@`.
    is_local = "@" not in parts.netloc and is_loopback(parts.hostname or "")
    return parts.scheme == "https" or (parts.scheme == "http" and is_local)
