from functools import cache

import pytest

from tests.support.servers import MariaDB, PostgreSQL, Redis
from tests.support.sites import load_site, load_snapshot, shared_data


@pytest.fixture(scope="session")
def mariadb():
    with MariaDB() as server:
        yield server


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def fresh_site(request, tmp_path_factory):
    """`fresh_site(name)` loads a copy that the test may change; NAME+snapshot imports its dump."""

    def load(name):
        shared_data()
        if name.endswith("+snapshot"):
            return load_snapshot(name.removesuffix("+snapshot"), tmp_path_factory.mktemp("snapshot"))
        server = request.getfixturevalue("postgresql" if name.endswith("pgsql") else "mariadb")
        return load_site(name, server, tmp_path_factory.mktemp("site"))

    return load


@pytest.fixture(scope="session")
def shared_site(fresh_site):
    """`shared_site(name)` is loaded once, and must be left unchanged."""
    return cache(fresh_site)


@pytest.fixture(
    scope="session", params=["shop-hpos", "shop-legacy", "shop-hpos+snapshot", "shop-legacy+snapshot"]
)
def any_shop(request, shared_site):
    """For tests against truth.json through tools alone: it also stands for a snapshot."""
    return shared_site(request.param)


@pytest.fixture(scope="session", params=["joomla-mysql", "joomla-pgsql", "joomla-mysql+snapshot"])
def any_joomla(request, shared_site):
    return shared_site(request.param)
