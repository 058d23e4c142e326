"""wc_report against what WooCommerce itself answered."""

from calendar import monthrange
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.shops import (
    analytics_truth,
    ask,
    assert_reconciled,
    cents,
    envelope,
    in_cents,
    reasons,
    report,
    warning_codes,
)

MONEY = ("gross_sales", "refunds", "coupons", "net_revenue", "taxes", "shipping", "total_sales")
ADDITIVE = ("orders_count", "num_items_sold", *MONEY)
TEN = (*ADDITIVE, "avg_order_value")
days = st.dates(date(2025, 10, 1), date(2026, 12, 31))


def ten(figures):
    return {name: cents(figures[name]) for name in TEN}


def month_bounds(month):
    return f"{month}-01", f"{month}-{monthrange(*map(int, month.split('-')))[1]}"


def by_month(shop):
    return {row["label"]: ten(row) for row in report(shop, "2025-10-01", group_by="month")["data"]["groups"]}


def set_option(shop, name, value):
    table = f"{shop.spec.prefix}options"
    shop.sql(f"REPLACE INTO {table} (option_name, option_value) VALUES ('{name}', '{value}')")


@pytest.fixture(scope="module")
def emptied(fresh_site):
    """shop-hpos without its Analytics rows, and with the orders that they still counted out of the trash."""
    shop = fresh_site("shop-hpos")
    shop.sql(
        "UPDATE wp_wc_orders JOIN wp_wc_order_stats s ON order_id = id SET wp_wc_orders.status = s.status "
        "WHERE wp_wc_orders.status = 'trash'; DROP TABLE wp_wc_order_stats"
    )
    return shop


def test_each_month_equals_analytics(any_shop):
    for month, expected in analytics_truth(any_shop, "analytics_revenue_by_month").items():
        assert ten(report(any_shop, *month_bounds(month))["data"]["totals"]) == ten(expected), month


def test_each_period_equals_analytics(any_shop):
    for name, expected in analytics_truth(any_shop, "analytics_revenue_periods").items():
        data = report(any_shop, expected["after"], expected["before"])["data"]
        assert in_cents(data["totals"]) == ten(expected), name
        assert (data["total_revenue"], data["order_count"]) == (
            expected["total_sales"],
            expected["orders_count"],
        )


@pytest.mark.parametrize("period", ["last_7_days", "last_30_days"])
def test_recent_days_end_yesterday(any_shop, period):
    expected = analytics_truth(any_shop, "analytics_revenue_periods")[period]
    assert ten(ask(any_shop, "wc_report", period=period)["data"]["totals"]) == ten(expected)


@pytest.mark.parametrize("name", ["shop-hpos", "shop-legacy"])
def test_the_date_type_setting_is_followed(fresh_site, name):
    shop = fresh_site(name)
    for basis, months in analytics_truth(shop, "analytics_revenue_by_month_by_date_type").items():
        set_option(shop, "woocommerce_date_type", basis)
        assert by_month(shop) == {month: ten(figures) for month, figures in months.items()}, basis
        answer = report(shop, "2026-02-01", "2026-07-31", reconcile=True)
        assert answer["meta"]["date_basis"] == basis
        assert_reconciled(answer["data"])


def test_meta_states_the_basis(any_shop):
    answer, store = ask(any_shop, "wc_report"), any_shop.truth["store"]
    meta = answer["meta"]
    assert (meta["date_from"], meta["date_to"], meta["range_days"]) == ("2026-12-01", "2026-12-21", 21)
    assert (meta["currency"], meta["timezone"]) == (store["currency"], any_shop.truth["site"]["timezone"])
    assert set(meta["counted_statuses"]) == {"wc-processing", "wc-on-hold", "wc-completed", "wc-refunded"}
    assert ("ANALYTICS_UNAVAILABLE" in warning_codes(answer)) != store["analytics_tables_filled"]


def test_rebuilding_follows_the_newer_refund_rules(emptied):
    months = emptied.truth["analytics_revenue_by_month"]
    assert by_month(emptied) == {month: ten(figures) for month, figures in months.items()}
    groups = {row["product_id"]: row for row in report(emptied, group_by="product")["data"]["groups"]}
    for product in emptied.truth["analytics_top_products"]["all_time_by_items_sold"]:
        if "(Deleted)" not in product["name"]:
            assert product.items() <= groups[product["product_id"]].items()


