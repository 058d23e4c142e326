"""wc_analyze beside the reports of a real WooCommerce, which PHPCLAW_TEST_WORDPRESS names."""

import pytest

from tests.support.real_cms import real_site
from tests.support.shops import ask, cents
from tests.support.wordpress import WordPress

pytestmark = pytest.mark.real_woocommerce
PERIODS = [("2025-10-01", "2026-12-20"), ("2026-11-01", "2026-11-30")]


@pytest.fixture(scope="module")
def woo(fresh_site, tmp_path_factory):
    shop = fresh_site("shop-hpos")
    folder = real_site(shop, tmp_path_factory.mktemp("woocommerce"), "http://shop.test")
    site = WordPress(folder, shop.server, shop.database, "shop.test")
    site.spec = shop.spec
    site.php("update_option('woocommerce_date_type', 'date_created');")
    return site


def their(woo, report, period, **more):
    """A list of rows, or an object with totals."""
    query = {"after": f"{period[0]}T00:00:00", "before": f"{period[1]}T23:59:59", "per_page": 100} | more
    pairs = ", ".join(f"'{name}' => '{value}'" for name, value in query.items())
    return woo.php(f"""
        wp_set_current_user(get_users(['role' => 'administrator'])[0]->ID);
        $request = new WP_REST_Request('GET', '/wc-analytics/reports/{report}');
        $request->set_query_params([{pairs}, 'force_cache_refresh' => true]);
        return rest_do_request($request)->get_data();
    """)


def our(woo, by, measures, period):
    dates = {"date_from": period[0], "date_to": period[1], "date_basis": "placed"}
    return ask(woo, "wc_analyze", by=by, measures=measures, limit=100, **dates)["data"]["rows"]


def table(rows, key, *names):
    assert rows
    return {row[key]: [cents(round(row[name], 6)) for name in names] for row in rows}


@pytest.mark.parametrize("period", PERIODS)
def test_products(woo, period):
    measures = ["num_items_sold", "net_revenue", "orders_count"]
    expected = table(their(woo, "products", period), "product_id", "items_sold", *measures[1:])
    assert table(our(woo, "product", measures, period), "product_id", *measures) == expected


@pytest.mark.parametrize("period", PERIODS)
def test_variations(woo, period):
    """Not their orders: that report alone counts each refund as one more."""
    measures = ["num_items_sold", "net_revenue"]
    expected = table(their(woo, "variations", period), "variation_id", "items_sold", "net_revenue")
    assert table(our(woo, "variation", measures, period), "variation_id", *measures) == expected


@pytest.mark.parametrize("period", PERIODS)
def test_coupons(woo, period):
    rows = [
        row | row["extended_info"] | {"used": row["amount"]}
        for row in their(woo, "coupons", period, extended_info=1)
    ]
    used = [row for row in our(woo, "coupon", ["coupons", "orders_count"], period) if row["orders_count"]]
    assert table(used, "coupon", "coupons", "orders_count") == table(rows, "code", "used", "orders_count")


@pytest.mark.parametrize("period", PERIODS)
def test_new_against_returning(woo, period):
    measures = ["orders_count", "net_revenue", "total_sales", "num_items_sold", "avg_order_value"]
    rows = [
        their(woo, "orders/stats", period, customer_type=kind)["totals"] | {"kind": kind}
        for kind in ("new", "returning")
    ]
    expected = table(rows, "kind", *measures, "total_customers")
    assert (
        table(
            our(woo, "customer_type", [*measures, "customers"], period),
            "customer_type",
            *measures,
            "customers",
        )
        == expected
    )


def test_cost_of_goods(woo):
    woo.php("update_option('woocommerce_feature_cost_of_goods_sold_enabled', 'yes');")
    order = woo.php("""
        $product = new WC_Product_Simple();
        $product->set_props(['name' => 'Costed', 'regular_price' => 10]);
        $product->set_cogs_value(3.5);
        $product->save();
        $order = wc_create_order(['status' => 'completed']);
        $item = $order->add_product($product, 4);
        $order->set_date_created('2027-01-05 12:00:00');
        $order->calculate_totals();
        $refund = wc_create_refund([
            'order_id' => $order->get_id(), 'amount' => 10, 'date_created' => '2027-01-06 12:00:00',
            'line_items' => [$item => ['qty' => 1, 'refund_total' => 10]],
        ]);
        foreach ([$order, $refund] as $each) {
            Automattic\\WooCommerce\\Internal\\Admin\\Schedulers\\OrdersScheduler::import($each->get_id());
        }
        return wc_get_order($order->get_id())->get_cogs_total_value();
    """)
    (row,) = our(woo, "product", ["cost", "profit"], ("2027-01-01", "2027-01-31"))
    assert (row["cost"], row["profit"]) == (order, 19.5)


def test_a_guest_who_later_registers(woo):
    """Analytics takes them for two people, until it imports the history afresh: accounts, then orders."""
    woo.php("""
        $buy = function (string $date, int $user): void {
            $order = wc_create_order(['status' => 'completed', 'customer_id' => $user]);
            $order->add_product(wc_get_product(45), 1);
            $order->set_props(['date_created' => $date, 'billing_email' => 'later@example.com']);
            $order->calculate_totals();
            Automattic\\WooCommerce\\Internal\\Admin\\Schedulers\\OrdersScheduler::import($order->get_id());
        };
        $buy('2027-02-03 12:00:00', 0);
        $buy('2027-02-10 12:00:00', wc_create_new_customer('later@example.com', 'later', 'A-long-Pa55word'));
        $buy('2027-02-17 12:00:00', 0);
    """)
    february = ("2027-02-01", "2027-02-28")

    def theirs():
        kinds = ("new", "returning")
        rows = [their(woo, "orders/stats", february, customer_type=kind)["totals"] for kind in kinds]
        return [(row["orders_count"], row["total_customers"]) for row in rows]

    def ours():
        rows = our(woo, "customer_type", ["orders_count", "customers"], february)
        rows.sort(key=lambda row: row["customer_type"])
        return [(row["orders_count"], row["customers"]) for row in rows]

    assert ours() == theirs() == [(2, 2), (1, 1)]
    woo.php("""
        global $wpdb;
        $wpdb->query("DELETE FROM wp_wc_order_stats WHERE date_created >= '2027-02-01'");
        $wpdb->query("DELETE FROM wp_wc_customer_lookup WHERE email = 'later@example.com'");
    """)
    from_orders = ours()
    woo.php("""
        $account = get_user_by('login', 'later')->ID;
        Automattic\\WooCommerce\\Internal\\Admin\\Schedulers\\CustomersScheduler::import($account);
        $theirs = ['billing_email' => 'later@example.com', 'orderby' => 'date', 'order' => 'ASC'];
        foreach (wc_get_orders($theirs) as $order) {
            Automattic\\WooCommerce\\Internal\\Admin\\Schedulers\\OrdersScheduler::import($order->get_id());
        }
    """)
    assert from_orders == theirs()
