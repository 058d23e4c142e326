"""The API's paths, and readers for what it answers."""

import json

V1_CHAT, V1_STREAM = "/api/v1/chat", "/api/v1/chat/stream"
WP_SEND, WP_STREAM = "/wp-json/phpclaw/send", "/wp-json/phpclaw/chat/stream"
JOOMLA_CHAT, JOOMLA_STREAM = "/api/index.php/v1/phpclaw/chat", "/api/index.php/v1/phpclaw/chat/stream"
BRIDGE = "/v1/chat/completions"
REPLIES, STREAMS = (V1_CHAT, WP_SEND, JOOMLA_CHAT), (V1_STREAM, WP_STREAM, JOOMLA_STREAM)
REPLY_FIELDS = {"text", "provider", "model", "tokens", "iterations", "conversation_id"}


def events_in(text):
    """Each frame as (name, data). A frame that is not exactly as phpClaw writes it fails the test."""
    *frames, rest = text.split("\n\n")
    assert rest == ""
    events = []
    for frame in (frame for frame in frames if frame != ": keep-alive"):
        name, data = frame.split("\n")
        assert name.startswith("event: ") and data.startswith("data: ")
        events.append((name.removeprefix("event: "), json.loads(data.removeprefix("data: "))))
    return events


class Api:
    """Calls the app in this process, as one of the cast."""

    def __init__(self, cast):
        self.cast, self.client = cast, cast.app.test_client()

    def call(self, method, path, user="admin", headers=None, **options):
        headers = (self.cast.bearer(user) if user else {}) | (headers or {})
        return self.client.open(path, method=method, headers=headers, buffered=True, **options)

    def get(self, path, user="admin", **query):
        return self.call("GET", path, user, query_string=query)

    def ask(self, path=V1_CHAT, user="admin", **body):
        return self.call("POST", path, user, json={"message": "What is new?"} | body)

    def tool(self, name, site=None, user="admin", **arguments):
        return self.call("POST", f"/api/v1/tools/{name}", user, json=arguments, query_string={"site": site})

    def start_conversation(self, user="admin", **body):
        return self.ask(user=user, **body).json["conversation_id"]
