from itertools import groupby, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.settings.changes import InvalidSettingsError, list_models, try_connection
from phpclaw_admin.settings.endpoints import endpoint_of, for_one_run, provider_problem
from phpclaw_admin.settings.in_force import MASK, settings_for
from phpclaw_admin.settings.saved import write_changes
from phpclaw_admin.settings.table import SETTINGS
from tests.support.model_server import ModelServer
from tests.support.turns import ask, bytes_in

KEY = "sk-typed-for-one-place"


def keys_seen(server):
    """Each once while it lasts, since a turn or a test is several requests."""
    return [key for key, _ in groupby(request.headers.get("Authorization") for request in server.received)]


def endpoint(site=""):
    found = endpoint_of(settings_for(site))
    return found.definition.slug, found.model, found.base_url, found.api_key


@pytest.mark.parametrize("order", list(permutations(["provider", "base_url", "api_key"])), ids="-".join)
def test_settings_may_be_set_in_any_order(core, order):
    values = {"provider": "Custom", "base_url": "http://127.0.0.1:1/v1", "api_key": f" {KEY}\n"}
    for key in order:
        core.set(**{key: values[key]})

    assert endpoint() == ("custom", "", "http://127.0.0.1:1/v1", KEY)


@pytest.mark.parametrize("submitted", [MASK, "", "  "])
def test_a_key_is_encrypted_masked_and_kept(core, submitted):
    core.set(provider="groq", api_key=KEY)

    core.set(model="another", api_key=submitted)

    assert endpoint() == ("groq", "another", "", KEY)
    assert settings_for().shown("api_key") == MASK
    assert KEY.encode() not in bytes_in(core.home)


def test_a_changed_address_is_not_sent_the_key(core, model):
    core.set(api_key=KEY)
    with ModelServer() as other:
        for attempt in (try_connection, list_models):
            with pytest.raises(InvalidError, match="Type the key again"):
                attempt("", {"base_url": other.url, "api_key": MASK})
        assert "Type the key again" in core.set(base_url=other.url)[0]
        ask()
        try_connection("", {"api_key": "typed-again"})

    assert keys_seen(other) == [None, "Bearer typed-again"]


def test_a_changed_provider_asks_for_the_key_and_changing_back_restores_it(core):
    core.set(provider="groq", api_key=KEY)

    core.set(provider="mistral")
    assert "Type the key again" in provider_problem(settings_for())

    core.set(provider="groq")
    assert endpoint()[-1] == KEY


def test_a_site_inherits_the_key_only_while_it_keeps_the_address(core, model):
    core.set(api_key=KEY)
    core.set("demo-blog", model="its-own")
    with ModelServer() as other:
        core.set("demo-shop", base_url=other.url)
        ask(site="demo-blog")
        ask(site="demo-shop")

    assert (keys_seen(model), model.requests[0]["model"]) == ([f"Bearer {KEY}"], "its-own")
    assert keys_seen(other) == [None]


def test_another_provider_gets_neither_model_nor_address_nor_key(core, model):
    core.set(api_key=KEY)

    chosen = endpoint_of(for_one_run(settings_for("demo-blog"), CONSOLE, "Ollama", ""))

    assert (chosen.model, chosen.base_url, chosen.api_key) == ("qwen2.5:7b", "", "")


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"GROQ_API_KEY": "g", "MISTRAL_API_KEY": "m"}, ("groq", "openai/gpt-oss-120b", "", "g")),
        ({"GROQ_API_KEY": "g", "PHPCLAW_PROVIDER": "Ollama", "PHPCLAW_MODEL": "m"}, ("ollama", "m", "", "")),
        ({"OLLAMA_HOST": "box:1"}, ("ollama", "qwen2.5:7b", "box:1", "")),
        ({"OPENAI_API_KEY": "o", "OPENAI_BASE_URL": "http://box"}, ("custom", "", "http://box", "o")),
    ],
)
def test_the_environment_stands_in_for_missing_settings(core, monkeypatch, environment, expected):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)

    assert endpoint() == expected


def test_openais_key_from_the_environment_is_not_sent_to_a_typed_address(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)

    ask()

    assert keys_seen(model) == [None]


def test_every_fault_is_named_and_nothing_is_saved(core):
    with pytest.raises(InvalidSettingsError) as refused:
        core.set(
            model="fine", max_iterations="51", base_url="ftp://x", fallback_provider="custom", colour="red"
        )

    assert set(refused.value.errors) == {"max_iterations", "base_url", "fallback_provider", "colour"}
    assert settings_for()["model"] == ""


