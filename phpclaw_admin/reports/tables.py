"""A card's rows: sorted and paged on the server, and formatted only for the page that is shown."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar
from urllib.parse import quote

from phpclaw_admin.reports.cells import Cell, Source, as_number, is_web_address
from phpclaw_admin.tools.results import JsonObject

#: The column that an all-sites table adds.
SITE = "site"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Row:
    values: JsonObject
    source: Source
    #: Stands in place of the values after the first, as for a site that did not answer.
    note: str = ""
    #: Marks the note as a failure.
    alarm: str = ""

    @property
    def admin_url(self) -> str | None:
        link = self.source.admin_link
        if not link or not all(self.values.get(key) for key in _PLACEHOLDER.findall(link)):
            return None
        address = _PLACEHOLDER.sub(lambda match: quote(str(self.values[match[1]]), safe=""), link)
        # The site's address comes from its database, which its owner controls.
        return address if is_web_address(address) else None


@dataclass(frozen=True)
class Heading:
    key: str
    label: str
    is_number: bool


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    title: str
    rows: Sequence[Row]
    #: How many rows the site has, when that is more than the result holds.
    total: int | None = None
    page_rows: int = 10
    #: The place of the heading that the rows are sorted by.
    sort: int | None = None
    descending: bool = False
    page: int = 1

    @cached_property
    def keys(self) -> list[str]:
        return list({key: None for row in self.rows for key in row.values})

    @cached_property
    def headings(self) -> list[Heading]:
        """Each column reads as the first row that has it declares. The CSV has the hidden ones too."""
        sources = {key: row.source for row in reversed(self.rows) for key in row.values}
        shown = (key for key in self.keys if not sources[key].field.part(key).hidden)
        return [Heading(key, sources[key].label(key), self._is_number(key)) for key in shown]

    @property
    def pages(self) -> int:
        return math.ceil(len(self.rows) / self.page_rows)

    @property
    def span(self) -> tuple[int, int]:
        """The numbers of the page's first and last rows."""
        return (self.page - 1) * self.page_rows + 1, min(self.page * self.page_rows, len(self.rows))

    def arranged(self, sort: int | None, descending: bool, page: int) -> "Table":
        sort = sort if sort in range(len(self.headings)) else None
        return replace(self, sort=sort, descending=descending, page=min(max(page, 1), self.pages))

    def in_order(self) -> list[Row]:
        """Failures stay first, where they are seen, and empty values last."""
        failed = [row for row in self.rows if row.alarm]
        rest = [row for row in self.rows if not row.alarm]
        if self.sort is None:
            return failed + rest
        key = self.headings[self.sort].key
        filled = [row for row in rest if row.values.get(key) not in (None, "")]
        filled.sort(key=lambda row: _sort_key(row.values[key]), reverse=self.descending)
        return failed + filled + [row for row in rest if row.values.get(key) in (None, "")]

    def shown(self) -> Iterator[tuple[Row, list[Cell]]]:
        keys = [heading.key for heading in self.headings]
        first, last = self.span
        for row in self.in_order()[first - 1 : last]:
            cells = {key: row.source.cell(key, row.values) for key in keys}
            if keys and (address := row.admin_url):
                own = (key for key in (*row.source.field.by, *keys) if key in cells and key != SITE)
                naming = next(own, keys[0])
                cells[naming] = replace(cells[naming], href=address)
            yield row, list(cells.values())

    def for_spreadsheet(self) -> tuple[list[str], list[list[object]]]:
        has_notes = any(row.note for row in self.rows)
        rows = [
            [row.values.get(key) for key in self.keys] + [f"{row.alarm} {row.note}".strip()] * has_notes
            for row in self.in_order()
        ]
        return self.keys + ["note"] * has_notes, rows

    def _is_number(self, key: str) -> bool:
        filled = [row for row in self.rows if row.values.get(key) not in (None, "")]
        return bool(filled) and all(row.source.is_figure(key, row.values[key]) for row in filled)


def _sort_key(value: object) -> tuple[object, ...]:
    """Numbers by size, then text with its runs of digits by size, so that 1.10 follows 1.9."""
    if (number := as_number(value)) is not None:
        return (0, number)
    parts = re.split(r"([0-9]{1,18})", str(value).casefold())
    return (1, [int(part) if place % 2 else part for place, part in enumerate(parts)])
