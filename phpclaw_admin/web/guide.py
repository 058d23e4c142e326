"""The Guide: what the caller can do on one site, and how."""

import json
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from flask import Blueprint, abort, render_template, request
from flask_babel import gettext as _

from phpclaw_admin.auth.access import granted_sites, open_site
from phpclaw_admin.calls.scope import Scope, open_scope
from phpclaw_admin.core.console import console
from phpclaw_admin.reports.card import build_card
from phpclaw_admin.reports.words import title_of
from phpclaw_admin.settings.table import N_
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.site import Site
from phpclaw_admin.tools.base import Example, Tool, runnable_examples, summary_of
from phpclaw_admin.tools.fanout import fan_out
from phpclaw_admin.tools.results import JsonObject, to_json
from phpclaw_admin.tools.toolbox import Toolbox
from phpclaw_admin.web.access import current_caller, needs_chat


@dataclass(frozen=True)
class Snippet:
    id: str
    title: str
    text: str


def api_snippets(scope: Scope, examples: Mapping[str, Mapping[int, Example]]) -> list[Snippet]:
    """They use the first of `examples`, which are by tool."""
    site, snippets = scope.site, []
    tool, example = next(((name, one) for name, own in examples.items() for one in own.values()), ("", None))
    if example:
        call = _curl(f"api/v1/tools/{tool}?site={site}", example.arguments)
        snippets.append(Snippet("tool", _("Run a tool, with no model"), call))
    question = {"message": example.prompt if example else "What can you do?", "site": site}
    return [
        *snippets,
        Snippet("chat", _("Ask a question"), _curl("api/v1/chat", question)),
        Snippet("stream", _("Stream the answer"), _curl("api/v1/chat/stream", question, "--no-buffer")),
    ]


def mcp_snippets(scope: Scope) -> list[Snippet]:
    address = f"{request.url_root}s/{scope.site}/mcp"
    remote = {"type": "http", "url": address, "headers": {"Authorization": "Bearer YOUR_TOKEN"}}
    snippets = [
        Snippet("mcp-http", _("Over HTTP: put your token in place of YOUR_TOKEN"), _client(scope, remote))
    ]
    # This one names paths of the machine.
    if scope.caller.manages_console:
        command = ["-m", "flask", "phpclaw", "mcp-server", "--site", scope.site, "--user", scope.caller.name]
        local = {
            "command": sys.executable,
            "args": command,
            "env": {"PHPCLAW_HOME": str(console().home.path)},
        }
        title = _("On the console's own machine: add any other PHPCLAW_ variable that it runs with")
        snippets.append(Snippet("mcp-stdio", title, _client(scope, local)))
    return snippets


def _curl(path: str, body: JsonObject, *options: str) -> str:
    lines = (
        shlex.join(["curl", *options, request.url_root + path]),
        '-H "Authorization: Bearer $PHPCLAW_TOKEN"',
        "-H 'Content-Type: application/json'",
        shlex.join(["-d", json.dumps(body, ensure_ascii=False)]),
    )
    return " \\\n  ".join(lines)


def _client(scope: Scope, server: JsonObject) -> str:
    return json.dumps({"mcpServers": {f"phpclaw-{scope.site}": server}}, indent=2, ensure_ascii=False)


blueprint = Blueprint("guide", __name__, url_prefix="/guide")

_SITE_SECONDS = 2.0
_GROUPS = {
    "shop": N_("Shop"),
    "content": N_("Content"),
    "nav": N_("Navigation"),
    "admin": N_("Administration"),
    "system": N_("System"),
    "builder": N_("Building"),
    "": N_("General"),
}


@blueprint.get("")
@needs_chat
def show() -> str:
    sites = granted_sites(current_caller())
    if not sites:
        return render_template("insight/guide.html", sites=sites)
    scope = _scope(request.args.get("site") or max(sites, key=lambda site: site.is_default).name)
    skills, remote = scope.skills()
    toolbox = scope.toolbox(skills=skills)
    [granted] = toolbox.sites
    # Which tools apply depends on the site, but a site that is down must not take its Guide along.
    [available] = fan_out({scope.site: partial(_available, toolbox)}, _SITE_SECONDS).values()
    tools = available or toolbox.permitted()
    examples = {tool.name: runnable_examples(tool, scope.caller, [granted.site]) for tool in tools}
    return render_template(
        "insight/guide.html",
        examples=examples,
        sites=sites,
        site=scope.site,
        site_answered=available is not None,
        groups=_grouped(tools, granted.site),
        skills=skills,
        remote=[(_without_credentials(status.url), status) for status in remote],
        api=api_snippets(scope, {tool.name: examples[tool.name] for tool in tools if tool.reads_site}),
        mcp=mcp_snippets(scope),
        title_of=title_of,
        summary_of=summary_of,
        to_json=to_json,
    )


@blueprint.post("/run")
@needs_chat
def run() -> str:
    """Runs one of a tool's own examples. Nobody is asked for approval here, so nothing can change."""
    scope, name = _scope(request.form.get("site", "")), request.form.get("tool")
    examples = next((tool.examples for tool in console().registry.tools if tool.name == name), ())
    number = request.form.get("example", -1, type=int)
    if name is None or not 0 <= number < len(examples):
        abort(404, _("There is no such example."))
    arguments = dict(examples[number].arguments)
    return render_template(
        "insight/example.html", card=build_card(name, arguments, scope.run_tool(name, arguments))
    )


def _scope(site: str) -> Scope:
    return open_scope(current_caller(), "web", open_site(current_caller(), site).name)


def _available(toolbox: Toolbox) -> list[Tool] | None:
    with suppress(SiteError):
        return toolbox.available()
    return None


def _grouped(tools: Sequence[Tool], site: Site) -> dict[str, list[Tool]]:
    """By heading. An extension's own groups come last."""
    groups: dict[str, list[Tool]] = {name: [] for name in _GROUPS}
    for tool in tools:
        groups.setdefault(next(iter(tool.groups_on(site.kind)), ""), []).append(tool)
    return {_(_GROUPS[name]) if name in _GROUPS else name: own for name, own in groups.items() if own}


def _without_credentials(url: str) -> str:
    """The address of a private file often carries its token."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