def test_a_site_can_override_with_the_default_and_inherit_again(core):
    core.set(system_prompt="Be formal.")

    core.set("demo-blog", system_prompt="")
    assert settings_for("demo-blog")["system_prompt"] == ""

    core.set("demo-blog", system_prompt=None)
    assert settings_for("demo-blog")["system_prompt"] == "Be formal."


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("max_token_budget", " 1,000,000 ", 1_000_000),
        ("max_tools_per_turn", "-7", -1),
        ("store_messages", "Off", False),
        ("base_url", " localhost:8080 ", "localhost:8080"),
        ("fallback_base_url", "[::1]:11434/v1", "[::1]:11434/v1"),
        ("tool_deny", "DB_Query, group:admin;", ("db_query", "group:admin")),
        (
            "remote_skill_urls",
            "https://a.example/x.md\r\n\r\nhttps://a.example/x.md",
            ("https://a.example/x.md",),
        ),
    ],
)
def test_values_are_read_as_people_type_them(key, typed, value):
    assert SETTINGS[key].parse(typed) == value


@pytest.mark.parametrize("typed", ["http:/box", "http//box", "box:port", "me:pw@box", "/v1", "two words"])
def test_what_is_no_address_is_refused(typed):
    with pytest.raises(InvalidError, match="Base URL must be an address"):
        SETTINGS["base_url"].parse(typed)


def test_an_address_without_a_scheme_reaches_the_server(core, model):
    core.set(base_url=model.url.removeprefix("http://"))

    assert try_connection("", {})[0].base_url.startswith("127.0.0.1:")
    assert len(model.requests) == 2


def test_an_ollama_fallback_has_an_address_of_its_own(core, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "main:1")
    core.set(provider="ollama", fallback_provider="ollama")
    assert endpoint_of(settings_for(), "fallback_").base_url == "main:1"

    core.set(fallback_base_url="spare:2")

    assert (endpoint()[2], endpoint_of(settings_for(), "fallback_").base_url) == ("main:1", "spare:2")


@pytest.mark.parametrize("before", range(len(MASK) + 1))
def test_a_key_pasted_anywhere_into_the_mask_is_saved_without_it(core, before):
    core.set(provider="groq", api_key=f"{MASK[:before]}{KEY}{MASK[before:]}")

    assert endpoint()[-1] == KEY


@pytest.mark.parametrize("typed", [f"*****{KEY}", "sk-****4711"])
def test_a_key_with_part_of_a_mask_is_refused(core, typed):
    with pytest.raises(InvalidError, match="part of a mask"):
        core.set(api_key=typed)


@pytest.mark.parametrize("is_from_the_first_release", [False, True])
def test_a_sites_model_rests_while_the_console_has_another_provider(core, is_from_the_first_release):
    core.set(provider="groq")
    if is_from_the_first_release:
        write_changes("demo-blog", {}, {"model": "for-groq"})
    else:
        core.set("demo-blog", model="for-groq")

    assert "The Model saved for demo-blog is no longer used" in core.set(provider="ollama")[0]
    assert endpoint("demo-blog")[:2] == ("ollama", "qwen2.5:7b")

    assert core.set(provider="groq") == []
    assert endpoint("demo-blog")[:2] == ("groq", "for-groq")


def test_a_sites_model_may_come_before_its_provider_and_does_not_outlive_it(core):
    core.set(provider="groq", model="for-groq")
    core.set("demo-blog", model="for-mistral")

    core.set("demo-blog", provider="mistral")
    assert endpoint("demo-blog")[:2] == ("mistral", "for-mistral")

    core.set("demo-blog", provider=None)
    assert endpoint("demo-blog")[:2] == ("groq", "for-groq")


@pytest.mark.parametrize(
    ("key", "typed", "nearest"),
    [
        ("tool_deny", "wp_users, db_querry", "db_query"),
        ("tool_deny", "group:sytem", "group:system"),
        ("tool_deny", "system", "group:system"),
        ("always_include_tools", "wc_reprot", "wc_report"),
        ("cloud_disable", "hide_input", "hide_inputs"),
    ],
)
def test_an_unknown_name_is_refused_with_the_nearest(core, key, typed, nearest):
    with pytest.raises(InvalidError, match=f"does not exist: '{typed.split()[-1]}' .nearest: {nearest}"):
        core.set(**{key: typed})

    assert settings_for()[key] == ()


@given(st.sampled_from(list(SETTINGS.values())), st.text() | st.integers().map(str))
def test_any_text_is_refused_or_reads_back_as_it_is_shown(setting, typed):
    try:
        value = setting.parse(typed)
    except InvalidError as error:
        assert error.field == setting.key
    else:
        assert setting.parse(setting.show(value)) == value
