"""Sites, users, roles and tokens: from a stale tab, with a double click, and on a phone."""

import re

import pytest
from playwright.sync_api import expect

from phpclaw_admin.operations import sites
from phpclaw_admin.sites.discovery import SiteRequest
from phpclaw_admin.store.sites import get_site, spec_of
from phpclaw_admin.store.tokens import find_token, list_tokens
from tests.support.browser import PHONE, assert_accessible, assert_fits_a_phone
from tests.support.console import PASSWORD
from tests.support.plugin_dump import write_plugin_dump

STALE = "this was changed elsewhere"


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def confirm(page, name, scope=None):
    button(scope or page, name).click()
    button(page.get_by_role("dialog"), name).click()


def save(page, name):
    with page.expect_navigation():
        button(page, name).click()


@pytest.fixture
def two_tabs(page_as):
    def open_(path):
        tabs = page_as("admin"), page_as("admin")
        for tab in tabs:
            tab.goto(path)
        return tabs

    return open_


@pytest.fixture
def copy(app, tmp_path):
    """Reads the spec of /sites/4, a snapshot with 300 unknown keys."""
    with app.app_context():
        sites.add_site(SiteRequest("copy", dump=write_plugin_dump(tmp_path / "dump.sql")))

    def spec():
        with app.app_context():
            return spec_of(get_site("copy"))

    return spec


def test_a_double_click_makes_one_token_whose_revoke_button_is_on_a_phones_screen(app, page_as):
    page = page_as("editor", viewport=PHONE)
    page.goto("/account")
    page.get_by_label("Name of a new token").fill("a-long-name-" * 8)
    button(page, "Create token").dblclick(delay=80)
    expect(page.locator("#new-token")).to_contain_text("pca_")
    assert page.locator("#new-token").evaluate("box => box.scrollWidth <= box.clientWidth")
    shown = page.locator("#new-token").inner_text()
    page.reload()
    with app.app_context():
        assert list_tokens() == [find_token(shown)]
    box = button(page, "Revoke").bounding_box()
    assert box["x"] + box["width"] <= PHONE["width"]
    assert page.locator("#tokens .table-scroll").evaluate("box => box.scrollWidth <= box.clientWidth")
    assert_accessible(page)


def test_a_stale_access_form_does_not_give_back_a_site(two_tabs, cast):
    first, second = two_tabs("/users/3")
    first.get_by_role("checkbox", name="demo-joomla").uncheck()
    save(first, "Save access")
    second.get_by_role("checkbox", name="demo-shop").check()
    button(second, "Save access").click()
    expect(second.get_by_text(STALE)).to_be_visible()
    assert cast.caller("editor").sites == {"demo-blog"}
    save(second, "Save access")
    assert cast.caller("editor").sites == {"demo-blog", "demo-shop"}


def test_after_back_a_form_shows_what_is_saved_now(two_tabs):
    first, second = two_tabs("/users/3")
    second.get_by_role("checkbox", name="demo-shop").check()
    second.goto("/users")
    first.get_by_role("checkbox", name="demo-joomla").uncheck()
    save(first, "Save access")
    second.go_back(wait_until="networkidle")
    expect(second.get_by_role("checkbox", name="demo-joomla")).not_to_be_checked()


def test_a_stale_role_form_names_a_clash_at_its_field(two_tabs, cast):
    first, second = two_tabs("/users/roles/2")
    first.get_by_role("checkbox", name="Personal data").uncheck()
    first.get_by_label("Name", exact=True).fill("clerk")
    save(first, "Save role")
    second.get_by_label("Name", exact=True).fill("shopkeeper")
    button(second, "Save role").click()
    expect(second.locator("#field-name-error")).to_contain_text("changed to “clerk”")
    save(second, "Save role")
    expect(second.get_by_role("link", name="Shopkeeper")).to_be_visible()
    assert not cast.caller("manager").can("phpclaw_read_personal_data")


def test_a_stale_site_form_keeps_the_other_dump_and_an_error_shows_at_its_field(two_tabs, copy, tmp_path):
    first, second = two_tabs("/sites/4/edit")
    newer = str(write_plugin_dump(tmp_path / "newer.sql", "Newer"))
    first.get_by_label("Dump file").fill(newer)
    save(first, "Test and save")
    second.get_by_text("More options").click()
    second.get_by_label("Table prefix").fill("zz_")
    button(second, "Test and save").click()
    expect(second.get_by_text(STALE)).to_be_visible()
    expect(second.get_by_label("Dump file")).to_have_value(newer)
    button(second, "Test and save").click()
    expect(second.locator("#field-prefix-error")).to_contain_text("zz_")
    expect(second.get_by_label("Table prefix")).to_be_focused()
    assert copy().dump == newer


def test_among_hundreds_of_closed_places_some_are_found_opened_and_hidden(page_as, copy):
    page = page_as("admin")
    page.goto("/sites/4")
    page.get_by_label("Tables, columns and keys").fill("users.user_emial")
    page.get_by_label("Name or table").fill("acme")
    page.keyboard.press("Enter")
    expect(page.get_by_text("300 places · Page 1 of 15")).to_be_visible()
    button(page, "Next").click()
    for name in ("acme_field_020", "acme_field_039"):
        page.get_by_role("checkbox", name=name).check()
    confirm(page, "Open selected")
    expect(page.get_by_text("298 places · Page 2 of 15")).to_be_visible()
    expect(page.locator("#refresh-needed")).to_be_visible()

    button(page, "Hide").click()
    expect(page.locator("#field-names-error")).to_contain_text("users.user_email")
    page.get_by_label("Tables, columns and keys").fill("users.user_email")
    button(page, "Hide").click()
    expect(page.locator("#rules tr", has_text="users.user_email")).to_contain_text("Column · users")
    confirm(page, "Mark public")
    expect(page.locator("#rules tr", has_text="recipe")).to_contain_text("1 row")
    assert_accessible(page)
    assert_fits_a_phone(page)

    confirm(page, "Remove rule", page.locator("#rules tr", has_text="acme_field_039"))
    expect(page.get_by_text("The rule is removed.")).to_be_visible()
    save(page, "Refresh now")
    expect(page.locator("#rules")).to_be_visible()
    expect(page.locator("#refresh-needed")).to_have_count(0)
    saved = copy()
    assert (saved.hidden, saved.opened, saved.public_types) == (
        ("users.user_email",),
        ("acme_field_020",),
        ("recipe",),
    )


def test_a_reset_revokes_tokens_and_a_user_is_deleted_from_under_another_tab(two_tabs, cast, problems):
    problems.allow("status of 404")
    cast.token("editor")
    first, second = two_tabs("/users/3")
    for label in ("New password", "Type it again"):
        first.get_by_label(label).fill(PASSWORD)
    save(first, "Reset password")
    expect(first.get_by_text("No tokens")).to_be_visible()
    confirm(first, "Delete")
    expect(first).to_have_url(re.compile("/users$"))
    expect(first.get_by_role("link", name="editor")).to_have_count(0)
    button(second, "Save access").click()
    expect(second.locator("#toasts")).to_contain_text("It may have been deleted.")
