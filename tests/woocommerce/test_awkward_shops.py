"""Shops as plugins and imports leave them: own order numbers, fractions, translations, stale tables."""

import pytest
from flask import get_template_attribute

from phpclaw_admin.caller import USE_CHAT
from phpclaw_admin.demo.wordpress_schema import POSTS
from phpclaw_admin.reports.card import build_card
from phpclaw_admin.tools.woocommerce import TOOLS
from tests.support.chat_page import parse, rows_of
from tests.support.shop_sql import SqlShop, server_shop, sqlite_shop
from tests.support.shops import ask, envelope, every_row, warning_codes
from tests.support.sites import caller_with, toolbox_on

CLERK = caller_with(USE_CHAT, groups=["shop"])


@pytest.fixture(params=["sqlite", "site_server"])
def shop(request, tmp_path):
    """HPOS in SQLite, and posts on a server. The real shop below is HPOS on a server."""
    if request.param == "sqlite":
        return sqlite_shop(tmp_path, hpos=True, orders=60)
    return server_shop(request.getfixturevalue("site_server"), hpos=False, orders=60)


@pytest.fixture
def real_shop(fresh_site):
    site = fresh_site("shop-hpos")
    return SqlShop(site.spec, True, site.sql)


@pytest.fixture(params=["shop-hpos", "shop-hpos+snapshot"])
def unchanged_shop(request, shared_site):
    return shared_site(request.param)


def orders(shop, **arguments):
    return ask(shop, "wc_get_orders", **arguments)["data"]["orders"]


def ids(shop, tool, **arguments):
    return [row["id"] for row in every_row(shop, tool, **arguments)]


def error(shop, tool, **arguments):
    return envelope(shop, tool, **arguments)["error"]


def test_variations_have_their_own_sales(unchanged_shop):
    rows = every_row(
        unchanged_shop, "wc_get_products", include_variations=True, columns=["id", "parent_id", "total_sales"]
    )
    sold = {row["id"]: row["total_sales"] for row in rows}
    assert sold[71] == 17
    assert (
        {key for key in sold if not sold[key]}
        == set(ids(unchanged_shop, "wc_stock", filter="unsold"))
        == {90, 91}
    )
    for parent in {row["parent_id"] for row in rows} - {0}:
        assert sum(row["total_sales"] for row in rows if row["parent_id"] == parent) == sold[parent]


def test_shared_stock_counts_once(unchanged_shop):
    rows = every_row(unchanged_shop, "wc_stock", include_variations=True)
    aprons = [
        (row["stock_qty"], row["shares_stock"]) for row in rows if row["name"].startswith("Linen Apron")
    ]
    assert aprons == [(49, False), (None, True), (None, True), (None, True)]
    data = ask(unchanged_shop, "wc_stock", aggregate=True)["data"]
    assert (data["units_in_stock"], data["units_on_backorder"]) == (3505, 4)


def test_a_product_may_share_its_stock_with_only_some_variations(shop):
    mug, navy, cream, coral = (
        shop.id_of(f"Enamel Mug{end}") for end in ("", " - Navy", " - Cream", " - Coral")
    )
    columns = ["id", "stock_qty", "units_sold", "days_of_cover"]
    before = {row["id"]: row for row in every_row(shop, "wc_stock", columns=columns, days=1000)}
    shop.set_meta(mug, _manage_stock="yes", _stock=500)
    for variation in (navy, cream):
        shop.set_meta(variation, _manage_stock="no")
    rows = {row["id"]: row for row in every_row(shop, "wc_stock", columns=columns, days=1000)}
    assert [rows[key]["stock_qty"] for key in (mug, navy, cream, coral)] == [500, None, None, 4]
    assert rows[mug]["days_of_cover"] == 500_000 // (before[navy]["units_sold"] + before[cream]["units_sold"])
    (row,) = ask(shop, "wc_get_products", product_id=navy)["data"]["products"]
    assert (row["stock_qty"], row["shares_stock"]) == (500, True)


