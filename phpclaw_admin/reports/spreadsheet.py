"""CSV in which text stays text and numbers stay numbers when a spreadsheet opens it."""

import csv
import io
from collections.abc import Iterable, Sequence

from flask import Response, send_file

from phpclaw_admin.reports.cells import as_number
from phpclaw_admin.tools.results import to_json

_STARTS_A_FORMULA = tuple("=+-@＝＋－＠")


def csv_response(filename: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Response:
    # The byte order mark is how Excel knows UTF-8.
    content = io.BytesIO(to_csv(header, rows).encode("utf-8-sig", errors="replace"))
    return send_file(content, "text/csv", as_attachment=True, download_name=filename)


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    output = io.StringIO()
    # All text is quoted, so that a spreadsheet which splits at semicolons finds no new cell within it.
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_field, row) for row in (header, *rows))
    return output.getvalue()


def _field(value: object) -> object:
    if (number := as_number(value)) is not None:
        return number
    text = "" if value is None else value if isinstance(value, str) else to_json(value)
    is_risky = text.lstrip().startswith(_STARTS_A_FORMULA) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_risky else text
