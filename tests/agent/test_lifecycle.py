from pathlib import Path

import blinker

from phpclaw_admin.agent.events import Lifecycle, announced
from phpclaw_admin.agent.lifecycle import EVENT_NAMES, Dispatcher, Listener
from phpclaw_admin.providers.types import ProviderNotice
from phpclaw_admin.tools.policy import GrantedSite, Policy
from phpclaw_admin.tools.workspace import TOOLS
from tests.support.scripted_agent import Events, ScriptedProvider, agent_for, call, toolbox_for


def test_listeners_run_by_priority_then_registration_with_wildcards_last():
    order = []

    def listener(label, event, priority):
        return Listener(event, lambda context: order.append(label), priority)

    listeners = [("all", "*", 0), ("b", "tool.after", 10), ("c", "tool.after", 10), ("a", "tool.after", 1)]
    listeners += [("tools", "tool.*", 5), ("other", "agent.after", 1)]
    Dispatcher([listener(*each) for each in listeners]).fire("tool.after", {})
    assert order == ["a", "b", "c", "all", "tools"]


def test_a_failing_listener_or_receiver_is_only_logged(caplog):
    heard = []

    def fail(*args, **context):
        raise RuntimeError("oops")

    def receive(sender, **context):
        heard.append((sender, context))

    signal = blinker.signal("agent.before")
    with signal.connected_to(fail), signal.connected_to(receive):
        Dispatcher([], bridge=False).fire("agent.before", {"message": "unheard"})
        Dispatcher([Listener("agent.before", fail)], bridge=True).fire("agent.before", {"message": "hi"})
    assert heard == [("agent.before", {"event": "agent.before", "message": "hi"})]
    assert caplog.text.count("A listener of agent.before failed") == 2


def test_a_turn_fires_its_events_in_order_with_their_ids(toolbox):
    heard = []
    retry = ProviderNotice("provider.retry", {"attempt": 1, "error": "Busy."})
    provider = ScriptedProvider([lambda: retry, call("echo", limit=2)], "Done.")
    list(
        announced(
            agent_for(provider, toolbox).run([], "hello"), Dispatcher([Listener("*", heard.append)]).fire
        )
    )
    expected = """agent.before stream.start agent.iteration provider.request provider.retry provider.response
        tool.before tool.after agent.iteration provider.request provider.token provider.response stream.end
        agent.after"""
    assert [context["event"] for context in heard] == expected.split()
    assert {(context["run_id"], context["conversation_id"]) for context in heard} == {("RUN", "TALK")}
    last = {context["event"]: context for context in heard}
    assert (
        last["tool.after"].items() >= {"tool_name": "echo", "parent_run_id": "RUN_I1", "iteration": 1}.items()
    )
    assert last["provider.token"].items() >= {"token": "Done.", "model": "scripted"}.items()
    assert last["agent.after"].items() >= {"text": "Done.", "iterations": 2}.items()


def test_shell_commands_fire_exec_or_denied(blog, tmp_path):
    toolbox = toolbox_for([blog], tmp_path, TOOLS)
    toolbox.sites = [GrantedSite(toolbox.sites[0].site, Policy(opt_in=["shell_exec"]))]
    provider = ScriptedProvider(
        [call("shell_exec", command="pwd"), call("shell_exec", command="id -u")], "ok"
    )
    events = Events(agent_for(provider, toolbox).run([], "where am I?"))
    assert [context["cmd_name"] for context in events.fired("shell.exec")] == ["pwd"]
    assert [context["command"] for context in events.fired("shell.denied")] == ["id -u"]
    assert {event.name for event in events.of(Lifecycle)} <= set(EVENT_NAMES)


def test_every_event_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "agent.md").read_text()
    assert [name for name in EVENT_NAMES if f"`{name}`" not in page] == []