def test_a_surname_is_no_email_address_but_search_finds_it(unchanged_shop, shared_site):
    refusal = error(unchanged_shop, "wc_get_orders", customer_email="vandersloop")
    assert (refusal["code"], refusal["use_instead"]) == ("INVALID_ARGUMENT", "search")
    theirs = shared_site("shop-hpos").sql(
        "SELECT DISTINCT order_id FROM wp_wc_order_addresses JOIN wp_wc_orders o ON o.id = order_id "
        "WHERE last_name = 'Vandersloop' AND status <> 'trash' ORDER BY 1"
    )
    assert sorted(ids(unchanged_shop, "wc_get_orders", search="vandersloop")) == list(
        map(int, theirs.split())
    )
    people = ask(unchanged_shop, "wc_get_customer", search="noemie vandersloop")["data"]["customers"]
    assert {row["name"] for row in people} == {"Noémie Vandersloop"}


def test_search_takes_names_in_any_order_and_part_of_an_address(shop):
    (order,) = orders(shop, limit=1, columns=["id", "customer_name", "billing_email"])
    email, (first, *_, last) = order["billing_email"], order["customer_name"].split()
    theirs = {int(key) for (key,) in shop.sql(f"SELECT id FROM {{orders}} o WHERE email = '{email}'")}
    assert set(ids(shop, "wc_get_orders", search=email[2:-3].upper())) == theirs
    found = every_row(shop, "wc_get_orders", search=f" {last.lower()},  {first} ")
    assert {row["customer_name"] for row in found} == {order["customer_name"]}
    assert {row["id"] for row in found} >= theirs
    assert orders(shop, search="%") == []
    assert error(shop, "wc_get_orders", caller=CLERK, search=last)["code"] == "FORBIDDEN"
    assert error(shop, "wc_get_orders", caller=CLERK, search=email)["code"] == "FORBIDDEN"
    shop.set_order(order["id"], "billing_email", "_billing_email", "agent007x@example.com")
    assert ids(shop, "wc_get_orders", search="007x") == [order["id"]]
    assert orders(shop, caller=CLERK, search="007x") == []


def test_orders_have_their_addresses(any_shop):
    for expected in any_shop.truth["order_details"]:
        (order,) = orders(any_shop, order_id=expected["id"], columns=["billing_address", "billing_postcode"])
        billing = expected["billing"]
        parts = ("company", "address_1", "address_2", "city", "state", "postcode", "country")
        name = f"{billing['first_name']} {billing['last_name']}"
        assert order["billing_address"] == ", ".join(filter(None, [name, *map(billing.get, parts)]))
        assert order["billing_postcode"] == billing["postcode"]


def test_the_shops_own_order_number(real_shop):
    real_shop.number_orders("_order_number", "id - 5")
    by_number = ask(real_shop, "wc_get_orders", search="#722")
    assert [(row["id"], row["number"]) for row in by_number["data"]["orders"]] == [(727, "722")]
    by_id = ask(real_shop, "wc_get_orders", order_id=722)
    assert [(row["id"], row["number"]) for row in by_id["data"]["orders"]] == [(722, "717")]
    for answer in (by_number, by_id):
        (warning,) = (item["message"] for item in answer["warnings"] if item["code"] == "AMBIGUOUS_ORDER")
        assert "#722 is the one with id 727" in warning


@pytest.mark.parametrize(
    "key", ["_order_number", "_order_number_formatted", "_alg_wc_full_custom_order_number"]
)
def test_order_numbers_with_a_prefix(shop, key):
    newest = orders(shop)[0]
    assert "number" not in newest
    assert ids(shop, "wc_get_orders", search=f"#{newest['id']}") == [newest["id"]]
    shop.number_orders(key, "REPLACE('INV-?', '?', id + 7000)")
    number = f"INV-{newest['id'] + 7000}"
    for search in (number.lower(), f"#{number}", number[4:]):
        assert [(row["id"], row["number"]) for row in orders(shop, caller=CLERK, search=search)] == [
            (newest["id"], number)
        ]


def test_a_number_that_two_orders_share_or_that_is_no_id(shop):
    first, second, third = (row["id"] for row in orders(shop, limit=3))
    shop.number_orders("_order_number", f"CASE WHEN id IN ({first}, {second}) THEN 9001 ELSE id + 10000 END")
    shared = ask(shop, "wc_get_orders", search="9001")
    assert (shared["meta"]["total"], "AMBIGUOUS_ORDER" in warning_codes(shared)) == (2, True)
    assert f"with id {third}" in ask(shop, "wc_get_orders", order_id=third + 10000)["warnings"][0]["message"]


