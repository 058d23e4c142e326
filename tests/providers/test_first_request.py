"""What each provider is documented or reported to refuse, and what the user or the model is then told."""

import json
from dataclasses import replace
from datetime import date

import pytest
from jsonschema import Draft202012Validator

from phpclaw_admin.agent.events import Failed, Finished, Notice, ToolFinished
from phpclaw_admin.agent.sizes import Allowance, allowance_for
from phpclaw_admin.demo.sites import build_blog
from phpclaw_admin.providers.outcomes import Watched
from phpclaw_admin.providers.types import Message, ModelSize, ProviderError, ToolSpec, size_of
from phpclaw_admin.providers.wrappers import Retrying
from tests.support.provider_calls import (
    DONE,
    QUESTION,
    MemoryState,
    ask,
    chat_call,
    chat_delta,
    failure,
    provider,
    request,
    results_for,
    sse,
)
from tests.support.scripted_agent import Events, agent_for, toolbox_for

WORDS = sse(chat_delta("stop", content="Three.")) + DONE
CALL = sse(chat_call("wc_get_customer", '{"customer_id":1}', id="c1")) + DONE


def saying(message, **fields):
    return {"error": {"message": message, "type": "invalid_request_error", **fields}}


def claude(stop_reason, *blocks, **delta):
    return sse(
        {"type": "message_start", "message": {"usage": {"input_tokens": 40}}},
        *(
            {"type": "content_block_start", "index": n, "content_block": each}
            for n, each in enumerate(blocks)
        ),
        {
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason, **delta},
            "usage": {"output_tokens": 7},
        },
        {"type": "message_stop"},
    )


@pytest.fixture
def always(serve):
    return lambda body, status=200: serve(lambda exchange: exchange.reply(body, status))


@pytest.fixture(scope="module")
def turn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blog")
    toolbox = toolbox_for([build_blog(folder, date(2026, 3, 9))], folder)
    return lambda model: Events(agent_for(Retrying(model), toolbox).run([], "How many?"))


def posts(server):
    return [each.json for each in server.received if each.method == "POST"]


def test_anthropic_asks_for_a_workspace_until_it_has_the_right_one(serve):
    def answer(exchange):
        match exchange.received.headers["anthropic-workspace-id"]:
            case None:
                exchange.reply(saying("anthropic-workspace-id is required with an identity-linked key"), 400)
            case "wrkspc_01":
                exchange.reply(
                    claude("end_turn", {"type": "text", "text": "Hi"})
                    if exchange.received.body
                    else {"data": [{"id": "m"}]}
                )
            case _:
                exchange.reply(saying("anthropic-workspace-id header must be a valid workspace ID."), 400)

    origin = serve(answer).origin
    for workspace in ("", "default", "wrkspc_01…"):
        error = failure(provider("anthropic", origin, workspace_id=workspace))
        assert "Workspace ID in Settings" in str(error)
        assert not error.retryable
    model = provider("anthropic", origin, workspace_id="wrkspc_01")
    assert (ask(model).message.content, model.list_models()) == ("Hi", ["m"])


THOUGHT = {"type": "thinking", "thinking": "Hmm", "signature": "s"}
TOOL_USE = {"type": "tool_use", "id": "t", "name": "echo", "input": {}}
DETAILS = {"type": "refusal", "category": "cyber", "explanation": "It may enable\nan attack."}


