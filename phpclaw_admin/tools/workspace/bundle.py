"""A folder read into memory, so that the bytes that are checked are the bytes that are zipped."""

import stat
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import PurePosixPath

from phpclaw_admin.tools import results as t
from phpclaw_admin.tools.base import Proposal, ToolContext
from phpclaw_admin.tools.results import N_, JsonObject, Result, ToolError
from phpclaw_admin.tools.workspace.downloads import new_download, reference_to
from phpclaw_admin.tools.workspace.paths import MIB, Entry, locate
from phpclaw_admin.tools.workspace.visible import reveal

MAX_ENTRIES = 5000
MAX_BYTES = 50 * MIB
_NAMED_IN_WARNING = 10
#: The types of what `Bundle.save` returns. The folder's name is the download's too.
PACKAGE_FIELDS = {
    "package": t.group(
        {"download": t.DOWNLOAD, "files": t.COUNT, "size_bytes": t.BYTES(N_("Size"))}, each=t.HIDDEN
    ),
    **dict.fromkeys(("source_dir", "plugin_dir", "extension_dir", "extension_type"), t.HIDDEN),
}


@dataclass
class Bundle:
    source: Entry
    #: The ZIP's name, and its one top folder.
    name: str
    #: Paths here are relative to the source.
    files: dict[str, bytes] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    #: Secrets, links, and names that would be unsafe to unpack.
    left_out: list[str] = field(default_factory=list)

    @classmethod
    def collect(cls, source: Entry, name: str) -> "Bundle":
        bundle = cls(source, name)
        room = MAX_BYTES
        for count, entry in enumerate(source.walk(_is_packed), start=1):
            room -= bundle._add(entry)
            if room < 0 or count > MAX_ENTRIES:
                limit = f"{MAX_ENTRIES:,} files and folders, and {MAX_BYTES // MIB} MiB"
                raise ToolError("PACKAGE_TOO_LARGE", f"{source} is over a ZIP's limit of {limit}.")
        return bundle

    def _add(self, entry: Entry) -> int:
        path = entry.relative.relative_to(self.source.relative).as_posix()
        if not _is_packed(entry):
            self.left_out.append(reveal(path))
        elif entry.is_folder:
            self.folders.add(path)
        else:
            try:
                self.files[path] = entry.read(MAX_BYTES)
            except ToolError as refusal:
                if refusal.code != "BLOCKED_PATH":
                    raise
                self.left_out.append(path)
        return len(self.files.get(path, b""))

    def proposal(self) -> Proposal:
        lines = [
            f"{sha256(content).hexdigest()[:16]}  {self.name}/{path}  ({len(content):,} bytes)"
            for path, content in self.files.items()
        ]
        lines += [f"empty folder: {self.name}/{path}" for path in self._empty_folders()]
        lines += [f"left out: {path}" for path in self.left_out]
        return Proposal(f"Package {self.source} as {self.name}.zip", "\n".join(lines))

    def save(self, context: ToolContext, data: JsonObject, meta: JsonObject) -> Result:
        """Write the ZIP, and add `package` to the tool's own data."""
        from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

        target = new_download(context.workspace.downloads, f"{self.name}.zip")
        with ZipFile(target, "x") as archive:
            for path, content in self.files.items():
                member = ZipInfo(f"{self.name}/{path}", context.now.timetuple()[:6])
                member.external_attr = (stat.S_IFREG | 0o644) << 16
                archive.writestr(member, content, ZIP_DEFLATED)
            for path in self._empty_folders():
                archive.mkdir(f"{self.name}/{path}", mode=0o755)
        package = {
            "status": "created",
            "zip_path": str(target),
            "files": len(self.files),
            "size_bytes": target.stat().st_size,
            "download": reference_to(target),
        }
        result = Result(data | {"package": package}, {"mode": "build"} | meta)
        if self.left_out:
            names = ", ".join(self.left_out[:_NAMED_IN_WARNING])
            message = (
                f"Secrets, links and odd names are never packed. Left out ({len(self.left_out)}): {names}."
            )
            result.warn("FILES_LEFT_OUT", message)
        return result

    def _empty_folders(self) -> list[str]:
        in_use = {PurePosixPath(path).parent.as_posix() for path in (*self.files, *self.folders)}
        return sorted(self.folders - in_use)


def _is_packed(entry: Entry) -> bool:
    try:
        # A name with a backslash is located elsewhere, and would be unpacked elsewhere too.
        return locate(entry.root, entry.relative.as_posix()) == entry and entry.is_open_to_tools
    except ToolError:
        return False
