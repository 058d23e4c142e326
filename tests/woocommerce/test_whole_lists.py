"""A shop's lists past their first page: totals, sorting, a product's whole text, and a figure's orders."""

from decimal import Decimal

import pytest

from phpclaw_admin.caller import CONSOLE, USE_CHAT
from phpclaw_admin.chat.quick import clear_match
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.base import ToolContext, Window
from phpclaw_admin.tools.params import Arguments
from phpclaw_admin.tools.results import ToolError
from phpclaw_admin.tools.woocommerce import TOOLS
from tests.support.shop_sql import COUNTED, loaded_shop, sqlite_shop
from tests.support.shops import ask, cents, envelope, every_row
from tests.support.sites import NOW, caller_with, toolbox_on

BY_NAME = {tool.name: tool for tool in TOOLS}


@pytest.fixture(scope="module", params=["made-hpos", "made-legacy", "made-legacy+snapshot"])
def shop(request, shared_site):
    return loaded_shop(request.param, shared_site)


def all_rows(shop, name, arguments, caller=CONSOLE, **window):
    tool, site = BY_NAME[name], Site(shop.spec)
    with site.reader() as db:
        pages = tool.pages(
            Arguments(tool.params, arguments), ToolContext(caller, site, db, None, NOW, {}), Window(**window)
        )
        return [row for page in pages for row in page.data[tool.rows_key]]


@pytest.mark.parametrize("name", ["shop-hpos", "shop-hpos+snapshot"])
def test_the_largest_of_all_orders_comes_first(shared_site, name):
    rows = all_rows(shared_site(name), "wc_get_orders", {}, sort="total", descending=True)
    assert (len(rows), rows[0]["id"], rows[0]["total"]) == (397, 193, "306.49")
    data = ask(shared_site(name), "wc_get_orders", status="on-hold", limit=2)["data"]
    assert data["totals"] == {"total": "1117.04", "currency": "USD"}


@pytest.mark.parametrize("column", ["total", "tax", "item_count", "refunded", "customer_id"])
def test_the_database_sorts_orders_by_the_values_shown(shop, monkeypatch, column):
    monkeypatch.setattr("phpclaw_admin.tools.tabletool._MOST_ROWS_SORTED_BY_HAND", 0)
    rows = all_rows(shop, "wc_get_orders", {"columns": ["id", column]}, sort=column, descending=True)
    values = [Decimal(row[column]) for row in rows]
    assert values == sorted(values, reverse=True)
    assert (len(values), values[0] > 0) == (320, True)


def test_totals_cover_every_matching_order(shop):
    total, refunded = (
        cents(shop.value(f"SELECT SUM(CAST(total AS DECIMAL(12, 2))) FROM {{orders}} o WHERE parent {test}"))
        for test in ("= 0", "> 0")
    )
    totals = ask(shop, "wc_get_orders", limit=3, columns=["total", "refunded"])["data"]["totals"]
    assert totals == {"total": str(total), "refunded": str(-refunded), "currency": "GBP"}


def test_totals_keep_currencies_apart(tmp_path):
    shop = sqlite_shop(tmp_path, hpos=True, orders=30)
    shop.sql("UPDATE wp_wc_orders SET currency = 'EUR' WHERE date_created_gmt < '2026-01-01'")
    sums = shop.sql(
        "SELECT currency, SUM(total_amount) FROM wp_wc_orders WHERE parent_order_id = 0 GROUP BY 1"
    )
    data = ask(shop, "wc_get_orders", limit=2, columns=["total"])["data"]
    assert "totals" not in data
    assert data["totals_by_currency"] == [
        {"currency": code, "total": str(cents(total))} for code, total in sums
    ]


def test_stock_is_added_up_only_with_the_variations(shared_site):
    shop = shared_site("shop-hpos+snapshot")
    assert ask(shop, "wc_stock", include_variations=True)["data"]["totals"] == {"stock_qty": 3505}
    assert "totals" not in ask(shop, "wc_stock")["data"]
    worth = ask(shop, "wc_stock", aggregate=True)["data"]["stock_value"]
    assert ask(shop, "wc_stock", orderby="stock_value")["data"]["totals"]["stock_value"] == worth


