"""Charts as server-made SVG. Positions are percentages, so any width fits and text keeps its size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from babel.numbers import format_compact_decimal
from flask import render_template
from flask_babel import format_decimal, get_locale
from markupsafe import Markup

Formatter = Callable[[float], str]
_MOST_LABELS = 6
_GRID_STEPS = 4
_BAND_FILLED = 0.72


@dataclass(frozen=True)
class Series:
    name: str
    #: One for each label. None leaves a gap.
    values: Sequence[float | None]


@dataclass(frozen=True)
class _Scale:
    ticks: list[float]

    @classmethod
    def covering(cls, values: Sequence[float]) -> "_Scale":
        """Round steps that include zero, and are whole if the values are."""
        low, high = min([0, *values]), max([0, *values])
        rough = (high - low) / _GRID_STEPS or 1
        if all(value == int(value) for value in values):
            rough = max(rough, 1)
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first = math.floor(low / step)
        last = max(math.ceil(high / step), first + 1)
        return cls([round(step * number, 12) for number in range(first, last + 1)])

    def share(self, value: float) -> float:
        """How far along the scale the value is, in percent."""
        return 100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def extent(self, start: float, end: float) -> tuple[float, float]:
        """Where a bar between two values begins, and its length."""
        low, high = sorted((self.share(start), self.share(end)))
        return low, high - low


def column_chart(
    title: str,
    labels: Sequence[str],
    series: Sequence[Series],
    show: Formatter = format_decimal,
    *,
    stacked: bool = False,
    lines: bool = False,
) -> Markup:
    """Values over time. Several series stand side by side, are stacked if none is negative, or are lines."""
    columns = list(zip(*(one.values for one in series), strict=True))
    heights = [[value or 0 for value in column] for column in columns]
    scale = _Scale.covering([sum(c) for c in heights] if stacked else [v for c in heights for v in c])
    band = 100 / max(len(labels), 1)
    filled = min(band * _BAND_FILLED, 8 if stacked else 8 * len(series))
    width = filled if stacked else filled / len(series)
    bands = []
    for place, (label, column) in enumerate(zip(labels, columns, strict=True)):
        left, floor, bars = place * band + (band - filled) / 2, 0.0, []
        for number, value in enumerate(heights[place]):
            bottom, height = scale.extent(floor, floor + value)
            x = left if stacked else left + number * width
            bars.append({"x": x, "y": 100 - bottom - height, "width": width, "height": height})
            floor += value if stacked else 0
        values = (f"{s.name}: {show(v)}" for s, v in zip(series, column, strict=True) if v is not None)
        bands.append(
            {"x": place * band, "label": label, "figures": list(values), "bars": [] if lines else bars}
        )
    points = [
        [
            None if value is None else ((place + 0.5) * band, 100 - scale.share(value))
            for place, value in enumerate(one.values)
        ]
        for one in (series if lines else ())
    ]
    grid = [{"y": 100 - scale.share(tick), "text": _short(tick), "is_zero": not tick} for tick in scale.ticks]
    labelled = bands[:: math.ceil(len(bands) / _MOST_LABELS) or 1]
    parts = {"series": series, "band": band, "bands": bands, "grid": grid, "labelled": labelled}
    return Markup(render_template("cards/column_chart.html", title=title, points=points, **parts))


def bar_chart(
    title: str,
    labels: Sequence[str],
    values: Sequence[float | None],
    show: Formatter = format_decimal,
    cited: int | None = None,
) -> Markup:
    """A ranking or a breakdown: one labelled bar for each value, in the order given."""
    known = [value or 0 for value in values]
    scale = _Scale([min([0, *known]), max([0, *known]) or int(not any(known))])
    rows = [
        (label, "—" if value is None else show(value), *scale.extent(0, value or 0))
        for label, value in zip(labels, values, strict=True)
    ]
    return Markup(render_template("cards/bar_chart.html", title=title, rows=rows, cited=cited))


def _short(tick: float) -> str:
    if abs(tick) < 1000:
        return str(format_decimal(tick, "#,##0.######"))
    return str(format_compact_decimal(tick, fraction_digits=1, locale=get_locale()))
