"""A console in a data folder of its own, with a fixed cast of users."""

import json
from dataclasses import dataclass, field

from flask import Flask

from phpclaw_admin.settings.changes import change_settings
from phpclaw_admin.store.database import close_connections
from phpclaw_admin.store.sites import save_site
from phpclaw_admin.store.tokens import issue_token
from phpclaw_admin.store.users import caller_for, get_user

PASSWORD = "correct horse battery"
#: Each user's role and sites.
CAST = {
    "admin": ("administrator", ["*"]),
    "manager": ("manager", ["demo-shop"]),
    "editor": ("editor", ["demo-blog", "demo-joomla"]),
    "contributor": ("contributor", ["demo-blog"]),
    "subscriber": ("subscriber", ["demo-blog"]),
}


@dataclass
class Cast:
    """Each method opens an app context of its own."""

    app: Flask
    _tokens: dict = field(default_factory=dict)

    @property
    def home(self):
        return self.app.extensions["phpclaw"].home.path

    def caller(self, username):
        with self.app.app_context():
            return caller_for(get_user(username))

    def token(self, username):
        if username not in self._tokens:
            with self.app.app_context():
                self._tokens[username] = issue_token(get_user(username))
        return self._tokens[username]

    def bearer(self, username):
        return {"Authorization": f"Bearer {self.token(username)}"}

    def set(self, site="", /, **settings):
        with self.app.app_context():
            return change_settings(site, settings)

    def configure(self, **config):
        """Write config.toml. Values are text, flags or lists of text."""
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in config.items())
        (self.home / "config.toml").write_text("".join(lines))

    def add_site(self, spec):
        with self.app.app_context():
            save_site(spec, spec.name)

    def close(self):
        with self.app.app_context():
            close_connections()
