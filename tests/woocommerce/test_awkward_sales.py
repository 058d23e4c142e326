"""Small shops written by hand, in both order stores, with Analytics filled and empty."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from uuid import uuid4

import pytest

from phpclaw_admin.demo.shop_orders import Line, Order
from phpclaw_admin.tools.woocommerce.sales.periods import Span, named_span
from tests.support.shop_edits import change, set_currency
from tests.support.shops import (
    NOON,
    ask,
    assert_reconciled,
    envelope,
    order_of,
    reasons,
    report,
    shop_with,
    warning_codes,
)

either_store = pytest.mark.parametrize("hpos", [True, False], ids=["hpos", "posts"])
either_ledger = pytest.mark.parametrize("analytics", [True, False], ids=["stored", "rebuilt"])


@pytest.fixture
def make(tmp_path):
    return lambda orders, **settings: shop_with(f"sqlite:///{tmp_path}/{uuid4().hex}.db", orders, **settings)


@either_store
@either_ledger
def test_a_refunded_order_still_counts(make, hpos, analytics):
    refunded = order_of(20, status="refunded")
    refunded.refund = Order(refunded.customer, NOON, [Line(refunded.lines[0].article, -1, -2000, 0)])
    totals = report(make([order_of(20)] * 4 + [refunded], hpos=hpos, analytics=analytics))["data"]["totals"]
    assert (totals["net_revenue"], totals["refunds"], totals["orders_count"]) == (80, 20, 5)
    assert (totals["gross_sales"], totals["total_sales"], totals["avg_order_value"]) == (100, 80, 20)


@either_store
@either_ledger
def test_days_are_the_sites_own_across_clock_changes(make, hpos, analytics):
    days = {
        (2024, 1, 1, 1, 50): "2023-12-31",
        (2024, 3, 10, 5, 59): "2024-03-09",
        (2024, 3, 11, 5, 0): "2024-03-11",
        (2024, 11, 3, 5, 0): "2024-11-03",
        (2024, 11, 5, 5, 59): "2024-11-04",
    }
    orders = [order_of(10, datetime(*moment, tzinfo=UTC)) for moment in days]
    shop = make(orders, hpos=hpos, analytics=analytics, timezone="America/Chicago")
    series = report(shop, "2023-12-01", "2024-12-01", group_by="day")["data"]["groups"]
    assert [row["label"] for row in series if row["orders_count"]] == list(days.values())
    for day in days.values():
        assert report(shop, day, day)["data"]["order_count"] == 1
        assert ask(shop, "wc_get_orders", date_from=day, date_to=day)["meta"]["total"] == 1


@either_store
@either_ledger
def test_cash_on_delivery_counts_only_by_the_day_it_was_placed(make, hpos, analytics):
    orders = [order_of(50, method="cod", status="processing", paid=None, completed=None)]
    data = report(make(orders, hpos=hpos, analytics=analytics), reconcile=True)["data"]
    assert (data["total_revenue"], reasons(data)) == (0, {"unpaid": [1]})
    assert_reconciled(data)
    by_placing = make(orders, hpos=hpos, analytics=analytics, woocommerce_date_type="date_created")
    assert report(by_placing)["data"]["total_revenue"] == 50


@either_store
def test_an_order_that_analytics_lacks_is_named(make, hpos):
    shop = make([order_of(10)] * 3, hpos=hpos, analytics=True)
    change(shop, "DELETE FROM wp_wc_order_stats WHERE order_id = 2")
    answer = report(shop, reconcile=True)
    data = answer["data"]
    assert (data["total_revenue"], data["from_orders"]["total"]) == (20, 30)
    assert reasons(data) == {"missing_from_analytics": [2]}
    assert warning_codes(answer) == ["ANALYTICS_BEHIND"]


def test_history_that_was_never_imported_comes_from_the_orders(make):
    shop = make([order_of(10, NOON - timedelta(days=400)), order_of(7)], hpos=True, analytics=True)
    change(shop, "DELETE FROM wp_wc_order_stats WHERE order_id = 1")
    answer = report(shop, "2025-01-01", "2025-12-31")
    assert (answer["data"]["total_revenue"], warning_codes(answer)) == (10, ["ANALYTICS_UNAVAILABLE"])


def test_deleted_and_changed_orders_are_named(make):
    shop = make([order_of(10)] * 3, hpos=True, analytics=True)
    change(
        shop,
        "DELETE FROM wp_wc_orders WHERE id = 1; UPDATE wp_wc_orders SET total_amount = 12 WHERE id = 2;"
        "UPDATE wp_wc_orders SET status = 'wc-cancelled' WHERE id = 3",
    )
    data = report(shop, reconcile=True)["data"]
    assert reasons(data) == {"deleted_order": [1], "analytics_out_of_date": [2, 3]}
    assert_reconciled(data)


@either_store
@either_ledger
def test_two_currencies_give_two_totals(make, hpos, analytics):
    shop = make([order_of(100), order_of(1000)], hpos=hpos, analytics=analytics, woocommerce_currency="EUR")
    set_currency(shop, 1, "EUR")
    set_currency(shop, 2, "SEK")
    answer = report(shop, group_by="product", reconcile=True)
    data, each = answer["data"], {"EUR": 100, "SEK": 1000}
    assert {row["currency"]: row["total_sales"] for row in data["by_currency"]} == each
    assert {row["currency"]: row["net_revenue"] for row in data["groups"]} == each
    assert "MIXED_CURRENCIES" in warning_codes(answer)
    assert (data["total_revenue"], answer["meta"]["currency"]) == (
        (1100, "mixed") if analytics else (100, "EUR")
    )
    assert_reconciled(data)
    (guest,) = ask(shop, "wc_get_customer", email=order_of(1).customer.who.email)["data"]["customers"]
    assert guest["spent_by_currency"] == {"EUR": "100.00", "SEK": "1000.00"}
    ranked = ask(shop, "wc_get_customer", top=5)["data"]["customers"]
    assert {row["currency"]: row["total_spend"] for row in ranked} == guest["spent_by_currency"]


def test_amounts_that_the_shop_converted_are_kept(make):
    shop = make([order_of(100), order_of(1000)], hpos=True, analytics=True)
    set_currency(shop, 2, "SEK")
    change(shop, "UPDATE wp_wc_order_stats SET total_sales = 75, net_total = 75 WHERE order_id = 2")
    answer = report(shop)
    assert (answer["data"]["total_revenue"], answer["meta"]["currency"]) == (175, "GBP")


@either_store
@either_ledger
def test_custom_statuses_count_unless_excluded(make, hpos, analytics):
    orders = [
        order_of(1, status="shipped"),
        order_of(20, status="cancelled"),
        order_of(300, status="on-hold"),
    ]
    shop = make(orders, hpos=hpos, analytics=analytics)
    answer = report(shop, reconcile=True)
    assert (answer["data"]["total_revenue"], reasons(answer["data"])) == (301, {"other_status": [1]})
    assert "wc-shipped" in answer["meta"]["counted_statuses"]
    assert ask(shop, "wc_get_orders", status="Shipped")["meta"]["total"] == 1
    excluded = {"woocommerce_excluded_report_order_statuses": ["shipped", "on-hold"]}
    data = report(make(orders, hpos=hpos, analytics=analytics, **excluded), reconcile=True)["data"]
    assert (data["total_revenue"], reasons(data)) == (20, {"other_status": [2], "excluded_status": [3]})


def test_a_shop_from_before_the_paid_date_uses_the_day_placed(make):
    shop = make([order_of(50, paid=None)], hpos=False, analytics=True, woocommerce_version="7.0.0")
    change(
        shop,
        "DROP INDEX wp_wc_order_stats__idx_date_paid_status_parent; DROP TABLE wp_wc_orders;"
        "ALTER TABLE wp_wc_order_stats DROP date_paid; ALTER TABLE wp_wc_order_stats DROP date_completed",
    )
    answer = report(shop, group_by="week", reconcile=True)
    assert (answer["data"]["total_revenue"], answer["meta"]["date_basis"]) == (50, "date_created")


def test_three_decimal_places_are_kept(make):
    shop = make([order_of(1)], hpos=True, analytics=False, woocommerce_price_num_decimals=3)
    change(shop, "UPDATE wp_wc_orders SET total_amount = 1.235")
    assert report(shop)["data"]["total_revenue"] == 1.235
    assert ask(shop, "wc_get_orders")["data"]["orders"][0]["total"] == "1.235"


def test_weeks_start_when_the_site_says(make):
    shop = make([], hpos=True, analytics=True, start_of_week=0)
    assert ask(shop, "wc_report", period="this_week")["meta"]["date_from"] == "2026-12-20"
    weeks = report(shop, "2026-12-01", "2026-12-14", group_by="week")["data"]["groups"]
    assert [row["date_to"] for row in weeks] == ["2026-12-05", "2026-12-12", "2026-12-14"]


@pytest.mark.parametrize(("hpos", "total"), [(True, "10.00"), (False, "99.00")])
def test_the_option_decides_the_store(make, hpos, total):
    shop = make(
        [order_of(10)],
        hpos=True,
        analytics=False,
        woocommerce_custom_orders_table_enabled="yes" if hpos else "no",
    )
    stale = make([order_of(99)], hpos=False, analytics=False).database_url.removeprefix("sqlite:///")
    copies = (f"INSERT INTO {table} SELECT * FROM stale.{table};" for table in ("wp_posts", "wp_postmeta"))
    change(shop, f"ATTACH '{stale}' AS stale; {''.join(copies)}")
    assert [order["total"] for order in ask(shop, "wc_get_orders")["data"]["orders"]] == [total]
    assert report(shop)["data"]["total_revenue"] == float(total)


@pytest.mark.parametrize(
    ("period", "span", "previous"),
    [
        ("this_month", "2024-03-01 2024-03-30", "2024-02-01 2024-02-29"),
        ("last_month", "2024-02-01 2024-02-29", "2024-01-01 2024-01-31"),
        ("this_week", "2024-03-25 2024-03-30", "2024-03-18 2024-03-23"),
        ("last_quarter", "2023-10-01 2023-12-31", "2023-07-01 2023-09-30"),
        ("this_year", "2024-01-01 2024-03-30", "2023-01-01 2023-03-30"),
        ("last_7_days", "2024-03-23 2024-03-29", "2024-03-16 2024-03-22"),
        ("yesterday", "2024-03-29 2024-03-29", "2024-03-28 2024-03-28"),
    ],
)
def test_a_period_is_compared_with_its_like(period, span, previous):
    found = named_span(period, date(2024, 3, 30), first_weekday=0)
    assert [found, found.previous(period)] == [
        Span(*map(date.fromisoformat, text.split())) for text in (span, previous)
    ]


def test_another_blogs_user_is_no_customer(make):
    shop = make([order_of(10)], hpos=True, analytics=True)
    change(
        shop,
        "CREATE TABLE wp_blogs (blog_id, site_id); CREATE TABLE wp_sitemeta (site_id, meta_key, meta_value);"
        "INSERT INTO wp_users SELECT 2, user_login, user_pass, user_nicename, 'other@example.com', user_url,"
        " user_registered, user_activation_key, user_status, display_name FROM wp_users",
    )
    network = replace(shop, blog_id=1)
    assert ask(shop, "wc_get_customer", customer_id=2)["meta"]["count"] == 1
    assert ask(network, "wc_get_customer", customer_id=1)["meta"]["count"] == 1
    for who in ({"customer_id": 2}, {"email": "other@example.com"}):
        assert envelope(network, "wc_get_customer", **who)["error"]["code"] == "CUSTOMER_NOT_FOUND"
