"""PHP's serialized values, read within fixed limits. A site's data is not trusted to be well formed."""

import math
import re
from collections.abc import Callable
from typing import Any

MAX_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 64
#: A reference counts as the whole value it repeats, so that a small text cannot unfold into a huge one.
MAX_VALUES = 500_000
#: Stands for a reference to a value that contains it.
RECURSION = "*RECURSION*"
#: A snapshot keeps this in place of a value that was too large to clean.
TOO_LARGE = 's:999999999:"***withheld***";'

_OPENING = re.compile(r'N;$|[bid]:[^;:\s]{1,400};$|[sE]:\d+:"|a:\d+:\{|[OC]:\d+:"')
_SCALAR = re.compile(
    rb"N;|b:[01];|i:[-+]?\d{1,20};|[rR]:\d{1,9};|d:(?:-?INF|NAN|[-+]?[\d.]{1,400}(?:[eE][-+]?\d{1,4})?);"
)
_COUNT = re.compile(rb':(\d{1,9}):(["{])')
_SCALAR_TYPES: dict[bytes, Callable[[bytes], Any]] = {
    b"N": lambda _: None,
    b"b": lambda digit: digit == b"1",
    b"i": int,
    b"d": float,
}


class DamagedValueError(ValueError):
    """The text is no whole serialized value, or is past a limit. The message never quotes it."""


class TooLargeError(DamagedValueError):
    """It is past a limit of ours, and may well be whole."""


class PhpObject(dict[Any, Any]):
    """An object's properties. It is empty for a class that serializes itself in a form of its own."""

    def __init__(self, class_name: str, properties: dict[Any, Any] | None = None) -> None:
        super().__init__(properties or {})
        self.class_name = class_name


def is_serialized(text: object) -> bool:
    """Whether it opens as a serialized value does. It may still be damaged."""
    return isinstance(text, str) and _OPENING.match(text.strip()) is not None


def unserialize(text: str | bytes, encoding: str = "utf-8") -> Any:
    """Arrays with the keys 0, 1, 2... become lists, and other arrays dicts. An enum is `Class::Case`.

    Lengths count bytes, so `encoding` must be the one in which the site wrote the text.
    """
    if len(text) > MAX_BYTES or text == TOO_LARGE:
        raise TooLargeError("The value is too large to read.")
    data = text.encode(encoding, "replace") if isinstance(text, str) else text
    return _Reader(data.strip(), encoding).read_all()


def maybe_unserialize(text: Any, encoding: str = "utf-8") -> Any:
    """Decode a serialized value and return anything else as it is. A damaged one still raises."""
    return unserialize(text, encoding) if is_serialized(text) else text


def php_array(value: Any, encoding: str = "utf-8") -> dict[Any, Any]:
    """An array or object, serialized or already decoded, as a dict. Anything else is an empty one."""
    try:
        value = maybe_unserialize(value, encoding)
    except DamagedValueError:
        return {}
    if isinstance(value, list):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}


def serialize(value: Any) -> str:
    """Write a value as PHP would, with lengths in UTF-8."""
    match value:
        case None:
            return "N;"
        case bool():
            return f"b:{value:d};"
        case int():
            return f"i:{value};"
        case float():
            return f"d:{value if math.isfinite(value) else str(value).upper()};"
        case str():
            return f"s:{_quoted(value)};"
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    members = "".join(serialize(key) + serialize(item) for key, item in pairs)
    opening = f"O:{_quoted(value.class_name)}" if isinstance(value, PhpObject) else "a"
    return f"{opening}:{len(value)}:{{{members}}}"


def _quoted(text: str) -> str:
    return f'{len(text.encode(errors="replace"))}:"{text}"'


