from datetime import date

import pytest

from phpclaw_admin.chat.quick import clear_match, nearest
from phpclaw_admin.core.console import console
from tests.support.sites import toolbox_on

TODAY = date(2026, 3, 9)


@pytest.fixture
def tools_of(core, demo_specs):
    return lambda site: toolbox_on(demo_specs[site], console().registry.tools).available()


def days(first, last):
    return {"period": "custom", "date_from": first, "date_to": last}


@pytest.mark.parametrize("site", ["demo-blog", "demo-shop", "demo-joomla"])
def test_an_examples_own_words_run_it_however_they_are_typed(tools_of, site):
    tools = tools_of(site)
    for tool in tools:
        for example in tool.examples:
            for text in (example.prompt, f"  {example.prompt.upper().rstrip('?')} please\r\n", *example.also):
                assert clear_match(tools, text, TODAY) == (tool.name, example.arguments), text


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("How much did we sell last month?", {"period": "last_month"}),
        ("how did sales go yesterday", {"period": "yesterday"}),
        ("sales in the last 30 days", {"period": "last_30_days"}),
        ("How much did we sell in November?", days("2025-11-01", "2025-11-30")),
        ("sales for February 2024", days("2024-02-01", "2024-02-29")),
        ("sales by month in 2025", days("2025-01-01", "2025-12-31") | {"group_by": "month"}),
    ],
)
def test_the_period_is_the_one_that_was_typed(tools_of, text, arguments):
    assert clear_match(tools_of("demo-shop"), text, TODAY) == ("wc_report", arguments)


@pytest.mark.parametrize(
    "text",
    [
        "how much did we sell?",
        "how much did we sell last month in Germany?",
        "how much tea did we sell last month?",
        "how much did we sell last month and this month?",
        "how much did we sell on 5 November?",
        "what is not out of stock?",
        "who are our best customers last month?",
        "compare last week with the month before",
        "what has customer 2 bought from us?",
        "the",
    ],
)
def test_a_question_that_says_more_or_less_is_not_guessed(tools_of, text):
    assert clear_match(tools_of("demo-shop"), text, TODAY) is None


def test_the_nearest_three_are_about_the_subject(tools_of):
    offers = nearest(tools_of("demo-shop"), "is the blue mug out of stock?")
    assert len(offers) == 3
    assert offers[0] == ("wc_stock", 2)
    assert nearest([], "anything") == []
