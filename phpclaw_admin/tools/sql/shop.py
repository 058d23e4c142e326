"""What someone who writes SQL against a shop must be told, since a wrong table gives no error."""

from collections.abc import Collection

from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.tools.results import Result
from phpclaw_admin.tools.woocommerce.shop import Shop

_ANALYTICS = {
    "wc_order_stats",
    "wc_order_product_lookup",
    "wc_order_coupon_lookup",
    "wc_order_tax_lookup",
    "wc_customer_lookup",
}
_HPOS = {"wc_orders", "wc_orders_meta", "wc_order_addresses", "wc_order_operational_data"}
_EMPTY = "The Analytics tables (wc_order_stats and the lookups) are empty, which does not mean no sales."


def describe_shop(db: SiteReader, result: Result) -> None:
    shop = Shop(db)
    counted = [f"wc-{name}" for name in shop.statuses() if name not in shop.excluded_statuses]
    result.data["orders"] = {"storage": shop.order_storage, "counted_statuses": counted}
    result.definitions += [_where_orders_are(shop), f"Sales count these statuses: {', '.join(counted)}."]
    if not shop.analytics_columns:
        result.warn("ANALYTICS_UNAVAILABLE", f"{_EMPTY} Use wc_report, or the orders.")


def warn_of_tables(db: SiteReader, sql: str, tables: Collection[str], result: Result) -> None:
    """`tables` are those that the statement read, without their prefix."""
    reads_posts = "posts" in tables and "shop_order" in sql
    if not (reads_posts or set(tables) & (_ANALYTICS | _HPOS)):
        return
    ran = len(db.queries)
    shop = Shop(db)
    if _ANALYTICS.intersection(tables) and not shop.analytics_columns:
        result.warn("ANALYTICS_UNAVAILABLE", f"{_EMPTY} {_where_orders_are(shop)}")
    if reads_posts if shop.uses_hpos else _HPOS.intersection(tables):
        result.warn("NOT_THE_LIVE_ORDERS", _where_orders_are(shop))
    del db.queries[ran:]  # The card shows the statement alone.


def _where_orders_are(shop: Shop) -> str:
    live, other = "wc_orders (type 'shop_order')", "posts (post_type 'shop_order')"
    live, other = (live, other) if shop.uses_hpos else (other, live)
    prefix = shop.db.prefix
    return f"This shop keeps its orders in {prefix}{live}. {prefix}{other} may be empty or stale."
