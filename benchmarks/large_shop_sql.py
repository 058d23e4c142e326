"""Hand-written SQL for each tool's answer on the generated shop, with its settings and dates built in."""

from dataclasses import dataclass
from typing import Any

# Not NOT IN, which would lead MariaDB to the index on status.
COUNTED = "IN ('wc-pending', 'wc-failed', 'wc-cancelled', 'wc-checkout-draft', 'trash', 'auto-draft') = 0"
SALES = "IN ('wc-processing', 'wc-on-hold', 'wc-completed', 'wc-refunded')"
LIVE = "NOT IN ('trash', 'auto-draft')"
NOVEMBER, YEAR, EVER = (
    ("2026-11-01", "2026-12-01"),
    ("2026-01-01", "2026-12-22"),
    ("2000-01-01", "2026-12-22"),
)
PUBLISHED = "post_type = 'product' AND post_status = 'publish'"


@dataclass(frozen=True)
class Work:
    tool: str
    label: str
    arguments: dict[str, Any]
    sql: list[str]


def works(hpos: bool) -> list[Work]:
    by_month = {"period": "this_year", "group_by": "month"}
    ranking = f"""SELECT c.user_id, c.first_name, c.last_name, c.email, t.* FROM (
        SELECT customer_id, {exact("total_sales")} spend, SUM(parent_id = 0) FROM wp_wc_order_stats
        WHERE status {COUNTED} GROUP BY customer_id ORDER BY spend DESC LIMIT 10) t
        JOIN wp_wc_customer_lookup c USING (customer_id)"""
    return [
        *(_hpos_orders() if hpos else _post_orders()),
        Work("wc_get_customer", "top ten", {"top": 10}, [ranking, *checks(hpos, "date_created", *EVER)]),
        Work("wc_report", "a month", {"period": "last_month"}, _report(hpos, *NOVEMBER)),
        Work("wc_report", "a year by month", by_month, _report(hpos, *YEAR, "GROUP BY MONTH(s.date_paid)")),
        *_catalogue(),
    ]


def exact(amount: str) -> str:
    return f"SUM(ROUND({amount} * 1e6)) / 1e6"


def between(column: str, start: str, end: str) -> str:
    return f"{column} >= '{start}' AND {column} < '{end}'"


def _report(hpos: bool, start: str, end: str, grouping: str = "") -> list[str]:
    refunds = ("IF(parent_id, net_total, 0)", "IF(net_total < 0, net_total + tax_total + shipping_total, 0)")
    sums = ", ".join(map(exact, ("total_sales", "tax_total", "shipping_total", "net_total", *refunds)))
    where = f"WHERE s.status {COUNTED} AND {between('s.date_paid', start, end)} {grouping}"
    return [
        f"SELECT SUM(parent_id = 0), SUM(num_items_sold), {sums} FROM wp_wc_order_stats s {where}",
        f"""SELECT {exact("discount_amount")}
            FROM wp_wc_order_coupon_lookup JOIN wp_wc_order_stats s USING (order_id) {where}""",
        f"""SELECT t.*, post_title FROM (SELECT product_id, SUM(product_qty) sold, COUNT(*) OVER ()
            FROM wp_wc_order_product_lookup l JOIN wp_wc_order_stats s USING (order_id)
            WHERE s.status {COUNTED} AND {between("l.date_created", start, end)}
            GROUP BY product_id ORDER BY sold DESC LIMIT 5) t LEFT JOIN wp_posts ON ID = product_id""",
        *checks(hpos, "date_paid", start, end),
    ]


def checks(hpos: bool, date: str, start: str, end: str) -> list[str]:
    """The answer also says whether any order is missing from Analytics, or in another currency."""
    if hpos:
        orders = "wp_wc_orders o"
        placed = f"type = 'shop_order' AND o.status {SALES} AND {between('o.date_created_gmt', start, end)}"
        foreign = "wp_wc_orders o JOIN wp_wc_order_stats s ON o.id = order_id AND currency <> 'GBP'"
    else:
        orders = "wp_posts o"
        placed = f"post_type = 'shop_order' AND post_status {SALES} AND {between('post_date', start, end)}"
        foreign = """wp_postmeta STRAIGHT_JOIN wp_wc_order_stats s ON post_id = order_id
            AND meta_key = '_order_currency' AND meta_value <> 'GBP'"""
    return [
        f"""SELECT COUNT(*) FROM {orders} LEFT JOIN wp_wc_order_stats s ON s.order_id = o.id
            WHERE {placed} AND s.order_id IS NULL""",
        f"SELECT COUNT(*) FROM {foreign} WHERE s.status {COUNTED} AND {between(f's.{date}', start, end)}",
    ]


def _order_works(latest: list[str], by_email: list[str], by_status: str, history: str) -> list[Work]:
    return [
        Work("wc_get_orders", "latest", {}, latest),
        Work("wc_get_orders", "by email", {"customer_email": "emil.sandoray1@example.com"}, by_email),
        Work("wc_get_orders", "counts", {"aggregate": True}, [by_status]),
        Work("wc_get_customer", "by id", {"customer_id": 50}, [history]),
    ]


