import json
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.agent.events import Compacted, Finished, TextChunk
from phpclaw_admin.agent.messages import repair, turn_starts
from phpclaw_admin.providers.types import Message, ProviderError, Usage
from tests.support.scripted_agent import Events, ScriptedProvider, agent_for, call, past_turn, result

OVERFLOW = ProviderError("context_overflow", "The conversation is too long.")


@st.composite
def stored_histories(draw):
    """Conversations as crashes and stops leave them: any message may be missing."""
    messages = []
    for _ in range(draw(st.integers(0, 6))):
        messages.append(Message("user", "question " * draw(st.sampled_from([1, 600]))))
        for _ in range(draw(st.integers(0, 2))):
            calls = tuple(call("echo") for _ in range(draw(st.integers(1, 3))))
            messages.append(Message("assistant", "", calls))
            if draw(st.integers(0, 9)) == 0:
                messages.append(Message("user", "sent while approval was awaited"))
            messages += [result(each, {"n": 1}) for each in calls]
        messages.append(Message("assistant", draw(st.sampled_from(["answer", ""]))))
    return [message for message in messages if draw(st.integers(0, 7))]


def assert_well_formed(messages):
    assert messages[0].role == "user"
    awaited = []
    for message in messages:
        if message.role == "tool":
            assert message.tool_call_id == awaited.pop(0)
        else:
            assert not awaited
            assert message.content or message.tool_calls
            awaited = [each.id for each in message.tool_calls]
    assert not awaited
    forbidden = {("user", "user"), ("assistant", "assistant"), ("tool", "user")}
    assert forbidden.isdisjoint(pairwise(message.role for message in messages))


@given(stored_histories())
def test_any_stored_history_is_repaired(history):
    assert_well_formed(repair([*history, Message("user", "next")]))


def test_a_whole_history_is_left_alone():
    history = past_turn("a", "echo", {}, "b") + past_turn("c", "echo", {}, "d")
    assert repair(history) == history
    assert turn_starts(history) == [0, 4]


def test_a_message_that_got_no_answer_is_not_lost():
    first, _, second = repair([Message("user", "sales?"), Message("user", "again")])
    assert (first.content, second.content) == ("sales?", "again")


@given(history=stored_histories())
def test_compaction_never_parts_a_call_from_its_result(toolbox, history):
    provider = ScriptedProvider("words", "words", slug="ollama")
    events = Events(agent_for(provider, toolbox).run(history, "next"))
    assert isinstance(events.ending, Finished)
    assert_well_formed(provider.requests[-1].messages)
    for compacted in events.of(Compacted):
        gone = {each.id for message in history[: compacted.covers] for each in message.tool_calls}
        assert gone.isdisjoint(message.tool_call_id for message in history[compacted.covers :])


def long_history():
    return [message for n in range(12) for message in past_turn(f"q{n}", "echo", {"t": "x" * 1500}, f"a{n}")]


def test_a_long_conversation_is_summarised_and_its_latest_turns_kept(toolbox):
    provider = ScriptedProvider("They asked much.", "Answer.", slug="ollama")
    history = long_history()
    events = Events(agent_for(provider, toolbox).run(history, "next"))
    (compacted,) = events.of(Compacted)
    assert (compacted.summary, history[compacted.covers].role) == ("They asked much.", "user")
    assert "q0" in provider.requests[0].messages[0].content
    sent = [message.content for message in provider.requests[1].messages]
    assert (sent[1], sent[-2:]) == ("They asked much.", ["a11", "next"])
    assert "q0" not in sent
    assert events.of(TextChunk) == [TextChunk("Answer.")]
    assert events.ending.totals.usage == Usage(200, 20)


def test_a_failed_summary_loses_no_stored_message(toolbox):
    provider = ScriptedProvider(ProviderError("unavailable", "Down."), "Answer.", slug="ollama")
    events = Events(agent_for(provider, toolbox).run(long_history(), "next"))
    assert (events.of(Compacted), events.ending.text) == ([], "Answer.")
    assert "left out" in provider.requests[1].messages[1].content


def test_an_overflow_compacts_and_asks_again_without_stale_signatures(toolbox):
    provider = ScriptedProvider(call("echo"), OVERFLOW, "Summary.", "Answer.")
    events = Events(agent_for(provider, toolbox).run(past_turn("q", "echo", {}, "a"), "next"))
    assert (events.of(Compacted), events.ending.text) == ([Compacted("Summary.", 4)], "Answer.")
    assert_well_formed(provider.requests[-1].messages)
    assert not any(message.replay for message in provider.requests[-1].messages)


def test_an_overflow_within_one_turn_shows_fewer_rows(toolbox):
    provider = ScriptedProvider(call("echo", data=["x" * 100] * 80), OVERFLOW, "Answer.")
    assert Events(agent_for(provider, toolbox).run([], "rows")).ending.text == "Answer."
    before, after = (json.loads(request.messages[-1].content) for request in provider.requests[1:])
    assert len(before["data"]["data"]) == 80 > len(after["data"]["data"]) > 0


@pytest.mark.parametrize("content", ['{"rows": 37, "x": NaN}', '{"rows": 37, "cut', "37 rows"])
def test_an_imported_result_of_any_shape_can_be_read(toolbox, content):
    history = past_turn("q", "echo", {}, "a")
    history[2] = replace(history[2], content=content)
    provider = ScriptedProvider("There were 37.")
    assert Events(agent_for(provider, toolbox).run(history, "next")).ending.unverified_figures == []
    assert "37" in provider.requests[0].messages[2].content


def test_the_summary_is_written_from_results_with_their_warnings(toolbox):
    history = past_turn("sales?", "echo", {"rows": [{"text": "x" * 90}] * 100}, "Fine.")
    warning = {"code": "BEHIND", "message": "Analytics lacks 6 orders. " * 50 + "Do not trust it."}
    stored = json.loads(history[2].content) | {"warnings": [warning]}
    history[2] = Message("tool", json.dumps(stored), tool_call_id=history[2].tool_call_id, tool_name="echo")
    provider = ScriptedProvider(OVERFLOW, "Summary.", "Answer.")
    Events(agent_for(provider, toolbox).run(history, "next"))
    assert warning["message"] in provider.requests[1].messages[0].content
