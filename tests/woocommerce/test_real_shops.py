"""Analysis of the shops that WooCommerce itself wrote: ordinary questions, and reports that once misled."""

from datetime import UTC, datetime

import pytest

from phpclaw_admin.caller import READ_PERSONAL_DATA, READ_UNPUBLISHED
from phpclaw_admin.tools.woocommerce import TOOLS
from tests.support.shops import ask, cents, report, warning_codes
from tests.support.sites import caller_with, toolbox_on

COUNTED = "s.status IN ('wc-completed', 'wc-processing', 'wc-on-hold', 'wc-refunded')"


@pytest.fixture(scope="module")
def ask_as_manager():
    manager = caller_with("phpclaw_use_chat", READ_UNPUBLISHED, READ_PERSONAL_DATA, groups=("shop",))

    def answer(shop, **arguments):
        tools = toolbox_on(shop.spec, TOOLS, manager, clock=lambda: datetime(2026, 12, 29, 12, tzinfo=UTC))
        return tools.run("wc_analyze", arguments).envelope["data"]

    return answer


@pytest.mark.parametrize("name", ["shop-hpos", "shop-hpos+snapshot"])
def test_a_managers_questions_are_one_call_each(shared_site, ask_as_manager, name):
    def rows(*columns, **arguments):
        data = ask_as_manager(shared_site(name), **{"period": "all_time"} | arguments)
        return [[str(row[column]) for column in columns] for row in data["rows"] or [data["totals"]]]

    def by_hand(statement):
        lines = shared_site("shop-hpos").sql(statement.format(orders=orders, lines=items)).splitlines()
        return [[str(float(cell)) if "." in cell else cell for cell in line.split("\t")] for line in lines]

    paid = f"ON o.id = IF(s.parent_id, s.parent_id, s.order_id) AND {COUNTED} AND s.date_paid > '2000-01-01'"
    orders = f"wp_wc_order_stats s JOIN wp_wc_orders o {paid}"
    items = f"{orders} JOIN wp_wc_order_product_lookup l ON l.order_id = s.order_id"
    net, sold = (f"CAST(SUM({name}) AS DECIMAL(20, 2))" for name in ("net_total", "product_net_revenue"))

    assert rows("product", "items_refunded", by="product", measures="refunds,items_refunded", limit=1) == [
        ["Cast Iron Teapot", "7"]
    ]
    assert rows("day", "net_revenue", by="day", period="this_quarter", order_by="net_revenue", limit=1) == [
        ["2026-12-01", "579.33"]
    ]
    assert rows(
        "product_id", "orders_count", by="product", where={"bought_with": "Cast Iron Teapot"}, limit=5
    ) == by_hand(
        """SELECT product_id, COUNT(DISTINCT IF(parent_id, NULL, o.id)) FROM {lines}
            WHERE product_id <> 53 AND o.id IN
        (SELECT order_id FROM wp_wc_order_product_lookup WHERE product_id = 53) GROUP BY 1
        ORDER BY 2 DESC, 1 LIMIT 5"""
    )
    assert rows("source", "orders_count", by="source", order_by="source") == by_hand(
        """SELECT IFNULL(meta_value, 'unknown'), SUM(parent_id = 0) FROM {orders} LEFT
            JOIN wp_wc_orders_meta m
        ON m.order_id = o.id AND meta_key = '_wc_order_attribution_source_type' GROUP BY 1 ORDER BY 1"""
    )
    assert rows(
        "coupon", "net_revenue", "new_customers", by="coupon", measures="net_revenue,new_customers"
    ) == by_hand(
        f"""SELECT post_title, {net}, SUM(returning_customer <=> 0) FROM {{orders}}
            JOIN wp_wc_order_coupon_lookup c
        ON c.order_id = o.id JOIN wp_posts p ON p.ID = coupon_id GROUP BY 1 ORDER BY 2 DESC"""
    )
    assert rows("weekday", "net_revenue", by="weekday", order_by="net_revenue") == by_hand(
        f"SELECT DAYNAME(date_paid), {net} FROM {{orders}} GROUP BY 1 ORDER BY 2 DESC"
    )
    assert rows("state", "net_revenue", by="state") == by_hand(
        f"""SELECT IF(state > '', state, '(none)'), {net} FROM {{orders}} LEFT JOIN wp_wc_order_addresses a
        ON a.order_id = o.id AND address_type = 'billing' GROUP BY 1 ORDER BY 2 DESC"""
    )
    months = rows("month", "net_revenue", by="month", where={"product": "Chai Blend"})
    assert len(months) == 15
    assert [month for month in months if month[1] != "0.0"] == by_hand(
        f"SELECT LEFT(date_paid, 7), {sold} FROM {{lines}} WHERE product_id = 45 "
        f"GROUP BY 1 HAVING {sold} ORDER BY 1"
    )
    one = {"variation": "Logo T-Shirt, Medium, Indigo"}
    assert rows("num_items_sold", where=one, period="this_year", date_basis="placed") == [["17"]]
    assert rows("days_to_complete", measures="days_to_complete") == by_hand(
        "SELECT ROUND(AVG(TIMESTAMPDIFF(SECOND, date_created, date_completed)) / 86400, 1) "
        "FROM {orders} WHERE parent_id = 0"
    )
    change = "CAST(SUM(IF(date_paid < '2026-11-01', -1, 1) * product_net_revenue) AS DECIMAL(20, 2))"
    assert rows(
        "product_id", "change", by="product", period="last_month", compare="previous_period", limit=8
    ) == by_hand(
        f"""SELECT product_id, {change} FROM {{lines}} WHERE date_paid >= '2026-10-01'
            AND date_paid < '2026-12-01'
        GROUP BY 1 ORDER BY ABS({change}) DESC LIMIT 8"""
    )


