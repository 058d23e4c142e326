"""An OAuth client written from the RFCs, on a test client, so that each step can be got wrong on purpose."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.mcp_clients import message
from tests.support.sessions import visitor

CONSOLE = "http://localhost"
CALLBACK = "https://app.test/callback"
# RFC 7636, appendix B.
VERIFIER = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


def query_of(address):
    return dict(parse_qsl(urlsplit(address).query))


def _given(fields):
    return {name: value for name, value in fields.items() if value is not None}


class App:
    """A parameter that is changed to None is left out."""

    def __init__(self, flask_app, path="/mcp", client_id=None, **metadata):
        self.flask_app, self.http, self.path = flask_app, flask_app.test_client(), path
        self.registered = {} if client_id else self.register(**metadata).json
        self.id = client_id or self.registered["client_id"]

    def register(self, **changes):
        usual = {"client_name": "Notes", "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
        return self.http.post("/oauth/register", json=_given(usual | changes))

    def consent_page(self, **changes):
        asked = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": CALLBACK,
            "state": "a b&c",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "resource": CONSOLE + self.path,
        }
        return f"/oauth/authorize?{urlencode(_given(asked | changes), doseq=True)}"

    def code(self, username="admin", allowed=None, **changes):
        form = {"decision": "allow"} | (allowed or {"all_sites": "1", "sites": [1, 2, 3]})
        reply = visitor(self.flask_app, username).post(self.consent_page(**changes), data=form)
        return query_of(reply.location)["code"]

    def exchange(self, code, /, auth=None, **changes):
        form = {"code": code, "redirect_uri": CALLBACK, "code_verifier": VERIFIER}
        return self._token({"grant_type": "authorization_code"} | form | changes, auth)

    def refresh(self, tokens, **changes):
        return self._token(
            {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]} | changes
        )

    def _token(self, form, auth=None):
        usual = {"client_id": self.id, "resource": CONSOLE + self.path}
        return self.http.post("/oauth/token", data=_given(usual | form), auth=auth)

    def connect(self, username="admin", allowed=None):
        return self.exchange(self.code(username, allowed)).json

    def send(self, tokens, method="ping", path=None, **params):
        bearer = {"Authorization": f"Bearer {tokens['access_token']}"}
        return self.http.post(path or self.path, json=message(method, **params), headers=bearer)

    def gets_in(self, tokens, path=None):
        return self.send(tokens, path=path).status_code == 200
