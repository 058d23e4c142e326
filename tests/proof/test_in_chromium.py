import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.chat_page import ask
from tests.support.model_server import Call

CITIES = Call("db_query", {"sql": "SELECT 'Leeds' AS city, 41 AS orders UNION ALL SELECT 'York', 57"})


@pytest.fixture
def app(cast):
    return cast.app


@pytest.fixture
def model(cast, model_server):
    cast.set(**model_server.settings)
    return model_server


def test_each_verdict_shows_on_the_page_and_text_before_a_call_is_checked(model, page_as):
    reply = "York had 57 orders, and Leeds had 57. Leeds and York had 98 orders together."
    model.script(["I expect 640 orders.", CITIES], reply, "Vorige maand waren er 41 bestellingen uit Leeds.")
    page = page_as("admin")
    page.goto("/chat")

    ask(page, "Orders by city?")
    ask(page, "En Leeds?")

    expect(page.locator(".unproven")).to_have_text(
        ["640 not found in site data", "57 not found in site data"]
    )
    expect(page.locator(".worked-out")).to_have_attribute("title", "Worked out: 41 + 57 = 98")
    expect(page.locator(".number-only")).to_have_text("41")
    page.get_by_role("link", name="57").click()
    expect(page.locator("td.cited")).to_have_text("57")
    assert_accessible(page)