def test_quantities_may_be_fractions(shop):
    order = next(
        row
        for row in orders(shop, limit=50, status="completed", columns=["id", "line_items"])
        if len(row["line_items"]) == 2
    )
    lines = shop.sql(
        "SELECT order_item_id FROM wp_woocommerce_order_items "
        f"WHERE order_id = {order['id']} AND order_item_type = 'line_item'"
    )
    for (item,), quantity in zip(lines, (0.5, 1), strict=True):
        shop.sql(
            f"UPDATE wp_woocommerce_order_itemmeta SET meta_value = '{quantity}' "
            f"WHERE order_item_id = {item} AND meta_key = '_qty'"
        )
    assert orders(shop, order_id=order["id"], columns=["item_count"])[0]["item_count"] == 1.5
    for colour, level in (("Navy", 10.25), ("Cream", 0.5), ("Coral", 2)):
        shop.set_meta(shop.id_of(f"Enamel Mug - {colour}"), _stock=level, _low_stock_amount=0.75)
    (mug,) = ask(
        shop, "wc_get_products", product_id=shop.id_of("Enamel Mug"), columns=["total_variation_stock"]
    )["data"]["products"]
    assert mug["total_variation_stock"] == 12.75
    low = {
        row["name"]: (row["stock_qty"], row["low_stock"])
        for row in every_row(shop, "wc_stock", filter="lowstock")
    }
    assert {name: low[name] for name in low if "Mug" in name} == {"Enamel Mug - Cream": (0.5, True)}


def test_each_spend_says_what_it_counts(unchanged_shop):
    ranking = ask(unchanged_shop, "wc_get_customer", top=50)
    (ranked,) = (row for row in ranking["data"]["customers"] if row["total_spend"] in ("2335.58", "2252.02"))
    record = ask(unchanged_shop, "wc_get_customer", email=ranked["email"])
    assert {ranked["total_spend"], record["data"]["customers"][0]["total_spent"]} == {"2335.58", "2252.02"}
    assert "less refunds" in ranking["meta"]["spend_rule"]
    assert "before partial refunds" in record["meta"]["spend_rule"]


def translate(shop, plugin, original, copy, title):
    """Copy a product as the plugin does."""
    kept = ", ".join(POSTS.fields.keys() - {"ID", "post_title"})
    shop.sql(
        f"INSERT INTO wp_posts (ID, post_title, {kept}) "
        f"SELECT {copy}, '{title}', {kept} FROM wp_posts WHERE ID = {original};"
        "INSERT INTO wp_postmeta (post_id, meta_key, meta_value) "
        f"SELECT {copy}, meta_key, meta_value FROM wp_postmeta WHERE post_id = {original}"
    )
    kind = shop.value(f"SELECT post_type FROM wp_posts WHERE ID = {copy}")
    tie(shop, plugin, f"post_{kind}", original, copy)


def tie(shop, plugin, kind, original, copy):
    if plugin == "wpml":
        shop.sql(
            "CREATE TABLE IF NOT EXISTS wp_icl_translations (element_type VARCHAR(60), element_id BIGINT, "
            "trid BIGINT, language_code VARCHAR(7), source_language_code VARCHAR(7));"
            f"INSERT INTO wp_icl_translations VALUES ('{kind}', {original}, {copy}, 'en', NULL), "
            f"('{kind}', {copy}, {copy}, 'de', 'en')"
        )
        return
    group, taxonomy = copy + 1000, "term_translations" if kind.startswith("tax") else "post_translations"
    shop.sql(
        "INSERT INTO wp_term_taxonomy (term_taxonomy_id, term_id, taxonomy, description, parent, count) "
        f"VALUES ({group}, {group}, '{taxonomy}', '', 0, 2);"
        "INSERT INTO wp_term_relationships (object_id, term_taxonomy_id, term_order) "
        f"VALUES ({original}, {group}, 0), ({copy}, {group}, 0)"
    )


def test_a_real_shops_translated_product_counts_once(real_shop):
    def figures():
        return [ask(real_shop, tool, aggregate=True)["data"] for tool in ("wc_stock", "wc_get_products")]

    before, low = figures(), ids(real_shop, "wc_stock", filter="lowstock")
    translate(real_shop, "wpml", 39, 9002, "Drachenbrunnen")
    assert (figures(), ids(real_shop, "wc_stock", filter="lowstock")) == (before, low)
    assert 39 in low


