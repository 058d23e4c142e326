"""The door for MCP clients: the same tools, with the client's own model. The SDK loads on first use."""

import sys
from contextlib import redirect_stdout
from functools import partial

from flask import Flask

from phpclaw_admin.caller import Caller


def init_app(app: Flask) -> None:
    from phpclaw_admin.mcp import oauth, routes

    for blueprint in (routes.blueprint, oauth.blueprint):
        # No cookie authenticates here.
        app.extensions["csrf"].exempt(blueprint)
        app.register_blueprint(blueprint)


def serve_stdio(caller: Caller, site: str | None) -> None:
    """Serve until standard input ends. Needs an app context, and raises `RefusedError` before it starts."""
    from phpclaw_admin.mcp.service import open_service, reopen_service

    # Extensions load here, and what one prints must not reach the client.
    with redirect_stdout(sys.stderr):
        service = open_service(caller, site)

    from phpclaw_admin.mcp import stdio
    from phpclaw_admin.mcp.server import build_server

    stdio.run(build_server(partial(reopen_service, service)))
