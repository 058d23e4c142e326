"""Each page's main task in Chromium, by keyboard. Any console error or CSP violation fails the test."""

import re

import pytest

from benchmarks.history import History
from phpclaw_admin import __version__
from phpclaw_admin.store.database import db
from phpclaw_admin.store.sites import delete_site, list_sites
from phpclaw_admin.store.usage import add_usage
from tests.support.browser import assert_accessible, assert_fits_a_phone, tab_to

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def history(cast):
    callers = [cast.caller(name) for name in ("admin", "manager", "editor")]
    with cast.app.app_context():
        History(callers, ["demo-blog", "demo-shop", "demo-joomla"]).write(150)


def press(page, locator, key="Enter"):
    tab_to(page, locator)
    page.keyboard.press(key)


def assert_usable(page):
    assert_accessible(page)
    assert_fits_a_phone(page)


def test_the_dashboard_is_there_before_a_hanging_site_answers(cast, history, hanging_site, page_as):
    cast.add_site(hanging_site)
    page = page_as("admin")
    page.goto("/")
    expect(page.locator("#count-conversations .tile-value")).to_have_text("150")
    expect(page.locator("[data-site=demo-shop]")).to_contain_text("1 update pending: Postbox Forms")
    expect(page.locator("[data-site=hanging]")).to_contain_text("Unreachable")
    expect(page.locator("#checking")).to_be_empty()
    assert_usable(page)
    press(page, page.locator("#onboarding").get_by_role("button", name="Dismiss"))
    expect(page.locator("#onboarding")).to_have_count(0)


def test_narrowing_analytics_and_pricing_a_model(cast, history, page_as):
    page = page_as("admin")
    page.goto("/analytics?from=2020-01-01&to=2020-01-02")
    expect(page.get_by_text("No questions in this period")).to_be_visible()
    admin = cast.caller("admin")
    with cast.app.app_context():
        add_usage(admin, "demo-shop", "p", "zeta", turns=1, input_tokens=2_000_000, output_tokens=100_000)
        db.session.commit()
    press(page, page.get_by_label("Period"), "ArrowUp")
    expect(page).to_have_url(re.compile("range=365"))
    expect(page.get_by_label("From", exact=True)).to_be_hidden()
    expect(page.locator("#by-owner tbody th")).to_have_count(3)
    expect(page.locator("#by-model tr", has_text="zeta")).to_contain_text("Unpriced")
    assert_usable(page)

    press(page, page.get_by_role("link", name="Model prices"))
    row = page.get_by_role("form", name="zeta")
    tab_to(page, row.get_by_label("Input", exact=True))
    page.keyboard.type("1,500")
    page.keyboard.press("Tab")
    page.keyboard.type("10\n")
    expect(row.get_by_role("alert")).to_have_text("1,500 could be 1.500 or 1500.")
    expect(row.get_by_label("Output")).to_have_value("10")
    assert_usable(page)
    row.get_by_label("Input", exact=True).fill("$1.50")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The price of zeta is saved.")).to_be_visible()
    page.goto("/analytics")
    expect(page.locator("#by-model tr", has_text="zeta")).to_contain_text("$4.00")


def test_filtering_and_paging_the_audit_log(history, page_as):
    page = page_as("admin")
    page.goto("/audit")
    rows = page.locator(".audit tbody tr")
    expect(rows).to_have_count(50)
    newest = rows.first.locator("time").inner_text()
    press(page, page.get_by_label("Site", exact=True), "End")
    page.keyboard.press("ArrowUp")
    expect(page).to_have_url(re.compile("site=demo-shop"))
    expect(rows.filter(has_text="demo-shop")).to_have_count(50)
    press(page, page.get_by_role("link", name="Older"))
    expect(page.get_by_role("link", name="Newest")).to_be_visible()
    expect(rows.filter(has_not_text="demo-shop")).to_have_count(0)
    assert rows.first.locator("time").inner_text() < newest
    assert_usable(page)
    press(page, page.get_by_role("link", name="Open the conversation").first)
    expect(page).to_have_url(re.compile(r"/chat/\d+"))


def test_running_an_example_from_the_guide(page_as):
    page = page_as("admin")
    page.goto("/guide")
    expect(page.locator("#tool-wc_report")).to_have_count(0)
    press(page, page.get_by_label("Site", exact=True), "End")
    tool = page.locator("#tool-wc_report")
    press(page, tool.locator("summary").first)
    press(page, tool.get_by_role("button", name="Run").first)
    expect(tool.locator("[data-tool=wc_report]")).to_contain_text("Net")
    expect(page.locator("#snippet-chat")).to_contain_text('"site": "demo-shop"')
    assert_usable(page)


def test_health_and_about(cast, model_server, stopped_site, page_as):
    cast.set(**model_server.settings)
    cast.add_site(stopped_site)
    page = page_as("admin")
    page.goto("/health")
    expect(page.locator("#sites li").first).to_contain_text("phpclaw site refresh stopped")
    press(page, page.get_by_role("button", name="Test Connection"))
    expect(page.locator("#providers")).to_contain_text("Custom answered")
    assert_usable(page)
    press(page, page.get_by_role("link", name="About"))
    expect(page.locator("#version")).to_have_text(__version__)
    assert_usable(page)


def test_a_new_console_says_what_to_do_next(cast, page_as):
    with cast.app.app_context():
        for site in list_sites():
            delete_site(site)
    page = page_as("admin")
    next_steps = {
        "/": "Open Sites",
        "/guide": "Add a site",
        "/audit": "Try a tool",
        "/analytics": "Ask a question",
    }
    for path, link in next_steps.items():
        page.goto(path)
        expect(page.get_by_role("link", name=link)).to_be_visible()
        assert_usable(page)
