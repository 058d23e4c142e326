"""Analysis of small shops written by hand, in both order stores, with Analytics filled and empty."""

from datetime import UTC, datetime
from uuid import uuid4

import pytest

from phpclaw_admin.caller import READ_PERSONAL_DATA
from phpclaw_admin.demo.shop_catalog import Article, Coupon
from phpclaw_admin.demo.shop_orders import Line, Order, customer
from phpclaw_admin.demo.wordpress_schema import POSTS
from tests.support.shop_edits import change, set_currency
from tests.support.shops import NOON, ask, envelope, order_of, report, shop_with, warning_codes
from tests.support.sites import caller_with

MAY = datetime(2026, 5, 15, 12, tzinfo=UTC)
JUNE = {"date_from": "2026-06-01", "date_to": "2026-06-30"}


@pytest.fixture(params=["hpos stored", "hpos rebuilt", "posts stored", "posts rebuilt"])
def make(request, tmp_path):
    kind = {"hpos": "hpos" in request.param, "analytics": "stored" in request.param}

    def shop(orders, script="", **settings):
        spec = shop_with(f"sqlite:///{tmp_path}/{uuid4().hex}.db", orders, **kind, **settings)
        change(spec, script)
        return spec

    return shop


def analyze(shop, **arguments):
    return ask(shop, "wc_analyze", **JUNE | arguments)


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def post(post_id, title, kind="product", status="publish"):
    values = {"ID": post_id, "post_title": title, "post_type": kind, "post_status": status}
    row = [values.get(name, field.default or 0) for name, field in POSTS.fields.items()]
    return f"INSERT INTO wp_posts VALUES {tuple(map(str, row))};"


def category(term_id, name, parent=0, *products):
    filed = "".join(f"INSERT INTO wp_term_relationships VALUES ({each}, {term_id}, 0);" for each in products)
    return f"""INSERT INTO wp_terms VALUES ({term_id}, '{name}', 'slug-{term_id}', 0);
        INSERT INTO wp_term_taxonomy VALUES ({term_id}, {term_id}, 'product_cat', '', {parent}, 0); {filed}"""


@pytest.mark.parametrize(
    ("grouping", "gone"), [("payment_method", "paypal"), ("coupon", "may10"), ("tax_rate", 1)]
)
def test_a_group_that_only_the_earlier_period_has_is_listed(make, grouping, gone):
    line = Line(order_of(50).lines[0].article, 1, 4500, 900)
    british = next(buyer for buyer in map(customer, range(1, 20)) if buyer.country == "GB")
    earlier = Order(british, MAY, [line], coupon=Coupon(700, "may10", 10, None), method="paypal", paid=MAY)
    shop = make([earlier, order_of(10)], post(700, "may10", "shop_coupon"))
    groups = report(shop, **JUNE, group_by=grouping, compare="previous_period")["data"]["groups"]
    key, lost = {"payment_method": ("label", 45), "coupon": ("code", 5), "tax_rate": ("tax_rate_id", 9)}[
        grouping
    ]
    assert columns(groups, key, "previous", "change")[-1] == (gone, lost, -lost)
    first = analyze(shop, by=grouping, compare="previous_period")["data"]["rows"][0]
    assert (first["change_percent"], first["orders_count"], first["orders_count_previous"]) == (-100, 0, 1)


@pytest.mark.parametrize(
    ("grouping", "figure", "gap"), [("product", "net_revenue", 45), ("coupon", "coupons", 5)]
)
def test_other_groups_name_their_basis_and_the_difference(make, grouping, figure, gap):
    line = Line(order_of(50).lines[0].article, 1, 4500, 0)
    unpaid = Order(
        customer(1), NOON, [line], coupon=Coupon(700, "june", 10, None), method="cod", status="on-hold"
    )
    shop = make([unpaid, order_of(10)])
    answer = report(shop, **JUNE, group_by=grouping)
    assert answer["data"]["groups_against_totals"].items() >= {"figure": figure, "difference": gap}.items()
    assert "DIFFERENT_DATE_BASIS" in warning_codes(answer)
    assert "DIFFERENT_DATE_BASIS" not in warning_codes(report(shop, **JUNE, group_by="week"))


