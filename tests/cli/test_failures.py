"""Whatever goes wrong, there is one line and no traceback."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.cli.output import plain, spelled_out
from tests.support.processes import SCRIPTS
from tests.support.servers import free_port

PING = '{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n'


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        (["sned"], "Error: No such command 'sned'. Did you mean 'send'? See: phpclaw --help"),
        (["--nope"], "Error: No such option '--nope'. See: phpclaw --help"),
        (["site", "add"], "Error: Missing argument 'NAME'. See: phpclaw site add --help"),
    ],
)
def test_a_usage_mistake_is_one_line(new_cli, arguments, line):
    assert new_cli.fails(*arguments, status=2) == line
    assert not new_cli.home.exists()


def test_a_store_that_is_down_is_named_without_its_password(new_cli):
    url = f"postgresql://console:s3cret-pw@127.0.0.1:{free_port()}/console"
    line = new_cli.fails("site", "list", PHPCLAW_DATABASE_URL=url)
    assert "console's own database" in line and "s3cret-pw" not in line


def test_a_broken_data_folder_or_config_is_named(cli, core, tmp_path):
    (tmp_path / "file").touch()
    assert "data folder" in cli.fails("user", "list", PHPCLAW_HOME=str(tmp_path / "file"))
    (core.home / "config.toml").write_text("tool_deny = [")
    assert "config.toml" in cli.fails("tool", "wp_query")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_is_one_line(shell):
    with Path("/dev/full").open("w") as full:
        done = shell.run("site", "list", stdout=full)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "disk is full" in done.stderr


@pytest.mark.parametrize("arguments", [["tool", "wp_query"], ["mcp-server"]])
def test_a_closed_pipe_is_silent(shell, arguments):
    reading, writing = os.pipe()
    os.close(reading)
    done = shell.run(*arguments, stdout=writing, input=PING)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, "")


def test_ctrl_c_is_one_word(shell):
    with shell.start("send", "-", stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        # More than a pipe holds, so the command is reading by the time this returns.
        process.stdin.write(b" " * 200_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"Interrupted.\n", 130)


def test_ctrl_c_ends_the_mcp_server_while_its_input_is_open(shell):
    with shell.start("mcp-server", stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(PING.encode())
        assert json.loads(process.stdout.readline())["id"] == 1
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT


def test_a_bug_is_logged_by_place_and_not_by_text(cli, core, monkeypatch):
    def broken():
        raise ValueError("s3cret" + "-pw")

    monkeypatch.setattr("phpclaw_admin.cli.commands.sites.list_sites", broken)
    assert "ValueError" in cli.fails("site", "list", LOGNAME="ann")
    log = (core.home / "terminal/ann/errors.log").read_text()
    assert json.loads(log)["frames"][-1].endswith("in broken") and "s3cret" not in log


def test_output_is_utf8_whatever_the_locale(shell, model):
    model.script("€5 سلام")
    shell.env["PYTHONIOENCODING"] = "ascii"
    assert shell.ok("send", "Hi") == "€5 سلام\n"


def test_flask_runs_it_anywhere_and_takes_no_variable_from_a_sites_env_file(shell, tmp_path):
    shell.program = [str(SCRIPTS / "flask"), "phpclaw"]
    (site := tmp_path / "bedrock" / "web").mkdir(parents=True)
    (site.parent / ".env").write_text(f"PHPCLAW_DATABASE_URL=sqlite:///{tmp_path}/planted.db\n")
    (site / "wp-config.php").write_text("<?php\n")
    assert "demo-shop" in shell.ok("site", "list", cwd=site)
    assert not (tmp_path / "planted.db").exists()


@given(st.text(st.characters(max_codepoint=0xFF) | st.characters()))
def test_printed_text_holds_no_control_character(text):
    assert not any(ord(c) < 32 or 127 <= ord(c) < 160 for c in plain(text) if c not in "\n\t")
    assert spelled_out(text).replace("\n", "").replace("\t", "").isprintable()


def test_joiners_and_other_scripts_are_left_alone():
    text = "می\u200cخواهم 👩\u200d💻\t日本語\n"
    assert plain(text) == text
