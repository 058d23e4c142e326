import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.tools.policy import Policy
from phpclaw_admin.tools.results import ToolError
from phpclaw_admin.tools.workspace.paths import locate

CALLS = {
    "file_read": lambda path: {"path": path},
    "file_write": lambda path: {"path": path, "content": "x"},
    "file_edit": lambda path: {"path": path, "old_str": "outside", "new_str": "x"},
    "code_search": lambda path: {"path": path, "pattern": "outside"},
    "zip_package": lambda path: {"source_dir": path, "output_name": "out"},
}
SECRETS = """
    .env .ENV .env.local prod.env .env. ．env a/wp-config.php WP-CONFIG.PHP wp-config.php. wp-config.php.bak
    wp-config.php~ .wp-config.php.swp wp-config-old.php Configuration.php .htaccess .htpasswd .user.ini
    site.KEY site.pem.bak a.p12 shop.sqlite shop.db-wal backup.sql backup.sql.gz id_rsa auth.json .netrc
    .git/config .GIT./config a/.ssh/x .aws/x wp-admin/x.txt wp-includes/x.txt
""".split()  # noqa: SIM905


@pytest.mark.parametrize("tool", CALLS)
def test_no_path_leaves_the_workspace(bench, tool):
    bench.put({"a/b.txt": "x"})
    for path in (
        "../outside/private.txt",
        "a/../../outside",
        r"..\outside",
        "..",
        str(bench.outside),
        "C:/x",
    ):
        assert bench.refusal(tool, **CALLS[tool](path))["code"] == "PATH_OUTSIDE_WORKSPACE", path


@pytest.mark.parametrize("tool", CALLS)
def test_no_link_is_followed(bench, tool):
    bench.put({"a/b.txt": "x"})
    (bench.root / "file").symlink_to(bench.outside / "private.txt")
    (bench.root / "a/folder").symlink_to(bench.outside)
    (bench.root / "dangling").symlink_to(bench.outside / "new.txt")
    (bench.root / "inner").symlink_to(bench.root / "a/b.txt")
    for path in ("file", "a/folder", "a/folder/private.txt", "a/folder/new/x.txt", "dangling", "inner"):
        assert bench.refusal(tool, **CALLS[tool](path))["code"] == "SYMLINK_REFUSED", path


@pytest.mark.parametrize("tool", CALLS)
def test_secrets_are_refused_however_they_are_spelt(bench, tool):
    for path in SECRETS:
        assert bench.refusal(tool, **CALLS[tool](path))["code"] == "BLOCKED_PATH", path


@pytest.mark.parametrize("path", ["a.php.", "a /b", "a.txt::$DATA", "WP-CON~1.PHP", "a\nb", "a\u202e.txt"])
def test_a_name_that_could_pass_for_another_is_refused(bench, path):
    assert bench.refusal("file_write", path=path, content="x")["code"] == "INVALID_PATH"


@pytest.mark.parametrize(
    "path", ["sql/updates/1.0.sql", "install.sql", "keys.php", "café menu.txt", "./a//b"]
)
def test_ordinary_names_are_allowed(bench, path):
    bench.put({path: "hello"})
    assert bench.data("file_read", path=path)["content"] == "hello"


def test_a_private_key_is_refused_under_any_name(bench):
    bench.put({"notes.txt": "-----BEGIN RSA PRIVATE KEY-----\nMIIEow\n"})
    assert bench.refusal("file_read", path="notes.txt", offset=2)["code"] == "BLOCKED_PATH"
    assert bench.data("code_search", pattern="MIIE")["matches"] == []


def test_a_pipe_or_an_overlong_name_is_a_plain_error(bench):
    bench.root.mkdir()
    os.mkfifo(bench.root / "pipe")
    assert bench.refusal("file_read", path="pipe")["code"] == "NOT_A_FILE"
    assert bench.refusal("file_read", path="a" * 300)["code"] == "FILE_ERROR"


def test_the_root_itself_may_be_a_link(bench):
    bench.root.symlink_to(bench.outside)
    assert bench.data("code_search", pattern="text")["matches"] == [{"file": "private.txt", "line": 1}]


@given(st.lists(st.sampled_from(["..", ".", "/", "\\", "a", "link", " ", "~", ":"]), max_size=8).map("".join))
def test_whatever_is_located_resolves_inside(bench, path):
    if not bench.root.exists():
        bench.root.mkdir()
        (bench.root / "link").symlink_to(bench.outside)
    try:
        entry = locate(bench.root, path)
    except ToolError:
        return
    assert entry.on_disk.resolve().is_relative_to(bench.root.resolve())


@pytest.mark.parametrize(
    ("kind", "policy", "expected"),
    [
        ("wordpress", Policy(), "code_search file_read project_info wp_zip_plugin zip_package"),
        ("wordpress", Policy(deny=["group:system"]), "wp_zip_plugin zip_package"),
        ("wordpress", Policy(deny=["group:builder"]), "code_search file_read project_info"),
        ("joomla", Policy(deny=["group:system"]), ""),
        ("joomla", Policy(deny=["group:builder"]), "code_search file_read project_info zip_package"),
        (
            "joomla",
            Policy(opt_in=["http_request"], allow_changes=False),
            "code_search file_read project_info",
        ),
    ],
)
def test_which_tools_are_offered(workbench, kind, policy, expected):
    assert [tool.name for tool in workbench(kind, policy=policy).toolbox.available()] == expected.split()


def test_importing_the_tools_loads_no_heavy_library():
    script = (
        "import sys, phpclaw_admin.tools.base; before = set(sys.modules);"
        "from phpclaw_admin.tools import builder, workspace; [*builder.TOOLS, *workspace.TOOLS];"
        "print(*set(sys.modules) - before)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    packages = {name.partition(".")[0] for name in loaded.stdout.split()}
    assert packages - (sys.stdlib_module_names - {"zipfile", "xml"}) == {"phpclaw_admin"}
