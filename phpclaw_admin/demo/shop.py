"""A coffee shop of any size, with two years of trade up to today."""

from collections import Counter
from datetime import date, datetime, timedelta
from pathlib import Path
from random import Random

from phpclaw_admin.demo import shop_schema as woo
from phpclaw_admin.demo.blog import add_blog
from phpclaw_admin.demo.shop_catalog import add_coupons, add_products, add_unsold_product, pounds
from phpclaw_admin.demo.shop_orders import (
    FREE_DELIVERY_FROM,
    HOME_DELIVERY,
    OVERSEAS_DELIVERY,
    VAT_PERCENT,
    OrderBook,
    customer,
)
from phpclaw_admin.demo.shop_storage import CURRENCY, OrderWriter
from phpclaw_admin.demo.topics import COFFEE
from phpclaw_admin.demo.wordpress import SHOP_PLUGINS, WOOCOMMERCE
from phpclaw_admin.demo.wordpress_folder import build_wordpress
from phpclaw_admin.demo.wordpress_schema import POSTMETA
from phpclaw_admin.demo.wordpress_writer import WordPressWriter
from phpclaw_admin.demo.words import latest_moment
from phpclaw_admin.sites.spec import SiteSpec

_DAYS_OPEN = 760
_ORDERS_PER_CUSTOMER = 4


def build_shop(folder: Path, today: date) -> SiteSpec:
    return build_wordpress(
        "demo-shop", "Harbour Bean Coffee", SHOP_PLUGINS, _add_shop_and_blog, folder, today
    )


def _add_shop_and_blog(site: WordPressWriter, today: date) -> None:
    add_shop(site, today)
    add_blog(site, today, topic=COFFEE, posts=34, readers=8)
    add_unsold_product(site, latest_moment(today) - timedelta(days=200))


def add_shop(
    site: WordPressWriter,
    today: date,
    *,
    orders: int = 3000,
    hpos: bool = True,
    analytics: bool = True,
    seed: int = 0,
) -> None:
    """The same seed gives the same orders in either store. Without `analytics` its tables stay empty."""
    random, now = Random(seed), latest_moment(today)
    opened = now - timedelta(days=_DAYS_OPEN)
    site.rows.create(*woo.SHOP_TABLES)
    _add_settings(site, hpos)
    articles, coupons = add_products(site, random, opened, now), add_coupons(site, opened, now)
    customers = orders // _ORDERS_PER_CUSTOMER + 1
    writer = OrderWriter(site, _add_customers(site, customers, opened), hpos=hpos, analytics=analytics)
    sold: Counter[int] = Counter()
    used: Counter[int] = Counter()
    for order in OrderBook(random, articles, coupons, customers, now).orders(orders, opened):
        writer.add(order)
        for line in order.lines if order.paid else ():
            sold[line.article.product_id] += line.quantity
        if order.coupon and order.paid:
            used[order.coupon.id] += 1
    for key, counts in (("total_sales", sold), ("usage_count", used)):
        for post_id, count in counts.items():
            site.add_meta(POSTMETA, post_id, {key: count})


def _add_customers(site: WordPressWriter, count: int, opened: datetime) -> range:
    """Return the user ids of those who have an account: the first tenth, who also order most."""
    accounts, last_id = count // 10 + 1, 0
    for number in range(1, count + 1):
        buyer = customer(number)
        user_id = None
        if number <= accounts:
            user_id = last_id = site.add_user(buyer.who, "customer", opened)
        site.rows.add(
            woo.CUSTOMERS,
            user_id=user_id,
            first_name=buyer.who.first_name,
            last_name=buyer.who.last_name,
            email=buyer.who.email,
            city=buyer.city,
            country=buyer.country,
        )
    return range(last_id - accounts + 1, last_id + 1)


def _add_settings(site: WordPressWriter, hpos: bool) -> None:
    site.options |= {
        "woocommerce_version": WOOCOMMERCE.version,
        "woocommerce_db_version": WOOCOMMERCE.version,
        "woocommerce_currency": CURRENCY,
        "woocommerce_price_num_decimals": 2,
        "woocommerce_custom_orders_table_enabled": "yes" if hpos else "no",
        "woocommerce_feature_cost_of_goods_sold_enabled": "yes",
        "woocommerce_calc_taxes": "yes",
        "woocommerce_prices_include_tax": "no",
        "woocommerce_notify_low_stock_amount": 5,
        "woocommerce_notify_no_stock_amount": 0,
    }
    site.rows.add(woo.TAX_CLASSES, name="Zero rate", slug="zero-rate")
    for country, percent in VAT_PERCENT.items():
        site.rows.add(
            woo.TAX_RATES, tax_rate_country=country, tax_rate=f"{percent}.0000", tax_rate_name="VAT"
        )
    home, europe = _add_zone(site, "United Kingdom", "GB"), _add_zone(site, "Ireland and Germany", "IE", "DE")
    for zone_id, cost in ((home, HOME_DELIVERY), (europe, OVERSEAS_DELIVERY), (0, OVERSEAS_DELIVERY)):
        _add_method(site, zone_id, "flat_rate", title="Tracked delivery", cost=pounds(cost))
    _add_method(site, home, "free_shipping", requires="min_amount", min_amount=pounds(FREE_DELIVERY_FROM))


def _add_zone(site: WordPressWriter, name: str, *countries: str) -> int:
    zone_id = site.rows.add(woo.ZONES, zone_name=name)
    for country in countries:
        site.rows.add(woo.ZONE_LOCATIONS, zone_id=zone_id, location_code=country, location_type="country")
    return zone_id


def _add_method(site: WordPressWriter, zone_id: int, kind: str, **settings: str) -> None:
    instance_id = site.rows.add(woo.ZONE_METHODS, zone_id=zone_id, method_id=kind)
    site.options[f"woocommerce_{kind}_{instance_id}_settings"] = settings
