"""Repeat rate, lapsed customers, cohorts, cover and stock value, against sums made from the raw tables."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from phpclaw_admin.caller import READ_PERSONAL_DATA, READ_UNPUBLISHED, USE_CHAT
from phpclaw_admin.tools.woocommerce import TOOLS
from tests.support.shop_sql import COUNTED, loaded_shop, sqlite_shop
from tests.support.shops import ask, cents, envelope, every_row, warning_codes
from tests.support.sites import NOW, caller_with, toolbox_on

MANAGER = caller_with(USE_CHAT, READ_UNPUBLISHED, READ_PERSONAL_DATA, groups=["content", "nav", "shop"])
CLERK = caller_with(USE_CHAT, groups=["shop"])
#: With the made sites' two, these give each order store with and without Analytics.
IN_SQLITE = {"sqlite": {"hpos": True, "analytics": False}, "posts-sqlite": {"hpos": False, "analytics": True}}


@pytest.fixture(
    scope="module",
    params=["made-hpos", "made-legacy", "made-hpos+snapshot", "made-legacy+snapshot", *IN_SQLITE],
)
def shop(request, shared_site, tmp_path_factory):
    if request.param in IN_SQLITE:
        return sqlite_shop(tmp_path_factory.mktemp("shop"), orders=320, **IN_SQLITE[request.param])
    site = loaded_shop(request.param, shared_site)
    return replace(site, spec=replace(site.spec, snapshot_at=site.spec.snapshot_at and NOW.isoformat()))


def buyers(shop):
    """By email: the local times of their orders, and what they spent less refunds."""
    placed, spent = defaultdict(list), Counter()
    for email, is_order, moment, total in shop.entries():
        placed[email] += [moment] * is_order
        spent[email] += total
    return placed, spent


def percent(part, whole):
    return float((Decimal(part) * 100 / whole).quantize(Decimal("0.1"), "ROUND_HALF_UP"))


def test_repeat_rate_and_lifetime_value(shop):
    placed, spent = buyers(shop)
    repeating = sum(len(times) > 1 for times in placed.values())
    data = ask(shop, "wc_get_customer", MANAGER, aggregate=True)["data"]
    assert (data["customers_count"], data["repeat_customers"]) == (len(placed), repeating)
    assert data["repeat_rate"] == percent(repeating, len(placed))
    assert data["lifetime_value"] == str(cents(spent.total() / len(placed)))
    this_year = [[moment for moment in times if moment.year == 2026] for times in placed.values()]
    data = ask(shop, "wc_get_customer", aggregate=True, date_from="2026-01-01")["data"]
    assert data["repeat_customers"] == sum(len(times) > 1 for times in this_year)
    assert data["customers_count"] == sum(map(bool, this_year))
    assert "lifetime_value" not in data


def test_lapsed_customers(shop):
    placed, spent = buyers(shop)
    idle = {email: (NOW.date() - max(times).date()).days for email, times in placed.items()}
    # Someone is exactly on the line.
    days = min(days for email, days in idle.items() if days >= 90 and len(placed[email]) >= 3)
    expected = [
        (email, len(placed[email]), str(cents(spent[email])), idle[email])
        for email, _ in spent.most_common()
        if idle[email] >= days and len(placed[email]) >= 3
    ]
    rows = every_row(shop, "wc_get_customer", limit=7, caller=MANAGER, min_orders=3, inactive_days=days)
    assert len(expected) > 7
    assert [
        (row["email"], row["orders_count"], row["total_spend"], row["days_inactive"]) for row in rows
    ] == expected
    later = ask(shop, "wc_get_customer", min_orders=3, inactive_days=days + 1)
    assert later["meta"]["total"] == sum(row[3] > days for row in expected)


def test_monthly_cohorts(shop):
    placed, _ = buyers(shop)
    months = [sorted({moment.year * 12 + moment.month - 1 for moment in times}) for times in placed.values()]
    sizes = Counter(first for first, *_ in months)
    returned = Counter((first, month - first) for first, *later in months for month in later)
    name = {month: f"{month // 12}-{month % 12 + 1:02}" for month in sizes}
    data = ask(shop, "wc_get_customer", MANAGER, cohorts=True, date_from="2025-06-01")["data"]
    shown = sorted(month for month in sizes if name[month] >= "2025-06")
    assert [(row["cohort"], row["customers_count"]) for row in data["cohorts"]] == [
        (name[month], sizes[month]) for month in shown
    ]
    assert [tuple(row.values()) for row in data["retention"]] == [
        (name[month], later, returned[month, later], percent(returned[month, later], sizes[month]))
        for month in shown
        for later in range(1, min(2026 * 12 + 11 - month, 12) + 1)
    ]


def test_search_finds_accounts_and_guests_by_name(shop):
    for customer_id, email in {
        bool(row["customer_id"]): (row["customer_id"], row["email"])
        for row in ask(shop, "wc_get_customer", top=50)["data"]["customers"]
    }.values():
        (record,) = ask(shop, "wc_get_customer", email=email)["data"]["customers"]
        (row,) = ask(shop, "wc_get_customer", search=email[1:].upper())["data"]["customers"]
        count = int(shop.value(f"SELECT COUNT(*) FROM {{orders}} o WHERE email = '{email}'"))
        assert (row["customer_id"], row["email"], row["order_count"]) == (customer_id, email, count)
        assert row["total_spent"] == record["total_spent"]
        first, *_, last = row["name"].split()
        assert row in ask(shop, "wc_get_customer", search=f"{last}, {first}".lower())["data"]["customers"]
    assert ask(shop, "wc_get_customer", search="the_administrator")["data"]["customers"] == []
    assert envelope(shop, "wc_get_customer", CLERK, search="a")["error"]["code"] == "FORBIDDEN"


def ordered(shop, since):
    """Units by variation, or by product where it has none."""
    rows = shop.sql(
        "SELECT p.meta_value, v.meta_value, SUM(q.meta_value) FROM {orders} o "
        "JOIN wp_woocommerce_order_items i ON i.order_id = o.id "
        + "".join(
            f"JOIN wp_woocommerce_order_itemmeta {alias} "
            f"ON {alias}.order_item_id = i.order_item_id AND {alias}.meta_key = '{key}' "
            for alias, key in (("p", "_product_id"), ("v", "_variation_id"), ("q", "_qty"))
        )
        + f"WHERE o.parent = 0 AND o.status IN {COUNTED} "
        f"AND o.placed >= '{since:%Y-%m-%d %H:%M:%S}' GROUP BY 1, 2"
    )
    units = Counter()
    for product, variation, quantity in rows:
        units.update(dict.fromkeys({int(product), int(variation)} - {0}, int(float(quantity))))
    return units


def stored(shop, key):
    rows = shop.sql(
        "SELECT post_id, meta_value FROM wp_postmeta JOIN wp_posts ON ID = post_id "
        f"WHERE meta_key = '{key}' AND meta_value <> '' AND post_type IN ('product', 'product_variation')"
    )
    return {int(post_id): Decimal(value) for post_id, value in rows}


def test_days_of_cover(shop):
    units, stock = ordered(shop, NOW - timedelta(days=45)), stored(shop, "_stock")
    expected = {
        key: 0 if level <= 0 else int(level * 45 / units[key]) if units[key] else None
        for key, level in stock.items()
    }
    rows = every_row(shop, "wc_stock", limit=10, caller=MANAGER, orderby="days_of_cover", days=45)
    assert {row["id"]: row["days_of_cover"] for row in rows[: len(stock)]} == expected
    assert {row["id"]: row["units_sold"] for row in rows} == {row["id"]: units[row["id"]] for row in rows}
    covers = [row["days_of_cover"] for row in rows]
    known = sorted(cover for cover in covers if cover is not None)
    assert covers == known + [None] * (len(rows) - len(known))


def test_products_that_have_not_sold(shop):
    every = set(stored(shop, "_price"))
    for days in (7, None):
        units = ordered(shop, NOW - timedelta(days=days or 5000))
        rows = every_row(shop, "wc_stock", caller=MANAGER, filter="unsold", days=days)
        assert {row["id"] for row in rows} == every - set(units)
        assert rows or not days


def test_never_sold_looks_back_to_the_first_order(tmp_path):
    shop = sqlite_shop(tmp_path, hpos=True, orders=12)
    never = set(stored(shop, "_price")) - set(ordered(shop, NOW - timedelta(days=5000)))
    assert {row["id"] for row in every_row(shop, "wc_stock", filter="unsold")} == never
    assert 0 < len(never) < ask(shop, "wc_stock", filter="unsold", days=30)["meta"]["total"]


def test_stock_value(shop):
    stock = {key: level for key, level in stored(shop, "_stock").items() if level > 0}
    prices, costs = stored(shop, "_price"), stored(shop, "_cogs_total_value")
    values = {key: level * prices[key] for key, level in stock.items()}
    data = ask(shop, "wc_stock", MANAGER, aggregate=True)["data"]
    assert (data["units_in_stock"], data["stock_value"]) == (sum(stock.values()), str(sum(values.values())))
    assert data["stock_cost"] == str(sum(stock[key] * costs[key] for key in stock if key in costs))
    known = sum(values[key] for key in values if key in costs)
    assert data["cost_known_percent"] == percent(known, sum(values.values())) < 100
    rows = every_row(
        shop, "wc_stock", orderby="stock_value", order="DESC", columns=["stock_value", "stock_cost"]
    )
    assert [Decimal(row["stock_value"]) for row in rows[: len(values)]] == sorted(
        values.values(), reverse=True
    )
    assert sum(row["stock_cost"] is None for row in rows[: len(values)]) == len(values.keys() - costs)
    assert "stock_cost" not in ask(shop, "wc_stock", CLERK, aggregate=True)["data"]


def test_a_variations_cost_is_its_own_its_products_or_both(tmp_path):
    shop = sqlite_shop(tmp_path, hpos=True, orders=5)
    mug, navy, cream, coral = (
        shop.id_of(f"Enamel Mug{end}") for end in ("", " - Navy", " - Cream", " - Coral")
    )
    shop.set_meta(mug, _cogs_total_value=4)
    shop.set_meta(navy, _stock=10, _cogs_total_value="")
    shop.set_meta(cream, _stock=10, _cogs_total_value=1.5, _cogs_value_is_additive="yes")
    shop.set_meta(coral, _stock=10, _cogs_total_value=3)
    costs = {
        row["id"]: row["stock_cost"] for row in every_row(shop, "wc_stock", columns=["id", "stock_cost"])
    }
    assert [costs[key] for key in (mug, navy, cream, coral)] == [None, "40.00", "55.00", "30.00"]


def test_a_customer_has_not_lapsed_because_analytics_is_behind(tmp_path):
    shop = sqlite_shop(tmp_path, hpos=True, orders=120)
    before = ask(shop, "wc_get_customer", inactive_days=60, limit=50)
    shop.sql("DELETE FROM wp_wc_order_stats WHERE date_created > '2026-10-01'")
    after = ask(shop, "wc_get_customer", inactive_days=60, limit=50)
    assert after["data"] == before["data"]
    assert "ANALYTICS_UNAVAILABLE" in warning_codes(after)


def test_an_old_snapshot_is_judged_on_its_own_date(shared_site):
    spec = replace(shared_site("made-hpos+snapshot").spec, snapshot_at=NOW.isoformat())
    next_year = toolbox_on(spec, TOOLS, clock=lambda: NOW + timedelta(days=365))
    for tool, arguments in (
        ("wc_get_customer", {"inactive_days": 90}),
        ("wc_stock", {"filter": "unsold", "days": 30}),
    ):
        assert next_year.run(tool, arguments).envelope["data"] == ask(spec, tool, **arguments)["data"]


def test_a_customer_is_one_person_in_two_currencies_whose_money_is_kept_apart(tmp_path):
    shop = sqlite_shop(tmp_path, hpos=True, orders=120, analytics=False)
    before = ask(shop, "wc_get_customer", aggregate=True)["data"]
    lapsed = {row["email"] for row in every_row(shop, "wc_get_customer", inactive_days=60)}
    shop.sql("UPDATE wp_wc_orders SET currency = 'EUR' WHERE date_created_gmt > '2026-06-01'")
    after = ask(shop, "wc_get_customer", aggregate=True)["data"]
    assert (after["customers_count"], after["repeat_rate"]) == (
        before["customers_count"],
        before["repeat_rate"],
    )
    assert "lifetime_value" not in after
    assert [row["currency"] for row in after["by_currency"]] == ["GBP", "EUR"]
    assert {row["email"] for row in every_row(shop, "wc_get_customer", inactive_days=60)} == lapsed


def test_without_personal_data_the_lapsed_have_no_names(shop):
    answer = ask(shop, "wc_get_customer", CLERK, inactive_days=30)
    assert {"name", "email"}.isdisjoint(answer["data"]["customers"][0])
    assert "COLUMNS_WITHHELD" in warning_codes(answer)


@pytest.mark.parametrize("name", ["shop-hpos", "shop-hpos+snapshot"])
def test_a_real_shops_repeat_rate_and_lapsed_customers(shared_site, name):
    today = datetime(2026, 12, 29, 17, tzinfo=UTC)
    spec = shared_site(name).spec
    spec = replace(spec, snapshot_at=spec.snapshot_at and today.isoformat())
    toolbox = toolbox_on(spec, TOOLS, MANAGER, clock=lambda: today)
    data = toolbox.run("wc_get_customer", {"aggregate": True}).envelope["data"]
    assert (data["repeat_customers"], data["customers_count"], data["repeat_rate"]) == (65, 95, 68.4)
    lapsed = shared_site("shop-hpos").sql(
        "SELECT MAX(email) FROM wp_wc_order_stats JOIN wp_wc_customer_lookup USING (customer_id) "
        f"WHERE status IN {COUNTED} GROUP BY customer_id HAVING SUM(parent_id = 0) >= 3 AND "
        f"DATEDIFF('{date(2026, 12, 29)}', MAX(IF(parent_id = 0, date_created, NULL))) >= 90 "
        "ORDER BY SUM(total_sales) DESC"
    )
    answer = toolbox.run("wc_get_customer", {"min_orders": 3, "inactive_days": 90, "limit": 50}).envelope
    assert [row["email"] for row in answer["data"]["customers"]] == lapsed.split() != []
