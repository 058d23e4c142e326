"""Whatever the ranking makes of a question, the model can get to every tool that the caller may use."""

import json
import re

import pytest

from benchmarks.prompt_tokens import MODELS, TARGET, compare
from phpclaw_admin.agent.events import Paused, ToolFinished
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.chat.runner import agent_for
from phpclaw_admin.tools.approval import Decision
from tests.agent.test_selection import labelled
from tests.support.scripted_agent import Events, ScriptedProvider, call

REORDER = "Welche Artikel muss ich nachbestellen?"


@pytest.fixture
def play(core):
    def play(text, *replies, user="admin", site="demo-shop"):
        provider = ScriptedProvider(*replies, "ok", slug="ollama", model="qwen2.5:7b")
        agent = agent_for(open_scope(core.caller(user), "cli", site), provider)
        agent.approver = lambda request: Decision.LATER
        return agent, Events(agent.run([], text)), provider.requests

    return play


def sent(request):
    return {spec.name: spec for spec in request.tools}


def named(request):
    return set(re.findall(r"^- (\w+): \S", request.system.partition("More tools")[2], re.MULTILINE))


@pytest.mark.parametrize("text", [REORDER, "Quels articles dois-je recommander ?", "何を再注文すべきですか"])
def test_a_question_in_any_language_can_reach_its_tool(play, text):
    _, events, requests = play(text, call("load_tool", name="wc_stock"), call("wc_stock"))

    assert "wc_stock" in named(requests[0])
    assert sent(requests[1]).keys() - sent(requests[0]) == {"wc_stock"}
    assert sent(requests[1])["wc_stock"].parameters["properties"]
    assert [each.outcome.success for each in events.of(ToolFinished)] == [True, True]
    assert not any(message.replay for message in requests[1].messages)


def test_every_permitted_tool_is_sent_in_full_or_named_and_no_other(play):
    for user in ("admin", "manager"):
        for _, text in labelled("unseen_questions.txt")[::4]:
            agent, _, (request,) = play(text, user=user)
            in_full = sent(request).keys() - {"load_tool"}
            assert sorted([*in_full, *named(request)]) == [tool.name for tool in agent.toolbox.available()]
            assert len(in_full - {"load_skill"}) <= 5


def test_a_tool_outside_the_role_cannot_be_loaded(play):
    _, events, requests = play(REORDER, call("load_tool", name="db_query"), user="manager")

    assert events.of(ToolFinished)[0].outcome.error_code == "UNKNOWN_TOOL"
    assert requests[1].tools == requests[0].tools


def test_a_named_tool_can_just_be_called_and_is_sent_in_full_after_a_wrong_guess(play):
    _, events, requests = play(REORDER, call("wc_stock"), call("wc_tax", land="DE"))

    assert [each.outcome.error_code for each in events.of(ToolFinished)] == [None, "UNKNOWN_ARGUMENT"]
    assert requests[1].tools == requests[0].tools
    assert sent(requests[2]).keys() - sent(requests[0]) == {"wc_tax"}


def test_a_loaded_tool_outlasts_a_pause(core, play):
    core.configure(opt_in_tools=["file_write"])
    write = call("file_write", path="a.txt", content="a")
    agent, events, requests = play(REORDER, call("load_tool", name="file_write"), write)
    assert isinstance(events.ending, Paused)

    agent.approver = lambda request: Decision.DENY
    assert Events(agent.resume(json.loads(json.dumps(events.ending.state)))).ending.text == "ok"
    assert requests[2].tools == requests[1].tools
    assert requests[2].messages[:3] == requests[1].messages


def test_in_an_all_sites_chat_tools_take_a_site(play):
    replies = call("load_tool", name="wc_stock"), call("site_health", site="demo-joomla")
    _, events, requests = play(REORDER, *replies, site="*")

    without = {
        name for name, spec in sent(requests[1]).items() if "site" not in spec.parameters["properties"]
    }
    assert without == {"load_skill", "load_tool"}
    assert list(events.of(ToolFinished)[1].outcome.envelope["data"]["sites"]) == ["demo-joomla"]


def test_a_chat_about_one_site_does_not_answer_for_another(play):
    _, events, _ = play("posts", [call("wp_query", site="demo-shop"), call("wp_query", site="demo-blog")])

    assert [each.outcome.error_code for each in events.of(ToolFinished)] == [None, "INVALID_ARGUMENT"]


@pytest.mark.parametrize(("slug", "model"), MODELS)
def test_the_manuals_questions_cost_a_fraction_of_sending_every_tool(core, slug, model):
    _, ours, in_full, _ = compare(slug, model)
    assert ours < TARGET * in_full
