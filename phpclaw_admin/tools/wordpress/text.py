"""Turn stored HTML into plain text, by WordPress's rules. The toolbox decodes entities afterwards."""

import re

ELLIPSIS = "…"
# Like PHP's strip_tags, this lets an unclosed tag run to the end, which also keeps matching linear.
_MARKUP = re.compile(
    r"""<(script|style)\b.*?(?:</\1\s*>|\Z)
      | <!--.*?(?:-->|\Z)
      | <(?=\S)(?:[^>"']++|"[^"]*+"?|'[^']*+'?)*+(?:>|\Z)""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_WHITE_SPACE = re.compile(r"[ \t\r\n]+")
_CUT_ENTITY = re.compile(r"&#?\w*$")
_SIZE_UNITS = ("B", "KB", "MB", "GB", "TB")


def plain_text(html: str | None, max_chars: int | None = None, more: str = "") -> str:
    """One line without tags. Past `max_chars` it is cut, and `more` follows."""
    text = _WHITE_SPACE.sub(" ", _MARKUP.sub("", html or "")).strip(" ")
    if max_chars is None or len(text) <= max_chars:
        return text
    return _CUT_ENTITY.sub("", text[:max_chars]) + more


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
