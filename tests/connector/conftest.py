from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache

import pytest

from phpclaw_admin.sites.connector.pairing import Pairing
from phpclaw_admin.sites.spec import SiteSpec
from tests.support.connectors import (
    PhpServer,
    Proxy,
    activate_in_wordpress,
    behind_connector,
    connected,
    proxied,
)
from tests.support.wordpress import install_wordpress


@dataclass
class Served:
    #: A `WordPress` or a `LoadedSite`.
    site: object
    proxy: Proxy
    spec: SiteSpec


@pytest.fixture(scope="session")
def _stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def new_wordpress(site_server, tmp_path_factory, _stack):
    """A real WordPress behind a proxy, without a connector."""

    def install(**options):
        folder = tmp_path_factory.mktemp("wordpress") / "site"
        proxy = _stack.enter_context(Proxy())
        site = install_wordpress(site_server, folder, host=proxy.origin.removeprefix("http://"), **options)
        proxy.upstream = _stack.enter_context(PhpServer(folder)).port
        return site, proxy

    return install


@pytest.fixture(scope="session")
def _blog(new_wordpress):
    site, proxy = new_wordpress()
    activate_in_wordpress(site, pairing := Pairing("wordpress", proxy.origin))
    return Served(site, proxy, connected(pairing))


@pytest.fixture
def blog(_blog):
    """With its connector active. It is shared, so leave it as it was."""
    _blog.proxy.received.clear()
    yield _blog
    _blog.proxy.obstacle, _blog.proxy.delay = None, 0


@pytest.fixture(scope="session")
def served(shared_site, tmp_path_factory, _stack):
    """`served(name)` is a generated site behind the connector's core."""

    @cache
    def serve(name):
        folder, site = tmp_path_factory.mktemp("bare"), shared_site(name)
        proxy = _stack.enter_context(proxied(folder))
        return Served(site, proxy, behind_connector(site.spec, folder, proxy.origin))

    return serve
