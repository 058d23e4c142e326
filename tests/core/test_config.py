"""config.toml is read as people save it, and a fault in it is named."""

import pytest

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.core.console import console
from phpclaw_admin.errors import ConfigError
from tests.support.turns import ask


@pytest.mark.parametrize(
    "written",
    [
        b'tool_deny = ["db_query", "group:admin"]\n',
        b'\xef\xbb\xbftool_deny = ["db_query", "group:admin"]\r\n',
        b'Tool-Deny = " DB_QUERY, group: admin "',
    ],
)
def test_config_is_read_as_people_save_it(core, written):
    (core.home / "config.toml").write_bytes(written)

    assert console().config.tool_deny == ("db_query", "group:admin")


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (b"tool_deny = [", "cannot be read"),
        (b'tools_deny = ["a"]', "nearest is tool_deny"),
        (b'mcp_allow_changes = "false"', "true or false"),
        (b'tool_deny = ["db_querry"]', "'db_querry' .nearest: db_query"),
        (b'opt_in_tools = ["group:system"]', "opt_in_tools names what does not exist"),
        (b"tool_deny = [1]", "list of names"),
        ("tool_deny = []".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_broken_config_names_its_fault_and_runs_nothing(core, model, written, cause):
    (core.home / "config.toml").write_bytes(written)

    with pytest.raises(ConfigError, match=cause):
        open_scope(CONSOLE, "cli").run_tool("wp_users", {})
    with pytest.raises(ConfigError, match=cause):
        ask()
    assert not model.requests
