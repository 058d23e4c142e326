"""What an administrator hides is gone from every tool, not only from SQL."""

from dataclasses import replace

import pytest

from phpclaw_admin.sites.secrets import WITHHELD
from tests.support.site_tools import toolbox_over


def call(site, hidden, tool, **arguments):
    spec = getattr(site, "spec", site)
    return toolbox_over([replace(spec, hidden=hidden)]).run(tool, arguments).envelope


def codes(envelope):
    return [warning["code"] for warning in envelope["warnings"]]


def test_a_hidden_column_or_key_is_neither_shown_nor_searched(made_shop):
    hidden = (f"{made_shop.spec.prefix}wc_orders.Billing_Email", "_billing_email")
    asked = {"columns": ["id", "total", "billing_email"]}
    plain = call(made_shop, (), "wc_get_orders", **asked)["data"]["orders"]
    masked = call(made_shop, hidden, "wc_get_orders", **asked)
    assert masked["data"]["orders"] == [order | {"billing_email": WITHHELD} for order in plain]
    assert "HIDDEN_DATA" in codes(masked)
    email = plain[0]["billing_email"]
    assert call(made_shop, (), "wc_get_orders", customer_email=email)["meta"]["total"] > 0
    assert call(made_shop, hidden, "wc_get_orders", customer_email=email)["meta"]["total"] == 0


def test_text_and_dates_are_masked_on_every_server(made_joomla):
    hidden, user = ("users.email", "lastvisitDate"), made_joomla.made.rows("users")[0]
    rows = call(made_joomla, hidden, "joomla_users")["data"]["users"]
    assert {(row["email"], "lastvisitDate" in row) for row in rows} == {(WITHHELD, False)}
    assert call(made_joomla, hidden, "joomla_users", search=user["email"])["meta"]["total"] == 0
    assert call(made_joomla, hidden, "joomla_users", search=user["name"])["meta"]["total"] > 0
    assert call(made_joomla, hidden, "joomla_users", last_visit_after="2000-01-01")["meta"]["total"] == 0


def test_a_tools_own_column_can_be_named(demo_specs):
    envelope = call(
        demo_specs["demo-shop"], ("billing_phone",), "wc_get_orders", columns=["id", "billing_phone"]
    )
    assert (list(envelope["data"]["orders"][0]), envelope["meta"]["withheld_columns"]) == (
        ["id"],
        ["billing_phone"],
    )


@pytest.mark.parametrize("entry", ["comments", "comments.comment_ID"])
def test_a_call_that_needs_a_hidden_table_or_id_is_refused_and_not_answered_with_zero(demo_specs, entry):
    error = call(demo_specs["demo-blog"], (entry,), "wp_comments")["error"]
    assert (error["code"], entry in error["message"]) == ("BLOCKED_IDENTIFIER", True)


def test_calls_that_touch_nothing_hidden_are_unchanged(made_shop):
    hidden, asked = ("comments", "user_email", "_margin"), {"period": "this_year", "group_by": "month"}
    assert call(made_shop, hidden, "wc_report", **asked) == call(made_shop, (), "wc_report", **asked)
