"""Each rule, on results small enough to check by eye. In a reply, what must be marked stands «so»."""

import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.providers.types import Message
from phpclaw_admin.tools import results as t
from phpclaw_admin.tools.results import Evidence, Result, Shape

FIGURES = {"net": t.MONEY("Net sales"), "refunds": t.MONEY, "orders": t.COUNT}
REPORT = {
    "totals": {"net": 1600.0, "refunds": 90.0, "orders": 16},
    "before": {"net": 2000.0, "refunds": 60.0, "orders": 25},
    "change": {"net": -20.0, "refunds": 50.0, "orders": -36.0},
    "groups": [
        {"id": 41, "name": "Tea Tray", "net": 900.0, "items_sold": 7},
        {"id": 42, "name": "Stoneware Mug", "net": 450.0, "items_sold": 9},
        {"id": 43, "name": "Linen Apron", "net": 250.0, "items_sold": 4},
    ],
}
REPORT_SHAPE = Shape(
    "Sales",
    {
        "totals": t.group(FIGURES),
        "before": t.group(FIGURES, before_of="totals"),
        "change": t.group({}, each=t.PERCENT, change_of="totals"),
        "groups": t.table(
            {"id": t.ID, "name": t.TEXT("Product"), "items_sold": t.COUNT, **FIGURES}, by="name"
        ),
    },
    currency="USD",
    period=("2026-11-01", "2026-11-30"),
    compared=("2026-10-01", "2026-10-31"),
)
ORDERS = {
    "orders": [
        {"id": 720, "status": "on-hold", "total": "31.10"},
        {"id": 721, "status": "on-hold", "total": "12.25"},
        {"id": 722, "status": "failed", "total": "70.00"},
    ],
    "by_status": {"on-hold": 2, "failed": 13, "completed": 185},
    "total_orders": 200,
}
ORDERS_SHAPE = Shape(
    "Orders",
    {
        "orders": t.table({"id": t.ID, "status": t.STATE, "total": t.MONEY}, by="id", total=200),
        "by_status": t.breakdown(),
        "total_orders": t.COUNT,
    },
    currency="USD",
)


def evidence(shape):
    return [Evidence("shop", "2026-12-21T12:00:00+00:00", shape=shape)]


@pytest.fixture(scope="module")
def talk(conversation_of):
    talk = conversation_of()
    talk.add(Result(REPORT).envelope(), evidence(REPORT_SHAPE))
    talk.add(Result(ORDERS).envelope(), evidence(ORDERS_SHAPE))
    return talk


@pytest.mark.parametrize(
    "reply",
    [
        "Net sales fell 20% to $1,600, from $2,000 in October.",
        "Net sales rose «20%», and refunds fell «50%».",
        "Net sales rose to «$1,600».",
        "Orders rose from «25» to «16».",
        "Net sales fell «20%» year on year.",
        "Net sales were «€1,600», or «1,600» CAD, or 1,600 US dollars.",
        "Profit was «$1,600» and refunds were «$1,600».",
        "Orders fell «20%».",
        "October had «16» orders and November had «25».",
        "Last year's net sales were «$1,600».",
        "In November you took «200» orders.",
        "You took «$720». Order 720 was for $31.10 and #721 for «$31.10».",
        "Order #«999» is late.",
        "The Tea Tray sold «41» units, the Linen Apron «9» and the Stoneware Mug 9.",
        "There are «7» drafts. You had «16» visitors and «16» leads.",
        "13 orders failed, «13» are on hold, and «200» are completed.",
        "185 of the 200 orders are completed.",
        "The Tea Tray and Linen Apron sold 7 and 4 respectively.",
        "The Tea Tray and Linen Apron sold «4» and «7» respectively.",
        "| Name | Net | Sold |\n|-|-|-|\n| Tea Tray | $900 | «9» |\n| Linen Apron | «$450» | 4 |",
        "| | Nov | Oct | Change |\n|---|---|---|---|\n| Refunds | $90 | «$90» | «−50%» |",
        "In October:\n- Refunds: $60\n- Orders: «16»",
        "Net sales were about $1.6k, a little over «$2,000».",
        "The Stoneware Mug earned «$450» more than the Tea Tray.",
        "All orders add up to «$113.35». These three add up to $113.35.",
        "The top two products add up to «$1,300».",
        "Der Nettoumsatz ist um «20 %» gestiegen.",
        "De omzet daalde vorige maand naar «€1.600».",
    ],
)
def test_a_figure_is_found_only_as_what_it_is(talk, reply):
    assert talk.marked(re.sub("[«»]", "", reply)) == re.findall("«(.*?)»", reply)


