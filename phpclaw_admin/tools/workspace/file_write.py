"""file_write: create or replace one file."""

from phpclaw_admin.tools.base import Proposal, Tool, ToolContext
from phpclaw_admin.tools.params import Arguments, Text
from phpclaw_admin.tools.results import BYTES, FLAG, N_, TEXT, Result, ToolError
from phpclaw_admin.tools.workspace import protected
from phpclaw_admin.tools.workspace.changes import FileChange, encode_content, locate_changeable
from phpclaw_admin.tools.workspace.paths import FILE_PATH, MIB, Entry

MAX_BYTES = 10 * MIB


class FileWrite(Tool):
    name = "file_write"
    title = N_("File write")
    fields = {"path": TEXT, "created": FLAG, "bytes_written": BYTES(N_("Size"))}
    description = "Create or replace a text file in the workspace, with its folders. A person approves it."
    params = (
        FILE_PATH,
        Text(
            "content",
            "The whole file",
            required=True,
            verbatim=True,
            max_length=MAX_BYTES,
            too_long_error="FILE_TOO_LARGE",
        ),
    )
    keywords = ("write file", "create file", "save file", "build plugin", "make extension", "scaffold")
    effect = "change"
    opt_in = True

    def propose(self, arguments: Arguments, context: ToolContext) -> Proposal:
        return _plan(arguments, context).proposal()

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        change = _plan(arguments, context)
        change.apply(context)
        data = {
            "path": str(change.file),
            "bytes_written": len(change.after),
            "created": change.before is None,
        }
        return Result(data, {"mode": "write"})


def _plan(arguments: Arguments, context: ToolContext) -> FileChange:
    file = locate_changeable(context, arguments["path"])
    if protected.is_program(file.relative):
        raise ToolError("BLOCKED_PATH", f"{file} is a script or a program, which no tool may write.")
    if protected.is_under(file.relative.parent, protected.CMS_CORE_FOLDERS):
        raise ToolError(
            "BLOCKED_PATH", "Folders named core, system or sysext are reserved. Use another name."
        )
    if not file.relative.parts:
        raise ToolError("NOT_A_FILE", "path must name a file.")
    for parent in (Entry(file.root, folder) for folder in file.relative.parents):
        if parent.exists and not parent.is_folder:
            raise ToolError("INVALID_PATH", f"{parent} is a file, so nothing can be put inside it.")
    before = file.read_text_bytes(MAX_BYTES) if file.exists else None
    return FileChange(file, before, encode_content(arguments["content"], MAX_BYTES))
