import json
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
import requests
from sqlalchemy import select, update

from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import Conversation
from tests.cli.stored import stored_messages
from tests.support.model_server import HANG
from tests.support.servers import is_listening, wait_until


def ask(server, core, message):
    body, headers = {"message": message}, core.bearer("admin")
    return requests.post(
        f"{server.url}/api/v1/chat?token=in-the-query", json=body, headers=headers, timeout=120
    )


def test_a_first_run_makes_the_store_and_says_how_to_begin(terminal):
    with terminal.serve() as server:
        assert server.output() == f"Serving on http://127.0.0.1:{server.port}\n"
        assert f"{server.url}/setup and enter the code" in server.log()
        assert requests.get(server.url).url == f"{server.url}/setup"
        workers = wait_until(lambda: len(found := server.workers()) == 2 and found, "two workers")
        assert server.stop() == 0
    assert not [pid for pid in workers if Path(f"/proc/{pid}").exists()]


@pytest.mark.parametrize("command", ["serve", "demo"])
def test_a_taken_port_is_one_line(new_cli, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}: it is in use" in new_cli.fails(command, "--port", port)
    assert not new_cli.home.exists()


def test_the_log_is_json_with_run_ids_and_no_content(shell, core, model):
    core.set(api_key="sk-provider-key")
    model.script("private answer")
    with shell.serve("--workers=1") as server:
        conversation = ask(server, core, "private question").json()["conversation_id"]
        requests.get(f"{server.url}/private-path")
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            client.sendall(b"GET /?private HTTP/1.1\r\nprivate header\r\n\r\n")
            assert b"400" in client.recv(100)
        server.stop()
    entries = [json.loads(line) for line in server.log().splitlines()]
    [turn] = [entry for entry in entries if "run_id" in entry]
    assert (turn["conversation_id"], turn["outcome"], len(turn["run_id"])) == (conversation, "finished", 26)
    assert ("/api/v1/chat", 200) in [(entry.get("route"), entry.get("status")) for entry in entries]
    for hidden in ("private", "in-the-query", "sk-provider-key", core.token("admin")):
        assert hidden not in server.log()


@pytest.mark.parametrize("how", ["SIGTERM", "Ctrl+C"])
def test_a_running_turn_finishes_before_the_server_stops(shell, core, model, how):
    release = threading.Event()
    model.script(["Begun ", release, "and finished."])
    with shell.serve("--workers=1") as server, ThreadPoolExecutor() as pool:
        reply = pool.submit(ask, server, core, "Go")
        wait_until(lambda: model.requests, "the model's request")
        if how == "SIGTERM":
            server.process.terminate()
        else:
            os.killpg(server.pid, signal.SIGINT)
        wait_until(lambda: "Handling signal" in server.log(), "the signal")
        release.set()
        assert reply.result().json()["text"] == "Begun and finished."
        assert server.process.wait(60) == 0
    assert stored_messages()[-1] == ("assistant", "Begun and finished.")
    assert not is_listening(server.port)


def test_a_second_ctrl_c_stops_at_once_and_keeps_the_text(shell, core, model):
    model.script(["Half", HANG])
    with shell.serve("--workers=1") as server, ThreadPoolExecutor() as pool:
        pool.submit(ask, server, core, "Go")
        wait_until(lambda: partial_text() == "Half", "the first words")
        os.killpg(server.pid, signal.SIGINT)
        wait_until(lambda: "Ctrl+C again" in server.log(), "the first signal")
        os.killpg(server.pid, signal.SIGINT)
        assert server.process.wait(60) == 0
    assert partial_text() == "Half" or stored_messages()[-1] == ("assistant", "Half")


def partial_text():
    text = db.session.scalar(select(Conversation.partial_text))
    db.session.commit()
    return text


def test_the_server_applies_retention_by_itself(cli, shell, core, model):
    cli.ok("send", "Old")
    db.session.execute(update(Conversation).values(updated_at=utc_now() - timedelta(days=8)))
    db.session.commit()
    cli.ok("send", "New")
    core.set(retention_days="7")
    with shell.serve("--workers=1") as server:
        wait_until(lambda: "Old conversations were deleted" in server.log(), "retention")
    assert stored_messages() == [("user", "New"), ("assistant", "OK")]
