"""The official MCP client, made synchronous, and plain JSON-RPC as phpClaw's clients send it."""

import json
from contextlib import asynccontextmanager, contextmanager
from functools import partial

import requests
from anyio.from_thread import start_blocking_portal

#: How the official client negotiates: the newest protocol, or the handshake.
MODES = ("auto", "legacy")
INITIALIZE = {
    "protocolVersion": "2024-11-05",
    "capabilities": {},
    "clientInfo": {"name": "old", "version": "1"},
}


class Connected:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client
        self.protocol_version = client.protocol_version

    def __getattr__(self, method):
        return partial(self._portal.call, getattr(self._client, method))

    def tools(self):
        return {tool.name: tool for tool in self.list_tools().tools}

    def call(self, tool, **arguments):
        """The envelope."""
        result = self.call_tool(tool, arguments)
        (item,) = result.content
        envelope = json.loads(item.text)
        assert result.is_error is not envelope["success"]
        return envelope


@contextmanager
def _connected(opening):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(opening) as client:
        yield Connected(portal, client)


def over_http(url, headers, mode="auto", **options):
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    @asynccontextmanager
    async def opening():
        async with (
            httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False, **options) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode, cache=None) as client,
        ):
            yield client

    return _connected(opening())


def over_stdio(terminal, *options, mode="auto"):
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(
        command=terminal.program[0], args=["mcp-server", *options], env=terminal.env
    )
    return _connected(Client(server, mode=mode, cache=None))


def message(method, number=1, /, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def post(url, headers, method, /, **params):
    return requests.post(url, json=message(method, **params), headers=headers, timeout=120)
