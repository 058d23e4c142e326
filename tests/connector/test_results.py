"""Tools give through a connector what they give directly, in few round trips."""

import pytest

from phpclaw_admin.tools.listing import ListTool
from tests.support.connectors import calls_on, envelope_of

SITES = ["made-hpos", "made-legacy", "made-joomla-mysql", "made-joomla-pgsql"]
#: These read the site's files as well as its database.
OWN_SOURCES = ("read_log", "site_health")


def trips(bare, tool, arguments):
    bare.proxy.received.clear()
    assert envelope_of(bare.spec, tool, arguments)["success"], (tool, arguments)
    return len(bare.proxy.received)


@pytest.mark.parametrize("name", SITES)
def test_results_equal_the_direct_ones_whether_cold_or_warm(served, name):
    bare = served(name)
    for tool, arguments in calls_on(bare.spec):
        if tool.name not in OWN_SOURCES:
            direct = envelope_of(bare.site.spec, tool.name, arguments)
            for _ in range(2):
                assert envelope_of(bare.spec, tool.name, arguments) == direct, (tool.name, arguments)


@pytest.mark.parametrize("name", SITES[:3])
def test_a_warm_list_takes_three_round_trips_for_a_page_that_it_has_not_seen(served, name):
    bare, counted = served(name), {}
    for tool, arguments in calls_on(bare.spec):
        if isinstance(tool, ListTool) and envelope_of(bare.spec, tool.name, arguments)["success"]:
            size = "posts_per_page" if tool.name == "wp_query" else "limit"
            has_pages = any(param.name == size for param in tool.params)
            trips(bare, tool.name, arguments | ({size: 2} if has_pages else {}))
            counted[tool.name, str(arguments)] = trips(
                bare, tool.name, arguments | ({size: 3} if has_pages else {})
            )
    assert len(counted) > 10
    assert {call: count for call, count in counted.items() if count > 3} == {}


@pytest.mark.parametrize("name", SITES[:2])
def test_a_warm_report_takes_five_for_a_period_that_it_has_not_seen(served, name):
    bare, counted = served(name), {}
    period = {"period": "custom", "date_from": "2026-03-02", "date_to": "2026-05-07"}
    groups = ({"group_by": by} for by in ("week", "product", "category", "coupon", "tax_rate", "country"))
    for arguments in ({}, {"compare": "previous_period", "reconcile": True}, *groups):
        trips(bare, "wc_report", arguments | {"period": "last_month"})
        counted[str(arguments)] = trips(bare, "wc_report", arguments | period)
    assert {call: count for call, count in counted.items() if count > 5} == {}


def test_a_repeated_call_takes_one_round_trip_and_is_never_stale(blog):
    def name():
        return envelope_of(blog.spec, "wp_users")["data"]["users"][0]["display_name"]

    assert name() == "admin"
    rename = "UPDATE wp_users SET display_name = '{}'".format
    blog.site.server.sql(rename("Ada"), blog.site.database)
    blog.proxy.received.clear()
    found, count = name(), len(blog.proxy.received)
    blog.site.server.sql(rename("admin"), blog.site.database)
    assert (found, count) == ("Ada", 1)
