"""The parts of one site's report. Every figure is a tool's answer, so roles and deny lists hold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from typing import ClassVar

from phpclaw_admin.plurals import counted
from phpclaw_admin.reports.cells import Source, as_number
from phpclaw_admin.reports.layout import Block, Layout, Remark, Tile, Tiles
from phpclaw_admin.reports.tables import Row, Table
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.tools.results import COUNT, PERCENT, TEXT, JsonObject, Outcome, Shape, ToolError, table
from phpclaw_admin.tools.toolbox import Toolbox
from phpclaw_admin.tools.woocommerce.sales.periods import DAY, Span, named_span

#: A report is read, not searched. Its CSV files have the rest.
LISTED_ROWS = 15
_NEWEST = 5
_MOST_CHANGES = 200
_SALES = ("net_revenue", "total_sales", "orders_count", "num_items_sold", "avg_order_value", "refunds")
_HEADLINE = ("net_revenue", "orders_count", "avg_order_value")
_SALES_WARNINGS = ("ANALYTICS_BEHIND", "ANALYTICS_UNAVAILABLE")
_WORST_FIRST = ("problem", "warning", "unknown", "ok")


@dataclass(frozen=True)
class Period:
    """Seven days, or a month. Both ends are included."""

    first: date
    last: date
    is_month: bool = False

    @classmethod
    def holding(cls, kind: str, last: date) -> "Period":
        if kind != "monthly":
            return cls(last - 6 * DAY, last)
        month = named_span("last_month", last.replace(day=28) + 4 * DAY, 0)
        return cls(month.first, month.last, is_month=True)

    @classmethod
    def before_day(cls, kind: str, day: date) -> "Period":
        """The latest that is over on that day."""
        return cls.holding(kind, (day.replace(day=1) if kind == "monthly" else day) - DAY)

    def up_to(self, today: date) -> "Period":
        """A month that is running is set against the same days of the one before."""
        return replace(self, last=today) if self.is_month and self.first <= today else self

    @property
    def before(self) -> "Period":
        span = Span(self.first, self.last).previous("last_month" if self.is_month else "last_week")
        return replace(self, first=span.first, last=span.last)

    @property
    def name(self) -> str:
        first, last = self.first, self.last
        if self.is_month and (last + DAY).day == 1:
            return f"{last:%B %Y}"
        start = spelled(first) if first.year != last.year else f"{first.day} {first:%B}"
        return f"{first.day if first.month == last.month else start} to {spelled(last)}"

    @property
    def labels(self) -> tuple[str, str]:
        """For its column, and for that of the one before."""
        return (
            (f"{self.last:%B}", f"{self.before.last:%B}") if self.is_month else ("This week", "Week before")
        )

    def between(self, start: str, end: str) -> JsonObject:
        """As a tool's two arguments of those names."""
        return {start: f"{self.first} 00:00:00", end: f"{self.last} 23:59:59"}


@dataclass(frozen=True)
class Columns:
    """A series as columns that need no picture, since mail programs drop SVG."""

    kind: ClassVar[str] = "columns"
    title: str
    #: Each one's name, its value in words, and its height as a share of the highest.
    columns: Sequence[tuple[str, str, float]]

    @classmethod
    def of(cls, title: str, rows: Sequence[Row], measure: str) -> "list[Columns]":
        """Nothing if there is nothing to draw."""
        values = [as_number(row.values.get(measure)) or Decimal() for row in rows]
        if len(rows) < 2 or (peak := max(values)) <= 0:
            return []
        texts = (row.source.cell(measure, row.values).text for row in rows)
        shares = (float(max(value, Decimal()) / peak) for value in values)
        return [cls(title, list(zip((row.name for row in rows), texts, shares, strict=True)))]

    @property
    def highest(self) -> tuple[str, str, float]:
        return max(self.columns, key=lambda column: column[2])


@dataclass
class Section:
    title: str
    subtitle: str = ""
    blocks: list[Block | Columns] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failed: bool = False
    #: The report's owner may not read it.
    is_withheld: bool = False
    #: For the report's first lines.
    in_brief: str = ""
    #: Its rows that set a figure against the period before. They go into the report's main CSV.
    figures: list[Row] = field(default_factory=list)
    #: Further CSV files, by name.
    files: dict[str, Table] = field(default_factory=dict)


@dataclass(frozen=True)
class _Count:
    label: str
    tool: str
    dates: tuple[str, str]
    arguments: JsonObject = field(default_factory=dict)
    #: What one is called, if the newest are listed with the columns that were asked for.
    noun: str = ""


