from playwright.sync_api import expect

from tests.support.authenticator import code_of
from tests.support.browser import assert_accessible, assert_fits_a_phone
from tests.support.console import PASSWORD


def look_at(page, heading):
    expect(page.get_by_role("heading", level=1)).to_have_text(heading)
    assert_accessible(page)
    assert_fits_a_phone(page)


def give_password(page):
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")


def test_an_administrator_requires_it_sets_it_up_and_gets_back_in_with_a_recovery_code(page_as):
    page = page_as("admin")
    page.goto("/users/roles")
    page.get_by_role("button", name="Require for every role").click()
    page.locator("dialog").get_by_role("button", name="Require").click()
    give_password(page)
    look_at(page, "Set up a second factor")
    key = page.locator("#secret-key").inner_text()
    page.reload()
    page.get_by_label("Code that the app now shows").fill(code_of(key))
    page.get_by_role("button", name="Switch on").dblclick()
    look_at(page, "Your recovery codes")
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    codes = download.value.path().read_text().split()
    assert codes == page.locator("#recovery-codes").inner_text().split()
    page.get_by_role("button", name="I have saved them").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Roles")

    page.context.clear_cookies()
    page.goto("/account/second-factor")
    give_password(page)
    page.get_by_label("Code").fill("12345")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("That code is wrong")
    look_at(page, "Enter your code")
    page.get_by_label("Code").fill(codes[0])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Second factor")
    expect(page.locator(".page-header")).to_contain_text("Recovery codes left: 9")
