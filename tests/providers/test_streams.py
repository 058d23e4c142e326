import threading
from contextlib import contextmanager
from itertools import pairwise
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phpclaw_admin.net import client
from phpclaw_admin.providers.types import ProviderError, TextDelta
from tests.support.model_server import HANG, Call
from tests.support.provider_calls import (
    DONE,
    FORMATS,
    QUESTION,
    ask,
    calls_in,
    chat_call,
    chat_delta,
    failure,
    provider,
    request,
    results_for,
    sse,
)
from tests.support.provider_streams import CALLS, STREAMS, TEXT


@contextmanager
def receiving(slug, *chunks):
    """A provider that gets exactly these chunks, which a real socket would join as it pleased."""

    @contextmanager
    def stream(*_, **__):
        yield SimpleNamespace(status=200, chunks=lambda _: filter(None, chunks), finish=lambda: None)

    with patch.object(client, "stream", stream):
        yield provider(slug, "http://127.0.0.1/v1")


def reply_to(slug, *chunks):
    with receiving(slug, *chunks) as model:
        return ask(model)


@settings(max_examples=300)
@given(st.sampled_from(sorted(STREAMS)), st.sampled_from([b"\n", b"\r\n"]), st.data())
def test_any_splitting_of_the_bytes_gives_the_same_reply(slug, line_end, data):
    body = STREAMS[slug].replace(b"\n", line_end)
    cuts = data.draw(st.lists(st.integers(0, len(body))) | st.just(range(len(body))))
    reply = reply_to(slug, *(body[start:end] for start, end in pairwise([0, *sorted(cuts), len(body)])))
    assert (reply.message.content, calls_in(reply), reply.usage.total) == (TEXT, CALLS, 120)


@pytest.mark.parametrize("slug", FORMATS)
def test_a_stream_cut_anywhere_is_an_error_and_never_a_reply(slug):
    body = STREAMS[slug].rstrip()
    for length in range(len(body)):
        with receiving(slug, body[:length]) as model:
            error = failure(model)
        assert (error.kind, error.retryable) == ("unavailable", True), body[:length]


@pytest.mark.parametrize("index", [{"index": 0}, {}])
def test_calls_with_different_ids_are_two_and_the_cut_off_one_does_not_run(index):
    first, second = reply_to(
        "custom",
        sse(chat_call("t", '{"a"', id="one", **index), chat_call(None, ":1}", **index)),
        sse(chat_call("t", '{"a":', id="two", **index)),
        DONE,
    ).message.tool_calls
    assert (first.id, first.arguments, first.problem) == ("one", {"a": 1}, None)
    assert (second.id, second.arguments) == ("two", {})
    assert "not a valid JSON object" in second.problem


def test_an_id_and_name_repeated_in_every_piece_are_one_call():
    pieces = [chat_call("t", piece, id="one", index=0) for piece in ("", '{"a"', ":1}", "")]
    assert calls_in(reply_to("custom", sse(*pieces), DONE)) == [("t", {"a": 1})]


def test_calls_that_share_an_id_get_their_own():
    pieces = [chat_call("t", "{}", id="same", index=index) for index in (0, 1)]
    assert len({call.id for call in reply_to("custom", sse(*pieces), DONE).message.tool_calls}) == 2


@pytest.mark.parametrize("arguments", ["[1]", '"x"', "{'a': 1}", '{"a":NaN}', '{"a":"\\ud83c"}', "[" * 5000])
def test_malformed_arguments_are_a_problem(arguments):
    assert reply_to("custom", sse(chat_call("t", arguments)), DONE).message.tool_calls[0].problem


@pytest.mark.parametrize("arguments", [None, "", " ", "null"])
def test_no_arguments_are_an_empty_object(arguments):
    [call] = reply_to("custom", sse(chat_call("t", arguments)), DONE).message.tool_calls
    assert (call.arguments, call.problem) == ({}, None)


@pytest.mark.parametrize(
    ("slug", "finished", "capped"),
    [
        ("custom", b'"finish_reason": "tool_calls"', b'"finish_reason": "length"'),
        ("anthropic", b'"stop_reason": "tool_use"', b'"stop_reason": "max_tokens"'),
        ("openai", b"response.completed", b"response.incomplete"),
        ("ollama", b'"stop"', b'"length"'),
    ],
)
def test_no_call_runs_from_a_reply_that_hit_the_output_cap(slug, finished, capped):
    reply = reply_to(slug, STREAMS[slug].replace(finished, capped))
    assert reply.truncated
    assert [bool(call.problem) for call in reply.message.tool_calls] == [True, True]


def test_an_emoji_split_between_events_is_joined():
    halves = [b'data: {"choices":[{"delta":{"content":"\\u%s"}}]}\n\n' % half for half in (b"d83c", b"dfa5")]
    assert reply_to("custom", *halves, DONE).message.content == "🎥"


def test_text_that_looks_like_a_call_stays_text():
    reply = reply_to("custom", sse(chat_delta(content='<tool_call>{"name":"t"}</tool_call>')), DONE)
    assert reply.message.tool_calls == ()


def test_a_custom_server_gets_its_own_extras_back(model_server):
    model = provider("custom", model_server.url)
    model_server.script([sse(chat_delta(reasoning_content="hm")), Call("t", extra_content={"k": "v"})])
    message = ask(model).message
    ask(model, QUESTION, message, *results_for(message))
    sent = model_server.requests[1]["messages"][2]
    assert (sent["reasoning_content"], sent["tool_calls"][0]["extra_content"]) == ("hm", {"k": "v"})


def test_text_arrives_before_the_model_has_finished(model_server):
    gate = threading.Event()
    model_server.script(["first", gate, " last"])
    items = provider("custom", model_server.url).stream(request())
    assert next(items) == TextDelta("first")
    gate.set()
    assert list(items)[-1].message.content == "first last"


def test_one_connection_serves_call_after_call(model_server):
    for _ in range(6):
        ask(provider("custom", model_server.url))
    assert len({received.client_port for received in model_server.received}) < 6


def test_a_server_that_lingers_after_the_end_marker_is_not_waited_for(model_server):
    model_server.script(["all", DONE, HANG])
    assert ask(provider("custom", model_server.url, deadline=1000)).message.content == "all"


def test_cancelling_hangs_up(model_server):
    model_server.script(["first", HANG])
    asked = request()
    items = provider("custom", model_server.url).stream(asked)
    next(items)
    threading.Timer(0.05, asked.cancellation.cancel).start()
    with pytest.raises(ProviderError) as raised:
        next(items)
    assert raised.value.kind == "cancelled"
    assert model_server.abandoned.wait(10)


def test_leaving_a_stream_hangs_up(model_server):
    model_server.script(["first", HANG])
    items = provider("custom", model_server.url).stream(request())
    next(items)
    items.close()
    assert model_server.abandoned.wait(10)
