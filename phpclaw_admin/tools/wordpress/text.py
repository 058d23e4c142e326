"""Turn stored HTML into plain text, by WordPress's rules. The toolbox decodes entities afterwards."""

import re

from phpclaw_admin.sites.secrets.values import scrub_content

ELLIPSIS = "…"
# Like PHP's strip_tags, this lets an unclosed tag run to the end, which also keeps matching linear.
MARKUP = re.compile(
    r"""<(script|style)\b.*?(?:</\1\s*>|\Z)
      | <!--.*?(?:-->|\Z)
      | <(?=\S)(?:[^>"']++|"[^"]*+"?|'[^']*+'?)*+(?:>|\Z)""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_WHITE_SPACE = re.compile(r"[ \t\r\n]+")
_CUT_ENTITY = re.compile(r"&#?\w*$")
#: Marks where a tag ended a line, which `strip_tags` does not show.
_BREAK = "\x1e"
_ENDS_LINE = re.compile(r"<(?:br|/p|/li|/div|/tr|/h\d)\b", re.IGNORECASE)
_LONGEST_SECRET = 4000
_SIZE_UNITS = ("B", "KB", "MB", "GB", "TB")


def plain_text(html: str | None, max_chars: int | None = None, more: str = "") -> str:
    """One line without tags or credentials. Past `max_chars` it is cut, and `more` follows."""
    # Scrubbed while it still has its lines, and before half a secret would no longer be recognised.
    text = MARKUP.sub(_line_break, html or "").strip()[: max_chars and max_chars + _LONGEST_SECRET]
    text = _WHITE_SPACE.sub(" ", scrub_content(text).replace(_BREAK, "")).strip(" ")
    if max_chars is None or len(text) <= max_chars:
        return text
    return _CUT_ENTITY.sub("", text[:max_chars]) + more


def whole_text(html: str | None) -> str:
    """Without tags or credentials, and with a line for each paragraph."""
    text = scrub_content(MARKUP.sub(_line_break, html or "")).replace(_BREAK, "\n")
    return "\n".join(filter(None, (_WHITE_SPACE.sub(" ", line).strip() for line in text.split("\n"))))


def _line_break(tag: re.Match[str]) -> str:
    return _BREAK if _ENDS_LINE.match(tag[0]) else ""


def first_words(html: str | None, count: int) -> str:
    """As `wp_trim_words`, but also bounded for scripts that are written without spaces."""
    words = plain_text(html, count * 15, ELLIPSIS).split(" ", count)
    return " ".join(words[:count]) + (ELLIPSIS if len(words) > count else "")


def human_size(size: float) -> str:
    """`1.4 MB`, in WordPress's units of 1024."""
    for unit in _SIZE_UNITS:
        if size < 1024 or unit == _SIZE_UNITS[-1]:
            break
        size /= 1024
    return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
