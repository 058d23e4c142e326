"""The main task of each page that manages the console."""

from threading import Event

from playwright.sync_api import expect

from phpclaw_admin import create_app
from phpclaw_admin.settings.in_force import MASK
from phpclaw_admin.web.sign_in import setup_code
from tests.support.browser import PHONE, assert_accessible, assert_fits_a_phone, serving, sign_in_at, tab_to
from tests.support.console import PASSWORD

KEY = "sk-typed-once-4711"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    page.wait_for_load_state()


def sees(page, text):
    expect(page.get_by_text(text).first).to_be_visible()
    page.wait_for_load_state()


def assert_usable(page):
    assert_accessible(page)
    assert_fits_a_phone(page)


def confirm(page, name):
    button(page, name).click()
    page.get_by_role("dialog").get_by_role("button", name=name).click()


def test_a_key_is_masked_and_kept_and_a_reply_streams(page, live_url, model_server):
    sign_in_at(page, live_url, "admin", PASSWORD)
    follow(page, "Settings")
    page.select_option("[name=provider]", "custom")
    page.fill("[name=base_url]", model_server.url)
    page.fill("[name=api_key]", KEY)
    button(page, "List models").click()
    page.get_by_label("Models that the provider offers").select_option("scripted")
    button(page, "Test Connection").click()
    sees(page, "Connected. Custom called a tool and answered from its result, with scripted")

    page.fill("[name=max_iterations]", "99")
    button(page, "Save settings").click()
    sees(page, "Max Iterations must be a whole number from 1 to 50.")
    expect(page.locator("[name=max_iterations]")).to_be_focused()
    expect(page.locator("[name=api_key]")).to_have_value(KEY)
    assert_usable(page)

    for iterations in ("7", "8"):
        page.fill("[name=max_iterations]", iterations)
        with page.expect_navigation():
            page.press("[name=max_iterations]", "Enter")
        expect(page.locator("[name=api_key]")).to_have_value(MASK)
        assert KEY not in page.content()

    model_server.script(["The first words ", rest := Event(), "and the last."])
    follow(page, "Chat")
    page.fill("#message", "Hello")
    page.press("#message", "Enter")
    sees(page, "The first words")
    rest.set()
    sees(page, "and the last.")
    assert model_server.received[-1].headers["Authorization"] == f"Bearer {KEY}"


def test_settings_show_only_the_fields_that_apply(page_as, cast):
    cast.set(provider="groq", model="for-groq")
    page = page_as("admin")
    page.goto("/settings")

    def shown():
        names = (
            "api_key",
            "base_url",
            "fallback_model",
            "fallback_api_key",
            "response_cache_ttl",
            "cloud_key",
        )
        return {name for name in names if page.locator(f"[name={name}]").is_visible()}

    assert shown() == {"api_key", "cloud_key"}
    page.select_option("[name=provider]", "ollama")
    page.select_option("[name=fallback_provider]", "ollama")
    page.get_by_role("checkbox", name="Store Messages").uncheck()
    assert shown() == {"base_url", "fallback_model"}
    expect(page.locator("[name=model]")).to_have_value("")
    page.select_option("[name=provider]", "groq")
    page.select_option("[name=fallback_provider]", "openai")
    page.get_by_role("checkbox", name="Response Cache").check()
    assert shown() == {"api_key", "fallback_model", "fallback_api_key", "response_cache_ttl"}
    expect(page.locator("[name=model]")).to_have_value("for-groq")


