"""A broken extension is named and skipped, and the console goes on."""

from textwrap import indent

import pytest

from phpclaw_admin.agent.events import Failed, Finished
from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.chat.turns import start_turn
from phpclaw_admin.core.config import Config
from phpclaw_admin.core.console import console
from phpclaw_admin.core.registry import Registry
from phpclaw_admin.operations.doctor import diagnose
from tests.support.model_server import Call

PREAMBLE = """
from phpclaw_admin.extend import *

def tool(**attributes):
    usual = {"name": "mine", "description": "Mine.", "run": lambda *_: Result({"mine": True})}
    return type("Mine", (Tool,), usual | attributes)()

def fail(*_):
    raise RuntimeError("out of order")
"""


def hook(kind, body, parameters=""):
    return f"@hookimpl\ndef phpclaw_extra_{kind}({parameters}):\n{indent(body, '    ')}\n"


SOUND = hook("skills", "return [Skill('sound', 'Sound.', 'Works.')]")
#: The code, and words of the problem.
UNLOADABLE = [
    ("import no_such_module", "ModuleNotFoundError"),
    ("def (", "SyntaxError"),
    ("raise SystemExit('needs a licence')", "needs a licence"),
    (hook("tool", "return []"), "unknown hook 'phpclaw_extra_tool'"),
    (hook("tools", "return tools", "tools"), "phpclaw_extra_tools"),
]
FAULTY = [
    (hook("tools", "fail()"), "out of order"),
    (hook("tools", "yield tool()\nfail()"), "out of order"),
    (hook("tools", "return tool()"), "not iterable"),
    (hook("tools", "return [type(tool())]"), "got the class Mine"),
    (hook("tools", "return [tool(description=None)]"), "description must be"),
    (hook("tools", "return [tool(name='My Tool')]"), "'My Tool' must be"),
    (hook("tools", "return [tool(groups='content')]"), "groups must be a tuple"),
    (hook("tools", "return [tool(params=({'name': 'a'},))]"), "params must be a tuple"),
    (hook("tools", "return [tool(effect='write')]"), "effect is read or change"),
    (hook("tools", "return [tool(needs='files')]"), "needs must be a tuple"),
    (hook("tools", "return [tool(fields={'total': 'money'})]"), "fields must map keys to types"),
    (hook("guards", "return [fail]"), "expected a Guard"),
    (hook("guards", "return [Guard('mine', fail, priority='high')]"), "priority must be"),
    (hook("hooks", "return [{'event': 'tool.after', 'handler': fail}]"), "expected a Listener"),
    (hook("hooks", "return [Listener('tool.afterwards', fail)]"), "no event tool.afterwards"),
    (hook("memory_drivers", "return [fail]"), "mapping of names to factories"),
    (hook("providers", "return {'mine': fail}"), "expected a ProviderDefinition"),
    (hook("tools", "return [tool(name='wp_query')]"), "wp_query is taken"),
    (hook("tools", "return [tool(name='load_skill')]"), "load_skill is taken"),
    (hook("guards", "return [Guard('injection', fail)]"), "injection is taken"),
    (hook("memory_drivers", "return {'database': fail}"), "database is taken"),
    (hook("providers", "return [ProviderDefinition('custom', 'Mine', fail)]"), "custom is taken"),
]


@pytest.fixture
def install(install_module):
    return lambda name, code: install_module(name, PREAMBLE + code)


def contents(registry):
    return (
        registry.tools,
        registry.guards,
        registry.listeners,
        registry.memory_drivers,
        registry.providers,
        {skill.name: skill for skill in registry.skills if skill.name != "sound"},
    )


@pytest.fixture
def built_ins(tmp_path):
    return contents(Registry(Config(), tmp_path))


@pytest.mark.parametrize(("code", "words"), UNLOADABLE + FAULTY)
def test_it_is_named_and_what_is_sound_stays(built_ins, install, tmp_path, code, words):
    install("broken", SOUND + code)
    install("other", "")
    registry = Registry(Config(), tmp_path)
    (problem,) = registry.problems
    assert problem.startswith("Extension broken: ")
    assert words in problem
    assert contents(registry) == built_ins
    is_loaded = (code, words) in FAULTY
    assert registry.extensions == (["broken", "other"] if is_loaded else ["other"])
    assert any(skill.name == "sound" for skill in registry.skills) == is_loaded


def test_a_taken_name_costs_only_that_part(built_ins, install, tmp_path):
    install("built-in", SOUND)
    install("first", hook("tools", "return [tool(description='First.'), tool()]"))
    install("second", hook("tools", "return [tool(), tool(name='other')]"))
    install("third", hook("skills", "return [Skill('WP-Plugin-Creator', 'Mine.', 'Mine.')]"))
    registry = Registry(Config(), tmp_path)
    added = [(tool.name, tool.description) for tool in registry.tools if tool not in built_ins[0]]
    assert added == [("mine", "First."), ("other", "Mine.")]
    assert contents(registry)[1:] == built_ins[1:]
    named = [problem.split()[1] for problem in registry.problems]
    assert named == ["built-in:", "first:", "second:", "third:"]


def test_a_bad_entry_in_config_costs_only_that_entry(install, tmp_path):
    install("other", "GUARD = Guard('mine', fail)")
    config = Config(
        guards=("extension_0:fail", "extension_0:GUARD", "missing:GUARD"),
        hooks=({"event": "agent.after"}, {"event": "agent.after", "handler": "extension_0:fail"}, 5),
        skills=("missing.md", {"name": "sound", "content": "Works."}, {"name": 1, "content": ""}),
    )
    registry = Registry(config, tmp_path)
    assert [problem.partition(" was skipped")[0] for problem in registry.problems] == [
        f"Extension config.toml: entry {number} of {key}"
        for key in ("guards", "hooks", "skills")
        for number in (1, 3)
    ]
    kept = registry.guards[-1].name, registry.listeners[-1].event, registry.skills[-1].name
    assert kept == ("mine", "agent.after", "sound")


def ask(core, model_server, *script):
    core.set(**model_server.settings)
    model_server.script(*script)
    return list(start_turn(CONSOLE, "cli", "Run mine").events())[-1]


def test_a_turn_goes_on_and_the_doctor_names_each(install, core, model_server):
    install("absent", "import no_such_module")
    install("clashing", hook("tools", "return [tool(name='load_skill')]"))
    install("noisy", hook("hooks", "return [Listener('*', fail)]"))
    install("raising", hook("guards", "fail()"))
    ending = ask(core, model_server, "Fine.")
    assert (type(ending), ending.text) == (Finished, "Fine.")
    warnings = [str(check.summary) for check in diagnose() if str(check.title) == "Extensions"]
    assert sorted(warning.split()[1] for warning in warnings) == ["absent:", "clashing:", "raising:"]


@pytest.mark.parametrize("run", ["fail", "lambda *_: {'a': 1}", "lambda *_: Result({'a': {1, 2}})"])
def test_a_tool_that_fails_or_returns_no_json_is_an_error_for_the_model(install, core, model_server, run):
    install("mine", hook("tools", f"return [tool(run={run})]"))
    assert ask(core, model_server, Call("mine"), "Sorry.").text == "Sorry."
    assert "TOOL_FAILED" in model_server.requests[1]["messages"][-1]["content"]


def test_a_guard_that_raises_blocks_and_is_named(install, core, model_server):
    install("mine", hook("guards", "return [Guard('flaky', fail)]"))
    ending = ask(core, model_server)
    assert (type(ending), console().registry.problems, model_server.requests) == (Failed, [], [])
    assert "guard flaky failed" in ending.message
