"""Under `phpclaw serve`, with its forked workers, behind nginx and a path prefix."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.mcp_clients import MODES, over_http
from tests.support.nginx import Nginx
from tests.support.processes import Terminal


def test_clients_work_at_once_and_outlive_a_restart(core):
    headers = core.bearer("admin")

    def count_posts(wanted, mode):
        with over_http(f"{nginx.url}/s/demo-blog/mcp", headers, mode) as client:
            assert "wp_query" in client.tools()
            return len(client.call("wp_query", posts_per_page=wanted)["data"]["posts"])

    with Terminal(core.home).serve("--workers", "2") as server, Nginx(server.url) as nginx:
        with ThreadPoolExecutor(6) as threads:
            assert list(threads.map(count_posts, range(1, 7), MODES * 3)) == [1, 2, 3, 4, 5, 6]
        with over_http(f"{nginx.bare_url}/s/*/mcp", headers, "legacy") as client:
            assert server.stop() == 0
            server.start()
            assert client.call("site_health")["meta"]["count"] == 3
    assert '"level": "error"' not in server.log()
