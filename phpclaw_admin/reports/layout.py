"""The blocks of a card, chosen by its result's shape. Each `kind` has a macro in cards/blocks.html."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Any, ClassVar

from babel.dates import format_skeleton
from flask_babel import gettext
from markupsafe import Markup

from phpclaw_admin.reports.cells import Cell, Source, as_number, text_cell
from phpclaw_admin.reports.charts import Series, bar_chart, column_chart
from phpclaw_admin.reports.tables import Row, Table
from phpclaw_admin.reports.words import locale
from phpclaw_admin.sites.dates import as_datetime
from phpclaw_admin.tools.results import PERCENT, Field, JsonObject, Shape, group

_MOST_BARS = 10
_MOST_COLUMNS = 400
_LONGEST_FACT = 200
_SHOWN_CHANGE = Source(group({"percent": PERCENT(change_of="figure")}))


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    #: Against an earlier period, such as "+4.2%".
    change: str = ""
    tone: str = "neutral"
    before: str = ""


@dataclass(frozen=True)
class Tiles:
    kind: ClassVar[str] = "tiles"
    title: str
    tiles: Sequence[Tile]
    minor: bool = False


@dataclass(frozen=True)
class Facts:
    kind: ClassVar[str] = "facts"
    title: str
    facts: Sequence[tuple[str, Cell]]


@dataclass(frozen=True)
class Chart:
    kind: ClassVar[str] = "chart"
    figure: Markup


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    title: str
    text: str


@dataclass(frozen=True)
class Remark:
    kind: ClassVar[str] = "remark"
    text: str


@dataclass(frozen=True)
class Download:
    kind: ClassVar[str] = "download"
    #: `TOKEN/name`, within the downloads of whoever asks for it.
    reference: str
    description: str = ""

    @property
    def name(self) -> str:
        return self.reference.rpartition("/")[2]


Block = Tiles | Facts | Chart | Text | Remark | Download | Table


class Layout:
    """One site's result."""

    def __init__(self, data: JsonObject, shape: Shape, admin_link: str | None) -> None:
        self.data, self.root, self._admin_link = data, Source(shape.root, shape.currency), admin_link
        #: By a figure's dotted path: its "before", "change" and "percent", as far as the result has them.
        self.compared: dict[str, JsonObject] = defaultdict(dict)
        self._find_comparisons(data, shape.root, "")

    def blocks(self) -> Iterator[Block]:
        return self._group(self.data, self.root, "", "")

    def rows(self, key: str, holder: JsonObject, above: Source) -> list[Row]:
        """The result's admin link is for the rows of its first table."""
        source, items = above.within(key, holder), holder[key]
        if holder is self.data and key == next(iter(self.tables()), None):
            source = replace(source, admin_link=self._admin_link)
        if isinstance(items, dict):
            items = [item if source.field.by else {"name": name, **item} for name, item in items.items()]
        if not all(isinstance(item, dict) for item in items):
            return [Row({key: item}, above) for item in items]
        return [Row(item, source) for item in items]

    def tables(self) -> list[str]:
        keys = shown_keys(self.data, self.root.field)
        return [key for key in keys if _is_table(self.root.field.part(key), self.data[key])]

    def _find_comparisons(self, record: JsonObject, field: Field, path: str) -> None:
        for key, part in field.fields.items():
            value, of = record.get(key), part.before_of or part.change_of
            if not of and isinstance(value, dict):
                self._find_comparisons(value, part, f"{path}{key}.")
            elif isinstance(value, dict):
                for name, figure in value.items():
                    self.compared[f"{of}.{name}"][_role(part, part.part(name))] = figure
            elif of and key in record:
                self.compared[path + of][_role(part, part)] = value

    def _group(self, record: JsonObject, source: Source, title: str, path: str) -> Iterator[Block]:
        part, keys = source.field.part, shown_keys(record, source.field)
        simple = [key for key in keys if _is_simple(part(key), record[key])]
        figures = [key for key in simple if source.is_figure(key, record[key])]
        for minor in (False, True):
            if tiles := [
                self._tile(key, record, source, path) for key in figures if part(key).minor == minor
            ]:
                yield Tiles(title, tiles, minor)
                title = ""
        if facts := [(source.label(key), source.cell(key, record)) for key in simple if key not in figures]:
            yield Facts(title, facts)
        for key in (key for key in keys if key not in simple):
            is_main = not path and key == keys[0] and not simple
            yield from self._part(key, record, source, path, is_main)

    def _tile(self, key: str, record: JsonObject, source: Source, path: str) -> Tile:
        tile, compared = Tile(source.label(key), source.cell(key, record).text), self.compared[path + key]
        if (before := as_number(compared.get("before"))) is None:
            return tile
        now, good = Decimal(str(record[key])), source.field.part(key).good
        tone = (
            "neutral"
            if not good or now == before
            else "success"
            if (now > before) == (good == "up")
            else "error"
        )
        change = "" if compared.get("percent") is None else _SHOWN_CHANGE.cell("percent", compared).text
        return replace(tile, change=change, tone=tone, before=source.cell(key, record | {key: before}).text)

    def _part(self, key: str, record: JsonObject, above: Source, path: str, is_main: bool) -> Iterator[Block]:
        value, source = record[key], above.within(key, record)
        field, title = source.field, "" if is_main else above.label(key)
        if not value:
            if is_main:
                yield Remark(gettext("Nothing matched."))
        elif field.type == "download":
            yield Download(str(value), field.label and above.label(key))
        elif _is_table(field, value):
            yield from _table(title, self.rows(key, record, above), field, is_main)
        elif not isinstance(value, dict):
            yield Text(title, "\n".join(map(str, value)) if isinstance(value, list) else str(value))
        elif field.keys and all(source.is_figure(name, value[name]) for name in value):
            rows = [Row({"key": name, "value": figure}, source) for name, figure in value.items()]
            labels = [text_cell(field.keys, name).text for name in value]
            show = partial(_as_in, Row(value, source), next(iter(value)))
            yield Chart(bar_chart(above.label(key), labels, _values(rows, "value"), show))
        else:
            yield from self._group(value, source, title, f"{path}{key}.")


