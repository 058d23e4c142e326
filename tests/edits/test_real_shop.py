"""The product and order tools on a real WooCommerce, judged by its database and by the mail that it sends."""

import html
import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pymysql
import pytest
from pymysql.cursors import DictCursor
from sqlalchemy import make_url

from phpclaw_admin.tools.approval import Decision
from tests.support.connectors import OPCACHE, proxied
from tests.support.edits import Editor, application_password, outcomes, with_grant
from tests.support.real_cms import real_site
from tests.support.shop_api import told, undo
from tests.support.wordpress import WordPress

pytestmark = pytest.mark.real_woocommerce
PRODUCT, ORDER = "wc_edit_product", "wc_edit_order"
CUSTOMER = "ada@example.com"
_KEEP_MAIL = """<?php add_filter('pre_wp_mail', function ($sent, $mail) {
    file_put_contents(ABSPATH . 'mail.log', json_encode($mail) . "\\n", FILE_APPEND);
    return $sent;
}, 1, 2);"""
_SET_UP = """
    wp_insert_user(['user_login' => 'keeper', 'user_pass' => 'x', 'role' => 'shop_manager',
        'user_email' => 'keeper@example.com']);
    update_option('timezone_string', 'Europe/Berlin');
    foreach (['currency' => 'EUR', 'manage_stock' => 'yes', 'price_num_decimals' => 2] as $name => $value)
        update_option("woocommerce_$name", $value);
"""
_MAKERS = """
    kses_remove_filters();
    $product = function ($props = [], $class = 'WC_Product_Simple') {
        $made = new $class();
        $made->set_props($props + ($class == 'WC_Product_Variation' ? [] : [
            'name' => 'Teapot “Ada”', 'short_description' => 'Holds <em>six</em> cups &amp; more.',
            'tag_ids' => [wp_create_term('Tea time', 'product_tag')['term_id']], 'featured' => true,
        ]) + ['description' => "It's <b>blue</b>.\\n\\nWash by hand. [gallery]", 'weight' => '1.5']);
        $made->update_meta_data('supplier', ['name' => 'O\\'Neil', 'codes' => [1, 2]]);
        return $made->save();
    };
    $family = function ($props, ...$children) use ($product) {
        $size = new WC_Product_Attribute();
        $size->set_name('Size'); $size->set_options(['S', 'M', 'L']); $size->set_variation(true);
        $ids = [$product($props + ['attributes' => [$size]], 'WC_Product_Variable')];
        foreach ($children as $n => $own) $ids[] = $product(
            $own + ['parent_id' => $ids[0], 'attributes' => ['size' => 'SML'[$n]]], 'WC_Product_Variation');
        // Any second save stores "no image" as 0.
        foreach (array_slice($ids, 1) as $id) wc_get_product($id)->save();
        WC_Product_Variable::sync($ids[0]);
        return $ids;
    };
    $order = function ($id, $status, $email = 'ada@example.com') {
        $made = wc_create_order();
        $made->add_product(wc_get_product($id), 2);
        $made->set_props(['billing_email' => $email, 'billing_first_name' => 'Ada',
            'payment_method' => 'bacs', 'customer_note' => 'Ring twice']);
        $made->update_meta_data('gift', ['wrap' => 'red']);
        $made->calculate_totals();
        $made->update_status($status);
        return $made->get_id();
    };
"""
_COUNTED = "['regular_price' => '20', 'manage_stock' => true, 'stock_quantity' => 10]"
#: Each table's column with the item's id, and the one that names a row, if an item has several.
_STORED = {
    "posts": ("ID", ""),
    "postmeta": ("post_id", "meta_key"),
    "term_relationships": ("object_id", "term_taxonomy_id"),
    "wc_orders": ("id", ""),
    "wc_orders_meta": ("order_id", "meta_key"),
    "wc_order_addresses": ("order_id", "address_type"),
    "wc_order_operational_data": ("order_id", ""),
    "woocommerce_order_items": ("order_id", "order_item_id"),
}
_AT_EVERY_SAVE = {"post_modified", "post_modified_gmt", "date_updated_gmt", "meta_id", "id"}


