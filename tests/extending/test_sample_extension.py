"""The package in docs/extending.md, installed by pip and used from the terminal."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from phpclaw_admin import extend, hookspecs
from tests.support.model_server import Call
from tests.support.processes import Terminal

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("acme")
    (folder / "acme.py").write_text("\n\n".join(blocks("python")))
    (folder / "pyproject.toml").write_text(blocks("toml")[0])
    return folder


@pytest.fixture(scope="module")
def installed(source, tmp_path_factory):
    target = tmp_path_factory.mktemp("site-packages")
    offline = ["--no-index", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", target, source], check=True)
    return target


@pytest.fixture
def terminal(installed, cast_home, tmp_path):
    return Terminal(cast_home, PYTHONPATH=str(installed), ACME_NOTES=str(tmp_path / "notes.db"))


def count_rows(database, sql):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(sql).fetchone()[0]


def test_the_page_names_every_hook_and_public_name():
    hooks = [name for name in vars(hookspecs) if name.startswith("phpclaw_")]
    assert len(hooks) == 6
    assert [name for name in (*hooks, *extend.__all__) if f"`{name}`" not in PAGE] == []
    assert {name for name in vars(extend) if not name.startswith("_")} == set(extend.__all__)


def test_the_tool_listener_and_signal_work_in_a_turn(terminal, core, model_server, demo_specs):
    core.set(**model_server.settings)
    model_server.script(Call("acme_count", {"type": "page"}), "Done.")
    done = terminal.run("send", "How many pages do we have?", "--user", "contributor")
    assert done.returncode == 0, done.stderr
    first, second = model_server.requests
    assert "acme_count" in [tool["function"]["name"] for tool in first["tools"]]
    pages = count_rows(
        demo_specs["demo-blog"].database_url.removeprefix("sqlite:///"),
        "SELECT COUNT(*) FROM wp_posts WHERE post_type = 'page' AND post_status = 'publish'",
    )
    assert json.loads(second["messages"][-1]["content"])["data"] == {"count": pages} != {"count": 0}
    assert "acme saw acme_count\n" in done.stderr
    assert "acme counted 2 iterations\n" in done.stderr


def test_the_guard_blocks_a_turn(terminal, core, model_server):
    core.set(**model_server.settings)
    done = terminal.run("send", "When does Bluebird launch?")
    assert (done.returncode, model_server.requests) == (1, [])
    assert "That project is confidential." in done.stderr


def test_the_provider_gets_the_skill_and_what_the_driver_remembers(terminal, core):
    core.configure(memory_driver="acme")
    terminal.ok("memory", "set", "teapots", "Our teapots are blue.")
    assert count_rows(terminal.env["ACME_NOTES"], "SELECT COUNT(*) FROM notes") == 1
    reply = terminal.ok("send", "Describe teapots in brand_voice", "--provider", "echo")
    assert reply.startswith("You said: ")
    assert "Our teapots are blue." in reply
    assert "Give sizes in centimetres." in reply


def test_the_config_example_works_without_installing(source, core, model_server):
    core.set(**model_server.settings)
    (core.home / "config.toml").write_text(blocks("toml")[1])
    (core.home / "skills").mkdir()
    (core.home / "skills/tone.md").write_text("---\ndescription: Our tone.\n---\nBe kind.")
    terminal = Terminal(core.home, PYTHONPATH=str(source))
    model_server.script(Call("load_skill", {"name": "returns"}), "Done.")
    done = terminal.run("send", "Answer in our tone")
    assert (done.returncode, done.stderr.count("acme saw load_skill\n")) == (0, 2), done.stderr
    sent = json.dumps(model_server.requests[1]["messages"])
    assert "Be kind." in sent
    assert "Allow 30 days." in sent
    assert "That project is confidential." in terminal.run("send", "bluebird?").stderr
