"""Every route of the app, as each role and as a stranger. A new route must be given its place in `ROUTES`."""

import re
from base64 import b64encode

import pytest

from phpclaw_admin.store.users import get_user, set_access
from tests.support.console import CAST
from tests.support.sessions import COOKIE, visitor

STRANGER, SITE_ADMIN = "stranger", "administrator of one site"
ADMINISTRATORS = {"admin", SITE_ADMIN}
MAY_CHAT = {*ADMINISTRATORS, "manager", "editor", "contributor"}
SIGNED_IN = {*MAY_CHAT, "subscriber"}
EVERYONE = {*SIGNED_IN, STRANGER}

# Walked in this order, so that deleting and signing out come last.
ROUTES = (
    (ADMINISTRATORS, "POST /chat/<conversation_id>/approvals/<approval_id>"),
    (ADMINISTRATORS, "GET /edits/of/<name>, GET POST /edits/<edit_id>/undo, POST /edits/<edit_id>/check"),
    (
        {"admin"},
        """GET POST /sites/<site_id>/edits, GET /sites/<site_id>/edits/authorized,
        POST /sites/<site_id>/edits/off""",
    ),
    (EVERYONE, "GET /healthz, GET POST /login, GET /setup, GET /static/<filename>, GET /api/v1/openapi.json"),
    (set(), "POST /setup"),
    (
        EVERYONE,
        """GET /.well-known/oauth-protected-resource, GET /.well-known/oauth-protected-resource/<of>,
        GET /.well-known/oauth-authorization-server, GET /.well-known/oauth-authorization-server/<of>,
        GET /.well-known/openid-configuration, POST /oauth/register, POST /oauth/token, POST /oauth/revoke""",
    ),
    (
        SIGNED_IN,
        """GET POST /login/code, GET POST /login/second-factor, GET POST /account/second-factor,
        GET POST /account/second-factor/new, GET POST /account/second-factor/codes,
        POST /account/apps/<grant_id>/disconnect""",
    ),
    (MAY_CHAT, "GET POST /oauth/authorize"),
    (
        MAY_CHAT,
        """GET /alerts, GET POST /alerts/new, POST /alerts/question, GET POST /alerts/<alert_id>,
        POST /alerts/<alert_id>/test, POST /alerts/<alert_id>/<switch>, POST /alerts/<alert_id>/delete""",
    ),
    (
        {"admin"},
        """GET /destinations, GET POST /destinations/new, GET POST /destinations/<destination_id>,
        POST /destinations/<destination_id>/test, POST /destinations/<destination_id>/delete""",
    ),
    (
        {"admin"},
        "POST /users/<user_id>/apps/<grant_id>/disconnect, POST /users/<user_id>/second-factor/reset",
    ),
    (
        SIGNED_IN,
        "GET /, GET /account, POST /account/password, POST /account/tokens/<token_id>/revoke",
    ),
    (
        MAY_CHAT,
        """POST /account/tokens, GET /dashboard/health, GET /analytics, GET /audit, GET /guide,
        POST /guide/run, GET /about, POST /dashboard/check, GET /overview/<site>, POST /overview/<site>/ask,
        GET POST /overview/<site>/check, GET /overview/<site>/changes,
        POST /cards/cell, POST /cards/csv, POST /cards/json, POST /cards/row, POST /cards/table,
        POST /cards/workings,
        GET /cards/downloads/<token>/<name>, POST /pins, POST /pins/form, GET /pins/close,
        GET /reports, GET /reports/logo.png, GET POST /reports/new, GET /reports/ready/<site>/<kind>,
        GET /reports/<report_id>, GET POST /reports/<report_id>/settings, POST /reports/<report_id>/test,
        POST /reports/<report_id>/pins/<pin_id>/<action>, POST /reports/<report_id>/schedules,
        POST /reports/<report_id>/schedules/<schedule_id>/<action>, POST /reports/<report_id>/delete,
        GET /chat, GET /chat/conversations, GET /chat/questions, POST /chat/ask,
        POST /chat/quick/<tool>/<example>,
        GET /chat/<conversation_id>, GET /chat/<conversation_id>/earlier, GET /chat/<conversation_id>/follow,
        GET /chat/<conversation_id>/cards/<entry_id>, GET /chat/<conversation_id>/export.<kind>,
        POST /chat/<conversation_id>/rename, POST /chat/<conversation_id>/stop,
        POST /chat/<conversation_id>/retry,
        GET /api/v1/sites, GET /api/v1/tools, POST /api/v1/tools/<name>, POST /api/v1/chat,
        POST /api/v1/chat/stream,
        POST /wp-json/phpclaw/send, POST /s/<site>/wp-json/phpclaw/send,
        POST /wp-json/phpclaw/chat/stream, POST /s/<site>/wp-json/phpclaw/chat/stream,
        POST /api/index.php/v1/phpclaw/chat, POST /s/<site>/api/index.php/v1/phpclaw/chat,
        POST /api/index.php/v1/phpclaw/chat/stream, POST /s/<site>/api/index.php/v1/phpclaw/chat/stream,
        GET /v1/models, GET /s/<site>/v1/models, POST /v1/chat/completions,
        POST /s/<site>/v1/chat/completions,
        GET POST PUT PATCH DELETE /mcp, GET POST PUT PATCH DELETE /s/<site>/mcp,
        GET /api/v1/conversations, GET DELETE /api/v1/conversations/<conversation_id>,
        POST /chat/<conversation_id>/delete""",
    ),
    (
        ADMINISTRATORS,
        """GET /health, GET /health/sites, POST /health/provider, POST /dashboard/dismiss,
        POST /overview/<site>/expected,
        GET POST /settings, POST /settings/models, POST /settings/test""",
    ),
    (
        {"admin"},
        """GET POST /reports/letterhead,
        GET /about/update, GET POST /analytics/prices,
        GET /users, GET POST /users/new, GET /users/<user_id>, POST /users/<user_id>/<change>,
        POST /users/<user_id>/access, POST /users/<user_id>/password, POST /users/<user_id>/tokens,
        POST /users/<user_id>/tokens/<token_id>/revoke,
        GET /users/roles, GET POST /users/roles/new, GET POST /users/roles/<role_id>,
        POST /users/roles/<role_id>/delete,
        GET /sites, GET POST /sites/new, GET /sites/<site_id>, GET POST /sites/<site_id>/edit,
        POST /sites/<site_id>/check, POST /sites/<site_id>/refresh, GET /sites/<site_id>/places,
        POST /sites/<site_id>/places/<action>, POST /sites/<site_id>/places/<action>/remove,
        GET /sites/connectors/<name>, GET /sites/connectors/<name>/zip, POST /sites/connectors/<name>/look,
        POST /sites/connectors/<name>/cancel,
        GET /sites/upload, POST /sites/upload/check, POST /sites/upload/file, GET /sites/upload/status,
        POST /sites/<site_id>/default, POST /sites/<site_id>/remove, POST /users/<user_id>/delete""",
    ),
    # This signs out everyone who has no second factor.
    ({"admin"}, "POST /users/roles/second-factor"),
    (EVERYONE, "POST /logout"),
)
KNOWN = {
    (method, route.split()[-1]): allowed
    for allowed, routes in ROUTES
    for route in routes.split(",")
    for method in route.split()[:-1]
}
NUMBERS = {"user_id": 5, "role_id": 5, "site_id": 3, "token_id": 99, "entry_id": 99, "example": 0}
NUMBERS |= {"report_id": 99, "pin_id": 99, "schedule_id": 99}
WORDS = {"filename": "favicon.svg", "kind": "md", "change": "enable", "token": "x", "approval_id": "0" * 26}
PARTS = (
    NUMBERS | WORDS | {"tool": "wp_query", "name": "wp_query", "action": "hide", "of": "mcp", "grant_id": 99}
)
PARTS["edit_id"] = "0" * 26
PARTS |= {"alert_id": 99, "destination_id": 99, "switch": "pause"}
QUESTION = {"message": "Hello", "messages": [{"role": "user", "content": "Hello"}]}
WRONG_CREDENTIALS = {
    "none": {},
    "token": {"Authorization": "Bearer pca_wrong"},
    "basic": {"Authorization": f"Basic {b64encode(b'admin:wrong').decode()}"},
    "joomla": {"X-Joomla-Token": b64encode(b"sha256:1:" + b"0" * 64).decode()},
    "session": {"Cookie": f"{COOKIE}=wrong"},
}


