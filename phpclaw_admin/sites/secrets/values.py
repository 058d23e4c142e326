"""Take the secrets out of a stored value, at any depth and through any layers of encoding."""

import json
import re
from dataclasses import dataclass
from typing import Any

from phpclaw_admin.sites.phpvalues import (
    MAX_DEPTH,
    DamagedValueError,
    PhpObject,
    is_serialized,
    serialize,
    unserialize,
)
from phpclaw_admin.sites.secrets.names import looks_secret
from phpclaw_admin.sites.secrets.text import WITHHELD, is_secret_pair, scrub_text

#: Among settings, these mean a credential even inside a longer word.
_SETTING_WORDS = re.compile("pass|salt|secret|token", re.IGNORECASE)
_LABELS = ("name", "key", "id", "label")
# `name: value`, `name=value` or `"name";s:5:"value"`, in a log line or a value that could not be decoded.
_PAIR_OPENING = re.compile(
    r"""(?<![\w.-])([\w.-]{2,60})(?:\\*["']|\])?\s{0,3}(?:;s:\d+:|=>|=(?!=)|:(?![:/]))\s{0,3}"""
)
_PAIR_VALUE = re.compile(
    r"""(\\*+")(?:(?!\1)(?:\\.|[^"]))*+|(')[^']*+|(?:Bearer |Basic )?[^\s,;&"'(){}\[\]<>]++""", re.DOTALL
)


def scrub_value(value: Any, name: str = "", *, encoding: str = "utf-8", keep_shape: bool = False) -> Any:
    """Copy a decoded value, or a line of a log, without its secrets. `name` is what it is kept under.

    JSON and serialized text inside it is scrubbed and stays text; damaged serialized text is withheld.
    An array under a secret's name is withheld whole, unless `keep_shape` is set.
    """
    return _Scrubber(encoding, keep_shape).member(name, value, 0)


@dataclass(frozen=True)
class _Scrubber:
    encoding: str
    keep_shape: bool

    def member(self, name: str, value: Any, depth: int) -> Any:
        if depth > MAX_DEPTH or self._is_secret(name, value):
            return WITHHELD
        if isinstance(value, str):
            return self._text(value, depth)
        if isinstance(value, list | tuple):
            return [self.member("", item, depth + 1) for item in value]
        return self._mapping(value, depth) if isinstance(value, dict) else value

    def _is_secret(self, name: str, value: Any) -> bool:
        if not name or (self.keep_shape and isinstance(value, dict | list | bool)):
            return False
        text = value if isinstance(value, str) else ""
        return _SETTING_WORDS.search(name) is not None or is_secret_pair(name, text)

    def _mapping(self, mapping: dict[Any, Any], depth: int) -> dict[Any, Any]:
        members = {
            scrub_text(key) if isinstance(key, str) else key: self.member(str(key), item, depth + 1)
            for key, item in mapping.items()
        }
        labels = (mapping.get(label) for label in _LABELS)
        if "value" in members and any(isinstance(label, str) and looks_secret(label) for label in labels):
            members["value"] = WITHHELD
        return PhpObject(mapping.class_name, members) if isinstance(mapping, PhpObject) else members

    def _text(self, text: str, depth: int) -> str:
        try:
            if is_serialized(text):
                decoded, encode = unserialize(text, self.encoding), serialize
            elif text.lstrip().startswith(("{", "[", '"')):
                decoded, encode = json.loads(text), _to_json
            else:
                return _scrub_pairs(scrub_text(text))
        except (DamagedValueError, RecursionError):
            return WITHHELD
        except ValueError:
            return _scrub_pairs(scrub_text(text))
        scrubbed = self.member("", decoded, depth + 1)
        return text if scrubbed == decoded else encode(scrubbed)


def _to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _scrub_pairs(text: str) -> str:
    kept, position = [], 0
    for opening in _PAIR_OPENING.finditer(text):
        if opening.start() < position or not looks_secret(opening[1]):
            continue
        if value := _PAIR_VALUE.match(text, opening.end()):
            kept += [text[position : opening.end()], value[1] or value[2] or "", WITHHELD]
            position = value.end()
    return "".join(kept) + text[position:]
