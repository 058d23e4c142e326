"""The parts of one site's week. Every figure is a tool's answer, so roles and deny lists hold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal

from phpclaw_admin.plurals import counted
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.tools.results import JsonObject, ToolError
from phpclaw_admin.tools.toolbox import Toolbox
from phpclaw_admin.tools.woocommerce.sales.figures import percent

_LISTED = 5
_COMPARED = ("This week", "Week before", "Change")
_SALES = {
    "net_revenue": "Net sales",
    "total_sales": "Total sales",
    "orders_count": "Orders",
    "num_items_sold": "Items sold",
    "avg_order_value": "Average order",
    "refunds": "Refunds",
}
_SALES_COUNTS = ("orders_count", "num_items_sold")
_SALES_WARNINGS = ("ANALYTICS_BEHIND", "ANALYTICS_UNAVAILABLE")
_STATUSES = {"problem": "Problem", "warning": "Warning", "unknown": "Unknown", "ok": "OK"}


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


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    #: All columns but the first hold figures.
    is_numeric: bool = True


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
    #: The heading, the key of the rows and their date column, to list the newest.
    listing: tuple[str, str, str] | None = None


_WP_DATES = ("date_after", "date_before")
_COUNTS = (
    _Count(
        "Posts published",
        "wp_query",
        _WP_DATES,
        {"columns": ["title", "date"]},
        ("New posts", "posts", "date"),
    ),
    _Count("Pages published", "wp_query", _WP_DATES, {"post_type": "page", "columns": ["id"]}),
    _Count("Approved comments", "wp_comments", _WP_DATES, {"status": "approve", "columns": ["id"]}),
    _Count("New accounts", "wp_users", _WP_DATES, {"columns": ["id"]}),
    _Count(
        "Articles created and published",
        "joomla_articles",
        ("created_after", "created_before"),
        {"columns": ["title", "created"], "order_by": "created"},
        ("New articles", "articles", "created"),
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

    def _ask(self, tool: str, arguments: JsonObject) -> JsonObject:
        outcome = self._toolbox.run(tool, arguments)
        if outcome.error_code is None:
            return outcome.envelope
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
        now, before = map(_by_currency, reports)
        for currency in now | before:
            rows = [
                _compared(
                    label,
                    *(Decimal(str(week.get(currency, {}).get(name, 0))) for week in (now, before)),
                    is_money=name not in _SALES_COUNTS,
                )
                for name, label in _SALES.items()
            ]
            section.tables.append(Table((f"In {currency}", *_COMPARED), rows))
            _, net, _, change = rows[0]
            section.in_brief += f"Net sales {net} {currency}, change {change}. "
        if best := reports[0]["data"]["top_products"]:
            sold = [(product["name"], f"{product['quantity_sold']:,}") for product in best]
            section.tables.append(Table(("Best sellers", "Sold"), sold))
        for name, report in zip(_COMPARED, reports, strict=False):
            shown = (warning for warning in report["warnings"] if warning["code"] in _SALES_WARNINGS)
            section.notes += [f"{name}: {warning['message']}" for warning in shown]

    def _content(self, section: Section) -> None:
        rows = []
        for count in (count for count in _COUNTS if count.tool in self._tools):
            now, before = (
                self._ask(count.tool, count.arguments | week.between(*count.dates))
                for week in (self._week, self._week.before)
            )
            rows.append(
                _compared(count.label, Decimal(now["meta"]["total"]), Decimal(before["meta"]["total"]))
            )
            if count.listing and now["meta"]["total"]:
                heading, key, dated = count.listing
                newest = [(row["title"], row[dated][:10]) for row in now["data"][key][:_LISTED]]
                section.tables.append(Table((heading, "Date"), newest))
        if rows:
            section.tables.insert(0, Table(("Activity", *_COMPARED), rows))

    def _health(self, section: Section) -> None:
        if "site_health" not in self._tools:
            return
        checks = self._ask("site_health", {})["data"]["checks"]
        worst_first = sorted(checks, key=lambda check: list(_STATUSES).index(check["status"]))
        rows = [(_STATUSES[check["status"]], check["summary"]) for check in worst_first]
        section.tables.append(Table(("Status", "As of now"), rows, is_numeric=False))
        found = Counter(check["status"] for check in checks)
        faults = [counted(found[status], status) for status in ("problem", "warning") if found[status]]
        section.in_brief = f"Health: {', '.join(faults) or 'no fault found'}."


def _by_currency(report: JsonObject) -> dict[str, JsonObject]:
    """Money is never added across currencies, even where the shop's Analytics does so."""
    each = report["data"].get("by_currency")
    return (
        {own["currency"]: own for own in each}
        if each
        else {report["meta"]["currency"]: report["data"]["totals"]}
    )


def _compared(label: str, now: Decimal, before: Decimal, *, is_money: bool = False) -> tuple[str, ...]:
    places = max(2, *(-int(value.as_tuple().exponent) for value in (now, before))) if is_money else 0
    change = f"{now - before:+,.{places}f}" if now != before else "none"
    if share := percent(now - before, before):
        change += f" ({share:+,}%)"
    return label, f"{now:,.{places}f}", f"{before:,.{places}f}", change
