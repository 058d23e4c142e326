"""A card's table, read again from its sites under the viewer's access, for sorting, paging and CSV."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cmp_to_key, partial
from itertools import islice

from flask import Flask, current_app
from flask_babel import gettext

from phpclaw_admin.caller import Caller
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.reports.all_sites import OWN_SITE, failure_note, with_site
from phpclaw_admin.reports.card import Card
from phpclaw_admin.reports.cells import Source
from phpclaw_admin.reports.layout import Layout
from phpclaw_admin.reports.notes import ABOUT_ROWS, notes_of
from phpclaw_admin.reports.tables import SITE, Row, Table
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.tools.base import Window
from phpclaw_admin.tools.fanout import fan_out
from phpclaw_admin.tools.results import PLAIN, JsonObject, Shape, ToolError
from phpclaw_admin.tools.sorting import in_order, rank

#: How long each of several sites may take over a page, and over each further thousand rows.
_SECONDS, _SECONDS_PER_THOUSAND = 15, 2


@dataclass
class _SiteRows:
    #: Kept on disk, so that the site's connection is free before anyone reads them.
    values: Iterator[JsonObject] = field(default_factory=lambda: iter(()))
    source: Source = field(default_factory=lambda: Source(PLAIN))
    keys: dict[str, None] = field(default_factory=dict)
    count: int = 0
    currencies: set[str] = field(default_factory=set)
    #: The last page's, without its rows.
    envelope: JsonObject = field(default_factory=dict)

    def rows(self) -> Iterator[Row]:
        return (Row(values, self.source) for values in self.values)


def read_again(
    card: Card, table: Table, caller: Caller, window: Window
) -> tuple[Table, list[str], Iterator[Row]]:
    """The table without rows, its columns, and the window's rows. Raises `ToolError` if no site answers."""
    if not card.is_all_sites:
        found = {site: _read(card, table.key, caller, site, window) for site in card.sites}
    else:
        # Any row up to the window's end may be any site's.
        reach = replace(window, offset=0, limit=window.offset + window.limit)
        if window.sort == SITE:
            reach = replace(reach, sort=None, descending=False)
        elif window.sort == OWN_SITE:
            reach = replace(reach, sort=SITE)
        app: Flask = current_app._get_current_object()  # type: ignore[attr-defined]
        jobs = {site: partial(_read_aside, app, card, table.key, caller, site, reach) for site in card.sites}
        late = ToolError(SiteUnavailableError.code, gettext("The site did not answer in time.")).envelope()
        answers = fan_out(jobs, _SECONDS + _SECONDS_PER_THOUSAND * reach.limit / 1000)
        found = {site: own or _SiteRows(envelope=late) for site, own in answers.items()}
    failed = {site: own.envelope["error"] for site, own in found.items() if not own.envelope["success"]}
    good = [own for site, own in found.items() if site not in failed]
    if not good:
        error = next(iter(failed.values()))
        raise ToolError(error["code"], error["message"])
    totals = [own.source.field.total for own in good]
    count = sum(own.count for own in good) - (window.offset if card.is_all_sites else 0)
    fresh = replace(
        table,
        rows=(),
        total=None if None in totals else sum(filter(None, totals)),
        more=count > window.limit or any(own.source.field.more for own in good),
        offset=window.offset,
        start=0,
        site_notes=[failure_note(site, error) for site, error in failed.items()],
        is_fresh=True,
        is_sample=False,
        notes=list(
            {
                note: None
                for own in good
                for note in notes_of(own.envelope, ABOUT_ROWS)
                if note not in " ".join(card.notes)
            }
        ),
        mixes_currencies=len(
            {code for own in good for code in own.currencies}
            | {row.currency_in(window.sort or "") for row in table.rows}
        )
        > 1,
        sort=window.sort,
        descending=window.descending,
    )
    keys = list({key: None for own in good for key in own.keys}) or table.keys
    if not card.is_all_sites:
        return fresh, keys, good[0].rows()
    merged = heapq.merge(*(own.rows() for own in good), key=cmp_to_key(partial(_compare, window)))
    return fresh, keys, islice(merged, window.offset, window.offset + window.limit)


def _read_aside(app: Flask, card: Card, key: str, caller: Caller, site: str, window: Window) -> _SiteRows:
    with app.app_context():
        return _read(card, key, caller, site, window)


def _read(card: Card, key: str, caller: Caller, site: str, window: Window) -> _SiteRows:
    found = _SiteRows()

    def values() -> Iterator[JsonObject]:
        for outcome in (
            open_scope(caller, "web", site).toolbox().pages(card.tool, card.site_arguments, window)
        ):
            found.envelope = outcome.envelope | {"data": None}
            if not outcome.success:
                return
            [evidence] = outcome.evidence
            layout = Layout(outcome.envelope, evidence.shape or Shape(), evidence.admin_link)
            found.source = layout.source_of(key)
            rows = layout.rows(key)
            if card.is_all_sites:
                found.source, rows = with_site(site, found.source, rows)
            found.currencies |= {row.currency_in(window.sort or "") for row in rows}
            found.count += len(rows)
            found.keys |= {name: None for row in rows for name in row.values}
            yield from (row.values for row in rows)

    try:
        found.values = in_order(values())
    except RefusedError as error:
        found.envelope = ToolError("FORBIDDEN", str(error)).envelope()
    return found


def _compare(window: Window, *rows: Row) -> int:
    """As each site has sorted its own: empty values last, and each currency by itself."""
    if (key := window.sort) is None:
        return 0
    one, other = ((row.values.get(key) in (None, "", []), row.currency_in(key)) for row in rows)
    if one != other:
        return -1 if one < other else 1
    left, right = (rank(row.values.get(key)) for row in (rows[::-1] if window.descending else rows))
    return (left > right) - (left < right)
