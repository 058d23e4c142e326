"""Bodies, routes and outages: each gets a JSON error that names the cause."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import text

from phpclaw_admin.store.database import db
from tests.support.api_calls import (
    BRIDGE,
    JOOMLA_CHAT,
    JOOMLA_STREAM,
    REPLIES,
    V1_CHAT,
    V1_STREAM,
    WP_SEND,
    WP_STREAM,
)
from tests.support.servers import free_port

TOOL = "/api/v1/tools/wp_query"
POSTS = (*REPLIES, V1_STREAM, WP_STREAM, TOOL, BRIDGE)
BAD_JSON = {
    "line 1, column 13": b'{"message": ',
    "must be a JSON object": b'"hello"',
    "not UTF-8": b'{"message": "caf\xe9"}',
    "levels deep": b'{"message": ' + b"[" * 33 + b"]" * 33 + b"}",
    "is nested": b'{"message": ' + b"[" * 400_000 + b"]" * 400_000 + b"}",
    "out of range": b'{"message": "hi", "n": NaN}',
    "a number that": b'{"message": "hi", "n": ' + b"9" * 500_000 + b"}",
    "surrogate": b'{"message": "cut \\ud83c"}',
}


def message_of(response):
    """It must be in the form that this path's clients expect."""
    path = response.request.path
    if "index.php" in path:
        assert response.json["success"] is False
        return response.json["data"]["message"]
    if BRIDGE in path:
        return response.json["error"]["message"]
    assert response.json["data"]["status"] == response.status_code
    return response.json["message"]


@pytest.fixture
def api(api):
    api.cast.configure(ai_client_bridge=True)
    return api


@pytest.mark.parametrize("cause", BAD_JSON)
def test_a_bad_body_is_refused_with_its_cause(api, model_server, cause):
    for path in POSTS:
        response = api.call("POST", path, data=BAD_JSON[cause], content_type="application/json")
        assert response.status_code == 400
        assert cause in message_of(response)
    assert not model_server.requests


@pytest.mark.parametrize("kind", ["application/json", "application/x-www-form-urlencoded"])
def test_an_oversized_body_is_refused(api, kind):
    for path in (*POSTS, JOOMLA_STREAM):
        response = api.call("POST", path, data=b" " * (2**20 + 1), content_type=kind)
        assert response.status_code == 413
        assert "1 MiB" in message_of(response)


def test_no_bytes_are_a_server_error(api):
    kinds = ["application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=x"]

    @given(st.sampled_from(POSTS), st.sampled_from(kinds), st.binary())
    def check(path, kind, body):
        assert api.call("POST", path, data=body, content_type=kind).status_code < 500

    check()


@pytest.mark.parametrize("prefix", ["", "/s/demo-blog"])
def test_a_wrong_route_or_method_is_answered_in_json(api, prefix):
    for path in (WP_SEND, JOOMLA_CHAT, BRIDGE, *([] if prefix else [V1_CHAT, TOOL])):
        missing, wrong_method = api.call("POST", f"{prefix}{path}/x"), api.get(prefix + path)
        assert (missing.status_code, wrong_method.status_code) == (404, 405)
        assert "POST" in wrong_method.headers["Allow"]
        assert message_of(missing) != message_of(wrong_method)


def test_other_paths_keep_their_html_errors(api):
    assert api.get("/apiary").mimetype == "text/html"


def test_a_store_that_fails_is_a_503_without_its_details(api):
    api.cast.token("admin")
    with api.cast.app.app_context():
        db.session.execute(text("DROP TABLE api_tokens"))
        db.session.commit()
    for path in (*POSTS, JOOMLA_STREAM):
        response = api.ask(path)
        assert response.status_code == 503
        assert "storage" in message_of(response) and "api_tokens" not in response.text


def test_with_redis_down_a_wrong_credential_is_still_refused(api):
    api.cast.app.extensions["phpclaw"].redis_url = f"redis://127.0.0.1:{free_port()}"
    response = api.call("GET", "/api/v1/sites", None, {"Authorization": "Bearer pca_wrong"})
    assert (response.status_code, response.json["code"]) == (503, "phpclaw_unavailable")
