"""What the product and order tools plan and send. `test_real_shop.py` has what WooCommerce makes of it."""

import shutil
from dataclasses import replace

import pytest

from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.approval import AllBut, Decision
from tests.support.edits import Editor, outcomes, with_grant
from tests.support.shop_api import ShopApi, told, undo
from tests.support.shop_edits import change
from tests.support.shops import shop_with

PRODUCT, ORDER = "wc_edit_product", "wc_edit_order"
MAILED, HALF = "The customer will be emailed.", "The price changes by more than half."
OLD_SALE = {"date_on_sale_from_gmt": "2020-01-01T00:00:00", "date_on_sale_to_gmt": "2020-02-01T00:00:00"}
LOOSE = {"manage_stock": False, "stock_quantity": None}


def mark(spec, post, key):
    change(spec, f"INSERT INTO wp_postmeta VALUES ({900 + post}, {post}, '{key}', 'yes')")


@pytest.fixture(scope="module")
def empty_shop(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('shop')}/shop.db"
    options = {"woocommerce_manage_stock": "yes", "active_plugins": ["woocommerce/woocommerce.php"]}
    spec = shop_with(url, [], hpos=False, analytics=False, **options)
    mark(spec, 7, "_manage_stock")
    return spec


@pytest.fixture
def editor(empty_shop, tmp_path):
    copy = shutil.copy(empty_shop.database_url.removeprefix("sqlite:///"), tmp_path)
    spec = replace(empty_shop, database_url=f"sqlite:///{copy}")
    return Editor(with_grant(spec, "https://shop.example.com", "keeper", "unused"))


@pytest.fixture
def api(monkeypatch):
    double = ShopApi()
    monkeypatch.setattr(Site, "api", lambda site: double)
    return double


@pytest.mark.parametrize(
    ("fields", "arguments", "body", "said"),
    [
        (
            {},
            {"regular_price": "£12,50"},
            {"regular_price": "12.50"},
            "It sells at 12.50 GBP at once, instead of 20.",
        ),
        ({}, {"regular_price": 30.01}, {"regular_price": "30.01"}, HALF),
        ({}, {"sale_price": "9.99"}, {"sale_price": "9.99"}, HALF),
        ({}, {"sale_price": 0}, {"sale_price": "0.00"}, "A price of 0 makes it free."),
        (
            {},
            {"regular_price": "+10%", "sale_price": "50%"},
            {"regular_price": "22.00", "sale_price": "11.00"},
            "The sale has no end date.",
        ),
        (
            {},
            {"sale_price": 15, "sale_from": "2090-07-01", "sale_to": "31 Dec 2090"},
            {
                "sale_price": "15.00",
                "date_on_sale_from_gmt": "2090-07-01T00:00:00+01:00",
                "date_on_sale_to_gmt": "2090-12-31T23:59:59+00:00",
            },
            "For now it still sells at 20 GBP.",
        ),
        (
            OLD_SALE,
            {"sale_price": 15},
            {"sale_price": "15.00", "date_on_sale_from_gmt": "", "date_on_sale_to_gmt": ""},
            "It sells at 15.00 GBP at once, instead of 20.",
        ),
        (
            {"sale_price": "15"},
            {"clear": "sale_price"},
            {"sale_price": ""},
            "It sells at 20 GBP at once, instead of 15.",
        ),
        ({}, {"stock_quantity": 0}, {"inventory_delta": -10}, "It is out of stock, so it cannot be ordered."),
        (
            {"backorders": "notify"},
            {"add_stock": -10},
            {"inventory_delta": -10},
            "It is on backorder, so it can still be ordered.",
        ),
        (
            LOOSE,
            {"stock_quantity": 4},
            {"manage_stock": True, "stock_quantity": 4},
            "From now on each sale lowers its stock.",
        ),
        ({"status": "draft"}, {"status": "Published"}, {"status": "publish"}, "It becomes public."),
        (
            {"description": "<p>A <b>blue</b> pot</p>", "short_description": "Blue"},
            {"old_text": "blue pot", "new_text": "blue jug"},
            {"description": "<p>A <b>blue</b> jug</p>"},
            "Visitors see this at once.",
        ),
    ],
)
def test_only_what_changes_is_sent_and_the_card_says_what_follows(api, editor, fields, arguments, body, said):
    api.product(7, **fields)

    assert outcomes(editor.run(PRODUCT, {"ids": 7, **arguments})) == ["saved"]
    assert api.sent == [("wc/v3/products/7", body)]
    assert said in told(editor.items[0])
    assert (HALF in told(editor.items[0])) == (said in (HALF, "A price of 0 makes it free."))
    assert outcomes(undo(editor, PRODUCT)) == ["saved"]


