"""A card's picture follows its result's shape, and each of its values can be pointed at."""

import pytest
from flask import get_template_attribute

from phpclaw_admin.reports.card import Card
from phpclaw_admin.tools.results import (
    COUNT,
    DATE,
    ID,
    MONEY,
    PERCENT,
    TEXT,
    Evidence,
    Outcome,
    Result,
    Shape,
    breakdown,
    group,
    table,
)
from tests.support.chat_page import having_class, parse, rows_of, text_of

pytestmark = pytest.mark.usefixtures("drawing")

SALES = {
    "net": MONEY("Net sales"),
    "previous": MONEY("Before", before_of="net"),
    "change": MONEY(change_of="net"),
}
COLUMNS = {"day": DATE, "product": TEXT, "weekday": TEXT(ordered=True), **SALES}


def card_of(data, fields, cited=""):
    shape = Shape(
        "Sales",
        fields,
        currency="GBP",
        period=("2026-11-01", "2026-11-30"),
        compared=("2026-10-01", "2026-10-31"),
    )
    outcome = Outcome(Result(data).envelope(), [Evidence("shop", "2026-12-21T12:00:00+00:00", shape=shape)])
    return Card("card-1", "acme", {}, outcome, cited=cited)


def drawn(card):
    return parse(get_template_attribute("cards/card.html", "result_card")(card))


def picture(by, *rows, **more):
    keys = [*by.split(), *SALES]
    records = [dict(zip(keys, row, strict=False)) for row in rows]
    return having_class(
        drawn(card_of({"rows": records}, {"rows": table(COLUMNS, by=by, measure="net", **more)})), "chart"
    )[0]


def bars(chart):
    return [text_of(bar) for bar in chart.iter("li")]


@pytest.mark.parametrize(
    "days", [("2026-01", "2026-02", "2026-03"), ("2026-11-01", "2026-11-02", "2026-11-09", "2026-11-16")]
)
def test_time_is_a_line_beside_the_compared_period(days):
    lines = having_class(picture("day", *((day, 10, 5) for day in days)), "chart-line")
    assert [len(line.findall("line")) for line in lines] == [len(days) - 1] * 2


def test_no_line_joins_days_that_are_not_neighbours():
    assert not having_class(
        picture("day", ("2026-11-01", 1), ("2026-11-02", 2), ("2026-11-20", 3)), "chart-line"
    )
    best = picture("day", ("2026-11-02", 30), ("2026-11-03", 20), ("2026-11-01", 10), total=30)
    assert bars(best) == ["Nov 2, 2026 £30.00", "Nov 3, 2026 £20.00", "Nov 1, 2026 £10.00"]


def test_rows_ranked_by_their_change_are_drawn_by_it():
    chart = picture("product", ("Tea", 10, 90, -80), ("Pot", 50, 45, 5))
    assert text_of(chart.find("figcaption")) == "Change in Net sales"
    assert bars(chart) == ["Tea -£80.00", "Pot +£5.00"]


def test_two_dimensions_are_a_grid_with_time_across():
    rows = (("2026-02", "Tea", 5), ("2026-01", "Tea", 9), ("2026-02", "Pot", 1))
    assert rows_of(picture("day product", *rows)) == [
        ["Product / Day", "Jan 2026", "Feb 2026"],
        ["Tea", "£9.00", "£5.00"],
        ["Pot", "", "£1.00"],
    ]
    assert "does not mean zero" not in text_of(picture("day product", *rows))
    assert "does not mean zero" in text_of(picture("day product", *rows, total=9))


@pytest.mark.parametrize(
    ("pointer", "meaning", "marked"),
    [
        ("/totals/net", "Net sales, Nov 1 – 30, 2026", "Net sales £9.00 +50% was £6.00"),
        ("/before/net", "Net sales, Oct 1 – 31, 2026", "Net sales £9.00 +50% was £6.00"),
        ("/percent/net", "Change in Net sales, Nov 1 – 30, 2026", "Net sales £9.00 +50% was £6.00"),
        ("/by_status/on-hold", "By status: On hold, Nov 1 – 30, 2026", "4"),
        ("/orders/23/total", "Total, 123, Nov 1 – 30, 2026", "£23.00"),
        ("/orders/11/a~1b", "A/b, 111, Nov 1 – 30, 2026", "7"),
    ],
)
def test_a_figure_is_named_and_its_cell_is_marked_on_any_page(pointer, meaning, marked):
    data = {"totals": {"net": 9}, "before": {"net": 6}, "percent": {"net": 50}}
    data |= {
        "by_status": {"failed": 1, "on-hold": 4},
        "orders": [{"id": 100 + n, "total": n, "a/b": 7} for n in range(30)],
    }
    fields = {
        "totals": group(SALES),
        "before": group(SALES, before_of="totals"),
        "percent": group({"net": PERCENT("Net sales")}, change_of="totals"),
        "by_status": breakdown(),
        "orders": table({"id": ID, "total": MONEY, "a/b": COUNT(hidden=True)}, by="id"),
    }
    card = card_of(data, fields, pointer)
    assert " ".join(card.meaning_of(pointer).split()) == meaning
    assert [text_of(cell) for cell in having_class(drawn(card), "cited")] == [marked]
    assert card.meaning_of("/orders/99/total") == "Sales"
