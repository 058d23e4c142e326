import re
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from flask_babel import Babel

from phpclaw_admin.auth import second_factor
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations.backup import create_backup, restore_backup
from phpclaw_admin.operations.keys import rotate_key
from phpclaw_admin.store import users
from tests.support.authenticator import code_of, switch_on
from tests.support.console import PASSWORD
from tests.support.oauth_app import App
from tests.support.sessions import form_values, visitor
from tests.support.stores import add_user

WRONG = "is wrong, or has been used"
#: All that answers without a credential. None of it reads a site or a user's data.
OPEN = re.compile(
    r"/(healthz|login|login/code|login/second-factor|logout|setup|static/.*|api/v1/openapi\.json"
    r"|\.well-known/.*|oauth/(register|token|revoke))"
)


@pytest.fixture(autouse=True)
def wait(monkeypatch):
    """The clock stands still until `wait(seconds)`, and passwords are quick to check."""
    monkeypatch.setattr(users, "check_password_hash", lambda digest, password: password == PASSWORD)
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return lambda seconds: now.append(now.pop() + seconds)


def is_signed_in(client):
    return client.get("/account").status_code == 200


def after_password(app, username="admin", password=PASSWORD):
    client = visitor(app)
    client.step = client.sign_in(username, password).location
    return client.fetch_token(client.step)


def with_code(app, code, username="admin"):
    client = after_password(app, username)
    client.reply = client.post("/login/code", data={"code": code})
    return client


def key_on(page):
    return re.search(r'id="secret-key">([^<]+)', page.text)[1]


def codes_after(client, reply):
    page = client.get(reply.location)
    return re.search(r'id="recovery-codes"[^>]*><code>([^<]+)', page.text)[1].split()


def require_of_all(app):
    visitor(app, "admin").post("/users/roles/second-factor")


def test_the_tests_authenticator_gives_the_rfcs_codes(monkeypatch):
    for moment, code in ((59, "287082"), (1111111109, "081804"), (2000000000, "279037")):
        monkeypatch.setattr(time, "time", lambda moment=moment: moment)
        assert code_of() == code


@pytest.mark.parametrize("state", ["on", "required"])
@pytest.mark.parametrize("way", ["form", "earlier session", "basic"])
def test_the_password_alone_reaches_no_route(cast, state, way):
    app, client = cast.app, visitor(cast.app, "admin" if way == "earlier session" else None)
    cast.configure(ai_client_bridge=True)
    switch_on(app, "admin") if state == "on" else require_of_all(app)
    if way == "form":
        client = after_password(app)
    elif way == "basic":
        client.environ_base["HTTP_AUTHORIZATION"] = (
            f"Basic {b64encode(f'admin:{PASSWORD}'.encode()).decode()}"
        )
    consent, addresses, reached = App(app).consent_page(), count(), {}
    rules = [rule for rule in app.url_map.iter_rules() if not OPEN.fullmatch(rule.rule)]
    for rule in rules:
        path = re.sub(r"<any\(['\"]?([\w-]+)[^>]*>", r"\1", rule.rule).replace("<site>", "demo-blog")
        path = consent if path == "/oauth/authorize" else re.sub(r"<[^>]+>", "1", path)
        for method in rule.methods - {"OPTIONS"}:
            # An address each keeps the lockout from answering in a route's place.
            client.environ_base["REMOTE_ADDR"] = "127.1.{}.{}".format(*divmod(next(addresses), 250))
            question = {"message": "Hello", "messages": [{"role": "user", "content": "Hello"}]}
            reply = client.open(path, method=method, json=question)
            if reply.status_code != 401 and not re.fullmatch(r"/login(\?.*)?", reply.location or ""):
                reached[method, path] = reply.status
    assert (len(rules) > 90, reached) == (True, {})
    if way == "form":
        # It was not that the half-finished session had died on the way.
        assert client.get(client.step).status_code == 200


def test_neither_second_step_stands_in_for_the_other(app):
    switch_on(app, "admin")
    require_of_all(app)
    has_one, has_none = after_password(app), after_password(app, "editor")
    assert (has_one.step, has_none.step) == ("/login/code", "/login/second-factor")
    for client, other in ((has_one, has_none), (has_none, has_one)):
        assert client.post(other.step, data={"code": code_of(), "new_code": code_of()}).location == "/login"
        assert not is_signed_in(client)


