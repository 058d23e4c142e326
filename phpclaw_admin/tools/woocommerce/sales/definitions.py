"""What each figure of a sales result is, and its rules in the words that its card shows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from phpclaw_admin.tools import results as r
from phpclaw_admin.tools.results import (
    COUNT,
    HIDDEN,
    MONEY,
    N_,
    PERCENT,
    Field,
    Fields,
    Result,
    Shape,
    group,
    table,
)
from phpclaw_admin.tools.woocommerce.sales.calendar import SERIES
from phpclaw_admin.tools.woocommerce.sales.dimensions import DIMENSIONS
from phpclaw_admin.tools.woocommerce.sales.figures import MEASURES, TEN
from phpclaw_admin.tools.woocommerce.sales.query import Query
from phpclaw_admin.tools.woocommerce.sales.selection import DATED
from phpclaw_admin.tools.woocommerce.shop import Shop

_BASES = {
    "date_paid": N_("by date paid"),
    "date_created": N_("by date placed"),
    "date_completed": N_("by date completed"),
}
_HEADLINE = ("net_revenue", "total_sales", "orders_count", "avg_order_value")
_SUPPORTING = ("gross_sales", "refunds", "coupons", "taxes", "shipping", "num_items_sold")
_FIGURES = {name: TEN[name].field(minor=name in _SUPPORTING) for name in (*_HEADLINE, *_SUPPORTING)}
_NET, _ITEMS = _FIGURES["net_revenue"], r.QUANTITY(N_("Items sold"))
_COST = (
    "Cost is what each line cost when it was sold, less returns. Profit is the net sales of products less "
    "that cost, and margin is profit as a share of them. Sales without a cost are left out of all three."
)
_MEANINGS = {
    "items_refunded": "Items refunded count on the day of the refund.",
    "refund_rate": "The refund rate is the net sales refunded in the period, as a share of those made in it.",
    "customers": "Customers are the different people who ordered. Guests are told apart by email address.",
    "new_customers": "A new customer is one whose first counted order is among these.",
    "days_to_complete": "Days to complete is the average from placed to completed, of completed orders.",
    "cost_coverage": _COST,
    "customer_type": "A customer is new on their first counted order, then returning. As in Analytics, "
    "refunds are in neither, so these sales are before refunds.",
    "category": "A category holds its subcategories, as the products are filed now.",
    "coupon": "A coupon's figures are those of the orders that used it, but Coupons is its own discount.",
    "country": "The country is the billing address's.",
    "state": "The state is the billing address's.",
    "source": "The source is WooCommerce's: typein is a direct visit, organic a search engine, referral a "
    "link, utm a tagged link, and admin an order entered by staff. Unknown was not recorded.",
    "shipping_method": "An order with several shipping methods counts under its first.",
    "bought_with": "Only orders that hold the product they were bought with count.",
}


def dated(shape: Shape, result: Result) -> Shape:
    meta, earlier = result.meta, result.data.get("comparison")
    period, basis = (meta["date_from"], meta["date_to"]), _BASES[meta["date_basis"]]
    compared = (earlier["date_from"], earlier["date_to"]) if earlier else None
    return replace(shape, period=period, compared=compared, basis=basis)


def compared_columns(measures: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Each column that a comparison adds to a row, with its measure and its part of `change_of`."""
    first = {part: (measures[0], part) for part in ("previous", "change", "change_percent")}
    return first | {
        f"{name}_{part}": (name, part) for name in measures[1:] for part in ("previous", "change")
    }


def _comparison(figures: Fields) -> Field:
    parts = {
        "totals": group(figures, before_of="totals"),
        "change": group(figures, change_of="totals"),
        "change_percent": group({}, each=PERCENT, change_of="totals"),
    }
    return group(parts, each=HIDDEN)


def _changes(measure: str, field: Field) -> dict[str, Field]:
    return {
        "share_percent": PERCENT(N_("Share"), share_of=measure),
        "previous": field(N_("Before"), before_of=measure),
        "change": field(N_("Change"), change_of=measure),
        "change_percent": PERCENT(N_("Change (%)"), change_of=measure),
    }


def analysis_fields(result: Result) -> Fields:
    meta = result.meta
    by, measures = meta["by"], meta["measures"]
    figures = {name: MEASURES[name].field for name in measures}
    columns = {"currency": r.CURRENCY, **figures, **_changes(measures[0], figures[measures[0]])}
    for name in measures[1:]:
        label = figures[name].label
        columns[f"{name}_previous"] = figures[name](f"{label}, before", before_of=name, hidden=True)
        columns[f"{name}_change"] = figures[name](f"{label}, change", change_of=name, hidden=True)
    ids = dict.fromkeys(
        ("product_id", "variation_id", "category_id", "tax_rate_id", "customer_id"), r.ID(hidden=True)
    )
    names = {name: DIMENSIONS[name].field for name in ("country", *by)} | ids | {"email": r.EMAIL(minor=True)}
    paths = {f"where.{name}": DIMENSIONS[name].identity or name for name in by}
    opens = {
        "tool": "wc_get_orders",
        "arguments": {name: meta[name] for name in ("date_from", "date_to", "where")}
        | {"date_basis": DATED[meta["date_basis"]]},
        "row": paths | ({"where.currency": "currency"} if "by_currency" in result.data else {}),
    }
    filters = {name: r.TEXT(DIMENSIONS[name].field.label) for name in meta["where"] if name in DIMENSIONS}
    rows = table(
        names | columns,
        by=" ".join(by),
        measure=measures[0],
        total=meta["total"],
        totals="totals",
        each=HIDDEN,
    )
    return {
        "totals": group(figures),
        "comparison": _comparison(figures),
        "where": group(filters | {"bought_with": r.TEXT(N_("Bought with"))}, N_("Only")),
        "by_currency": table(columns, N_("By currency"), by="currency"),
        "rows": rows(opens=opens) if by else HIDDEN,
        "remainder": table(
            {"label": r.TEXT(N_("Part")), **columns}, N_("The rest of the totals"), by="label"
        ),
    }


