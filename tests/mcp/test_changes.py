"""Nobody can be asked over MCP, so changes are off unless the operator allows them, and PHP always."""

from zipfile import ZipFile

import pytest
from mcp import MCPError

from phpclaw_admin.store.database import db
from phpclaw_admin.store.roles import get_role

OPT_IN = ["file_write", "file_edit", "shell_exec", "http_request"]


@pytest.fixture
def workspace(cast):
    cast.configure(opt_in_tools=OPT_IN, mcp_allow_changes=True, shell_allowlist=["touch"])
    folder = cast.home / "workspace" / "demo-blog"
    folder.mkdir(parents=True)
    return folder


def changing(client):
    hints = {name: tool.annotations for name, tool in client.tools().items()}
    assert all(hint.destructive_hint is not hint.read_only_hint for hint in hints.values())
    return {name for name, hint in hints.items() if hint.destructive_hint}


def test_without_the_switch_nothing_is_written(cast, mcp_as, workspace):
    cast.configure(opt_in_tools=OPT_IN)
    with pytest.raises(MCPError, match="switched off"):
        mcp_as("admin").call("file_write", path="a.txt", content="a")
    assert list(workspace.iterdir()) == []


def test_with_it_a_file_is_written_read_edited_and_packed(mcp_as, workspace):
    client = mcp_as("admin")
    assert changing(client) == {*OPT_IN, "zip_package", "wp_zip_plugin"}
    assert client.call("file_write", path="theme/a.css", content="a { color: red }")["success"]
    edit = {"path": "theme/a.css", "old_str": "red", "new_str": "blue"}
    assert client.call("file_edit", **edit)["error"]["code"] == "FILE_NOT_READ"
    client.call("file_read", path="theme/a.css")
    assert client.call("file_edit", **edit)["success"]
    package = client.call("zip_package", source_dir="theme", output_name="theme")["data"]["package"]
    with ZipFile(package["zip_path"]) as archive:
        assert archive.read("theme/a.css") == b"a { color: blue }"


def test_php_is_still_not_written(mcp_as, workspace):
    (workspace / "old.php").write_text("<?php // old")
    client = mcp_as("admin")
    client.call("file_read", path="old.php")
    envelopes = [
        client.call("file_write", path="new.php", content="<?php"),
        client.call("file_edit", path="old.php", old_str="old", new_str="new"),
        client.call("shell_exec", command="touch new.phtml"),
    ]
    assert [envelope["status"] for envelope in envelopes] == ["denied"] * 3
    assert {file.name: file.read_text() for file in workspace.iterdir()} == {"old.php": "<?php // old"}


def test_a_role_that_may_not_approve_gets_no_changes(cast, mcp_as, workspace):
    with cast.app.app_context():
        get_role("editor").tool_groups = ["system", "builder"]
        db.session.commit()
    client = mcp_as("editor")
    assert (changing(client), "file_read" in client.tools()) == (set(), True)
    with pytest.raises(MCPError):
        client.call("file_write", path="a.txt", content="a")
    assert list(workspace.iterdir()) == []
