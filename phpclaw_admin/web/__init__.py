"""The browser's door: server-rendered pages."""

from importlib import import_module

from flask import Flask

from phpclaw_admin.web import errors, headers, languages, proxy, sessions, templating

#: The modules of this package that export a `blueprint`.
_PAGES = (
    "about",
    "account",
    "alerts",
    "analytics",
    "audit",
    "cards",
    "chat",
    "consent",
    "dashboard",
    "destinations",
    "edits",
    "guide",
    "health",
    "liveness",
    "overview",
    "pins",
    "report_settings",
    "reports",
    "roles",
    "second_factor",
    "settings",
    "sign_in",
    "sites",
    "uploads",
    "users",
)


def init_app(app: Flask) -> None:
    for part in (proxy, headers, sessions, languages, templating, errors):
        part.init_app(app)
    for name in _PAGES:
        app.register_blueprint(import_module(f"{__name__}.{name}").blueprint)