class _Reader:
    def __init__(self, data: bytes, encoding: str) -> None:
        self.data = data
        self.encoding = encoding
        self.position = 0
        #: Values and bytes so far, with each reference unfolded.
        self.values = self.unfolded_bytes = 0
        #: What references point to, in PHP's numbering: each value with its own two counts.
        self.slots: list[tuple[Any, int, int]] = []

    def read_all(self) -> Any:
        value = self._value(0)
        if self.position != len(self.data):
            raise self._damaged()
        return value

    def _value(self, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise TooLargeError("The value is nested too deeply to read.")
        kind = self.data[self.position : self.position + 1]
        start, values, unfolded = self.position, self.values, self.unfolded_bytes
        slot = len(self.slots)
        if kind != b"R":
            self.slots.append((RECURSION, 1, 0))
        self._count(1, 0)
        if kind in (b"r", b"R"):
            value = self._reference(depth)
        elif kind in (b"a", b"O", b"C", b"E"):
            value = self._compound(kind, depth)
        else:
            value = self._scalar()
        if kind != b"R":
            size = self.position - start + self.unfolded_bytes - unfolded
            self.slots[slot] = (value, self.values - values, size)
        return value

    def _count(self, values: int, unfolded_bytes: int) -> None:
        self.values += values
        self.unfolded_bytes += unfolded_bytes
        if self.values > MAX_VALUES or self.unfolded_bytes > MAX_BYTES:
            raise TooLargeError("The value is too large to read.")

    def _reference(self, depth: int) -> Any:
        number = int(self._match(_SCALAR)[0][2:-1])
        if not 1 <= number <= len(self.slots):
            raise self._damaged()
        value, values, size = self.slots[number - 1]
        self._count(values, size)
        if depth + _height(value) > MAX_DEPTH:
            raise TooLargeError("The value is nested too deeply to read.")
        return value

    def _scalar(self) -> Any:
        if self.data.startswith(b"s", self.position):
            self.position += 1
            return self._text(b'";')
        token = self._match(_SCALAR)[0]
        kind, number = token[:1], token[2:-1]
        try:
            return _SCALAR_TYPES[kind](number)
        except (KeyError, ValueError):
            raise self._damaged() from None

    def _compound(self, kind: bytes, depth: int) -> Any:
        self.position += 1
        if kind == b"a":
            members = self._members(depth)
            return list(members.values()) if list(members) == list(range(len(members))) else members
        if kind == b"E":
            return self._text(b'";').replace(":", "::")
        class_name = self._text(b'"')
        if kind == b"C":
            self._bytes(b"{", b"}")
            return PhpObject(class_name)
        # PHP writes a private or protected property as NUL, its class or *, NUL, and then its name.
        properties = {str(key).rpartition("\0")[2]: item for key, item in self._members(depth).items()}
        return PhpObject(class_name, properties)

    def _members(self, depth: int) -> dict[Any, Any]:
        members = {}
        for _ in range(self._length(b"{")):
            key = self._scalar()
            if type(key) not in (int, str):
                raise self._damaged()
            members[key] = self._value(depth + 1)
        self._expect(b"}")
        return members

    def _text(self, closing: bytes) -> str:
        return self._bytes(b'"', closing).decode(self.encoding, "replace")

    def _bytes(self, opening: bytes, closing: bytes) -> bytes:
        length = self._length(opening)
        content = self.data[self.position : self.position + length]
        self.position += length
        self._expect(closing)
        return content

    def _length(self, opening: bytes) -> int:
        match = self._match(_COUNT)
        if match[2] != opening:
            raise self._damaged()
        return int(match[1])

    def _match(self, pattern: re.Pattern[bytes]) -> re.Match[bytes]:
        match = pattern.match(self.data, self.position)
        if match is None:
            raise self._damaged()
        self.position = match.end()
        return match

    def _expect(self, token: bytes) -> None:
        if not self.data.startswith(token, self.position):
            raise self._damaged()
        self.position += len(token)

    def _damaged(self) -> DamagedValueError:
        return DamagedValueError(f"The serialized value is damaged near byte {self.position}.")


def _height(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_height, value)) if value and isinstance(value, list) else 0