def takes_a_token(rule):
    return bool(re.match(r"(/s/<site>)?/(api/|wp-json/|v1/|mcp)", rule))


class Walker:
    def __init__(self, cast, username):
        self.client = visitor(cast.app, username)
        self.bearer = cast.bearer(username) if username else {}
        self.site = "demo-shop" if username == "manager" else "demo-blog"

    def request(self, method, rule, **parts):
        parts = PARTS | {"site": self.site, "conversation_id": "0" * 26} | parts
        path = re.sub(r"<(\w+)>", lambda part: str(parts[part[1]]), rule)
        body = {"json": {} if "/tools/" in rule else QUESTION, "headers": self.bearer}
        options = body if takes_a_token(rule) else {"data": {"site": parts["site"], "message": "Hello"}}
        return self.client.open(
            path, method=method, query_string={"site": parts["site"]}, buffered=True, **options
        )

    def start_conversation(self):
        return self.request("POST", "/api/v1/chat").json["conversation_id"]


def verdict(response):
    if response.request.path == "/oauth/revoke":
        return "allowed" if response.json["error"] == "invalid_client" else "broken"
    if response.status_code == 401 or (response.location or "").startswith("/login?"):
        return "sign in"
    return {403: "forbidden"}.get(
        response.status_code, "broken" if response.status_code >= 500 else "allowed"
    )


