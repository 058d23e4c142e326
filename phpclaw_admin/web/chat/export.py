"""A conversation as a file: Markdown to read, or JSON for a program."""

import io
import re
from collections.abc import Iterator, Sequence

from flask import Response, send_file
from flask_babel import gettext
from markdown_it import MarkdownIt

from phpclaw_admin.chat.entries import Entry
from phpclaw_admin.reports.words import title_of
from phpclaw_admin.store.models import Conversation
from phpclaw_admin.tools.results import JsonObject, indented_json

FORMATS = {"md": "text/markdown", "json": "application/json"}
_PARSER = MarkdownIt("commonmark", {"html": False})


def export_response(conversation: Conversation, entries: Sequence[Entry], kind: str) -> Response:
    parts = (
        [indented_json(_as_data(conversation, entries))]
        if kind == "json"
        else _as_markdown(conversation, entries)
    )
    content = io.BytesIO(("\n\n".join(parts) + "\n").encode(errors="replace"))
    return send_file(content, FORMATS[kind], True, f"conversation-{conversation.id}.{kind}")


def _as_data(conversation: Conversation, entries: Sequence[Entry]) -> JsonObject:
    facts = {"id": conversation.id, "title": conversation.title, "site": conversation.site}
    return facts | {"owner": conversation.owner_name, "messages": list(map(_entry_as_data, entries))}


def _entry_as_data(entry: Entry) -> JsonObject:
    data = {"role": entry.role, "created_at": f"{entry.created_at.isoformat(timespec='seconds')}Z"}
    if entry.role != "tool":
        return data | {"content": entry.content, "unverified_figures": entry.unverified_figures}
    call = {"tool": entry.tool_name, "arguments": entry.tool_input, "result": entry.outcome.envelope}
    return data | call | {"evidence": entry.details.get("evidence", [])}


def _as_markdown(conversation: Conversation, entries: Sequence[Entry]) -> Iterator[str]:
    yield inert(f"# {' '.join(conversation.title.split()) or gettext('Untitled')}")
    yield inert(gettext("Site: %(site)s", site=conversation.site))
    for entry in entries:
        if entry.role == "user":
            yield inert(f"## {conversation.owner_name}, {entry.created_at:%Y-%m-%d %H:%M} UTC")
        if entry.role == "tool":
            yield inert(f"### {title_of(entry.tool_name or '')}")
            yield _fenced("json", indented_json(entry.outcome.envelope))
            if queries := [query for evidence in entry.outcome.evidence for query in evidence.queries]:
                yield _fenced("sql", ";\n\n".join(queries) + ";")
        elif entry.role == "error":
            yield inert(gettext("Error: %(message)s", message=entry.content))
        else:
            yield from [f"### {gettext('Reply')}"] * (entry.role == "assistant")
            yield inert(entry.content)
        if figures := entry.unverified_figures:
            yield inert(gettext("Not found in site data: %(figures)s", figures="; ".join(figures)))


def inert(markdown: str) -> str:
    """Markdown that loads no image and holds no HTML, in whatever program it is opened."""
    markdown = re.sub(r"\r\n?", "\n", markdown)
    # The extra paragraph shows whether the last fence was left open, as in a reply that was stopped.
    tokens, lines = _PARSER.parse(f"{markdown}\n\nend"), markdown.split("\n")
    fences = [token.map for token in tokens if token.type == "fence" and token.level == 0 and token.map]
    in_code = {number for first, last in fences for number in range(first, last)}
    safe = [
        line if number in in_code else line.replace("<", "&lt;").replace("![", "!\\[")
        for number, line in enumerate(lines)
    ]
    return "\n".join([*safe, tokens[-1].markup] if tokens[-1].type == "fence" else safe)


def _fenced(language: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
