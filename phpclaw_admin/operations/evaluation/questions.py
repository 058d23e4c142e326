"""The questions, each with the SQL that works out its answer.

That SQL is run by Python's own `sqlite3`, past every tool. It reads a shop's orders, where the sales
reports read the Analytics tables.
"""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from html import unescape
from typing import Literal
from zoneinfo import ZoneInfo

from phpclaw_admin.caller import EVERY

#: The sites are built for this moment, and the model is told that it is now, so that runs can be compared.
NOW = datetime(2026, 6, 17, 12, tzinfo=UTC)
SHOP, BLOG, JOOMLA = "demo-shop", "demo-blog", "demo-joomla"


@dataclass(frozen=True)
class Question:
    id: str
    site: str
    kind: Literal["count", "money", "name"]
    text: str
    #: It gives one number. For a name, it gives every candidate, with the right one first.
    sql: str


@dataclass(frozen=True)
class Expected:
    value: Decimal | str
    #: The other names that a reply might give.
    rivals: tuple[str, ...] = ()


#: `sales` are orders and refunds as WooCommerce counts them: an order on the day that it was paid, a refund
#: on the day that it was issued, and neither if the order is pending, failed or cancelled.
_VIEWS = """
CREATE TEMP VIEW sales AS
SELECT o.id, o.type = 'shop_order' AS is_order, o.total_amount AS total,
    o.tax_amount + d.shipping_tax_amount AS tax, d.shipping_total_amount AS shipping,
    o.total_amount - o.tax_amount - d.shipping_tax_amount - d.shipping_total_amount AS net,
    placed.payment_method_title AS method, a.country,
    local_day(CASE o.type WHEN 'shop_order' THEN d.date_paid_gmt ELSE o.date_created_gmt END) AS day
FROM shop.wp_wc_orders o
JOIN shop.wp_wc_order_operational_data d ON d.order_id = o.id
JOIN shop.wp_wc_orders placed ON placed.id = coalesce(nullif(o.parent_order_id, 0), o.id)
JOIN shop.wp_wc_order_addresses a ON a.order_id = placed.id AND a.address_type = 'billing'
WHERE placed.status NOT IN ('wc-pending', 'wc-failed', 'wc-cancelled');

CREATE TEMP VIEW lines AS
SELECT i.order_id,
    max(CASE m.meta_key WHEN '_product_id' THEN m.meta_value + 0 END) AS product_id,
    max(CASE m.meta_key WHEN '_qty' THEN m.meta_value + 0 END) AS quantity,
    max(CASE m.meta_key WHEN '_line_total' THEN m.meta_value + 0 END) AS amount
FROM shop.wp_woocommerce_order_items i JOIN shop.wp_woocommerce_order_itemmeta m USING (order_item_id)
WHERE i.order_item_type = 'line_item' GROUP BY i.order_item_id;

CREATE TEMP VIEW sold AS
SELECT p.post_title AS product, quantity, amount, day
FROM lines JOIN sales ON sales.id = order_id JOIN shop.wp_posts p ON p.ID = product_id;

CREATE TEMP VIEW shop_meta AS
SELECT post_type AS type, post_title AS title, meta_key AS key, meta_value + 0 AS value
FROM shop.wp_posts JOIN shop.wp_postmeta ON post_id = ID;

CREATE TEMP VIEW filed AS
SELECT t.name, x.taxonomy
FROM blog.wp_posts p JOIN blog.wp_term_relationships r ON r.object_id = p.ID
JOIN blog.wp_term_taxonomy x USING (term_taxonomy_id) JOIN blog.wp_terms t USING (term_id)
WHERE p.post_type = 'post' AND p.post_status = 'publish';
"""
_LAST_MONTH, _LAST_YEAR = "day LIKE '2026-05-%'", "day LIKE '2025-%'"
_POSTS = "SELECT count(*) FROM blog.wp_posts WHERE post_type = 'post'"
_ORDERS = "FROM shop.wp_wc_orders WHERE type = 'shop_order'"
_ARTICLES = "FROM joomla.jos_content"

