"""code_search: the lines of workspace files that hold a text or match a pattern."""

import math
import re
import time
from collections.abc import Callable, Iterable, Iterator
from io import StringIO
from itertools import islice

from phpclaw_admin.tools.base import Tool, ToolContext
from phpclaw_admin.tools.params import Arguments, Flag, Integer, Text
from phpclaw_admin.tools.results import ID, N_, TEXT, JsonObject, Result, Shape, ToolError, json_size, table
from phpclaw_admin.tools.workspace import protected
from phpclaw_admin.tools.workspace.paths import MAX_PATH_LENGTH, MIB, Entry, locate_own_code

PAGE_BYTES = 8192
PAGE_ROWS = 1000
MAX_FILE_BYTES = MIB
MAX_SECONDS = 3.0
_MAX_LINE_LENGTH = 200
_MAX_REPEATS = 200_000
_SKIPPED_FOLDERS = protected.DEPENDENCY_FOLDERS | {".idea"}

#: Whether a line matches, given the seconds that are left.
_Matcher = Callable[[str, float], bool]


class CodeSearch(Tool):
    name = "code_search"
    title = N_("Code search")
    description = "Find the files and lines in the workspace that hold a text. It is case-sensitive."
    params = (
        Text("pattern", "The text to find", required=True, verbatim=True, max_length=500),
        Text("path", "A folder or file to search", default=".", max_length=MAX_PATH_LENGTH),
        Text("extension", "Only such files, as php", max_length=20),
        Flag("is_regex", "pattern is a regular expression, without delimiters", default=False),
        Integer(
            "context_lines", "Give the text, with this many lines around", default=0, minimum=0, maximum=5
        ),
        Integer("offset", "Matches to skip", default=0, minimum=0, error="INVALID_OFFSET"),
    )
    keywords = ("search code", "find in files", "grep", "function defined", "which file", "workspace")

    def shape_of(self, result: Result) -> Shape:
        return Shape(
            self.title, {"matches": table({"line": ID}, each=TEXT, more=bool(result.meta.get("has_more")))}
        )

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        matches = _matcher(arguments["pattern"], arguments["is_regex"])
        start = locate_own_code(context.workspace.root, arguments["path"])
        if start.relative.parts and not start.exists:
            raise ToolError("FILE_NOT_FOUND", f"There is no {start} in the workspace.")
        offset = arguments["offset"]
        found = _search(start, arguments["extension"], matches, arguments["context_lines"])
        try:
            rows, has_more = _fill_page(islice(found, offset, None))
        except (TimeoutError, MemoryError):
            message = (
                f"The search was stopped after {MAX_SECONDS:g} seconds. Simplify pattern or narrow path."
            )
            raise ToolError("SEARCH_TIMEOUT", message) from None
        meta = {"mode": "search", "count": len(rows), "offset": offset, "has_more": has_more}
        return Result({"matches": rows}, meta | {"next_offset": offset + len(rows) if has_more else None})


def _matcher(pattern: str, is_regex: bool) -> _Matcher:
    if not pattern:
        raise ToolError("INVALID_ARGUMENT", "pattern must not be empty.")
    if not is_regex:
        return lambda line, seconds: pattern in line
    import regex

    # Compiling unrolls counted repeats and has no timeout. Verbose mode could disguise a count.
    repeats = math.prod(int(count) or 1 for count in re.findall(r"\{([0-9]+)", pattern))
    if repeats > _MAX_REPEATS or re.search(r"\(\?\w*x", pattern):
        raise ToolError("INVALID_REGEX", "pattern may have neither huge repeat counts nor the x flag.")
    try:
        compiled = regex.compile(pattern, cache_pattern=False)
    except (regex.error, RecursionError, ValueError, KeyError) as error:
        raise ToolError("INVALID_REGEX", f"pattern is not a regular expression: {error}.") from None
    return lambda line, seconds: compiled.search(line, timeout=seconds, concurrent=True) is not None


def _search(start: Entry, extension: str | None, matches: _Matcher, around: int) -> Iterator[JsonObject]:
    deadline = time.monotonic() + MAX_SECONDS
    suffix = f".{extension.lstrip('*.').lower()}" if extension else ""
    for entry in start.walk(_is_searched) if start.is_folder else [start]:
        _seconds_until(deadline)
        if not (entry.relative.name.lower().endswith(suffix) and _is_searched(entry)):
            continue
        lines = _lines_of(entry)
        for index, line in enumerate(lines):
            if matches(line, _seconds_until(deadline)):
                yield {"file": str(entry), "line": index + 1} | (
                    _excerpt(lines, index, around) if around else {}
                )


def _is_searched(entry: Entry) -> bool:
    return entry.is_open_to_tools and not protected.is_under(entry.relative, _SKIPPED_FOLDERS)


def _lines_of(entry: Entry) -> list[str]:
    """No lines for a folder, or for a file that is too large, binary or unreadable."""
    try:
        text = entry.read_text_bytes(MAX_FILE_BYTES).decode("utf-8-sig", errors="replace")
    except ToolError:
        return []
    return [line.removesuffix("\n") for line in StringIO(text, newline=None)]


def _seconds_until(deadline: float) -> float:
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise TimeoutError
    return seconds


def _excerpt(lines: list[str], index: int, around: int) -> JsonObject:
    return {
        "text": _shortened(lines[index]),
        "before": [_shortened(line) for line in lines[max(index - around, 0) : index]],
        "after": [_shortened(line) for line in lines[index + 1 : index + 1 + around]],
    }


def _shortened(line: str) -> str:
    return line if len(line) <= _MAX_LINE_LENGTH else f"{line[:_MAX_LINE_LENGTH]}…"


def _fill_page(found: Iterable[JsonObject]) -> tuple[list[JsonObject], bool]:
    rows: list[JsonObject] = []
    size = len("[")
    for row in found:
        size += json_size(row) + len(",")
        if rows and (size > PAGE_BYTES or len(rows) == PAGE_ROWS):
            return rows, True
        rows.append(row)
    return rows, False
