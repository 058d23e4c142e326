"""The rules behind a report, in the words that its card shows."""

from phpclaw_admin.tools.woocommerce.sales.groups import SERIES
from phpclaw_admin.tools.woocommerce.shop import Shop

_DATED = {"date_paid": "paid", "date_created": "placed", "date_completed": "completed"}


def report_definitions(shop: Shop, grouping: str | None) -> list[str]:
    left_out = ", ".join(status for status in shop.excluded_statuses if status != "auto-draft")
    is_recent = shop.version >= (10, 2)
    definitions = [
        f"As in WooCommerce Analytics, an order counts on the day it was {_DATED[shop.date_basis]} and a "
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
