"""Tax rates and the shop's tax settings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, func, select

from phpclaw_admin.tools import results as types
from phpclaw_admin.tools.base import Example, ToolContext
from phpclaw_admin.tools.listing import PAGING, Column, Filter, Page, Query
from phpclaw_admin.tools.params import Arguments, Text
from phpclaw_admin.tools.results import N_, JsonObject, Result, ToolError, breakdown
from phpclaw_admin.tools.tabletool import TableTool, count_by, count_rows
from phpclaw_admin.tools.woocommerce.base import ShopTool
from phpclaw_admin.tools.woocommerce.order_store import Condition, Expression
from phpclaw_admin.tools.woocommerce.tables import tax_classes, tax_locations, tax_rates
from phpclaw_admin.tools.wordpress.stored import option

rate = tax_rates.c

_MOST_COUNTRIES = 50


@dataclass(frozen=True, kw_only=True)
class _Country(Text):
    def parse(self, value: Any) -> str | None:
        code = (super().parse(value) or "").upper()
        if code and not re.fullmatch("[A-Z]{2}", code):
            raise self.refuse("a two-letter code such as GB or US")
        return "GB" if code == "UK" else code or None


@dataclass(frozen=True, kw_only=True)
class _Slug(Text):
    def parse(self, value: Any) -> str | None:
        text = super().parse(value)
        return text and re.sub(r"[^\w%]+", "-", text.lower()).strip("-")


def _classes(context: ToolContext) -> list[str]:
    rows = context.db.rows(select(tax_classes.c.slug).order_by(tax_classes.c.name))
    return ["standard", *(row["slug"] for row in rows)]


def _in_class(slug: str, context: ToolContext) -> Condition:
    if slug not in (known := _classes(context)):
        raise ToolError(
            "UNKNOWN_TAX_CLASS", f"tax_class must be one of {', '.join(known)}.", valid_tax_classes=known
        )
    return rate.tax_rate_class == ("" if slug == "standard" else slug)


def _location_count(kind: str) -> Expression:
    place = tax_locations.c
    return (
        select(func.count())
        .where(place.tax_rate_id == rate.tax_rate_id, place.location_type == kind)
        .scalar_subquery()
    )


def _is_enabled(context: ToolContext) -> bool:
    return option(context.db, "woocommerce_calc_taxes") == "yes"


class WcTax(ShopTool, TableTool):
    name = "wc_tax"
    description = "List tax rates, or with aggregate the tax settings. For tax collected use wc_report."
    rows_key = "rates"
    title = N_("Tax rates")
    default_limit = 25
    maximum_limit = 100
    columns = (
        Column("id", rate.tax_rate_id, type=types.ID, default=True),
        Column("class", rate.tax_rate_class, lambda slug: slug or "standard", type=types.TEXT, default=True),
        Column("country", rate.tax_rate_country, lambda code: code or "*", type=types.TEXT, default=True),
        Column("state", rate.tax_rate_state, lambda code: code or "*", type=types.TEXT, default=True),
        Column("rate", rate.tax_rate, lambda percent: f"{percent}%", type=types.PERCENT, default=True),
        Column("name", rate.tax_rate_name, type=types.TEXT, default=True),
        Column("priority", rate.tax_rate_priority, type=types.ID, default=True),
        Column("compound", rate.tax_rate_compound, bool, type=types.FLAG),
        Column("shipping", rate.tax_rate_shipping, bool, type=types.FLAG),
        Column("order", rate.tax_rate_order, type=types.ID),
        Column("postcode_count", _location_count("postcode"), type=types.COUNT(N_("Postcodes")), costly=True),
        Column("city_count", _location_count("city"), type=types.COUNT(N_("Cities")), costly=True),
    )
    fields = {
        **dict.fromkeys(("tax_enabled", "prices_include_tax"), types.FLAG),
        **dict.fromkeys(("total_rates", "total_rate_locations"), types.COUNT),
        "display_in_shop": types.STATE,
        "tax_classes": types.TEXT,
        "rates_by_country": breakdown(types.TEXT),
    }
    filters = (
        Filter(
            _Country("country", "Two letters, such as GB.", error="INVALID_COUNTRY"),
            lambda code, context: rate.tax_rate_country == code,
        ),
        Filter(_Slug("tax_class", "Such as standard."), _in_class),
    )
    aggregate_ignores = PAGING
    examples = (
        Example("what tax rates do we charge in the UK?", {"country": "GB"}),
        Example("how is tax set up?", {"aggregate": True}),
    )
    keywords = (
        "tax", "tax rate", "vat", "gst", "hst", "sales tax", "tax class", "prices include tax", "zero rated"
    )  # fmt: skip
    definitions = ("A rate whose country or state is * applies in all of them.",)

    def describe(self, arguments: Arguments, context: ToolContext) -> JsonObject:
        return super().describe(arguments, context) | {"tax_classes": _classes(context)}

    def source(self, arguments: Arguments, context: ToolContext) -> Select[Any]:
        return select(rate.tax_rate_id)

    def ordering(self, arguments: Arguments, context: ToolContext) -> Sequence[Expression]:
        return rate.tax_rate_priority, rate.tax_rate_id

    def fetch(self, query: Query, context: ToolContext) -> Page:
        page = super().fetch(query, context)
        filters = {name: query.arguments[name] for name in ("tax_class", "country")}
        page.meta = {"tax_enabled": _is_enabled(context), "filters": filters}
        everywhere = select(rate.tax_rate_id).where(rate.tax_rate_country == "")
        if filters["country"] and count_rows(everywhere, context):
            message = "Rates for every country (*) apply there too. Leave country out to see them."
            page.warnings.append({"code": "RATES_FOR_ALL_COUNTRIES", "message": message})
        return page

    def aggregate(self, arguments: Arguments, context: ToolContext) -> Result:
        db = context.db
        by_country = count_by(select(rate.tax_rate_id), rate.tax_rate_country, context)
        busiest = sorted(by_country, key=lambda code: (-by_country[code], code))[:_MOST_COUNTRIES]
        return Result(
            {
                "tax_enabled": _is_enabled(context),
                "prices_include_tax": option(db, "woocommerce_prices_include_tax") == "yes",
                "display_in_shop": option(db, "woocommerce_tax_display_shop") or "excl",
                "tax_classes": _classes(context),
                "total_rates": sum(by_country.values()),
                "total_rate_locations": count_rows(select(tax_locations), context),
                "rates_by_country": {code or "*": by_country[code] for code in busiest},
            }
        )
