import json
import re

from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.mcp.service import open_service

ORDERS = {"columns": ["id", "customer_name", "billing_email"], "limit": 3}


def test_a_stand_in_has_an_admin_link_and_works_in_a_later_call_of_the_same_user(cast, mcp_as):
    with cast.app.app_context():
        scope = open_scope(cast.caller("admin"), "api", "demo-shop")
        real = scope.run_tool("wc_get_orders", ORDERS).envelope["data"]["orders"][0]

    row = mcp_as("manager", "demo-shop").call("wc_get_orders", **ORDERS)["data"]["orders"][0]

    assert re.fullmatch(r"Person_\w+ Email_\w+", f"{row['customer_name']} {row['billing_email']}")
    assert row["admin_link"].endswith(f"/wp-admin/post.php?post={real['id']}&action=edit")
    assert real["billing_email"].encode() not in b"".join(
        path.read_bytes() for path in cast.home.glob("*.*") if path.is_file()
    )
    later = mcp_as("manager", "demo-shop").call(
        "wc_get_orders", customer_email=row["billing_email"], **ORDERS
    )
    assert later["data"]["orders"][0] == row
    other = mcp_as("admin", "demo-shop").call("wc_get_orders", customer_email=row["billing_email"])
    assert "stands for nothing known" in other["error"]["message"]


def test_all_sites_rows_link_to_their_own_site(cast):
    with cast.app.app_context():
        answer = open_service(cast.caller("admin"), "*").call("wp_users", {"limit": 1})

    rows = [site["data"]["users"][0] for site in json.loads(answer.text)["data"]["sites"].values()]
    assert [row["display_name"][:7] for row in rows] == ["Person_", "Person_"]
    assert len({row["admin_link"].partition("/wp-admin/")[0] for row in rows}) == 2