def test_a_first_run_by_keyboard_leads_to_a_site(tmp_path, open_page, demo_specs):
    app = create_app({"PHPCLAW_HOME": tmp_path})
    with app.app_context():
        code = setup_code()
    with serving(app) as url:
        page = open_page(url)
        page.goto("/")
        assert_usable(page)
        expect(page.get_by_label("Setup code")).to_be_focused()
        for text, key in ((code, "Tab"), ("owner", "Tab"), (PASSWORD, "Tab"), (PASSWORD, "Enter")):
            page.keyboard.insert_text(text)
            page.keyboard.press(key)
        for name in ("Sites", "Add site"):
            tab_to(page, page.get_by_role("link", name=name, exact=True).first)
            with page.expect_navigation():
                page.keyboard.press("Enter")
            assert_usable(page)
        tab_to(page, page.get_by_role("radio", name="Address"))
        page.keyboard.press("ArrowDown")
        for label, text in (("Name", "shop"), ("Site folder", demo_specs["demo-shop"].path)):
            tab_to(page, page.get_by_label(label, exact=True))
            page.keyboard.insert_text(text)
        page.keyboard.press("Enter")
        sees(page, "Connected")
        expect(page.locator("#report")).to_contain_text("WooCommerce")
        assert_usable(page)

        tab_to(page, button(page, "Remove"))
        for key in ("Enter", "Tab", "Enter"):
            page.keyboard.press(key)
        sees(page, "No sites yet")
        page.wait_for_load_state()


def test_a_user_is_given_a_new_role_and_a_token_and_is_disabled(page_as, cast):
    page = page_as("admin")
    page.goto("/users/roles")
    assert_usable(page)
    follow(page, "Add role")
    page.get_by_label("Name").fill("Accountant")
    page.get_by_role("checkbox", name="shop").check()
    assert_usable(page)
    button(page, "Save role").click()
    sees(page, "The role is saved.")

    page.goto("/users/new")
    page.get_by_label("Username").fill("editor")
    for label in ("Password", "Type it again"):
        page.get_by_label(label).fill(PASSWORD)
    page.get_by_label("Role").select_option("accountant")
    page.get_by_role("checkbox", name="demo-shop").check()
    button(page, "Add user").click()
    sees(page, "There is already a user editor.")
    assert_usable(page)
    page.get_by_label("Username").fill("dana")
    button(page, "Add user").click()
    sees(page, "dana can now sign in.")
    assert (cast.caller("dana").tool_groups, cast.caller("dana").sites) == ({"shop"}, {"demo-shop"})
    assert_usable(page)

    follow(page, "dana")
    button(page, "Create token").click()
    expect(page.locator("#new-token")).to_contain_text("pca_")
    assert_usable(page)
    confirm(page, "Revoke")
    sees(page, "No tokens")
    confirm(page, "Disable")
    sees(page, "This user cannot sign in")


def test_on_a_phone_one_changes_ones_password_and_signs_out(page_as):
    page = page_as("editor", viewport=PHONE)
    page.goto("/about")
    button(page, "Menu").click()
    expect(page.locator("#menu li")).to_have_text(
        ["Dashboard", "Chat", "Reports", "Alerts", "Analytics", "Audit log", "Guide", "About"]
    )
    with page.expect_navigation():
        page.get_by_role("link", name="Your account").click()
    page.get_by_label("Current password").fill(PASSWORD)
    for label in ("New password", "Type it again"):
        page.get_by_label(label).fill("another long phrase")
    button(page, "Change password").click()
    sees(page, "Your password is changed")
    assert_usable(page)
    button(page, "Menu").click()
    button(page, "Sign out").click()
    sees(page, "You are signed out.")
    assert_usable(page)


def test_a_refusal_or_a_lost_connection_is_a_toast_that_leaves_the_page_alone(page_as, problems):
    problems.allow("status of 400|ERR_INTERNET_DISCONNECTED|Failed to fetch|htmx")
    page = page_as("admin")
    page.goto("/users/1")
    confirm(page, "Disable")
    expect(page.locator("#toasts")).to_contain_text("That would remove the last administrator.")
    button(page, "Dismiss").click()
    expect(page.locator("#toasts")).to_be_empty()

    page.context.set_offline(True)
    page.get_by_label("Role").select_option("editor")
    button(page, "Save access").click()
    expect(page.locator("#toasts")).to_contain_text("The console did not answer.")
    expect(page.get_by_label("Role")).to_have_value("editor")
