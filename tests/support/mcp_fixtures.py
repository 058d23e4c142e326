from contextlib import ExitStack

import pytest

from tests.support.mcp_clients import over_http


@pytest.fixture
def mcp_as(cast, live_url):
    """`mcp_as(username, site)` connects the official client over HTTP."""
    with ExitStack() as clients:

        def connect(username, site=None, mode="auto"):
            url = f"{live_url}/s/{site}/mcp" if site else f"{live_url}/mcp"
            return clients.enter_context(over_http(url, cast.bearer(username), mode))

        yield connect
