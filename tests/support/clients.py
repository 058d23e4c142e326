"""A running server's API, and its pages without a browser."""

import json
import re

import requests


class ApiClient:
    def __init__(self, url, token):
        self.url, self.headers = url, {"Authorization": f"Bearer {token}"}

    def request(self, method, path, **options):
        return requests.request(
            method, f"{self.url}/api/v1{path}", headers=self.headers, timeout=120, **options
        )

    def chat(self, message, **fields):
        return self.request("POST", "/chat", json={"message": message, **fields})

    def stream(self, message, **fields):
        """Yields each event's name and data."""
        with self.request("POST", "/chat/stream", json={"message": message, **fields}, stream=True) as reply:
            for line in reply.iter_lines(chunk_size=None):
                field, _, value = line.decode().partition(": ")
                if field == "event":
                    name = value
                elif field == "data":
                    yield name, json.loads(value)

    def latest_conversation(self):
        return self.request("GET", "/conversations").json()["conversations"][0]["id"]

    def said_in(self, conversation_id):
        messages = self.request("GET", f"/conversations/{conversation_id}").json()["messages"]
        return [(message["role"], message["content"]) for message in messages]


def csrf_token(page):
    return re.search(r'name="csrf_token"[^>]*value="([^"]+)"', page)[1]


def signed_in(url, username, password):
    session = requests.Session()
    form = {
        "username": username,
        "password": password,
        "csrf_token": csrf_token(session.get(f"{url}/login").text),
    }
    assert "/login" not in session.post(f"{url}/login", data=form).url
    return session
