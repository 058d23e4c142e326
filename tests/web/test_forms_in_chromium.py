"""What holds for every form: it is sent once, and what was typed outlives the session."""

from threading import Event

import pytest
from flask import request
from playwright.sync_api import expect

from phpclaw_admin.settings.in_force import settings_for
from tests.support.browser import sign_in_at
from tests.support.console import PASSWORD
from tests.support.sessions import COOKIE, session_cookie

KEY = "sk-typed-once-4711"
SITE_SETTINGS = "/settings?site=demo-shop"


@pytest.fixture
def posts(app):
    """The paths posted to. Each request waits until `posts.may_answer` is set."""

    class Posts(list):
        may_answer = Event()

    seen = Posts()

    @app.before_request
    def note():
        if request.method == "POST":
            seen.append(request.path)
            seen.may_answer.wait(30)

    yield seen
    seen.may_answer.set()


@pytest.fixture
def typing(page_as, problems):
    """A tab with unsaved settings."""
    problems.allow("status of 40[01]")
    page = page_as("admin")
    page.goto(SITE_SETTINGS)
    page.fill("[name=system_prompt]", "Be brief.\nBe kind.")
    page.get_by_role("checkbox", name="Response Cache").check()
    page.fill("[name=api_key]", KEY)
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def sign_in_again(page, username):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(PASSWORD)
    with page.expect_navigation():
        button(page, "Sign in").click()


def storage(page):
    return page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_clicks_while_a_request_is_under_way_send_nothing(posts, page_as):
    page = page_as("admin")
    page.goto("/settings")

    for _ in range(3):
        button(page, "Test Connection").click()
    posts.may_answer.set()
    expect(page.locator("#test_connection")).to_contain_text("No model provider")
    with page.expect_navigation():
        button(page, "Save settings").click()

    assert posts == ["/settings/test", "/settings"]


def test_the_second_half_of_a_double_click_does_not_count_after_a_quick_answer(posts, page_as):
    posts.may_answer.set()
    page = page_as("admin")
    page.goto("/settings")
    button(page, "Test Connection").click()
    expect(page.locator("#test_connection")).to_contain_text("No model provider")

    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    with page.expect_navigation():
        button(page, "Save settings").click()

    assert posts == ["/settings/test", "/settings"]


def test_a_plain_form_is_sent_once(page):
    page.goto("/login")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)

    sent = page.evaluate("""() => {
      const sent = [], form = document.forms[0];
      addEventListener("submit", (event) => { sent.push(!event.defaultPrevented); event.preventDefault(); });
      for (const _ of [1, 2]) form.querySelector("button").click();
      return sent;
    }""")

    assert sent == [True, False]


@pytest.mark.parametrize("found_by", ["saving", "reloading"])
def test_what_was_typed_comes_back_after_signing_in_again_but_no_secret(app, typing, found_by):
    typing.context.clear_cookies()
    button(typing, "Save settings").click() if found_by == "saving" else typing.reload()
    expect(typing.get_by_text("phpclaw user passwd")).to_be_visible()
    expect(typing.get_by_text("Your session has ended.")).to_be_visible()
    assert "Be brief." in storage(typing)
    assert KEY not in storage(typing)

    sign_in_again(typing, "admin")

    assert typing.url.endswith(SITE_SETTINGS)
    expect(typing.get_by_text("It is not saved yet.")).to_be_visible()
    expect(typing.get_by_text("Passwords and keys are not kept.")).to_be_visible()
    expect(typing.locator("[name=response_cache_ttl]")).to_be_visible()
    with typing.expect_navigation():
        button(typing, "Save settings").click()
    with app.app_context():
        saved = settings_for("demo-shop").layers
    assert saved == ({}, {"system_prompt": "Be brief.\nBe kind.", "response_cache": True})
    assert "Be brief." not in storage(typing)


def test_an_expired_page_keeps_what_was_typed_and_still_notices_a_conflict(app, cast, live_url, typing):
    typing.context.add_cookies([{"name": COOKIE, "value": session_cookie(app, "admin"), "url": live_url}])
    cast.set("demo-shop", system_prompt="Theirs")

    with typing.expect_navigation():
        button(typing, "Save settings").click()

    expect(typing.get_by_text("That page had expired")).to_be_visible()
    expect(typing.locator("[name=system_prompt]")).to_have_value("Be brief.\nBe kind.")
    button(typing, "Save settings").click()
    expect(typing.get_by_text("Someone has changed this to “Theirs”")).to_be_visible()


def test_another_user_does_not_get_what_was_typed(page_as, problems):
    problems.allow("status of 400")
    page = page_as("admin")
    page.goto("/account")
    page.get_by_label("Name of a new token").fill("the owner's laptop")
    page.context.clear_cookies()
    button(page, "Create token").click()

    sign_in_again(page, "editor")

    expect(page.get_by_label("Name of a new token")).to_have_value("")
    assert "laptop" not in storage(page)


@pytest.mark.parametrize("has_ended", [False, True])
def test_signing_out_forgets_what_was_typed(typing, has_ended):
    if has_ended:
        typing.context.clear_cookies()

    with typing.expect_navigation():
        button(typing, "Sign out").click()

    expect(button(typing, "Sign in")).to_be_visible()
    assert "Be brief." not in storage(typing)


def test_a_mistake_in_config_toml_says_where_it_is_and_leads_on(cast, page, live_url, problems):
    problems.allow("status of 503")
    sign_in_at(page, live_url, "admin", PASSWORD)
    cast.configure(tool_deny=["db_querry"])

    page.goto(SITE_SETTINGS)
    expect(page.locator("main")).to_contain_text("nearest: db_query")
    expect(page.locator("main")).to_contain_text(str(cast.home / "config.toml"))
    page.get_by_role("link", name="Open Health").click()
    expect(page.get_by_role("heading", name="Health", exact=True)).to_be_visible()
    page.go_back()
    expect(page.locator("main")).to_contain_text("nearest: db_query")
    cast.configure(tool_deny=["db_query"])
    page.get_by_role("link", name="Try again").click()

    expect(page.locator(".save-bar")).to_contain_text("For demo-shop")
