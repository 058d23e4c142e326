"""Ask the questions on sample sites in a temporary folder. Nothing is stored, and no real site is read."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from phpclaw_admin.agent.events import Failed, Finished, Lifecycle, ToolFinished
from phpclaw_admin.agent.loop import Agent, AgentOptions
from phpclaw_admin.agent.selection.others import LoadTool
from phpclaw_admin.caller import CONSOLE, EVERY
from phpclaw_admin.calls.stand_ins import stand_ins_for
from phpclaw_admin.core.builtins import phpclaw_extra_tools
from phpclaw_admin.demo.sites import build_demo_sites
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations.evaluation.marking import Verdict, mark
from phpclaw_admin.operations.evaluation.questions import NOW, QUESTIONS, Expected, Question, expected_answers
from phpclaw_admin.providers.types import Provider, ToolCall, Usage
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.base import Workspace
from phpclaw_admin.tools.policy import GrantedSite, Policy
from phpclaw_admin.tools.results import to_json
from phpclaw_admin.tools.toolbox import Toolbox

#: No question needs more, and a model that goes round in circles costs money.
MAX_ITERATIONS = 6
_ASKER = replace(CONSOLE, site_data_only=True)


@dataclass(frozen=True)
class Answer:
    question: Question
    expected: Expected
    verdict: Verdict
    #: Or why there is none.
    reply: str
    calls: Sequence[ToolCall]
    usage: Usage
    seconds: float
    #: The call itself failed, which says nothing of the model.
    is_outage: bool = False


@dataclass(frozen=True)
class Exam:
    folder: Path
    sites: Sequence[Site]
    expected: dict[str, Expected]

    def toolbox(self, site: str) -> Toolbox:
        # An extension's tool could reach anything, so there are only the built-in ones that read a site.
        tools = [tool for tool in phpclaw_extra_tools() if tool.reads_site]
        policy = Policy(allow_changes=False)
        granted = [GrantedSite(each, policy) for each in self.sites if site in (each.name, EVERY)]
        workspace = Workspace(self.folder / "workspace", self.folder / "downloads")
        return Toolbox(tools, _ASKER, granted, workspace, site == EVERY, clock=lambda: NOW)

    def ask(self, question: Question, provider: Provider, max_tools: int = 0) -> Answer:
        options = AgentOptions(max_iterations=MAX_ITERATIONS, max_tools_per_turn=max_tools)
        agent = Agent(provider, self.toolbox(question.site), options, stand_ins=stand_ins_for(_ASKER, "cli"))
        started = time.perf_counter()
        *events, ending = agent.run([], question.text)
        seconds, expected = time.perf_counter() - started, self.expected[question.id]
        assert isinstance(ending, Finished | Failed)
        done = [event for event in events if isinstance(event, ToolFinished)]
        calls, usage = [each.call for each in done], ending.totals.usage
        if isinstance(ending, Failed):
            is_outage = any(isinstance(each, Lifecycle) and each.name == "agent.error" for each in events)
            return Answer(question, expected, "failed", ending.message, calls, usage, seconds, is_outage)
        results = [
            to_json(each.outcome.envelope)
            for each in done
            if each.outcome.success and each.call.name != LoadTool.name
        ]
        verdict = mark(question, expected, ending.text, results, ending.unverified_figures)
        return Answer(question, expected, verdict, ending.text, calls, usage, seconds)


@contextmanager
def open_exam() -> Iterator[Exam]:
    with TemporaryDirectory(prefix="phpclaw-eval-", ignore_cleanup_errors=True) as folder:
        specs = build_demo_sites(Path(folder), NOW.date())
        expected = expected_answers(
            {spec.name: spec.database_url.removeprefix("sqlite:///") for spec in specs}
        )
        yield Exam(Path(folder), list(map(Site, specs)), expected)


def choose_questions(names: Sequence[str], count: int | None) -> list[Question]:
    """Those with these ids or on these sites, or all. `count` of them are taken at even steps."""
    names = [name.lower() for typed in names for name in typed.replace(",", " ").split()]
    for name in names:
        if not any(name in (question.id, question.site) for question in QUESTIONS):
            raise InvalidError(f"No question or sample site is called {name!r}. --list shows them.")
    chosen = [each for each in QUESTIONS if not names or each.id in names or each.site in names]
    count = min(count or len(chosen), len(chosen))
    return [chosen[step * len(chosen) // count] for step in range(count)]
