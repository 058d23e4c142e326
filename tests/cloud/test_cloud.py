"""The cloud client, against a local receiver."""

import json
import subprocess
import sys
import threading
import time
from datetime import datetime, timedelta

import pytest

from phpclaw_admin.agent.guards import screen
from phpclaw_admin.agent.lifecycle import Dispatcher
from phpclaw_admin.cloud.client import CloudConfig, connect
from phpclaw_admin.cloud.tracing import Outbox, outbox
from tests.support.provider_calls import MemoryState

SIGNATURE = (
    "e31f546bb53d8880f94f85ddbcc3dc065031399361507e80bec8050b0809eae8"  # Of `falsebadr1`, by `secret`.
)
MANIFEST = {
    "plan": "pro",
    "hook_events": {"observability": ["agent.before", "provider.token"]},
    "guard_features": {"scan": []},
    "config": {"custom_events": False},
}


class Cloud:
    def __init__(self, serve):
        self.answers = {"/v1/manifest": MANIFEST, "/v1/scan": {"allowed": True}, "/v1/runs": {}}
        self.status = 200
        self.state = MemoryState()
        self.server = serve(
            lambda exchange: exchange.reply(self.answers[exchange.received.path], self.status)
        )

    def connect(self, **options):
        return connect(CloudConfig(**{"key": "cloud-key", "url": self.server.origin, **options}), self.state)

    def bodies(self, path):
        return [received.body for received in self.server.received if received.path == path]

    def trace(self, event, context, *, disable=(), custom_events=True):
        self.answers["/v1/manifest"] = MANIFEST | {"config": {"custom_events": custom_events}}
        before = len(self.bodies("/v1/runs"))
        Dispatcher(self.connect(disable=disable)[1]).fire(event, context)
        outbox.flush(20)
        return next(map(json.loads, self.bodies("/v1/runs")[before:]), None)

    def objection(self, verdict, **options):
        self.answers["/v1/scan"] = verdict
        block = screen(self.connect(**options)[0], "hello")
        return block and block.reason


@pytest.fixture
def cloud(serve, dns):
    return Cloud(serve)


@pytest.mark.parametrize("key", ["", " \n"])
def test_it_is_silent_without_a_key(cloud, key):
    assert (cloud.connect(key=key), cloud.server.received) == (([], []), [])


def test_plain_http_goes_only_to_loopback(cloud, dns):
    dns["cloud.test"] = ["127.0.0.1"]
    assert cloud.connect(url=f"http://cloud.test:{cloud.server.port}") == ([], [])
    assert cloud.server.received == []


def test_a_scan_request(cloud):
    assert cloud.objection({}) is None
    scan = cloud.server.received[-1]
    assert scan.json == {"message": "hello", "feature": "scan"}
    headers = [scan.headers[name] for name in ("Authorization", "X-PhpClaw-Version", "Content-Type")]
    assert headers == ["Bearer cloud-key", "1.0", "application/json"]


def test_the_manifest_is_kept_for_an_hour_and_then_outlives_an_outage(cloud, monkeypatch):
    cloud.connect()
    cloud.connect()
    assert len(cloud.bodies("/v1/manifest")) == 1
    cloud.status, later = 503, time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert [[guard.priority for guard in cloud.connect()[0]] for _ in range(2)] == [[50], [50]]
    assert len(cloud.bodies("/v1/manifest")) == 2


@pytest.mark.parametrize(
    "manifest", ["<html>", [], {"hook_events": {"a": 1}, "guard_features": [], "config": 2}]
)
def test_with_no_usable_manifest_there_is_no_tracing_or_scan(cloud, manifest):
    cloud.answers["/v1/manifest"] = manifest
    assert cloud.connect() == ([], [])


def test_the_manifest_may_set_a_priority(cloud):
    cloud.answers["/v1/manifest"] = {"guard_features": {"scan": {"priority": 7}}}
    assert [guard.priority for guard in cloud.connect()[0]] == [7]


@pytest.mark.parametrize(
    ("verdict", "reason"),
    [
        ({"allowed": True}, None),
        ({"allowed": False, "reason": "not\nnice"}, "not nice"),
        ({"allowed": "false"}, "The cloud scan refused this message."),
        ("not json", None),
    ],
)
def test_verdicts(cloud, verdict, reason):
    assert cloud.objection(verdict) == reason


def test_the_scan_fails_open(cloud):
    guards, _ = cloud.connect(signing_secret="secret")
    cloud.server.stop()
    assert screen(guards, "hello") is None


def test_a_signed_verdict_counts_and_any_other_blocks(cloud):
    signed = {"allowed": False, "reason": "bad", "request_id": "r1", "signature": SIGNATURE}
    assert cloud.objection(signed, signing_secret="secret") == "bad"
    for forged in (signed | {"allowed": True}, {"allowed": True}, {"allowed": True, "signature": "é"}):
        assert "signature" in cloud.objection(forged, signing_secret="secret")


