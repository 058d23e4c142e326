import shutil
import socket
import sqlite3

import pytest
from sqlalchemy import make_url

from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.store.users import create_user
from tests.support.console import PASSWORD
from tests.support.servers import free_port

DATABASE_PASSWORD = "hunter2-Pa55word"


def _mysql_site(name, port):
    return SiteSpec(name, "wordpress", f"mysql://reader:{DATABASE_PASSWORD}@127.0.0.1:{port}/site", "wp_")


@pytest.fixture
def stopped_site():
    return _mysql_site("stopped", free_port())


@pytest.fixture
def hanging_site():
    """Its server accepts a connection, and never speaks."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield _mysql_site("hanging", server.getsockname()[1])


@pytest.fixture
def blog_admin(cast):
    """An administrator of demo-blog alone."""
    with cast.app.app_context():
        return create_user("blog-admin", PASSWORD, "administrator", ["demo-blog"]).username


@pytest.fixture
def altered_blog(tmp_path, demo_specs):
    """`altered_blog(sql, *values)` is the spec of a copy of demo-blog, with that statement run on it."""
    spec = demo_specs["demo-blog"]
    copy = shutil.copy(make_url(spec.database_url).database, tmp_path / "altered.sqlite")

    def alter(sql, *values):
        connection = sqlite3.connect(copy)
        with connection:
            connection.execute(sql.replace("#_", spec.prefix), values)
        connection.close()
        return SiteSpec(spec.name, spec.kind, f"sqlite:///{copy}", spec.prefix)

    return alter