def test_currencies_are_never_mixed(make):
    shop = make([order_of(100), order_of(1000), order_of(7, MAY)])
    set_currency(shop, 2, "SEK")
    set_currency(shop, 3, "EUR")
    answer = analyze(shop, by="payment_method", compare="previous_period")
    data = answer["data"]
    each = [("GBP", 100, 0), ("EUR", 0, 7), ("SEK", 1000, 0)]
    assert columns(data["rows"], "currency", "net_revenue", "previous") == each
    assert columns(data["by_currency"], "currency", "net_revenue", "previous") == each
    assert (data["totals"]["net_revenue"], answer["meta"]["currency"]) == (100, "GBP")
    assert "MIXED_CURRENCIES" in warning_codes(answer)
    second = analyze(shop, by="customer", limit=1, offset=1)
    assert (columns(second["data"]["rows"], "currency"), second["meta"]["total"]) == ([("SEK",)], 2)
    assert analyze(shop, where={"currency": "sek"})["data"]["totals"]["net_revenue"] == 1000


@pytest.mark.parametrize(("code", "total"), [("KWD", 1234.567), ("JPY", 1235), ("SEK", 1234.57)])
def test_each_currency_has_its_own_precision(make, code, total):
    shop = make(
        [order_of(1)],
        "UPDATE wp_wc_orders SET total_amount = 1234.567;"
        "UPDATE wp_wc_order_stats SET total_sales = 1234.567;"
        "UPDATE wp_postmeta SET meta_value = '1234.567' WHERE meta_key = '_order_total'",
    )
    set_currency(shop, 1, code)
    assert report(shop)["data"]["by_currency"][-1]["total_sales"] == total
    assert analyze(shop, measures="total_sales")["data"]["by_currency"][-1]["total_sales"] == total


@pytest.mark.parametrize(("quantity", "total"), [("0.5", 1.5), ("0.125", 1.125), ("2", 3)])
def test_quantities_keep_their_fractions(make, quantity, total):
    shop = make(
        [order_of(10), order_of(10)],
        f"""UPDATE wp_woocommerce_order_itemmeta SET meta_value = '{quantity}'
            WHERE meta_key = '_qty' AND order_item_id = 1;
        UPDATE wp_wc_order_stats SET num_items_sold = {quantity} WHERE order_id = 1;
        UPDATE wp_wc_order_product_lookup SET product_qty = {quantity} WHERE order_id = 1""",
    )
    data = report(shop, group_by="product", reconcile=True)["data"]
    (row,) = analyze(shop, by="product")["data"]["rows"]
    counts = (data["totals"]["num_items_sold"], data["groups"][0]["items_sold"], data["from_orders"]["items"])
    assert {*counts, data["top_products"][0]["quantity_sold"], row["num_items_sold"]} == {total}


@pytest.mark.parametrize("spelling", ["shipped", "wc-shipped", "Partly Paid"])
def test_a_plugins_status_is_a_row_and_a_filter(make, spelling):
    shop = make([order_of(3, status="shipped"), order_of(3, status="partly-paid"), order_of(20)])
    rows = analyze(shop, by="status")["data"]["rows"]
    assert columns(rows, "status", "net_revenue") == [("completed", 20), ("partly-paid", 3), ("shipped", 3)]
    assert analyze(shop, where={"status": spelling})["data"]["totals"] == {
        "net_revenue": 3,
        "orders_count": 1,
    }


def test_fees_and_the_rows_left_out_are_named(make):
    with_fee, other = order_of(20), order_of(5)
    with_fee.net, with_fee.total = 2300, 2300
    other.lines = [Line(Article(9001, 0, "Other", 500, 1), 1, 500, 0)]
    data = analyze(make([with_fee, other]), by="product", measures="net_revenue", limit=1)["data"]
    assert columns(data["rows"], "product", "net_revenue") == [("Thing (Deleted)", 20)]
    assert [(part["label"][:13], part["net_revenue"]) for part in data["remainder"]] == [
        ("All others", 5),
        ("On no product", 3),
    ]
    assert data["totals"] == {"net_revenue": 28}


def test_a_category_holds_its_descendants_once(make):
    tree = category(50, "Drinks") + category(51, "Tea", 50, 9000) + category(52, "Green", 51, 9000)
    shop = make([order_of(10)], tree + category(53, "Tea"))
    answer = analyze(shop, by="category")
    assert columns(answer["data"]["rows"], "category_id", "net_revenue") == [(50, 10), (51, 10), (52, 10)]
    assert "ROWS_OVERLAP" in warning_codes(answer)
    assert analyze(shop, where={"category": ["drinks", 52]})["data"]["totals"]["net_revenue"] == 10
    error = envelope(shop, "wc_analyze", where={"category": "tea"})["error"]
    assert (error["code"], [each["id"] for each in error["candidates"]]) == ("AMBIGUOUS_NAME", [51, 53])


