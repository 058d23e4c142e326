"""One HTTP request, answered by the SDK.

Each request has an event loop of its own, on the thread that serves it. Nothing outlives the request, so
forked workers need no set-up and any worker may get a client's next message.
"""

import secrets
from collections.abc import MutableMapping
from typing import Any

import anyio
from flask import Response
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from werkzeug.datastructures import Headers

_SESSION_HEADER = "Mcp-Session-Id"


def answer(server: Server, received: Headers, body: bytes) -> Response:
    headers = {name.lower(): value for name, value in received}
    # Replies are always JSON, and clients of phpClaw were never asked to say that they accept it.
    headers["accept"] = "application/json"
    scope = {
        "type": "http",
        "method": "POST",
        "path": "/mcp",
        "headers": [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()],
    }
    response = anyio.run(_exchange, server, scope, body)
    if headers.get("mcp-protocol-version") not in MODERN_PROTOCOL_VERSIONS:
        # Nothing is kept under this id, but clients of phpClaw expect one.
        response.headers[_SESSION_HEADER] = received.get(_SESSION_HEADER) or secrets.token_hex(16)
    return response


async def _exchange(server: Server, scope: dict[str, Any], body: bytes) -> Response:
    unread = [{"type": "http.request", "body": body}]
    sent: list[MutableMapping[str, Any]] = []

    async def receive() -> dict[str, Any]:
        if not unread:
            await anyio.sleep_forever()
        return unread.pop()

    async def send(message: MutableMapping[str, Any]) -> None:
        sent.append(message)

    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)
    start, *parts = sent
    content = b"".join(part.get("body", b"") for part in parts)
    return Response(content, start["status"], mimetype="application/json")
