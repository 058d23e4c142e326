"""Signed-in sessions for tests, with CSRF protection left on."""

import re
from html.parser import HTMLParser

from flask import session
from flask.testing import FlaskClient

from phpclaw_admin.store.users import get_user
from phpclaw_admin.web.sessions import start_session

COOKIE = "phpclaw_session"


def session_cookie(app, username):
    with app.app_context(), app.test_request_context():
        start_session(get_user(username))
        return app.session_interface.get_signing_serializer(app).dumps(dict(session))


class Visitor(FlaskClient):
    """A test client that sends its CSRF token with every request, as htmx does."""

    def fetch_token(self, path="/account"):
        page = self.get(path, follow_redirects=True).text
        self.environ_base["HTTP_X_CSRFTOKEN"] = re.search(r'name="csrf_token" value="([^"]+)"', page)[1]
        return self

    def sign_in(self, username, password, path="/login", **options):
        self.fetch_token("/login")
        return self.post(path, data={"username": username, "password": password}, **options)


def visitor(app, username=None):
    """Signed in as that user; without one, a stranger who has seen the sign-in page."""
    client = Visitor(app, app.response_class)
    if username:
        client.set_cookie(COOKIE, session_cookie(app, username))
    return client.fetch_token()


class _Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self._open = {}, None

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        name, value = attributes.get("name"), attributes.get("value", "")
        if tag in ("select", "textarea"):
            self._open = name
        elif tag == "option" and ("selected" in attributes or self._open not in self.values):
            self.values[self._open] = value
        elif tag == "input" and ("checked" in attributes or attributes["type"] not in ("checkbox", "radio")):
            self.values[name] = value

    def handle_data(self, data):
        if self.lasttag == "textarea" and self._open:
            self.values[self._open], self._open = data.removeprefix("\n"), None


def form_values(page):
    """What a browser would send from the page's fields; of several with one name, the last."""
    fields = _Fields()
    fields.feed(page)
    return fields.values
