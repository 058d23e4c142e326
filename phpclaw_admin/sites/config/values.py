"""The values of a PHP configuration, and its string literals."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_TEXT_LENGTH = 8192
TABLE_PREFIX = "$table_prefix"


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


_ESCAPE = re.compile(rb'\\(?:([nrtvef\\$"])|([0-7]{1,3})|x([0-9A-Fa-f]{1,2})|u\{(0*[0-9A-Fa-f]{1,5})\})')
_NAMED = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v", b"e": b"\x1b", b"f": b"\f"}
_LITERAL_PARTS = ("string_content", "escape_sequence", "nowdoc_string")
_FIRST_LINE_END = re.compile(rb"\A\r?\n")


def source(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def string_parts(node: Node) -> Iterator[str | Node]:
    """A string literal's text, and between it the expressions that it interpolates."""
    raw = node.text or b""
    if node.type == "string":
        yield re.sub(r"\\([\\'])", r"\1", source(node).lstrip("bB")[1:-1])
        return
    start, end, indent = _extent(node, raw)
    gaps: list[bytes] = []
    expressions = _interpolated(node)
    for expression in expressions:
        left, right = expression.start_byte - node.start_byte, expression.end_byte - node.start_byte
        braced = raw[left - 1 : left] == b"{" and raw[right : right + 1] == b"}"
        gaps.append(raw[start : left - braced])
        start = right + braced
    gaps.append(raw[start:end])
    if indent is not None:
        gaps = [gap.replace(b"\n" + indent, b"\n") for gap in gaps]
        gaps[0] = _FIRST_LINE_END.sub(b"", gaps[0])
    for index, gap in enumerate(gaps):
        yield _unescaped(gap, node.type).decode(errors="replace")
        yield from expressions[index : index + 1]


def _extent(node: Node, raw: bytes) -> tuple[int, int, bytes | None]:
    """Where the text lies in `raw`. A heredoc's begins with a line end, and has an indentation."""
    if node.type == "encapsed_string":
        return raw.find(b'"') + 1, len(raw) - 1, None
    body, _, last_line = raw.rpartition(b"\n")
    indent = last_line.removesuffix(last_line.lstrip())
    return raw.find(b"\n"), len(body.removesuffix(b"\r")), indent


def _interpolated(node: Node) -> list[Node]:
    body = node if node.type == "encapsed_string" else node.child_by_field_name("value")
    return [part for part in body.named_children if part.type not in _LITERAL_PARTS] if body else []


def _unescaped(raw: bytes, kind: str) -> bytes:
    def replacement(match: re.Match[bytes]) -> bytes:
        named, octal, hexadecimal, code_point = match.groups()
        if named:
            return match[0] if named == b'"' and kind == "heredoc" else _NAMED.get(named, named)
        if code_point:
            return chr(int(code_point, 16)).encode(errors="replace")
        return bytes([int(octal, 8) % 256 if octal else int(hexadecimal, 16)])

    return raw if kind == "nowdoc" else _ESCAPE.sub(replacement, raw)