@pytest.mark.parametrize(
    ("reply", "working", "cell"),
    [
        ("The Tea Tray and Linen Apron earned $1,150.", "$900.00 + $250.00 = $1,150.00", "/groups/0/net"),
        ("The top two products sold 16 units.", "7 + 9 = 16", "/groups/0/items_sold"),
        ("15 orders are on hold or failed.", "13 + 2 = 15", "/by_status/failed"),
        ("15 orders are not completed.", "200 − 185 = 15", "/orders"),
        ("Net sales fell by $400.", "$1,600.00 − $2,000.00 = -$400.00", "/totals/net"),
        ("The Linen Apron sold 3 fewer than the Tea Tray.", "4 − 7 = -3", "/groups/2/items_sold"),
        ("Refunds were 5.6% of net sales.", "$90.00 ÷ $1,600.00 = 5.62%", "/totals/refunds"),
        ("6.5% of orders failed.", "13 ÷ 200 = 6.5%", "/by_status/failed"),
        ("Net sales per order were $100.", "$1,600.00 ÷ 16 = $100.00", "/totals/net"),
    ],
)
def test_arithmetic_is_shown_with_its_working(talk, reply, working, cell):
    (figure,) = talk.check(reply)
    assert (figure.working, figure.cell) == (working, cell)


def test_a_found_figure_points_at_its_cell(talk):
    figures = talk.check("Net sales were $1,600. The Stoneware Mug sold 9. Order #722 was for $70.")
    assert [(each.call_id, each.cell, each.working) for each in figures] == [
        ("call_0", "/totals/net", ""),
        ("call_0", "/groups/1/items_sold", ""),
        ("call_1", "/orders/2/id", ""),
        ("call_1", "/orders/2/total", ""),
    ]


@pytest.mark.parametrize(
    ("reply", "number_only"),
    [
        ("Net sales were $1,600.", False),
        ("| Metric | November |\n|---|---|\n| Orders | 16 |", False),
        ("De winst steeg vorige maand naar $1.600.", True),
        ("11月の利益は$1,600でした。", True),
        ("Der Nettoumsatz lag bei 1.600 $.", True),
    ],
)
def test_outside_english_only_the_number_is_vouched_for(talk, reply, number_only):
    (figure,) = talk.check(reply)
    assert (figure.call_id, figure.number_only) == ("call_0", number_only)


def test_what_the_user_typed_is_no_claim_but_what_the_model_said_before_is_no_proof(conversation_of):
    talk = conversation_of("orders above 1500?")
    talk.append(Message("assistant", "There were 77."))
    assert talk.marked("77 orders were over $1,500.") == ["77"]


def test_a_figure_links_to_the_latest_result_that_holds_it(conversation_of):
    talk = conversation_of()
    talk.add(Result({"n": 70, "m": 80}).envelope())
    talk.add(Result({"n": 70}).envelope())
    assert [figure.call_id for figure in talk.check("70 and 80")] == ["call_1", "call_0"]


def test_a_date_or_a_link_in_a_result_vouches_for_no_count(conversation_of):
    talk = conversation_of()
    talk.add(Result({"date": "2026-03-17 14:32:10", "url": "https://a.test/?p=55"}).envelope())
    assert talk.marked("17 orders, 32 posts and 55 users") == ["17", "32", "55"]


@pytest.mark.parametrize(
    "text",
    [
        "| # | Name |\n|---|---|\n| 1 | Mug |\n| 2 | Cap |",
        "Your #1 seller on 03/17, and in 11/2025",
        "At 2026-12-25T10:00:00Z, or 3 p.m. on Dec 25",
        "WooCommerce 10.3 and Akismet 5.3.1 in Q3 2026",
        "The 2nd item, SKU AB-1234, at 192.168.1.20",
        "Call +44 20 7946 0958 or write to shop24@example.com",
        "```sql\nSELECT 55\n```",
    ],
)
def test_what_is_not_an_amount_or_a_count_is_ignored(talk, text):
    assert talk.check(text) == ()


@given(
    st.decimals(Decimal("0.01"), Decimal(10**9), places=2),
    st.sampled_from([",.", ".,", " ,", "\u202f,", "'.", "_."]),
    st.integers(0, 2),
)
def test_any_amount_is_found_in_any_format_and_a_cent_off_is_not(conversation_of, amount, marks, places):
    def reply(value, places):
        written = f"{value:,.{places}f}".translate(str.maketrans(",.", marks)).replace("_", "")
        return f"Net sales were ${written} then."

    talk = conversation_of()
    talk.add(Result({"net": float(amount)}).envelope(), evidence(Shape("Sales", FIGURES, currency="USD")))
    assert talk.marked(reply(amount, places)) == []
    assert len(talk.marked(reply(amount + Decimal("0.01"), 2))) == 1


PIECES = "0 16 20% $1,600 720 # | \n - ( ) , . of from to than up not top two average May 31 Q4 orders ۳ ² `"


@given(st.lists(st.sampled_from([*PIECES.split(" "), " ", " "]), max_size=30), st.sampled_from(["", " "]))
def test_no_reply_or_result_breaks_the_check(conversation_of, talk, pieces, gap):
    text, odd = gap.join(pieces), conversation_of(gap.join(pieces))
    odd.add(
        Result({"text": text, "tiny": 1e-300, "huge": 1e300, "rows": [{text: 1}, {text: 1e300}]}).envelope()
    )
    assert all(figure.text for figure in (*talk.check(text), *odd.check(text)))
