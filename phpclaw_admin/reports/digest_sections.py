"""The parts of one site's week. Every figure is a tool's answer, so roles and deny lists hold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal

from phpclaw_admin.plurals import counted
from phpclaw_admin.reports.cells import Source
from phpclaw_admin.reports.layout import Layout
from phpclaw_admin.reports.tables import Row, Table
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.tools.results import COUNT, PERCENT, TEXT, JsonObject, Outcome, Shape, ToolError, table
from phpclaw_admin.tools.toolbox import Toolbox

_LISTED = 5
_WEEKS = ("This week", "Week before")
_SALES = ("net_revenue", "total_sales", "orders_count", "num_items_sold", "avg_order_value", "refunds")
_SALES_WARNINGS = ("ANALYTICS_BEHIND", "ANALYTICS_UNAVAILABLE")
_WORST_FIRST = ("problem", "warning", "unknown", "ok")


@dataclass(frozen=True)
class Week:
    last: date

    @property
    def first(self) -> date:
        return self.last - timedelta(days=6)

    @property
    def before(self) -> "Week":
        return Week(self.last - timedelta(days=7))

    def between(self, start: str, end: str) -> JsonObject:
        """As a tool's two arguments of those names."""
        return {start: f"{self.first} 00:00:00", end: f"{self.last} 23:59:59"}


@dataclass
class Section:
    title: str
    tables: list[Table] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failed: bool = False
    #: For the overview of several sites.
    in_brief: str = ""


@dataclass(frozen=True)
class _Count:
    label: str
    tool: str
    dates: tuple[str, str]
    arguments: JsonObject = field(default_factory=dict)
    #: The heading under which the newest are listed, with the columns that were asked for.
    listing: str = ""


_WP_DATES = ("date_after", "date_before")
_COUNTS = (
    _Count(
        "Posts published",
        "wp_query",
        _WP_DATES,
        {"columns": ["title", "date"]},
        "New posts",
    ),
    _Count("Pages published", "wp_query", _WP_DATES, {"post_type": "page", "columns": ["id"]}),
    _Count("Approved comments", "wp_comments", _WP_DATES, {"status": "approve", "columns": ["id"]}),
    _Count("New accounts", "wp_users", _WP_DATES, {"columns": ["id"]}),
    _Count(
        "Articles created and published",
        "joomla_articles",
        ("created_after", "created_before"),
        {"columns": ["title", "created"], "order_by": "created"},
        "New articles",
    ),
    _Count("New accounts", "joomla_users", ("registered_after", "registered_before"), {"columns": ["id"]}),
)


class SiteWeek:
    def __init__(self, toolbox: Toolbox, week: Week) -> None:
        self._toolbox, self._week = toolbox, week
        self._tools = {tool.name for tool in toolbox.available()}

    def sections(self) -> Iterator[Section]:
        """Those that the caller has tools for. Raise `SiteUnavailableError` if the site stops answering."""
        for title, fill in (("Sales", self._sales), ("Content", self._content), ("Health", self._health)):
            section = Section(title)
            try:
                fill(section)
            except ToolError as error:
                section = Section(title, notes=[f"This could not be read: {error}"], failed=True)
                section.in_brief = f"{title} could not be read."
            if section.tables or section.notes:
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
            self._ask("wc_report", week.between("date_from", "date_to"))
            for week in (self._week, self._week.before)
        ]
        now, before = (_by_currency(_layout(report)) for report in reports)
        layout = _layout(reports[0])
        totals = layout.root.within("totals", layout.data)
        for currency in now | before:
            rows = [
                _compared(
                    (f"In {currency}", totals.label(key)),
                    Source(totals.field.part(key), currency),
                    *(week.get(currency, {}).get(key, 0) for week in (now, before)),
                )
                for key in _SALES
            ]
            section.tables.append(Table("", rows))
            _, net, _, change, _ = next(section.tables[-1].shown())[1]
            section.in_brief += f"Net sales {net.text}, change {change.text}. "
        if best := layout.rows("top_products"):
            section.tables.append(_listing(best, name="Best sellers", quantity_sold="Sold"))
        for name, report in zip(_WEEKS, reports, strict=True):
            shown = (warning for warning in report.envelope["warnings"] if warning["code"] in _SALES_WARNINGS)
            section.notes += [f"{name}: {warning['message']}" for warning in shown]

    def _content(self, section: Section) -> None:
        rows = []
        for count in (count for count in _COUNTS if count.tool in self._tools):
            now, before = (
                self._ask(count.tool, count.arguments | week.between(*count.dates))
                for week in (self._week, self._week.before)
            )
            totals = (week.envelope["meta"]["total"] for week in (now, before))
            rows.append(_compared(("Activity", count.label), Source(COUNT), *totals))
            if count.listing and (newest := _main_rows(now)[:_LISTED]):
                title, day = count.arguments["columns"]
                section.tables.append(_listing(newest, **{title: count.listing, day: "Date"}))
        if rows:
            section.tables.insert(0, Table("", rows))

    def _health(self, section: Section) -> None:
        if "site_health" not in self._tools:
            return
        checks = _main_rows(self._ask("site_health", {}))
        checks.sort(key=lambda check: _WORST_FIRST.index(check.values["status"]))
        section.tables.append(_listing(checks, status="Status", summary="As of now"))
        found = Counter(check.values["status"] for check in checks)
        faults = [counted(found[status], status) for status in ("problem", "warning") if found[status]]
        section.in_brief = f"Health: {', '.join(faults) or 'no fault found'}."


def _layout(outcome: Outcome) -> Layout:
    return Layout(outcome.envelope, outcome.evidence[0].shape or Shape(), None)


def _main_rows(outcome: Outcome) -> list[Row]:
    layout = _layout(outcome)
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


def _compared(labels: tuple[str, str], kind: Source, *figures: float) -> Row:
    """`labels` are the first column's heading and the row's name."""
    now, before = (Decimal(str(figure)) for figure in figures)
    share = (100 * (now - before) / abs(before)).quantize(Decimal("0.1"), ROUND_HALF_UP) if before else None
    figure = kind.field(hidden=False)
    fields = {"name": TEXT(labels[0]), "now": figure(_WEEKS[0]), "before": figure(_WEEKS[1])}
    fields |= {"change": figure("Change", change_of="now"), "percent": PERCENT("Change (%)", change_of="now")}
    values = dict(zip(fields, (labels[1], now, before, now - before, share), strict=True))
    return Row(values, replace(kind, field=table(fields)))
