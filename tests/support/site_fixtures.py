from functools import cache

import pytest

from tests.support.servers import MariaDB, PostgreSQL, Redis
from tests.support.sites import load_site, shared_data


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
    """`fresh_site(name)` loads a copy of its own, which the test may change."""

    def load(name):
        shared_data()
        server = request.getfixturevalue("postgresql" if name.endswith("pgsql") else "mariadb")
        return load_site(name, server, tmp_path_factory.mktemp("site"))

    return load


@pytest.fixture(scope="session")
def shared_site(fresh_site):
    """`shared_site(name)` is loaded once, and must be left unchanged."""
    return cache(fresh_site)


@pytest.fixture(scope="session", params=["shop-hpos", "shop-legacy"])
def any_shop(request, shared_site):
    """For tests against truth.json through tools alone: it will also stand for a snapshot."""
    return shared_site(request.param)


@pytest.fixture(scope="session", params=["joomla-mysql", "joomla-pgsql"])
def any_joomla(request, shared_site):
    return shared_site(request.param)
