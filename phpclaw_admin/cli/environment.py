"""Which install a command works on, and what the terminal remembers there for each user."""

import getpass
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import click

from phpclaw_admin.store.home import Home

_DEMO_FOLDER = "demo"
_IN_DEMO = "phpclaw.in_demo"
_OF_A_REAL_INSTALL = (
    "PHPCLAW_DATABASE_URL",
    "PHPCLAW_REDIS_URL",
    "PHPCLAW_SECRET_KEY",
    "PHPCLAW_PREVIOUS_SECRET_KEY",
)


def enter_demo() -> None:
    """From here on this process sees the demo's own folder, store and key."""
    from phpclaw_admin.store.home import Home

    if in_demo():
        return
    home = Home.locate()
    home.create()
    demo = Home(home.path / _DEMO_FOLDER)
    demo.create()
    demo.demo_marker.touch()
    os.environ["PHPCLAW_HOME"] = str(demo.path)
    for name in _OF_A_REAL_INSTALL:
        os.environ.pop(name, None)
    click.get_current_context().meta[_IN_DEMO] = True


def in_demo() -> bool:
    return _IN_DEMO in click.get_current_context().meta


def program() -> str:
    """What the user types to reach this install, such as `flask phpclaw`."""
    ctx = click.get_current_context()
    while ctx.parent and ctx.command.name != "phpclaw":
        ctx = ctx.parent
    return f"{ctx.command_path} --demo" if in_demo() else ctx.command_path


def forget_a_sites_variables() -> None:
    """`flask` loads the nearest .env. In a site's folder, that would let its owner configure the console."""
    from dotenv import dotenv_values, find_dotenv

    for found in filter(None, (find_dotenv(name, usecwd=True) for name in (".flaskenv", ".env"))):
        if _holds_a_site(Path(found).parent):
            for name, value in dotenv_values(found).items():
                if value is not None and os.environ.get(name) == value:
                    del os.environ[name]


def _holds_a_site(folder: Path) -> bool:
    from phpclaw_admin.sites.config.files import CONFIGURATION_FILES

    return any(any(folder.glob(f"{below}{name}")) for below in ("", "*/") for name in CONFIGURATION_FILES)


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
