import json

import pytest

from phpclaw_admin.agent.events import Paused, ToolFinished
from phpclaw_admin.providers.types import Usage
from phpclaw_admin.tools.approval import Decision
from tests.support.scripted_agent import Events, ScriptedProvider, agent_for, call, past_turn, toolbox_for


@pytest.fixture
def paused(toolbox):
    """The events and the request of a run that waits on the first of two changes."""
    provider = ScriptedProvider([call("echo"), call("save", line="one"), call("save", line="two")])
    agent = agent_for(provider, toolbox, approver=lambda request: Decision.LATER)
    history = past_turn("earlier", "echo", {"rows": ["x" * 500] * 40}, "Yes.")
    return Events(agent.run(history, "save two lines")), provider.requests[0]


@pytest.fixture
def resume(blog, tmp_path):
    """Go on as another process would: with only the stored JSON."""

    def go_on(ending, decisions, *replies):
        provider, answers = ScriptedProvider(*replies), iter(decisions)
        agent = agent_for(provider, toolbox_for([blog], tmp_path), approver=lambda request: next(answers))
        return Events(agent.resume(json.loads(json.dumps(ending.state)))), provider.requests

    return go_on


def test_a_change_pauses_the_run_and_nothing_is_written(paused, tmp_path):
    events, _ = paused
    assert isinstance(events.ending, Paused)
    assert events.ending.request.arguments == {"line": "one"}
    assert events.fired("run.suspended")[0]["call_id"] == events.ending.call.id
    assert not (tmp_path / "saved.txt").exists()


def test_each_approval_covers_one_call(paused, resume, tmp_path):
    events, _ = resume(paused[0].ending, [Decision.APPROVE, Decision.LATER])
    assert events.ending.request.arguments == {"line": "two"}
    assert (tmp_path / "saved.txt").read_text() == "one\n"
    events, _ = resume(events.ending, [Decision.APPROVE], "Done.")
    assert (tmp_path / "saved.txt").read_text() == "one\ntwo\n"
    totals = events.ending.totals
    assert (totals.usage, totals.tools_called) == (Usage(200, 20), ("echo", "save", "save"))


def test_the_provider_is_sent_what_it_signed_before_the_pause(paused, resume):
    before, first = paused
    events, (second,) = resume(before.ending, [Decision.APPROVE] * 2, "Done.")
    assert (second.system, second.tools) == (first.system, first.tools)
    assert second.messages[: len(first.messages)] == first.messages
    assert second.messages[len(first.messages)].replay == {"signed": 1}
    assert events.of(ToolFinished)[0].outcome.envelope["data"] == {"echoes": 1}


def test_a_denied_call_lets_the_run_go_on(paused, resume, tmp_path):
    events, (request,) = resume(paused[0].ending, [Decision.DENY] * 2, "As you wish.")
    assert json.loads(request.messages[-1].content)["status"] == "denied"
    assert [context["decision"] for context in events.fired("run.approved")] == ["deny", "deny"]
    assert events.ending.text == "As you wish."
    assert not (tmp_path / "saved.txt").exists()


def test_a_model_that_insists_after_a_denial_must_answer_in_words(toolbox):
    provider = ScriptedProvider(call("save", line="x"), call("save", line="x"), "I may not.")
    assert Events(agent_for(provider, toolbox).run([], "save")).ending.text == "I may not."
    assert not provider.requests[2].allow_tool_calls


def test_a_failed_call_may_be_repeated_after_a_change(toolbox):
    provider = ScriptedProvider(call("broken"), call("save", line="fix"), call("broken"), "Still no.")
    agent = agent_for(provider, toolbox, approver=lambda request: Decision.APPROVE)
    assert Events(agent.run([], "mend it")).ending.text == "Still no."


def test_a_state_that_cannot_be_read_is_a_clear_failure(toolbox):
    ending = Events(agent_for(ScriptedProvider(), toolbox).resume({"run": {}})).ending
    assert "no longer be resumed" in ending.message
