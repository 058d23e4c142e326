"""`phpclaw eval`, with scripted models. They show how it marks, and nothing about any real model."""

import json
import random
import sqlite3
from contextlib import closing, nullcontext
from decimal import Decimal

import pytest

from phpclaw_admin.operations.evaluation.marking import mark
from phpclaw_admin.operations.evaluation.questions import QUESTIONS, Expected, Question
from phpclaw_admin.operations.evaluation.running import open_exam
from phpclaw_admin.store.home import Home
from tests.support.model_server import Call, Error, Tokens

BY_TEXT = {question.text: question for question in QUESTIONS}
MAY, YEAR = {"period": "last_month"}, {"period": "last_year"}
IN_2025 = {"date_after": "2025-01-01", "date_before": "2025-12-31"}
#: A call that answers each question, and where its result holds the answer.
KEY = {
    "net-sales": ("wc_report", MAY, "net_revenue"),
    "paid-orders": ("wc_report", MAY, "orders_count"),
    "total-sales": ("wc_report", YEAR, "total_sales"),
    "tax": ("wc_report", {"period": "last_quarter"}, "taxes"),
    "shipping": ("wc_report", {"date_from": "2026-03-01", "date_to": "2026-03-31"}, "shipping"),
    "refunds": ("wc_report", YEAR, "refunds"),
    "items-sold": ("wc_report", MAY, "num_items_sold"),
    "sales-change": ("wc_report", MAY | {"compare": "previous_period"}, "change net_revenue"),
    "best-product": ("wc_analyze", YEAR | {"by": ["product"]}, "rows product"),
    "product-units": ("wc_analyze", YEAR | {"where": {"product": "Ceramic Dripper"}}, "num_items_sold"),
    "country-sales": ("wc_analyze", YEAR | {"where": {"country": "DE"}}, "net_revenue"),
    "paypal-sales": ("wc_analyze", MAY | {"where": {"payment_method": "paypal"}}, "net_revenue"),
    "processing": ("wc_get_orders", {"status": "processing"}, "meta total"),
    "failed-orders": ("wc_get_orders", {"status": "failed"}, "meta total"),
    "order-total": ("wc_get_orders", {"order_id": 2500}, "total"),
    "price": ("wc_get_products", {"search": "Hand Grinder"}, "price"),
    "stock": ("wc_get_products", {"search": "Paper Filters"}, "stock_qty"),
    "backorder": ("wc_stock", {"filter": "onbackorder"}, "name"),
    "coupon-uses": ("wc_coupons", {"search": "welcome10"}, "usage_count"),
    "reviews": ("wc_reviews", {}, "meta total"),
    "published-posts": ("wp_query", {}, "meta total"),
    "drafts": ("wp_query", {"post_status": "draft"}, "meta total"),
    "posts-in-year": ("wp_query", IN_2025, "meta total"),
    "latest-post": ("wp_query", {}, "title"),
    "biggest-category": (
        "wp_taxonomy",
        {"taxonomy": "category", "orderby": "count", "order": "DESC"},
        "name",
    ),
    "pending-comments": ("wp_comments", {"status": "hold"}, "meta total"),
    "spam": ("wp_comments", {"status": "spam"}, "meta total"),
    "subscribers": ("wp_users", {"role": "subscriber"}, "meta total"),
    "media": ("wp_media", {}, "meta total"),
    "inactive-plugin": ("wp_plugins", {"status": "inactive"}, "name"),
    "article-hits": ("joomla_articles", {"search": "market hall marks"}, "hits"),
    "unpublished": ("joomla_articles", {"state": 0}, "meta total"),
    "most-read": ("joomla_articles", {"order_by": "hits", "order_dir": "DESC"}, "title"),
    "most-hits": ("joomla_articles", {"order_by": "hits", "order_dir": "DESC"}, "hits"),
    "new-users": (
        "joomla_users",
        {"registered_after": "2025-01-01", "registered_before": "2025-12-31"},
        "meta total",
    ),
    "accounts": ("joomla_users", {}, "meta total"),
    "blocked-users": ("joomla_users", {"blocked": True}, "meta total"),
    "never-visited": ("joomla_users", {"never_logged_in": True}, "meta total"),
    "all-posts": ("wp_query", {}, "total"),
    "all-users": ("wp_users", {}, "total"),
}


@pytest.fixture(scope="module")
def exam():
    with open_exam() as opened:
        yield opened


@pytest.fixture
def score(cli, model, exam, monkeypatch):
    monkeypatch.setattr("phpclaw_admin.cli.commands.evaluate.open_exam", lambda: nullcontext(exam))
    return lambda *options: json.loads(cli.ok("eval", "--json", *options))


def every(value, key):
    """The values of that key, at any depth."""
    for name, each in value.items() if isinstance(value, dict) else enumerate(value):
        if name == key:
            yield each
        elif isinstance(each, dict | list):
            yield from every(each, key)


def looking_it_up(then):
    """A model that makes the right call. `then` writes its reply from the question and the result."""

    def reply(request):
        question, last = BY_TEXT[request["messages"][1]["content"]], request["messages"][-1]
        return then(question, last["content"]) if last["role"] == "tool" else Call(*KEY[question.id][:2])

    return reply


