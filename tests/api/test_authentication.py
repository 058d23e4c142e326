"""The console's own credentials: tokens, cookies, `rest_capability`, and the limit on failures."""

import pytest

from phpclaw_admin.auth.credentials import FAILURES_PER_ACCOUNT
from phpclaw_admin.store.tokens import find_token, revoke_token
from phpclaw_admin.store.users import get_user, set_disabled
from tests.support.api_calls import REPLIES, STREAMS, WP_SEND
from tests.support.console import CAST, PASSWORD
from tests.support.sessions import visitor

SITES = "/api/v1/sites"


def status(api, header=None, **options):
    return api.call("GET", SITES, None, {"Authorization": header} if header else {}, **options).status_code


def test_a_token_is_sent_as_bearer_or_with_its_own_users_name(api):
    token = api.cast.token("editor")
    assert status(api, f"Bearer {token}") == status(api, f"bearer   {token} ") == 200
    assert status(api, auth=("editor", token)) == status(api, auth=("Editor", token)) == 200
    for login in [("admin", token), ("", token), ("editor", PASSWORD), ("editor", "")]:
        assert status(api, auth=login) == 401


@pytest.mark.parametrize(
    "header", [None, "Bearer", "Bearer pca_wrong", "Bearer é=", "Basic !", "Basic /w==", "Digest x"]
)
def test_anything_else_is_a_401_on_every_chat_route(api, header):
    for path in (*REPLIES, *STREAMS):
        response = api.call("POST", path, None, {"Authorization": header} if header else {})
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert response.is_json


def test_a_revoked_token_and_a_disabled_user_are_refused_at_once(api):
    assert api.get(SITES, "editor").status_code == api.get(SITES, "manager").status_code == 200
    with api.cast.app.app_context():
        revoke_token(find_token(api.cast.token("editor")))
        set_disabled(get_user("manager"), True)
    assert api.get(SITES, "editor").status_code == api.get(SITES, "manager").status_code == 401


def test_a_session_needs_its_own_csrf_token_to_do_anything_but_read(api):
    browser, other = visitor(api.cast.app, "editor"), visitor(api.cast.app, "editor")
    question = {"message": "Hello"}
    conversation_id = browser.post(WP_SEND, json=question).json["conversation_id"]
    for token in ("", other.environ_base["HTTP_X_CSRFTOKEN"]):
        browser.environ_base["HTTP_X_CSRFTOKEN"] = token
        for path in (*REPLIES, *STREAMS, "/api/v1/tools/wp_query"):
            assert browser.post(path, data=question).status_code == 403
        assert browser.delete(f"/api/v1/conversations/{conversation_id}").status_code == 403
    assert browser.get(f"/api/v1/conversations/{conversation_id}").status_code == 200


def test_a_cookie_neither_rescues_a_wrong_token_nor_outranks_its_role(api):
    assert visitor(api.cast.app, "admin").get(SITES, headers={"Authorization": "Bearer x"}).status_code == 401
    assert visitor(api.cast.app, "subscriber").get(SITES).status_code == 403


@pytest.mark.parametrize(
    ("capability", "admitted"),
    [
        ("phpclaw_use_chat", {"admin", "manager", "editor", "contributor"}),
        ("edit_others_posts", {"admin", "manager", "editor"}),
        ("phpclaw_read_personal_data", {"admin", "manager"}),
        *((name, {"admin"}) for name in ("manage_options", "read", "exist", "level_0", "", "unheard_of")),
    ],
)
def test_rest_capability_decides_who_may_call(api, capability, admitted):
    api.cast.configure(rest_capability=capability)
    statuses = {user: api.get(SITES, user).status_code for user in CAST}
    assert statuses == {user: 200 if user in admitted else 403 for user in CAST}


def test_repeated_failures_lock_out_that_address_but_never_a_right_token(api):
    statuses = [status(api, "Bearer pca_wrong") for _ in range(2 * FAILURES_PER_ACCOUNT)]
    assert statuses[:FAILURES_PER_ACCOUNT] == [401] * FAILURES_PER_ACCOUNT and statuses[-1] == 429
    assert api.call("GET", SITES, None, {"Authorization": "Bearer pca_x"}).headers["Retry-After"] == "60"
    assert api.get(SITES).status_code == 200
    assert status(api, "Bearer pca_wrong", environ_base={"REMOTE_ADDR": "192.0.2.7"}) == 401


def test_changing_the_name_and_the_ipv6_address_does_not_escape_the_limit(api, monkeypatch):
    monkeypatch.setattr("phpclaw_admin.auth.credentials.FAILURES_PER_ADDRESS", 3)
    statuses = [
        status(api, auth=(f"user{n}", "pca_x"), environ_base={"REMOTE_ADDR": f"2001:db8::{n}"})
        for n in range(6)
    ]
    assert (statuses[0], statuses[-1]) == (401, 429)
