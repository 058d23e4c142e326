"""The PHP functions that configuration files use to build a value. None of them has an effect."""

import base64
import posixpath
import re
from collections.abc import Callable
from urllib.parse import unquote, unquote_plus, urlsplit

from phpclaw_admin.sites.config.values import Value, bounded, integer, text, truth

_SPACE = " \t\n\r\0\v"


def _dirname(path: Value, levels: Value = 1) -> Value:
    result = text(path)
    for _ in range(min(integer(levels), 50)):
        result = posixpath.dirname(result.rstrip("/") or "/")
    return result


def _parse_url(url: Value) -> Value:
    parts = urlsplit(text(url))
    found: dict[str, Value] = {
        "scheme": parts.scheme,
        "host": parts.hostname,
        "port": parts.port,
        "user": parts.username,
        "pass": parts.password,
        "path": parts.path,
    }
    return {name: value for name, value in found.items() if value}


def _sprintf(template: Value, *values: Value) -> Value:
    if re.search("%[^s]", text(template)):
        raise ValueError("only %s is imitated")
    return bounded(text(template) % tuple(map(text, values[:20])))


def _substr(value: Value, start: Value, length: Value = None) -> Value:
    return text(value)[integer(start) :][: None if length is None else integer(length)]


PURE_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "base64_decode": lambda value: base64.b64decode(text(value)).decode(),
    "boolval": truth,
    "dirname": _dirname,
    "intval": integer,
    "ltrim": lambda value, characters=_SPACE: text(value).lstrip(text(characters)),
    "parse_url": _parse_url,
    "rawurldecode": lambda value: unquote(text(value)),
    "realpath": lambda path: posixpath.normpath(text(path)),
    "rtrim": lambda value, characters=_SPACE: text(value).rstrip(text(characters)),
    "sprintf": _sprintf,
    "strtolower": lambda value: text(value).lower(),
    "strval": text,
    "substr": _substr,
    "trim": lambda value, characters=_SPACE: text(value).strip(text(characters)),
    "urldecode": lambda value: unquote_plus(text(value)),
}
