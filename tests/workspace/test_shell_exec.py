from pathlib import Path

import pytest

from phpclaw_admin.tools.approval import Decision
from phpclaw_admin.tools.base import Workspace
from phpclaw_admin.tools.results import ToolError
from phpclaw_admin.tools.workspace import shell_exec
from phpclaw_admin.tools.workspace.commands import vet
from phpclaw_admin.tools.workspace.downloads import find_download


@pytest.fixture
def bench(workbench):
    bench = workbench(commands=("cat", "head", "tail", "grep", "touch", "sleep", "seq", "sort"))
    bench.put({"a.txt": "one\ntwo\n", ".env": "KEY=1", "k.txt": "-----BEGIN PRIVATE KEY-----\nMII"})
    (bench.root / "link").symlink_to(bench.outside)
    return bench


def reason(line, workspace):
    """These lines are only judged, so that a fault here could run nothing."""
    with pytest.raises(ToolError) as refusal:
        vet(line, workspace)
    return refusal.value.details["reason"]


@pytest.mark.parametrize(
    ("command", "stdout"),
    [
        ("wc  -l a.txt", "2 a.txt\n"),
        ("head -n 1 a.txt", "one\n"),
        ("tail -1 a.txt", "two\n"),
        ("grep -n -m 1 ^t a.txt", "2:two\n"),
        ("date -u +%Z", "UTC\n"),
        ("cat", ""),
    ],
)
def test_a_read_only_command_needs_no_approval(bench, command, stdout):
    assert bench.data("shell_exec", command=command)["stdout"] == stdout
    assert bench.asked == []


def test_it_runs_in_the_workspace_even_before_that_exists(workbench):
    bench = workbench()
    assert bench.data("shell_exec", command="pwd")["stdout"] == f"{bench.root.resolve()}\n"


def test_a_failing_command_gives_its_status_and_message(bench):
    data = bench.data("shell_exec", command="ls missing")
    assert data["exit_code"] != 0
    assert "missing" in data["stderr"]


def test_any_other_command_needs_approval(bench):
    assert bench.call("shell_exec", command="touch b.txt", answer=Decision.DENY)["status"] == "denied"
    assert not (bench.root / "b.txt").exists()
    bench.data("shell_exec", command="touch   b.txt")
    assert (bench.root / "b.txt").exists()
    assert bench.asked[-1].detail == "touch b.txt"


def test_no_command_touches_php_without_a_person(bench):
    with pytest.raises(ToolError, match="approval"):
        bench.run_unapproved("shell_exec", command="touch a.php")
    assert not (bench.root / "a.php").exists()


@pytest.mark.parametrize(
    "rest",
    [
        "; pwd",
        "&& pwd",
        "| wc",
        "> b",
        "< a.txt",
        "$(pwd)",
        "`pwd`",
        "$HOME",
        "*",
        "~",
        "'a'",
        '"a"',
        "\npwd",
        "a\\ b",
        "{a,b}",
        "\u202ea",
    ],
)
def test_shell_metacharacters_are_refused(bench, rest):
    error = bench.refusal("shell_exec", command=f"ls {rest}")
    assert (error["code"], error["cmd_name"], error["reason"]) == ("COMMAND_REFUSED", "ls", "metacharacter")


@pytest.mark.parametrize("line", ["LS", "/bin/ls", "./ls", "cat a.txt", "A=1 ls"])
def test_the_allowlist_matches_the_first_word_exactly(workbench, line):
    assert reason(line, workbench().workspace) == "not_allowed"


@pytest.mark.parametrize(
    "name",
    [
        "rm",
        "/bin/rm",
        "mv",
        "chmod",
        "curl",
        "kill",
        "sudo",
        "crontab",
        "env",
        "bash",
        "python3.11",
        "find",
        "du",
    ],
)
def test_some_programs_are_banned_even_when_allowed(tmp_path, name):
    assert reason(name, Workspace(tmp_path, tmp_path, [name])) == "banned"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ls ..", "path_outside_workspace"),
        ("cat {outside}/private.txt", "path_outside_workspace"),
        ("grep x a.txt ../outside/private.txt", "path_outside_workspace"),
        ("ls link/", "symlink_refused"),
        ("wc link/private.txt", "symlink_refused"),
        ("head .ENV", "blocked_path"),
        ("tail k.txt", "blocked_path"),
        ("ls -RL", "option"),
        ("grep -r KEY", "option"),
        ("grep -e x .env", "option"),
        ("grep -f.env a.txt", "option"),
        ("head -n .env", "option"),
        ("wc --files0-from=a.txt", "option"),
        ("date -f .env", "option"),
        ("date -s tomorrow", "option"),
        ("date 01010000", "argument"),
        ("hostname other", "argument"),
        ("sort -o../b a.txt", "invalid_path"),
        ("sort -o ../b a.txt", "path_outside_workspace"),
        ("sort -ro{outside}/b a.txt", "path_outside_workspace"),
        ("sort --output={outside}/b a.txt", "path_outside_workspace"),
        ("sort -olink/b a.txt", "symlink_refused"),
        ("sort --random-source=.env", "blocked_path"),
    ],
)
def test_arguments_and_options_reach_nothing_else(bench, line, expected):
    assert reason(line.format(outside=bench.outside), bench.workspace) == expected


def test_our_environment_does_not_reach_the_program(workbench, tmp_path, monkeypatch):
    script = tmp_path / "report"
    script.write_text('#!/bin/sh\necho "[$PHPCLAW_SECRET_KEY]"\n')
    script.chmod(0o700)
    monkeypatch.setenv("PHPCLAW_SECRET_KEY", "ours")
    assert workbench(commands=[str(script)]).data("shell_exec", command=str(script))["stdout"] == "[]\n"


def test_long_output_is_cut_and_saved_whole(bench):
    data = bench.data("shell_exec", command="seq 5000")
    expected = "".join(f"{number}\n" for number in range(1, 5001))
    assert (data["stdout"], Path(data["output_path"]).read_text()) == (expected[:8192], expected)
    assert find_download(bench.downloads, data["download"]).read_text() == expected


def test_a_flood_of_output_is_stopped(bench):
    assert bench.call("shell_exec", command="seq 9000000")["error"]["code"] == "OUTPUT_TOO_LARGE"


def test_a_slow_command_is_stopped(bench, monkeypatch):
    monkeypatch.setattr(shell_exec, "MAX_SECONDS", 0.1)
    assert bench.call("shell_exec", command="sleep 30")["error"]["code"] == "COMMAND_TIMEOUT"