@pytest.mark.parametrize("plugin", ["wpml", "polylang"])
def test_translations_count_once(shop, plugin):
    def answers():
        return [
            *(
                ask(shop, tool, aggregate=True)["data"]
                for tool in ("wc_stock", "wc_get_products", "wc_categories")
            ),
            every_row(shop, "wc_stock", filter="lowstock"),
            every_row(shop, "wc_stock", orderby="days_of_cover", days=1000),
            every_row(shop, "wc_stock", filter="unsold"),
            *(
                ask(shop, "wc_analyze", by=name, period="all_time", where={name: text})["data"]
                for name, text in (("product", "Hand Grinder"), ("variation", "Coral"), ("category", "Gifts"))
            ),
            ids(shop, "wc_get_orders", product_id=grinder),
            ids(shop, "wc_reviews", product_id=grinder),
        ]

    grinder = shop.id_of("Hand Grinder")
    before = answers()
    translate(shop, plugin, grinder, 9002, "Handmühle")
    translate(shop, plugin, shop.id_of("Enamel Mug - Coral"), 9003, "Emaillebecher - Koralle")
    gifts = int(shop.value("SELECT term_id FROM wp_terms WHERE name = 'Gifts'"))
    tie(shop, plugin, "tax_product_cat", gifts, 9004)
    shop.sql(
        "INSERT INTO wp_terms (term_id, name, slug, term_group) VALUES (9004, 'Geschenke', 'geschenke', 0);"
        "INSERT INTO wp_term_taxonomy (term_taxonomy_id, term_id, taxonomy, description, parent, count) "
        "VALUES (9004, 9004, 'product_cat', '', 0, 0);"
        "UPDATE wp_woocommerce_order_itemmeta SET meta_value = '9002' "
        f"WHERE meta_key = '_product_id' AND meta_value = '{grinder}';"
        f"UPDATE wp_comments SET comment_post_ID = 9002 WHERE comment_post_ID = {grinder}"
    )
    assert answers() == before
    assert all(before[-2:])
    found = every_row(shop, "wc_get_products", search="handmühle", columns=["id", "translation_of"])
    assert found == [{"id": 9002, "translation_of": grinder}]
    shop.sql(f"UPDATE wp_posts SET post_status = 'draft' WHERE ID = {grinder}")
    assert 9002 in set(ids(shop, "wc_stock", filter="lowstock")) - set(ids(shop, "wc_stock", filter="unsold"))


def test_order_statuses_that_plugins_add(shop):
    first, second, *_ = orders(shop, status="completed", columns=["id", "billing_email"])
    spent = ask(shop, "wc_get_customer", email=first["billing_email"])["data"]
    shop.set_order(first["id"], "status", "post_status", "wc-awaiting_pickup")
    shop.set_order(second["id"], "status", "post_status", "shipped")
    assert ids(shop, "wc_get_orders", status="Awaiting Pickup") == [first["id"]]
    assert ids(shop, "wc_get_orders", status="shipped") == [second["id"]]
    assert ask(shop, "wc_get_customer", email=first["billing_email"])["data"] == spent
    assert {"awaiting_pickup", "shipped"} < set(error(shop, "wc_get_orders", status="lost")["valid_statuses"])


def test_stock_statuses_and_product_types_that_plugins_add(shop):
    box = shop.id_of("Tasting Box")
    shop.set_meta(box, _stock_status="pre-order")
    shop.sql("UPDATE wp_terms SET name = 'variable-subscription' WHERE name = 'variable'")
    assert (
        ids(shop, "wc_get_products", stock_status="Pre order")
        == ids(shop, "wc_stock", filter="preorder")
        == [box]
    )
    assert ask(shop, "wc_stock", aggregate=True)["data"]["by_stock_status"]["pre-order"] == 1
    (row,) = every_row(shop, "wc_get_products", search="Enamel Mug", columns=["type", "variation_count"])
    assert row == {"type": "variable-subscription", "variation_count": 3}


@pytest.mark.parametrize(
    ("currency", "stored", "shown"),
    [("KWD", "12.345", "12.345"), ("JPY", "1500", "1500"), ("BTC", "0.00123", "0.00123000")],
)
def test_an_order_has_its_currencys_precision(shop, currency, stored, shown):
    (order,) = orders(shop, limit=1, status="completed", columns=["id"])
    for column, key, value in (
        ("currency", "_order_currency", currency),
        ("total_amount", "_order_total", stored),
        ("billing_email", "_billing_email", "abroad@example.com"),
        ("customer_id", "_customer_user", 0),
    ):
        shop.set_order(order["id"], column, key, value)
    assert orders(shop, order_id=order["id"], columns=["total"]) == [{"total": shown, "currency": currency}]
    (row,) = ask(shop, "wc_get_customer", email="abroad@example.com")["data"]["customers"]
    assert (row["total_spent"], row["currency"]) == (shown, currency)


