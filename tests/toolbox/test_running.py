"""What the toolbox does around any tool: validation, approval, scrubbing, the size limit and audit."""

import json
from dataclasses import replace
from datetime import datetime

import pytest

from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.tools.approval import ApprovalPendingError, Decision
from phpclaw_admin.tools.base import Proposal, Tool
from phpclaw_admin.tools.params import Arguments, Choice, Flag, Integer, Moment, Param, Text, TextList
from phpclaw_admin.tools.results import Result, ToolError, json_size, to_json
from phpclaw_admin.tools.toolbox import MAX_RESULT_BYTES
from tests.support.site_tools import toolbox_over
from tests.support.sites import NOW

STRIPE_KEY = "sk_live_" + "4eC39HqLyjWDarjtT1zdp7dc"
PARAMS = (
    Integer("count", minimum=1, maximum=500, default=10, error="INVALID_LIMIT"),
    Flag("flag"),
    Choice("period", values=("last_month", "instock")),
    TextList("names"),
    Text("text", max_length=60),
    Moment("day"),
    Param("anything"),
)


class Probe(Tool):
    name, description, params = "probe", "Answers as told.", PARAMS

    def __init__(self, answer=lambda arguments, context: Result({}), **declared):
        self.answer, self.runs = answer, []
        vars(self).update(declared)

    def run(self, arguments, context):
        self.runs.append(context.approved)
        return self.answer(arguments, context)


@pytest.fixture
def audited():
    return []


@pytest.fixture
def run(demo_specs, audited):
    def run(tool, arguments=None, *approver, **changes):
        spec = replace(demo_specs["demo-blog"], **changes)
        return toolbox_over([spec], tools=[tool], audit=audited.extend).run(
            "probe", arguments or {}, *approver
        )

    return run


def raising(error):
    def answer(arguments, context):
        raise error

    return Probe(answer)


@pytest.mark.parametrize(
    ("name", "spellings", "meant"),
    [
        ("count", [192, "192", " 192 ", 192.0, "#192"], 192),
        ("count", [None, ""], 10),
        ("flag", [True, "true", "TRUE", "yes", 1], True),
        ("flag", [False, "false", "0", 0], False),
        ("period", ["last_month", "Last month", "LAST-MONTH "], "last_month"),
        ("period", ["in stock", "in_stock"], "instock"),
        ("names", [["a", "b"], "a, b", '["a","b"]', ["a", "", "b", "a"]], ["a", "b"]),
        (
            "day",
            ["2026-03-31", "2026/3/31", "31.03.2026", "3/31/2026", "March 31st, 2026"],
            datetime(2026, 3, 31),
        ),
    ],
)
def test_a_plain_meaning_is_taken(name, spellings, meant):
    assert [Arguments(PARAMS, {name: spelling})[name] for spelling in spellings] == [meant] * len(spellings)


@pytest.mark.parametrize(
    ("arguments", "code", "says"),
    [
        ({"count": 0}, "INVALID_LIMIT", "from 1 up to 500"),
        ({"count": 2.5}, "INVALID_LIMIT", "whole number"),
        ({"count": True}, "INVALID_LIMIT", "whole number"),
        ({"flag": "maybe"}, "INVALID_ARGUMENT", "true or false"),
        ({"period": "-instock"}, "INVALID_ARGUMENT", "last_month, instock"),
        ({"names": [1]}, "INVALID_ARGUMENT", "list of strings"),
        ({"text": "x" * 61}, "INVALID_ARGUMENT", "at most 60"),
        ({"day": "01/02/2026"}, "INVALID_DATE", "day/month or month/day"),
        ({"cuont": 1}, "UNKNOWN_ARGUMENT", "cuont"),
    ],
)
def test_a_bad_argument_is_explained_and_nothing_runs(run, audited, arguments, code, says):
    tool = Probe()
    envelope = run(tool, arguments).envelope
    assert (envelope["error"]["code"], envelope["data"], envelope["meta"]) == (code, None, {"mode": "error"})
    assert says in envelope["error"]["message"]
    assert (tool.runs, [entry.status for entry in audited]) == ([], [code])


