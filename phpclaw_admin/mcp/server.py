"""The SDK's server, with each method handed to a `Service`."""

import logging
import secrets
from collections.abc import Callable, MutableMapping
from functools import partial
from typing import Any, TypeVar

import anyio
from flask import Response, current_app
from mcp import MCPError, types
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.datastructures import Headers

from phpclaw_admin import __version__
from phpclaw_admin.errors import ConsoleError, RefusedError
from phpclaw_admin.mcp.extras import INSTRUCTIONS, PROMPTS, RESOURCES
from phpclaw_admin.mcp.service import NotOfferedError, Service
from phpclaw_admin.store.errors import describe_failure
from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.results import to_json

logger = logging.getLogger(__name__)

T = TypeVar("T")
Context = ServerRequestContext[Any, Any]
_JSON = "application/json"
_SESSION_HEADER = "Mcp-Session-Id"
#: Revisions since 2026-07-28 have no code of its own for this.
_RESOURCE_NOT_FOUND = -32002


def build_server(open_service: Callable[[], Service]) -> Server:
    """`open_service` is called for each message, so that a changed role or setting counts at once."""
    handlers = _Handlers(open_service)
    server = Server(
        "phpclaw-mcp",
        version=__version__,
        title="phpClaw Admin",
        instructions=INSTRUCTIONS,
        # No tool takes arguments from headers; this saves listing the tools before each call.
        get_tool_input_schema=lambda name: None,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
        on_list_prompts=handlers.list_prompts,
        on_get_prompt=handlers.get_prompt,
    )
    server.middleware.append(_translate_errors)
    return server


def answer_http(server: Server, received: Headers, body: bytes) -> Response:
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


class _Handlers:
    def __init__(self, open_service: Callable[[], Service]) -> None:
        self._open_service = open_service

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=await self._ask(_described))

    async def call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        answer = await self._ask(partial(Service.call, name=params.name, arguments=params.arguments or {}))
        return types.CallToolResult(content=[types.TextContent(text=answer.text)], is_error=answer.failed)

    async def list_resources(self, context: Context, params: object) -> types.ListResourcesResult:
        resources = [
            types.Resource(uri=uri, name=resource.name, description=resource.description, mime_type=_JSON)
            for uri, resource in RESOURCES.items()
        ]
        return types.ListResourcesResult(resources=resources)

    async def list_templates(self, context: Context, params: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        if params.uri not in RESOURCES:
            is_modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
            code = types.INVALID_PARAMS if is_modern else _RESOURCE_NOT_FOUND
            message = f"There is no such resource. Use {' or '.join(RESOURCES)}."
            raise MCPError(code, message, {"uri": params.uri[:200]})
        text = to_json(await self._ask(RESOURCES[params.uri].read))
        contents = types.TextResourceContents(uri=params.uri, mime_type=_JSON, text=text)
        return types.ReadResourceResult(contents=[contents])

    async def list_prompts(self, context: Context, params: object) -> types.ListPromptsResult:
        prompts = [
            types.Prompt(
                name=name,
                description=prompt.description,
                arguments=[types.PromptArgument(name=prompt.argument, description=prompt.argument_help)],
            )
            for name, prompt in PROMPTS.items()
        ]
        return types.ListPromptsResult(prompts=prompts)

    async def get_prompt(
        self, context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        if params.name not in PROMPTS:
            raise NotOfferedError(f"There is no such prompt. Use {' or '.join(PROMPTS)}.")
        prompt = PROMPTS[params.name]
        text = await self._ask(partial(prompt.write, params.arguments or {}))
        message = types.PromptMessage(role="user", content=types.TextContent(text=text))
        return types.GetPromptResult(description=prompt.description, messages=[message])

    async def _ask(self, work: Callable[[Service], T]) -> T:
        def in_thread() -> T:
            # Calls may overlap, and each app context has a store session of its own.
            with current_app.app_context():
                return work(self._open_service())

        return await anyio.to_thread.run_sync(in_thread)


def _described(service: Service) -> list[types.Tool]:
    return [
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=service.schema_of(tool),
            annotations=_hints(tool),
        )
        for tool in service.tools()
    ]


def _hints(tool: Tool) -> types.ToolAnnotations:
    return types.ToolAnnotations(
        read_only_hint=not tool.changes,
        destructive_hint=tool.changes,
        idempotent_hint=not tool.changes,
        open_world_hint=False if tool.reads_site else None,
    )


async def _translate_errors(ctx: Context, call_next: CallNext) -> HandlerResult:
    """For a bad parameter, clients that shake hands get phpClaw's code."""
    is_modern = ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
    try:
        return await call_next(ctx)
    except MCPError:
        raise
    except NotOfferedError as error:
        raise MCPError(types.INVALID_PARAMS, str(error)) from None
    except ValidationError as error:
        name = ".".join(map(str, error.errors()[0]["loc"]))[:100]
        code = types.INVALID_PARAMS if is_modern else types.INVALID_REQUEST
        raise MCPError(code, f"The parameter {name} is missing or has the wrong type.") from None
    except RefusedError as error:
        raise MCPError(types.INVALID_REQUEST, str(error)) from None
    except (ConsoleError, SQLAlchemyError) as error:
        raise MCPError(types.INTERNAL_ERROR, describe_failure(error)) from None
    except Exception:
        logger.exception("The MCP method %s failed", ctx.method)
        raise MCPError(types.INTERNAL_ERROR, "Internal error. The console's log has details.") from None
