"""Asking which version is the latest, and bringing the store up to this release's schema."""

import json
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from packaging.version import Version
from sqlalchemy.exc import SQLAlchemyError

from phpclaw_admin import __version__
from phpclaw_admin.net.client import fetch
from phpclaw_admin.net.errors import NetError
from phpclaw_admin.operations.backup import back_up_before
from phpclaw_admin.store import database
from phpclaw_admin.store.errors import StoreError
from phpclaw_admin.store.home import Home


@dataclass(frozen=True)
class Upgraded:
    #: None when the store was new or already up to date.
    backup: Path | None
    before: str | None
    after: str


def upgrade(home: Home) -> Upgraded:
    """Needs no app. If the backup cannot be written, nothing is migrated."""
    home.create()
    with database.opened(home.database_url()) as engine:
        before = database.stored_revision(engine)
        database.refuse_newer(before)
        backup = None if before in (None, database.HEAD) else back_up_before(home, "upgrade")
        try:
            database.migrate(engine, home)
        except SQLAlchemyError as error:
            if backup is None:
                raise
            raise StoreError(f"The upgrade failed. The store as it was before is in {backup}.") from error
    return Upgraded(backup, before, database.HEAD)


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
