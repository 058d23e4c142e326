"""Which web origins may call MCP and its OAuth routes."""

from flask import Response, abort, request

from phpclaw_admin.auth.oauth.resources import canonical, is_private_channel
from phpclaw_admin.core.console import console

HOSTED_CLIENTS = ("https://claude.ai", "https://claude.com", "https://chatgpt.com")


def check_origin() -> Response | None:
    """Before each request. It answers a browser's preflight."""
    if (origin := request.headers.get("Origin")) is None:
        return None
    valid = [*HOSTED_CLIENTS, *console().config.mcp_origins]
    # Over plain HTTP, a page whose name was pointed at this machine would pass for our own.
    if is_private_channel():
        valid.append(request.host_url)
    if canonical(origin) not in map(canonical, valid):
        abort(
            403, "That Origin may not call this endpoint. To allow it, add it to mcp_origins in config.toml."
        )
    request.environ["phpclaw.origin"] = origin
    if request.method != "OPTIONS" or "Access-Control-Request-Method" not in request.headers:
        return None
    allowed = {
        "Access-Control-Allow-Methods": "GET, POST, DELETE",
        "Access-Control-Allow-Headers": request.headers.get("Access-Control-Request-Headers", ""),
    }
    return Response(status=204, headers=allowed)


def share_with_origin(response: Response) -> Response:
    """Never with credentials, so a browser shares no reply to a request that had cookies."""
    if origin := request.environ.get("phpclaw.origin"):
        response.headers["Access-Control-Allow-Origin"] = origin
        response.headers["Access-Control-Expose-Headers"] = "WWW-Authenticate, Mcp-Session-Id, Retry-After"
    return response
