"""Asking the configured server which version is the latest. Nothing is downloaded or installed."""

import json
import time
from dataclasses import dataclass
from functools import lru_cache

from packaging.version import Version

from phpclaw_admin import __version__
from phpclaw_admin.net.client import fetch
from phpclaw_admin.net.errors import NetError

_DEADLINE_SECONDS = 5
_REMEMBER_SECONDS = 12 * 3600
_MAX_BYTES = 65_536


class UpdateError(Exception):
    """Its message is one line, and safe to show."""


@dataclass(frozen=True)
class Update:
    latest: str
    is_newer: bool
    #: Where to read about it.
    url: str | None


def check_for_update(update_server: str | None) -> Update | None:
    """The server answers `{"version": "1.2.0", "url": "https://…"}`. Without one, nobody is asked."""
    if not (address := (update_server or "").strip()):
        return None
    if not _is_https(address):
        raise UpdateError("update_server must be an https:// address.")
    return _ask(address, period=int(time.time() // _REMEMBER_SECONDS))


@lru_cache(maxsize=4)
def _ask(address: str, period: int) -> Update:
    """`period` only makes a remembered answer expire."""
    try:
        reply = fetch("GET", address, deadline=_DEADLINE_SECONDS, max_bytes=_MAX_BYTES)
    except NetError as error:
        raise UpdateError(f"The update server could not be asked: {error}.") from error
    if reply.status != 200:
        raise UpdateError(f"The update server answered with status {reply.status}.")
    try:
        answer = json.loads(reply.body)
        latest = Version(answer["version"])
    except (ValueError, LookupError, TypeError, RecursionError):
        raise UpdateError("The update server's answer names no version.") from None
    url = str(answer.get("url"))
    return Update(str(latest), latest > Version(__version__), url if _is_https(url) else None)


def _is_https(address: str) -> bool:
    return address.lower().startswith("https://") and address.isprintable()