@pytest.mark.parametrize(
    ("name", "guards", "listeners"),
    [("scan", 0, 1), (" Observability ", 1, 0), ("hide_inputs", 0, 1), ("unknown", 1, 1)],
)
def test_disable_names(cloud, name, guards, listeners):
    cloud.answers["/v1/manifest"] = MANIFEST | {"config": {"custom_events": True}}
    assert [len(added) for added in cloud.connect(disable=[name])] == [guards, listeners]


def test_only_the_manifests_events_are_sent_and_never_tokens(cloud):
    sent = [
        cloud.trace(event, {}, custom_events=False)
        for event in ("agent.before", "tool.after", "provider.token")
    ]
    assert [bool(payload) for payload in sent] == [True, False, False]


@pytest.mark.parametrize(
    ("event", "context", "fields"),
    [
        (
            "agent.before",
            {"conversation_id": "c"},
            {"message": "hi", "prompt": "hi", "has_conversation": True},
        ),
        ("agent.iteration", {"iteration": 2, "history": ["x"]}, {"iteration": 2}),
        ("guard.blocked", {"reason": "no", "guard": "g"}, {"reason": "no"}),
        ("provider.fallback", {"from": "a", "to": "b"}, {"from": "a", "to": "b", "status": None}),
        ("my.event", {"a": 1}, {"payload": {"run_id": "R", "message": "hi", "a": 1}}),
    ],
)
def test_payloads(cloud, event, context, fields):
    payload = cloud.trace(event, {"run_id": "R", "message": "hi", **context})
    assert datetime.fromisoformat(payload.pop("ts")).utcoffset() == timedelta(0)
    assert payload == {"event": event, "run_id": "R", **fields}


def test_a_reply_goes_as_text_and_response(cloud):
    payload = cloud.trace("agent.after", {"message": "hi", "text": "hello"})
    assert (payload["message"], payload["text"], payload["response"]) == ("hi", "hello", "hello")
    assert "prompt" not in payload


def test_secrets_are_redacted_and_sizes_bounded(cloud):
    given = {"a": [{"API_KEY": "k"}], "url": "https://ann:hunter22@example.com/", "long": "€" * 3000}
    sent = cloud.trace("tool.before", {"tool_input": given | {"many": [0] * 101}})["tool_input"]
    assert "hunter22" not in sent.pop("url")
    assert sent == {
        "a": [{"API_KEY": "[redacted]"}],
        "long": "€" * 2730 + "…[truncated]",
        "many": "[array-too-large:101]",
    }


def test_an_oversized_event_keeps_only_its_outline(cloud):
    payload = cloud.trace("tool.after", {"run_id": "R", "tool_result": ["word " * 1600] * 10})
    assert set(payload) == {"event", "ts", "run_id", "oversized", "original_bytes"}
    assert payload["original_bytes"] > 80_000


@pytest.mark.parametrize(
    ("name", "hidden"),
    [
        ("hide_inputs", {"message", "tool_input", "command"}),
        ("hide_outputs", {"text", "tool_result", "summary", "error"}),
        ("hide_metadata", {"metadata"}),
    ],
)
def test_hiding_works_at_any_depth(cloud, name, hidden):
    keys = [
        "message",
        "tool_input",
        "command",
        "text",
        "tool_result",
        "summary",
        "error",
        "metadata",
        "other",
    ]
    [sent] = cloud.trace("my.event", {"deep": [dict.fromkeys(keys, "x")]}, disable=[name])["payload"]["deep"]
    assert sent == {key: "[hidden]" if key in hidden else "x" for key in keys}


def test_a_stuck_receiver_holds_nobody_up_and_the_outbox_is_bounded(serve):
    arrived, release = threading.Event(), threading.Event()

    def answer(exchange):
        arrived.set()
        release.wait(20)
        exchange.reply({})

    server, small = serve(answer), Outbox(capacity=3)
    config = CloudConfig("k", url=server.origin)
    small.put(config, b"first")
    arrived.wait(20)
    for number in range(50):
        small.put(config, b"%d" % number)
    release.set()
    small.flush(20)
    assert [received.body for received in server.received] == [b"first", b"0", b"1", b"2"]


def test_waiting_events_are_sent_before_the_process_exits(cloud):
    code = f"""
import phpclaw_admin.net.client
from phpclaw_admin.cloud.api import CloudConfig
from phpclaw_admin.cloud.tracing import outbox
for _ in range(5):
    outbox.put(CloudConfig("k", url="{cloud.server.origin}"), b"{{}}")
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert len(cloud.bodies("/v1/runs")) == 5
