"""All that commands print. Results go to stdout, the rest to stderr, and no text can steer the terminal."""

import io
import json
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime

import click

# Control characters but the tab and the line feed, and the marks that reorder text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def write_utf8() -> None:
    """Whatever the locale: under cron or on Windows it may lack most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def plain(text: object) -> str:
    return _CONTROLS.sub("", str(text))


def one_line(text: object, limit: int | None = None) -> str:
    line = " ".join(plain(text).split())
    return line if limit is None or len(line) <= limit else f"{line[: limit - 1]}…"


def spelled_out(text: str) -> str:
    """Nothing dropped and nothing unseen: for what a person is asked to approve."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def say(text: object = "", *, end: str = "\n") -> None:
    click.echo(plain(text) + end, nl=False)


def note(text: object = "", *, colour: str | None = None, dim: bool = False) -> None:
    click.secho(plain(text), err=True, fg=colour, dim=dim or None)


def warn(text: object) -> None:
    note(f"Warning: {one_line(text)}", colour="yellow")


def say_json(value: object) -> None:
    """Control characters are escaped, so a program still reads the exact text."""
    text = json.dumps(value, ensure_ascii=False, indent=2)
    click.echo(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def say_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """A row is a line, never wrapped or cut, so that grep works."""
    lines = [[_cell(value) for value in row] for row in (header, *rows) if row]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        say("  ".join(cells).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M} UTC"
    return "-" if value is None else one_line(value)


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))
