import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import make_url

from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.sites.phpvalues import serialize
from phpclaw_admin.store.sites import get_site
from phpclaw_admin.watch.findings import changes_for
from phpclaw_admin.watch.readings import read_site


class Copy:
    """A demo site that the test may change, in the place of the original."""

    def __init__(self, cast, spec, folder):
        self.cast, self.folder, self.name = cast, Path(shutil.copytree(spec.path, folder)), spec.name
        self.file = self.folder / Path(make_url(spec.database_url).database).relative_to(spec.path)
        self.spec = replace(spec, path=str(self.folder), database_url=f"sqlite:///{self.file}")
        cast.add_site(self.spec)
        with cast.app.app_context():
            self.id = get_site(self.name).id

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.file)) as connection, connection:
            return connection.execute(statement.replace("#_", self.spec.prefix), values).fetchall()

    def option(self, name, value):
        self.sql("DELETE FROM #_options WHERE option_name = ?", name)
        stored = value if isinstance(value, str) else serialize(value)
        self.sql(
            "INSERT INTO #_options (option_name, option_value, autoload) VALUES (?, ?, 'on')", name, stored
        )

    def read(self, now=None):
        with self.cast.app.app_context():
            return read_site(self.id, now)

    def changes(self, username="admin"):
        caller = self.cast.caller(username)
        with self.cast.app.app_context():
            return [change.sentence for change in changes_for(caller, self.id)]

    def call(self, tool, username="admin", site=None, **arguments):
        caller = self.cast.caller(username)
        with self.cast.app.app_context():
            return open_scope(caller, "api", site or self.name).run_tool(tool, arguments).envelope


@pytest.fixture
def blog(cast, demo_specs, tmp_path):
    return Copy(cast, demo_specs["demo-blog"], tmp_path / "blog")


@pytest.fixture
def shop(cast, demo_specs, tmp_path):
    return Copy(cast, demo_specs["demo-shop"], tmp_path / "shop")


@pytest.fixture
def paper(cast, demo_specs, tmp_path):
    return Copy(cast, demo_specs["demo-joomla"], tmp_path / "paper")


@pytest.fixture
def limited_admin(cast):
    """Has the admin tools, but may read neither drafts nor personal data."""
    from phpclaw_admin.store.roles import save_role
    from phpclaw_admin.store.users import get_user, set_access

    with cast.app.app_context():
        save_role(None, "technician", ["phpclaw_use_chat"], ["admin", "content"])
        set_access(get_user("subscriber"), "technician", ["*"])
    return "subscriber"
