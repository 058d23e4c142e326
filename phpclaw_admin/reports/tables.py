"""A card's rows: sorted and paged on the server, and formatted only for the page that is shown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar
from urllib.parse import quote

from phpclaw_admin.reports.cells import Cell, Source, is_web_address
from phpclaw_admin.tools.base import MAX_TABLE_ROWS
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.tools.sorting import in_order

#: The column that an all-sites table adds.
SITE = "site"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Row:
    values: JsonObject
    source: Source
    #: The column that a figure in a reply points at.
    cited: str | None = None

    @property
    def admin_url(self) -> str | None:
        link = self.source.admin_link
        if not link or not all(self.values.get(key) for key in _PLACEHOLDER.findall(link)):
            return None
        address = _PLACEHOLDER.sub(lambda match: quote(str(self.values[match[1]]), safe=""), link)
        # The site's address comes from its database, which its owner controls.
        return address if is_web_address(address) else None

    @property
    def name(self) -> str:
        return ", ".join(self.source.cell(key, self.values).text for key in self.source.field.by)

    def currency_in(self, key: str) -> str:
        """Amounts in different currencies share no order and no scale."""
        return self.source.currency_of(self.values) if self.source.field.part(key).type == "money" else ""


@dataclass(frozen=True)
class SiteNote:
    """Stands in place of a site's rows."""

    site: str
    text: str
    #: Marks it as a failure.
    alarm: str = ""


@dataclass(frozen=True)
class Heading:
    key: str
    label: str
    is_number: bool


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    most_rows: ClassVar[int] = MAX_TABLE_ROWS
    title: str
    rows: Sequence[Row]
    #: Where its rows are in `data`.
    key: str = ""
    #: How many rows match, if that is known; or only that there are `more` after these.
    total: int | None = None
    more: bool = False
    #: How many matching rows come before these.
    offset: int = 0
    page_rows: int = 10
    site_notes: Sequence[SiteNote] = ()
    #: Its sort, paging and CSV go back to the site.
    is_live: bool = False
    #: Its rows are one page that has just been read, and not those on record.
    is_fresh: bool = False
    #: Its rows are the first few of each of several sites.
    is_sample: bool = False
    notes: Sequence[str] = ()
    #: The sorted column has other currencies on other pages.
    mixes_currencies: bool = False
    sort: str | None = None
    descending: bool = False
    #: The place among its rows of the first that is shown.
    start: int = 0

    @cached_property
    def keys(self) -> list[str]:
        return list({key: None for row in self.rows for key in row.values}) or [SITE] * bool(self.site_notes)

    @cached_property
    def headings(self) -> list[Heading]:
        """Each column reads as the first row that has it declares. The CSV has the hidden ones too."""
        sources = {key: row.source for row in reversed(self.rows) for key in row.values}
        cited = {row.cited for row in self.rows}
        shown = (
            key
            for key in self.keys
            if key in sources and (key in cited or not sources[key].field.part(key).hidden)
        )
        return [Heading(key, sources[key].label(key), self._is_number(key)) for key in shown]

    @property
    def is_partial(self) -> bool:
        return self.more or self.offset > 0 or (self.total or 0) > len(self.rows)

    @property
    def is_sortable(self) -> bool:
        return self.is_live or not self.is_partial

    @property
    def has_currencies(self) -> bool:
        """It is sorted by amounts that are in more than one."""
        return self.mixes_currencies or len({row.currency_in(self.sort or "") for row in self.rows}) > 1

    @property
    def span(self) -> tuple[int, int]:
        """The numbers, among all that match, of the page's first and last rows."""
        return self.offset + self.start + 1, self.offset + min(self.start + self.page_rows, len(self.rows))

    @property
    def pages_live(self) -> bool:
        return self.is_live and not self.is_sample

    @property
    def neighbours(self) -> tuple[int | None, int | None]:
        """The offsets of the pages before and after, where there are any."""
        first, last = self.span
        least = 0 if self.pages_live else self.offset
        goes_on = self.pages_live and (self.more or last < (self.total or 0)) and last < MAX_TABLE_ROWS
        before = max(first - 1 - self.page_rows, least) if first - 1 > least else None
        return before, last if goes_on or last < self.offset + len(self.rows) else None

    def arranged(self, sort: str | None, descending: bool, offset: int) -> "Table":
        """The rows on record. Only a whole table is sorted, since the largest of a part would mislead."""
        start = min(max(offset - self.offset, 0), max(len(self.rows) - 1, 0))
        if sort is None or sort not in self.keys or self.is_partial:
            return replace(self, start=start)
        by = sort
        places = in_order(
            range(len(self.rows)),
            lambda at: self.rows[at].values.get(by),
            descending,
            lambda at: self.rows[at].currency_in(by),
        )
        return replace(
            self, rows=[self.rows[at] for at in places], sort=sort, descending=descending, start=start
        )

    def at_cited(self) -> "Table":
        place = next((place for place, row in enumerate(self.rows) if row.cited is not None), 0)
        return replace(self, start=place - place % self.page_rows)

    def shown(self) -> Iterator[tuple[Row, list[Cell]]]:
        keys = [heading.key for heading in self.headings]
        for row in self.rows[self.start : self.start + self.page_rows]:
            cells = {key: row.source.cell(key, row.values) for key in keys}
            if keys and (address := row.admin_url):
                own = (key for key in (*row.source.field.by, *keys) if key in cells and key != SITE)
                naming = next(own, keys[0])
                cells[naming] = replace(cells[naming], href=address)
            yield row, list(cells.values())

    def _is_number(self, key: str) -> bool:
        filled = [row for row in self.rows if row.values.get(key) not in (None, "")]
        return bool(filled) and all(row.source.is_figure(key, row.values[key]) for row in filled)
