"""The real loop and toolbox, with a function playing the model and a few small tools."""

import itertools
from dataclasses import replace
from datetime import UTC, datetime

from phpclaw_admin.agent.events import Ending, Lifecycle
from phpclaw_admin.agent.loop import Agent, AgentOptions
from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.providers.types import Message, Reply, TextDelta, ToolCall, Usage
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.base import Tool, Workspace
from phpclaw_admin.tools.params import Integer, Param, Text
from phpclaw_admin.tools.policy import GrantedSite
from phpclaw_admin.tools.results import Result, ToolError, to_json
from phpclaw_admin.tools.toolbox import Toolbox

NOW = datetime(2026, 3, 9, 12, tzinfo=UTC)
_call_numbers = itertools.count(1)


def call(name, /, **arguments):
    return ToolCall(f"call_{next(_call_numbers)}", name, arguments)


class ScriptedProvider:
    """Each reply is a step or a list of them: text, a `ToolCall`, an error to raise or a function to run."""

    def __init__(self, *replies, slug="custom", model="scripted"):
        self.replies = list(replies)
        self.slug, self.model = slug, model
        self.requests = []

    def stream(self, request):
        self.requests.append(replace(request, messages=list(request.messages)))
        reply = self.replies.pop(0)
        text, calls = "", []
        for step in reply if isinstance(reply, list) else [reply]:
            if isinstance(step, str):
                text += step
                yield TextDelta(step)
            elif isinstance(step, ToolCall):
                calls.append(step)
            elif isinstance(step, Exception):
                raise step
            elif item := step():
                yield item
        message = Message("assistant", text, tuple(calls), replay={"signed": len(self.requests)})
        yield Reply(message, Usage(100, 10), self.slug, self.model)


class Echo(Tool):
    name = "echo"
    description = "Give the arguments back. It is for tests."
    params = (
        Text("search"),
        Integer("limit", minimum=1, maximum=50),
        Integer("post_id", minimum=1),
        Param("data"),
    )
    reads_site = True

    def run(self, arguments, context):
        context.memo["echoes"] = context.memo.get("echoes", 0) + 1
        return Result({name: arguments[name] for name in arguments.given})


class Broken(Tool):
    name = "broken"
    description = "Always refuse."

    def run(self, arguments, context):
        raise ToolError("LOG_UNAVAILABLE", "There is no log.")


class Save(Tool):
    name = "save"
    description = "Add a line to a file."
    params = (Text("line", required=True),)
    changes = True

    def run(self, arguments, context):
        with (context.workspace.root / "saved.txt").open("a") as file:
            print(arguments["line"], file=file)
        return Result({"echoes": context.memo.get("echoes", 0)})


def toolbox_for(specs, folder, tools=(), **fields):
    sites = [GrantedSite(Site(spec)) for spec in specs]
    workspace = Workspace(folder, folder)
    return Toolbox([Echo(), Broken(), Save(), *tools], CONSOLE, sites, workspace, clock=lambda: NOW, **fields)


def agent_for(provider, toolbox, **fields):
    options = {name: fields.pop(name) for name in list(fields) if name in AgentOptions.__dataclass_fields__}
    return Agent(provider, toolbox, AgentOptions(**options), run_id="RUN", conversation_id="TALK", **fields)


class Events(list):
    def __init__(self, stream):
        super().__init__(stream)
        assert self.of(Ending) == self[-1:]
        self.ending = self[-1]

    def of(self, kind):
        return [event for event in self if isinstance(event, kind)]

    def fired(self, name):
        return [event.context for event in self.of(Lifecycle) if event.name == name]


def result(tool_call, data, **meta):
    envelope = Result(data, {"mode": "query", **meta}).envelope()
    return Message("tool", to_json(envelope), tool_call_id=tool_call.id, tool_name=tool_call.name)


def past_turn(question, tool, data, answer):
    asked = call(tool)
    return [
        Message("user", question),
        Message("assistant", "", (asked,)),
        result(asked, data),
        Message("assistant", answer),
    ]
