"""The loop with the real adapter and wrappers, against a server that misbehaves."""

import pytest

from phpclaw_admin.agent.events import Failed, ToolFinished
from phpclaw_admin.providers.catalog import DEFINITIONS
from phpclaw_admin.providers.types import Message, ProviderConfig
from phpclaw_admin.providers.wrappers import Retrying
from tests.support.model_server import CUT, HANG, Call, Error
from tests.support.scripted_agent import Events, agent_for

AT_ONCE = {"Retry-After": "0"}


@pytest.fixture
def agent(model_server, toolbox):
    custom = next(definition for definition in DEFINITIONS if definition.slug == "custom")
    provider = custom.build(ProviderConfig(model_server.model, base_url=model_server.url, deadline=1))
    return agent_for(Retrying(provider), toolbox)


@pytest.mark.parametrize(
    "trouble",
    [
        Error(429, headers=AT_ONCE),
        Error(503, headers=AT_ONCE),
        [Call("echo", '{"limit": 5}'), CUT],
        Call("echo", '{"limit": '),
        Call("no_such_tool"),
        "",
    ],
    ids=["429", "503", "cut mid-call", "malformed arguments", "unknown tool", "blank reply"],
)
def test_the_run_recovers_and_no_broken_call_runs(agent, model_server, trouble):
    model_server.script(trouble, "Recovered.")
    events = Events(agent.run([], "hello"))
    assert events.ending.text == "Recovered."
    assert not any(finished.outcome.success for finished in events.of(ToolFinished))


@pytest.mark.parametrize(
    "script",
    [[Error(429, headers=AT_ONCE)] * 3, [Error(500, headers=AT_ONCE)] * 3, [["Half", HANG]], [["Half", CUT]]],
    ids=["429", "500", "hang", "cut mid-text"],
)
def test_a_lasting_fault_is_one_line_and_the_conversation_goes_on(agent, model_server, script):
    model_server.script(*script, "Back again.")
    failed = Events(agent.run([], "first")).ending
    assert isinstance(failed, Failed)
    assert failed.code in ("provider", "rate_limited")
    assert len(failed.message.splitlines()) == 1
    assert Events(agent.run([Message("user", "first")], "second")).ending.text == "Back again."
    assert {"role": "user", "content": "first"} in model_server.requests[-1]["messages"]
