"""What each figure of a sales report is, and its rules in the words that its card shows."""

from phpclaw_admin.tools import results as r
from phpclaw_admin.tools.results import COUNT, HIDDEN, MONEY, N_, PERCENT, Fields, Result, group, table
from phpclaw_admin.tools.woocommerce.sales.groups import SERIES
from phpclaw_admin.tools.woocommerce.shop import Shop

BASES = {
    "date_paid": N_("by date paid"),
    "date_created": N_("by date placed"),
    "date_completed": N_("by date completed"),
}
FIGURES = {
    "net_revenue": MONEY(N_("Net sales"), good="up"),
    "total_sales": MONEY(N_("Total sales"), good="up"),
    "orders_count": COUNT(N_("Orders"), good="up"),
    "avg_order_value": MONEY(N_("Average order"), good="up"),
    "gross_sales": MONEY(N_("Gross sales"), good="up", minor=True),
    "refunds": MONEY(N_("Refunds"), good="down", minor=True),
    "coupons": MONEY(N_("Coupons"), minor=True),
    "taxes": MONEY(N_("Taxes"), minor=True),
    "shipping": MONEY(N_("Shipping"), minor=True),
    "num_items_sold": r.QUANTITY(N_("Items sold"), good="up", minor=True),
}
_NET, _ITEMS = FIGURES["net_revenue"], r.QUANTITY(N_("Items sold"))


def report_fields(result: Result) -> Fields:
    data, by, measure = result.data, result.meta.get("group_by", ""), result.meta.get("group_measure", "")
    crowding = "gross_sales coupons taxes shipping" + (
        " refunds total_sales avg_order_value" if "comparison" in data else ""
    )
    columns = {
        **{name: field(hidden=name in crowding.split()) for name, field in FIGURES.items()},
        **dict.fromkeys(("amount", "total_tax", "order_tax", "shipping_tax"), MONEY),
        "label": (r.DATE if by in SERIES else r.TEXT)(by.replace("_", " ").capitalize()),
        "items_sold": _ITEMS,
        "currency": r.CURRENCY(hidden=True),
        "share_percent": PERCENT(N_("Share"), share_of=measure),
        "previous": MONEY(N_("Before"), before_of=measure),
        "change": MONEY(N_("Change"), change_of=measure),
        "change_percent": PERCENT(N_("Change (%)"), change_of=measure),
    }
    changes = {
        "totals": group(FIGURES, before_of="totals"),
        "change": group(FIGURES, change_of="totals"),
        "change_percent": group({}, each=PERCENT, change_of="totals"),
    }
    plain = group({"orders_count": FIGURES["orders_count"], "items": _ITEMS}, each=MONEY, hidden=True)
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
        "total_sales": FIGURES["total_sales"],
    }
    has_more = "groups" in data or "reconciliation" in data
    return {
        "totals": group({name: field(hidden=has_more and field.minor) for name, field in FIGURES.items()}),
        "comparison": group(changes, each=HIDDEN),
        "by_currency": table(
            {"currency": r.CURRENCY, **FIGURES, "from_orders": plain}, N_("By currency"), by="currency"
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
        "top_products": table(
            {"product_id": r.ID(hidden=True), "quantity_sold": _ITEMS},
            N_("Best sellers, by items sold"),
            by="name",
            measure="quantity_sold",
            hidden=has_more,
        ),
        "from_orders": plain,
        "total_revenue": FIGURES["total_sales"](hidden=True),
        "order_count": FIGURES["orders_count"](hidden=True),
        "avg_order_value": FIGURES["avg_order_value"](hidden=True),
        "unique_products": COUNT(N_("Products"), hidden=True),
    }


def report_definitions(shop: Shop, grouping: str | None) -> list[str]:
    left_out = ", ".join(status for status in shop.excluded_statuses if status != "auto-draft")
    is_recent, dated = shop.version >= (10, 2), BASES[shop.date_basis].split()[-1]
    definitions = [
        f"As in WooCommerce Analytics, an order counts on the day it was {dated} and a "
        f"refund on the day it was issued, in the site's time zone ({shop.db.profile.timezone_name}).",
        f"Statuses left out: {left_out}.",
        "Net sales are after coupons and refunds, without tax and shipping. Total sales include both.",
        f"Refunds {'include' if shop.splits_full_refunds else 'leave out'} refunded tax and shipping.",
        f"Gross sales are before coupons and refunds. The average order is net sales "
        f"{'before' if is_recent else 'after'} refunds, divided by orders.",
        "Products, categories, coupons and tax rates count on the day the order was placed, less returns.",
    ]
    if grouping == "category":
        definitions.append(
            "A product counts in each of its categories, so they may add up to more than the total."
        )
    if grouping in SERIES[1:]:
        definitions.append(f"The first and last {grouping} hold only the days inside the range.")
    return definitions
