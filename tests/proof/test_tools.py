"""The check on what the real tools answer about generated sites."""

from decimal import Decimal
from functools import reduce

import pytest


@pytest.fixture(scope="module")
def shop(shared_site):
    return shared_site("made-hpos+snapshot")


def at(data, pointer):
    return reduce(
        lambda held, step: held[int(step) if isinstance(held, list) else step], pointer.split("/")[1:], data
    )


def test_a_report_is_quoted_with_its_measure_currency_and_direction(conversation_of, shop):
    talk = conversation_of()
    data = talk.call([shop], "wc_report", period="last_month", compare="previous_period")
    net, change = f"{data['totals']['net_revenue']:,.2f}", data["comparison"]["change_percent"]["net_revenue"]
    right, wrong = ("rose", "fell") if change > 0 else ("fell", "rose")

    figures = talk.check(f"Net sales {right} {abs(change)}% to £{net}.")

    assert [each.cell for each in figures] == [
        "/comparison/change_percent/net_revenue",
        "/totals/net_revenue",
    ]
    assert talk.marked(f"Net sales {wrong} {abs(change)}%.") == [f"{abs(change)}%"]
    assert talk.marked(f"Net sales were €{net}. Profit was £{net}.") == [f"€{net}", f"£{net}"]


def test_a_month_is_not_its_quarter_or_its_year(conversation_of, shop):
    talk = conversation_of()
    months = talk.call([shop], "wc_report", period="this_year", group_by="month")["groups"]
    may = f"£{months[4]['net_revenue']:,.2f}"
    assert talk.marked(f"Net sales in May were {may}.") == []
    for other in ("June", "Q2", "2026", "May 2025"):
        assert talk.marked(f"Net sales in {other} were {may}.") == [may]


def test_a_page_of_orders_adds_up_but_not_to_the_whole(conversation_of, shop):
    talk = conversation_of()
    orders = talk.call([shop], "wc_get_orders", status="completed", limit=3)["orders"]
    total = f"£{sum(Decimal(order['total']) for order in orders):,.2f}"

    (figure,) = talk.check(f"These three orders come to {total}.")

    assert (figure.cell, figure.working.count("+")) == ("/orders/0/total", 2)
    assert talk.marked(f"Completed orders come to {total}.") == [total]
    assert talk.marked(f"One was for £{orders[0]['id']}.") == [f"£{orders[0]['id']}"]


def test_each_site_has_its_own_figures(conversation_of, shop, shared_site):
    talk = conversation_of()
    data = talk.call([shop, shared_site("made-legacy+snapshot")], "wc_report", period="this_year")
    counts = {name: answer["data"]["totals"]["orders_count"] for name, answer in data["sites"].items()}

    one, both = talk.check(
        f"made-legacy had {counts['made-legacy']} orders. Together: {sum(counts.values())} orders."
    )

    assert one.cell == "/sites/made-legacy/data/totals/orders_count"
    assert at(data, one.cell) == counts["made-legacy"]
    assert both.working == f"{counts['made-hpos']} + {counts['made-legacy']} = {sum(counts.values())}"


def test_a_query_vouches_for_its_row_and_its_column(conversation_of, shop):
    talk = conversation_of()
    sql = "SELECT 'Leeds' AS city, 41 AS orders UNION ALL SELECT 'York', 57"
    talk.call([shop], "db_query", sql=sql)
    assert [figure.cell for figure in talk.check("York had 57 orders.")] == ["/rows/1/orders"]
    assert talk.marked("Leeds had 57 orders. York has 57 customers.") == ["57", "57"]
