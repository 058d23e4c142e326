import time
from email.utils import formatdate

import pytest

from tests.support.model_server import CUT, HANG, Call
from tests.support.provider_calls import BY_SLUG, FORMATS, KEY, ask, chat_delta, failure, provider, sse


@pytest.fixture
def answered(serve):
    def error_from(slug, body, status=200, headers=None):
        server = serve(lambda exchange: exchange.reply(body, status, headers))
        return failure(provider(slug, server.origin))

    return error_from


def saying(message, **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize("slug", BY_SLUG)
def test_a_provider_that_is_down_is_named(model_server, slug):
    model_server.stop()
    error = failure(provider(slug, model_server.url))
    assert (error.kind, error.retryable) == ("unavailable", True)
    assert slug in str(error).lower()
    assert f"127.0.0.1:{model_server.port} (connection refused)" in str(error)


@pytest.mark.parametrize(
    ("slug", "status", "body", "kind", "retryable", "words"),
    [
        ("openai", 401, saying(f"Wrong key {KEY[:6]}***"), "auth", False, "OpenAI rejected the API key"),
        ("gemini", 400, [saying("API key not valid.")], "auth", False, "Gemini rejected the API key"),
        ("groq", 403, saying("Not in your region"), "auth", False, "Not in your region"),
        ("deepseek", 402, saying("Insufficient Balance"), "auth", False, "no credit"),
        ("openai", 429, saying("Quota", code="insufficient_quota"), "rate_limited", False, "no credit"),
        ("mistral", 429, {"message": "Slow down"}, "rate_limited", True, "Slow down"),
        ("mistral", 422, {"detail": [{"msg": "Extra inputs"}]}, "bad_request", False, "Extra inputs"),
        ("groq", 413, saying("Request too large"), "context_overflow", False, "too long"),
        ("anthropic", 400, saying("prompt is too long: 9 tokens"), "context_overflow", False, "9 tokens"),
        ("anthropic", 529, saying("Overloaded"), "unavailable", True, "HTTP 529"),
        (
            "ollama",
            400,
            {"error": "input length exceeds the context length"},
            "context_overflow",
            False,
            "long",
        ),
        ("custom", 502, "<html>\n<h1>Bad Gateway</h1>", "unavailable", True, "(HTTP 502)."),
        ("custom", 408, "", "unavailable", True, "HTTP 408"),
        ("custom", 301, "", "bad_request", False, "redirects are not followed"),
        ("custom", 200, "<!doctype html>", "unavailable", False, "not a model's reply"),
        ("custom", 200, {"hello": 1}, "unavailable", False, "not a model's reply"),
        ("custom", 200, sse(chat_delta(content=5)), "unavailable", False, "not a model's reply"),
    ],
)
def test_a_refusal_names_its_cause(answered, slug, status, body, kind, retryable, words):
    error = answered(slug, body, status)
    assert (error.kind, error.retryable) == (kind, retryable)
    assert words in str(error)


@pytest.mark.parametrize(
    ("slug", "body", "kind"),
    [
        ("custom", sse(saying("went wrong", code=429)), "rate_limited"),
        ("gemini", sse([saying("went wrong", code=503)]), "unavailable"),
        ("groq", sse({"choices": [], "x_groq": {"error": "went wrong"}}), "unavailable"),
        ("anthropic", sse({"type": "error", **saying("went wrong", type="overloaded_error")}), "unavailable"),
        (
            "openai",
            sse({"type": "error", "code": "rate_limit_exceeded", "message": "went wrong"}),
            "rate_limited",
        ),
        (
            "openai",
            sse({"type": "response.failed", "response": saying("went wrong", code="server_error")}),
            "unavailable",
        ),
        ("ollama", b'{"error":"went wrong"}\n', "unavailable"),
    ],
)
def test_an_error_after_a_200(answered, slug, body, kind):
    error = answered(slug, body)
    is_unknown = slug in ("groq", "ollama")
    assert (error.kind, error.retryable) == (kind, not is_unknown)
    assert str(error).endswith(": went wrong")


def test_mistrals_error_finish_is_an_error(answered):
    assert "failed while writing" in str(answered("mistral", sse(chat_delta("error"))))


@pytest.mark.parametrize("status", [200, 400, 403, 500])
def test_an_echoed_key_is_hidden_and_the_line_stays_short(answered, status):
    echo = saying(f'Bad\n"Bearer {KEY}"\x1b[31m, or {KEY[:10]}*** ' + "x" * 5000)
    message = str(answered("custom", echo, status))
    assert message.count("[hidden]") == 2
    assert len(message) < 400


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"Retry-After": "7"}, "", 7),
        ({"Retry-After": "7", "retry-after-ms": "250"}, "", 0.25),
        ({"Retry-After": "Thu, 01 Jan 2015 00:00:00 GMT"}, "", 0),
        ({"Retry-After": "nan"}, "", None),
        ({}, [saying("Quota", details=[{"@type": "RetryInfo", "retryDelay": "12.5s"}])], 12.5),
    ],
)
def test_each_way_to_ask_for_a_wait(answered, headers, body, seconds):
    assert answered("gemini", body, 429, headers).retry_after == seconds


def test_a_wait_given_as_a_date(answered):
    later = formatdate(time.time() + 600, usegmt=True)
    assert answered("custom", "", 429, {"Retry-After": later}).retry_after == pytest.approx(600, abs=30)


@pytest.mark.parametrize(("status", "advice"), [(500, False), (400, True)])
def test_the_servers_advice_on_retrying_wins(answered, status, advice):
    assert answered("anthropic", "", status, {"x-should-retry": str(advice).lower()}).retryable is advice


@pytest.mark.parametrize("script", [[HANG], [b": keep-alive\n\n", 0.02] * 500])
def test_a_hang_ends_at_the_deadline(model_server, script):
    model_server.script(script)
    error = failure(provider("custom", model_server.url, deadline=0.2))
    assert str(error) == "The custom provider timed out: 127.0.0.1 did not finish answering in 0.2 s."
    assert not error.retryable


def test_a_connection_cut_mid_call_leaves_the_provider_usable(model_server):
    model_server.script([Call("t", '{"a":'), CUT], "fine")
    model = provider("custom", model_server.url)
    assert "before its reply was complete" in str(failure(model))
    assert ask(model).message.content == "fine"


def test_a_key_pasted_with_a_newline_works(model_server):
    ask(provider("custom", model_server.url, api_key=f" {KEY}\r\n"))
    assert model_server.received[0].headers["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("slug", FORMATS)
@pytest.mark.parametrize("key", [f"{KEY}\n{KEY}", f"{KEY}\u200b"])
def test_a_damaged_key_is_not_sent(model_server, slug, key):
    assert failure(provider(slug, model_server.url, api_key=key)).kind == "not_configured"
    assert model_server.received == []


def test_missing_settings_are_named(model_server):
    assert "Groq needs an API key" in str(failure(provider("groq", model_server.url, api_key="")))
    assert "needs a base URL" in str(failure(provider("custom", "")))
    assert "cannot use its base URL" in str(failure(provider("custom", "ftp://127.0.0.1")))
