from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flask import Flask

__version__ = "0.1.0"


def create_app(config: Mapping[str, Any] | None = None) -> "Flask":
    """What `flask --app phpclaw_admin` and WSGI servers call."""
    # Looked up by name, so that importing any other module of the package does not load the doors.
    from pkgutil import resolve_name

    app: Flask = resolve_name("phpclaw_admin.app:create_app")(config)
    return app
