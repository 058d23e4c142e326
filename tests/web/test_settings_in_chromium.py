"""The Settings page when it is stale, reached by Back, or pasted into."""

import pytest
from playwright.sync_api import expect

from phpclaw_admin.settings.endpoints import endpoint_of
from phpclaw_admin.settings.in_force import MASK, settings_for
from phpclaw_admin.store.users import get_user, set_access
from tests.support.browser import assert_accessible, assert_fits_a_phone

KEY = "sk-typed-once-4711"


@pytest.fixture
def saved(app):
    def read(site=""):
        with app.app_context():
            return settings_for(site)

    return read


@pytest.fixture
def opened(page_as):
    def open_(query="", username="admin"):
        page = page_as(username)
        page.goto(f"/settings{query}")
        return page

    return open_


def field(page, name):
    return page.locator(f"#field-{name}")


def save(page):
    with page.expect_navigation():
        page.get_by_role("button", name="Save settings").click()
    expect(page.get_by_text("Settings are saved.")).to_be_visible()


def refusal(page, name):
    page.get_by_role("button", name="Save settings").click()
    return expect(page.locator(f"#field-{name}-error"))


@pytest.mark.parametrize("site", ["", "demo-shop"])
def test_a_stale_tab_saves_only_what_was_changed_in_it(cast, opened, saved, site):
    page = opened(f"?site={site}")
    cast.set(site, tool_deny="db_query", store_messages="off", system_prompt="Theirs")

    field(page, "max_iterations").fill("99")
    refusal(page, "max_iterations").to_contain_text("from 1 to 50")
    field(page, "max_iterations").fill("7")
    save(page)

    keys = ("tool_deny", "store_messages", "system_prompt", "max_iterations")
    assert [saved(site)[key] for key in keys] == [("db_query",), False, "Theirs", 7]


def test_a_conflict_is_named_and_a_second_save_settles_it(cast, opened, saved):
    page = opened()
    cast.set(tool_deny="db_query")

    field(page, "tool_deny").fill("wp_users")
    refusal(page, "tool_deny").to_contain_text("Someone has changed this to “db_query”")
    expect(field(page, "tool_deny")).to_have_value("wp_users")
    assert saved()["tool_deny"] == ("db_query",)
    assert_accessible(page)
    assert_fits_a_phone(page)

    save(page)
    assert saved()["tool_deny"] == ("wp_users",)


def test_a_key_is_not_sent_to_or_saved_for_an_address_that_the_tab_never_showed(
    cast, opened, saved, model_server
):
    cast.set(provider="groq")
    page = opened()
    cast.set(**model_server.settings)

    field(page, "api_key").fill(KEY)
    page.get_by_role("button", name="Test Connection").click()
    expect(page.locator("#test_connection")).to_contain_text("Someone has changed these settings")
    refusal(page, "provider").to_contain_text("changed this to “custom”")

    assert (saved()["api_key"], model_server.received) == ("", [])


def test_a_key_pasted_into_the_mask_replaces_it_even_with_remove_ticked(cast, opened, saved):
    cast.set(provider="groq", api_key="old")
    page = opened()

    field(page, "api_key").click()
    for key in ("Home", "ArrowRight"):
        page.keyboard.press(key)
    page.keyboard.insert_text(KEY)
    expect(field(page, "api_key")).to_have_value(KEY)
    page.get_by_role("checkbox", name="Remove the saved value").check()
    save(page)

    assert saved()["api_key"] == KEY


def test_after_back_the_list_names_the_settings_that_are_shown(opened):
    page = opened()
    with page.expect_navigation():
        page.get_by_label("Settings for").select_option("demo-shop")

    page.go_back()

    expect(page.locator(".save-bar")).to_contain_text("For the whole console")
    expect(page.get_by_label("Settings for")).to_have_value("")


def test_as_for_the_console_brings_the_consoles_model_back(cast, opened, saved):
    cast.set(provider="groq", model="for-groq")
    cast.set("demo-shop", provider="mistral", model="for-mistral")
    page = opened("?site=demo-shop")

    field(page, "provider").select_option(label="As for the console")
    save(page)

    expect(field(page, "model")).to_have_value("for-groq")
    assert saved("demo-shop").layers[-1] == {}


def test_a_sites_key_that_a_new_base_url_holds_back_is_named_and_shows_no_mask(cast, opened):
    cast.set(provider="custom", base_url="localhost:8080")
    cast.set("demo-shop", api_key=KEY)
    site_page, page = opened("?site=demo-shop"), opened()
    expect(field(site_page, "api_key")).to_have_value(MASK)

    field(page, "base_url").fill("localhost:8081")
    save(page)

    expect(page.get_by_text("The API Key saved for demo-shop is no longer used.")).to_be_visible()
    site_page.reload()
    expect(field(site_page, "api_key")).to_have_value("")
    expect(site_page.get_by_text("Type the key again.")).to_be_visible()
    assert_accessible(site_page)


def test_an_ollama_fallback_is_given_an_address(app, opened):
    page = opened()

    field(page, "fallback_provider").select_option("ollama")
    field(page, "fallback_base_url").fill("spare:11434")
    save(page)

    with app.app_context():
        assert endpoint_of(settings_for(), "fallback_").base_url == "spare:11434"


def test_a_sites_administrator_is_told_what_they_cannot_lift(app, cast, opened, saved):
    with app.app_context():
        set_access(get_user("manager"), "administrator", ["demo-shop"])
    cast.set(provider="groq", api_key=KEY, max_token_budget=5000, tool_deny="db_query")
    page = opened(username="manager")
    expect(page.get_by_text("The console also denies: db_query")).to_be_visible()

    for name, typed, fault, allowed in (
        ("max_token_budget", "0", "stricter than the console's (5000)", "4000"),
        ("tool_deny", "wp_user", "nearest: wp_users", "wp_users"),
        ("model", "dear", "on the console's key", ""),
    ):
        field(page, name).fill(typed)
        refusal(page, name).to_contain_text(fault)
        field(page, name).fill(allowed)
    save(page)

    settings = saved("demo-shop")
    assert (settings["max_token_budget"], settings["tool_deny"]) == (4000, ("db_query", "wp_users"))


def test_leaving_with_unsaved_changes_asks_first(opened, saved):
    page, asked = opened(), []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    field(page, "max_iterations").click()
    field(page, "max_iterations").fill("7")

    with page.expect_event("dialog"):
        page.get_by_label("Settings for").select_option("demo-shop")

    expect(page.get_by_label("Settings for")).to_have_value("")
    save(page)
    assert (saved()["max_iterations"], asked) == (7, ["beforeunload"])
    page.get_by_label("Settings for").select_option("demo-shop")
    expect(page.locator(".save-bar")).to_contain_text("For demo-shop")