def report_fields(result: Result) -> Fields:
    data, by, measure = result.data, result.meta.get("group_by", ""), result.meta.get("group_measure", "")
    crowding = ["gross_sales", "coupons", "taxes", "shipping"]
    crowding += ["refunds", "total_sales", "avg_order_value"] if "comparison" in data else []
    columns = {
        **{name: field(hidden=name in crowding) for name, field in _FIGURES.items()},
        **dict.fromkeys(("amount", "total_tax", "order_tax", "shipping_tax"), MONEY),
        **_changes(measure, MONEY),
        "label": DIMENSIONS[by].field if by else r.TEXT,
        "items_sold": _ITEMS,
        "currency": r.CURRENCY(hidden=True),
    }
    plain = group({"orders_count": _FIGURES["orders_count"], "items": _ITEMS}, each=MONEY, hidden=True)
    bridge = {
        "from_orders": MONEY(N_("Net sales from the orders")),
        "differences": MONEY(N_("Differences")),
        "analytics": MONEY(N_("Net sales in Analytics")),
    }
    why = {
        "reason": HIDDEN,
        "order_ids": r.ID(N_("Order IDs")),
        "order_count": COUNT(N_("Orders")),
        "amount": _NET,
        "total_sales": _FIGURES["total_sales"],
    }
    gap = {
        "groups": MONEY(N_("Sum of the rows")),
        "totals": MONEY(N_("In the totals")),
        "difference": MONEY(N_("Difference")),
    }
    sellers = {"product_id": r.ID(hidden=True), "quantity_sold": _ITEMS}
    has_more = "groups" in data or "reconciliation" in data
    return {
        "totals": group({name: field(hidden=has_more and field.minor) for name, field in _FIGURES.items()}),
        "comparison": _comparison(_FIGURES),
        "by_currency": table(
            {"currency": r.CURRENCY, **_FIGURES, "from_orders": plain}, N_("By currency"), by="currency"
        ),
        "reconciliation": group(bridge, N_("From the orders to Analytics"), each=HIDDEN),
        "differences": table(why, N_("Why they differ"), by="explanation"),
        "groups": table(
            columns,
            by="label",
            measure=measure,
            total=result.meta.get("groups_total"),
            totals="totals",
            each=HIDDEN,
        ),
        "groups_against_totals": group(gap, N_("The rows against the totals"), each=HIDDEN),
        "top_products": table(
            sellers, N_("Best sellers, by items sold"), by="name", measure="quantity_sold", hidden=has_more
        ),
        "from_orders": plain,
        "total_revenue": _FIGURES["total_sales"](hidden=True),
        "order_count": _FIGURES["orders_count"](hidden=True),
        "avg_order_value": _FIGURES["avg_order_value"](hidden=True),
        "unique_products": COUNT(N_("Products"), hidden=True),
    }


def _rules(shop: Shop, date_basis: str, measures: Sequence[str], by: Sequence[str]) -> list[str]:
    left_out = ", ".join(status for status in shop.excluded_statuses if status != "auto-draft")
    when = "before" if shop.version >= (10, 2) else "after"
    net = "Net sales are after coupons and refunds, without tax and shipping."
    meanings = {
        "net_revenue": f"{net} Total sales include both." if "total_sales" in measures else net,
        "refunds": f"Refunds {'include' if shop.splits_full_refunds else 'leave out'} tax and shipping.",
        "gross_sales": "Gross sales are before coupons and refunds.",
        "avg_order_value": f"The average order is net sales {when} refunds, divided by orders.",
    }
    return [
        f"As in WooCommerce Analytics, an order counts on the day it was {DATED[date_basis]} and a "
        f"refund on the day it was issued, in the site's time zone ({shop.db.profile.timezone_name}).",
        f"Statuses left out: {left_out}.",
        *(meaning for name, meaning in meanings.items() if name in measures),
        *(
            f"The first and last {unit} hold only the days inside the range."
            for unit in by
            if unit in SERIES and unit != "day"
        ),
    ]


def analysis_definitions(shop: Shop, query: Query, reasons: Mapping[str, str]) -> list[str]:
    definitions = _rules(shop, query.date_basis, query.measures, query.by)
    if query.date_basis != "date_created":
        definitions.append(f"An order that is not {DATED[query.date_basis]} yet does not count.")
    if query.grain == "lines":
        definitions.append("A product's figures are those of its own lines, without fees, tax and shipping.")
    definitions += [
        text for name, text in _MEANINGS.items() if name in (*query.measures, *query.by, *query.where)
    ]
    for why in dict.fromkeys(reasons.values()):
        labels = ", ".join(MEASURES[name].field.label for name in reasons if reasons[name] == why)
        definitions.append(f"The rows do not add up for: {labels}. {why}")
    return definitions


def report_definitions(shop: Shop, grouping: str | None, tax_basis: str) -> list[str]:
    definitions = _rules(shop, shop.date_basis, list(TEN), [grouping or ""])
    definitions.append(
        "Products, categories and coupons count on the day the order was placed, less returns."
    )
    if grouping == "tax_rate":
        definitions.append(f"Tax rates count on the day the order was {DATED[tax_basis]}, less refunds.")
    if grouping == "category":
        definitions.append(
            "A product counts in each of its categories, so they may add up to more than the total."
        )
    return definitions