def test_a_deleted_product_keeps_the_returns_made_after_it_went(emptied):
    expected = emptied.sql("""SELECT SUM(meta_value) FROM wp_woocommerce_order_items i
        JOIN wp_woocommerce_order_itemmeta USING (order_item_id) JOIN wp_wc_orders o ON o.id = i.order_id
        WHERE meta_key = '_line_total' AND order_item_name LIKE 'Limited Winter Box%'
        AND status IN ('wc-completed', 'wc-refunded')""")
    groups = report(emptied, group_by="product")["data"]["groups"]
    deleted = [(row["product_id"], cents(row["net_revenue"])) for row in groups if "Deleted" in row["name"]]
    assert deleted == [(94, cents(expected))]


def test_from_11_1_a_full_refund_takes_only_what_is_left(emptied):
    before = report(emptied, reconcile=True)["data"]
    set_option(emptied, "woocommerce_version", "11.1.0")
    after = report(emptied, reconcile=True)["data"]
    set_option(emptied, "woocommerce_version", "11.0.1")
    # Orders 192 and 611 each had one item refunded first, of 24.00 and 28.95.
    assert cents(after["totals"]["net_revenue"]) - cents(before["totals"]["net_revenue"]) == cents(52.95)
    assert after["totals"]["refunds"] == after["from_orders"]["refunds_issued"]
    assert "refund_counted_twice" not in reasons(after)
    assert_reconciled(after)


def test_products_equal_the_products_report(any_shop):
    expected = analytics_truth(any_shop, "analytics_top_products")
    for key, bounds in (("all_time", ()), ("2026-11", month_bounds("2026-11"))):
        data = report(any_shop, *bounds, group_by="product", top_products=10)["data"]
        groups = {row["product_id"]: row for row in data["groups"]}
        for product in expected[f"{key}_by_items_sold"]:
            wanted = product | {"name": product["name"].replace("&amp;", "&")}
            assert wanted.items() <= groups[product["product_id"]].items()
        most = [product["items_sold"] for product in expected[f"{key}_by_items_sold"]]
        assert [product["quantity_sold"] for product in data["top_products"]] == most[:10]


def test_coupons_equal_the_coupons_report(any_shop):
    groups = {row["code"]: row for row in report(any_shop, group_by="coupon")["data"]["groups"]}
    expected = analytics_truth(any_shop, "analytics_coupons")
    assert len(groups) == len(expected)
    for coupon in expected:
        assert coupon.items() <= groups[coupon["code"]].items()


def test_tax_rates_equal_the_taxes_report(any_shop):
    figures = ("orders_count", "total_tax", "order_tax", "shipping_tax")
    groups = report(any_shop, group_by="tax_rate")["data"]["groups"]
    assert {row["tax_rate_id"]: [row[name] for name in figures] for row in groups} == {
        row["tax_rate_id"]: [row[name] for name in figures]
        for row in analytics_truth(any_shop, "analytics_taxes")
    }
    assert groups[0]["label"] in ("HST 13% (CA-ON)", "CGST 9% (IN-KA)")


def test_a_week_is_compared_with_as_many_days(made_shop):
    first, *_ = report(made_shop, "2026-11-01", "2026-11-30", group_by="week", compare="previous_period")[
        "data"
    ]["groups"]
    same_days = report(made_shop, "2026-10-01", f"2026-10-{first['date_to'][-2:]}")["data"]["totals"]
    assert first["previous"] == same_days["net_revenue"]


def test_plain_sums_equal_the_orders_and_add_up(any_shop):
    for month, expected in any_shop.truth["order_sums_by_month"].items():
        data = report(any_shop, *month_bounds(month), reconcile=True)["data"]
        assert data["from_orders"] == expected, month
        assert_reconciled(data)


def test_reconciliation_names_the_awkward_orders(shared_site):
    shop = shared_site("shop-hpos")
    cases, named = shop.truth["cases"], reasons(report(shop, reconcile=True)["data"])
    assert named["trashed_order"] == cases["trashed_order"]
    assert named["refund_counted_twice"] == [
        case["order"] for case in cases["refund_remainder_after_partial"]
    ]
    assert set(cases["cash_on_delivery_processing_not_yet_paid"]) <= set(named["unpaid"])
    january = report(shop, *month_bounds("2026-01"), reconcile=True)["data"]["differences"]
    (twice,) = (item for item in january if item["reason"] == "refund_counted_twice")
    assert (twice["order_ids"], twice["amount"]) == ([192], -24)


