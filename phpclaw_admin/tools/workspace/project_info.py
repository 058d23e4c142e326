"""project_info: what is in the site's own folder."""

import json
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from phpclaw_admin.tools.base import Example, Tool, ToolContext
from phpclaw_admin.tools.params import Arguments, Integer
from phpclaw_admin.tools.results import LISTING, N_, TEXT, JsonObject, Result, ToolError, table
from phpclaw_admin.tools.workspace import protected
from phpclaw_admin.tools.workspace.paths import MIB, Entry
from phpclaw_admin.tools.workspace.visible import reveal

MAX_TREE_ENTRIES = 1000
_MAX_LOCK_BYTES = 8 * MIB
_UNLISTED_FOLDERS = protected.DEPENDENCY_FOLDERS | {".idea", "storage", "cache"}


class ProjectInfo(Tool):
    name = "project_info"
    title = N_("Site files")
    fields = {"packages": table({}, by="name", each=TEXT), "file_tree": LISTING}
    description = "Describe the site's folder: its CMS, Composer packages and file tree."
    params = (Integer("depth", "Levels of folders to list", default=2, minimum=1, maximum=4),)
    examples = (Example("show the site's folder structure"),)
    keywords = (
        "folder structure",
        "directory layout",
        "file tree",
        "composer packages",
        "framework",
        "project",
    )

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        folder = context.site.folder
        result = Result({"framework": context.site.kind, "root": None, "packages": [], "file_tree": []})
        if folder is None or not folder.is_dir():
            result.warn("NO_SITE_FILES", "This console cannot reach the site's files, only its database.")
            return result
        root = Entry(folder.resolve())
        if root.on_disk == root.on_disk.parent:
            raise ToolError("INVALID_ROOT", "The site's folder is the root of the disk, which is not listed.")
        tree = list(islice(_tree(root, arguments["depth"]), MAX_TREE_ENTRIES + 1))
        result.data.update(root=str(folder), file_tree=tree[:MAX_TREE_ENTRIES])
        result.meta.update(depth=arguments["depth"], truncated=len(tree) > MAX_TREE_ENTRIES)
        if result.meta["truncated"]:
            result.warn("OUTPUT_TRUNCATED", f"Only the first {MAX_TREE_ENTRIES:,} entries are listed.")
        try:
            result.data["packages"] = _packages(root.child("composer.lock"))
        except (ToolError, ValueError, TypeError, KeyError, RecursionError):
            result.warn(
                "PACKAGES_UNAVAILABLE", "composer.lock is damaged, too large or not an ordinary file."
            )
        return result


def _tree(root: Entry, depth: int) -> Iterator[str]:
    """Shallow entries come first, so a list that is cut short still shows the overall shape."""
    folders = deque([root])
    while folders:
        # A folder that this console may not open is listed without its contents.
        with suppress(ToolError):
            for entry in filter(_is_listed, folders.popleft().children()):
                yield f"{entry}/" if entry.is_folder else str(entry)
                if entry.is_folder and len(entry.relative.parts) < depth:
                    folders.append(entry)


def _is_listed(entry: Entry) -> bool:
    return entry.is_open_to_tools and not protected.is_under(entry.relative, _UNLISTED_FOLDERS)


def _packages(lock: Entry) -> list[JsonObject]:
    if not lock.exists:
        return []
    packages = json.loads(lock.read(_MAX_LOCK_BYTES))["packages"]
    return [{key: reveal(str(package[key])) for key in ("name", "version")} for package in packages]
