"""MCP on standard input and output. The SDK points descriptor 1 at stderr, so a stray print harms nothing."""

import json
import sys
from collections import Counter
from contextlib import redirect_stdout
from functools import partial
from typing import TYPE_CHECKING

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import ServerMessageMetadata, SessionMessage
from pydantic import ValidationError

if TYPE_CHECKING:
    from mcp.shared._stream_protocols import ReadStream, WriteStream

_PARSE_ERROR = types.JSONRPCError(
    jsonrpc="2.0", id=None, error=types.ErrorData(code=types.PARSE_ERROR, message="Parse error")
)


def run(server: Server) -> None:
    anyio.run(_serve, server)


async def _serve(server: Server) -> None:
    to_server, from_client = anyio.create_memory_object_stream[SessionMessage | Exception]()
    to_client, from_server = anyio.create_memory_object_stream[SessionMessage]()
    async with stdio_server() as (stdin, stdout), anyio.create_task_group() as tasks:
        relay = _Relay(stdin, stdout)
        tasks.start_soon(relay.pass_requests, to_server)
        tasks.start_soon(relay.pass_replies, from_server)
        # What `print` left in its buffer would otherwise reach the client at exit.
        with redirect_stdout(sys.stderr):
            await server.run(from_client, to_client, server.create_initialization_options())


class _Relay:
    """Left alone, the SDK ignores a line that is not JSON, and drops calls still running when input ends."""

    def __init__(
        self, stdin: "ReadStream[SessionMessage | Exception]", stdout: "WriteStream[SessionMessage]"
    ) -> None:
        self._stdin = stdin
        self._stdout = stdout
        self._unanswered: Counter[types.RequestId | None] = Counter()
        self._settled = anyio.Condition()

    async def pass_requests(self, server: MemoryObjectSendStream[SessionMessage | Exception]) -> None:
        async with server, self._stdin:
            async for item in self._stdin:
                if isinstance(item, Exception):
                    if _is_not_json(item):
                        await self._stdout.send(SessionMessage(_PARSE_ERROR))
                    continue
                if isinstance(item.message, types.JSONRPCRequest):
                    self._unanswered[item.message.id] += 1
                    on_cancel = partial(self._settle, item.message.id)
                    item.metadata = ServerMessageMetadata(on_request_unanswered=on_cancel)
                await server.send(item)
            async with self._settled:
                await self._settled.wait_for(lambda: not self._unanswered)

    async def pass_replies(self, server: MemoryObjectReceiveStream[SessionMessage]) -> None:
        async with server, self._stdout:
            async for item in server:
                await self._stdout.send(item)
                if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
                    await self._settle(item.message.id)

    async def _settle(self, request_id: types.RequestId | None) -> None:
        async with self._settled:
            self._unanswered -= Counter([request_id])
            self._settled.notify()


def _is_not_json(failure: Exception) -> bool:
    """False too for a blank line, and for what the SDK has answered itself."""
    line = failure.errors()[0]["input"] if isinstance(failure, ValidationError) else None
    if not (isinstance(line, str) and line.strip()):
        return False
    try:
        json.loads(line)
    except (ValueError, RecursionError) as error:
        return isinstance(error, json.JSONDecodeError)
    return False
