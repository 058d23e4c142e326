"""file_edit: replace one passage in a file that has been read."""

import re

from phpclaw_admin.tools.base import Proposal, Tool, ToolContext
from phpclaw_admin.tools.params import Arguments, Text
from phpclaw_admin.tools.results import BYTES, HIDDEN, N_, TEXT, Result, ToolError
from phpclaw_admin.tools.workspace.changes import FileChange, encode_content, locate_changeable, require_size
from phpclaw_admin.tools.workspace.file_read import was_read
from phpclaw_admin.tools.workspace.paths import FILE_PATH, MIB

MAX_BYTES = 2 * MIB
_LINE_END = re.compile(rb"\r\n|\r|\n")


class FileEdit(Tool):
    name = "file_edit"
    title = N_("File edit")
    fields = {"path": TEXT(N_("Changed")), "bytes_written": BYTES(N_("Size")), "replacements": HIDDEN}
    description = "Replace one passage in a workspace file, after file_read. A person approves it."
    params = (
        FILE_PATH,
        Text("old_str", "Text that occurs exactly once", required=True, verbatim=True, max_length=MAX_BYTES),
        Text("new_str", "What replaces it", required=True, verbatim=True, max_length=MAX_BYTES),
    )
    keywords = ("edit file", "change file", "fix code", "replace text", "modify", "patch")
    effect = "change"
    opt_in = True

    def propose(self, arguments: Arguments, context: ToolContext) -> Proposal:
        return _plan(arguments, context).proposal()

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        change = _plan(arguments, context)
        change.apply(context)
        data = {"path": str(change.file), "replacements": 1, "bytes_written": len(change.after)}
        return Result(data, {"mode": "write"})


def _plan(arguments: Arguments, context: ToolContext) -> FileChange:
    file = locate_changeable(context, arguments["path"])
    before = file.read_text_bytes(MAX_BYTES)
    if not was_read(file, context):
        raise ToolError("FILE_NOT_READ", f"Call file_read on {file} first, then edit it.")
    old, new = (encode_content(arguments[name], MAX_BYTES) for name in ("old_str", "new_str"))
    if not old or old == new:
        raise ToolError("INVALID_ARGUMENT", "old_str must not be empty, and new_str must differ from it.")
    # file_read shows every line end as \n, while the file keeps its own.
    if line_end := _LINE_END.search(before):
        new = _LINE_END.sub(line_end[0], new)
        converted = _LINE_END.sub(line_end[0], old)
        old = converted if converted in before else old
    if old not in before:
        raise ToolError("NO_MATCH", f"old_str is not in {file}. Copy it exactly, white space included.")
    if before.find(old) != before.rfind(old):
        raise ToolError("MULTIPLE_MATCHES", f"old_str is in {file} more than once. Add the lines around it.")
    after = before.replace(old, new)
    require_size(after, MAX_BYTES)
    return FileChange(file, before, after)
