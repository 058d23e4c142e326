"""What shows only on a real connection: timing, proxies, clients that leave, and bodies in chunks."""

import http.client
import json
import threading
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
import requests
from playwright.sync_api import expect
from sqlalchemy import select

from phpclaw_admin.store.database import POOL, db
from phpclaw_admin.store.models import Conversation
from tests.support.api_calls import BRIDGE, STREAMS, V1_CHAT, V1_STREAM, WP_SEND, events_in
from tests.support.browser import sign_in_at
from tests.support.console import PASSWORD
from tests.support.model_server import HANG
from tests.support.nginx import PREFIX, Nginx
from tests.support.servers import wait_until
from tests.support.sessions import visitor

PATIENCE = 60


@pytest.fixture(scope="module")
def nginx(live):
    with Nginx(live.url) as server:
        yield server


def question(text):
    """A body that suits every chat route, and the bridge."""
    return {"message": text, "messages": [{"role": "user", "content": text}], "stream": True}


def get(live, url):
    return requests.get(url, headers=live.cast.bearer("admin"), timeout=PATIENCE).json()


@pytest.mark.parametrize("path", [*STREAMS, BRIDGE])
def test_behind_nginx_each_chunk_arrives_before_the_next_is_written(live, nginx, path):
    gates = {word: threading.Event() for word in ("alpha", "bravo", "charlie")}
    live.model.script([step for word, gate in gates.items() for step in (word, gate)])
    options = {"headers": live.cast.bearer("admin"), "stream": True, "timeout": PATIENCE}
    with requests.post(nginx.bare_url + path, json=question("Count"), **options) as response:
        lines = response.iter_lines(chunk_size=None, decode_unicode=True)
        for word, gate in gates.items():
            assert any(word in line for line in lines)
            gate.set()
        assert any(line in ("event: done", "data: [DONE]") for line in lines)


@pytest.mark.parametrize("path", [V1_STREAM, WP_SEND, BRIDGE])
@pytest.mark.parametrize("proxied", [False, True], ids=["direct", "nginx"])
def test_a_client_that_leaves_stops_the_model_and_keeps_the_text(live, nginx, path, proxied):
    title = f"Leaving {path} {proxied}"
    live.model.abandoned.clear()
    live.model.script(["So far", HANG])
    url = urlsplit((nginx.url if proxied else live.url) + path)
    with closing(http.client.HTTPConnection(url.netloc)) as client:
        client.request("POST", url.path, json.dumps(question(title)), live.cast.bearer("admin"))
        wait_until(lambda: stored_text(live) == ["So far"], "the first words")
    assert live.model.abandoned.wait(PATIENCE)
    (latest,) = get(live, f"{live.url}/api/v1/conversations?limit=1")["conversations"]
    wait_until(lambda: not stored_text(live), "the turn to end")
    asked, reply = get(live, f"{live.url}/api/v1/conversations/{latest['id']}")["messages"]
    assert (asked["content"], reply["content"], reply["stopped"]) == (title, "So far", True)


def stored_text(live):
    """What each running turn has written."""
    with live.cast.app.app_context():
        return db.session.scalars(
            select(Conversation.partial_text).where(Conversation.running_turn.is_not(None))
        ).all()


def test_a_silent_stream_sends_keep_alives_and_holds_no_store_connection(api, model_server, monkeypatch):
    monkeypatch.setattr("phpclaw_admin.api.following.KEEP_ALIVE_SECONDS", 0.1)
    gate = threading.Event()
    model_server.script([gate, "At last."])
    with api.cast.app.app_context():
        pool = db.engine.pool
    with api.client.post(V1_STREAM, json=question("Wait"), headers=api.cast.bearer("admin")) as response:
        frames = response.iter_encoded()
        assert next(frames) == next(frames) == b": keep-alive\n\n"
        wait_until(lambda: model_server.requests and pool.checkedout() == 0, "an idle pool")
        gate.set()
        assert [name for name, _ in events_in(b"".join(frames).decode())] == ["chunk", "done"]


def test_an_oversized_body_is_refused_before_it_is_sent(live):
    with closing(http.client.HTTPConnection(urlsplit(live.url).netloc, timeout=PATIENCE)) as client:
        client.request("POST", V1_CHAT, headers={"Content-Length": str(2**32)} | live.cast.bearer("admin"))
        response = client.getresponse()
        assert (response.status, json.load(response)["code"]) == (413, "phpclaw_too_large")


@pytest.mark.parametrize(("size", "status"), [(2**20, 200), (2**20 + 1, 413)])
def test_the_limit_holds_for_a_body_sent_in_chunks(live, size, status):
    body = iter([b'{"message": "Hello"}'.ljust(size)])
    response = requests.post(live.url + V1_CHAT, body, headers=live.cast.bearer("admin"), timeout=PATIENCE)
    assert response.status_code == status


def test_under_a_prefix_the_api_describes_itself_there(live, nginx):
    assert get(live, f"{nginx.url}/api/v1/openapi.json")["servers"] == [{"url": PREFIX}]
    assert get(live, f"{nginx.url}/api/v1/nothing")["code"] == "rest_no_route"


def test_under_a_prefix_the_console_works_and_its_chat_streams(live, nginx, open_page):
    page, gate, asked = open_page(nginx.url), threading.Event(), []
    page.on("request", lambda request: asked.append(request.url))
    sign_in_at(page, nginx.url, "admin", PASSWORD)
    for link in page.eval_on_selector_all("nav a[href]", "links => links.map(link => link.href)"):
        assert page.goto(link).status == 200
    live.model.script(["First half, ", gate, "second half."])
    page.goto(f"{nginx.url}/chat")
    page.fill("textarea[name=message]", "Hello")
    page.press("textarea[name=message]", "Enter")
    expect(page.locator("main")).to_contain_text("First half,")
    gate.set()
    expect(page.locator("main")).to_contain_text("second half.")
    assert [url for url in [*asked, page.url] if not url.startswith(f"{nginx.url}/")] == []


def test_a_request_needs_only_one_of_the_sessions_connections(api, model_server):
    """If it needed two, a burst of requests that each hold one would wait for each other."""
    api.cast.set(response_cache="on", rate_limit_rpm="60")
    model_server.script("Fine.")
    browser = visitor(api.cast.app, "admin")
    with api.cast.app.app_context():
        engine = db.engine
    with ExitStack() as others:
        for _ in range(sum(POOL.values()) - 1):
            others.enter_context(engine.connect())
        reply = api.client.post(V1_CHAT, json=question("Hello"), headers=api.cast.bearer("admin"))
        assert reply.json["text"] == "Fine."
        assert browser.get("/analytics").status_code == 200
