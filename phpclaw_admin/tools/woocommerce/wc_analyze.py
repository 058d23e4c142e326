"""Any sales measure, by anything, for any part of the shop's sales."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from phpclaw_admin.caller import READ_PERSONAL_DATA
from phpclaw_admin.tools.base import Example, ToolContext, Window
from phpclaw_admin.tools.params import Arguments, Choice, Integer, Text, TextList
from phpclaw_admin.tools.results import N_, JsonObject, Result, Shape
from phpclaw_admin.tools.sitetool import SCHEMA
from phpclaw_admin.tools.woocommerce.base import ShopTool
from phpclaw_admin.tools.woocommerce.sales.analysis import OTHER_NAMES, Analysis
from phpclaw_admin.tools.woocommerce.sales.definitions import analysis_fields, dated
from phpclaw_admin.tools.woocommerce.sales.dimensions import DIMENSIONS
from phpclaw_admin.tools.woocommerce.sales.figures import OFFERED
from phpclaw_admin.tools.woocommerce.sales.selection import DATE_BASIS, ID_NAMES, PERIOD_PARAMS, WHERE

_MOST_ROWS = 1000


@dataclass(frozen=True, kw_only=True)
class _Choices(TextList):
    each: Choice

    def schema(self) -> JsonObject:
        return {"type": "array", "items": self.each.schema()}

    def parse(self, value: Any) -> list[str] | None:
        return list(dict.fromkeys(map(self.each.parse, super().parse(value) or ()))) or None


def _of_this_year(prompt: str, *also: str, personal: bool = False, **arguments: Any) -> Example:
    requires = (READ_PERSONAL_DATA,) if personal else ()
    return Example(prompt, {"period": "this_year", **arguments}, requires, also=also)


class WcAnalyze(ShopTool):
    name = "wc_analyze"
    title = N_("Sales analysis")
    rows_key = "rows"
    description = (
        "Any sales measure by up to two dimensions, filtered by any: one product by month, refunds, coupons, "
        "traffic sources, profit. With compare, the largest changes come first. "
        "It works out totals, shares and changes: quote them, never calculate."
    )
    params = (
        _Choices("measures", each=Choice("Each measure", values=tuple(OFFERED), aliases=OTHER_NAMES)),
        _Choices("by", max_items=2, each=Choice("Each of by", values=tuple(DIMENSIONS), aliases=ID_NAMES)),
        WHERE,
        *PERIOD_PARAMS,
        DATE_BASIS,
        Text("order_by", "A column, such as net_revenue or 'change asc'."),
        Integer("limit", minimum=1, maximum=_MOST_ROWS, error="INVALID_LIMIT"),
        Integer("offset", default=0, minimum=0, error="INVALID_OFFSET"),
        SCHEMA,
    )
    examples = (
        Example(
            "why did sales change last month?",
            {
                "period": "last_month",
                "compare": "previous_period",
                "by": ["product"],
                "measures": ["net_revenue"],
            },
            also=(
                "why did sales fall last month?",
                "why did sales drop last month?",
                "why did sales rise last month?",
            ),
        ),
        _of_this_year(
            "which products were refunded most this year?",
            "what is our most refunded product this year?",
            "most returned products this year",
            by=["product"],
            measures=["refunds", "items_refunded", "refund_rate"],
        ),
        _of_this_year(
            "where did this year's orders come from?",
            "orders by source this year",
            "sales by traffic source this year",
            by=["source"],
            measures=["orders_count", "net_revenue"],
        ),
        _of_this_year(
            "what did each coupon bring in this year?",
            "sales by coupon this year",
            "which coupons brought new customers this year?",
            by=["coupon"],
            measures=["net_revenue", "orders_count", "new_customers", "coupons"],
        ),
        _of_this_year(
            "which day of the week sold best this year?",
            "sales by weekday this year",
            "what was our best weekday this year?",
            by=["weekday"],
            order_by="net_revenue",
        ),
        Example(
            "what were the best days of this quarter?",
            {"period": "this_quarter", "by": ["day"], "order_by": "net_revenue", "limit": 10},
            also=("what was the best day of this quarter?",),
        ),
        _of_this_year(
            "compare new and returning customers this year",
            "new vs returning customers this year",
            by=["customer_type"],
            measures=["net_revenue", "orders_count", "customers", "avg_order_value"],
        ),
        _of_this_year(
            "show sales by state this year", "sales by region this year", personal=True, by=["state"]
        ),
        _of_this_year(
            "how long did orders take to complete this year?",
            "days to complete by month this year",
            by=["month"],
            measures=["days_to_complete", "orders_count"],
        ),
        Example(
            "compare this month's daily sales with last month's",
            {"period": "this_month", "compare": "previous_period", "by": ["day"]},
            also=("how is this month going against last month?",),
        ),
        _of_this_year(
            "show a breakdown by category and month this year",
            "sales by category and month this year",
            by=["category", "month"],
            measures=["net_revenue"],
        ),
    )
    keywords = (
        "why did sales", "breakdown", "bought together", "bought with", "most refunded", "refund rate",
        "profit", "margin", "weekday", "best day", "hour", "by state", "variation", "source", "campaign",
        "utm", "device", "new customers", "returning", "by month", "days to complete",
    )  # fmt: skip
    schema_facts = {
        "modes": ["schema", "analysis"],
        "measures": {name: list(measure.grains) for name, measure in OFFERED.items()},
        "dimensions": {name: dimension.grain for name, dimension in DIMENSIONS.items()},
    }

    def read(self, arguments: Arguments, context: ToolContext) -> Result:
        return Analysis(arguments, context).build()

    def is_pageable(self, arguments: Arguments) -> bool:
        return bool(arguments["by"]) and not arguments["schema"]

    def pages(self, arguments: Arguments, context: ToolContext, window: Window) -> Iterator[Result]:
        return Analysis(arguments, context).pages(window)

    def shape_of(self, result: Result) -> Shape:
        shape = super().shape_of(result)
        return shape if shape.groundwork else replace(dated(shape, result), fields=analysis_fields(result))
