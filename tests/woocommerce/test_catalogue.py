"""Products, stock, coupons, categories, reviews, shipping and tax against WooCommerce's own answers."""

from html import unescape

import pytest

from tests.support.shops import ask, every_row, warning_codes


def published(shop):
    return [product for product in shop.truth["products"] if product["status"] == "publish"]


def found(shop, tool, **arguments):
    return {row["id"] for row in every_row(shop, tool, **arguments)}


def test_every_product_and_variation(any_shop):
    rows = every_row(any_shop, "wc_get_products", include_variations=True, columns=["*", "review_count"])
    products = {row["id"]: row for row in rows}
    assert len(rows) == len(published(any_shop))
    for expected in published(any_shop):
        row = products[expected["id"]]
        row |= {"stock_quantity": row["stock_qty"], "average_rating": float(row["average_rating"])}
        wanted = expected | {
            "name": unescape(expected["name"]),
            "manage_stock": bool(expected["manage_stock"]),
        }
        if expected["parent_id"]:
            # WooCommerce counts sales only on the product, so its variations must add up to that.
            sizes = (size["total_sales"] for size in rows if size["parent_id"] == expected["parent_id"])
            assert sum(sizes) == products[expected["parent_id"]]["total_sales"]
            del wanted["total_sales"]
        assert {key: row[key] for key in wanted} == wanted
    parents = {product["id"] for product in published(any_shop) if not product["parent_id"]}
    assert found(any_shop, "wc_get_products") == found(any_shop, "wc_stock") == parents
    assert ask(any_shop, "wc_get_products", aggregate=True)["data"]["total_products"] == len(parents)


def test_variation_stock_is_summed(any_shop):
    for row in every_row(any_shop, "wc_stock", columns=["id", "variation_count", "total_variation_stock"]):
        variations = [item for item in published(any_shop) if item["parent_id"] == row["id"]]
        own = [item["stock_quantity"] for item in variations if item["manage_stock"] is True]
        assert (row["variation_count"], row["total_variation_stock"]) == (
            len(variations),
            sum(own) if own else None,
        )


def test_products_by_sku_words_and_price(any_shop):
    variation = next(product for product in published(any_shop) if product["parent_id"])
    assert found(any_shop, "wc_get_products", sku=variation["sku"].lower()) == {variation["id"]}
    ampersand = next(product for product in published(any_shop) if "&" in product["name"])
    assert found(any_shop, "wc_get_products", search=unescape(ampersand["name"]).upper()) == {ampersand["id"]}
    assert found(any_shop, "wc_get_products", search=ampersand["sku"]) == {ampersand["id"]}
    prices = [float(row["price"]) for row in every_row(any_shop, "wc_get_products", orderby="price")]
    assert prices == sorted(prices)


def test_categories_and_their_products(any_shop):
    rows = every_row(any_shop, "wc_categories")
    expected = any_shop.truth["terms"]["product_cat"]
    assert {(row["id"], row["name"], row["product_count"]) for row in rows} == {
        (term["id"], unescape(term["name"]), term["count"]) for term in expected
    }
    child = next(row for row in rows if row["parent_id"])
    inside = found(any_shop, "wc_get_products", category=child["name"].lower())
    assert len(inside) == child["product_count"]
    assert inside < found(any_shop, "wc_get_products", category=child["parent_id"])


@pytest.mark.parametrize("level", ["lowstock", "outofstock", "onbackorder"])
def test_shortages_equal_the_stock_report(shared_site, level):
    shop = shared_site("shop-hpos")
    rows = every_row(shop, "wc_stock", filter=level)
    expected = shop.truth["analytics_stock"][level]
    assert {row["id"]: row["stock_qty"] or 0 for row in rows} == {
        row["id"]: row["stock_quantity"] for row in expected
    }
    assert all(row["low_stock"] == (level == "lowstock") for row in rows)


def test_a_products_own_threshold_wins(fresh_site):
    shop = fresh_site("shop-hpos")
    shop.sql(
        "UPDATE wp_options SET option_value = '2' WHERE option_name = 'woocommerce_notify_low_stock_amount';"
        "UPDATE wp_postmeta SET meta_value = IF(meta_key = '_stock', 25, 60) "
        "WHERE post_id = 44 AND meta_key IN ('_stock', '_low_stock_amount');"
        "UPDATE wp_wc_product_meta_lookup SET stock_quantity = 25 WHERE product_id = 44"
    )
    rows = every_row(shop, "wc_stock", filter="lowstock")
    assert {row["id"]: (row["stock_qty"], row["low_stock"]) for row in rows} == {
        44: (25, True),
        70: (2, True),
    }


