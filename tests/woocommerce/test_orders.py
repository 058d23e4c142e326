"""Orders and customers against what WooCommerce itself answered."""

from html import unescape
from operator import itemgetter
from zoneinfo import ZoneInfo

import pytest

from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.woocommerce.lag import analytics_lag
from tests.support.made_sites import SHOP_ZONE, made_site
from tests.support.shops import analytics_truth, ask, cents, envelope, every_row

AMOUNTS = ("total", "tax", "shipping", "discount", "refunded")
RENAMED = {
    "created": "date_created",
    "paid": "date_paid",
    "completed": "date_completed",
    "items": "item_count",
    "payment": "payment_method",
    "country": "billing_country",
}


def ids(shop, **filters):
    return [order["id"] for order in every_row(shop, "wc_get_orders", columns=["id"], **filters)]


def test_every_order_is_listed_once_with_its_values(any_shop):
    columns = ["id", "status", "customer_id", "refunds", *AMOUNTS, *RENAMED.values()]
    orders = every_row(any_shop, "wc_get_orders", columns=columns)
    assert [order["id"] for order in orders] == [order["id"] for order in any_shop.truth["orders"]]
    for order, expected in zip(orders, any_shop.truth["orders"], strict=True):
        for key, value in expected.items():
            shown = order[RENAMED.get(key, key)]
            assert shown == (str(cents(value)) if key in AMOUNTS else "" if value is None else value), (
                order,
                key,
            )
    refunds = {
        (item["id"], order["id"], item["date"], float(item["amount"]))
        for order in orders
        for item in order["refunds"]
    }
    assert refunds == {
        (row["id"], row["order_id"], row["created"], row["amount"]) for row in any_shop.truth["refunds"]
    }


def test_counts_by_status(any_shop):
    data, expected = (
        ask(any_shop, "wc_get_orders", aggregate=True)["data"],
        any_shop.truth["order_counts_by_status"],
    )
    assert data["by_status"] | {"trash": data["in_trash"]} == expected
    assert data["total_orders"] == len(any_shop.truth["orders"])
    assert (data["order_storage"] == "hpos") == any_shop.truth["store"]["hpos_authoritative"]


def test_an_order_in_detail(any_shop):
    columns = ["line_items", "notes", "customer_name", "billing_email", "coupon_codes", "shipping_method"]
    for expected in any_shop.truth["order_details"]:
        (order,) = ask(any_shop, "wc_get_orders", order_id=expected["id"], columns=columns)["data"]["orders"]
        billing = expected["billing"]
        assert order["customer_name"] == f"{billing['first_name']} {billing['last_name']}"
        assert order["billing_email"] == billing["email"]
        assert (order["coupon_codes"], order["shipping_method"]) == (
            expected["coupon_codes"],
            expected["shipping_method"],
        )
        assert len(order["notes"]) == len(expected["notes"])
        assert order["notes"][-1]["text"] == unescape(expected["notes"][-1])
        for line, wanted in zip(order["line_items"], expected["lines"], strict=True):
            assert (line["name"], line["quantity"]) == (unescape(wanted["name"]), wanted["quantity"])
            assert all(line[key] == str(cents(wanted[key])) for key in ("subtotal", "total", "tax"))


FILTERS = [
    ({"status": "wc-on-hold"}, lambda order: order["status"] == "on-hold"),
    ({"customer_id": 16}, lambda order: order["customer_id"] == 16),
    ({"customer_id": 2}, lambda order: order["customer_id"] == 2),
    ({"payment_method": "COD"}, lambda order: order["payment"] == "cod"),
    ({"payment_method": "STRIPE"}, lambda order: order["payment"] == "stripe"),
    (
        {"date_from": "2026-03-01", "date_to": "2026-03-31"},
        lambda order: order["created"].startswith("2026-03"),
    ),
]
SORTS = {"total": "total", "date_paid": "paid", "status": "status"}


def made_orders():
    """Newest first, from the rows that were written. Both generated shops have the same trade."""
    made, zone = made_site("made-hpos"), ZoneInfo(SHOP_ZONE)
    paid = {row["order_id"]: row["date_paid_gmt"] for row in made.rows("wc_order_operational_data")}
    return [
        {
            "id": row["id"],
            "status": row["status"].removeprefix("wc-"),
            "customer_id": row["customer_id"],
            "payment": row["payment_method"],
            "created": str(row["date_created_gmt"].astimezone(zone)),
            "total": float(row["total_amount"]),
            "paid": paid[row["id"]],
        }
        for row in sorted(made.rows("wc_orders"), key=itemgetter("date_created_gmt", "id"), reverse=True)
        if row["type"] == "shop_order"
    ]


