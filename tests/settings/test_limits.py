"""What the administrator of one site may and may not do with the console's limits and key."""

import pytest
from sqlalchemy import text

from phpclaw_admin.core.console import console
from phpclaw_admin.settings.changes import (
    InvalidSettingsError,
    change_settings,
    not_in_force,
    try_connection,
)
from phpclaw_admin.settings.endpoints import endpoint_of
from phpclaw_admin.settings.in_force import settings_for
from phpclaw_admin.settings.saved import write_changes
from phpclaw_admin.store.database import db, migrate
from phpclaw_admin.store.users import get_user, set_access
from tests.support.turns import ask

SITE, KEY = "demo-shop", "sk-the-consoles-own"


@pytest.fixture
def tenant(core):
    set_access(get_user("manager"), "administrator", [SITE])
    return core.caller("manager")


@pytest.fixture
def set_own(tenant):
    return lambda **typed: change_settings(SITE, typed, tenant)


@pytest.mark.parametrize(
    ("key", "limit", "looser"),
    [
        ("max_token_budget", 5000, 5001),
        ("max_token_budget", 5000, 0),
        ("rate_limit_rpm", 10, 11),
        ("rate_limit_rpm", 10, ""),
        ("max_iterations", 5, 6),
        ("store_messages", False, "on"),
        ("cloud_disable", ("hide_inputs",), "scan"),
    ],
)
def test_a_limit_is_lifted_only_by_who_manages_the_console(core, set_own, key, limit, looser):
    core.set(**{key: limit})

    with pytest.raises(InvalidSettingsError, match="but not looser"):
        set_own(**{key: looser})
    assert settings_for(SITE)[key] == limit

    core.set(SITE, **{key: looser})
    assert settings_for(SITE)[key] != limit


@pytest.mark.parametrize(
    ("key", "own", "later"),
    [
        ("max_token_budget", 5000, 100),
        ("max_token_budget", 0, 100),
        ("rate_limit_rpm", 30, 2),
        ("max_iterations", 10, 3),
        ("store_messages", True, False),
    ],
)
def test_a_sites_limit_yields_when_the_consoles_is_lowered(core, set_own, key, own, later):
    set_own(**{key: own})
    assert settings_for(SITE)[key] == own

    core.set(**{key: later})

    assert settings_for(SITE)[key] == later
    assert not_in_force(settings_for(SITE)).keys() == {key}


def test_a_tighter_rate_limit_is_no_second_allowance(core, model, set_own):
    core.set(rate_limit_rpm=1)
    set_own(rate_limit_rpm=1)

    ask(site="demo-blog")

    assert "rate limit in Settings" in ask(site=SITE).ending.message
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "typed",
    [
        {"model": "dear"},
        {"provider": "mistral"},
        {"fallback_model": "dear"},
        {"fallback_provider": "mistral"},
    ],
    ids=str,
)
def test_no_other_model_is_chosen_on_a_saved_key_or_the_environments(core, set_own, monkeypatch, typed):
    monkeypatch.setenv("MISTRAL_API_KEY", KEY)
    core.set(provider="groq", model="cheap", api_key=KEY, fallback_provider="openai", fallback_api_key=KEY)

    with pytest.raises(InvalidSettingsError, match="on the console's key"):
        set_own(**typed)

    assert settings_for(SITE).layers[-1] == {}


def test_a_model_chosen_on_the_sites_own_key_ends_with_that_key(core, model, tenant, set_own):
    core.set(api_key=KEY)
    set_own(model="dear", api_key="its-own")
    ask(caller=tenant)
    set_own(api_key=None)
    ask(caller=tenant)

    sent = [
        (each.headers["Authorization"], body["model"])
        for each, body in zip(model.posts, model.requests, strict=True)
    ]
    assert sent == [("Bearer its-own", "dear"), (f"Bearer {KEY}", "scripted")]


def test_a_provider_chosen_earlier_does_not_get_a_key_that_comes_later(core, set_own, monkeypatch):
    core.set(provider="groq", api_key=KEY)
    set_own(provider="mistral")

    monkeypatch.setenv("MISTRAL_API_KEY", KEY)

    endpoint = endpoint_of(settings_for(SITE))
    assert (endpoint.api_key, "its own key" in endpoint.problem) == ("", True)


def test_nor_is_a_model_chosen_for_one_question_or_one_test(core, model, tenant):
    core.set(api_key=KEY)

    assert "on the console's key" in ask(caller=tenant, model="dear").ending.message
    with pytest.raises(InvalidSettingsError, match="on the console's key"):
        try_connection(SITE, {"model": "dear"}, by=tenant)
    assert not model.requests

    ask(caller=core.caller("admin"), site=SITE, model="dear")
    assert model.requests[0]["model"] == "dear"


def test_the_first_releases_overrides_are_confined_where_a_site_has_an_administrator(core, tenant):
    core.set(provider="groq", model="cheap", api_key=KEY, max_token_budget=100)
    for site in (SITE, "demo-blog"):
        write_changes(site, {}, {"model": "dear", "max_token_budget": 0, "max_iterations": 3})
    db.session.execute(text("UPDATE alembic_version SET version_num = '0003'"))
    db.session.commit()

    migrate(db.engine, console().home, "0004")

    def in_force(site):
        settings = settings_for(site)
        return endpoint_of(settings).model, settings["max_token_budget"], settings["max_iterations"]

    assert (in_force(SITE), in_force("demo-blog")) == (("cheap", 100, 3), ("dear", 0, 3))


def test_a_workspace_goes_with_its_key_and_a_site_cannot_change_the_consoles(core, set_own):
    core.set(provider="anthropic", api_key=KEY, workspace_id="wrkspc_ours", context_size="50,000")

    def sent():
        config = endpoint_of(settings_for(SITE)).config
        return config.workspace_id, config.context_tokens

    set_own(workspace_id="wrkspc_theirs", context_size="900000")
    assert sent() == ("wrkspc_ours", 50_000)
    set_own(api_key="its-own")
    assert sent() == ("wrkspc_theirs", 900_000)
    set_own(workspace_id=None)
    assert sent() == ("", 900_000)
