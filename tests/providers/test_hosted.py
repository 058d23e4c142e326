"""Every provider, against a mock that refuses what it would refuse."""

import json
from contextlib import ExitStack
from dataclasses import asdict, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phpclaw_admin.providers.types import Message, ToolCall, ToolSpec, Usage
from tests.support.local_http import LocalServer
from tests.support.provider_calls import BY_SLUG, QUESTION, ask, calls_in, failure, provider, results_for
from tests.support.provider_streams import CALLS, GEMINI_SIGNATURE, REASONING, TEXT, THINKING
from tests.support.strict_providers import StrictProvider

USAGE = {"anthropic": Usage(100, 20, 60, 30), "openai": Usage(100, 20, 60), "deepseek": Usage(100, 20, 60)}
FOLLOW_UP = Message("user", "and customer 3?")


@pytest.fixture(scope="module")
def servers():
    with ExitStack() as stack:
        yield {slug: stack.enter_context(LocalServer(StrictProvider(slug))) for slug in BY_SLUG}


@pytest.fixture(scope="module")
def models(servers):
    return {slug: provider(slug, f"{server.origin}/v1") for slug, server in servers.items()}


def reloaded(message):
    calls = [ToolCall(**json.loads(json.dumps(asdict(call)))) for call in message.tool_calls]
    return Message("assistant", message.content, tuple(calls))


def run_of(model, rounds=2):
    history = [QUESTION]
    for _ in range(rounds):
        message = ask(model, *history).message
        history += [message, *results_for(message)]
    return history


@pytest.mark.parametrize("slug", BY_SLUG)
def test_text_parallel_calls_and_usage(models, slug):
    reply = ask(models[slug])
    assert (reply.message.content, calls_in(reply)) == (TEXT, CALLS)
    assert len({call.id for call in reply.message.tool_calls}) == 2
    assert reply.usage == USAGE.get(slug, Usage(100, 20))
    assert (reply.provider, reply.model) == (slug, BY_SLUG[slug].default_model)


@pytest.mark.parametrize("first", BY_SLUG)
def test_a_conversation_goes_on_with_any_provider_within_a_run_and_after_it(models, first):
    history = run_of(models[first])
    stored = [reloaded(message) if message.tool_calls else message for message in history]
    for model in models.values():
        assert calls_in(ask(model, *history)) == CALLS
        assert calls_in(ask(model, *stored, FOLLOW_UP)) == CALLS


@pytest.mark.parametrize(("slug", "signed"), [("anthropic", THINKING), ("openai", REASONING)])
def test_reasoning_goes_back_only_to_the_model_that_wrote_it(servers, models, slug, signed):
    history = run_of(models[slug])
    assert json.dumps(signed) in json.dumps(servers[slug].received[-1].json)
    ask(provider(slug, models[slug].address, model="another"), *history)
    assert b"-signed" not in servers[slug].received[-1].body


def test_the_mock_refuses_signed_thinking_under_other_tools(models):
    other_tools = [ToolSpec("other", "Another tool.", {"type": "object"})]
    assert failure(models["anthropic"], *run_of(models["anthropic"]), tools=other_tools).status == 400


def test_geminis_signature_goes_back_unchanged_after_a_reload(servers, models):
    message = reloaded(ask(models["gemini"]).message)
    ask(models["gemini"], QUESTION, message, *results_for(message), FOLLOW_UP)
    calls = servers["gemini"].received[-1].json["messages"][2]["tool_calls"]
    assert [call.get("extra_content") for call in calls] == [GEMINI_SIGNATURE, None]


def test_gemini_gets_schemas_that_it_understands(servers, models):
    properties = {"a": {"type": ["null", "integer"]}, "b": {"oneOf": [{"const": "x"}, {"type": "integer"}]}}
    ask(models["gemini"], tools=[ToolSpec("t", "A tool.", {"type": "object", "properties": properties})])
    assert servers["gemini"].received[-1].json["tools"][0]["function"]["parameters"]["properties"] == {
        "a": {"type": "integer"},
        "b": {"anyOf": [{"enum": ["x"]}, {"type": "integer"}]},
    }


@pytest.mark.parametrize("slug", BY_SLUG)
def test_asking_for_words_forbids_calls(servers, models, slug):
    ask(models[slug], *run_of(models[slug], rounds=1), allow_tool_calls=False)
    body = servers[slug].received[-1].json
    assert "tools" not in body if slug == "ollama" else body["tool_choice"] in ("none", {"type": "none"})


def test_a_question_after_a_failed_turn_stands_alone(servers, models):
    ask(models["custom"], QUESTION, Message("assistant", ""), FOLLOW_UP)
    assert servers["custom"].received[-1].json["messages"][-1]["content"] == FOLLOW_UP.content


ids = st.sampled_from(["", "call_1", "abcDEF123", "a.b:0", "é" * 70])
texts = st.sampled_from(["", " \n", "words"])
calls = st.builds(
    ToolCall, ids, st.sampled_from(["wp_query", "", "made.up tool"]), st.just({}), extra=st.just({})
)
messages = st.one_of(
    texts.map(lambda text: Message("user", text)),
    st.builds(lambda text, made: Message("assistant", text, tuple(made)), texts, st.lists(calls, max_size=3)),
    st.builds(lambda text, call_id: replace(Message("tool", text), tool_call_id=call_id), texts, ids),
)


@settings(max_examples=60)
@given(st.lists(messages, max_size=8))
def test_every_provider_accepts_any_history(models, history):
    for model in models.values():
        assert calls_in(ask(model, *history, FOLLOW_UP)) == CALLS