def test_an_accounts_guest_orders_keep_their_currency(shop):
    order = next(
        row
        for row in orders(shop, limit=50, status="completed", columns=["id", "customer_id", "billing_email"])
        if row["customer_id"]
    )
    for change in (
        ("currency", "_order_currency", "EUR"),
        ("customer_id", "_customer_user", 0),
        ("total_amount", "_order_total", 12),
    ):
        shop.set_order(order["id"], *change)
    (row,) = ask(shop, "wc_get_customer", email=order["billing_email"])["data"]["customers"]
    assert (row["currency"], row["guest_total_spent"], row["guest_spent_by_currency"]) == (
        "GBP",
        "0.00",
        {"EUR": "12.00"},
    )


def test_a_filter_that_can_match_nothing_says_so(shop):
    refund = int(shop.value("SELECT MAX(id) FROM {orders} o WHERE parent > 0"))
    for tool, arguments in (
        ("wc_get_orders", {"order_id": refund}),
        ("wc_get_orders", {"customer_id": 99999}),
        ("wc_get_orders", {"product_id": 99999, "aggregate": True}),
        ("wc_get_orders", {"customer_email": "someone@example"}),
        ("wc_get_products", {"sku": "HB"}),
        ("wc_reviews", {"product_id": 99999}),
        ("wc_categories", {"parent_id": 99999}),
        ("wc_shipping", {"zone_id": 99}),
    ):
        assert "NO_SUCH_VALUE" in warning_codes(ask(shop, tool, **arguments)), arguments
    assert "stripe" in error(shop, "wc_get_orders", payment_method="klarna")["valid_payment_methods"]
    assert warning_codes(ask(shop, "wc_get_orders", payment_method="stripe", date_to="2001-01-01")) == []
    assert (
        error(shop, "wc_get_orders", date_from="2026-05-01", date_to="2026-04-01")["code"] == "INVALID_DATE"
    )
    assert error(shop, "wc_get_customer", email="@example.com")["use_instead"] == "search"
    assert error(shop, "wc_reviews", min_rating=4, max_rating=2)["code"] == "INVALID_RATING"
    by_product = ids(shop, "wc_reviews", product_id=shop.id_of("Enamel Mug"))
    assert ids(shop, "wc_reviews", product_id=shop.id_of("Enamel Mug - Navy")) == by_product != []


def test_tables_that_an_import_left_behind_are_not_believed(shop):
    categories, box = every_row(shop, "wc_categories"), shop.id_of("Tasting Box")
    shop.set_meta(box, _stock=1, _sku="NEW-1", _price=999)
    shop.set_meta(shop.id_of("Hand Grinder"), _stock=80)
    shop.sql("UPDATE wp_term_taxonomy SET count = 0")
    low = {row["name"] for row in every_row(shop, "wc_stock", filter="lowstock")}
    assert low == {"Tasting Box", "Kenya Nyeri", "Enamel Mug - Coral"}
    assert (
        ids(shop, "wc_get_products", sku="new-1")
        == ids(shop, "wc_get_products", orderby="price")[-1:]
        == [box]
    )
    assert every_row(shop, "wc_categories") == categories


def test_a_plugins_percentage_coupon_is_not_shown_as_money(tmp_path, app):
    shop = sqlite_shop(tmp_path, hpos=True, orders=5)
    for code, kind in (("welcome10", "recurring_percent"), ("friends15", "sign_up_fee")):
        shop.set_meta(shop.id_of(code), discount_type=kind)
    arguments = {"columns": ["code", "amount"]}
    with app.test_request_context():
        card = build_card("wc_coupons", arguments, toolbox_on(shop.spec, TOOLS).run("wc_coupons", arguments))
        rows = rows_of(parse(get_template_attribute("cards/card.html", "result_card")(card)))
    assert {row[0]: row[1] for row in rows[1:]} == {
        "welcome10": "10%",
        "opening20": "20%",
        "friends15": "£15.00",
    }
