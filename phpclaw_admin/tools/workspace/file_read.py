"""file_read: a page of one text file."""

from collections.abc import Iterable
from io import StringIO
from itertools import islice

from phpclaw_admin.tools.base import Tool, ToolContext
from phpclaw_admin.tools.params import Arguments, Flag, Integer
from phpclaw_admin.tools.results import LISTING, N_, TEXT, Result, ToolError
from phpclaw_admin.tools.workspace.paths import FILE_PATH, MIB, Entry, locate_own_code

PAGE_BYTES = 16_384
MAX_FILE_BYTES = 32 * MIB
_MEMO_KEY = "files_read"


class FileRead(Tool):
    name = "file_read"
    title = N_("File")
    fields = {"path": TEXT, "content": LISTING}
    description = "Read a text file in the workspace. A long file comes in pages: send next_offset as offset."
    params = (
        FILE_PATH,
        Integer("offset", "The first line, from 1", default=1, minimum=1),
        Integer("limit", "How many lines", minimum=1),
        Flag("line_numbers", "Put its number before each line", default=False),
    )
    keywords = ("read file", "open file", "show file", "file contents", "source code", "workspace")

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        file = locate_own_code(context.workspace.root, arguments["path"])
        content = file.read_text_bytes(MAX_FILE_BYTES)
        lines = StringIO(content.decode("utf-8-sig", errors="replace"), newline=None).readlines()
        offset = arguments["offset"]
        if offset > max(len(lines), 1):
            raise ToolError("INVALID_OFFSET", f"{file} ends at line {len(lines)}.")
        wanted: Iterable[str] = islice(lines[offset - 1 :], arguments["limit"])
        if arguments["line_numbers"]:
            wanted = (f"{number}\t{line}" for number, line in enumerate(wanted, offset))
        page, truncated = _fill_page(wanted)
        text = b"".join(page)
        has_more = offset + len(page) <= len(lines)
        result = Result(
            {"path": str(file), "content": text[:PAGE_BYTES].decode(errors="ignore")},
            {
                "mode": "read",
                "size_bytes": len(content),
                "total_lines": len(lines),
                "offset": offset,
                "lines_returned": len(page),
                "truncated": truncated or len(text) > PAGE_BYTES,
                "has_more": has_more,
                "next_offset": offset + len(page) if has_more else None,
            },
        )
        if len(text) > PAGE_BYTES:
            result.warn("OUTPUT_TRUNCATED", f"Line {offset} is cut at {PAGE_BYTES:,} bytes.")
        elif truncated:
            result.warn("OUTPUT_TRUNCATED", "The file goes on. Send next_offset as offset for the rest.")
        if not was_read(file, context):
            context.memo.setdefault(_MEMO_KEY, []).append(str(file))
        return result


def was_read(file: Entry, context: ToolContext) -> bool:
    return str(file) in context.memo.get(_MEMO_KEY, ())


def _fill_page(lines: Iterable[str]) -> tuple[list[bytes], bool]:
    """As many whole lines as fit, at least one, and whether any were left out."""
    page: list[bytes] = []
    size = 0
    for line in map(str.encode, lines):
        size += len(line)
        if page and size > PAGE_BYTES:
            return page, True
        page.append(line)
    return page, False
