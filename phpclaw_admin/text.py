"""JSON can spell half of a surrogate pair, but nothing can store or send one."""

from typing import Any

_DEEPEST = 64


def well_formed(value: Any, depth: int = 0) -> Any:
    """Copy a JSON value with U+FFFD for each such half, and None for what is nested too deeply."""
    if depth > _DEEPEST:
        return None
    if isinstance(value, dict):
        return {well_formed(key): well_formed(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [well_formed(item, depth + 1) for item in value]
    if isinstance(value, str) and not value.isascii():
        return value.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return value
