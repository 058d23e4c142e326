"""Each outage gives a clear error, loses no accepted message, and ends with no restart of the server."""

import os
import resource
import signal
import threading
from contextlib import contextmanager

import pytest
import requests

from phpclaw_admin.core.console import create_core_app
from phpclaw_admin.store.leases import INTERRUPTED
from tests.support.clients import ApiClient
from tests.support.console import Cast
from tests.support.model_server import HANG, Call
from tests.support.processes import Terminal
from tests.support.servers import wait_until
from tests.support.sites import load_site


@contextmanager
def stopped(server):
    server.stop()
    try:
        yield
    finally:
        server.start()


def test_a_worker_killed_mid_reply(fleet):
    api, other = fleet.apis
    fleet.model.script(["Half a reply", HANG])
    events = api.stream("still here?")
    assert next(events) == ("chunk", {"text": "Half a reply"})
    conversation = other.latest_conversation()
    saved = f"SELECT partial_text FROM conversations WHERE id = '{conversation}'"
    wait_until(lambda: fleet.postgresql.sql(saved, fleet.database), "the text to be saved")

    os.kill(*fleet.servers[0].workers(), signal.SIGKILL)

    with pytest.raises(requests.RequestException):
        list(events)
    assert api.chat("again", conversation_id=conversation).json()["text"] == "OK"
    assert other.said_in(conversation) == [
        ("user", "still here?"),
        ("assistant", "Half a reply"),
        ("error", INTERRUPTED),
        ("user", "again"),
        ("assistant", "OK"),
    ]


def test_the_store_restarting_mid_reply(fleet):
    api, gate = fleet.apis[0], threading.Event()
    fleet.model.script(["Before, ", gate, "and after."])
    events = api.stream("a long one")
    next(events)

    with stopped(fleet.postgresql):
        refused, page = api.chat("meanwhile"), requests.get(f"{api.url}/login")
        gate.set()
        assert next(events) == ("chunk", {"text": "and after."})

    assert (refused.status_code, page.status_code) == (503, 503)
    assert "not available" in refused.json()["message"]
    assert "database is not available" in page.text
    name, done = next(events)
    assert name == "done"
    assert api.said_in(done["conversation_id"]) == [
        ("user", "a long one"),
        ("assistant", "Before, and after."),
    ]
    assert [api.chat("hello").status_code for api in fleet.apis] == [200, 200]


def test_redis_restarting(fleet, setting):
    api = fleet.apis[0]
    setting(rate_limit_rpm=600)

    with stopped(fleet.redis):
        failed = api.chat("while it is down")

    assert "Redis is not available" in failed.json()["message"]
    assert api.said_in(api.latest_conversation())[0] == ("user", "while it is down")
    assert [api.chat("hello").status_code for api in fleet.apis] == [200, 200]


def test_a_sites_database_restarting(fleet, mariadb, tmp_path):
    api = fleet.apis[0]
    fleet.cast.add_site(load_site("made-hpos", mariadb, tmp_path).spec)

    def last_result():
        fleet.model.script(Call("wp_comments"), "Done.")
        return api.chat("comments?", site="made-hpos").json()["tool_calls"][0]["tool_result"]

    before = last_result()
    with stopped(mariadb):
        failed = api.request("POST", "/tools/wp_comments?site=made-hpos", json={})
        api.chat("while it is down", site="made-hpos")

    assert (failed.status_code, failed.json()["error"]["code"]) == (503, "SITE_UNAVAILABLE")
    assert api.said_in(api.latest_conversation())[0] == ("user", "while it is down")
    assert last_result() == before


def test_a_disk_that_takes_no_more(cast_home, model_server):
    """A limit on the worker's file size stands in for a full disk, which only root could arrange."""
    cast, gate = Cast(create_core_app({"PHPCLAW_HOME": cast_home})), threading.Event()
    cast.set(**model_server.settings)
    model_server.script(["Before, ", gate, "and after."])
    with Terminal(cast_home).serve("--workers", "1") as server:
        api = ApiClient(server.url, cast.token("admin"))
        cast.close()
        events = api.stream("accepted")
        next(events)

        resource.prlimit(*server.workers(), resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        gate.set()
        name, error = list(events)[-1]
        refused = api.chat("not accepted")
        resource.prlimit(*server.workers(), resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

        assert (name, refused.status_code) == ("error", 503)
        assert "disk" in error["message"]
        conversation = api.latest_conversation()
        assert api.chat("again", conversation_id=conversation).json()["text"] == "OK"
        assert [text for role, text in api.said_in(conversation) if role == "user"] == ["accepted", "again"]
