"""A live server for an app, and a Chromium tab that fails on any error that it sees."""

import re
import threading
from contextlib import contextmanager

from werkzeug.serving import WSGIRequestHandler, make_server

WAIT_MS = 30_000
PHONE = {"width": 375, "height": 720}
DESKTOP = {"width": 1280, "height": 860}
# Chromium fetches the icon in its own time, which may be after a test has stopped its server.
_LATE_ICON = r"net::ERR_(CONNECTION_\w+|EMPTY_RESPONSE) \(\S+/favicon\.svg"


class _QuietHandler(WSGIRequestHandler):
    def log(self, *args):
        pass


@contextmanager
def serving(app):
    """Yields the server's URL."""
    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=_QuietHandler)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        server.server_close()


class Problems:
    """Console errors (CSP violations and failed requests among them) and uncaught exceptions."""

    def __init__(self):
        self._seen, self._allowed = [], [_LATE_ICON]

    def watch(self, context):
        context.on("console", self._note)
        context.on("weberror", lambda failure: self._seen.append(str(failure.error)))

    def _note(self, message):
        if message.type == "error":
            self._seen.append(f"{message.text} ({message.location['url']})")

    def allow(self, pattern):
        """For a test that causes a failure on purpose: `allow("status of 403")`."""
        self._allowed.append(pattern)

    @property
    def unexpected(self):
        return [text for text in self._seen if not any(re.search(pattern, text) for pattern in self._allowed)]


def sign_in_at(page, url, username, password):
    page.goto(f"{url}/login")
    page.fill("[name=username]", username)
    page.fill("[name=password]", password)
    page.press("[name=password]", "Enter")
    page.wait_for_selector("#menu", state="attached")


def assert_accessible(page):
    """axe-core finds nothing, in the light and the dark scheme."""
    from axe_playwright_python.sync_playwright import Axe

    for scheme, options in (("dark", {"runOnly": ["color-contrast"]}), ("light", {})):
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page, options={"resultTypes": ["violations"], **options}).response["violations"]
        faults = [(fault["id"], node["html"][:200]) for fault in found for node in fault["nodes"]]
        assert not faults, f"{page.url} ({scheme}): {faults}"


def assert_fits_a_phone(page):
    before = page.viewport_size
    page.set_viewport_size(PHONE)
    width = page.evaluate("document.documentElement.scrollWidth")
    page.set_viewport_size(before)
    assert width <= PHONE["width"], f"{page.url} is {width} px wide"


def tab_to(page, locator):
    """Press Tab until the element has the focus."""
    element = locator.element_handle()
    for _ in range(120):
        if element.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"the keyboard does not reach {locator}")
