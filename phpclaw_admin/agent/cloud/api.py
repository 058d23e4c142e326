"""The three calls of phpClaw Cloud."""

import json
import logging
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from phpclaw_admin.net.errors import NetError

logger = logging.getLogger(__name__)

DEFAULT_URL = "https://phpclaw.ai/platform/api"
_MAX_REPLY_BYTES = 262_144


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


def fetch_manifest(config: CloudConfig) -> dict[str, Any] | None:
    return _call(config, "/v1/manifest", None, deadline=4)


def scan(config: CloudConfig, message: str, feature: str) -> dict[str, Any] | None:
    return _call(
        config, "/v1/scan", json.dumps({"message": message, "feature": feature}).encode(), deadline=4
    )


def send_event(config: CloudConfig, payload: bytes) -> None:
    _call(config, "/v1/runs", payload, deadline=0.5)


def _call(config: CloudConfig, path: str, body: bytes | None, deadline: float) -> dict[str, Any] | None:
    """Only a 200 with a JSON object is an answer."""
    from phpclaw_admin.net import client  # Slow to import, and not needed without a key.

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