def _hpos_orders() -> list[Work]:
    def page(condition: str) -> list[str]:
        rows = f"FROM wp_wc_orders WHERE type = 'shop_order' AND status {LIVE} {condition}"
        columns = "id, status, total_amount, currency, date_created_gmt"
        return [
            f"SELECT {columns} {rows} ORDER BY date_created_gmt DESC, id DESC LIMIT 10",
            f"SELECT COUNT(*) {rows}",
        ]

    return _order_works(
        page(""),
        page("AND billing_email = 'emil.sandoray1@example.com'"),
        "SELECT status, COUNT(*) FROM wp_wc_orders WHERE type = 'shop_order' GROUP BY status",
        f"""SELECT currency, COUNT(*), MAX(date_created_gmt),
            SUM(IF(status IN ('wc-processing', 'wc-completed'), total_amount, 0))
            FROM wp_wc_orders WHERE customer_id = 50 AND type = 'shop_order' AND status {LIVE} GROUP BY 1""",
    )


def _meta(key: str) -> str:
    return f"(SELECT meta_value FROM wp_postmeta WHERE post_id = ID AND meta_key = '{key}' LIMIT 1)"


def _post_orders() -> list[Work]:
    orders = f"post_type = 'shop_order' AND post_status {LIVE}"

    def having(key: str, value: str) -> str:
        return f"""FROM wp_postmeta STRAIGHT_JOIN wp_posts ON ID = post_id
            WHERE meta_key = '{key}' AND meta_value = '{value}' AND {orders}"""

    def page(found: str) -> str:
        columns = f"t.*, post_status, post_date_gmt, {_meta('_order_total')}, {_meta('_order_currency')}"
        newest = f"{found} ORDER BY post_date DESC, ID DESC LIMIT 10"
        return f"SELECT {columns} FROM ({newest}) t JOIN wp_posts USING (ID)"

    paid = f"IF(post_status IN ('wc-processing', 'wc-completed'), {_meta('_order_total')}, 0)"
    return _order_works(
        [page(f"SELECT ID FROM wp_posts WHERE {orders}"), f"SELECT COUNT(*) FROM wp_posts WHERE {orders}"],
        [page(f"SELECT ID, COUNT(*) OVER () {having('_billing_email', 'emil.sandoray1@example.com')}")],
        "SELECT post_status, COUNT(*) FROM wp_posts WHERE post_type = 'shop_order' GROUP BY post_status",
        f"""SELECT {_meta("_order_currency")}, COUNT(*), MAX(post_date_gmt), {exact(paid)}
            {having("_customer_user", "50")} GROUP BY 1""",
    )


def _catalogue() -> list[Work]:
    listing = """SELECT ID, post_title, sku, stock_status, stock_quantity, min_price, COUNT(*) OVER ()
        FROM wp_posts JOIN wp_wc_product_meta_lookup ON product_id = ID WHERE"""
    low = f"""{listing} post_type IN ('product', 'product_variation')
        AND post_status IN ('publish', 'private') AND stock_status = 'instock' AND stock_quantity > 0
        AND stock_quantity <= COALESCE(NULLIF({_meta("_low_stock_amount")}, ''), 5)
        ORDER BY post_title LIMIT 20"""
    keys = ("discount_type", "coupon_amount", "usage_count", "usage_limit", "date_expires")
    coupons = f"""SELECT ID, post_title, {", ".join(map(_meta, keys))}, COUNT(*) OVER () FROM wp_posts
        WHERE post_type = 'shop_coupon' AND post_status = 'publish' ORDER BY post_date DESC LIMIT 20"""
    categories = """SELECT term_id, name, slug, count, parent, COUNT(*) OVER ()
        FROM wp_terms JOIN wp_term_taxonomy USING (term_id)
        WHERE taxonomy = 'product_cat' ORDER BY name LIMIT 30"""
    reviews = """SELECT c.comment_ID, post_title, comment_author, comment_date, comment_content, meta_value,
        COUNT(*) OVER () FROM wp_comments c LEFT JOIN wp_posts ON ID = comment_post_ID
        LEFT JOIN wp_commentmeta m ON m.comment_id = c.comment_ID AND meta_key = 'rating'
        WHERE comment_type = 'review' AND comment_approved IN ('0', '1')
        ORDER BY comment_date_gmt DESC LIMIT 20"""
    shipping = [
        """SELECT * FROM wp_woocommerce_shipping_zones
            LEFT JOIN wp_woocommerce_shipping_zone_locations USING (zone_id)""",
        """SELECT m.*, option_value FROM wp_woocommerce_shipping_zone_methods m LEFT JOIN wp_options
            ON option_name = CONCAT('woocommerce_', method_id, '_', instance_id, '_settings')""",
    ]
    rates = "SELECT * FROM wp_woocommerce_tax_rates ORDER BY tax_rate_priority, tax_rate_id LIMIT 25"
    return [
        Work("wc_get_products", "newest", {}, [f"{listing} {PUBLISHED} ORDER BY post_date DESC LIMIT 20"]),
        Work("wc_stock", "low", {"filter": "lowstock"}, [low]),
        Work("wc_coupons", "all", {}, [coupons]),
        Work("wc_categories", "all", {}, [categories]),
        Work("wc_reviews", "newest", {}, [reviews]),
        Work("wc_shipping", "all", {}, shipping),
        Work("wc_tax", "all", {}, [rates]),
    ]