@dataclass
class RealShop:
    database: object
    site: WordPress
    spec: object

    def make(self, code):
        made = self.site.php(_MAKERS + code)
        self.mail()
        return made

    def mail(self):
        """What was sent since the last look."""
        log = Path(self.site.folder, "mail.log")
        sent = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
        log.unlink(missing_ok=True)
        return sent

    def rows(self, table, where):
        with self.database.cursor(DictCursor) as cursor:
            if not cursor.execute(f"SHOW TABLES LIKE '{self.spec.prefix}{table}'"):
                return []
            cursor.execute(f"SELECT * FROM {self.spec.prefix}{table} WHERE {where} ORDER BY 1")
            return [{name: str(value) for name, value in row.items()} for row in cursor]

    def stored(self, item):
        """Every column, custom field and term of a product or an order."""
        found = {}
        for table, (owner, key) in _STORED.items():
            for row in self.rows(table, f"{owner} = {item}"):
                if key == "meta_key":
                    found.setdefault(row[key], []).append(row["meta_value"])
                else:
                    lead = f"{table} {row[key]} " if key else ""
                    found |= {lead + name: row[name] for name in row.keys() - _AT_EVERY_SAVE}
        if "guid" in found:
            # WordPress escapes its ampersand whenever it saves a post.
            found["guid"] = html.unescape(found["guid"])
        return {name: value[0] if len(value) == 1 else value for name, value in found.items()}

    def changes(self, item, before):
        now = self.stored(item)
        return {name: now.get(name) for name in before | now if before.get(name) != now.get(name)}

    def stock(self, item):
        return int(float(self.rows("postmeta", f"post_id = {item} AND meta_key = '_stock'")[0]["meta_value"]))


@pytest.fixture(scope="module", params=["shop-hpos", "shop-legacy"])
def shop(request, fresh_site, tmp_path_factory):
    loaded, folder = fresh_site(request.param), tmp_path_factory.mktemp("shop")
    address = make_url(loaded.spec.database_url).translate_connect_args(username="user")
    with proxied(folder, *OPCACHE) as proxy, pymysql.connect(**address, autocommit=True) as database:
        site = WordPress(real_site(loaded, folder, proxy.origin), None, "", f"127.0.0.1:{proxy.port}")
        (folder / "wp-content/mu-plugins/mail.php").write_text(_KEEP_MAIL)
        site.php(_SET_UP)
        grant = proxy.origin, "keeper", application_password(site, "keeper")
        yield RealShop(database, site, with_grant(replace(loaded.spec, path=None), *grant))


@pytest.fixture
def editor(shop):
    return Editor(shop.spec)


def saves(editor, tool, **arguments):
    done = editor.run(tool, arguments)
    assert set(outcomes(done)) == {"saved"}, done
    return True


def test_a_product_changes_only_where_it_is_edited_and_undo_restores_it(shop, editor):
    teapot = shop.make(f"return $product({_COUNTED});")
    before = shop.stored(teapot)
    edits = [
        ({"regular_price": "22,50 €"}, {"_regular_price": "22.50", "_price": "22.50"}),
        ({"sale_price": "25% off"}, {"_sale_price": "15.00", "_price": "15.00"}),
        (
            # Berlin is two hours ahead in summer, and one in winter.
            {"sale_price": 12.5, "sale_from": "1 July 2090", "sale_to": "2090-12-31"},
            {
                "_sale_price": "12.50",
                "_sale_price_dates_from": "3802543200",
                "_sale_price_dates_to": "3818444399",
            },
        ),
        ({"add_stock": 5}, {"_stock": "15"}),
        ({"status": "draft"}, {"post_status": "draft"}),
        (
            {"old_text": "by hand", "new_text": "warm & dry"},
            {"post_content": "It's <b>blue</b>.\n\nWash warm &amp; dry. [gallery]"},
        ),
        ({"short_description": 'Say "tea".'}, {"post_excerpt": 'Say "tea".'}),
    ]

    for arguments, expected in edits:
        assert saves(editor, PRODUCT, ids=teapot, **arguments)
        assert shop.changes(teapot, before) == expected
        assert outcomes(undo(editor, PRODUCT)) == ["saved"]
        assert shop.changes(teapot, before) == {}
    assert shop.mail() == []


def test_stock_does_what_the_card_says(shop, editor):
    counted, loose = shop.make(f"return [$product({_COUNTED}), $product(['regular_price' => '5'])];")
    before = shop.stored(loose)

    assert saves(editor, PRODUCT, ids=[counted, loose], stock_quantity=0)
    assert all("It is out of stock, so it cannot be ordered." in told(item) for item in editor.items)
    assert [shop.stored(each)["_stock_status"] for each in (counted, loose)] == ["outofstock"] * 2
    assert shop.mail() == []
    assert outcomes(undo(editor, PRODUCT, 2)) == ["saved", "saved"]
    assert (shop.stock(counted), shop.changes(loose, before)) == (10, {})


