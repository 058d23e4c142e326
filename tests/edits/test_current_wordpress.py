"""The comment and post tools on a current WordPress, with WooCommerce's reviews."""

from dataclasses import replace

import pytest

from tests.support.connectors import OPCACHE, proxied
from tests.support.edits import Editor, application_password, outcomes, with_grant
from tests.support.real_cms import real_site
from tests.support.wordpress import WordPress


@pytest.mark.real_woocommerce
def test_a_shop_manager_moderates_reviews_and_edits_a_draft(fresh_site, tmp_path):
    shop = fresh_site("shop-hpos")
    with proxied(tmp_path, *OPCACHE) as proxy:
        site = WordPress(real_site(shop, tmp_path, proxy.origin), None, "", f"127.0.0.1:{proxy.port}")
        product, *reviews = site.php("""
            wp_insert_user(['user_login' => 'keeper', 'user_pass' => 'x', 'role' => 'shop_manager',
                'user_email' => 'keeper@example.com']);
            $product = new WC_Product_Simple(); $product->set_name('Teapot'); $id = $product->save();
            return [$id, ...array_map(fn($stars) => wp_insert_comment([
                'comment_post_ID' => $id, 'comment_type' => 'review', 'comment_approved' => 0,
                'comment_content' => "$stars stars", 'comment_author' => 'Ada',
                'comment_author_IP' => '203.0.113.9', 'comment_meta' => ['rating' => $stars],
            ]), [5, 2])];
        """)
        grant = proxy.origin, "keeper", application_password(site, "keeper")
        editor = Editor(with_grant(replace(shop.spec, path=None), *grant))
        moderate = "wp_moderate_comments"

        assert outcomes(editor.run(moderate, {"ids": reviews, "status": "approved"})) == ["saved", "saved"]
        assert "rating is worked out again" in editor.cards[-1].proposal.detail
        replied = editor.run(moderate, {"ids": reviews[1], "reply": "Sorry about that."})
        assert outcomes(replied) == ["saved"], replied["data"]["items"][0]["note"]
        assert site.php(f"return wc_get_product({product})->get_average_rating();") == "3.50"
        assert outcomes(editor.run(moderate, {"ids": reviews[1], "status": "trash"})) == ["saved"]

        made = editor.run(
            "wp_edit_post", {"title": "Tea & cake", "content": "At four.", "add_tags": "Tea time"}
        )
        post = made["data"]["items"][0]["id"]
        edited = editor.run(
            "wp_edit_post", {"ids": post, "old_text": "four", "new_text": "five", "status": "publish"}
        )

        assert outcomes(made) == outcomes(edited) == ["saved"]
        saved = site.php(f"return [get_post({post}), get_comment({reviews[0]})];")
    assert (saved[0]["post_status"], saved[1]["comment_author_IP"]) == ("publish", "203.0.113.9")
    assert "<p>At five.</p>" in saved[0]["post_content"]
