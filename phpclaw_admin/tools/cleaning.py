"""The passes over every string that enters or leaves a tool."""

import html
import re
from collections.abc import Callable
from html.entities import html5
from typing import Any

# html.unescape alone also decodes entities without their semicolon, and so breaks `?a=1&copy=2`.
_ENTITY = re.compile(r"&(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")


def decode_entities(text: str) -> str:
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(entity[0]) if name.startswith("#") else html5.get(f"{name};", entity[0])


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Copy a JSON value with every string value changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return value