def test_a_sale_is_never_lost_to_an_edit_or_an_undo(shop, editor):
    teapot = shop.make(f"return $product({_COUNTED});")

    def sell(request=None):
        shop.make(f"$order({teapot}, 'processing');")
        return Decision.APPROVE

    def sell_once(request):
        return sell() if len(editor.cards) == 1 else Decision.APPROVE

    assert outcomes(editor.run(PRODUCT, {"ids": teapot, "add_stock": 5}, sell_once)) == ["saved"]
    assert [card.proposal.items[0]["rows"] for card in editor.cards] == [
        [["Stock", "10", "15"]],
        [["Stock", "8", "13"]],
    ]
    sell()
    assert undo(editor, PRODUCT)["error"]["code"] == "NOTHING_TO_CHANGE"
    assert outcomes(editor.run(PRODUCT, {"ids": teapot, "regular_price": 21}, sell)) == ["saved"]
    sell()
    assert outcomes(undo(editor, PRODUCT)) == ["saved"]
    assert shop.stock(teapot) == 7


def test_variations_keep_their_own_prices_and_share_their_parents_stock(shop, editor):
    parent, small, large = family = shop.make("""
        return $family(['manage_stock' => true, 'stock_quantity' => 9], ['regular_price' => '10'],
            ['regular_price' => '15', 'manage_stock' => true, 'stock_quantity' => 3]);
    """)
    before = {each: shop.stored(each) for each in family}
    edits = [
        (
            {"ids": parent, "regular_price": "+10%"},
            {
                parent: {"_price": ["11.00", "16.50"]},
                small: {"_price": "11.00", "_regular_price": "11.00"},
                large: {"_price": "16.50", "_regular_price": "16.50"},
            },
        ),
        ({"ids": parent, "add_stock": -4}, {parent: {"_stock": "5"}}),
        ({"ids": large, "stock_quantity": 7}, {large: {"_stock": "7"}}),
        ({"ids": large, "status": "draft"}, {large: {"post_status": "private"}, parent: {"_price": "10"}}),
        ({"ids": small, "description": "It's small"}, {small: {"_variation_description": "It's small"}}),
    ]

    for arguments, expected in edits:
        assert saves(editor, PRODUCT, **arguments)
        changed = {each: found for each in family if (found := shop.changes(each, before[each]))}
        assert changed == expected, changed
        assert set(outcomes(undo(editor, PRODUCT, len(editor.items)))) == {"saved"}
        assert [shop.changes(each, before[each]) for each in family] == [{}, {}, {}]
    shared = editor.run(PRODUCT, {"ids": small, "stock_quantity": 1})
    assert f"shares the stock of product {parent}" in shared["error"]["message"]


def test_a_draft_becomes_public_and_an_embed_is_not_stripped(shop, editor):
    draft, filmed = shop.make("""return [$product(['status' => 'draft', 'regular_price' => '5']),
        $product(['regular_price' => '5', 'description' => 'See <iframe src="/film"></iframe>'])];""")
    before = shop.stored(filmed)

    assert saves(editor, PRODUCT, ids=draft, status="publish")
    assert "It becomes public." in told(editor.items[0])
    assert shop.site.php(f"return wc_get_product({draft})->is_purchasable();")
    for arguments in ({"old_text": "See", "new_text": "Watch"}, {"status": "draft"}):
        editor.run(PRODUCT, {"ids": filmed, **arguments})
    assert saves(editor, PRODUCT, ids=filmed, regular_price=6)
    assert shop.changes(filmed, before).keys() - {"post_status"} == {"_price", "_regular_price"}


@pytest.mark.parametrize("new", ["processing", "on-hold", "completed", "cancelled"])
def test_each_change_of_status_and_its_undo_do_what_the_card_says(shop, editor, new):
    olds = [
        old for old in ("pending", "processing", "on-hold", "completed", "cancelled", "failed") if old != new
    ]
    made = shop.make(f"""return array_map(
        fn($status) => [$id = $product({_COUNTED}), $order($id, $status)], {json.dumps(olds)});""")
    stamps = ("status", "date_paid", "date_completed", "paid_date", "completed_date", "stock_reduced")
    stamps += ("recorded_", "download_permission", "new_order_email_sent", "coupon_usages_are_counted")
    # Each change of status adds a note.
    stamps += ("comment_count",)

    def judged(act, product, order):
        stock, before = shop.stock(product), shop.stored(order)
        assert outcomes(act()) == ["saved"]
        card, sent = " ".join(told(editor.items[0])), {mail["to"] == CUSTOMER for mail in shop.mail()}
        changed = shop.changes(order, before)
        assert ("The customer will be emailed." in card) == (True in sent), editor.items
        assert ("The shop will be emailed." in card) == (False in sent), editor.items
        moved = 2 * (("Stock goes back up: 2 ×" in card) - ("Stock goes down: 2 ×" in card))
        assert shop.stock(product) == stock + moved, editor.items
        assert ("dated as paid" in card) == any("date_paid" in name for name in changed), editor.items
        assert [name for name in changed if not any(stamp in name for stamp in stamps)] == []
        return shop.stored(order).get("status") or shop.stored(order)["post_status"]

    for old, (product, order) in zip(olds, made, strict=True):
        edit = partial(editor.run, ORDER, {"ids": order, "status": new})
        assert judged(edit, product, order) == f"wc-{new}"
        was_mailed = "The customer will be emailed." in told(editor.items[0])
        assert judged(partial(undo, editor, ORDER), product, order) == f"wc-{old}"
        stands = told(editor.items[0], of_the_past=True)
        assert ("The email that the customer was sent." in stands) == was_mailed


