"""A typed question while no model is connected: run the quick answer that it is, or offer the nearest."""

from copy import copy

from phpclaw_admin.agent.events import Failed
from phpclaw_admin.calls.scope import Scope
from phpclaw_admin.chat.quick import clear_match, nearest
from phpclaw_admin.chat.runner import Events, run_one_tool
from phpclaw_admin.chat.running import Turn
from phpclaw_admin.settings.endpoints import provider_problem
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.tools.base import runnable_examples

_NO_MODEL = "No model is connected, so only quick answers work."


def falls_back(scope: Scope) -> bool:
    """A program at another door needs the error."""
    return scope.door == "web" and provider_problem(scope.settings) is not None


def match_or_offer(text: str, turn: Turn) -> Events:
    toolbox, recorder = turn.scope.toolbox(), turn.recorder
    recorder.is_quick = True
    try:
        tools = [copy(tool) for tool in toolbox.available()]
    except SiteError as error:
        yield Failed("site_unavailable", str(error))
        return
    sites, places = [granted.site for granted in toolbox.sites], {}
    for tool in tools:
        runnable = runnable_examples(tool, toolbox.caller, sites)
        tool.examples, places[tool.name] = tuple(runnable.values()), list(runnable)
    # A retry is meant to get a model's answer, and a card would not take the old one's place.
    if not recorder.progress.is_retry and (match := clear_match(tools, text, toolbox.clock().date())):
        yield from run_one_tool(*match, turn)
        return
    recorder.offered = [[name, places[name][place]] for name, place in nearest(tools, text)]
    yield Failed("not_configured", _NO_MODEL)
