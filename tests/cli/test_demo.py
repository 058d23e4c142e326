import json
import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from datetime import date, timedelta
from pathlib import Path

import requests

from phpclaw_admin.cli import demo_install
from phpclaw_admin.core.console import create_core_app
from tests.support.processes import Terminal
from tests.support.servers import free_port

CHECKOUT = Path(__file__).parents[2]


def sign_in(server, printed=None):
    """A session, as a browser would get one from what the demo printed."""
    typed = dict(re.findall(r"(Username|Password): (\S+)", printed or server.output()))
    session = requests.Session()
    token = re.search(r'name="csrf_token"[^>]*value="([^"]+)', session.get(f"{server.url}/login").text)[1]
    form = {"username": typed["Username"], "password": typed["Password"], "csrf_token": token}
    session.post(f"{server.url}/login", form)
    return session


def test_the_demo_signs_you_in_and_leaves_a_real_install_alone(cli, shell, model_server):
    before = [cli.ok(*command.split()) for command in ("user list", "site list", "settings show")]
    shell.env |= {
        "PHPCLAW_DATABASE_URL": f"sqlite:///{cli.home}/phpclaw.db",
        "PHPCLAW_REDIS_URL": f"redis://127.0.0.1:{free_port()}",
        "OPENAI_BASE_URL": model_server.url,
        "PHPCLAW_MODEL": model_server.model,
    }
    with shell.serve(command="demo") as server:
        first, session = server.output(), sign_in(server)
        assert "Harbour Bean Coffee" in session.get(f"{server.url}/sites").text
        assert "phpclaw_session" not in session.cookies
        assert "Questions go to Custom (scripted)" in server.log()
        assert shell.ok("--demo", "send", "Hello") == "OK\n"
        [built] = cli.home.glob("demo/sites/*/built")
        built_at = built.stat().st_mtime_ns
        assert server.stop() == 0

        server.start()
        assert sign_in(server).get(f"{server.url}/sites").url.endswith("/sites")
        assert "/login" in sign_in(server, first).get(f"{server.url}/sites").url
        assert built.stat().st_mtime_ns == built_at
    assert [cli.ok(*command.split()) for command in ("user list", "site list", "settings show")] == before


def test_the_sites_are_dated_up_to_each_new_day(new_cli, monkeypatch):
    def newest_order(today):
        monkeypatch.setattr(demo_install, "date", type("Calendar", (), {"today": lambda: today}))
        with create_core_app({"PHPCLAW_HOME": new_cli.home}).app_context():
            demo_install.refresh_sites()
        sql = json.dumps({"sql": "SELECT MAX(date_created) AS newest FROM wp_wc_order_stats"})
        return date.fromisoformat(
            json.loads(new_cli.ok("tool", "db_query", sql))["data"]["rows"][0]["newest"][:10]
        )

    for today in (date(2026, 3, 1), date(2026, 4, 15)):
        assert timedelta(0) <= today - newest_order(today) <= timedelta(days=1)
    assert [folder.name for folder in (new_cli.home / "sites").iterdir()] == ["2026-04-15"]


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
    )
    [wheel] = tmp_path.glob("*.whl")
    installed = tmp_path / "installed"
    zipfile.ZipFile(wheel).extractall(installed)
    # With -S no .pth file is read, so the libraries are there but the editable checkout is not.
    libraries = dict.fromkeys(sysconfig.get_path(name) for name in ("purelib", "platlib"))
    terminal = Terminal(tmp_path / "user" / "home", PYTHONPATH=os.pathsep.join([str(installed), *libraries]))
    terminal.program = [sys.executable, "-S", "-m", "flask", "phpclaw"]
    with terminal.serve(command="demo") as server:
        session = sign_in(server)
        for path in ("/", "/chat", "/guide", "/settings"):
            page = session.get(server.url + path)
            assert (page.status_code, page.url) == (200, server.url + path)
        assets = re.findall(r'(?:href|src)="(/static/[^"]+)', page.text)
        assert assets and all(session.get(server.url + asset).ok for asset in assets)
    assert "Harbour Bean" in terminal.ok("--demo", "digest", "--format=html")