@pytest.fixture
def walker(cast, model_server):
    cast.set(**model_server.settings)
    cast.configure(ai_client_bridge=True)

    def walk_as(who):
        if who == SITE_ADMIN:
            with cast.app.app_context():
                set_access(get_user("contributor"), "administrator", ["demo-blog"])
        return Walker(cast, {SITE_ADMIN: "contributor", STRANGER: None}.get(who, who))

    return walk_as


def test_every_route_is_known(app):
    served = {
        (method, re.sub(r"<[^>]*:", "<", rule.rule))
        for rule in app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }
    assert served == KNOWN.keys()
    assert CAST.keys() <= EVERYONE


@pytest.mark.parametrize("who", sorted(EVERYONE))
def test_each_route_admits_only_its_roles(walker, who):
    user = walker(who)
    own = {"conversation_id": user.start_conversation()} if who in MAY_CHAT else {}
    wrong = {}
    for (method, rule), allowed in KNOWN.items():
        response = user.request(method, rule, **own)
        found = verdict(response)
        passes_on = rule in ("/setup", "/logout") or (rule.startswith("/login/") and who != STRANGER)
        if found == "allowed" and response.location == "/login" and not passes_on:
            found = "sign in"
        refusal = "sign in" if who == STRANGER and allowed else "forbidden"
        if found != ("allowed" if who in allowed else refusal):
            wrong[method, rule] = response.status
    assert not wrong


@pytest.mark.parametrize("kind", WRONG_CREDENTIALS)
def test_only_the_api_description_answers_without_a_right_credential(walker, cast, kind):
    stranger = walker(STRANGER)
    stranger.client, stranger.bearer = cast.app.test_client(use_cookies=False), WRONG_CREDENTIALS[kind]
    found = {}
    for number, route in enumerate(route for route in KNOWN if takes_a_token(route[1])):
        # An address each keeps the lockout out of it; on loopback a site's credential needs no HTTPS.
        stranger.client.environ_base["REMOTE_ADDR"] = f"127.0.1.{number}"
        found[route] = stranger.request(*route).status_code
    assert found == dict.fromkeys(found, 401) | {("GET", "/api/v1/openapi.json"): 200}


def test_another_users_conversation_is_forbidden(walker):
    theirs, intruder = walker("editor").start_conversation(), walker("contributor")
    routes = [route for route in KNOWN if "<conversation_id>" in route[1]]
    found = {route: intruder.request(*route, conversation_id=theirs).status_code for route in routes}
    assert found == dict.fromkeys(routes, 403)


def test_a_site_that_was_not_granted_is_forbidden(walker):
    user = walker(SITE_ADMIN)
    by_argument = ("/chat/ask", "/chat/quick", "/guide", "/settings", "/api/v1/tools")
    routes = [route for route in KNOWN if "<site>" in route[1] or route[1].startswith(by_argument)]
    found = {route: user.request(*route, site="demo-shop").status_code for route in routes}
    assert found == dict.fromkeys(routes, 403)


def test_a_cookie_without_the_csrf_token_changes_nothing(walker):
    admin = walker("admin")
    admin.bearer = {}
    del admin.client.environ_base["HTTP_X_CSRFTOKEN"]
    for method, rule in (route for route in KNOWN if route[0] != "GET"):
        response = admin.request(method, rule)
        if rule in ("/oauth/register", "/oauth/token", "/oauth/revoke"):
            assert response.json["error"].startswith("invalid_"), rule
        elif takes_a_token(rule):
            assert response.status_code in (401, 403), rule
        else:
            assert "This page has expired" in response.text, rule