def test_every_coupon(any_shop):
    coupons = {row["id"]: row for row in every_row(any_shop, "wc_coupons", columns=["*", "used_by"])}
    expected = any_shop.truth["coupons"]
    for coupon in expected:
        row = coupons.pop(coupon["id"])
        assert (row["code"], row["discount_type"], float(row["amount"])) == (
            coupon["code"],
            coupon["type"],
            coupon["amount"],
        )
        assert row["usage_count"] == len(row["used_by"]) == coupon["usage_count"]
        assert row["usage_limit"] == (coupon["usage_limit"] or "unlimited")
        assert row["expiry_date"] == (coupon["expires"] or "never")[:10]
        assert row["minimum_amount"] == str(coupon["minimum_amount"] or "n/a")
        assert row["free_shipping"] == coupon["free_shipping"]
    assert not coupons
    expired = {coupon["id"] for coupon in expected if (coupon["expires"] or "9") < "2026-12-21"}
    assert found(any_shop, "wc_coupons", status="expired") == expired
    assert len(found(any_shop, "wc_coupons", status="active")) == len(expected) - len(expired)
    assert ask(any_shop, "wc_coupons", aggregate=True)["data"]["expired"] == len(expired)


def test_reviews_give_each_products_rating(any_shop):
    reviews = every_row(any_shop, "wc_reviews", status="approved")
    for product in published(any_shop):
        ratings = [row["rating"] for row in reviews if row["product_id"] == product["id"]]
        assert len(ratings) == product["review_count"]
        assert sum(ratings) / (len(ratings) or 1) == pytest.approx(product["average_rating"], abs=0.005)
    assert found(any_shop, "wc_reviews", status="approved", min_rating=4) == {
        row["id"] for row in reviews if row["rating"] >= 4
    }
    every = [row["rating"] for row in every_row(any_shop, "wc_reviews")]
    data = ask(any_shop, "wc_reviews", aggregate=True)["data"]
    assert (data["total_reviews"], data["by_status"]["approved"]) == (len(every), len(reviews))
    assert data["average_rating"] == data["overall_average_rating"] == round(sum(every) / len(every), 2)


def test_every_shipping_zone(any_shop):
    zones = ask(any_shop, "wc_shipping", include_settings=True)["data"]["zones"]
    for method in (method for zone in zones for method in zone["methods"]):
        settings = method.pop("settings")
        method |= {"cost": settings.get("cost"), "min_amount": settings.get("min_amount")}
    assert zones == sorted(any_shop.truth["shipping_zones"], key=lambda zone: zone["id"])
    assert ask(any_shop, "wc_shipping", zone_id=99)["data"]["zones"] == []


def test_a_carriers_settings_are_left_out(fresh_site):
    shop = fresh_site("made-legacy")
    shop.sql(
        "UPDATE shop7_woocommerce_shipping_zone_methods SET method_id = 'carrier' WHERE instance_id = 1;"
        "INSERT INTO shop7_options (option_name, option_value) VALUES ('woocommerce_carrier_1_settings', "
        """'a:2:{s:5:"title";s:4:"Fast";s:5:"meter";s:6:"771234";}')"""
    )
    answer = ask(shop, "wc_shipping", zone_id=1, include_settings=True)
    assert answer["data"]["zones"][0]["methods"][0] == {
        "method_id": "carrier",
        "instance_id": 1,
        "title": "Fast",
        "enabled": True,
    }
    assert (warning_codes(answer), answer["meta"]["unclassified_methods"]) == (
        ["SETTINGS_OMITTED", "HIDDEN_DATA"],
        ["carrier"],
    )


def test_every_tax_rate(any_shop):
    expected = sorted(any_shop.truth["tax_rates"], key=lambda rate: (rate["priority"], rate["id"]))
    for row, rate in zip(
        every_row(any_shop, "wc_tax", columns=["*", "postcode_count"]), expected, strict=True
    ):
        shown = {
            "rate": f"{rate['rate']}%",
            "state": rate["state"] or "*",
            "postcode_count": len(rate["postcodes"]),
        }
        assert {
            key: value for key, value in (rate | shown).items() if key != "postcodes"
        }.items() <= row.items()
    reduced = {rate["id"] for rate in expected if rate["class"] == "reduced-rate"}
    assert (
        found(any_shop, "wc_tax", tax_class="Reduced Rate", country=expected[0]["country"].lower()) == reduced
    )
    data = ask(any_shop, "wc_tax", aggregate=True)["data"]
    assert data["total_rates"] == sum(data["rates_by_country"].values()) == len(expected)
