"""PHP's values, as far as a configuration file needs them."""

from dataclasses import dataclass
from typing import TypeAlias

MAX_TEXT_LENGTH = 8192


@dataclass(frozen=True)
class Unknown:
    """A value that only running PHP could give. `reason` completes the sentence "DB_NAME ..."."""

    reason: str


class Unset(Unknown):
    """Known to be absent, so that a default after `?:` or `??` applies."""


Value: TypeAlias = "str | int | bool | dict[str, Value] | Unknown | None"


def truth(value: Value) -> bool | Unknown:
    if isinstance(value, Unknown):
        return False if isinstance(value, Unset) else value
    return bool(value) and value != "0"


def is_absent(value: Value) -> bool:
    return value is None or isinstance(value, Unset)


def text(value: Value) -> str:
    if isinstance(value, bool):
        return "1" if value else ""
    return str(value) if isinstance(value, str | int) else ""


def integer(value: Value) -> int:
    digits = text(value).strip()[:18]
    return int(digits) if digits.removeprefix("-").isdecimal() else 0


def bounded(value: str) -> Value:
    """A few lines of PHP can double a string until memory runs out."""
    return value if len(value) <= MAX_TEXT_LENGTH else Unknown(f"is longer than {MAX_TEXT_LENGTH} characters")


def first_unknown(*values: Value) -> Unknown | None:
    return next((value for value in values if isinstance(value, Unknown)), None)
