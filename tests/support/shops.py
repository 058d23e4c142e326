"""Ask a shop, and write small shops by hand."""

from datetime import UTC, datetime
from decimal import Decimal

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.demo import shop_schema
from phpclaw_admin.demo.shop import add_shop
from phpclaw_admin.demo.shop_catalog import Article
from phpclaw_admin.demo.shop_orders import Line, Order, customer
from phpclaw_admin.demo.shop_storage import OrderWriter
from phpclaw_admin.demo.wordpress import install_wordpress
from phpclaw_admin.demo.wordpress_writer import WordPressWriter
from phpclaw_admin.demo.writer import SiteWriter
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.tools.woocommerce import TOOLS
from tests.support.sites import NOW, toolbox_on

NOON = datetime(2026, 6, 15, 12, tzinfo=UTC)


def envelope(site, tool, caller=CONSOLE, **arguments):
    """`site` is a `SiteSpec`, or has one."""
    return toolbox_on(getattr(site, "spec", site), TOOLS, caller).run(tool, arguments).envelope


def ask(site, tool, caller=CONSOLE, **arguments):
    answer = envelope(site, tool, caller, **arguments)
    assert answer["success"], answer["error"]
    return answer


def report(site, date_from="2025-01-01", date_to="2026-12-31", **arguments):
    return ask(site, "wc_report", date_from=str(date_from), date_to=str(date_to), **arguments)


def every_row(site, tool, limit=50, **arguments):
    rows, offset = [], 0
    while offset is not None:
        page = ask(site, tool, limit=limit, offset=offset, **arguments)
        rows += next(iter(page["data"].values()))
        offset = page["meta"]["next_offset"]
    return rows


def warning_codes(answer):
    return [warning["code"] for warning in answer["warnings"]]


def cents(number):
    return Decimal(str(number)).quantize(Decimal("0.01"), "ROUND_HALF_UP")


def in_cents(figures):
    return {name: cents(value) for name, value in figures.items()}


def analytics_truth(shop, key):
    return shop.truth.get(key) or shop.truth[f"after_import_{key}"]


def assert_reconciled(data):
    plain, totals = in_cents(data["from_orders"]), in_cents(data["totals"])
    after_refunds = plain["total"] - plain["refunds_issued"]
    net, total = (sum(cents(item[key]) for item in data["differences"]) for key in ("amount", "total_sales"))
    assert after_refunds - plain["tax"] - plain["shipping"] + net == totals["net_revenue"]
    assert after_refunds + total == totals["total_sales"]
    assert "rounding" not in reasons(data)


def reasons(data):
    return {item["reason"]: item["order_ids"] for item in data["differences"]}


def order_of(amount, created=NOON, **fields):
    """A paid and completed order of one item, without tax or shipping."""
    line = Line(Article(9000, 0, "Thing", amount * 100, 1), 1, amount * 100, 0)
    return Order(
        customer(1), created, [line], **{"method": "stripe", "paid": created, "completed": created} | fields
    )


def write_shop(url, fill, timezone="Europe/London", **options):
    with SiteWriter(url, "wp_") as rows:
        site = WordPressWriter(rows, "https://shop.example.com", timezone)
        install_wordpress(site, "Shop", NOW.date())
        fill(site)
        site.options |= options
        site.finish()
    return SiteSpec("shop", "wordpress", url, "wp_")


def generated_shop(url, **kind):
    return write_shop(url, lambda site: add_shop(site, NOW.date(), **kind))


def shop_with(url, orders, *, hpos, analytics, timezone="Europe/London", **options):
    """The orders and their refunds are numbered from 1."""

    def fill(site):
        site.rows.create(*shop_schema.SHOP_TABLES)
        site.options |= {
            "woocommerce_version": "10.3.5",
            "woocommerce_currency": "GBP",
            "woocommerce_custom_orders_table_enabled": "yes" if hpos else "no",
        }
        writer = OrderWriter(site, range(0), hpos=hpos, analytics=analytics)
        for order in orders:
            writer.add(order)

    return write_shop(url, fill, timezone, **options)
