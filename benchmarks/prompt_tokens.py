"""Prompt tokens for the example questions, beside a prompt with every tool in full.

Both sides are the request that the loop hands its provider (system prompt, message, tools), at four
bytes a token.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks.harness import Row
from phpclaw_admin.agent.loop import Agent
from phpclaw_admin.agent.sizes import estimate_tokens
from phpclaw_admin.agent.skills import LoadSkill, load_local
from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.demo.joomla import build_joomla
from phpclaw_admin.demo.shop import build_shop
from phpclaw_admin.providers.types import Message, Reply, Request, StreamItem, ToolSpec, Usage
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.tools import builder, health, joomla, sql, woocommerce, wordpress, workspace
from phpclaw_admin.tools.base import Workspace
from phpclaw_admin.tools.params import json_schema
from phpclaw_admin.tools.policy import GrantedSite
from phpclaw_admin.tools.results import to_json
from phpclaw_admin.tools.toolbox import Toolbox

TARGET = "≤ 0.35×"
MODELS = (("ollama", "qwen2.5:7b"), ("openai", "gpt-6.2-sol"), ("anthropic", "claude-sonnet-5-6"))
SKILLS = load_local(builder.SKILLS_FOLDER)
TOOLS = [
    *(
        tool
        for area in (wordpress, woocommerce, joomla, sql, health, workspace, builder)
        for tool in area.TOOLS
    ),
    LoadSkill(SKILLS),
]
EXAMPLE_QUESTIONS = {
    "wp_query": "what have we published recently?",
    "wp_option": "what is this site called?",
    "db_query": "what tables can you read?",
    "read_log": "what is in the error log right now?",
    "wp_cron": "what scheduled tasks are set up on this site?",
    "wp_users": "who are the newest people to sign up?",
    "wp_plugins": "what plugins are installed?",
    "wp_menus": "what navigation menus does this site have?",
    "wp_media": "what is in the media library?",
    "wp_comments": "show me the latest comments",
    "wp_taxonomy": "what categories and tags do we use?",
    "wp_zip_plugin": "validate and package the plugin I just generated",
    "wc_get_orders": "show me the latest orders",
    "wc_get_products": "show me the products we sell",
    "wc_get_customer": "what has customer 1 bought from us?",
    "wc_report": "how did sales go this month?",
    "wc_stock": "show me our current stock levels",
    "wc_coupons": "list our discount coupons",
    "wc_categories": "what product categories do we have?",
    "wc_reviews": "what are customers saying about our products?",
    "wc_shipping": "what shipping zones do we have?",
    "wc_tax": "what tax rates do we charge in the UK?",
    "joomla_articles": "show me the latest articles on the site",
    "joomla_categories": "list the categories on this site",
    "joomla_extensions": "what extensions are installed",
    "joomla_users": "list the registered users",
    "joomla_database_query": "show me the five most recently modified articles",
    "joomla_zip_extension": "validate and package the extension I just generated",
}


@dataclass
class Recorder:
    """Plays the provider, to see what it would be sent."""

    slug: str
    model: str
    request: Request | None = None

    def stream(self, request: Request) -> Iterator[StreamItem]:
        self.request = request
        yield Reply(Message("assistant", "OK"), Usage(), self.slug, self.model)


def run(quick: bool) -> list[Row]:
    with TemporaryDirectory() as name:
        shop = _toolbox(build_shop, Path(name, "shop"))
        joomla_site = _toolbox(build_joomla, Path(name, "joomla"))
        questions = [
            (joomla_site if tool.startswith("joomla") else shop, question)
            for tool, question in EXAMPLE_QUESTIONS.items()
        ]
        return [_compare(slug, model, questions) for slug, model in MODELS[: 1 if quick else None]]


def _toolbox(build: Callable[[Path, date], SiteSpec], folder: Path) -> Toolbox:
    folder.mkdir()
    site = Site(build(folder, date.today()))
    return Toolbox(TOOLS, CONSOLE, [GrantedSite(site)], Workspace(folder, folder))


def _compare(slug: str, model: str, questions: Sequence[tuple[Toolbox, str]]) -> Row:
    ours, in_full = [], []
    for toolbox, question in questions:
        recorder = Recorder(slug, model)
        *_, ending = Agent(recorder, toolbox, skills=SKILLS).run([], question)
        assert recorder.request, ending
        every = [
            ToolSpec(tool.name, tool.description, json_schema(tool.params)) for tool in toolbox.available()
        ]
        ours.append(_tokens(recorder.request))
        in_full.append(_tokens(replace(recorder.request, tools=every)))
    return f"Prompt tokens for an example question, {model}", mean(ours), mean(in_full), TARGET


def _tokens(request: Request) -> int:
    text = request.system + "".join(message.content for message in request.messages)
    return estimate_tokens(text + to_json([asdict(spec) for spec in request.tools]))
