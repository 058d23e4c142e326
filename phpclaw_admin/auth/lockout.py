"""Slows the guessing of passwords and API credentials, across all workers."""

import logging
import unicodedata
from collections.abc import Callable, Mapping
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


class Lockout:
    """`limits` gives the failures a minute that each key is allowed. The last of them starts a pause."""

    def __init__(self, limits: Mapping[str, int]) -> None:
        self._limits, self._state = limits, console().state

    @property
    def is_paused(self) -> bool:
        return any(map(self._state.get, self._limits))

    def count_failure(self) -> None:
        for key, per_minute in self._limits.items():
            # One fewer, as it is the failure that finds the bucket empty that starts the pause.
            if self._state.reserve(key, per_minute - 1, 0) is None:
                self._state.set(key, "paused", PAUSE_SECONDS)


def throttled(username: str, attempt: Callable[[], T]) -> T:
    """Check a password with `attempt`, unless there have been too many. A false result is a failure."""
    address = f"sign-in:{client_network(request.remote_addr or '')}"
    name = unicodedata.normalize("NFKC", username).strip().lower()
    lockout = Lockout(
        {f"{address}:{name}": FAILURES_FROM_AN_ADDRESS, f"sign-in:*:{name}": FAILURES_FROM_ANYWHERE}
    )
    if console().state.reserve(address, ATTEMPTS_FROM_AN_ADDRESS, 0) is None:
        raise ThrottledError
    with _checks:
        if lockout.is_paused:
            raise ThrottledError
        if not (result := attempt()):
            logger.warning("Failed sign-in", extra={"address": request.remote_addr})
            lockout.count_failure()
    return result
