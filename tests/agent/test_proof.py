import json
import re
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.agent.proof import check_figures
from phpclaw_admin.providers.types import Message
from tests.support.scripted_agent import call, result

DATA = Path(__file__).parent / "data"
RESULTS = json.loads((DATA / "results.json").read_text("utf-8"))
REPLIES = [
    line.replace("\\n", "\n").split("\t")
    for line in (DATA / "replies.txt").read_text("utf-8").splitlines()
    if not line.startswith("#")
]
CHOICE = re.compile(r"\{([^|}]*)\|([^}]*)\}")


def marked(reply, *results, typed="How are we doing?"):
    figures = check_figures(reply, [Message("user", typed), *results])
    assert all(reply[figure.start : figure.end] == figure.text for figure in figures)
    return [figure for figure in figures if figure.call_id is None]


def stored(name):
    return result(call(name), RESULTS[name]["data"], **RESULTS[name]["meta"])


def missed_plants(results_for):
    """Plant each wrong figure alone in an otherwise honest reply."""
    missed, planted = [], 0
    for name, template in REPLIES:
        for choice in CHOICE.finditer(template):
            before = CHOICE.sub(r"\1", template[: choice.start()])
            reply = before + choice[2] + CHOICE.sub(r"\1", template[choice.end() :])
            planted += 1
            ends = range(len(before) + 1, len(before) + len(choice[2]) + 1)
            if not any(figure.end in ends for figure in marked(reply, *results_for(name))):
                missed.append(reply)
    return missed, planted


def test_planted_figures_are_marked():
    missed, planted = missed_plants(lambda name: [stored(name)])
    print(f"{len(missed)} of {planted} missed in {len(REPLIES)} replies", missed)
    assert len(REPLIES) >= 60
    assert len(missed) <= 0.05 * planted


def test_most_are_still_marked_among_unrelated_results():
    """A wrong figure passes if some other result happens to hold it."""
    missed, planted = missed_plants(lambda name: map(stored, RESULTS))
    print(f"{len(missed)} of {planted} missed among {len(RESULTS)} results")
    assert len(missed) <= 0.15 * planted


def test_honest_replies_are_not_marked():
    honest = [(CHOICE.sub(r"\1", template), stored(name)) for name, template in REPLIES]
    accused = {reply: figures for reply, source in honest if (figures := marked(reply, source))}
    print(f"{len(accused)} of {len(honest)} honest replies marked")
    assert len(accused) <= 0.02 * len(honest), accused


@given(
    st.decimals(Decimal("0.01"), Decimal(10**9), places=2),
    st.sampled_from([",.", ".,", " ,", "\u202f,", "'.", "_."]),
    st.integers(0, 2),
)
def test_any_amount_is_found_in_any_format_and_a_cent_off_is_not(amount, marks, places):
    def reply(value, places):
        written = f"{value:,.{places}f}".translate(str.maketrans(",.", marks)).replace("_", "")
        return f"It was ${written} then."

    source = result(call("report"), {"net": float(amount)})
    assert marked(reply(amount, places), source) == []
    assert len(marked(reply(amount + Decimal("0.01"), 2), source)) == 1


def test_a_figure_links_to_the_latest_result_that_holds_it():
    old, new = result(call("a"), {"n": 70, "m": 80}), result(call("b"), {"n": 70})
    figures = check_figures("70 and 80", [old, new])
    assert [figure.call_id for figure in figures] == [new.tool_call_id, old.tool_call_id]


def test_what_the_user_typed_is_no_claim_but_what_the_model_said_before_is_no_proof():
    earlier = Message("assistant", "There were 77.")
    figures = marked("77 orders were over $1,500.", earlier, typed="orders above 1500?")
    assert [figure.text for figure in figures] == ["77"]


def test_a_date_or_a_link_in_a_result_vouches_for_no_count():
    source = result(call("a"), {"date": "2026-03-17 14:32:10", "url": "https://a.test/?p=55"})
    assert len(marked("17 orders, 32 posts and 55 users", source)) == 3


@given(st.text(alphabet="0123456789.,-%$k '٬۳²\n`"))
def test_no_reply_breaks_the_check(text):
    source = result(call("a"), {"text": text, "tiny": 1e-300, "huge": 1e300})
    assert all(figure.text for figure in marked(text, source, typed=text))


@pytest.mark.parametrize(
    "text",
    [
        "| # | Name |\n|---|---|\n| 1 | Mug |\n| 2 | Cap |",
        "Your #1 seller on 03/17, and in 11/2025",
        "At 2026-12-25T10:00:00Z, or 3 p.m. on Dec 25",
        "WooCommerce 10.3 and Akismet 5.3.1 in Q3 2026",
        "The 2nd item, SKU AB-1234, at 192.168.1.20",
        "Call +44 20 7946 0958 or write to shop24@example.com",
    ],
)
def test_what_is_not_an_amount_or_a_count_is_ignored(text):
    assert marked(text) == []