def incomplete(reason):
    return sse({"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}})


@pytest.mark.parametrize(
    ("slug", "body", "words"),
    [
        ("anthropic", claude("refusal"), "Anthropic declined to answer. Reword"),
        ("anthropic", claude("refusal", TOOL_USE, stop_details=DETAILS), "answer: It may enable an attack."),
        ("anthropic", claude("max_tokens", THOUGHT), "used up its output limit"),
        ("openai", incomplete("content_filter"), "content filter"),
        ("openai", incomplete("max_output_tokens"), "used up its output limit"),
        ("gemini", sse(chat_delta("content_filter")) + DONE, "content filter"),
        ("custom", sse(chat_delta("length", reasoning_content="Hmm")) + DONE, "used up its output limit"),
    ],
)
def test_a_refusal_or_a_spent_cap_is_said_after_one_call(always, turn, slug, body, words):
    server = always(body)
    model = Watched(provider(slug, server.origin), MemoryState(), "key")
    events = turn(model)
    assert isinstance(events.ending, Failed)
    assert words in events.ending.message
    assert (len(posts(server)), events.of(ToolFinished), model.last_call().error) == (1, [], None)
    assert events.ending.totals.usage.total == (47 if slug == "anthropic" else 0)


def test_a_refusal_part_way_keeps_the_text_and_is_not_called_the_output_limit(always, turn):
    events = turn(provider("anthropic", always(claude("refusal", {"type": "text", "text": "First,"})).origin))
    assert (events.ending.text, [notice.code for notice in events.of(Notice)]) == ("First,", ["declined"])


def groq(*generations, in_stream=False):
    """It checks each call that its model writes against the request, as Groq does."""
    waiting = list(generations)

    def answer(exchange):
        body = exchange.received.json
        if not waiting:
            return exchange.reply(WORDS)
        name, arguments = waiting.pop(0)
        schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in body["tools"]}
        if name in schemas:
            errors = [error.message for error in Draft202012Validator(schemas[name]).iter_errors(arguments)]
            fault = errors and f"parameters for tool {name} did not match schema: errors: {errors}"
        else:
            fault = not body.get("disable_tool_validation") and f"attempted to call tool '{name}'"
        if not fault:
            return exchange.reply(sse(chat_call(name, json.dumps(arguments), id="c")) + DONE)
        written = json.dumps({"name": name, "arguments": arguments})
        error = saying(
            f"Tool call validation failed: {fault}", code="tool_use_failed", failed_generation=written
        )
        return exchange.reply(sse(error)) if in_stream else exchange.reply(error, 400)

    return answer


def test_groq_takes_a_null_option_and_a_tool_that_was_not_offered(serve, turn):
    server = serve(groq(("echo", {"search": "tea", "limit": None}), ("nothing", {})))
    found, unknown = (each.outcome for each in turn(provider("groq", server.origin)).of(ToolFinished))
    assert (found.envelope["data"], unknown.error_code) == ({"search": "tea"}, "UNKNOWN_TOOL")


def test_groq_takes_null_for_every_kind_of_option_but_not_for_what_is_required(serve):
    options = {
        "choice": {"type": "string", "enum": ["a"]},
        "either": {"oneOf": [{"type": "string"}, {"type": "array"}]},
        "where": {"type": "object", "properties": {"product": {"type": ["string", "integer"]}}},
        "id": {"type": "integer"},
    }
    tool = ToolSpec("t", "", {"type": "object", "properties": options, "required": ["id"]})
    nulls = {"id": 1, "choice": None, "either": None, "where": {"product": None}}
    model = provider("groq", serve(groq(("t", nulls), ("t", {"id": None}))).origin)
    assert [bool(ask(model, tools=[tool]).message.tool_calls[0].problem) for _ in "12"] == [False, True]


@pytest.mark.parametrize("in_stream", [False, True])
def test_the_model_hears_why_groq_rejected_its_call(serve, turn, in_stream):
    server = serve(groq(("echo", {"limit": 500}), ("echo", {"limit": 5}), in_stream=in_stream))
    events = turn(provider("groq", server.origin))
    assert [each.outcome.success for each in events.of(ToolFinished)] == [False, True]
    assert isinstance(events.ending, Finished)
    asked, told = posts(server)[1]["messages"][-2:]
    assert asked["tool_calls"][0]["function"] == {"name": "echo", "arguments": '{"limit":500}'}
    assert "greater than the maximum of 50" in told["content"]


def test_a_call_that_groq_always_rejects_ends_the_turn(always, turn):
    server = always(saying("Failed to call a function.", code="tool_use_failed", failed_generation="<f"), 400)
    assert "Failed to call a function" in turn(provider("groq", server.origin)).ending.text
    assert len(posts(server)) == 2


def test_mistrals_default_is_on_the_free_plan_and_the_key_is_not_blamed(serve):
    refusal = {"message": "This model is not available in your subscription tier", "type": "tier_not_allowed"}

    def free_plan(exchange):
        exchange.reply(*(refusal, 403) if "large" in exchange.received.json["model"] else (WORDS,))

    origin = serve(free_plan).origin
    assert ask(provider("mistral", origin)).message.content == "Three."
    message = str(failure(provider("mistral", origin, model="mistral-large-latest")))
    assert "does not offer this model on the account's plan" in message
    assert "key" not in message


def newer_openai(exchange):
    body = exchange.received.json
    if "max_tokens" in body:
        message = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
        exchange.reply(saying(message, param="max_tokens", code="unsupported_parameter"), 400)
    elif body.get("reasoning_effort") != "none":
        exchange.reply(
            saying("To use function tools, use /v1/responses or set reasoning_effort to 'none'."), 400
        )
    else:
        exchange.reply(WORDS)


def test_a_custom_servers_demands_are_followed_and_remembered_for_that_model(serve):
    server, state = serve(newer_openai), MemoryState()
    for name, calls in (("gpt", 3), ("gpt", 1), ("other", 3)):
        server.received.clear()
        assert ask(provider("custom", server.origin, model=name, state=state)).message.content == "Three."
        assert (len(posts(server)), posts(server)[-1]["max_completion_tokens"]) == (calls, 4096)


def test_a_demand_that_no_longer_holds_is_forgotten(serve):
    def older(exchange):
        is_new = "max_completion_tokens" in exchange.received.json
        exchange.reply(*(saying("Unrecognized argument: max_completion_tokens"), 400) if is_new else (WORDS,))

    server, state = serve(newer_openai), MemoryState()
    ask(provider("custom", server.origin, state=state))
    server.answer = older
    assert ask(provider("custom", server.origin, state=state)).message.content == "Three."


@pytest.mark.parametrize("words", ["Use max_tokens or max_completion_tokens", "max_completion_tokens is bad"])
def test_a_server_that_refuses_both_caps_is_not_asked_for_ever(always, words):
    server = always(saying(words), 400)
    assert words in str(failure(provider("custom", server.origin)))
    assert len(posts(server)) <= 3


def test_a_store_that_is_down_fails_no_call(serve):
    assert ask(provider("custom", serve(newer_openai).origin, state=object())).message.content == "Three."


def as_stored(message):
    """A later turn has the calls, as JSON, and no `replay`."""
    calls = (replace(call, extra=json.loads(json.dumps(call.extra))) for call in message.tool_calls)
    return Message("assistant", message.content, tuple(calls))


def later_turn(asked):
    return QUESTION, as_stored(asked), *results_for(asked), Message("assistant", "Three."), QUESTION


@pytest.mark.parametrize(
    ("form", "outlasts_the_run"), [("google-gemini-v1", True), ("anthropic-claude-v1", False)]
)
def test_openrouters_reasoning_goes_back_whole(always, form, outlasts_the_run):
    text = {"type": "reasoning.text", "format": form, "index": 0}
    sealed = {"type": "reasoning.encrypted", "format": form, "index": 0, "id": "c1", "data": "opaque"}
    pieces = [text | {"text": "Look "}, text | {"text": "it up."}, text | {"signature": "sig"}, sealed]
    server = always(sse(*(chat_delta(reasoning_details=[piece]) for piece in pieces)) + CALL)
    model = provider("custom", server.origin, model="a")
    asked = ask(model).message
    ask(model, QUESTION, asked, *results_for(asked))
    ask(model, *later_turn(asked))
    ask(provider("custom", server.origin, model="b"), QUESTION, asked, *results_for(asked))
    whole = [text | {"text": "Look it up.", "signature": "sig"}, sealed]
    sent = [body["messages"][2].get("reasoning_details") for body in posts(server)[1:]]
    assert sent == [whole, whole if outlasts_the_run else None, None]


def test_a_thinking_model_gets_its_reasoning_back_in_later_turns(serve):
    def thinking(exchange):
        replies = [each for each in exchange.received.json["messages"] if each["role"] == "assistant"]
        if not all(each.get("reasoning_content") for each in replies):
            message = "The `reasoning_content` in the thinking mode must be passed back to the API."
            return exchange.reply(saying(message), 400)
        return exchange.reply(
            sse(chat_delta(reasoning_content="Look "), chat_delta(reasoning_content="up.")) + CALL
        )

    server = serve(thinking)
    asked = ask(provider("custom", server.origin)).message
    ask(provider("custom", server.origin), *later_turn(asked))
    assert [posts(server)[-1]["messages"][n]["reasoning_content"] for n in (2, 4)] == ["Look up.", " "]


@pytest.mark.parametrize(
    "raw", [json.dumps(saying("Tools are off.")), "Tools are off.", saying("Tools are off.")]
)
@pytest.mark.parametrize("in_stream", [False, True])
def test_openrouters_true_reason_is_shown(always, raw, in_stream):
    body = {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}}
    server = always(sse(body)) if in_stream else always(body, 400)
    assert str(failure(provider("custom", server.origin))).endswith("returned error: Tools are off.")