@pytest.mark.parametrize(
    ("fields", "arguments", "cause"),
    [
        ({}, {"regular_price": "20.00"}, "already so"),
        ({}, {"sale_price": 20}, "must be below"),
        ({"sale_price": "15"}, {"regular_price": 15}, "must be below"),
        ({"regular_price": ""}, {"sale_price": "10%"}, "no price"),
        ({}, {"sale_to": "2090-01-01"}, "give sale_price"),
        ({}, {"sale_price": 15, "sale_to": "2020-01-01"}, "has passed"),
        ({}, {"sale_price": 15, "sale_from": "2090-02-01", "sale_to": "2090-01-01"}, "before it starts"),
        ({"type": "grouped"}, {"regular_price": 5}, "no price of its own"),
        ({}, {"stock_status": "outofstock"}, "follows the count"),
        ({}, {"add_stock": -11}, "only 10"),
        ({}, {"add_stock": 1, "stock_quantity": 1}, "not both"),
        (LOOSE, {"add_stock": 1}, "not counted"),
        ({"type": "variation", "manage_stock": "parent", "parent_id": 3}, {"add_stock": 1}, "product 3"),
        ({"type": "variable", "variations": [8, 9], **LOOSE}, {"stock_quantity": 1}, "variations: 8, 9"),
        ({"status": "trash"}, {"status": "publish"}, "trash"),
        ({"status": "future", "date_created_gmt": "2090-01-01T00:00:00"}, {"status": "publish"}, "ahead"),
        ({}, {"description": "<script>x()</script>"}, "strips scripts"),
        ({"description": "<iframe></iframe>"}, {"status": "draft"}, "would strip"),
        ({"short_description": "A\\B"}, {"status": "draft"}, "backslash"),
        ({"post_password": "x", "description": "Secret"}, {"old_text": "No", "new_text": "A"}, "password"),
        ({}, {"clear": "regular_price"}, "clear may name only"),
        ({}, {}, "Give a field"),
    ],
)
def test_what_woocommerce_would_drop_or_ignore_is_refused(api, editor, fields, arguments, cause):
    api.product(7, **fields)

    assert cause in editor.run(PRODUCT, {"ids": 7, **arguments})["error"]["message"]
    assert api.sent == editor.cards == []


def test_a_variable_products_price_goes_to_each_ticked_variation_once(api, editor):
    api.product(7, type="variable", variations=[8, 9, 10], regular_price="")
    for number in (8, 9, 10):
        api.product(number, type="variation", parent_id=7, regular_price=str(number * 10))

    editor.run(
        PRODUCT, {"ids": [7, 9], "sale_price": "-10%"}, lambda card: AllBut(frozenset(["wc_product:10"]))
    )

    assert api.sent == [
        ("wc/v3/products/7/variations/8", {"sale_price": "72.00"}),
        ("wc/v3/products/7/variations/9", {"sale_price": "81.00"}),
    ]


def test_a_sale_stops_an_edit_of_stock_and_its_undo_but_not_one_of_the_price(api, editor):
    api.product(7)
    teapot, sales = api.items["wc/v3/products/7"], [2]

    def sell(card):
        teapot["stock_quantity"] -= sales.pop() if sales else 0
        return Decision.APPROVE

    editor.run(PRODUCT, {"ids": 7, "add_stock": 5}, sell)
    assert [card.proposal.items[0]["rows"][0][1:] for card in editor.cards] == [["10", "15"], ["8", "13"]]
    teapot["stock_quantity"] -= 1
    assert undo(editor, PRODUCT)["error"]["code"] == "NOTHING_TO_CHANGE"
    editor.run(PRODUCT, {"ids": 7, "regular_price": 21})
    teapot["stock_quantity"] -= 1
    assert outcomes(undo(editor, PRODUCT)) == ["saved"]
    assert (teapot["stock_quantity"], teapot["regular_price"]) == (11, "20")


def test_an_orders_card_tells_of_mail_stock_and_money(api, editor):
    api.order(1)
    api.order(2, taken="1", status="processing", date_paid_gmt="2020-01-01T00:00:00", number="A-17")
    api.order(3, status="refunded")
    api.order(4, billing={"email": ""})
    mark(editor.spec, 2, "_order_stock_reduced")

    done = editor.run(ORDER, {"ids": [1, 3, 4, 5], "status": "Complete"})
    unpaid, nameless = map(told, editor.items)
    editor.run(ORDER, {"ids": 2, "status": "canceled"})
    (paid,) = editor.items

    assert outcomes(done) == ["saved", "saved", "skipped", "skipped"]
    assert {MAILED, "Stock goes down: 2 × Teapot.", "No payment is recorded for it."} <= set(unpaid)
    assert MAILED not in nameless + told(paid)
    assert {"Stock goes back up: 1 × Teapot.", "The shop will be emailed."} <= set(told(paid))
    assert "refunds nothing" in told(paid)[0]
    assert paid["label"] == "Order 2 (number A-17)"
    assert api.sent[-1] == ("wc/v3/orders/2", {"status": "cancelled", "manual_update": True})
    assert "ada@" not in str(done) + str(editor.cards) + str(editor.journal.attempts)


def test_a_note_is_private_unless_it_is_for_the_customer(api, editor):
    api.order(1)

    done = editor.run(ORDER, {"ids": 1, "note": "Rude <b>", "note_to_customer": "Sent\r\ntoday"})

    assert outcomes(done) == ["saved", "saved"]
    assert [(body["note"], body["customer_note"]) for _, body in api.sent] == [
        ("Rude &lt;b&gt;", False),
        ("Sent\ntoday", True),
    ]
    assert [MAILED in told(item) for item in editor.items] == [False, True]
    assert "cannot be undone" in undo(editor, ORDER)["error"]["message"]
