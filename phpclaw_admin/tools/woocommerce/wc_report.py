"""Sales for a period, as the shop's Analytics screen shows them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from phpclaw_admin.tools.base import Example, ToolContext, Window
from phpclaw_admin.tools.params import Arguments, Choice, Flag, Integer
from phpclaw_admin.tools.results import N_, Result, Shape
from phpclaw_admin.tools.sitetool import SCHEMA
from phpclaw_admin.tools.sorting import in_order
from phpclaw_admin.tools.woocommerce.base import ShopTool
from phpclaw_admin.tools.woocommerce.sales.calendar import SERIES
from phpclaw_admin.tools.woocommerce.sales.definitions import dated, report_fields
from phpclaw_admin.tools.woocommerce.sales.periods import MAX_DAYS, PERIODS
from phpclaw_admin.tools.woocommerce.sales.report import GROUPINGS, Report
from phpclaw_admin.tools.woocommerce.sales.selection import COMPARISONS, PERIOD_PARAMS


class WcReport(ShopTool):
    name = "wc_report"
    title = N_("Sales")
    rows_key = "groups"
    description = (
        "Sales totals and best sellers for a period, as WooCommerce Analytics shows them. "
        "It works out comparisons, breakdowns and percentages: quote them, never calculate."
    )
    params = (
        *PERIOD_PARAMS,
        Choice("group_by", values=tuple(GROUPINGS)),
        Flag("reconcile", "Explain why Analytics and the orders differ.", default=False),
        Integer("top_products", default=5, minimum=1, maximum=20),
        Integer(
            "limit",
            "Most groups.",
            default=50,
            minimum=1,
            maximum=500,
            error="INVALID_LIMIT",
            advertised=False,
        ),
        SCHEMA,
    )
    examples = (
        Example(
            "how did sales go this month?",
            {"period": "this_month"},
            also=(
                "how much did we sell this month?",
                "how much did we make this month?",
                "how much did we earn this month?",
                "what were our sales this month?",
                "total sales this month",
                "what was our revenue this month?",
                "what was our turnover this month?",
                "sales report for this month",
            ),
        ),
        Example(
            "compare last month with the month before", {"period": "last_month", "compare": "previous_period"}
        ),
        Example(
            "show sales by month this year",
            {"period": "this_year", "group_by": "month"},
            also=("monthly sales this year",),
        ),
        Example(
            "which products earned the most this year?",
            {"period": "this_year", "group_by": "product"},
            also=(
                "what were our best sellers this year?",
                "best selling products this year",
                "top products this year",
                "sales by product this year",
            ),
        ),
        Example(
            "why does Analytics not match last month's orders?", {"period": "last_month", "reconcile": True}
        ),
    )
    keywords = (
        "sales", "revenue", "turnover", "takings", "income", "earn", "money", "how much did we make", "sold",
        "best selling", "bestseller", "top products", "popular", "average order value", "aov", "refunds",
        "returns", "net", "gross", "report", "analytics", "trend", "growth", "compare", "versus", "quarter",
        "last month", "this year", "black friday", "tax collected", "by country", "payment method",
        "vat return", "reconcile", "mismatch", "how is the shop doing",
    )  # fmt: skip
    schema_facts = {
        "modes": ["schema", "report"],
        "periods": list(PERIODS),
        "comparisons": list(COMPARISONS),
        "groupings": list(GROUPINGS),
        "limits": {"maximum_range_days": MAX_DAYS, "default_top_products": 5, "maximum_top_products": 20},
    }

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        return Report(arguments, context).build()

    def is_pageable(self, arguments: Arguments) -> bool:
        return arguments["group_by"] not in (None, *SERIES) and not arguments["schema"]

    def pages(self, arguments: Arguments, context: ToolContext, window: Window) -> Iterator[Result]:
        result = Report(arguments, context, whole=True).build()
        rows, sort = result.data["groups"], window.sort
        if sort:
            rows = in_order(
                rows, lambda row: row.get(sort), window.descending, lambda row: row.get("currency", "")
            )
        result.data["groups"] = list(islice(rows, window.offset, window.offset + window.limit))
        yield result

    def shape_of(self, result: Result) -> Shape:
        shape = super().shape_of(result)
        return shape if shape.groundwork else replace(dated(shape, result), fields=report_fields(result))
