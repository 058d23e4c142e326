"""The same call gives the same result, events and audit row, whichever door it came through."""

import json
from contextlib import ExitStack

import blinker
import pytest
from click.testing import CliRunner
from sqlalchemy import select

from phpclaw_admin.agent.events import ToolFinished
from phpclaw_admin.chat.turns import start_quick_answer, start_turn
from phpclaw_admin.cli import phpclaw
from phpclaw_admin.core.builtins import tool_named
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import AuditRecord
from phpclaw_admin.tools.base import Example
from tests.support.mcp_clients import message
from tests.support.model_server import Call


class Doors:
    """Each method makes one call as a user would, and returns the envelope that they get."""

    def __init__(self, cast, model, monkeypatch):
        self.cast, self.model, self.monkeypatch = cast, model, monkeypatch

    def agent(self, user, site, tool, arguments):
        self.model.script(Call(tool, arguments), "Done.")
        with self.cast.app.app_context():
            return self._result(start_turn(self.cast.caller(user), "bridge", "go on", site=site))

    def quick(self, user, site, tool, arguments):
        self.monkeypatch.setattr(tool_named(tool), "examples", [Example("go on", arguments)])
        with self.cast.app.app_context():
            return self._result(start_quick_answer(self.cast.caller(user), "web", tool, 0, site=site))

    def api(self, user, site, tool, arguments):
        return self._post(user, f"/api/v1/tools/{tool}?site={site}", arguments)

    def mcp(self, user, site, tool, arguments):
        reply = self._post(user, f"/s/{site}/mcp", message("tools/call", name=tool, arguments=arguments))
        if "error" in reply:
            return {"success": False, "error": {"message": reply["error"]["message"]}}
        return json.loads(reply["result"]["content"][0]["text"])

    def terminal(self, user, site, tool, arguments):
        words = ["tool", tool, json.dumps(arguments), "--site", site, "--user", user]
        return json.loads(
            CliRunner().invoke(phpclaw, words, env={"PHPCLAW_HOME": str(self.cast.home)}).stdout
        )

    def _post(self, user, path, body):
        return self.cast.app.test_client().post(path, json=body, headers=self.cast.bearer(user)).json

    def _result(self, turn):
        (finished,) = [event for event in turn.events() if isinstance(event, ToolFinished)]
        return finished.outcome.envelope


#: Each door, and its name in the audit log.
DOORS = {"agent": "bridge", "quick": "web", "api": "api", "mcp": "mcp", "terminal": "cli"}
EVENTS = ("tool.before", "tool.error", "tool.not_found", "tool.after")
ORDERS = {"columns": ["id", "billing_email"], "limit": 2}


@pytest.fixture
def doors(cast, model_server, monkeypatch):
    cast.set(**model_server.settings)
    cast.configure(redact_personal_data=False, tool_deny=["wp_media"])
    return Doors(cast, model_server, monkeypatch)


@pytest.fixture
def heard():
    contexts = []

    def receive(sender, **context):
        contexts.append(context)

    with ExitStack() as stack:
        for name in EVENTS:
            stack.enter_context(blinker.signal(name).connected_to(receive))
        yield contexts


def audited(cast, door):
    names = ("owner_name", "site", "tool", "arguments", "status", "personal", "all_sites")
    rows = select(*(getattr(AuditRecord, name) for name in names)).where(AuditRecord.door == door)
    with cast.app.app_context():
        return [tuple(row) for row in db.session.execute(rows.order_by(AuditRecord.id))]


@pytest.mark.parametrize(
    ("user", "site", "tool", "arguments", "status", "event"),
    [
        ("editor", "demo-blog", "wp_taxonomy", {"limit": 2}, "ok", None),
        ("manager", "demo-shop", "wc_get_orders", ORDERS, "ok", None),
        ("editor", "*", "wp_taxonomy", {"limit": 1}, "ok", None),
        ("admin", "demo-blog", "wp_query", {"colour": "red"}, "UNKNOWN_ARGUMENT", "tool.error"),
        ("contributor", "demo-blog", "wp_query", {"post_status": "draft"}, "FORBIDDEN", "tool.error"),
        ("editor", "demo-blog", "wp_users", {}, "FORBIDDEN", "tool.error"),
        ("admin", "demo-blog", "wp_media", {}, "FORBIDDEN", "tool.error"),
        ("admin", "demo-blog", "joomla_users", {}, "UNKNOWN_TOOL", "tool.not_found"),
    ],
)
def test_every_door_gives_the_same(doors, heard, user, site, tool, arguments, status, event):
    answers = []
    for door, logged_as in DOORS.items():
        heard.clear()
        envelope = getattr(doors, door)(user, site, tool, arguments)

        assert [each["event"] for each in heard] == list(filter(None, ["tool.before", event, "tool.after"]))
        for each in heard:
            assert (each["tool_name"], each["tool_input"], each["source"]) == (tool, arguments, logged_as)
            assert each["run_id"] == heard[0]["run_id"] != ""
        row = user, "demo-blog" if site == "*" else site, tool, json.dumps(arguments), status
        assert audited(doors.cast, logged_as) == [(*row, arguments is ORDERS, site == "*")], door
        for each in (envelope, json.loads(heard[-1]["tool_result"])):
            answers.append((each["data"], each["meta"]) if each["success"] else each["error"]["message"])
        assert envelope["success"] is (status == "ok")
    assert answers == answers[:1] * 2 * len(DOORS)


@pytest.mark.parametrize("door", DOORS)
def test_only_a_models_slips_are_forgiven(doors, door):
    envelope = getattr(doors, door)("admin", "demo-blog", "wp_comments", {"limit": 0})

    assert envelope["success"] is (door in ("agent", "mcp"))


@pytest.mark.parametrize("door", ["agent", "mcp"])
def test_a_made_up_stand_in_is_refused_and_audited(doors, heard, door):
    doors.cast.configure()

    envelope = getattr(doors, door)("admin", "demo-blog", "wp_query", {"search": "Person_bcdfghjkmn"})

    assert "stands for nothing known" in envelope["error"]["message"]
    assert [each["event"] for each in heard] == ["tool.before", "tool.error", "tool.after"]
    assert [row[4] for row in audited(doors.cast, DOORS[door])] == ["INVALID_ARGUMENT"]
