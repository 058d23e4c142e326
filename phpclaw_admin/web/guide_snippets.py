"""Commands and client settings for one site, ready to paste."""

import json
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass

from flask import request
from flask_babel import gettext as _

from phpclaw_admin.chat.console import console
from phpclaw_admin.chat.scope import Scope
from phpclaw_admin.tools.base import Example
from phpclaw_admin.tools.envelope import JsonObject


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
