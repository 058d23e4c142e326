"""The app without its routes: all that a command needs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flask import Flask

from phpclaw_admin.assets import STATIC, TEMPLATES
from phpclaw_admin.chat.console import Console
from phpclaw_admin.store.database import ensure_schema, init_store, side_engine
from phpclaw_admin.store.home import Home


def create_core_app(config: Mapping[str, Any] | None = None) -> Flask:
    """`config` is Flask's, plus `PHPCLAW_HOME`. `PHPCLAW_ENSURE_SCHEMA=False` opens any store as it is."""
    config = config or {}
    home = Home(Path(config["PHPCLAW_HOME"]).absolute()) if "PHPCLAW_HOME" in config else Home.locate()
    home.create()
    app = Flask(
        "phpclaw_admin", instance_path=str(home.path), template_folder=TEMPLATES, static_folder=STATIC
    )
    app.config.update(config)
    init_store(app, home)
    with app.app_context():
        app.extensions["phpclaw"] = Console(home, side_engine())
        if config.get("PHPCLAW_ENSURE_SCHEMA", True):
            ensure_schema()
    return app
