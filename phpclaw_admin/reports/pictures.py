"""The picture that suits a table: a line for time, bars for ranks, and a grid for two dimensions."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import pairwise

from babel.dates import format_skeleton
from flask import render_template
from flask_babel import gettext
from markupsafe import Markup

from phpclaw_admin.reports.cells import FIGURES, as_number
from phpclaw_admin.reports.charts import Series, bar_chart, column_chart
from phpclaw_admin.reports.tables import Row, Table
from phpclaw_admin.reports.words import locale
from phpclaw_admin.sites.dates import as_datetime
from phpclaw_admin.tools.results import Field

MOST_BARS = 10
_MOST_POINTS = 400
_MOST_GRID_ROWS, _MOST_GRID_COLUMNS = 36, 31
_SHADES = 5


def pictures_of(table: Table) -> Iterator[Markup]:
    """Amounts in different currencies share no scale, so each has a picture of its own."""
    source = table.rows[0].source
    field, measure = source.field, source.field.measure
    if not (field.by and {measure, *field.by}.issubset(table.keys)):
        return
    by_currency = defaultdict(list)
    for row in table.rows:
        by_currency[row.currency_in(measure)].append(row)
    for currency, rows in by_currency.items():
        caption = table.title if table.title and not field.totals else source.label(measure)
        suffix = f" ({currency})" if len(by_currency) > 1 else ""
        if len(field.by) > 1:
            yield _grid(caption + suffix, rows, table.is_partial)
        elif len(rows) == 1 and field.totals:
            continue
        elif series := _series(caption + suffix, rows, table.is_partial):
            yield series
        else:
            yield _ranking(caption, suffix, rows)


def as_in(row: Row, key: str, value: float) -> str:
    """A value as it would read in that row."""
    return row.source.cell(key, row.values | {key: int(value) if value == int(value) else value}).text


def _series(caption: str, rows: list[Row], is_partial: bool) -> Markup | None:
    source = rows[0].source
    field, measure, [name] = source.field, source.field.measure, source.field.by
    moments = [_moment(str(row.values.get(name))) for row in rows]
    dated = sorted(zip(filter(None, moments), range(len(rows)), strict=False))
    earlier = [key for key in rows[0].values if field.part(key).before_of == measure]
    is_line = False
    if field.part(name).type == "date" and all(moments):
        steps = [(later - earlier).days for (earlier, _), (later, _) in pairwise(dated)]
        # A line says that nothing lies between its points. Only a first or last week may be short.
        even = (steps[1:-1] or steps) if max(steps, default=0) == 7 else steps
        is_line = bool(steps) and max(steps) - min(even) <= max(steps) // 9
        in_time_order = [place for _, place in dated]
        is_picked = in_time_order not in (list(range(len(rows))), list(range(len(rows)))[::-1])
        if is_picked and (is_partial or not is_line):
            return None
        rows = [rows[place] for place in in_time_order]
        labels = _period_labels(
            [moment for moment, _ in dated], len(str(rows[0].values[name])) == len("2026-03")
        )
    elif field.part(name).ordered and (earlier or len(rows) > MOST_BARS):
        labels = [row.name for row in rows]
    else:
        return None
    if len(rows) > _MOST_POINTS:
        return Markup()
    series = [Series(source.label(key), _values(rows, key)) for key in (measure, *earlier)]
    return column_chart(caption, labels, series, partial(as_in, rows[0], measure), lines=is_line)


def _ranking(caption: str, suffix: str, rows: list[Row]) -> Markup:
    """Rows that are ranked by how much they changed are drawn by that."""
    field, key = rows[0].source.field, rows[0].source.field.measure
    figures = [value or 0 for value in _values(rows, key)]
    changes = (
        name for name, part in field.fields.items() if part.change_of == key and part.type != "percent"
    )
    change = next((name for name in changes if name in rows[0].values), None)
    if change and figures != sorted(figures, reverse=True):
        key, caption = change, gettext("Change in %(figure)s", figure=caption)
    shown = rows[:MOST_BARS]
    if len(shown) < len(rows):
        caption = gettext("%(figure)s: the first %(count)s rows", figure=caption, count=len(shown))
    return bar_chart(
        caption + suffix, [row.name for row in shown], _values(shown, key), partial(as_in, rows[0], key)
    )


def _grid(caption: str, rows: list[Row], is_partial: bool) -> Markup:
    source = rows[0].source
    field, measure, (down, across) = source.field, source.field.measure, source.field.by[:2]
    if _has_order(field.part(down)) and not _has_order(field.part(across)):
        down, across = across, down
    names = {key: _labels_along(rows, key) for key in (down, across)}
    sides, tops = list(names[down])[:_MOST_GRID_ROWS], list(names[across])[:_MOST_GRID_COLUMNS]
    values = _values(rows, measure)
    peak = max(abs(value or 0) for value in values) or 1
    cells: dict[tuple[str, str], tuple[str, int]] = {}
    for row, value in zip(rows, values, strict=True):
        place = (str(row.values.get(down)), str(row.values.get(across)))
        if place in cells:
            # Two things have one name, and a cell could show only one of them.
            return Markup()
        cells[place] = source.cell(measure, row.values).text, math.ceil(_SHADES * max(value or 0, 0) / peak)
    lines = [(names[down][side], [cells.get((side, top)) for top in tops]) for side in sides]
    is_cut = is_partial or len(sides) < len(names[down]) or len(tops) < len(names[across])
    corner = f"{source.label(down)} / {source.label(across)}"
    parts = {"corner": corner, "tops": [names[across][top] for top in tops], "lines": lines}
    return Markup(render_template("cards/grid.html", title=caption, is_cut=is_cut, **parts))


def _has_order(field: Field) -> bool:
    return field.ordered or field.type in ("date", *FIGURES)


def _labels_along(rows: Sequence[Row], key: str) -> dict[str, str]:
    """By value. Dates and numbers are in their own order, and the rest as they come."""
    field = rows[0].source.field.part(key)
    if _has_order(field) and not field.ordered:
        rows = sorted(rows, key=lambda row: (as_number(row.values.get(key)) or 0, str(row.values.get(key))))
    return {str(row.values.get(key)): row.source.cell(key, row.values).text for row in rows}


def _values(rows: Sequence[Row], key: str) -> list[float | None]:
    numbers = (as_number(row.values.get(key)) for row in rows)
    return [None if number is None else float(number) for number in numbers]


def _moment(period: str) -> datetime | None:
    return as_datetime(f"{period}-01" if len(period) == len("2026-03") else period)


def _period_labels(moments: Sequence[datetime], are_months: bool) -> list[str]:
    """A day has its year only if the series spans more than one."""
    skeleton = "yMMM" if are_months else "MMMd" if moments[0].year == moments[-1].year else "yMMMd"
    return [format_skeleton(skeleton, moment, locale=locale()) for moment in moments]