@settings(max_examples=10)
@given(days, days, st.sampled_from(["day", "week", "month", "payment_method", "country"]))
def test_groups_sum_to_totals_and_differences_add_up(made_shop, first, last, grouping):
    data = report(made_shop, first, last, group_by=grouping, reconcile=True)["data"]
    for name in ADDITIVE:
        assert sum(cents(row[name]) for row in data["groups"]) == cents(data["totals"][name]), name
    assert_reconciled(data)


def test_categories_hold_their_products(made_shop):
    products = {row["product_id"]: row for row in report(made_shop, group_by="product")["data"]["groups"]}
    listed = ask(made_shop, "wc_get_products", columns=["id", "categories"], limit=50)["data"]["products"]
    for row in report(made_shop, group_by="category")["data"]["groups"]:
        inside = [
            products[item["id"]]
            for item in listed
            if row["label"] in item["categories"] and item["id"] in products
        ]
        if row["category_id"]:
            assert cents(row["net_revenue"]) == sum(cents(item["net_revenue"]) for item in inside)


@pytest.mark.parametrize(
    ("compare", "earlier"), [("previous_period", "2026-10"), ("previous_year", "2025-11")]
)
def test_comparison_does_the_arithmetic(any_shop, compare, earlier):
    months = analytics_truth(any_shop, "analytics_revenue_by_month")
    now, before = ten(months["2026-11"]), ten(months[earlier])
    data = ask(any_shop, "wc_report", period="last_month", compare=compare, group_by="month")["data"]
    comparison = data["comparison"]
    assert (comparison["date_from"], comparison["date_to"]) == month_bounds(earlier)
    assert in_cents(comparison["totals"]) == before
    assert in_cents(comparison["change"]) == {name: now[name] - before[name] for name in TEN}
    growth = float(round((now["net_revenue"] / before["net_revenue"] - 1) * 100, 1))
    assert comparison["change_percent"]["net_revenue"] == data["groups"][0]["change_percent"] == growth


def test_ten_years_are_allowed_and_more_are_clamped(made_shop):
    decade = report(made_shop, "2017-01-01", "2026-12-31", group_by="month")
    assert len(decade["data"]["groups"]) == 120
    assert decade["data"]["groups"][0]["orders_count"] == 0
    assert not decade["meta"]["range_clamped"]
    longer = report(made_shop, "2026-12-31", "1990-01-01")
    assert "RANGE_CLAMPED" in warning_codes(longer)
    assert longer["data"]["totals"] == decade["data"]["totals"]
    assert ask(made_shop, "wc_report", period="all_time")["data"]["totals"] == decade["data"]["totals"]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"period": "soon"}, "INVALID_PERIOD"),
        ({"date_from": "2026-02-30"}, "INVALID_DATE"),
        ({"top_products": 21}, "INVALID_ARGUMENT"),
    ],
)
def test_bad_arguments_are_refused(shared_site, arguments, code):
    assert envelope(shared_site("made-hpos"), "wc_report", **arguments)["error"]["code"] == code


@pytest.mark.parametrize("name", ["made-hpos", "made-legacy"])
def test_tables_may_differ_in_collation(fresh_site, name):
    shop = fresh_site(name)
    set_option(shop, "woocommerce_version", "11.0.1")
    conversion = "CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci"
    for table in ("users", "wc_order_stats", "woocommerce_order_items"):
        shop.sql(f"ALTER TABLE {shop.spec.prefix}{table} {conversion}")
    assert_reconciled(report(shop, group_by="coupon", reconcile=True)["data"])
    assert len(ask(shop, "wc_get_customer", top=3)["data"]["customers"]) == 3


def test_rebuilding_gives_guest_orders_to_the_account_from_10_2(emptied):
    ranked = ask(emptied, "wc_get_customer", top=10)["data"]["customers"]
    assert [(row["customer_id"], row["orders_count"], float(row["total_spend"])) for row in ranked] == [
        (row["user_id"], row["orders_count"], row["total_spend"])
        for row in emptied.truth["analytics_top_customers"]
    ]
