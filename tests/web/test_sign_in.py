import re
import time

import pytest

from phpclaw_admin import create_app
from phpclaw_admin.auth import lockout as throttle
from phpclaw_admin.store import users
from tests.support.console import PASSWORD
from tests.support.sessions import COOKIE, visitor

NEW_PASSWORD = {"password": "another long phrase", "password_again": "another long phrase"}


def is_signed_in(client):
    return client.get("/account").status_code == 200


@pytest.fixture
def quick_checks(monkeypatch):
    """Real checks are slow enough, on a busy machine, for a bucket to refill between them."""
    monkeypatch.setattr(users, "check_password_hash", lambda digest, password: password == PASSWORD)
    monkeypatch.setattr(users, "generate_password_hash", str)
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)


def test_a_name_is_read_as_people_type_it(app):
    client = visitor(app)
    assert client.sign_in(" Admin ", PASSWORD).location == "/"
    assert is_signed_in(client)


@pytest.mark.parametrize(("username", "password"), [("admin", "wrong"), ("nobody", PASSWORD), ("a\0", "\0")])
def test_every_failure_gets_the_same_answer(app, username, password):
    client = visitor(app)
    assert "The username or password is wrong." in client.sign_in(username, password).text
    assert not is_signed_in(client)


def test_signing_in_needs_the_csrf_token(app):
    response = app.test_client().post("/login", data={"username": "admin", "password": PASSWORD})
    assert response.status_code == 400
    assert "Open the page again" in response.text


def test_a_stranger_returns_to_the_page_that_they_asked_for(app, quick_checks):
    client = visitor(app)
    login = client.get("/settings?site=demo-shop").location
    assert client.sign_in("admin", PASSWORD, login).location == "/settings?site=demo-shop"


def test_next_never_leaves_the_console(app):
    client = visitor(app, "admin")
    for wanted in ("https://x.test/", "//x.test", "/\\x.test", "/\t/x.test", "javascript:1", "/a\r\nb: c"):
        assert client.get("/login", query_string={"next": wanted}).location == "/"


def test_htmx_is_told_to_load_the_sign_in_page(app):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://localhost/sites/1"}
    response = visitor(app).post("/sites/1/check", headers=headers)
    assert (response.status_code, response.headers["HX-Redirect"]) == (401, "/login?next=/sites/1")


@pytest.mark.parametrize("shared_through", ["store", "redis"])
def test_guesses_are_throttled_across_workers(request, cast_home, monkeypatch, shared_through):
    if shared_through == "redis":
        port = request.getfixturevalue("redis_server").port
        monkeypatch.setenv("PHPCLAW_REDIS_URL", f"redis://127.0.0.1:{port}/7")
    workers = [visitor(create_app({"PHPCLAW_HOME": cast_home})) for _ in range(2)]
    request.getfixturevalue("quick_checks")
    for attempt, name in enumerate(["admin", "ADMIN", " admin", "Admin", "ａdmin"]):
        assert workers[attempt % 2].sign_in(name, "guess").status_code == 200

    refused = workers[1].sign_in("admin", PASSWORD)
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "60")
    assert not is_signed_in(workers[1])
    assert workers[0].sign_in("editor", PASSWORD).status_code == 302
    assert workers[1].sign_in("admin", PASSWORD, headers={"X-Forwarded-For": "192.0.2.7"}).status_code == 302


def test_guesses_from_many_addresses_are_throttled_and_the_pause_ends(app, quick_checks, monkeypatch):
    client = visitor(app)
    for number in range(throttle.FAILURES_FROM_ANYWHERE):
        client.sign_in("admin", "guess", headers={"X-Forwarded-For": f"192.0.2.{number}"})
    assert client.sign_in("admin", PASSWORD).status_code == 429
    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    assert client.sign_in("admin", PASSWORD).status_code == 302


def test_the_cookie_is_secure_over_https_only(app, quick_checks):
    plain = visitor(app).sign_in("admin", PASSWORD).headers
    secure = visitor(app).sign_in("admin", PASSWORD, headers={"X-Forwarded-Proto": "https"}).headers
    assert "HttpOnly" in plain["Set-Cookie"]
    assert "SameSite=Lax" in plain["Set-Cookie"]
    assert "Secure" not in plain["Set-Cookie"]
    assert "Secure" in secure["Set-Cookie"]
    assert ("Strict-Transport-Security" in plain, "Strict-Transport-Security" in secure) == (False, True)


def test_signing_out_ends_that_session_for_good_and_no_other(app):
    client, elsewhere = visitor(app, "editor"), visitor(app, "editor")
    copy = client.get_cookie(COOKIE).value
    client.post("/logout")
    client.set_cookie(COOKIE, copy)
    assert not is_signed_in(client)
    assert is_signed_in(elsewhere)


def test_a_session_lasts_two_weeks(app, monkeypatch):
    client, now = visitor(app, "editor"), time.time()
    for days, expected in ((13, True), (15, False)):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        assert is_signed_in(client) is expected


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(app):
    client, elsewhere = visitor(app, "editor"), visitor(app, "editor")
    refused = client.post("/account/password", data={"current_password": "wrong", **NEW_PASSWORD})
    assert "not your current password" in refused.text
    assert is_signed_in(elsewhere)

    client.post("/account/password", data={"current_password": PASSWORD, **NEW_PASSWORD})
    assert (is_signed_in(client), is_signed_in(elsewhere)) == (True, False)
    assert elsewhere.sign_in("editor", NEW_PASSWORD["password"]).status_code == 302


def test_the_first_administrator_needs_the_code_from_the_log(tmp_path, caplog):
    app = create_app({"PHPCLAW_HOME": tmp_path})
    client = visitor(app)
    page = client.get("/settings", follow_redirects=True)
    code = re.search(r"setup code is (\S+)", caplog.text)[1]
    assert page.request.path == "/setup"
    assert code not in page.text

    form = {"username": "owner", **NEW_PASSWORD}
    for wrong in ("", "0000-0000-0000-0000-0000", "é"):
        assert "not the setup code" in client.post("/setup", data={**form, "code": wrong}).text
    client.post("/setup", data={**form, "code": f" {code.upper()} "})
    assert client.get("/users").status_code == 200
    assert visitor(app).post("/setup", data={**form, "username": "second", "code": code}).status_code == 403
