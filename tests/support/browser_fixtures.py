import asyncio

import pytest

from tests.support.browser import DESKTOP, WAIT_MS, Problems, serving
from tests.support.servers import program


@pytest.fixture(scope="session")
def _shared_chromium():
    from playwright.sync_api import expect, sync_playwright

    path = program("chromium")
    expect.set_options(timeout=WAIT_MS)
    with sync_playwright() as playwright:
        browser, loop = playwright.chromium.launch(executable_path=path), asyncio.get_running_loop()
        yield browser, loop
        asyncio._set_running_loop(loop)
        browser.close()


@pytest.fixture
def chromium(_shared_chromium):
    """Playwright leaves its event loop marked as running, which would break other tests' `asyncio.run`."""
    browser, loop = _shared_chromium
    asyncio._set_running_loop(loop)
    yield browser
    asyncio._set_running_loop(None)


@pytest.fixture
def app(cast):
    return cast.app


@pytest.fixture
def live_url(app):
    with serving(app) as url:
        yield url


@pytest.fixture
def problems():
    found = Problems()
    yield found
    assert not found.unexpected


@pytest.fixture
def open_page(chromium, problems):
    """`open_page(base_url)` is a tab with cookies of its own."""
    contexts = []

    def open_(base_url, **options):
        contexts.append(
            context := chromium.new_context(base_url=base_url, **{"viewport": DESKTOP, **options})
        )
        context.set_default_timeout(WAIT_MS)
        problems.watch(context)
        return context.new_page()

    yield open_
    for context in contexts:
        context.close()


@pytest.fixture
def page(live_url, open_page):
    """A stranger's tab on the `app` fixture."""
    return open_page(live_url)


@pytest.fixture
def page_as(app, live_url, open_page):
    """`page_as(username)` is a tab that is signed in, without the cost of checking a password."""
    from tests.support.sessions import COOKIE, session_cookie

    def open_(username, **options):
        page = open_page(live_url, **options)
        page.context.add_cookies([{"name": COOKIE, "value": session_cookie(app, username), "url": live_url}])
        return page

    return open_