@pytest.mark.parametrize(
    ("slug", "error", "words", "calls"),
    [
        ("anthropic", {"type": "billing_error"}, "no credit", 1),
        ("anthropic", {"type": "permission_error"}, "refused access", 1),
        ("anthropic", {"type": "not_found_error"}, "no such model", 1),
        ("anthropic", {"type": "a_new_error"}, "reported an error", 1),
        ("openai", {"code": "insufficient_quota"}, "no credit", 1),
        ("openai", {"code": "bio_policy"}, "refused the request", 1),
        ("groq", {"code": "model_decommissioned"}, "has retired this model", 1),
        ("anthropic", {"type": "api_error"}, "is unavailable", 3),
        ("custom", {"message": "Busy. Please try again."}, "is unavailable", 3),
    ],
)
def test_only_an_outage_inside_a_stream_is_retried(always, monkeypatch, slug, error, words, calls):
    monkeypatch.setattr("phpclaw_admin.providers.wrappers.BACK_OFF_SECONDS", (0, 0))
    server = always(sse({"type": "error", "error": {"message": "No.", **error}}))
    with pytest.raises(ProviderError, match=words):
        list(Retrying(provider(slug, server.origin)).stream(request()))
    assert len(posts(server)) == calls


@pytest.mark.parametrize(
    ("slug", "current", "ended"),
    [
        ("anthropic", {"lifecycle": "active"}, {"lifecycle": "retired"}),
        ("anthropic", {"capabilities": None}, {"lifecycle": "deprecated"}),
        ("openai", {"shutdown_date": None}, {"shutdown_date": "2026-12-11"}),
        ("groq", {"active": True}, {"active": False}),
        ("mistral", {"deprecation": None}, {"deprecation": "2026-05-31T12:00:00Z"}),
        (
            "mistral",
            {"capabilities": {"function_calling": True}},
            {"capabilities": {"function_calling": False}},
        ),
        ("custom", {"expiration_date": None}, {"expiration_date": "2026-06-01"}),
    ],
)
def test_a_model_that_cannot_be_used_is_not_listed(always, slug, current, ended):
    server = always({"data": [{"id": "new", **current}, {"id": "old", **ended}]})
    assert provider(slug, server.origin).list_models() == ["new"]


