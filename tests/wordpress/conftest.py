from types import SimpleNamespace

import pytest

from phpclaw_admin.demo.sites import build_blog
from tests.support.sites import NOW
from tests.support.wordpress_calls import BlankSite


@pytest.fixture(params=["sqlite", "site_server"])
def blank(request, tmp_path):
    """A site without files, on each kind of database."""
    if request.param == "sqlite":
        return BlankSite(f"sqlite:///{tmp_path}/site.sqlite")
    server = request.getfixturevalue("site_server")
    return BlankSite(server.url(server.create_database()))


@pytest.fixture
def on_disk(tmp_path):
    """A site with a folder."""
    site = BlankSite(f"sqlite:///{tmp_path}/site.sqlite", tmp_path / "site")
    site.write_file("wp-config.php", "<?php define('DB_NAME', 'wp'); $table_prefix = 'wp_';")
    return site


@pytest.fixture(scope="session")
def blog(tmp_path_factory):
    return SimpleNamespace(spec=build_blog(tmp_path_factory.mktemp("blog"), NOW.date()))
