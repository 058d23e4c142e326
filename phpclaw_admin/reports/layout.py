"""Choose blocks for any tool's data by its shape, so that an extension's results get good cards too."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from babel.dates import format_skeleton
from flask_babel import get_locale, gettext

from phpclaw_admin.reports.blocks import Block, Chart, Facts, Remark, Text, Tile, Tiles
from phpclaw_admin.reports.cells import Source, as_number, is_identifier
from phpclaw_admin.reports.charts import Series, bar_chart, column_chart
from phpclaw_admin.reports.tables import Row, Table
from phpclaw_admin.reports.words import state_of
from phpclaw_admin.sites.dates import as_datetime
from phpclaw_admin.tools.results import JsonObject

MOST_BARS = 10
MOST_COLUMNS = 400
_PERIOD = re.compile(r"[0-9]{4}-[0-9]{2}(?:-[0-9]{2})?")
_LONGEST_FACT = 200
_TEXT_KEYS = ("content", "stdout", "stderr", "body", "lines", "file_tree", "last_error", "problems")
#: Wrappers whose name would say nothing as a title.
_UNTITLED = ("stats", "totals", "rows", "content", "lines")
#: They repeat another value, or are of use only to a program.
_LEFT_OUT = ("size_human", "scan_truncated", "order_storage", "last_error_timestamp", "output_path")


def lay_out(data: JsonObject, source: Source, title: str = "") -> Iterator[Block]:
    data = {key: value for key, value in data.items() if key not in _LEFT_OUT}
    simple = [key for key, value in data.items() if _is_simple(key, value)]
    figures = [key for key in simple if _is_figure(data[key]) and not is_identifier(key)]
    if figures:
        yield Tiles(title, [Tile(source.label(key), source.cell(key, data).text) for key in figures])
    if facts := [(source.label(key), source.cell(key, data)) for key in simple if key not in figures]:
        yield Facts("" if figures else title, facts)
    for place, key in enumerate(key for key in data if key not in simple):
        is_main = not title and not simple and not place
        yield from _part(key, data[key], source, is_main)


def is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) and item for item in value)


def period_labels(periods: Sequence[str]) -> list[str]:
    """`2026-03` as Mar 2026, and `2026-03-09` as Mar 9, with its year if the series spans more than one."""
    days = "MMMd" if len({period[:4] for period in periods}) == 1 else "yMMMd"
    labels = []
    for period in periods:
        is_month = len(period) == len("2026-03")
        moment = as_datetime(f"{period}-01" if is_month else period)
        skeleton = "yMMM" if is_month else days
        labels.append(format_skeleton(skeleton, moment, locale=get_locale()) if moment else period)
    return labels


def _is_figure(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_simple(key: str, value: Any) -> bool:
    if isinstance(value, dict) or key in _TEXT_KEYS:
        return False
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, str | int | float) for item in value)
    return not isinstance(value, str) or (len(value) <= _LONGEST_FACT and "\n" not in value)


def _part(key: str, value: Any, source: Source, is_main: bool) -> Iterator[Block]:
    title = "" if key in _UNTITLED else source.label(key)
    if not value:
        if is_main:
            yield Remark(gettext("Nothing matched."))
    elif is_records(value):
        yield from _records("" if is_main else title, value, source, is_main)
    elif isinstance(value, dict):
        yield from _mapping(key, title, value, source)
    elif isinstance(value, list) and not all(isinstance(item, str) for item in value):
        yield Table(title, [Row({key: item}, source) for item in value])
    else:
        yield Text(title, "\n".join(value) if isinstance(value, list) else str(value))


def _mapping(key: str, title: str, mapping: JsonObject, source: Source) -> Iterator[Block]:
    items = list(mapping.values())
    if is_records(items) and all(item.keys() == {"label", "count"} for item in items):
        mapping = {str(item["label"]): item["count"] for item in items}
    elif is_records(items):
        yield Table(title, [Row({"name": name, **item}, source) for name, item in mapping.items()])
        return
    if "by_" in key and all(map(_is_figure, mapping.values())):
        yield Chart(bar_chart(title, [state_of(name)[0] for name in mapping], list(mapping.values())))
    else:
        yield from lay_out(mapping, source, title)


def _records(title: str, records: list[JsonObject], source: Source, is_main: bool) -> Iterator[Block]:
    total = source.meta.get("total") if is_main and not source.is_verbatim else None
    rows = [Row(record, source if is_main else Source(source.tool, source.meta)) for record in records]
    more = total if isinstance(total, int) and total > len(rows) else None
    table = Table(title, rows, more, hidden=repeated_keys(records, source))
    if source.is_verbatim and len(rows) == 1 and all(heading.is_number for heading in table.headings):
        yield Tiles(title, [Tile(key, str(value)) for key, value in records[0].items()])
        return
    if chart := _chart_of(table):
        yield chart
    yield replace(table, title="") if chart else table


def repeated_keys(records: Sequence[JsonObject], source: Source) -> list[str]:
    """A currency is shown with each amount, and a health check's count is within its summary."""
    if source.tool == "site_health":
        return ["count"]
    has_money = any(key.startswith(("total", "net_")) for record in records[:1] for key in record)
    return ["currency"] if source.tool.startswith("wc_") and has_money else []


def _chart_of(table: Table) -> Chart | None:
    """Rows of one name and one figure are a ranking or, when the names are dates, a series."""
    measures = [heading for heading in table.headings if heading.is_number]
    names = [heading for heading in table.headings if not (heading.is_number or is_identifier(heading.key))]
    if len(names) != 1 or not measures or not 3 <= len(table.rows) <= MOST_COLUMNS:
        return None
    measure, first = measures[-1], table.rows[0]
    title = table.title or measure.label
    if len({str(row.values.get("currency")) for row in table.rows}) > 1:
        return None
    labels = [str(row.values.get(names[0].key) or "—") for row in table.rows]
    values = [float(as_number(row.values.get(measure.key)) or 0) for row in table.rows]

    def show(value: float) -> str:
        return first.source.cell(measure.key, table.rows[values.index(value)].values).text

    if len(set(labels)) == len(labels) and all(map(_PERIOD.fullmatch, labels)):
        periods, ordered = zip(*sorted(zip(labels, values, strict=True)), strict=True)
        return Chart(column_chart(title, period_labels(periods), [Series(measure.label, ordered)], show))
    if len(measures) == 1 and values == sorted(values, reverse=True) and values[0] > values[-1]:
        return Chart(bar_chart(title, labels[:MOST_BARS], values[:MOST_BARS], show))
    return None
