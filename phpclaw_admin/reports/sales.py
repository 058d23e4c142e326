"""The card of a sales report: headline figures, their change, a chart, and the bridge to the orders."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import partial

from babel.dates import format_interval
from flask_babel import get_locale, gettext

from phpclaw_admin.reports.blocks import Block, Chart, Tile, Tiles
from phpclaw_admin.reports.cells import Source, money, percentage
from phpclaw_admin.reports.charts import Series, bar_chart, column_chart
from phpclaw_admin.reports.layout import MOST_BARS, MOST_COLUMNS, period_labels
from phpclaw_admin.reports.tables import Row, Table
from phpclaw_admin.reports.words import label_of
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.tools.woocommerce.sales.groups import SERIES

HEADLINE = ("net_revenue", "total_sales", "orders_count", "avg_order_value")
SUPPORTING = ("gross_sales", "refunds", "coupons", "taxes", "shipping", "num_items_sold")
#: In a group's row these repeat its label, or crowd out the figures that matter.
GROUP_DETAILS = (
    *("name", "code", "country", "payment_method", "product_id", "category_id", "coupon_id"),
    *("date_from", "date_to", "gross_sales", "coupons", "taxes", "shipping", "currency"),
)
#: A comparison needs their room.
_LESSER_FIGURES = ("refunds", "total_sales", "avg_order_value")


def lay_out_sales(data: JsonObject, source: Source) -> Iterator[Block]:
    yield Tiles("", [_tile(key, data, source) for key in HEADLINE])
    if "groups" not in data and "reconciliation" not in data:
        yield Tiles("", [_tile(key, data, source) for key in SUPPORTING], minor=True)
    if currencies := data.get("by_currency"):
        rows = [Row(record, source) for record in currencies]
        yield Table(gettext("By currency"), rows, hidden=["from_orders"])
    if "reconciliation" in data:
        yield from _bridge(data, source)
    if data.get("groups"):
        yield from _groups(data["groups"], source)
    elif data["top_products"] and "reconciliation" not in data:
        names, sold = ([item[key] for item in data["top_products"]] for key in ("name", "quantity_sold"))
        yield Chart(bar_chart(gettext("Best sellers, by items sold"), names, sold))


def period_of(holder: JsonObject) -> str:
    """The span between `date_from` and `date_to`, or nothing if there is none."""
    try:
        first, last = (date.fromisoformat(holder[key]) for key in ("date_from", "date_to"))
    except (KeyError, TypeError, ValueError):
        return ""
    return format_interval(first, last, "yMMMd", locale=get_locale())


def _tile(key: str, data: JsonObject, source: Source) -> Tile:
    value = source.cell(key, data["totals"]).text
    if not (comparison := data.get("comparison")):
        return Tile(label_of(key), value)
    change, relative = comparison["change"][key], comparison["change_percent"][key]
    is_better = change < 0 if key == "refunds" else change > 0
    tone = (
        "neutral"
        if not change or key in ("coupons", "taxes", "shipping")
        else "success"
        if is_better
        else "error"
    )
    shown = "" if relative is None else percentage(Decimal(str(relative)), signed=True)
    return Tile(label_of(key), value, shown, tone, source.cell(key, comparison["totals"]).text)


def _groups(groups: list[JsonObject], source: Source) -> Iterator[Block]:
    grouping, measure = source.meta["group_by"], source.meta["group_measure"]
    # Amounts in different currencies share no scale, so each has a chart of its own.
    currencies = list(dict.fromkeys(group.get("currency") for group in groups))
    for currency in currencies:
        own = [group for group in groups if group.get("currency") == currency]
        title = f"{label_of(measure)} ({currency})" if currency else label_of(measure)
        show = partial(money, currency=currency or source.meta["currency"])
        labels, values = [group["label"] for group in own], [group[measure] for group in own]
        if grouping not in SERIES:
            yield Chart(bar_chart(title, labels[:MOST_BARS], values[:MOST_BARS], show))
        elif 1 < len(own) <= MOST_COLUMNS:
            series = [Series(gettext("This period"), values)]
            if "previous" in own[0]:
                series.append(Series(label_of("previous"), [group["previous"] for group in own]))
            yield Chart(column_chart(title, period_labels(labels), series, show))
    total = source.meta["groups_total"]
    rows = [Row(group, source) for group in groups]
    more, headings = total if total > len(rows) else None, {"label": label_of(grouping)}
    hidden = (*GROUP_DETAILS, *(_LESSER_FIGURES if "previous" in groups[0] else ()))
    yield Table("", rows, more, hidden, headings, page_rows=12 if grouping == "month" else 10)


def _bridge(data: JsonObject, source: Source) -> Iterator[Block]:
    labels = {
        "from_orders": gettext("Net sales from the orders"),
        "differences": gettext("Differences"),
        "analytics": gettext("Net sales in Analytics"),
    }
    tiles = [Tile(label, source.cell(key, data["reconciliation"]).text) for key, label in labels.items()]
    yield Tiles(gettext("From the orders to Analytics"), tiles, minor=True)
    if rows := [Row(difference, source) for difference in data["differences"]]:
        yield Table(
            gettext("Why they differ"), rows, hidden=["reason"], labels={"amount": label_of("net_revenue")}
        )
