"""Text for a post or an article: new paragraphs, and words replaced with every tag left alone."""

import html
import re
from collections.abc import Iterable, Iterator

from phpclaw_admin.tools.cleaning import decode_entities
from phpclaw_admin.tools.edits.showing import shared_ends
from phpclaw_admin.tools.params import Arguments, Text
from phpclaw_admin.tools.results import JsonObject, ToolError
from phpclaw_admin.tools.wordpress.text import MARKUP, whole_text

PASSAGE = (
    Text("old_text", "Words that occur once in the text, without markup", max_length=5000),
    Text("new_text", "What replaces them", max_length=5000, verbatim=True),
)
#: Markup that runs or loads something.
ACTIVE = re.compile(
    r"<(?:script|iframe|style|form|input|svg|embed|object|link|meta|base)\b|<[^<>]{0,2000}?[\s/\"']on\w+\s*="
    r"|=[\s\"']*javascript:",
    re.IGNORECASE,
)
_TAG = re.compile(r"<(?:!-- wp:|/?(?:p|h[1-6]|ul|ol|div|table|figure|blockquote|a|strong|em|br|hr)\b)")
_UNIT = re.compile(r"&#?\w{1,32};|.", re.DOTALL)
_INLINE = re.compile(r"</?(?:a|abbr|b|code|del|em|i|ins|kbd|mark|s|small|span|strong|sub|sup|u)\b", re.I)
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")
#: A character as it is read, and where it is stored.
_Letter = tuple[str, int, int]


def passage_in(arguments: Arguments) -> tuple[str, str] | None:
    old, new = arguments["old_text"], arguments["new_text"]
    if (new is None) if old else new:
        raise ToolError("INVALID_ARGUMENT", "old_text and new_text go together.")
    return (old, new) if old else None


def as_paragraphs(text: str, form: str = "<p>{}</p>") -> str:
    """Text that has markup already is left as it is."""
    text = text.replace("\r\n", "\n")
    if not text or _TAG.search(text):
        return text
    paragraphs = (html.escape(each.strip(), quote=False) for each in re.split(r"\n\s*\n", text))
    return "\n\n".join(form.format(each.replace("\n", "<br>")) for each in paragraphs)


def refuse_active_markup(before: JsonObject, after: JsonObject, names: Iterable[str]) -> None:
    for name in names:
        if len(ACTIVE.findall(after.get(name, ""))) > len(ACTIVE.findall(before.get(name, ""))):
            raise ToolError("INVALID_ARGUMENT", "Scripts, frames and forms cannot be added. Send plain text.")


def replace_passage(stored: str, old: str, new: str) -> str:
    """`old` and `new` are plain text. Only the part in which they differ is rewritten."""
    old, new = " ".join(old.split()), " ".join(new.split())
    letters = _letters(stored)
    read, wanted = _comparable("".join(letter for letter, _, _ in letters)), _comparable(old)
    # What a reading tool would withhold cannot be found either, or a secret could be spelled out.
    visible = _comparable("".join(decode_entities(whole_text(stored)).split()))
    if not old or wanted not in read or wanted.replace(" ", "") not in visible:
        raise ToolError("NO_MATCH", "old_text is not in the text. Quote it exactly, without markup.")
    if read.find(wanted) != read.rfind(wanted):
        raise ToolError("MULTIPLE_MATCHES", "old_text is there more than once. Add the words around it.")
    same_start, same_end = shared_ends(old, new)
    first, last = read.find(wanted) + same_start, read.find(wanted) + len(old) - same_end
    if first < last:
        start, end = letters[first][1], letters[last - 1][2]
    else:
        start = end = letters[first - 1][2] if same_start else letters[first][1]
    if MARKUP.search(stored[start:end]):
        raise ToolError(
            "INVALID_ARGUMENT",
            "That change reaches across a link, formatting or a paragraph's end. Change each part by itself.",
        )
    if any(
        tag[0].startswith("<!-- wp:") and old in tag[0].partition("{")[2] for tag in MARKUP.finditer(stored)
    ):
        raise ToolError("INVALID_ARGUMENT", "A block keeps these words in its settings too. Use its editor.")
    return stored[:start] + html.escape(new[same_start : len(new) - same_end], quote=False) + stored[end:]


def _letters(stored: str) -> list[_Letter]:
    """With each run of white space, and of tags that end a line, as one space."""
    letters: list[_Letter] = []
    for letter, start, end in _characters(stored):
        if not letter.isspace():
            letters.append((letter, start, end))
        elif letters and letters[-1][0] == " ":
            letters[-1] = (" ", letters[-1][1], end)
        else:
            letters.append((" ", start, end))
    return letters


def _characters(stored: str) -> Iterator[_Letter]:
    place = 0
    for tag in (*MARKUP.finditer(stored), None):
        for unit in _UNIT.finditer(stored, place, tag.start() if tag else len(stored)):
            yield from ((letter, *unit.span()) for letter in decode_entities(unit[0]))
        if tag:
            place = tag.end()
            if not _INLINE.match(tag[0]):
                yield (" ", *tag.span())


def _comparable(text: str) -> str:
    return text.translate(_PLAIN_QUOTES)
