from dataclasses import dataclass
from pathlib import Path

import pytest

from benchmarks.prompt_tokens import EXAMPLE_QUESTIONS, TOOLS
from phpclaw_admin.agent.selection import select_tools
from phpclaw_admin.agent.sizes import Allowance, allowance_for
from phpclaw_admin.providers.types import Message
from phpclaw_admin.tools.base import Tool
from tests.support.scripted_agent import past_turn


def labelled(name):
    lines = (Path(__file__).parent / "data" / name).read_text("utf-8").splitlines()
    return [tuple(line.split("\t")) for line in lines if not line.startswith("#")]


LABELLED = labelled("questions.txt")
HELD_OUT = LABELLED[2::3]
TUNED_ON = [question for question in LABELLED if question not in HELD_OUT]
SMALL = allowance_for("ollama", "qwen2.5:7b")


def offered(text, history=(), kind="wordpress", allowance=SMALL, extra=(), **options):
    """Every tool competes, the opt-in ones too. `load_skill` is always sent, and takes no place."""
    tools = [tool for tool in (*TOOLS, *extra) if tool.kind in (None, kind)]
    names = [spec.name for spec in select_tools(tools, text, history, allowance, **options)]
    names.remove("load_skill")
    return names


def misses(questions):
    def is_served(needed, text):
        kind = "joomla" if needed.startswith("joomla") else "wordpress"
        return not set(needed.split("|")).isdisjoint(offered(text, kind=kind))

    return [(needed, text) for needed, text in questions if not is_served(needed, text)]


def test_each_example_question_is_offered_its_tool():
    own = [(tool.name, example.prompt) for tool in TOOLS for example in tool.examples]
    assert misses([*EXAMPLE_QUESTIONS.items(), *own]) == []


def test_varied_questions_are_offered_their_tool():
    tuned, held_out = len(misses(TUNED_ON)), len(misses(HELD_OUT))
    print(f"Missed {tuned} of {len(TUNED_ON)} tuned on, and {held_out} of {len(HELD_OUT)} held out")
    assert len(LABELLED) >= 150
    assert tuned + held_out <= 0.05 * len(LABELLED)


@pytest.mark.parametrize(
    ("text", "edit", "is_offered"),
    [
        ("How many times has user 5 ordered?", "wc_edit_order", False),
        ("What did we add to the store most recently?", "wc_edit_product", False),
        ("Can you cancel order 1042?", "wc_edit_order", True),
        ("Which comments are spam? Mark them as spam.", "wp_moderate_comments", True),
        ("What does the teapot cost? Lower the price by 10%", "wc_edit_product", True),
    ],
)
def test_a_question_leaves_the_places_to_tools_that_read(text, edit, is_offered):
    assert (edit in offered(text)) == is_offered


@pytest.mark.parametrize(("name", "share"), [("indirect_questions.txt", 0.7), ("unseen_questions.txt", 0.55)])
def test_most_indirect_questions_are_sent_their_tool_in_full(name, share):
    questions = labelled(name)
    served = len(questions) - len(misses(questions))
    print(f"Served {served} of {len(questions)} in {name}")
    assert served >= share * len(questions)


@pytest.mark.parametrize(
    ("provider", "model", "limit"),
    [
        ("ollama", "qwen2.5:7b", 5),
        ("ollama", "Qwen2.5:32B", 8),
        ("groq", "llama-3.3-70b-versatile", 8),
        ("anthropic", "claude-haiku-5-5", 6),
        ("anthropic", "claude-sonnet-5-6", 12),
        ("anthropic", "claude-opus-4-5", 20),
        ("gemini", "gemini-flash-latest", 6),
        ("gemini", "gemini-4-hydrogen", 15),
        ("openai", "gpt-3.5-turbo", 5),
        ("openai", "gpt-4o-mini", 8),
        ("openai", "gpt-4o", 15),
        ("mistral", "ministral-8b", 10),
    ],
)
def test_each_model_has_its_limit(provider, model, limit):
    names = offered("你好", allowance=allowance_for(provider, model))
    assert (len(names), names) == (limit, sorted(names))


def test_a_message_that_matches_nothing_gets_the_most_useful_tools():
    assert offered("今月はどうでしたか") == [
        "db_query",
        "site_health",
        "wc_get_orders",
        "wc_report",
        "wp_query",
    ]


@pytest.mark.parametrize("follow_up", ["and last month?", "only the ones from users in Germany", "¿y ayer?"])
def test_a_follow_up_keeps_its_tools(follow_up):
    assert "wc_coupons" in offered(follow_up, past_turn("hm", "wc_coupons", {}, "Three."))


def test_a_go_ahead_gets_the_tools_of_the_request_before_it():
    history = [Message("user", "Build a plugin for a cookie notice"), Message("assistant", "Shall I?")]
    assert {"file_write", "wp_zip_plugin"} <= set(offered("yes, go ahead", history))


def test_a_new_subject_wins_over_the_old():
    history = past_turn("coupons?", "wc_coupons", {}, "Three.") + past_turn("tax?", "wc_tax", {}, "20%.")
    assert "wp_media" in offered("how many images are there?", history)


def test_a_named_tool_takes_a_place_and_an_always_included_one_does_not():
    names = offered("sales, orders, stock and coupons, by wp_cron", always=["wp_menus", "absent"])
    assert len(names) == 6
    assert {"wp_cron", "wp_menus"} <= set(names)


def test_the_setting_replaces_the_limit_or_lifts_it():
    assert len(offered("sales", allowance=Allowance(), limit=12)) == 12
    assert len(offered("sales", limit=-1)) == sum(tool.kind != "joomla" for tool in TOOLS) - 1


def test_a_limit_of_one_goes_to_the_tool_that_answers():
    assert offered("what is in the media library?", limit=1) == ["wp_media"]


def test_a_small_model_sheds_tools_to_fit_but_keeps_the_best():
    assert offered("show me the latest comments", spent_tokens=2990) == ["wp_comments"]


def test_an_extension_is_found_by_its_own_words_and_described_briefly():
    @dataclass
    class Bookings(Tool):
        name = "acme_bookings"
        description = "List table reservations. It reads the Acme plugin."

        def run(self, arguments, context):
            raise NotImplementedError

    assert "acme_bookings" in offered("any reservations tonight?", extra=[Bookings()])
    assert select_tools([Bookings()], "", [], SMALL)[0].description == "List table reservations."


@pytest.mark.parametrize(
    ("text", "extra"),
    [
        ("show me the latest comments", set()),
        ("How many comments are spam?", {"aggregate"}),
        ("comments since Tuesday", {"date_after", "date_before"}),
        ("the next comments, with their emails", {"offset", "columns", "schema"}),
    ],
)
def test_a_small_local_model_is_shown_only_the_arguments_that_a_message_calls_for(text, extra):
    def shown(allowance):
        specs = {spec.name: spec for spec in select_tools(TOOLS, text, (), allowance)}
        return set(specs["wp_comments"].parameters["properties"])

    usual = {"status", "post_id", "search", "orderby", "order", "limit"}
    assert shown(SMALL) == usual | extra
    assert shown(allowance_for("groq", "any")) > usual | {"aggregate", "date_after", "offset", "columns"}
