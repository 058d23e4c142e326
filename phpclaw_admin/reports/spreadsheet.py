"""CSV in which text stays text and numbers stay numbers when a spreadsheet opens it."""

import csv
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO, TextIOWrapper
from typing import TextIO

from flask import Response, send_file
from flask_babel import gettext

from phpclaw_admin.reports.cells import as_number
from phpclaw_admin.reports.tables import SITE, Row, Table
from phpclaw_admin.tools.base import MAX_TABLE_ROWS
from phpclaw_admin.tools.results import to_json

_STARTS_A_FORMULA = tuple("=+-@＝＋－＠")


def csv_response(name: str, table: Table, keys: list[str], rows: Iterable[Row]) -> Response:
    """The whole file is made before any of it is sent, so one that breaks off is never taken for whole."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    # The byte order mark is how Excel knows UTF-8.
    text = TextIOWrapper(file, "utf-8-sig", errors="replace", newline="")
    write_csv(text, _lines(table, keys, rows))
    text.detach()
    size = file.tell()
    file.seek(0)
    is_partial = _is_cut(table) or any(note.alarm for note in table.site_notes)
    response = send_file(file, "text/csv", True, f"{name}{'-partial' * is_partial}.csv")
    response.content_length = size
    return response


def csv_bytes(table: Table) -> bytes:
    """The rows that the table holds, as a file to attach."""
    text = StringIO(newline="")
    write_csv(text, _lines(table, table.keys, table.rows))
    return text.getvalue().encode("utf-8-sig", "replace")


def write_csv(output: TextIO, lines: Iterable[Sequence[object]]) -> None:
    # All text is quoted, so that a spreadsheet which splits at semicolons finds no new cell within it.
    csv.writer(output, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_field, line) for line in lines)


def _is_cut(table: Table) -> bool:
    return table.more or (table.total or 0) > MAX_TABLE_ROWS if table.is_fresh else table.is_partial


def _lines(table: Table, keys: list[str], rows: Iterable[Row]) -> Iterator[Sequence[object]]:
    """What the file lacks is said in the file."""
    yield keys + ["note"] * bool(table.site_notes)
    for note in table.site_notes:
        yield [*(note.site if key == SITE else None for key in keys), f"{note.alarm} {note.text}".strip()]
    count = 0
    for count, row in enumerate(rows, 1):  # noqa: B007
        yield [row.values.get(key) for key in keys] + [None] * bool(table.site_notes)
    if _is_cut(table) and table.total:
        yield [gettext("Partial: this file has %(count)s of %(total)s rows.", count=count, total=table.total)]
    elif _is_cut(table):
        yield [gettext("Partial: this file has %(count)s rows, and there are more.", count=count)]


def _field(value: object) -> object:
    if (number := as_number(value)) is not None:
        return number
    text = "" if value is None else value if isinstance(value, str) else to_json(value)
    is_risky = text.lstrip().startswith(_STARTS_A_FORMULA) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_risky else text