@pytest.mark.parametrize("name", ["shop-legacy", "shop-legacy+snapshot"])
def test_orders_in_posts_equal_sql_on_their_meta(shared_site, name):
    def value(key):
        return f"(SELECT meta_value FROM shop7_postmeta WHERE post_id = o.ID AND meta_key = '{key}')"

    statement = f"""SELECT {value("_billing_state")}, COUNT(*) FROM shop7_posts o
        WHERE post_type = 'shop_order' AND {COUNTED.replace("s.status", "post_status")} GROUP BY 1"""
    expected = [line.split("\t") for line in shared_site("shop-legacy").sql(statement).splitlines()]
    answer = ask(
        shared_site(name),
        "wc_analyze",
        by="state",
        measures="orders_count",
        period="all_time",
        date_basis="placed",
    )
    assert {row["state"]: row["orders_count"] for row in answer["data"]["rows"]} == {
        state.replace("NULL", "") or "(none)": int(count) for state, count in expected
    }


def test_products_that_fell_to_nothing_are_compared(shared_site):
    arguments = {"period": "last_month", "compare": "previous_period", "group_by": "product"}
    groups = ask(shared_site("shop-hpos+snapshot"), "wc_report", **arguments)["data"]["groups"]
    gone = {row["name"]: row["change"] for row in groups if not (row["items_sold"] or row["orders_count"])}
    assert (len(gone), gone["Storage Tin"]) == (5, -160)
    assert sum(cents(row["change"]) for row in groups) == cents(-409.43)


def test_tax_rates_name_their_basis_and_the_difference(shared_site):
    answer = ask(shared_site("shop-hpos+snapshot"), "wc_report", period="last_quarter", group_by="tax_rate")
    assert (answer["meta"]["group_date_basis"], answer["meta"]["date_basis"]) == ("date_created", "date_paid")
    gap = {"figure": "taxes", "groups": 292.49, "totals": 284.72, "difference": 7.77}
    assert answer["data"]["groups_against_totals"] == gap
    assert "DIFFERENT_DATE_BASIS" in warning_codes(answer)


def test_from_11_2_tax_rates_follow_the_date_setting(fresh_site):
    shop = fresh_site("shop-hpos")
    for version, taxes in (("11.1.2", 117.90), ("11.2.0", 95.51), ("12.0.0", 95.51)):
        shop.sql(
            f"UPDATE wp_options SET option_value = '{version}' WHERE option_name = 'woocommerce_version'"
        )
        groups = report(shop, "2026-11-01", "2026-11-30", group_by="tax_rate")["data"]["groups"]
        assert sum(cents(row["total_tax"]) for row in groups) == cents(taxes), version


@pytest.mark.parametrize("grouping", ["category", "product", "tax_rate", "coupon"])
def test_ids_are_whole_numbers(shared_site, grouping):
    for name in ("shop-hpos", "shop-legacy"):
        groups = report(shared_site(name), group_by=grouping)["data"]["groups"]
        assert {type(row[f"{grouping}_id"]) for row in groups} == {int}


@pytest.mark.parametrize("name", ["shop-hpos", "shop-hpos+snapshot"])
def test_a_deleted_products_name_finds_all_its_lines(shared_site, name):
    expected = shared_site("shop-hpos").sql(f"""SELECT SUM(product_net_revenue) FROM wp_wc_order_stats s
        JOIN wp_wc_order_product_lookup USING (order_id) JOIN wp_woocommerce_order_items USING (order_item_id)
        WHERE {COUNTED} AND date_paid IS NOT NULL AND order_item_name LIKE 'Limited Winter Box%'""")
    question = {"by": "product", "where": {"product": "limited winter box"}, "period": "all_time"}
    data = ask(shared_site(name), "wc_analyze", **question)["data"]
    assert [row["product_id"] for row in data["rows"]] == [94, 0]
    assert cents(data["totals"]["net_revenue"]) == cents(expected)
