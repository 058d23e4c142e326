"""Each step of OAuth, taken rightly and wrongly."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from html import unescape

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from phpclaw_admin.app import create_app
from phpclaw_admin.auth.connected_apps import connected_app
from phpclaw_admin.calls.scope import caller_now
from phpclaw_admin.mcp import oauth
from phpclaw_admin.operations.users import remove_user
from phpclaw_admin.store import grants, models, retention, sites, users
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from tests.support.console import Cast
from tests.support.mcp_clients import message
from tests.support.oauth_app import CALLBACK, CONSOLE, VERIFIER, App, query_of
from tests.support.sessions import visitor
from tests.support.stores import add_site, add_user, count


@pytest.fixture
def notes(app):
    return App(app)


@pytest.fixture
def later(monkeypatch):
    return lambda **span: monkeypatch.setattr(grants, "utc_now", lambda: utc_now() + timedelta(**span))


def error_of(response):
    return response.status_code, response.json["error"]


def site_id(app, name):
    with app.app_context():
        return sites.get_site(name).id


def sites_reached(client, tokens):
    reply = client.send(tokens, "resources/read", uri="phpclaw://config").json
    return [site["name"] for site in json.loads(reply["result"]["contents"][0]["text"])["sites"]]


@pytest.mark.parametrize("path", ["/mcp", "/s/demo-shop/mcp", "/s/*/mcp", "/s/nowhere/mcp"])
def test_a_refusal_leads_to_both_metadata_documents(app, path):
    http, pointer = app.test_client(), f"{CONSOLE}/.well-known/oauth-protected-resource{path}"
    refusal = http.post(path, json=message("ping"))
    assert refusal.headers["WWW-Authenticate"] == f'Bearer resource_metadata="{pointer}", scope="mcp"'
    resource = http.get(pointer).json
    assert (resource["resource"], resource["authorization_servers"]) == (CONSOLE + path, [CONSOLE])
    server = http.get("/.well-known/oauth-authorization-server").json
    assert (server["issuer"], server["code_challenge_methods_supported"]) == (CONSOLE, ["S256"])


def test_plain_http_from_elsewhere_is_told_why(app, notes):
    there = {"base_url": "http://console.test"}
    assert notes.http.post("/mcp", **there).headers["WWW-Authenticate"] == "Bearer"
    for reply in (
        notes.http.get("/.well-known/oauth-authorization-server", **there),
        notes.http.post("/oauth/token", **there),
    ):
        assert "X-Forwarded-Proto" in reply.json["error_description"]


def test_the_answer_carries_the_state_and_the_issuer(app, notes):
    admin = visitor(app, "admin")
    allowed = admin.post(notes.consent_page(), data={"decision": "allow", "all_sites": "1"}).location
    denied = admin.post(notes.consent_page(), data={"decision": "deny", "all_sites": "1"}).location
    for address in (allowed, denied):
        assert address.startswith(f"{CALLBACK}?")
        assert query_of(address).items() >= {("state", "a b&c"), ("iss", CONSOLE)}
    assert (query_of(denied)["error"], "code" in query_of(denied)) == ("access_denied", False)
    assert "Choose at least one site" in admin.post(notes.consent_page(), data={"decision": "allow"}).text
    assert admin.get(f"{notes.consent_page()}&decision=allow&all_sites=1").location is None


def test_a_faulty_request_is_explained_and_never_redirected(app, notes):
    faults = [
        ({"client_id": "0" * 32}, None),
        ({"client_id": "a\0b"}, None),
        ({"redirect_uri": f"{CALLBACK}/"}, None),
        ({"redirect_uri": f"{CALLBACK}?x=1"}, None),
        ({"redirect_uri": "https://app.test:8443/callback"}, None),
        ({"redirect_uri": "https://other.test/callback"}, None),
        ({"redirect_uri": None}, None),
        ({"resource": [f"{CONSOLE}/mcp", f"{CONSOLE}/s/*/mcp"]}, None),
        ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://other.test/mcp"}, "invalid_target"),
        ({"resource": f"{CONSOLE}.other.test/mcp"}, "invalid_target"),
        ({"resource": f"{CONSOLE}/api/v1"}, "invalid_target"),
    ]
    admin = visitor(app, "admin")
    for change, told in faults:
        reply = admin.post(notes.consent_page(**change), data={"decision": "allow", "all_sites": "1"})
        assert (reply.status_code, "This app cannot connect" in reply.text) == (400, True), change
        assert f"{CALLBACK}?error={told}" in reply.text if told else ".test" not in reply.text, change
    with app.app_context():
        assert count(models.OAuthGrant) == 0


def test_a_code_needs_its_verifier_redirect_client_and_audience(app, notes):
    code, other = notes.code(), App(app)
    for change, error in [
        ({"code_verifier": VERIFIER[::-1]}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_request"),
        ({"redirect_uri": f"{CALLBACK}2"}, "invalid_grant"),
        ({"redirect_uri": None}, "invalid_grant"),
        ({"client_id": other.id}, "invalid_grant"),
        ({"resource": f"{CONSOLE}/s/demo-shop/mcp"}, "invalid_target"),
        ({"resource": "https://other.test/mcp"}, "invalid_target"),
        ({"code": code[:-1]}, "invalid_grant"),
        ({"grant_type": "password"}, "unsupported_grant_type"),
        ({"grant_type": None}, "invalid_request"),
    ]:
        assert error_of(notes.exchange(code, **change)) == (400, error), change
    reply = notes.exchange(code, resource="HTTP://LOCALHOST:80/mcp/")
    assert (notes.gets_in(reply.json), reply.headers["Cache-Control"]) == (True, "no-store")


def test_a_code_that_comes_twice_fails_and_takes_its_tokens_along(notes):
    tokens = notes.exchange(code := notes.code()).json
    # The code alone, which may be in a browser's history, disconnects nobody.
    assert error_of(notes.exchange(code, code_verifier=VERIFIER[::-1])) == (400, "invalid_grant")
    assert notes.gets_in(tokens)
    assert error_of(notes.exchange(code)) == (400, "invalid_grant")
    assert (notes.gets_in(tokens), notes.refresh(tokens).status_code) == (False, 400)


def test_refresh_tokens_rotate_and_an_old_one_disconnects_the_app(app, notes):
    first = notes.connect()
    assert error_of(App(app).refresh(first)) == (400, "invalid_grant")
    assert error_of(notes.refresh(first, resource=f"{CONSOLE}/s/*/mcp")) == (400, "invalid_target")
    second = notes.refresh(first, scope="mcp offline_access").json
    assert second["refresh_token"] != first["refresh_token"]
    assert notes.gets_in(second)
    assert error_of(notes.refresh(first)) == (400, "invalid_grant")
    assert (notes.gets_in(second), notes.refresh(second).status_code) == (False, 400)


def test_no_token_stands_in_for_another_and_none_is_stored(cast, notes):
    tokens = notes.exchange(code := notes.code()).json
    assert not notes.gets_in({"access_token": "pco_" + tokens["refresh_token"]})
    assert not notes.gets_in({"access_token": tokens["refresh_token"]})
    assert error_of(notes.refresh({"refresh_token": tokens["access_token"]})) == (400, "invalid_grant")
    stored = b"".join(path.read_bytes() for path in cast.home.iterdir() if path.is_file())
    assert notes.id.encode() in stored
    assert not any(
        text.encode() in stored for text in (code, tokens["access_token"], tokens["refresh_token"])
    )


def test_codes_and_tokens_expire(app, notes, later):
    code, tokens = notes.code(), notes.connect()
    later(minutes=6)
    assert (notes.exchange(code).status_code, notes.gets_in(tokens)) == (400, True)
    later(minutes=61)
    # However often it is sent, the answer stays the one on which a client refreshes.
    assert {notes.send(tokens).status_code for _ in range(15)} == {401}
    assert 'error="invalid_token"' in notes.send(tokens).headers["WWW-Authenticate"]
    later(days=29)
    tokens = notes.refresh(tokens).json
    later(days=58)
    with app.app_context():
        retention.prune(0)
        assert (count(models.OAuthGrant), count(models.OAuthToken)) == (1, 1)
    later(days=60)
    assert error_of(notes.refresh(tokens)) == (400, "invalid_grant")
    later(days=366)
    with app.app_context():
        retention.prune(0)
        assert count(models.OAuthGrant) == count(models.OAuthToken) == count(models.OAuthClient) == 0


def test_a_token_works_only_at_its_own_address(app):
    shop = App(app, "/s/demo-shop/mcp")
    tokens = shop.connect()
    assert shop.gets_in(tokens) and shop.gets_in(tokens, "/s/Demo-Shop/mcp/")
    others = ("/mcp", "/s/demo-blog/mcp", "/s/*/mcp", "https://other.test/s/demo-shop/mcp", "/api/v1/chat")
    for path in (*others, "/s/demo-shop/wp-json/phpclaw/send"):
        assert shop.send(tokens, path=path).status_code == 401, path


def test_a_client_that_names_no_resource_gets_the_chosen_sites_at_any_endpoint(app, notes):
    code = notes.code(allowed={"sites": site_id(app, "demo-shop")}, resource=None)
    tokens = notes.exchange(code, resource=None).json
    statuses = [
        notes.send(tokens, path=f"{at}/mcp").status_code for at in ("", "/s/demo-shop", "/s/demo-blog")
    ]
    assert statuses == [200, 200, 403]


def test_a_token_never_exceeds_its_user_or_their_consent(app):
    every, shop, joomla = App(app, "/s/*/mcp"), site_id(app, "demo-shop"), site_id(app, "demo-joomla")
    assert visitor(app, "editor").get(App(app, "/s/demo-shop/mcp").consent_page()).status_code == 403
    chosen, whole = every.connect("editor", {"sites": [shop, joomla]}), every.connect("editor")
    assert sites_reached(every, chosen) == ["demo-joomla"]
    assert sites_reached(every, whole) == ["demo-blog", "demo-joomla"]
    assert "db_query" not in every.send(whole, "tools/list").text
    with app.app_context():
        users.set_access(users.get_user("editor"), "editor", ["demo-shop"])
    assert (every.gets_in(chosen), sites_reached(every, whole)) == (False, ["demo-shop"])
    with app.app_context():
        users.set_access(users.get_user("editor"), "subscriber", ["demo-shop"])
    assert every.send(whole).status_code == 403


def test_sites_chosen_without_the_default_one_are_all_asked(app, notes):
    tokens = notes.connect(allowed={"sites": [site_id(app, "demo-shop"), site_id(app, "demo-joomla")]})
    assert sites_reached(notes, tokens) == ["demo-joomla", "demo-shop"]


def test_changes_need_a_consent_of_their_own(cast, notes):
    asked = {"all_sites": "1", "may_change": "1"}
    before = notes.connect(allowed=asked)
    cast.configure(mcp_allow_changes=True, opt_in_tools=["file_write"])
    found = [before, notes.connect(), notes.connect(allowed=asked)]
    assert ['"file_write"' in notes.send(tokens, "tools/list").text for tokens in found] == [
        False,
        False,
        True,
    ]


def test_a_disabled_user_fails_at_every_step(app, notes):
    code, tokens, session = notes.code("editor"), notes.connect("editor"), visitor(app, "editor")
    with app.app_context():
        users.set_disabled(users.get_user("editor"), True)
    assert session.get(notes.consent_page()).location.startswith("/login?")
    assert error_of(notes.exchange(code)) == error_of(notes.refresh(tokens)) == (400, "invalid_grant")
    assert notes.send(tokens).status_code == 401


@pytest.mark.parametrize("way", ["owner", "administrator", "app", "password", "removal"])
def test_every_way_of_revoking_counts_at_once(app, notes, way):
    tokens, editor = notes.connect("editor"), visitor(app, "editor")
    visitor(app, "manager").post("/account/apps/1/disconnect")
    App(app).http.post("/oauth/revoke", data={"client_id": App(app).id, "token": tokens["access_token"]})
    assert "app.test" in editor.get("/account").text
    with app.test_request_context("/mcp", headers={"Authorization": f"Bearer {tokens['access_token']}"}):
        mid_call, user = connected_app(None), users.get_user("editor")
        if way == "password":
            assert users.set_password(user, "another password", revoke_tokens=True) == 1
        elif way == "removal":
            remove_user(user)
    if way == "owner":
        assert "No connected apps" in editor.post("/account/apps/1/disconnect").text
    elif way == "administrator":
        visitor(app, "admin").post(f"/users/{user.id}/apps/1/disconnect")
    elif way == "app":
        notes.http.post("/oauth/revoke", data={"client_id": notes.id, "token": tokens["refresh_token"]})
    assert (notes.send(tokens).status_code, notes.refresh(tokens).status_code) == (401, 400)
    with app.app_context():
        assert (caller_now(mid_call), count(models.OAuthToken)) == (None, 0)


def test_a_client_with_a_secret_needs_it_and_pkce_too(app):
    client = App(app, token_endpoint_auth_method=None)
    secret, code = client.registered["client_secret"], client.code()
    assert client.registered["token_endpoint_auth_method"] == "client_secret_basic"
    assert (
        client.exchange(code).json["error"]
        == client.exchange(code, client_secret="é").json["error"]
        == "invalid_client"
    )
    assert client.exchange(code, client_secret=secret, code_verifier=None).status_code == 400
    assert client.exchange(code, client_secret=secret).status_code == 200
    assert client.exchange(client.code(), auth=(client.id, secret)).status_code == 200


def test_an_app_on_this_computer_may_use_any_port(app):
    client = App(app, redirect_uris=["editor://callback", "http://localhost/callback"])
    assert client.registered["redirect_uris"] == ["http://localhost/callback"]
    admin = visitor(app, "admin")
    assert (
        "on this computer"
        in admin.get(client.consent_page(redirect_uri="http://localhost:5317/callback")).text
    )
    for other in ("http://localhost:5317/other", "http://localhost:1@app.test/callback", "editor://callback"):
        assert admin.get(client.consent_page(redirect_uri=other)).status_code == 400


def test_registration_takes_only_safe_redirects_and_small_bodies(notes):
    unsafe = [
        "http://app.test/",
        "javascript:alert(1)",
        "https://a.test/#x",
        "https://a.test\\@b.test/",
        "https://аpp.test/",
    ]
    for address in (
        *unsafe,
        "https://a.test@b.test/",
        "https://a.test/\r\nX: 1",
        "https://a.test/" + "x" * 500,
    ):
        assert error_of(notes.register(redirect_uris=[address])) == (400, "invalid_redirect_uri"), address
    for change in (
        {"redirect_uris": []},
        {"redirect_uris": [CALLBACK] * 21},
        {"client_name": 1},
        {"token_endpoint_auth_method": "x"},
    ):
        assert error_of(notes.register(**change)) == (400, "invalid_client_metadata"), change
    assert notes.http.post("/oauth/register", data=b"[" * 5000).status_code == 400
    assert notes.register(software_id="x" * 20_000).status_code == 413


def test_registration_is_bounded_and_never_pushes_out_an_approved_client(app, notes, monkeypatch):
    tokens = notes.connect()
    monkeypatch.setattr(grants, "MOST_UNAPPROVED", 3)
    newest = [App(app).id for _ in range(6)][-3:]
    with app.app_context():
        assert set(db.session.scalars(select(models.OAuthClient.id))) == {notes.id, *newest}
    assert notes.refresh(tokens).status_code == 200
    monkeypatch.setattr(oauth, "REGISTRATIONS_PER_MINUTE", 1)
    notes.http.environ_base["REMOTE_ADDR"] = "127.0.0.2"
    assert [notes.register().status_code for _ in range(2)] == [201, 429]


def test_a_clients_name_stays_text(app):
    client = App(app, client_name="<b>Notes</b>\u202e\0\n" + "x" * 200)
    client.connect()
    admin = visitor(app, "admin")
    for page in (admin.get(client.consent_page()).text, admin.get("/account").text):
        assert "<b>" not in page
        assert f"<bdi><b>Notes</b> {'x' * 87}</bdi>" in unescape(page)


def test_no_parameter_breaks_an_endpoint(app, notes, dns):
    """`dns` keeps a client_id that happens to be an address from leaving this machine."""
    admin, code = visitor(app, "admin"), notes.code()
    names = "response_type redirect_uri state scope code_challenge code_challenge_method resource"

    @settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
    @given(
        st.sampled_from([*names.split(), "client_id", "grant_type", "code", "code_verifier"]),
        st.text(max_size=30),
    )
    def try_with(name, text):
        assert (
            admin.post(
                notes.consent_page(**{name: text}), data={"decision": "allow", "all_sites": "1"}
            ).status_code
            < 500
        )
        assert notes.exchange(code, **{name: text}).status_code < 500

    try_with()


def test_of_workers_that_get_one_token_at_once_one_accepts_it(any_store):
    with any_store.opened():
        add_site("shop")
        add_user("admin", "administrator")
    with any_store.chosen():
        workers = [create_app({"PHPCLAW_HOME": any_store.home.path}) for _ in range(2)]
    notes = App(workers[0])
    clients = [App(worker, client_id=notes.id) for worker in workers * 2]
    code, tokens = notes.code(), notes.connect()
    with ThreadPoolExecutor(4) as threads:
        for spend in (lambda client: client.exchange(code), lambda client: client.refresh(tokens)):
            assert sorted(reply.status_code for reply in threads.map(spend, clients)) == [200, 400, 400, 400]
    with workers[0].app_context():
        retention.prune(0)
        assert count(models.OAuthToken) == 0
    for worker in workers:
        Cast(worker).close()