def test_categories_that_are_each_others_parents_end(make):
    shop = make([order_of(10)], category(50, "One", 51, 9000) + category(51, "Two", 50))
    assert columns(analyze(shop, by="category")["data"]["rows"], "category", "net_revenue") == [
        ("One", 10),
        ("Two", 10),
    ]


def test_a_name_is_found_as_people_type_it(make):
    shop = make([order_of(10)], post(9000, "Salt &amp; Pepper") + post(9001, "Salt &amp; Pepper Mill"))
    for name in ("salt & pepper", " Salt &amp; Pepper ", "pepper, salt", "#9000", 9000.0):
        assert analyze(shop, where={"product": name})["meta"]["where"] == {"product": [9000]}
    assert envelope(shop, "wc_analyze", where={"product": "salt"})["error"]["code"] == "AMBIGUOUS_NAME"


def test_an_unpublished_products_name_is_kept_from_those_who_may_not_read_it(make):
    shop, caller = (
        make([order_of(10)], post(9000, "Surprise", status="draft")),
        caller_with("phpclaw_use_chat", READ_PERSONAL_DATA),
    )
    questions = ({"by": "product"}, {"where": {"product": 9000}}, {"where": {"product": "Surp"}})
    assert "Surprise" not in str([envelope(shop, "wc_analyze", caller, **JUNE, **each) for each in questions])
    assert (
        envelope(shop, "wc_analyze", caller, where={"product": "Surprise"})["error"]["code"] == "UNKNOWN_NAME"
    )


@pytest.mark.parametrize("key", ["_cogs_value", "_wc_cog_item_total_cost"])
def test_a_missing_cost_is_not_zero(make, key):
    orders = [order_of(30), order_of(10, method="paypal")]
    assert envelope(make(orders), "wc_analyze", measures="profit")["error"]["code"] == "NO_COSTS"
    costs = (
        f"INSERT INTO wp_woocommerce_order_itemmeta VALUES (900, 1, '{key}', '12'), (901, 2, '{key}', '0')"
    )
    answer = analyze(make(orders, costs), by="payment_method", measures="profit,cost,margin")
    figures = ("profit", "cost", "margin", "cost_coverage")
    assert columns(answer["data"]["rows"], *figures) == [(18, 12, 60, 100), (None, None, None, 0)]
    assert columns([answer["data"]["totals"]], *figures) == [(18, 12, 60, 75)]
    assert "COSTS_INCOMPLETE" in warning_codes(answer)


def test_a_campaign_is_one_row_however_it_is_spelled(make):
    origins = [{"utm_campaign": name} for name in ("Spring", "spring ", "")]
    rows = analyze(make([order_of(10, origin=origin) for origin in origins]), by="utm_campaign")["data"][
        "rows"
    ]
    assert [(row["utm_campaign"].lower(), row["orders_count"]) for row in rows] == [
        ("spring", 2),
        ("(none)", 1),
    ]


def test_hours_are_the_sites_own_across_a_clock_change(make):
    orders = [order_of(10, datetime(2026, 3, day, 15, tzinfo=UTC)) for day in (7, 9)]
    shop = make(orders, timezone="America/Chicago")
    rows = analyze(shop, by="hour,weekday", date_from="2026-03-01")["data"]["rows"]
    assert columns(rows, "hour", "weekday") == [(9, "Saturday"), (10, "Monday")]


def sale(product_id, name, amount, variation_id=0):
    order = order_of(amount)
    order.lines = [Line(Article(product_id, variation_id, name, amount * 100, 1), 1, amount * 100, 0)]
    return order


def test_a_deleted_product_is_found_by_name_with_the_lines_that_lost_its_id(make):
    orders = [sale(9000, "Winter Box", 10), sale(0, "Winter Box", 4), sale(0, "Old Tin", 1)]
    shop = make([*orders, sale(9002, "Summer Box", 7)])
    for name, net in (("winter box", 14), ("Winter Box (Deleted)", 14), ("tin", 1), (9000, 10)):
        answer = analyze(shop, where={"product": name})
        assert answer["data"]["totals"]["net_revenue"] == net
        assert analyze(shop, where=answer["meta"]["where"])["data"]["totals"]["net_revenue"] == net
    for name, code in (("box", "AMBIGUOUS_NAME"), ("int", "UNKNOWN_NAME")):
        assert envelope(shop, "wc_analyze", where={"product": name})["error"]["code"] == code
    lost = ("Several products (Deleted)", 5)
    assert columns(analyze(shop, by="product")["data"]["rows"], "product", "net_revenue")[-1] == lost
    rows = analyze(shop, by="product", where={"product": "winter"})["data"]["rows"]
    assert columns(rows, "product", "net_revenue") == [("Winter Box (Deleted)", net) for net in (10, 4)]