_WP_DATES = ("date_after", "date_before")
_COUNTS = (
    _Count("Posts published", "wp_query", _WP_DATES, {"columns": ["title", "date"]}, "post"),
    _Count("Pages published", "wp_query", _WP_DATES, {"post_type": "page", "columns": ["id"]}),
    _Count("Approved comments", "wp_comments", _WP_DATES, {"status": "approve", "columns": ["id"]}),
    _Count("New accounts", "wp_users", _WP_DATES, {"columns": ["id"]}),
    _Count(
        "Articles created and published",
        "joomla_articles",
        ("created_after", "created_before"),
        {"columns": ["title", "created"], "order_by": "created"},
        "article",
    ),
    _Count("New accounts", "joomla_users", ("registered_after", "registered_before"), {"columns": ["id"]}),
)


class SiteSections:
    def __init__(self, toolbox: Toolbox, period: Period, today: date) -> None:
        self._toolbox, self._period, self._today = toolbox, period, today
        self._tools = {tool.name for tool in toolbox.available()}

    def sections(self, *, has_data: bool) -> Iterator[Section]:
        """Those that the caller has tools for. Raise `SiteUnavailableError` if the site stops answering."""
        parts = {"Sales": self._sales, "Content": self._content, "Changes": self._changes} if has_data else {}
        for title, fill in (parts | {"Health": self._health}).items():
            section = Section(title)
            try:
                fill(section)
            except ToolError as error:
                section = Section(title, notes=[f"This could not be read: {error}"], failed=True)
                section.in_brief = f"{title} could not be read."
            if section.blocks or section.notes:
                yield section

    def _ask(self, tool: str, arguments: JsonObject) -> Outcome:
        outcome = self._toolbox.run(tool, arguments)
        if outcome.error_code is None:
            return outcome
        message = outcome.envelope["error"]["message"]
        if outcome.error_code == SiteUnavailableError.code:
            raise SiteUnavailableError(message)
        raise ToolError(outcome.error_code, message)

    def _sales(self, section: Section) -> None:
        if "wc_report" not in self._tools:
            return
        # Two reports, as the tool's own comparison is not split by currency.
        reports = [
            self._ask("wc_report", self._period.between("date_from", "date_to") | {"group_by": "day"}),
            self._ask("wc_report", self._period.before.between("date_from", "date_to")),
        ]
        now, before = (_by_currency(layout_of(report)) for report in reports)
        layout = layout_of(reports[0])
        totals, days = layout.root.within("totals", layout.data), layout.rows("groups")
        for currency in now | before:
            rows = {
                key: self._compared(
                    (f"In {currency}", totals.label(key)),
                    Source(totals.field.part(key), currency),
                    *(each.get(currency, {}).get(key, 0) for each in (now, before)),
                )
                for key in _SALES
            }
            tiles = [_tile(rows[key]) for key in _HEADLINE]
            own_days = [day for day in days if day.currency_in("net_revenue") == currency]
            section.blocks += [Tiles("", tiles), *Columns.of("Net sales by day", own_days, "net_revenue")]
            section.blocks.append(Table("", list(rows.values())))
            section.figures += rows.values()
            section.in_brief += f"Net sales were {tiles[0].value}, {self._trend(rows['net_revenue'])}. "
        if best := layout.rows("top_products"):
            section.blocks.append(_listing(best, name="Best sellers", quantity_sold="Sold"))
        section.subtitle = f"Against {self._period.before.name}"
        section.in_brief = section.in_brief.strip()
        named = (
            {"day" if key == "label" else key: value for key, value in day.values.items()} for day in days
        )
        section.files["sales-by-day"] = Table("", [Row(values, days[0].source) for values in named])
        for name, report in zip(self._period.labels, reports, strict=True):
            shown = (warning for warning in report.envelope["warnings"] if warning["code"] in _SALES_WARNINGS)
            section.notes += [f"{name}: {warning['message']}" for warning in shown]

    def _content(self, section: Section) -> None:
        for count in (count for count in _COUNTS if count.tool in self._tools):
            now, before = (
                self._ask(count.tool, count.arguments | period.between(*count.dates))
                for period in (self._period, self._period.before)
            )
            totals = [each.envelope["meta"]["total"] for each in (now, before)]
            section.figures.append(self._compared(("Activity", count.label), Source(COUNT), *totals))
            if count.noun and (newest := _main_rows(now)[:_NEWEST]):
                title, day = count.arguments["columns"]
                heading = f"{'Newest' if totals[0] > len(newest) else 'New'} {count.noun}s"
                section.blocks.append(_listing(newest, **{title: heading, day: "Date"}))
                section.in_brief = f"{counted(totals[0], f'new {count.noun}')}."
        if section.figures:
            section.blocks.insert(0, Table("", section.figures))

    def _changes(self, section: Section) -> None:
        if "site_changes" not in self._tools:
            return
        dates = self._period.between("date_from", "date_to")
        outcome = self._ask("site_changes", dates | {"limit": _MOST_CHANGES})
        layout = layout_of(outcome)
        since = date.fromisoformat(told[:10]) if (told := layout.data.get("watching_since")) else None
        if since is None or since > self._period.last:
            section.blocks.append(Remark("Changes were not yet being recorded in this period."))
            return
        if rows := layout.rows("changes"):
            total = max(rows[0].source.field.total or 0, len(rows))
            listed = _listing(rows, summary="Change", when="Seen")
            section.blocks.append(replace(listed, total=total, page_rows=LISTED_ROWS))
            section.files["changes"] = Table("", rows, total=total)
            section.in_brief = f"{counted(total, 'change')} to the site."
        elif since < self._period.first:
            section.blocks.append(Remark("No change was seen in this period."))
        else:
            section.blocks.append(Remark("No change was seen in the days that were recorded."))
        if any(warning["code"] == "ROLE_LIMITED" for warning in outcome.envelope["warnings"]):
            section.notes.append("This report does not cover changes to plugins, accounts or settings.")
        if since >= self._period.first:
            section.subtitle = f"Recorded since {spelled(since)}. Earlier changes are not known."

    def _health(self, section: Section) -> None:
        if "site_health" not in self._tools:
            return
        checks = layout_of(self._ask("site_health", {})).rows("checks")
        checks.sort(key=lambda check: _WORST_FIRST.index(check.values["status"]))
        section.subtitle = f"As checked on {spelled(self._today)}"
        section.blocks.append(_listing(checks, status="Status", summary="Finding"))
        found = Counter(check.values["status"] for check in checks)
        faults = [counted(found[status], status) for status in ("problem", "warning") if found[status]]
        faults += [f"{counted(found['unknown'], 'check')} without an answer"] * bool(found["unknown"])
        section.in_brief = f"Health: {', '.join(faults) or 'no fault found'}."

    def _compared(self, labels: tuple[str, str], kind: Source, *figures: float) -> Row:
        """`labels` are the first column's heading and the row's name."""
        now, before = (Decimal(str(figure)) for figure in figures)
        share = (
            (100 * (now - before) / abs(before)).quantize(Decimal("0.1"), ROUND_HALF_UP) if before else None
        )
        figure, (this, earlier) = kind.field(hidden=False, minor=False), self._period.labels
        fields = {"name": TEXT(labels[0]), "now": figure(this), "before": figure(earlier)}
        fields["change"] = figure("Change", change_of="now", minor=True)
        fields["percent"] = PERCENT("Change (%)", change_of="now")
        values = dict(zip(fields, (labels[1], now, before, now - before, share), strict=True))
        return Row(values, replace(kind, field=table(fields)))

    def _trend(self, row: Row) -> str:
        earlier = self._period.before.name if self._period.is_month else "the week before"
        if not (share := row.values["percent"]):
            return f"against {row.source.cell('before', row.values).text} in {earlier}"
        size = row.source.cell("percent", row.values).text.lstrip("+-")
        return f"{'up' if share > 0 else 'down'} {size} on {earlier}"


def spelled(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def layout_of(outcome: Outcome) -> Layout:
    return Layout(outcome.envelope, outcome.evidence[0].shape or Shape(), None)


def _main_rows(outcome: Outcome) -> list[Row]:
    layout = layout_of(outcome)
    return layout.rows(layout.tables()[0])


def _listing(rows: Sequence[Row], **labels: str) -> Table:
    """Only these columns, under these labels."""
    source = rows[0].source
    fields = {key: source.field.part(key)(label) for key, label in labels.items()}
    source = replace(source, field=table(fields))
    return Table(
        "", [Row({key: row.values[key] for key in labels}, source) for row in rows], page_rows=len(rows)
    )


def _by_currency(report: Layout) -> dict[str, JsonObject]:
    """Money is never added across currencies, even where the shop's Analytics does so."""
    each = {own["currency"]: own for own in report.data.get("by_currency") or ()}
    return each or {report.root.currency: report.data["totals"]}


def _tile(row: Row) -> Tile:
    now, before, share = (row.source.cell(key, row.values).text for key in ("now", "before", "percent"))
    tone = "success" if row.values["change"] > 0 else "error" if row.values["change"] else "neutral"
    return Tile(row.values["name"], now, "" if row.values["percent"] is None else share, tone, before)
