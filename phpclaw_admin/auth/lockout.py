"""Slows the guessing of passwords, across all workers."""

import logging
import unicodedata
from collections.abc import Callable
from threading import BoundedSemaphore
from typing import TypeVar

from flask import request
from flask_babel import gettext as _

from phpclaw_admin.core.console import console
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.net.addresses import client_network

T = TypeVar("T")
logger = logging.getLogger(__name__)

ATTEMPTS_FROM_AN_ADDRESS = 60
#: Wrong passwords a minute for one name: from one address, and from all. One address cannot reach the
#: second limit, so it cannot lock the user out.
FAILURES_FROM_AN_ADDRESS, FAILURES_FROM_ANYWHERE = 5, 30
PAUSE_SECONDS = 60
#: Checking a password takes 32 MB.
_checks = BoundedSemaphore(4)


class ThrottledError(InvalidError):
    def __init__(self) -> None:
        super().__init__(_("Too many attempts. Wait a minute, then try again."))


def throttled(username: str, attempt: Callable[[], T]) -> T:
    """Run `attempt`, unless there have been too many. A false result counts as a failure."""
    shared, address = console().state, client_network(request.remote_addr or "")
    name = unicodedata.normalize("NFKC", username).strip().lower()
    limits = {
        f"sign-in:{address}:{name}": FAILURES_FROM_AN_ADDRESS,
        f"sign-in:*:{name}": FAILURES_FROM_ANYWHERE,
    }
    if shared.reserve(f"sign-in:{address}", ATTEMPTS_FROM_AN_ADDRESS, 0) is None:
        raise ThrottledError
    with _checks:
        if any(shared.get(key) for key in limits):
            raise ThrottledError
        if result := attempt():
            return result
        logger.warning("Failed sign-in", extra={"address": request.remote_addr})
        for key, per_minute in limits.items():
            # One fewer, as it is the failure that finds the bucket empty that starts the pause.
            if shared.reserve(key, per_minute - 1, 0) is None:
                shared.set(key, "paused", PAUSE_SECONDS)
    return result