def test_only_a_note_to_the_customer_is_mailed(shop, editor):
    order, nameless = shop.make(
        f"$id = $product({_COUNTED}); return [$order($id, 'on-hold'), $order($id, 'on-hold', '')];"
    )
    before, text = shop.stored(order), "Size < 5 & <b>blue</b>, C:\\tea\nThanks"

    assert saves(editor, ORDER, ids=order, note=text)
    assert shop.mail() == []
    assert saves(editor, ORDER, ids=[order, nameless], note_to_customer=text)

    (mail,) = shop.mail()
    assert mail["to"] == CUSTOMER
    assert "Size &lt; 5 &amp; &lt;b&gt;blue&lt;/b&gt;" in mail["message"]
    assert ["The customer will be emailed." in told(item) for item in editor.items] == [True, False]
    notes = shop.site.php(f"return wc_get_order_notes(['order_id' => {order}]);")
    notes = [note for note in notes if note["added_by"] != "system"]
    assert [(html.unescape(note["content"]), note["customer_note"], note["added_by"]) for note in notes] == [
        (text, True, "keeper"),
        (text, False, "keeper"),
    ]
    assert shop.changes(order, before).keys() <= {"comment_count"}
    assert "cannot be undone" in undo(editor, ORDER)["error"]["message"]


def test_the_shops_own_email_settings_count(shop, editor):
    orders = shop.make(f"""
        update_option('woocommerce_customer_completed_order_settings', ['enabled' => 'no']);
        update_option('woocommerce_customer_cancelled_order_settings', ['enabled' => 'yes']);
        $id = $product({_COUNTED}); return [$order($id, 'processing'), $order($id, 'processing')];
    """)

    for order, status, is_mailed in zip(orders, ("completed", "cancelled"), (False, True), strict=True):
        assert saves(editor, ORDER, ids=order, status=status)
        assert ("The customer will be emailed." in told(editor.items[0])) == is_mailed
        assert (CUSTOMER in [mail["to"] for mail in shop.mail()]) == is_mailed
    for status in ("completed", "cancelled"):
        shop.make(f"delete_option('woocommerce_customer_{status}_order_settings');")


def test_coupons_downloads_and_low_stock_do_what_the_card_says(shop, editor):
    order = shop.make("""
        foreach (['notify_low_stock', 'downloads_grant_access_after_payment'] as $name)
            update_option("woocommerce_$name", 'yes');
        update_option('wc_downloads_approved_directories_mode', 'disabled');
        $id = $product(['regular_price' => '20', 'manage_stock' => true, 'stock_quantity' => 3,
            'low_stock_amount' => 2, 'downloadable' => true,
            'downloads' => [['name' => 'Guide', 'file' => 'https://example.com/guide.pdf']]]);
        $coupon = new WC_Coupon(); $coupon->set_code('tea-time'); $coupon->set_amount(1); $coupon->save();
        $made = wc_get_order($order($id, 'pending'));
        $made->apply_coupon('tea-time');
        return $made->get_id();
    """)
    state = f"""$order = wc_get_order({order}); return [(new WC_Coupon('tea-time'))->get_usage_count(),
        $order->is_download_permitted() && $order->get_downloadable_items()];"""

    assert saves(editor, ORDER, ids=order, status="processing")
    assert {
        "The customer can download its files.",
        "If that leaves stock low, the shop is told by email.",
    } <= set(told(editor.items[0]))
    assert any("low in stock" in mail["subject"] for mail in shop.mail())
    assert shop.site.php(state) == [1, True]
    assert saves(editor, ORDER, ids=order, status="cancelled")
    assert {"The customer can no longer download its files.", "Its coupon's use is given back."} <= set(
        told(editor.items[0])
    )
    assert shop.site.php(state) == [0, False]