@pytest.mark.parametrize(
    ("models", "size"),
    [
        ([{"id": "other", "max_model_len": 9}, {"id": "m", "max_model_len": 8192}], ModelSize(8192)),
        ([{"id": "m", "context_length": 131072}], ModelSize(131072)),
        ([{"id": "a.gguf", "meta": {"n_ctx": 4096, "n_ctx_train": 8192, "n_params": 7}}], ModelSize(4096, 7)),
        ([{"id": "m", "context_length": "lots"}], ModelSize()),
        ("nonsense", ModelSize()),
    ],
)
def test_a_custom_server_is_asked_for_its_context_size_once(always, models, size):
    server, state = always({"data": models}), MemoryState()
    for _ in "12":
        assert size_of(Retrying(provider("custom", server.origin, model="m", state=state))) == size
    assert len(server.received) == 1


def test_the_output_cap_leaves_room_in_a_small_context(model_server):
    ask(provider("custom", model_server.url, context_tokens=4096))
    assert model_server.requests[0]["max_tokens"] == 1024


@pytest.mark.parametrize(
    ("chosen", "trained", "context"), [(0, 131072, 16384), (0, 8192, 8192), (65536, 131072, 65536)]
)
def test_ollama_gives_the_context_that_is_asked_for_up_to_the_models_own(serve, chosen, trained, context):
    facts = {"general.architecture": "x", "general.parameter_count": 10**9, "x.context_length": trained}
    server = serve(lambda exchange: exchange.reply({"model_info": facts, "done": True}))
    model = provider("ollama", server.origin, context_tokens=chosen)
    assert size_of(model) == ModelSize(context, 10**9, bool(chosen))
    ask(model)
    assert posts(server)[-1]["options"]["num_ctx"] == (chosen or 16384)


@pytest.mark.parametrize(
    ("slug", "model", "size", "tools"),
    [
        ("custom", "Qwen/Qwen2.5-7B-Instruct", ModelSize(), 5),
        ("custom", "gemma-3n-e4b", ModelSize(32768), 5),
        ("custom", "local", ModelSize(8192, 3 * 10**9), 5),
        ("custom", "qwen3-30b-a3b", ModelSize(), 8),
        ("ollama", "mixtral:8x7b", ModelSize(16384), 8),
        ("ollama", "llama3.3", ModelSize(16384, 70 * 10**9), 8),
        ("ollama", "gpt-oss:120b", ModelSize(16384), 10),
        ("custom", "deployment-4b7f", ModelSize(), 10),
        ("groq", "openai/gpt-oss-120b", ModelSize(), 5),
        ("groq", "openai/gpt-oss-120b", ModelSize(131072, is_chosen=True), 10),
    ],
)
def test_the_allowance_goes_by_the_models_size(slug, model, size, tools):
    assert allowance_for(slug, model, size).tools == tools


def test_the_allowance_fits_the_context_and_only_the_user_raises_it():
    small = allowance_for("custom", "any", ModelSize(4096))
    assert small.opening_tokens + small.history_tokens + small.result_bytes / 4 < 4096
    sizes = (ModelSize(131072), ModelSize(131072, is_chosen=True))
    assert [allowance_for("custom", "7b", size).history_tokens for size in sizes] == [
        2500,
        Allowance().history_tokens,
    ]
