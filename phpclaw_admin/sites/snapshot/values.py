"""From the text of an INSERT's rows to Python values."""

import json
import re
from collections.abc import Collection
from typing import Any

from phpclaw_admin.sites.snapshot.scanner import STRING

#: Stands for an escaped backslash, so that every backslash left begins an escape.
_BACKSLASH = b"\\\x01"
_RARE_ESCAPE = re.compile(rb"""\\[^\x01'"nrt0]""")
_TO_JSON_ESCAPES = (
    (b'\\"', b'"'),
    (b'"', b'\\"'),
    (b"\\'", b"\\u0027"),
    (b"\\0", b"\\u0000"),
    (_BACKSLASH, b"\\\\"),
)
_TO_JSON_SYNTAX = bytes.maketrans(b"()NUL", b"[]nul")
_PLAIN_SYNTAX = b"0123456789.-+eE,()'NUL \t\r\n"
_ONLY_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)
#: SQLite's integers are signed, and MySQL's may not be.
_SAFE_DIGITS = 18

_VALUE = re.compile(
    rb"""\s*+(?:
        (?:_\w+\s*)?(?: (?:0x(?P<hex>[0-9a-f]*)|x'(?P<quoted_hex>[0-9a-f]*)') | (?P<text>(?:%b)++) )
      | b'(?P<bits>[01]{1,63})' | (?P<number>[-+]?[\d.]+(?:e[-+]?\d+)?) | (?P<word>NULL|TRUE|FALSE)
    )\s*+(?P<end>,|\)\s*+(?:,\s*+\(|\Z))"""
    % STRING,
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_ESCAPES = {b"'": re.compile(rb"\\(.)|'(')", re.DOTALL), b'"': re.compile(rb'\\(.)|"(")', re.DOTALL)}
_ESCAPED = {b"0": b"\0", b"b": b"\b", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"Z": b"\x1a"}
_ESCAPED |= {b"%": b"\\%", b"_": b"\\_"}
_WORDS = {b"NULL": None, b"TRUE": 1, b"FALSE": 0}


def parse_rows(rows: bytes, encoding: str, binary_columns: Collection[int] = ()) -> list[list[Any]]:
    """Raises ValueError on anything but rows of literals, and on text that is not in the encoding."""
    return as_json(rows, encoding) or value_by_value(rows, encoding, binary_columns)


def value_by_value(rows: bytes, encoding: str, binary_columns: Collection[int] = ()) -> list[list[Any]]:
    parsed: list[list[Any]] = []
    row: list[Any] = []
    position = rows.index(b"(") + 1
    while position < len(rows):
        found = _VALUE.match(rows, position)
        if found is None:
            raise ValueError("not a literal")
        value = _literal(found)
        try:
            row.append(value.decode(encoding) if isinstance(value, bytes) else value)
        except UnicodeDecodeError:
            if len(row) not in binary_columns:
                raise
            row.append(value)
        if found["end"] != b",":
            parsed.append(row)
            row = []
        position = found.end()
    return parsed


def as_json(rows: bytes, encoding: str) -> list[list[Any]] | None:
    """Ordinary rows are so near to JSON that its parser, written in C, can read them. None for others."""
    text = rows.replace(b"\\\\", _BACKSLASH)
    if _BACKSLASH in rows or _RARE_ESCAPE.search(text):
        return None
    for sql, equivalent in _TO_JSON_ESCAPES:
        text = text.replace(sql, equivalent)
    pieces = text.split(b"'")
    syntax = b"'".join(pieces[::2])
    if syntax.translate(None, _PLAIN_SYNTAX) or b"0" * (_SAFE_DIGITS + 1) in syntax.translate(_ONLY_DIGITS):
        return None
    pieces[::2] = syntax.translate(_TO_JSON_SYNTAX).split(b"'")
    try:
        parsed: list[list[Any]] = json.loads((b"[%b]" % b'"'.join(pieces)).decode(encoding), strict=False)
    except ValueError:
        return None
    return parsed


def _literal(found: re.Match[bytes]) -> Any:
    if text := found["text"]:
        return _ESCAPES[text[:1]].sub(lambda match: match[2] or _ESCAPED.get(match[1], match[1]), text[1:-1])
    if number := found["number"]:
        is_integer = number.lstrip(b"+-").isdigit()
        return int(number) if is_integer and abs(int(number)) < 2**63 else float(number)
    if found["word"]:
        return _WORDS[found["word"].upper()]
    if found["bits"]:
        return int(found["bits"], 2)
    return bytes.fromhex((found["hex"] or found["quoted_hex"] or b"").decode())
