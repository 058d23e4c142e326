"""A model's Markdown as HTML that makes no request and runs nothing, with each checked figure marked."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

import nh3
from flask_babel import gettext
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

_WEB_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_NONCE = f"x{secrets.token_hex(16)}"
_PLACEHOLDER = re.compile(f"{_NONCE}([0-9]+)x")


@dataclass(frozen=True)
class Mark:
    """A figure at `text[start:end]`, and the address of the card that holds it if one does."""

    start: int
    end: int
    href: str | None
    #: What it is in the data, or how it was worked out from that.
    meaning: str = ""
    #: "worked-out", or "number-only" where what the sentence says of it was not checked.
    style: str = ""


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return bool(_WEB_LINK.match(url))


# A reply keeps its line breaks, as people expect in a chat. HTML in it is text.
_PARSER = _Parser("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
_BLOCK_TAGS = ("blockquote", "h2", "h3", "hr", "li", "ol", "p", "pre", "ul")
_TABLE_TAGS = ("table", "tbody", "td", "th", "thead", "tr")
_CLEANER = nh3.Cleaner(
    tags={*_BLOCK_TAGS, *_TABLE_TAGS, "a", "br", "code", "em", "mark", "s", "small", "strong"},
    attributes={
        "*": {"class", "dir"},
        "a": {"href", "target", "title"},
        "ol": {"start"},
        "table": {"tabindex"},
    },
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)


def render_markdown(text: str, marks: Sequence[Mark] = ()) -> Markup:
    figures = _Figures()
    tokens = _PARSER.parse(figures.hide(text, marks))
    for token in tokens:
        _adapt_block(token)
        if token.children:
            _adapt_inline(token.children, figures)
    html = _PARSER.renderer.render(tokens, _PARSER.options, {})
    # What is left stands in code or in an address, where a figure is not marked.
    return Markup(_CLEANER.clean(_PLACEHOLDER.sub(figures.plain, html)))


@dataclass
class _Figures:
    """Figures are known by their place in the source, so they are parsed as words that no text holds."""

    found: list[tuple[str, Mark]] = field(default_factory=list)

    def hide(self, text: str, marks: Sequence[Mark]) -> str:
        pieces, done = [], 0
        for mark in sorted(marks, key=lambda mark: mark.start):
            if done <= mark.start < mark.end <= len(text):
                pieces += [text[done : mark.start], f"{_NONCE}{len(self.found)}x"]
                self.found.append((text[mark.start : mark.end], mark))
                done = mark.end
        return "".join(pieces) + text[done:]

    def plain(self, match: re.Match[str]) -> str:
        return escape(self.found[int(match[1])][0])

    def marked(self, text: str, *, within_link: bool) -> str:
        def mark(match: re.Match[str]) -> str:
            figure, found = self.found[int(match[1])]
            if found.href is None:
                unproven = Markup('<mark class="unproven">{} <small>{}</small></mark>')
                return unproven.format(figure, gettext("not found in site data"))
            proven = Markup('<a class="proven{}" href="{}" title="{}">{}</a>')
            title, style = found.meaning or gettext("Found in site data"), f" {found.style}".rstrip()
            return escape(figure) if within_link else proven.format(style, found.href, title, figure)

        return _PLACEHOLDER.sub(mark, str(escape(text)))


def _adapt_block(token: Token) -> None:
    if token.type in ("heading_open", "heading_close"):
        token.tag = "h2" if token.tag in ("h1", "h2", "h3") else "h3"
    # The page allows no inline style, which is how a column's alignment comes.
    if alignment := token.attrs.pop("style", None):
        token.attrs["class"] = str(alignment).replace("text-align:", "align-")
    if token.type == "table_open":
        token.attrs["tabindex"] = 0
    if token.type == "fence":
        token.info = ""
    if token.level == 0 and token.nesting == 1:
        token.attrs["dir"] = "auto"


def _adapt_inline(tokens: list[Token], figures: _Figures) -> None:
    links_open = 0
    for token in tokens:
        if token.type in ("link_open", "link_close"):
            links_open += token.nesting
        if token.type == "link_open":
            token.attrs = {"href": token.attrs["href"], "target": "_blank"}
        elif token.type == "image":
            token.type = "text"
            token.content = gettext("[image not shown: %(description)s]", description=token.content)
        if token.type == "text" and figures.found:
            token.type = "html_inline"
            token.content = figures.marked(token.content, within_link=links_open > 0)
