"""Why a request or an input is turned down before anything runs."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Literal

RefusalCode = Literal[
    "forbidden",
    "not_found",
    "site_required",
    "wrong_site",
    "empty_message",
    "too_long",
    "guard",
    "busy",
    "stale",
    "not_configured",
]

_STATUSES = {
    "forbidden": 403,
    "not_found": 404,
    "busy": 409,
    "stale": 409,
    "guard": 422,
    "not_configured": 503,
}


class ConsoleError(Exception):
    """The console itself cannot do its work. The message is one line, for its operator."""


class ConfigError(ConsoleError):
    """config.toml or the environment has a mistake."""


class RefusedError(Exception):
    """The message is one line that the user can act on."""

    def __init__(self, code: RefusalCode, message: str) -> None:
        super().__init__(message)
        self.code = code

    @property
    def status(self) -> int:
        return _STATUSES.get(self.code, 400)


class InvalidError(Exception):
    """Input that was refused, with nothing changed. `field` names the form field at fault."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


_MOST_NAMED = 5


def refuse_unknown(names: Iterable[str], known: Collection[str], where: str, field: str = "") -> None:
    """Raises `InvalidError` with the nearest known names. `where` is the list as its user knows it."""
    if unknown := [name[:80] for name in names if name not in known]:
        faults = (f"{name!r} (nearest: {', '.join(_nearest(name, known))})" for name in unknown[:_MOST_NAMED])
        raise InvalidError(f"{where} names what does not exist: {'; '.join(faults)}.", field)


def _nearest(name: str, known: Collection[str]) -> list[str]:
    return get_close_matches(name, known) or get_close_matches(name, known, cutoff=0)
