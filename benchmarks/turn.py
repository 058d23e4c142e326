"""One streamed turn (two model calls, one tool, ten tools offered), beside pydantic-ai on the same script.

All three talk to the same instant model server, in a process of its own, and take turns so that they meet
the same load.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import date
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import Row, scripted_model
from phpclaw_admin.agent.events import TextChunk
from phpclaw_admin.agent.loop import Agent, AgentOptions
from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.chat.runner import provider_for
from phpclaw_admin.chat.turns import start_turn
from phpclaw_admin.core.console import console, create_core_app
from phpclaw_admin.demo.sites import build_blog
from phpclaw_admin.settings.changes import change_settings
from phpclaw_admin.store.sites import save_site
from phpclaw_admin.tools.base import Tool, ToolContext
from phpclaw_admin.tools.params import Arguments, Integer, Text
from phpclaw_admin.tools.results import Result

NAMES = [f"tool_{number}" for number in range(10)]
DESCRIPTION = "List the site's newest rows."
QUESTION, PIECES = "show me the newest rows", 20
ROWS = [{"id": number, "title": f"Row {number}"} for number in range(5)]

Contender = Callable[[], str]


class Rows(Tool):
    description = DESCRIPTION
    params = (Text("search", "Words to look for."), Integer("limit", "How many rows."))

    def __init__(self, name: str) -> None:
        self.name = name

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        return Result({"rows": ROWS})


def run(quick: bool) -> list[Row]:
    with ExitStack() as stack:
        url = stack.enter_context(scripted_model("--tool", NAMES[0], "--pieces", str(PIECES)))
        engine, stored = stack.enter_context(ours(url))
        times = race([engine, stored, stack.enter_context(pydantic_ai(url))], 30 if quick else 300)
    return [
        ("A streamed turn, engine alone (ms)", times[0], times[2], "≤ 0.25×"),
        ("A streamed turn, with storage and audit (ms)", times[1], times[2], "≤ 0.75×"),
    ]


def race(contenders: list[Contender], rounds: int) -> list[float]:
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds // 10):
        for contender, taken in zip(contenders, times, strict=True):
            for _ in range(10):
                started = time.perf_counter()
                reply = contender()
                taken.append((time.perf_counter() - started) * 1000)
                assert reply == "word " * PIECES, reply
    return [median(taken) for taken in times]


@contextmanager
def ours(url: str) -> Iterator[tuple[Contender, Contender]]:
    with TemporaryDirectory() as folder, create_core_app({"PHPCLAW_HOME": folder}).app_context():
        (site := Path(folder, "site")).mkdir()
        save_site(build_blog(site, date.today()), "Blog")
        change_settings("", {"provider": "custom", "base_url": url, "model": "m", "tool_deny": "load_skill"})
        console().registry.tools = list(map(Rows, NAMES))
        scope = open_scope(CONSOLE, "api")
        toolbox = scope.toolbox()
        toolbox.audit = lambda entries: None
        agent = Agent(provider_for(scope), toolbox, AgentOptions())

        def text_of(events: Iterator[object]) -> str:
            return "".join(event.text for event in events if isinstance(event, TextChunk))

        yield (
            lambda: text_of(agent.run([], QUESTION)),
            lambda: text_of(start_turn(CONSOLE, "api", QUESTION).events()),
        )


@contextmanager
def pydantic_ai(url: str) -> Iterator[Contender]:
    import pydantic_ai
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    async def rows(search: str = "", limit: int = 10) -> dict[str, object]:
        return {"rows": ROWS}

    model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="unused"))
    tools = [pydantic_ai.Tool(rows, name=name, description=DESCRIPTION) for name in NAMES]
    agent = pydantic_ai.Agent(model, tools=tools, instructions="You are a site owner's assistant.")

    async def turn() -> str:
        async with agent.run_stream(QUESTION) as result:
            return "".join([piece async for piece in result.stream_text(delta=True, debounce_by=None)])

    with asyncio.Runner() as runner:
        yield lambda: runner.run(turn())