@pytest.mark.parametrize("column", ["email", "orders_count", "days_inactive"])
def test_all_lapsed_customers_sort_by_any_column(shop, column):
    arguments = {"inactive_days": 30, "limit": 5}
    every = every_row(shop, "wc_get_customer", inactive_days=30)
    rows = all_rows(shop, "wc_get_customer", arguments, sort=column, descending=True, offset=2)
    assert [row[column] for row in rows] == sorted((row[column] for row in every), reverse=True)[2:]
    totals = ask(shop, "wc_get_customer", **arguments)["data"]["totals"]
    assert totals["total_spend"] == str(sum(Decimal(row["total_spend"]) for row in every))
    with pytest.raises(ToolError, match="may not sort"):
        all_rows(shop, "wc_get_customer", arguments, caller_with(USE_CHAT), sort="name")


def test_a_figure_opens_its_orders(shop):
    dates = {"date_from": "2026-01-01", "date_to": "2026-12-20"}
    coupon = {"where": {"coupon": "welcome10"}, "date_basis": "placed", **dates}
    expected = shop.sql(
        "SELECT id FROM {orders} o JOIN wp_woocommerce_order_items ON order_id = id "
        f"WHERE order_item_name = 'welcome10' AND status IN {COUNTED} AND placed >= '2026-01-01 05:00:00'"
    )
    assert {row["id"] for row in every_row(shop, "wc_get_orders", **coupon)} == {
        int(key) for (key,) in expected
    }
    assert expected
    shape = (
        toolbox_on(shop.spec, TOOLS).run("wc_get_orders", {"date_basis": "paid", **dates}).evidence[0].shape
    )
    assert (shape.period, shape.basis) == (("2026-01-01", "2026-12-20"), "by date paid")


def test_a_products_whole_text_and_seo_fields(tmp_path):
    shop = sqlite_shop(tmp_path, hpos=True, orders=5)
    box, words = shop.id_of("Tasting Box"), " ".join(f"note{number}" for number in range(900))
    plugins = 'a:2:{i:0;s:27:"woocommerce/woocommerce.php";i:1;s:24:"wordpress-seo/wp-seo.php";}'
    shop.sql(
        f"UPDATE wp_posts SET post_excerpt = 'Six bags.', post_content = '<p>{words}</p>' WHERE ID = {box};"
        f"UPDATE wp_options SET option_value = '{plugins}' WHERE option_name = 'active_plugins'"
    )
    shop.set_meta(box, _yoast_wpseo_metadesc="Taste six coffees")
    pages = [ask(shop, "wc_get_products", product_id=box, text_page=page)["data"]["text"] for page in (1, 2)]
    assert "".join(page["content"] for page in pages) == f"Six bags.\n\n{words}"
    (row,) = every_row(shop, "wc_get_products", product_id=box, columns=["seo_description"])
    assert row == {"seo_description": "Taste six coffees"}
    missing = {row["id"] for row in every_row(shop, "wc_get_products", missing_seo="description")}
    assert {row["id"] for row in every_row(shop, "wc_get_products")} - missing == {box}
    shop.sql(f"UPDATE wp_posts SET post_password = 'members' WHERE ID = {box}")
    assert "note" not in str(envelope(shop, "wc_get_products", product_id=box, text_page=1)["data"])


@pytest.mark.parametrize(
    ("question", "tool", "arguments"),
    [
        ("What's our repeat rate?", "wc_get_customer", {"aggregate": True}),
        ("Show me lapsed customers", "wc_get_customer", {"min_orders": 2, "inactive_days": 90}),
        ("monthly cohorts", "wc_get_customer", {"cohorts": True}),
        ("Days of cover", "wc_stock", {"orderby": "days_of_cover"}),
        ("What is the stock value?", "wc_stock", {"aggregate": True}),
        ("which products never sold", "wc_stock", {"filter": "unsold"}),
    ],
)
def test_common_questions_need_no_model(question, tool, arguments):
    assert clear_match(list(TOOLS), question, NOW.date()) == (tool, arguments)
