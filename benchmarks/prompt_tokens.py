"""Prompt tokens for the example questions, beside a prompt with every tool in full.

Both sides are the request that the loop hands its provider (system prompt, message, tools), at four
bytes a token.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import date
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks.harness import Row
from phpclaw_admin.agent.sizes import estimate_tokens
from phpclaw_admin.agent.skills import LoadSkill, load_local
from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.chat.runner import agent_for
from phpclaw_admin.core import builtins
from phpclaw_admin.core.console import create_core_app
from phpclaw_admin.demo.sites import build_demo_sites
from phpclaw_admin.providers.types import Message, Reply, Request, StreamItem, ToolSpec, Usage
from phpclaw_admin.store.sites import save_site
from phpclaw_admin.tools.builder import SKILLS_FOLDER
from phpclaw_admin.tools.params import json_schema
from phpclaw_admin.tools.results import to_json

TARGET = 0.45
MODELS = (("ollama", "qwen2.5:7b"), ("openai", "gpt-6.2-sol"), ("anthropic", "claude-sonnet-5-6"))
TOOLS = [*builtins.phpclaw_extra_tools(), LoadSkill(load_local(SKILLS_FOLDER))]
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
    with TemporaryDirectory() as folder, create_core_app({"PHPCLAW_HOME": folder}).app_context():
        (sites := Path(folder, "sites")).mkdir()
        for spec in build_demo_sites(sites, date.today()):
            save_site(spec, spec.name)
        return [compare(slug, model) for slug, model in MODELS[: 1 if quick else None]]


def compare(slug: str, model: str) -> Row:
    """It needs an app context with the demo's sites."""
    ours, in_full = [], []
    for tool, question in EXAMPLE_QUESTIONS.items():
        scope = open_scope(CONSOLE, "cli", "demo-joomla" if tool.startswith("joomla") else "demo-shop")
        chosen, every = Recorder(slug, model), Recorder(slug, model)
        agent = agent_for(scope, chosen)
        unlimited = replace(agent, provider=every, options=replace(agent.options, max_tools_per_turn=-1))
        endings = [list(each.run([], question))[-1] for each in (agent, unlimited)]
        assert chosen.request and every.request, endings
        specs = [
            ToolSpec(one.name, one.description, json_schema(one.params)) for one in agent.toolbox.available()
        ]
        ours.append(_tokens(chosen.request))
        in_full.append(_tokens(replace(every.request, tools=specs)))
    return f"Prompt tokens for an example question, {model}", mean(ours), mean(in_full), f"≤ {TARGET}×"


def _tokens(request: Request) -> int:
    text = request.system + "".join(message.content for message in request.messages)
    return estimate_tokens(text + to_json([asdict(spec) for spec in request.tools]))
