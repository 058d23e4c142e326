"""zip_package: any workspace folder as a ZIP."""

import re
from collections.abc import Sequence

from phpclaw_admin.sites.spec import Kind
from phpclaw_admin.tools.base import Proposal, Tool, ToolContext
from phpclaw_admin.tools.params import Arguments, Text
from phpclaw_admin.tools.results import N_, Result, ToolError
from phpclaw_admin.tools.workspace.bundle import PACKAGE_FIELDS, Bundle
from phpclaw_admin.tools.workspace.paths import MAX_PATH_LENGTH, locate

_OUTPUT_NAME = Text(
    "output_name", "Letters, digits, - and _", required=True, max_length=100, error="INVALID_OUTPUT_NAME"
)


class ZipPackage(Tool):
    name = "zip_package"
    title = N_("ZIP package")
    fields = PACKAGE_FIELDS
    description = "Pack a workspace folder as a ZIP to download, unchecked. A person approves it."
    params = (
        Text(
            "source_dir", "The folder, relative to the workspace", required=True, max_length=MAX_PATH_LENGTH
        ),
        _OUTPUT_NAME,
    )
    keywords = ("zip folder", "archive", "compress", "bundle files", "download folder")
    groups = ("builder", "system")
    effect = "change"

    def groups_on(self, kind: Kind) -> Sequence[str]:
        return ("builder",) if kind == "wordpress" else ("system",)

    def propose(self, arguments: Arguments, context: ToolContext) -> Proposal:
        return _collect(arguments, context).proposal()

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        bundle = _collect(arguments, context)
        return bundle.save(context, {"source_dir": str(bundle.source)}, {})


def _collect(arguments: Arguments, context: ToolContext) -> Bundle:
    name = arguments["output_name"].removesuffix(".zip")
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise _OUTPUT_NAME.refuse("made of letters, digits, - and _")
    source = locate(context.workspace.root, arguments["source_dir"])
    if not source.is_folder:
        raise ToolError("SOURCE_DIR_NOT_FOUND", f"There is no folder {source} in the workspace.")
    bundle = Bundle.collect(source, name)
    if not bundle.files:
        raise ToolError("EMPTY_PACKAGE", f"{source} holds no file that may be packed.")
    return bundle