def test_switching_on_needs_the_password_and_a_code_and_ends_other_sessions(cast):
    app, token = cast.app, cast.bearer("editor")
    here, elsewhere, page = visitor(app, "editor"), visitor(app, "editor"), "/account/second-factor/new"
    key = key_on(here.get(page))
    assert key_on(here.get(page)) == key != key_on(elsewhere.get(page))
    with here.session_transaction() as cookie:
        assert key.replace(" ", "") not in str(cookie)
    form = {"current_password": PASSWORD, "new_code": code_of(key), "revoke_tokens": "1"}
    assert "not your current password" in here.post(page, data=form | {"current_password": "x"}).text
    assert "not the code for this key" in here.post(page, data=form | {"new_code": code_of(key, 5)}).text
    assert is_signed_in(elsewhere)
    codes = codes_after(here, here.post(page, data=form))
    assert (len(set(codes)), is_signed_in(here), is_signed_in(elsewhere)) == (10, True, False)
    assert app.test_client().get("/api/v1/sites", headers=token).status_code == 401
    assert WRONG in with_code(app, code_of(key), "editor").reply.text
    assert is_signed_in(with_code(app, code_of(key, 1), "editor"))
    stored = b"".join(path.read_bytes() for path in cast.home.iterdir() if path.is_file())
    assert not any(re.sub("[ -]", "", text).encode() in stored for text in (key, *codes))


def test_a_code_is_good_for_a_moment_and_once(app, wait):
    switch_on(app, "admin")
    assert [is_signed_in(with_code(app, code_of(steps=steps))) for steps in (-2, 2, -1)] == [
        False,
        False,
        True,
    ]
    typed = " {}{}{} {}{}{} ".format(*code_of()).translate(
        str.maketrans("0123456789", "０１２３４５６７８９")
    )
    assert is_signed_in(with_code(app, typed))
    used = code_of()
    wait(30)
    assert WRONG in with_code(app, used).reply.text
    assert is_signed_in(with_code(app, code_of()))


def test_a_recovery_code_works_once_and_for_its_owner(app):
    codes = switch_on(app, "admin")
    switch_on(app, "editor")
    assert not is_signed_in(with_code(app, codes[0], "editor"))
    client = with_code(app, codes[0].upper().replace("-", " ").replace("0", "O") + "\n")
    assert "Recovery codes left: 9" in client.get("/").text
    assert WRONG in with_code(app, codes[0]).reply.text


def test_codes_and_passwords_share_one_lockout(app, wait):
    switch_on(app, "admin")
    client = after_password(app)
    for _ in range(5):
        assert WRONG in with_code(app, code_of(steps=9)).reply.text
    assert client.post("/login/code", data={"code": code_of()}).status_code == 429
    assert visitor(app).sign_in("admin", PASSWORD).status_code == 429
    wait(61)
    assert client.post("/login/code", data={"code": code_of()}).location == "/"


def test_patient_guessing_ends_with_only_recovery_codes_working(app, wait):
    codes, client = switch_on(app, "admin"), after_password(app)
    for _ in range(30):
        wait(20)
        assert WRONG in client.post("/login/code", data={"code": "000000"}).text
    wait(86_400)
    assert "only a recovery code works now" in with_code(app, code_of()).reply.text
    assert is_signed_in(with_code(app, codes[0]))
    assert is_signed_in(with_code(app, code_of()))


@pytest.mark.parametrize("since", ["a long time", "a password reset", "being disabled"])
def test_the_password_no_longer_counts_after(app, wait, since):
    switch_on(app, "editor")
    client = after_password(app, "editor")
    with app.app_context():
        editor = users.get_user("editor")
        assert editor.last_login_at is None
        if since == "a long time":
            wait(16 * 60)
        elif since == "a password reset":
            users.set_password(editor, PASSWORD)
        else:
            users.set_disabled(editor, True)
    assert "Sign in again" in client.post("/login/code", data={"code": code_of()}, follow_redirects=True).text
    assert not is_signed_in(client)


def test_only_a_reset_of_the_factor_removes_it(app):
    switch_on(app, "editor")
    switch_on(app, "admin")
    admin, editor = visitor(app, "admin"), visitor(app, "editor")
    assert admin.post("/users/1/second-factor/reset").status_code == 400
    admin.post("/users/3/password", data={"password": PASSWORD, "password_again": PASSWORD})
    assert after_password(app, "editor").step == "/login/code"
    editor = with_code(app, code_of(), "editor")
    admin.post("/users/3/second-factor/reset")
    assert not is_signed_in(editor)
    assert visitor(app).sign_in("editor", PASSWORD).location == "/"


