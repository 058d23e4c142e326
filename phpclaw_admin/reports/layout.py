"""The blocks of a card, chosen by its result's shape. Each `kind` has a macro in cards/blocks.html."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Any, ClassVar

from flask_babel import gettext
from markupsafe import Markup

from phpclaw_admin.reports.cells import Cell, Source, as_number, text_cell
from phpclaw_admin.reports.charts import bar_chart
from phpclaw_admin.reports.pictures import MOST_BARS, as_in, pictures_of
from phpclaw_admin.reports.tables import Row, Table
from phpclaw_admin.tools.results import PERCENT, Field, JsonObject, Shape, group

#: Keys from the top of `data`. A place in a list is its number, as text.
Path = tuple[str, ...]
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
    is_cited: bool = False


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
    """One site's result. `cited` is the value that a figure in a reply points at."""

    def __init__(
        self,
        envelope: JsonObject,
        shape: Shape,
        admin_link: str | None,
        cited: Path = (),
        *,
        has_charts: bool = True,
    ) -> None:
        self.data: JsonObject = envelope["data"] or {}
        self.root, self.cited = Source(shape.root, shape.currency), cited
        self._meta, self._admin_link, self._has_charts = envelope["meta"], admin_link, has_charts
        #: By a figure's path: its "before", "change" and "percent", as far as the result has them.
        self.compared: dict[Path, JsonObject] = defaultdict(dict)
        self._find_comparisons(self.data, shape.root, ())

    def blocks(self) -> Iterator[Block]:
        return self._group(self.data, self.root, "", ())

    def tables(self) -> list[str]:
        keys = shown_keys(self.data, self.root.field)
        return [key for key in keys if _is_table(self.root.field.part(key), self.data[key])]

    def source_of(self, key: str) -> Source:
        """The result's admin link, and what its `meta` says of further rows, are about its first table."""
        source, meta = self.root.within(key, self.data), self._meta
        field, is_first = source.field, [key] == self.tables()[:1]
        if is_first and field.type == "plain" and isinstance(meta.get("total"), int):
            field = field(total=meta["total"])
        if field.total is None and (meta.get("truncated") or (is_first and meta.get("has_more"))):
            field = field(more=True)
        return Source(field, source.currency, self._admin_link if is_first else None)

    def rows(self, key: str) -> list[Row]:
        return self._rows(self.data[key], self.source_of(key), (key,))

    def _rows(self, items: Any, source: Source, path: Path) -> list[Row]:
        rows = []
        for name, item in items.items() if isinstance(items, dict) else enumerate(items):
            place = (*path, str(name))
            cited = (*self.cited, path[-1])[len(place)] if self.cited[: len(place)] == place else None
            if not isinstance(item, dict):
                rows.append(Row({path[-1]: item}, replace(source, field=group({}, each=source.field)), cited))
            else:
                is_named = isinstance(items, list) or source.field.by
                rows.append(Row(item if is_named else {"name": name, **item}, source, cited))
        return rows

    def _find_comparisons(self, record: JsonObject, field: Field, path: Path) -> None:
        for key, part in field.fields.items():
            value, of = record.get(key), part.before_of or part.change_of
            if not of and isinstance(value, dict):
                self._find_comparisons(value, part, (*path, key))
            elif isinstance(value, dict):
                for name, figure in value.items():
                    self._note(
                        (*of.split("."), name), _role(part, part.part(name)), (*path, key, name), figure
                    )
            elif of and key in record:
                self._note((*path, of), _role(part, part), (*path, key), value)

    def _note(self, figure: Path, role: str, found_at: Path, value: object) -> None:
        self.compared[figure][role] = value
        if self.cited == found_at:
            self.cited = figure

    def _group(self, record: JsonObject, source: Source, title: str, path: Path) -> Iterator[Block]:
        part, keys = source.field.part, shown_keys(record, source.field)
        cited = self.cited[len(path)] if self.cited[: len(path)] == path != self.cited else None
        # What is pointed at is shown, even if it is usually left off.
        keys += [key for key in record if key == cited and key not in keys]
        simple = [key for key in keys if _is_simple(part(key), record[key])]
        figures = [key for key in simple if source.is_figure(key, record[key])]
        for minor in (False, True):
            if tiles := [
                self._tile(key, record, source, path) for key in figures if part(key).minor == minor
            ]:
                yield Tiles(title, tiles, minor)
                title = ""
        if facts := [key for key in simple if key not in figures]:
            cells = (replace(source.cell(key, record), is_cited=key == cited) for key in facts)
            yield Facts(title, list(zip(map(source.label, facts), cells, strict=True)))
        for key in (key for key in keys if key not in simple):
            is_main = not path and key == keys[0] and not simple
            yield from self._part(key, record, source, (*path, key), is_main)

    def _tile(self, key: str, record: JsonObject, source: Source, path: Path) -> Tile:
        tile = Tile(source.label(key), source.cell(key, record).text, is_cited=self.cited == (*path, key))
        compared = self.compared[*path, key]
        if (before := as_number(compared.get("before"))) is None:
            return tile
        now, good = Decimal(str(record[key])), source.field.part(key).good
        is_better = (now > before) == (good == "up")
        tone = "neutral" if not good or now == before else "success" if is_better else "error"
        change = "" if compared.get("percent") is None else _SHOWN_CHANGE.cell("percent", compared).text
        return replace(tile, change=change, tone=tone, before=source.cell(key, record | {key: before}).text)

    def _part(
        self, key: str, record: JsonObject, above: Source, path: Path, is_main: bool
    ) -> Iterator[Block]:
        value, source = record[key], self.source_of(key) if record is self.data else above.within(key, record)
        field, title = source.field, "" if is_main else above.label(key)
        if not value:
            if is_main:
                yield Remark(gettext("Nothing matched."))
        elif field.type == "download":
            yield Download(str(value), field.label and above.label(key))
        elif _is_table(field, value):
            rows = self._rows(value, source, path)
            yield from _table(title, rows, "/".join(path), field, is_main, self._has_charts)
        elif not isinstance(value, dict):
            yield Text(title, "\n".join(map(str, value)) if isinstance(value, list) else str(value))
        elif field.keys and all(source.is_figure(name, value[name]) for name in value):
            labels = [text_cell(field.keys, name).text for name in value]
            if not self._has_charts:
                cells = (source.cell(name, value) for name in value)
                yield Facts(above.label(key), list(zip(labels, cells, strict=True)))
                return
            cited = next((place for place, name in enumerate(value) if self.cited == (*path, name)), None)
            show = partial(as_in, Row(value, source), next(iter(value)))
            yield Chart(bar_chart(above.label(key), labels, list(map(float, value.values())), show, cited))
        else:
            yield from self._group(value, source, title, path)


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


def _table(
    title: str, rows: list[Row], key: str, field: Field, is_main: bool, has_charts: bool
) -> Iterator[Block]:
    is_series = bool(field.by) and field.part(field.by[0]).type == "date"
    table = Table(title, rows, key, field.total, field.more, field.offset, page_rows=12 if is_series else 10)
    if (
        len(rows) == 1
        and not table.is_partial
        and all(field.part(key).type == "number" for key in table.keys)
    ):
        [row] = rows
        yield Tiles(
            title, [Tile(key, str(value), is_cited=key == row.cited) for key, value in row.values.items()]
        )
        return
    charts = [Chart(picture) for picture in pictures_of(table) if picture] if has_charts else []
    yield from charts
    is_needed = is_main or is_series or table.is_partial or field.opens or any(row.cited for row in rows)
    if is_needed or not charts or len(table.headings) > 2 or len(rows) > MOST_BARS:
        yield replace(table, title="" if charts else title).at_cited()
