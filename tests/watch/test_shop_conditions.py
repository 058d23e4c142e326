"""Shops whose orders are placed by the clock, so that every count can be worked out by hand."""

from datetime import UTC, datetime, timedelta
from math import comb

import pytest

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.watch.conditions import Observation
from phpclaw_admin.watch.shop_conditions import _chance_of, observe_orders
from tests.support.shops import order_of, shop_with

#: A Wednesday. London's clocks are an hour ahead.
NOON = datetime(2026, 6, 17, 12)


def at(hours):
    return NOON + timedelta(hours=hours)


def order(hours, status="completed"):
    return order_of(10, at(hours).replace(tzinfo=UTC), status=status)


def office_hours(until):
    """For five weeks, two an hour from 08:00 to 16:00 UTC, on weekdays."""
    hours = (half / 2 + 0.25 for half in range(-5 * 7 * 48, int(until * 2)))
    return [order(each) for each in hours if 8 <= at(each).hour < 16 and at(each).weekday() < 5]


@pytest.fixture(params=["hpos", "posts", "posts on a server"])
def open_shop(request, core, tmp_path):
    def open_(orders):
        url = f"sqlite:///{tmp_path}/shop.db"
        if "server" in request.param:
            server = request.getfixturevalue("site_server")
            url = server.url(server.create_database())
        core.add_site(shop_with(url, orders, hpos=request.param == "hpos", analytics=False))
        told = {}

        def look(hours):
            observe_orders(seen := Observation(), open_scope(CONSOLE, "watch", "shop"), told, at(hours))
            assert seen.settled == {"orders"}
            told.clear(), told.update(seen.found)
            return {key: each.text for key, each in told.items()}

        return look

    return open_


def test_silence_counts_only_against_the_same_hours_and_lasts_until_an_order(open_shop):
    look = open_shop([*office_hours(until=0), order(21, "pending"), order(24 * 20)])
    # Monday at 07:59, after a weekend without an order; then the 8 that Wednesday afternoon lacks.
    assert look(-52.01) == look(0) == look(4) == look(20) == {}
    said = "No order since 2026-06-17 12:45 (Europe/London). The same hours usually bring 12."
    assert look(22) == look(24 * 19) == {"no-orders": said}
    assert look(24 * 20 + 0.5) == {}


def test_failures_count_against_the_shops_own_share_and_last_until_payments_go_through(open_shop):
    steady = [order(-hours, "failed" if hours % 10 == 0 else "completed") for hours in range(1, 29 * 24 + 1)]
    fault = [order(hours, "failed") for hours in (0.5, 1, 1.5, 2.5, 2.6)]
    look = open_shop([*steady, *fault, order(60)])
    # At one in ten, 3 of 4 happen once in 270 times, and 5 of 5 once in 100,000.
    assert look(0) == look(1.6) == {}
    assert look(3) == {"failed-payments": "5 of 5 payments failed in the last 3 hours. Usually 10% do."}
    assert "failed-payments" in look(40)
    assert look(60.5) == {}


@pytest.mark.parametrize(("failed", "tried"), [(3, 3), (3, 10), (40, 600)])
def test_the_chance_is_the_binomial_tail(failed, tried):
    expected = (
        sum(comb(tried, count) * 19 ** (tried - count) for count in range(failed, tried + 1)) / 20**tried
    )
    assert _chance_of(failed, tried, 0.05) == pytest.approx(expected)
