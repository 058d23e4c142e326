"""What the terminal remembers for each operating-system user."""

import getpass
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from phpclaw_admin.store.home import Home


def terminal_folder() -> Path:
    folder = Home.locate().path / "terminal" / quote(_login_name(), safe="")
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container may run under an id that has no account.
        return "unnamed"


def last_conversation(site: str) -> str | None:
    with suppress(FileNotFoundError):
        return _last_conversation_file(site).read_text("ascii").strip() or None
    return None


def remember_conversation(site: str, conversation_id: str) -> None:
    _last_conversation_file(site).write_text(conversation_id, "ascii")


def _last_conversation_file(site: str) -> Path:
    return terminal_folder() / f"last-conversation-{quote(site, safe='')}"
