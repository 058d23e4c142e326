from contextlib import ExitStack
from functools import cache

import pytest

from tests.support.connectors import through_connector
from tests.support.servers import MariaDB, MySQL, PostgreSQL, Redis
from tests.support.sites import load_site, load_snapshot, shared_data


def pytest_addoption(parser):
    parser.addoption(
        "--mysql",
        action="store_true",
        help="run only the tests of sites on MariaDB, with the MySQL of PHPCLAW_TEST_MYSQL in its place",
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--mysql"):
        config.hook.pytest_deselected(items=[item for item in items if not _uses_site_server(item)])
        items[:] = filter(_uses_site_server, items)


def _uses_site_server(item):
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    words = [value for value in values if isinstance(value, str)]
    if any(word.endswith(("+snapshot", "+connector", "pgsql", "postgresql", "sqlite")) for word in words):
        return False
    return not {"fresh_site", "site_server", "site_server_class"}.isdisjoint([*item.fixturenames, *words])


@pytest.fixture(scope="session")
def mariadb():
    with MariaDB() as server:
        yield server


@pytest.fixture(scope="session")
def oracle_mysql():
    with MySQL() as server:
        yield server


@pytest.fixture(scope="session")
def site_server(request):
    """MariaDB, or MySQL under --mysql."""
    return request.getfixturevalue("oracle_mysql" if request.config.getoption("--mysql") else "mariadb")


@pytest.fixture(scope="session")
def site_server_class(request):
    """The same, for a test that starts a server of its own."""
    return MySQL if request.config.getoption("--mysql") else MariaDB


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
    """`fresh_site(name)` loads a copy that the test may change; NAME+snapshot imports its dump, and
    NAME+connector is read through the connector."""

    def load(name):
        if not name.startswith("made-"):
            shared_data()
        if name.endswith("+snapshot"):
            return load_snapshot(name.removesuffix("+snapshot"), tmp_path_factory.mktemp("snapshot"))
        if name.endswith("+connector"):
            direct = load(name.removesuffix("+connector"))
            return servers.enter_context(through_connector(direct, tmp_path_factory.mktemp("connector")))
        server = request.getfixturevalue("postgresql" if name.endswith("pgsql") else "site_server")
        return load_site(name, server, tmp_path_factory.mktemp("site"))

    with ExitStack() as servers:
        yield load


@pytest.fixture(scope="session")
def shared_site(fresh_site):
    """`shared_site(name)` is loaded once, and must be left unchanged."""
    return cache(fresh_site)


@pytest.fixture(
    scope="session",
    params=[
        "shop-hpos",
        "shop-legacy",
        "shop-hpos+snapshot",
        "shop-legacy+snapshot",
        "shop-hpos+connector",
        "shop-legacy+connector",
    ],
)
def any_shop(request, shared_site):
    """For tests against truth.json through tools alone: it also stands for a snapshot."""
    return shared_site(request.param)


@pytest.fixture(
    scope="session",
    params=[
        "joomla-mysql",
        "joomla-pgsql",
        "joomla-mysql+snapshot",
        "joomla-mysql+connector",
        "joomla-pgsql+connector",
    ],
)
def any_joomla(request, shared_site):
    return shared_site(request.param)


@pytest.fixture(
    scope="session", params=["made-hpos", "made-legacy", "made-hpos+snapshot", "made-legacy+snapshot"]
)
def made_shop(request, shared_site):
    """For tests of behaviour, which then need no shared data."""
    return shared_site(request.param)


@pytest.fixture(
    scope="session", params=["made-joomla-mysql", "made-joomla-pgsql", "made-joomla-mysql+snapshot"]
)
def made_joomla(request, shared_site):
    return shared_site(request.param)
