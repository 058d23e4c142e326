"""The web application: the console's core, with the pages, the API and MCP on it."""

from collections.abc import Mapping
from typing import Any

from flask import Flask

from phpclaw_admin import api, mcp, web
from phpclaw_admin.core.console import create_core_app
from phpclaw_admin.store.database import init_migrations


def create_app(config: Mapping[str, Any] | None = None) -> Flask:
    app = create_core_app(config)
    init_migrations(app)
    web.init_app(app)
    api.init_app(app)
    mcp.init_app(app)
    return app