def sorted_by(key, orders):
    ordered = sorted(orders, key=lambda order: (bool(order[key]), order[key] or 0, order["id"]))
    return [order["id"] for order in ordered]


@pytest.mark.parametrize(("filters", "matches"), FILTERS)
def test_filters(made_shop, filters, matches):
    assert ids(made_shop, **filters) == [order["id"] for order in made_orders() if matches(order)]


def test_filters_find_what_woocommerce_lists(any_shop):
    for filters, matches in FILTERS:
        expected = [order["id"] for order in any_shop.truth["orders"] if matches(order)]
        assert ids(any_shop, **filters) == expected, filters
        assert expected or any(map(matches, made_orders())), "each filter should find something somewhere"


@pytest.mark.parametrize("few", [1, 1000], ids=["a customer with many orders", "with few"])
def test_orders_by_product_and_email(made_shop, monkeypatch, few):
    monkeypatch.setattr("phpclaw_admin.tools.woocommerce.shop._FEW_ORDERS", few)
    orders = every_row(made_shop, "wc_get_orders", columns=["id", "line_items", "billing_email"])
    line = next(line for order in orders for line in order["line_items"] if line["variation_id"])
    for key in ("product_id", "variation_id"):
        holding = [
            order["id"] for order in orders if any(item[key] == line[key] for item in order["line_items"])
        ]
        assert ids(made_shop, product_id=line[key]) == holding
    email = orders[0]["billing_email"]
    theirs = [order["id"] for order in orders if order["billing_email"] == email]
    assert ids(made_shop, customer_email=f" {email.upper()} ") == theirs


@pytest.mark.parametrize("orderby", SORTS)
def test_sorting_visits_each_order_once(made_shop, orderby):
    assert ids(made_shop, orderby=orderby) == sorted_by(SORTS[orderby], made_orders())


def test_sorting_follows_what_woocommerce_lists(any_shop):
    # Within the hour that repeats when clocks go back, site time cannot tell which came first.
    doubtful = any_shop.truth["cases"].get("order_at_daylight_saving_change", [])
    for orderby, key in SORTS.items():
        found, expected = ids(any_shop, orderby=orderby), sorted_by(key, any_shop.truth["orders"])
        assert sorted(found) == sorted(expected)
        assert [n for n in found if n not in doubtful] == [n for n in expected if n not in doubtful], orderby


def test_each_customer(any_shop):
    for expected in any_shop.truth["customers"]:
        (row,) = ask(any_shop, "wc_get_customer", customer_id=expected["user_id"])["data"]["customers"]
        assert (row["order_count"], row["total_spent"]) == (
            expected["order_count"],
            str(cents(expected["total_spent"])),
        )


def test_an_email_finds_the_account_and_its_guest_orders(any_shop):
    order_id = any_shop.truth["cases"]["guest_order_with_a_registered_customers_email"][0]
    (order,) = ask(any_shop, "wc_get_orders", order_id=order_id, columns=["billing_email"])["data"]["orders"]
    (expected,) = (row for row in any_shop.truth["customers"] if row["email"] == order["billing_email"])
    (row,) = ask(any_shop, "wc_get_customer", email=expected["email"].upper())["data"]["customers"]
    assert (row["customer_id"], row["order_count"]) == (expected["user_id"], expected["order_count"])
    assert row["guest_order_count"] >= 1


def test_top_customers_equal_the_customers_report(any_shop):
    ranked = ask(any_shop, "wc_get_customer", top=10)["data"]["customers"]
    expected = analytics_truth(any_shop, "analytics_top_customers")
    assert [
        (row["customer_id"], row["name"], row["email"], row["orders_count"], float(row["total_spend"]))
        for row in ranked
    ] == [
        (row["user_id"], row["name"], row["email"], row["orders_count"], row["total_spend"])
        for row in expected
    ]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({}, "INVALID_CUSTOMER_ID"),
        ({"customer_id": 0}, "INVALID_CUSTOMER_ID"),
        ({"customer_id": 99999}, "CUSTOMER_NOT_FOUND"),
        ({"email": "nobody@example.com"}, "CUSTOMER_NOT_FOUND"),
        ({"customer_id": 1, "top": 3}, "CONFLICTING_MODES"),
    ],
)
def test_customer_errors(made_shop, arguments, code):
    assert envelope(made_shop, "wc_get_customer", **arguments)["error"]["code"] == code


def test_how_far_analytics_is_behind(any_shop):
    with Site(any_shop.spec).reader() as db:
        lag = analytics_lag(db)
    counts = any_shop.truth["order_counts_by_status"]
    counted = sum(counts[status] for status in ("processing", "on-hold", "completed", "refunded"))
    filled = any_shop.truth["store"]["analytics_tables_filled"]
    assert (lag.is_empty, lag.missing_orders) == ((False, 0) if filled else (True, counted))