def test_a_deleted_product_does_not_go_by_the_name_of_one_variation(make):
    shop = make([sale(9000, "Mug - Small", 10, 9001), sale(9000, "Mug - Large", 4, 9002)])
    rows = analyze(shop, by="product", where={"product": "Mug"})["data"]["rows"]
    assert columns(rows, "product", "net_revenue") == [("Mug (Deleted)", 14)]
    assert envelope(shop, "wc_analyze", where={"product": "Mug - Large"})["error"]["code"] == "UNKNOWN_NAME"


_WPML = """CREATE TABLE wp_icl_translations (element_type, element_id INT, trid INT, source_language_code);
    INSERT INTO wp_icl_translations VALUES ('post_product', 9000, 1, NULL), ('post_product', 9001, 1, 'en'),
    ('tax_product_cat', 50, 2, NULL), ('tax_product_cat', 51, 2, 'en')"""
_POLYLANG = """INSERT INTO wp_term_taxonomy
    VALUES (60, 60, 'post_translations', '', 0, 2), (61, 61, 'term_translations', '', 0, 2);
    INSERT INTO wp_term_relationships VALUES (9000, 60, 0), (9001, 60, 0), (50, 61, 0), (51, 61, 0)"""


@pytest.mark.parametrize("ties", [_WPML, _POLYLANG], ids=["wpml", "polylang"])
def test_a_translated_product_or_category_is_one_row_and_one_filter(make, ties):
    catalogue = post(9000, "Chai") + post(9001, "Chai") + category(50, "Tea", 0, 9000)
    shop = make(
        [sale(9000, "Chai", 10), sale(9001, "Chai", 4)], catalogue + category(51, "Tee", 0, 9001) + ties
    )
    for name, key in (("product", 9000), ("category", 50)):
        assert columns(analyze(shop, by=name)["data"]["rows"], f"{name}_id", "net_revenue") == [(key, 14)]
    for name, value in (("product", "chai"), ("product", 9001), ("category", "Tee"), ("bought_with", 9000)):
        assert analyze(shop, where={name: value})["data"]["totals"]["net_revenue"] == 14


def test_a_refund_counts_in_its_own_month(make):
    order = order_of(30, MAY, origin={"source_type": "typein"})
    order.refund = Order(order.customer, NOON, [Line(order.lines[0].article, -1, -1200, 0)])
    question = {"measures": "net_revenue,refunds,items_refunded,orders_count", "date_from": "2026-05-01"}
    for where in (None, {"product": 9000}, {"source": "Direct"}):
        rows = analyze(make([order]), by="month", where=where, **question)["data"]["rows"]
        assert [tuple(row.values()) for row in rows] == [("2026-05", 30, 0, 0, 1), ("2026-06", -12, 12, 1, 0)]


def test_a_day_of_25_hours_holds_all_its_orders(make):
    """In Chicago, 1 November 2026 runs from 05:00 UTC to 06:00 UTC on the next day."""
    moments = [(1, 4), (1, 5), (1, 6), (1, 7), (2, 5), (2, 6)]
    orders = [order_of(10, datetime(2026, 11, *moment, 30, tzinfo=UTC)) for moment in moments]
    shop = make(orders, timezone="America/Chicago")
    rows = analyze(shop, by="day,hour", date_from="2026-11-01", date_to="2026-11-01")["data"]["rows"]
    assert columns(rows, "hour", "orders_count") == [(0, 1), (1, 2), (23, 1)]


def test_a_product_in_two_categories_counts_in_each_and_once_in_the_totals(make):
    shop = make([order_of(10)], category(50, "Tea", 0, 9000) + category(51, "Gifts", 0, 9000))
    answer = analyze(shop, by="category", where={"category": ["Tea", "Gifts"]})
    assert columns(answer["data"]["rows"], "category", "net_revenue") == [("Tea", 10), ("Gifts", 10)]
    assert (answer["data"]["totals"]["net_revenue"], "ROWS_OVERLAP" in warning_codes(answer)) == (10, True)


def test_an_address_finds_a_guest_and_the_account_that_they_later_made(make):
    shop = make([order_of(10), order_of(4)], "UPDATE wp_wc_order_stats SET customer_id = order_id")
    answer = analyze(shop, where={"customer": customer(1).who.email})
    assert answer["data"]["totals"] == {"net_revenue": 14, "orders_count": 2}
    assert analyze(shop, where=answer["meta"]["where"])["data"]["totals"] == answer["data"]["totals"]