def test_changing_it_needs_the_password_and_a_code(app, wait):
    old, page = switch_on(app, "editor"), "/account/second-factor"
    editor, proof = visitor(app, "editor"), {"current_password": PASSWORD}
    key = key_on(editor.get(f"{page}/new"))
    for path, form in ((page, {"change": "off"}), (page, {}), (f"{page}/new", {"new_code": code_of(key)})):
        wait(20)
        assert (
            WRONG
            in editor.post(
                path, data=form | proof | ({"new_code": code_of(key)} if "new" in path else {})
            ).text
        )
    assert "not your current password" in editor.post(page, data={"change": "off", "code": code_of()}).text
    wait(60)
    new = codes_after(editor, editor.post(page, data=proof | {"code": code_of()}))
    assert not is_signed_in(with_code(app, old[1], "editor"))
    wait(601)
    assert editor.get(f"{page}/codes").location == "/account"
    codes_after(editor, editor.post(f"{page}/new", data=proof | {"code": new[0], "new_code": code_of(key)}))
    wait(60)
    assert not is_signed_in(with_code(app, code_of(), "editor"))
    editor.fetch_token().post(page, data=proof | {"change": "off", "code": code_of(key)})
    assert visitor(app).sign_in("editor", PASSWORD).location == "/"


def test_a_role_can_require_it(cast):
    app, admin, token = cast.app, visitor(cast.app, "admin"), cast.bearer("editor")
    editor, manager = visitor(app, "editor"), visitor(app, "manager")
    role = {"name": "editor", "capabilities": "phpclaw_use_chat", "all_groups": "1", "second_factor": "1"}
    admin.post("/users/roles/3", data=role)
    assert (is_signed_in(editor), is_signed_in(manager)) == (False, True)
    assert app.test_client().get("/api/v1/sites", headers=token).status_code == 200

    first, second = after_password(app, "editor"), after_password(app, "editor")
    key, late = key_on(first.get(first.step)), key_on(second.get(second.step))
    done = first.post(f"{first.step}?next=/chat", data={"new_code": code_of(key)})
    assert (len(codes_after(first, done)), is_signed_in(first)) == (10, True)
    assert first.fetch_token().post(done.location).location == "/chat"
    assert first.get(done.location).location == "/chat"
    assert second.post(second.step, data={"new_code": code_of(late)}).location == "/login"
    assert not is_signed_in(editor)

    off = {"change": "off", "current_password": PASSWORD, "code": code_of(key, 1)}
    first.fetch_token().post("/account/second-factor", data=off)
    assert after_password(app, "editor").step == "/login/code"


def test_a_new_role_requires_it_when_all_others_do(app):
    switch_on(app, "admin")
    admin = visitor(app, "admin")
    assert "second_factor" not in form_values(admin.get("/users/roles/new").text)
    require_of_all(app)
    assert "second_factor" in form_values(admin.get("/users/roles/new").text)


def is_accepted(app, code):
    with app.test_request_context():
        try:
            second_factor.spend_code(users.get_user("ada"), code)
        except InvalidError:
            return False
    return True


def test_each_code_counts_once_across_workers_and_outlives_a_new_key_and_a_move(
    any_store, new_store, tmp_path, wait
):
    with any_store.opened() as first, any_store.opened() as second:
        add_user("ada")
        for worker in (first, second):
            Babel(worker.app)
        codes = switch_on(first.app, "ada")
        for code in (code_of(), codes[0]):
            with ThreadPoolExecutor(4) as threads:
                assert sum(threads.map(is_accepted, [first.app, second.app] * 2, [code] * 4)) == 1
            wait(61)
    with any_store.chosen() as home:
        assert rotate_key(home) == 1
        home.write_keys(home.read_keys()[:1])
        create_backup(home, tmp_path / "backup.zip")
    moved = new_store()
    with moved.chosen() as home:
        restore_backup(home, tmp_path / "backup.zip")
    with moved.opened() as cast:
        Babel(cast.app)
        assert [is_accepted(cast.app, code) for code in (code_of(), codes[0], codes[1])] == [
            True,
            False,
            True,
        ]
