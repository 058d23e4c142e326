"""The official client, from its first 401 to a tool's answer, with Chromium on the consent page."""

import queue
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import anyio
import pytest
from playwright.sync_api import expect

from tests.support.authenticator import code_of, switch_on
from tests.support.browser import WAIT_MS, assert_accessible, assert_fits_a_phone
from tests.support.console import PASSWORD
from tests.support.local_http import LocalServer
from tests.support.mcp_clients import over_http, post
from tests.support.nginx import Nginx
from tests.support.oauth_app import query_of
from tests.support.processes import Terminal


class Person:
    """The client's storage, and its way to the browser, which is on the test's own thread."""

    def __init__(self):
        self.tokens = self.client = None
        self.to_open, self.answers = queue.Queue(), queue.Queue()

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client

    async def open(self, address):
        self.to_open.put(address)

    async def wait(self):
        from mcp.shared.auth import AuthorizationCodeResult

        address = await anyio.to_thread.run_sync(lambda: self.answers.get(timeout=4 * WAIT_MS / 1000))
        return AuthorizationCodeResult(**query_of(address))

    def use(self, url, callback, verify=True, **options):
        """Connects, and returns which sites answer."""
        from mcp.client.auth import OAuthClientProvider
        from mcp.shared.auth import OAuthClientMetadata

        about = OAuthClientMetadata(client_name="Notes", redirect_uris=[callback])
        auth = OAuthClientProvider(url, about, self, self.open, self.wait, **options)
        with over_http(url, {}, auth=auth, verify=verify) as client:
            return client.call("site_health")

    @contextmanager
    def connecting(self, page, *arguments, **options):
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(self.use, *arguments, **options)
            result.add_done_callback(lambda done: self.to_open.put(None))
            try:
                page.goto(self.to_open.get() or result.result())
                yield result
            finally:
                self.answers.put("")


@pytest.fixture
def person():
    return Person()


@pytest.fixture
def callback(person):
    """It sends the browser on to another origin, as a hosted client does."""

    def answer(exchange):
        person.answers.put(exchange.received.path)
        exchange.reply("", 302, {"Location": f"{onward.origin}/connected"})

    def greet(exchange):
        exchange.reply("<h1>Connected</h1>", headers={"Content-Type": "text/html"})

    with LocalServer(greet) as onward, LocalServer(answer) as server:
        yield f"{server.origin}/callback"


def sign_in(page, username):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()


def allow(page):
    page.get_by_role("button", name="Allow").click()
    expect(page.get_by_role("heading", name="Connected")).to_be_visible()


def test_a_client_with_a_document_gets_the_chosen_sites_until_it_is_disconnected(
    app, live_url, page, person, callback, serve_public
):
    about = {"client_name": "Notes", "redirect_uris": ["http://127.0.0.1/callback"]}
    host = serve_public(lambda exchange: exchange.reply(about | {"client_id": address}))
    address, url = f"{host.origin}/client.json", f"{live_url}/s/*/mcp"
    switch_on(app, "admin")
    with person.connecting(page, url, callback, client_metadata_url=address) as result:
        sign_in(page, "admin")
        page.get_by_label("Code").fill(code_of())
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading")).to_have_text("Connect Notes?")
        expect(page.locator(".facts")).to_contain_text(
            f"Published by public.test Returns to 127.0.0.1 {callback}", use_inner_text=True
        )
        assert_accessible(page)
        assert_fits_a_phone(page)
        page.get_by_label("demo-blog").uncheck()
        allow(page)
        assert list(result.result()["data"]["sites"]) == ["demo-joomla", "demo-shop"]

    page.goto("/account")
    expect(page.locator("#apps tbody")).to_contain_text("demo-joomla, demo-shop")
    assert_fits_a_phone(page)
    page.get_by_role("button", name="Disconnect").click()
    page.locator("dialog").get_by_role("button", name="Disconnect").click()
    expect(page.locator("#apps")).to_contain_text("No connected apps")
    assert post(url, {"Authorization": f"Bearer {person.tokens.access_token}"}, "ping").status_code == 401


def test_a_client_registers_and_refreshes_under_a_path_prefix(cast_home, open_page, callback, person):
    with Terminal(cast_home).serve("--workers", "2") as server:
        for well_known in (True, False):
            person.__init__()
            with Nginx(server.url, well_known) as nginx:
                page = open_page(nginx.tls_url, ignore_https_errors=True)
                url, trust = (
                    f"{nginx.tls_url}/s/demo-shop/mcp",
                    ssl.create_default_context(cafile=nginx.authority),
                )
                with person.connecting(page, url, callback, trust) as result:
                    sign_in(page, "admin")
                    expect(page.locator(".facts")).to_contain_text("demo-shop")
                    allow(page)
                    assert result.result()["success"]
                first, person.tokens.access_token = person.tokens.refresh_token, "pco_expired"
                assert person.use(url, callback, trust)["success"]
                assert person.tokens.refresh_token != first

                root, prefix = nginx.tls_url.split("/agency")[0], "/agency/claw"
                for name, path, field in (
                    ("authorization-server", "", "issuer"),
                    ("protected-resource", "/mcp", "resource"),
                ):
                    found = page.request.get(f"{root}/.well-known/oauth-{name}{prefix}{path}")
                    assert found.json()[field] == nginx.tls_url + path if well_known else found.status == 404
    assert '"level": "error"' not in server.log()
    assert person.tokens.access_token not in server.log()
