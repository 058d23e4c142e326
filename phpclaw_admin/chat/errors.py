"""A request that is turned down before anything runs."""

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


class RefusedError(Exception):
    """The message is one line that the user can act on."""

    def __init__(self, code: RefusalCode, message: str) -> None:
        super().__init__(message)
        self.code = code

    @property
    def status(self) -> int:
        return _STATUSES.get(self.code, 400)
