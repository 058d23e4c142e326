"""The real `phpclaw mcp-server`."""

import json

import pytest
from mcp import MCPError

from phpclaw_admin.store.users import get_user, set_disabled
from tests.support.mcp_clients import INITIALIZE, MODES, message, over_stdio
from tests.support.processes import Terminal

NOISY_EXTENSION = """
import os, time
from phpclaw_admin.extend import Result, Tool, hookimpl

print("noise at import")

class Failing(Tool):
    name, description = "failing", "Fails."

    def run(self, arguments, context):
        print("noise from print")
        os.write(1, b"noise from a library\\n")
        raise RuntimeError("hunter2")

class Slow(Tool):
    name, description = "slow", "Outlasts the input."

    def run(self, arguments, context):
        time.sleep(0.5)
        return Result({})

@hookimpl
def phpclaw_extra_tools():
    return [Failing(), Slow()]
"""


@pytest.fixture
def terminal(cast_home):
    return Terminal(cast_home)


@pytest.mark.parametrize("mode", MODES)
def test_the_official_client_lists_and_calls_tools(terminal, mode):
    with over_stdio(terminal, "--site", "*", mode=mode) as client:
        assert client.tools()["wc_report"].annotations.read_only_hint
        sites = client.call("wp_query", posts_per_page=2)["data"]["sites"]
    assert {name: site["success"] for name, site in sites.items()} == {"demo-blog": True, "demo-shop": True}
    assert len(sites["demo-blog"]["data"]["posts"]) == 2


def test_a_users_role_holds_and_disabling_them_counts_at_once(terminal, core):
    with over_stdio(terminal, "--user", "editor", "--site", "demo-joomla") as client:
        assert set(client.tools()) == {"joomla_articles", "joomla_categories", "site_changes"}
        set_disabled(get_user("editor"), True)
        with pytest.raises(MCPError, match="role does not allow"):
            client.call("joomla_articles")


def test_with_debug_logging_and_a_failing_tool_every_stdout_line_is_json_rpc(terminal, tmp_path):
    (tmp_path / "noisy.py").write_text(NOISY_EXTENSION)
    (metadata := tmp_path / "noisy-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: noisy\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[phpclaw_admin]\nnoisy = noisy\n")
    terminal.env["PYTHONPATH"] = str(tmp_path)
    lines = [
        json.dumps(message("initialize", 1, **INITIALIZE)),
        json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        "",
        "{oops",
        json.dumps(message("ping", 2)),
        json.dumps(message("tools/call", 3, name="failing")),
        json.dumps(message("tools/call", "cancelled", name="slow")),
        json.dumps(
            {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "cancelled"}}
        ),
        json.dumps(message("tools/call", 4, name="slow")),
    ]
    done = terminal.run("--verbose", "mcp-server", input="\r\n".join(lines))
    assert done.returncode == 0, done.stderr
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert {reply["jsonrpc"] for reply in replies} == {"2.0"}
    by_id = {reply["id"]: reply for reply in replies}
    assert (len(replies), set(by_id)) == (5, {None, 1, 2, 3, 4})
    assert by_id[1]["result"]["protocolVersion"] == "2024-11-05"
    assert (by_id[None]["error"]["code"], by_id[2]["result"]) == (-32700, {})
    assert (by_id[3]["result"]["isError"], by_id[4]["result"]["isError"]) == (True, False)
    assert "hunter2" not in done.stdout
    for noise in ("noise at import", "noise from print", "noise from a library", "Tool failing failed"):
        assert noise in done.stderr


def test_a_site_that_is_not_granted_is_one_line_before_serving(terminal):
    done = terminal.run("mcp-server", "--user", "editor", "--site", "demo-shop")
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "Error: You have no access to that site.\n")