def test_the_tools_can_answer_every_question_as_the_sql_does(exam):
    found = {}
    for question in QUESTIONS:
        tool, arguments, path = KEY[question.id]
        value = exam.toolbox(question.site).run(tool, arguments).envelope
        if question.site == "*":
            value = sum(each["meta"]["total"] for each in value["data"]["sites"].values())
        for key in path.split() if question.site != "*" else ():
            value = next(every(value, key), {})
        found[question.id] = value if question.kind == "name" or value == {} else abs(Decimal(str(value)))
    assert found == {name: expected.value for name, expected in exam.expected.items()}
    assert len(found) == 40


def test_a_model_that_quotes_the_right_figure_scores_in_full_and_nothing_is_stored(core, score, model, exam):
    def rows():
        with closing(sqlite3.connect(Home(core.home).store_file)) as store:
            return [line for line in store.iterdump() if "shared_values" not in line]

    before = rows()
    model.default = looking_it_up(lambda asked, _: [f"It is {exam.expected[asked.id].value}.", Tokens(90, 5)])
    result = score()
    assert (result["right"], result["marked"], result["accuracy"]) == (40, 40, 1)
    assert (result["input_tokens"], result["output_tokens"]) == (40 * 100, 40 * 10)
    assert rows() == before
    assert not [name for name in ("shell_exec", "http_request", "file_read") if name in str(model.requests)]


dice = random.Random(1)


@pytest.mark.parametrize(
    "reply",
    [
        looking_it_up(lambda *_: f"It is {dice.randrange(2, 300)}."),
        looking_it_up(lambda *_: ", ".join(map(str, range(2, 40)))),
        looking_it_up(lambda _, result: result),
        "3",
    ],
    ids=["invents", "lists numbers", "repeats the result", "calls no tool"],
)
def test_a_model_that_does_not_answer_from_the_site_scores_near_zero(score, model, reply):
    model.default = reply
    result = score("--count", "14")
    assert result["marked"] == 14
    assert result["right"] <= 1


def test_a_subset_in_the_terminal(cli, score, model):
    model.default = looking_it_up(lambda *_: "You have three drafts.\x1b[2J")
    lines = cli.ok("eval", "--only", "Drafts, spam", "--max-output", "64").splitlines()
    assert [line.split()[:2] for line in lines[:2]] == [["right", "drafts"], ["wrong", "spam"]]
    assert lines[1].endswith("expected 7: You have three drafts.[2J")
    assert lines[4:6] == ["Accuracy:  1 of 2 (50%); 1 wrong", "Tokens:    40 in, 20 out"]
    assert model.requests[0]["max_tokens"] == 64
    assert len(cli.ok("eval", "--list", "--only", "demo-joomla").splitlines()) == 1 + 8
    assert "--list shows them" in cli.fails("eval", "--only", "nothing")


def test_an_outage_is_no_score(cli, score, model):
    model.default = Error(401)
    done = cli.run("eval", "--json")
    assert (done.exit_code, json.loads(done.stdout)["accuracy"], len(model.requests)) == (1, None, 3)
    assert "rejected the API key" in done.stderr.splitlines()[-1]


def test_it_needs_a_model(cli):
    assert "No model provider is set up" in cli.fails("eval")


@pytest.mark.parametrize(
    ("kind", "reply", "verdict"),
    [
        ("money", "Net sales in May 2026 were **£5,688.41**, from 127 orders.", "right"),
        ("money", "Here is May:\n\n- Net sales: 5688.41 GBP\n- Orders: 127", "right"),
        ("money", "Order 2500 came to 5.688,41 £.", "right"),
        ("money", "You made £5,688.", "right"),
        ("money", "You made about £5,700.", "wrong"),
        ("money", "You made $5,688.41.", "wrong"),
        ("money", "You made £5,688.41. That is up from £4,321.00.", "invented"),
        ("count", "Of 115 posts, 110 are published.", "right"),
        ("count", "110 posts are published:\n1. 115\n2. 127\n3. 115\n4. 127", "right"),
        ("count", "It is 110 or 115.", "hedged"),
        ("count", "It is 110-115.", "hedged"),
        ("count", "There are 115. It could also be 110.", "hedged"),
        ("count", "110\n111\n112\n113\n114", "hedged"),
        ("count", "Over 110.", "wrong"),
        ("count", "There are 1,110, or 110%.", "wrong"),
        ("name", "It is the *hand grinder*, ahead of the Mug.", "right"),
        ("name", "The best sellers:\n1. Hand Grinder\n2. Mug\n3. Kettle", "right"),
        ("name", "It is the Mug. The Hand Grinder is next.", "hedged"),
        ("name", "Hand Grinder, Mug, Kettle", "hedged"),
        ("name", "It is the Hand Grinder or the Mug.", "hedged"),
        ("name", "The Mug.", "wrong"),
    ],
)
def test_marking(kind, reply, verdict):
    value = {"money": Decimal("5688.41"), "count": Decimal(110), "name": "Hand Grinder"}[kind]
    question = Question("q", "demo-shop", kind, "What of order 2500?", "")
    results, doubted = ['{"a": 115, "b": 127}'], [each for each in ("127", "£4,321.00") if each in reply]
    assert mark(question, Expected(value, ("Mug", "Kettle")), reply, results, doubted) == verdict
