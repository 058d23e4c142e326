import subprocess
import sys
from pathlib import Path

import pytest

from phpclaw_admin.providers.catalog import custom_base, ollama_base
from phpclaw_admin.providers.types import ProviderConfig, ProviderError
from tests.support.provider_calls import BY_SLUG, KEY, ask, provider


def test_the_providers_in_the_order_that_keys_are_looked_for():
    assert list(BY_SLUG) == [
        "anthropic",
        "openai",
        "groq",
        "gemini",
        "mistral",
        "deepseek",
        "ollama",
        "custom",
    ]
    assert [slug for slug, definition in BY_SLUG.items() if not definition.needs_key] == ["ollama", "custom"]


def test_each_default_model_and_address_is_documented():
    page = (Path(__file__).parents[2] / "docs/providers.md").read_text()
    for slug, definition in BY_SLUG.items():
        assert definition.default_model in page
        assert provider(slug, "").address in page


def test_listing_the_providers_does_not_load_the_http_client():
    code = "import sys, phpclaw_admin.providers.catalog, phpclaw_admin.providers.chain; print(*sys.modules)"
    assert "requests" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions", "/v1/chat/completions/ "])
@pytest.mark.parametrize("scheme", ["", "http://", " HTTP://"])
def test_a_custom_server_needs_no_key_however_its_address_is_written(model_server, scheme, path):
    reply = ask(provider("custom", f"{scheme}127.0.0.1:{model_server.port}{path}", api_key=""))
    assert reply.message.content == "OK"
    assert "Authorization" not in model_server.received[0].headers


@pytest.mark.parametrize(
    ("written", "base"),
    [
        ("llm.example.com", "https://llm.example.com/v1"),
        ("llm:8000", "http://llm:8000/v1"),
        ("192.168.1.5:8000", "http://192.168.1.5:8000/v1"),
        ("https://example.com/api/v4", "https://example.com/api/v4"),
        ("https://example.com/chat/completions", "https://example.com"),
        ("https://example.com/d/chat/completions?version=1", "https://example.com/d?version=1"),
    ],
)
def test_custom_addresses(written, base):
    assert custom_base(written) == base


@pytest.mark.parametrize(
    ("written", "base"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8080", "http://127.0.0.1:8080"),
        ("[::]:8080", "http://127.0.0.1:8080"),
        ("::1", "http://[::1]:11434"),
        ("[::1]", "http://[::1]:11434"),
        (' "box" ', "http://box:11434"),
        ("box:1/", "http://box:1"),
        ("http://0.0.0.0:11434/v1/chat/completions", "http://127.0.0.1:11434"),
        ("https://example.com/ollama/api/", "https://example.com/ollama"),
        ("http://api", "http://api"),
    ],
)
def test_ollama_addresses(written, base):
    assert ollama_base(written) == base


def test_ollamas_context_can_be_set(serve, monkeypatch):
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "65536")
    server = serve(lambda exchange: exchange.reply({"done": True}))
    ask(provider("ollama", server.origin))
    assert server.received[0].json["options"]["num_ctx"] == 65536


@pytest.mark.parametrize(
    ("slug", "path", "listing"),
    [
        ("custom", "/v1/models", {"data": [{"id": "b"}, {"id": "a"}]}),
        ("anthropic", "/v1/models?limit=1000", {"data": [{"id": "b"}, {"id": "a"}]}),
        ("gemini", "/v1/models", {"data": [{"id": "models/a"}, {"id": "models/b"}]}),
        ("mistral", "/v1/models", {"data": [{"id": "a"}, {"id": "b"}, {"id": "c", "deprecation": "2026"}]}),
        ("ollama", "/api/tags", {"models": [{"name": "a"}, {"name": "b"}]}),
    ],
)
def test_listing_models(serve, slug, path, listing):
    server = serve(lambda exchange: exchange.reply(listing))
    assert BY_SLUG[slug].list_models(ProviderConfig("", KEY, f"{server.origin}/v1")) == ["a", "b"]
    assert server.received[0].path == path


@pytest.mark.parametrize(("status", "words"), [(401, "rejected the API key"), (200, "Check its base URL")])
def test_a_listing_that_fails(serve, status, words):
    server = serve(lambda exchange: exchange.reply("<html>", status))
    with pytest.raises(ProviderError, match=words):
        BY_SLUG["openai"].list_models(ProviderConfig("", KEY, server.origin))
