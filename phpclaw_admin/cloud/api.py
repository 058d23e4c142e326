"""The three calls of phpClaw Cloud, and what its manifest asks for."""

import hashlib
import json
import logging
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from phpclaw_admin.net import client
from phpclaw_admin.net.errors import NetError
from phpclaw_admin.providers.types import SharedState

logger = logging.getLogger(__name__)

DEFAULT_URL = "https://phpclaw.ai/platform/api"
_MAX_REPLY_BYTES = 262_144
_FRESH_SECONDS = 3600
#: After a failure, so that an outage does not delay every message.
_ASK_AGAIN_SECONDS = 60
_STALE_SECONDS = 30 * 86_400
_SCAN_PRIORITY = 50


@dataclass(frozen=True)
class CloudConfig:
    key: str = field(repr=False)
    signing_secret: str = field(default="", repr=False)
    #: Of `scan`, `observability`, `hide_inputs`, `hide_outputs` and `hide_metadata`. Others are ignored.
    disable: Collection[str] = ()
    url: str = ""

    @property
    def base(self) -> str:
        return (self.url.strip() or DEFAULT_URL).rstrip("/")

    @property
    def disabled(self) -> frozenset[str]:
        return frozenset(name.strip().lower() for name in self.disable)


def call(config: CloudConfig, path: str, body: bytes | None, deadline: float) -> dict[str, Any] | None:
    """Only a 200 with a JSON object is an answer."""
    headers = {"Authorization": f"Bearer {config.key.strip()}", "X-PhpClaw-Version": "1.0"}
    if body:
        headers["Content-Type"] = "application/json"
    try:
        fetched = client.fetch(
            "POST" if body else "GET",
            config.base + path,
            headers=headers,
            body=body,
            deadline=deadline,
            max_bytes=_MAX_REPLY_BYTES,
        )
        answer = json.loads(fetched.body) if fetched.status == 200 else None
    except (NetError, ValueError, RecursionError) as error:
        logger.debug("phpClaw Cloud gave no answer to %s: %s", path, error)
        return None
    return answer if isinstance(answer, dict) else None


@dataclass(frozen=True)
class Manifest:
    """What is left once the disable names are applied."""

    events: frozenset[str]
    all_events: bool
    #: Each scan feature, and its guard's priority.
    scans: dict[str, int]


def load_manifest(config: CloudConfig, state: SharedState) -> Manifest:
    document = _cached_document(config, state)
    dropped = config.disabled & {"scan", "observability"}
    events = frozenset(
        event
        for feature, names in _section(document, "hook_events").items()
        if feature not in dropped and isinstance(names, list)
        for event in names
        if isinstance(event, str)
    )
    all_events = bool(_section(document, "config").get("custom_events")) and "observability" not in dropped
    features = {} if "hide_inputs" in config.disabled else _section(document, "guard_features")
    scans = {
        feature: _priority(_section(features, feature)) for feature in features if feature not in dropped
    }
    return Manifest(events, all_events, scans)


def _cached_document(config: CloudConfig, state: SharedState) -> dict[str, Any]:
    key = "cloud_manifest_" + hashlib.sha256(f"{config.base} {config.key}".encode()).hexdigest()
    kept = json.loads(state.get(key) or "{}")
    document = _section(kept, "document")
    if time.time() < kept.get("fresh_until", 0):
        return document
    fetched = call(config, "/v1/manifest", None, deadline=4)
    if fetched is None:
        logger.warning("phpClaw Cloud did not send its manifest. Check the cloud key.")
    else:
        document = fetched
    fresh_until = time.time() + (_ASK_AGAIN_SECONDS if fetched is None else _FRESH_SECONDS)
    state.set(key, json.dumps({"document": document, "fresh_until": fresh_until}), _STALE_SECONDS)
    return document


def _section(document: dict[str, Any], name: str) -> dict[str, Any]:
    """PHP writes an empty object as `[]`, so anything but an object counts as empty."""
    section = document.get(name)
    return section if isinstance(section, dict) else {}


def _priority(feature: dict[str, Any]) -> int:
    priority = feature.get("priority")
    return priority if isinstance(priority, int) else _SCAN_PRIORITY
