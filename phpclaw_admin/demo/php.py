"""Write values as PHP's `serialize` does."""

from collections.abc import Mapping
from types import SimpleNamespace


def serialize(value: object) -> str:
    """Lists and dicts become arrays, and a `SimpleNamespace` becomes a `stdClass` object."""
    match value:
        case None:
            return "N;"
        case bool():
            return f"b:{int(value)};"
        case int():
            return f"i:{value};"
        case float():
            return f"d:{value!r};"
        case SimpleNamespace():
            return f'O:8:"stdClass":{_members(vars(value))}'
        case dict():
            return f"a:{_members(value)}"
        case list() | tuple():
            return serialize(dict(enumerate(value)))
        case _:
            return f's:{len(str(value).encode())}:"{value}";'


def stored_text(value: object) -> str:
    """What WordPress keeps for an option or a meta value: scalars as text, all else serialized."""
    return serialize(value) if isinstance(value, dict | list | tuple | SimpleNamespace) else str(value)


def _members(members: Mapping[str, object]) -> str:
    pairs = "".join(serialize(key) + serialize(item) for key, item in members.items())
    return f"{len(members)}:{{{pairs}}}"