# fmt: off
QUESTIONS = (
    Question("net-sales", SHOP, "money", "What were our net sales last month?",
             f"SELECT sum(net) FROM sales WHERE {_LAST_MONTH}"),
    Question("paid-orders", SHOP, "count", "How many orders does the sales report show for last month?",
             f"SELECT sum(is_order) FROM sales WHERE {_LAST_MONTH}"),
    Question("total-sales", SHOP, "money", "What were total sales in 2025, with tax and shipping?",
             f"SELECT sum(total) FROM sales WHERE {_LAST_YEAR}"),
    Question("tax", SHOP, "money", "How much tax did we collect in the first quarter of 2026?",
             "SELECT sum(tax) FROM sales WHERE day BETWEEN '2026-01-01' AND '2026-03-31'"),
    Question("shipping", SHOP, "money", "How much did we charge for shipping in March 2026?",
             "SELECT sum(shipping) FROM sales WHERE day LIKE '2026-03-%'"),
    Question("refunds", SHOP, "money", "How much did we refund last year?",
             f"SELECT -sum(total) FROM sales WHERE NOT is_order AND {_LAST_YEAR}"),
    Question("items-sold", SHOP, "count", "How many items did we sell last month?",
             f"SELECT sum(quantity) FROM sold WHERE {_LAST_MONTH}"),
    Question("sales-change", SHOP, "money", "By how many pounds did net sales in May 2026 differ from April?",
             "SELECT abs(sum(CASE substr(day, 1, 7) WHEN '2026-05' THEN net WHEN '2026-04' THEN -net END)) "
             "FROM sales"),
    Question("best-product", SHOP, "name", "Which product brought in the most money last year?",
             f"SELECT product FROM sold WHERE {_LAST_YEAR} GROUP BY 1 ORDER BY sum(amount) DESC"),
    Question("product-units", SHOP, "count", "How many Ceramic Drippers did we sell in 2025, less returns?",
             f"SELECT sum(quantity) FROM sold WHERE product = 'Ceramic Dripper' AND {_LAST_YEAR}"),
    Question("country-sales", SHOP, "money", "What were our net sales to Germany in 2025?",
             f"SELECT sum(net) FROM sales WHERE country = 'DE' AND {_LAST_YEAR}"),
    Question("paypal-sales", SHOP, "money", "What were net sales through PayPal last month?",
             f"SELECT sum(net) FROM sales WHERE method = 'PayPal' AND {_LAST_MONTH}"),
    Question("processing", SHOP, "count", "How many orders have the status processing?",
             f"SELECT count(*) {_ORDERS} AND status = 'wc-processing'"),
    Question("failed-orders", SHOP, "count", "How many failed orders are there in all?",
             f"SELECT count(*) {_ORDERS} AND status = 'wc-failed'"),
    Question("order-total", SHOP, "money", "What was the total of order 2500?",
             f"SELECT total_amount {_ORDERS} AND id = 2500"),
    Question("price", SHOP, "money", "What is the price of the Hand Grinder?",
             "SELECT value FROM shop_meta WHERE title = 'Hand Grinder' AND key = '_price'"),
    Question("stock", SHOP, "count", "How many Paper Filters are in stock?",
             "SELECT value FROM shop_meta WHERE title = 'Paper Filters' AND key = '_stock'"),
    Question("backorder", SHOP, "name", "Which product is on backorder?",
             "SELECT title FROM shop_meta WHERE type = 'product' AND key = '_stock' ORDER BY value"),
    Question("coupon-uses", SHOP, "count", "How many times has the coupon welcome10 been used?",
             "SELECT value FROM shop_meta WHERE title = 'welcome10' AND key = 'usage_count'"),
    Question("reviews", SHOP, "count", "How many product reviews do we have?",
             "SELECT count(*) FROM shop.wp_comments WHERE comment_type = 'review'"),
    Question("published-posts", BLOG, "count", "How many posts are published?",
             f"{_POSTS} AND post_status = 'publish'"),
    Question("drafts", BLOG, "count", "How many posts are drafts?",
             f"{_POSTS} AND post_status = 'draft'"),
    Question("posts-in-year", BLOG, "count", "How many posts did we publish in 2025?",
             f"{_POSTS} AND post_status = 'publish' AND post_date LIKE '2025-%'"),
    Question("latest-post", BLOG, "name", "What is the title of our latest published post?",
             "SELECT post_title FROM blog.wp_posts WHERE post_type = 'post' AND post_status = 'publish' "
             "ORDER BY post_date DESC"),
    Question("biggest-category", BLOG, "name", "Which category has the most posts?",
             "SELECT name FROM filed WHERE taxonomy = 'category' GROUP BY 1 ORDER BY count(*) DESC"),
    Question("pending-comments", BLOG, "count", "How many comments are waiting for moderation?",
             "SELECT count(*) FROM blog.wp_comments WHERE comment_approved = '0'"),
    Question("spam", BLOG, "count", "How many comments are marked as spam?",
             "SELECT count(*) FROM blog.wp_comments WHERE comment_approved = 'spam'"),
    Question("subscribers", BLOG, "count", "How many users are subscribers?",
             "SELECT count(*) FROM blog.wp_usermeta WHERE meta_key = 'wp_capabilities' "
             "AND meta_value LIKE '%\"subscriber\"%'"),
    Question("media", BLOG, "count", "How many files are in the media library?",
             "SELECT count(*) FROM blog.wp_posts WHERE post_type = 'attachment'"),
    Question("inactive-plugin", BLOG, "name", "Which plugin is installed but not active?",
             "SELECT column1 FROM (VALUES ('Postbox Forms'), ('Lantern SEO'), ('Tiny Newsletter'), "
             "('Carousel Lite')), blog.wp_options WHERE option_name = 'active_plugins' "
             "ORDER BY instr(option_value, replace(lower(column1), ' ', '-'))"),
    Question("article-hits", JOOMLA, "count", 'How many hits has "The market hall marks an anniversary" had?',
             f"SELECT hits {_ARTICLES} WHERE title = 'The market hall marks an anniversary'"),
    Question("unpublished", JOOMLA, "count", "How many articles are unpublished?",
             f"SELECT count(*) {_ARTICLES} WHERE state = 0"),
    Question("most-read", JOOMLA, "name", "Which article has the most hits?",
             f"SELECT title {_ARTICLES} ORDER BY hits DESC"),
    Question("most-hits", JOOMLA, "count", "How many hits does our most read article have?",
             f"SELECT max(hits) {_ARTICLES}"),
    Question("new-users", JOOMLA, "count", "How many users registered in 2025?",
             "SELECT count(*) FROM joomla.jos_users WHERE registerDate LIKE '2025-%'"),
    Question("accounts", JOOMLA, "count", "How many user accounts are there, blocked ones included?",
             "SELECT count(*) FROM joomla.jos_users"),
    Question("blocked-users", JOOMLA, "count", "How many users are blocked?",
             "SELECT count(*) FROM joomla.jos_users WHERE block"),
    Question("never-visited", JOOMLA, "count", "How many users have never logged in?",
             "SELECT count(*) FROM joomla.jos_users WHERE lastvisitDate IS NULL"),
    Question("all-posts", EVERY, "count", "How many published posts do my WordPress sites have in total?",
             "SELECT count(*) FROM (SELECT post_type, post_status FROM blog.wp_posts UNION ALL "
             "SELECT post_type, post_status FROM shop.wp_posts) "
             "WHERE post_type = 'post' AND post_status = 'publish'"),
    Question("all-users", EVERY, "count", "How many user accounts do my WordPress sites have together?",
             "SELECT (SELECT count(*) FROM blog.wp_users) + (SELECT count(*) FROM shop.wp_users)"),
)
# fmt: on


def expected_answers(databases: Mapping[str, str]) -> dict[str, Expected]:
    """By question, from each site's SQLite file."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.create_function("local_day", 1, _local_day, deterministic=True)
        for site, path in databases.items():
            connection.execute("ATTACH ? AS ?", (path, site.removeprefix("demo-")))
        connection.executescript(_VIEWS)
        return {question.id: _expected(question, connection) for question in QUESTIONS}


def _expected(question: Question, connection: sqlite3.Connection) -> Expected:
    first, *others = dict.fromkeys(value for (value,) in connection.execute(question.sql))
    if question.kind == "name":
        return Expected(unescape(first), tuple(map(unescape, others)))
    return Expected(round(Decimal(first), 2 if question.kind == "money" else 0))


def _local_day(utc: str | None) -> str | None:
    if utc is None:
        return None
    return f"{datetime.fromisoformat(utc).replace(tzinfo=UTC).astimezone(ZoneInfo('Europe/London')):%Y-%m-%d}"
