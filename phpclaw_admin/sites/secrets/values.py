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
from phpclaw_admin.sites.secrets.forms import is_harmless
from phpclaw_admin.sites.secrets.known import DESCRIBING_WORDS
from phpclaw_admin.sites.secrets.names import looks_secret
from phpclaw_admin.sites.secrets.places import Place
from phpclaw_admin.sites.secrets.text import WITHHELD, cut_tokens, is_secret_pair, scrub_text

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
#: In prose: `Password: x`, `<b>API key:</b> x`, `data-secret="x"`, `[form token=x]` or `"api_key":"x"`.
_PROSE_PAIR = re.compile(
    r"""(?<![\w.-])((?:(?i:api|access|secret|licen[cs]e|private|mot de) )?[\w.-]{2,60}+)"""
    r"""(?:\\*["']|\]|</\w{1,6}>)?[ ]{0,3}(=>|=(?!=)|:(?![:/])|(?<= )(?:is|ist)\b:?)"""
    r"""(?:[ \t]|&nbsp;|</?(?:b|strong|code|em|span|td)>){0,6}+"""
)
_PROSE_VALUE = re.compile(r"""(\\*+")[^"\n]{1,200}?(?=\1)|(')[^'\n]{1,200}+(?=')|[^\s"'<>\]]++""")
_SENTENCE_GOES_ON = re.compile(r"[.,;!?]? +\w")
#: Flags, figures, dates, versions, colours, codes such as `USD`, and addresses.
_NO_PASSWORD = re.compile(
    r"(?i:yes|no|on|off|true|false|none|all|auto|default|(?:en|dis)abled?|(?:in)?active|open|closed)"
    r"|[^\w]*|[-+$v]?\d[\d.,:%TZ +-]*|#[\dA-Fa-f]{3,8}|\w{1,3}|https?://\S+"
    r"|(?:[\w.+-]+@[a-z\d-]+|[a-z\d-]+\.[a-z\d-]+)(?:\.[a-z\d-]+)*\.[a-z]{2,12}"
)
_NAME_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+")
_POSITION_OR_LANGUAGE = re.compile(r"\d+|[a-z]{2}(?:[_-][A-Z]{2})?")
_LONGEST_NAME = 80


def shown_value(place: Place, value: Any, *, encoding: str = "utf-8") -> Any:
    """What may leave of a value, decoded or as it is stored, that is kept in such a place."""
    if place is Place.SECRET:
        return WITHHELD
    if place is Place.UNKNOWN:
        return reduce_value(value, encoding=encoding)
    return _Content(encoding, keep_shape=True).member("", value, 0)


def reduce_value(value: Any, name: str = "", *, encoding: str = "utf-8") -> Any:
    """Keep the structure, and the values of a harmless form under a harmless name."""
    return _Reducer(encoding, keep_shape=False).member(name, value, 0)


def reduce_setting(value: Any, name: str, *, encoding: str = "utf-8") -> Any:
    """As `reduce_value`, for an option. Passwords live there, and one may be a plain word under any name.

    So words are kept only under a name that is known to describe something, such as `from_name` or `mode`.
    """
    return _Settings(encoding, keep_shape=False).member(name, value, 0)


def scrub_content(text: str) -> str:
    """Cut each credential out of known content, and leave the rest as it is."""
    text = scrub_text(text)
    kept, position = [], 0
    for pair in _PROSE_PAIR.finditer(text):
        if pair.start() < position or not (value := _PROSE_VALUE.match(text, pair.end())):
            continue
        quote = value[1] or value[2] or ""
        if value[0].startswith(WITHHELD) or not is_secret_pair(pair[1], value[0].removeprefix(quote)):
            continue
        # "The secret: good butter" and "your password is wrong" are sentences.
        in_words = pair[2][0] == "i" or (pair[2] == ":" and _SENTENCE_GOES_ON.match(text, value.end()))
        if quote or not (in_words and is_harmless(value[0].rstrip(".,;!?"))):
            kept += [text[position : pair.end()], quote, WITHHELD]
            position = value.end()
    return "".join(kept) + text[position:]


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
            self._key(key, number) if isinstance(key, str) else key: self.member(str(key), item, depth + 1)
            for number, (key, item) in enumerate(mapping.items(), 1)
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
                return self._plain(text)
        except (DamagedValueError, RecursionError):
            return WITHHELD
        except ValueError:
            return self._plain(text)
        scrubbed = self.member("", decoded, depth + 1)
        return text if scrubbed == decoded else encode(scrubbed)

    def _key(self, key: str, number: int) -> str:
        return scrub_text(key)

    def _plain(self, text: str) -> str:
        return _scrub_pairs(scrub_text(text))


class _Content(_Scrubber):
    def _is_secret(self, name: str, value: Any) -> bool:
        # A plugin's file, as a key, may have any word in it.
        is_value = isinstance(value, str | int) and value not in ("", "0", "1", 0, 1)
        return is_value and "/" not in name and is_secret_pair(name, str(value))

    def _plain(self, text: str) -> str:
        return scrub_content(text)


class _Reducer(_Scrubber):
    def _is_secret(self, name: str, value: Any) -> bool:
        if value is None or isinstance(value, bool) or value in ("", [], {}):
            return False
        if isinstance(value, int) and not is_harmless(str(value)):
            return True
        # What a token maps to is usually its secret, as with a site key.
        is_pair = not isinstance(value, dict | list) and not _is_name(name)
        return is_pair or name.lower() == "key" or looks_secret(name)

    def _key(self, key: str, number: int) -> str:
        return key if _is_name(key) else f"{WITHHELD} {number}"

    def _plain(self, text: str) -> str:
        return text if is_harmless(text) else WITHHELD


class _Settings(_Reducer):
    def member(self, name: str, value: Any, depth: int) -> Any:
        if _describes(name) and _is_leaf(value):
            return _Reducer(self.encoding, keep_shape=False).member(name, value, depth)
        return super().member(name, value, depth)

    def _plain(self, text: str) -> str:
        return super()._plain(text) if _NO_PASSWORD.fullmatch(text) else WITHHELD


def _describes(name: str) -> bool:
    last = "".join(_NAME_WORD.findall(name)[-1:]).lower()
    return any(word in DESCRIBING_WORDS for word in (last, last.removesuffix("s"), last.removesuffix("es")))


def _is_leaf(value: Any) -> bool:
    """A text, a list of them or its translations, with no further names inside."""
    if isinstance(value, dict):
        return all(
            _POSITION_OR_LANGUAGE.fullmatch(str(key)) and _is_leaf(item) for key, item in value.items()
        )
    if isinstance(value, list):
        return all(map(_is_leaf, value))
    return isinstance(value, str) and not is_serialized(value) and "{" not in value


def _is_name(key: str) -> bool:
    return len(key) <= _LONGEST_NAME and cut_tokens(scrub_text(key)) == key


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
