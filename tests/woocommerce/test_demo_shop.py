from phpclaw_admin.demo.shop import build_shop
from tests.support.shops import ask, report, warning_codes
from tests.support.sites import NOW


def test_the_demo_shop_has_something_to_show(tmp_path):
    shop = build_shop(tmp_path, NOW.date())
    assert ask(shop, "wc_get_orders")["data"]["orders"][0]["date_created"].startswith("2026-12-20")
    answer = report(shop, "2025-01-01", "2025-12-31", group_by="month")
    months = {row["label"]: row["net_revenue"] for row in answer["data"]["groups"]}
    assert months["2025-12"] > 2 * months["2025-07"] > 0
    assert warning_codes(answer) == []
    low = {row["name"] for row in ask(shop, "wc_stock", filter="lowstock")["data"]["products"]}
    assert low == {"Enamel Mug - Coral", "Hand Grinder", "Kenya Nyeri"}