def shown_keys(record: JsonObject, field: Field) -> list[str]:
    """Declared ones first. An earlier value or a change is shown with the figure that it belongs to."""
    parts = {key: field.part(key) for key in (*field.fields, *record) if key in record}
    return [key for key, part in parts.items() if not (part.hidden or part.before_of or part.change_of)]


def _role(holder: Field, figure: Field) -> str:
    return "before" if holder.before_of else "percent" if figure.type == "percent" else "change"


def _is_simple(field: Field, value: Any) -> bool:
    if isinstance(value, dict) or field.type in ("listing", "download", "group", "table"):
        return False
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, str | int | float) for item in value)
    return not isinstance(value, str) or (len(value) <= _LONGEST_FACT and "\n" not in value)


def _is_table(field: Field, value: Any) -> bool:
    if isinstance(value, dict):
        is_records = bool(value) and all(isinstance(item, dict) and item for item in value.values())
        return is_records and field.type != "group"
    return isinstance(value, list) and not (value and all(isinstance(item, str) for item in value))


def _table(title: str, rows: list[Row], field: Field, is_main: bool) -> Iterator[Block]:
    is_series = bool(field.by) and field.part(field.by[0]).type == "date"
    more = field.total if field.total and field.total > len(rows) else None
    shown = Table(title, rows, more, page_rows=12 if is_series else 10)
    if len(rows) == 1 and all(field.part(key).type == "number" for key in shown.keys):
        yield Tiles(title, [Tile(key, str(value)) for key, value in rows[0].values.items()])
        return
    charts = list(_charts(title, rows, field, is_series)) if field.by and field.measure in shown.keys else []
    yield from charts
    says_no_more = len(shown.headings) == 2 and len(rows) <= _MOST_BARS and not (more or is_series or is_main)
    if not (charts and says_no_more):
        yield replace(shown, title="") if charts else shown


def _charts(title: str, rows: list[Row], field: Field, is_series: bool) -> Iterator[Chart]:
    """Amounts in different currencies share no scale, so each has a chart of its own."""
    source, measure, name = rows[0].source, field.measure, field.by[0]
    by_currency = defaultdict(list)
    for row in rows:
        by_currency[row.source.currency_of(row.values) if field.part(measure).type == "money" else ""].append(
            row
        )
    for currency, own in by_currency.items():
        caption = title if title and not field.totals else source.label(measure)
        caption += f" ({currency})" if len(by_currency) > 1 else ""
        show = partial(_as_in, own[0], measure)
        if not is_series:
            labels = [row.source.cell(name, row.values).text for row in own[:_MOST_BARS]]
            yield Chart(bar_chart(caption, labels, _values(own[:_MOST_BARS], measure), show))
        elif 1 < len(own) <= _MOST_COLUMNS:
            own.sort(key=lambda row: str(row.values.get(name)))
            earlier = [key for key in own[0].values if field.part(key).before_of == measure]
            series = [Series(source.label(key), _values(own, key)) for key in (measure, *earlier)]
            labels = _period_labels([str(row.values.get(name)) for row in own])
            yield Chart(column_chart(caption, labels, series, show))


def _values(rows: Sequence[Row], key: str) -> list[float]:
    return [float(as_number(row.values.get(key)) or 0) for row in rows]


def _as_in(row: Row, key: str, value: float) -> str:
    """A value as it would read in that row."""
    return row.source.cell(key, row.values | {key: int(value) if value == int(value) else value}).text


def _period_labels(periods: Sequence[str]) -> list[str]:
    """`2026-03` as Mar 2026, and `2026-03-09` as Mar 9, with its year if the series spans more than one."""
    days = "MMMd" if len({period[:4] for period in periods}) == 1 else "yMMMd"
    labels = []
    for period in periods:
        is_month = len(period) == len("2026-03")
        moment = as_datetime(f"{period}-01" if is_month else period)
        labels.append(
            format_skeleton("yMMM" if is_month else days, moment, locale=locale()) if moment else period
        )
    return labels