@pytest.mark.parametrize(
    "sent",
    [r'{"\ud83d": 1}', r'{"text": "\ud83d"}', '{"anything": ' + "[" * 800 + "]" * 800 + "}"],
    ids=["name", "value", "deep"],
)
def test_any_json_gets_an_answer_that_can_be_stored(run, audited, sent):
    envelope = run(Probe(lambda arguments, _: Result(dict(arguments))), json.loads(sent)).envelope
    assert json.loads(to_json([envelope, audited[0].arguments]).encode())[0] == envelope
    assert envelope.get("error", {}).get("code") != "TOOL_FAILED"


def test_a_call_is_audited_without_its_credentials(run, audited):
    run(Probe(), {"text": STRIPE_KEY, "anything": {"Authorization": "abc"}, "count": "3"})
    [entry] = audited
    assert (entry.site, entry.tool, entry.status, entry.started_at) == ("demo-blog", "probe", "ok", NOW)
    assert entry.arguments == {"text": WITHHELD, "anything": {"Authorization": WITHHELD}, "count": "3"}


def test_secrets_leave_results_warnings_and_errors(run):
    leak = f"{STRIPE_KEY} and db-Pa55word!"
    site = {"database_url": "mysql://user:db-Pa55word!@127.0.0.1/unused"}
    leaky = Probe(lambda *_: Result({"rows": [{"a": [leak]}]}, {"note": leak}, [{"message": leak}]))
    clean = f"{WITHHELD} and {WITHHELD}"
    assert to_json(run(leaky, **site).envelope).count(clean) == 3
    assert run(raising(ToolError("NO", leak)), **site).envelope["error"]["message"] == clean


def test_a_crash_is_logged_and_its_text_is_not_returned(run, caplog):
    error = run(raising(RuntimeError("private detail"))).envelope["error"]
    assert (error["code"], "private" in error["message"]) == ("TOOL_FAILED", False)
    assert "probe failed on site demo-blog" in caplog.text


def test_entities_are_decoded_only_in_site_data(run):
    def answer(arguments, context):
        return Result({"text": "Tea &amp; cake &#8211; ?a=1&copy=2"})

    assert run(Probe(answer, reads_site=True)).envelope["data"]["text"] == "Tea & cake – ?a=1&copy=2"
    assert "&amp;" in run(Probe(answer)).envelope["data"]["text"]


def test_a_large_result_loses_whole_rows_and_says_where_to_go_on(run):
    rows = [{"id": number, "text": "é" * 1000} for number in range(400)]
    envelope = run(Probe(lambda *_: Result({"rows": rows}, {"count": 400, "offset": 7}))).envelope
    kept = envelope["data"]["rows"]
    assert MAX_RESULT_BYTES - 3000 < json_size(envelope) <= MAX_RESULT_BYTES
    assert kept == rows[: len(kept)]
    assert (envelope["meta"]["count"], envelope["meta"]["next_offset"]) == (len(kept), 7 + len(kept))
    assert [warning["code"] for warning in envelope["warnings"]] == ["OUTPUT_TRUNCATED"]


def test_a_large_result_without_rows_is_refused(run):
    assert run(Probe(lambda *_: Result({"text": "x" * MAX_RESULT_BYTES}))).error_code == "OUTPUT_TOO_LARGE"


@pytest.mark.parametrize(
    ("decision", "code", "runs"),
    [
        (Decision.APPROVE, None, [True]),
        (Decision.WAIVE, None, [False]),
        (Decision.DENY, "DENIED", []),
        ("yes", "DENIED", []),
    ],
)
def test_a_change_runs_only_on_an_explicit_decision(run, decision, code, runs):
    tool = Probe(changes=True)
    assert (run(tool, {}, lambda request: decision).error_code, tool.runs) == (code, runs)


def test_a_change_is_denied_with_nobody_to_ask_and_waits_for_somebody(run):
    tool = Probe(changes=True)
    assert run(tool).envelope["status"] == "denied"
    with pytest.raises(ApprovalPendingError) as pending:
        run(tool, {"count": 3}, lambda request: Decision.LATER)
    assert (pending.value.request.proposal.detail, tool.runs) == ("count: 3", [])


def test_an_approval_is_void_if_the_change_has_become_another(run):
    proposals = iter([Proposal("Write one line"), Proposal("Write two lines")])
    tool = Probe(changes=True, propose=lambda *_: next(proposals))
    assert (run(tool, {}, lambda request: Decision.APPROVE).error_code, tool.runs) == ("DENIED", [])
