"""The only way from a path that a model wrote to a file: inside one folder, and through no link."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from phpclaw_admin.tools.params import Text
from phpclaw_admin.tools.results import ToolError
from phpclaw_admin.tools.workspace import protected
from phpclaw_admin.tools.workspace.visible import is_invisible, reveal

MIB = 1024 * 1024
MAX_PATH_LENGTH = 1024
FILE_PATH = Text("path", "The file, relative to the workspace", required=True, max_length=MAX_PATH_LENGTH)

_ABSOLUTE = re.compile(r"/|~|[A-Za-z]:")
# Windows reads `a.php.`, `a.php::$DATA` and `WP-CON~1.PHP` as other files' names.
_ALIAS = re.compile(r"[. ]$|:|~[0-9]")
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)


@dataclass(frozen=True)
class Entry:
    """A file or folder under `root`, which may not exist."""

    root: Path
    relative: PurePosixPath = field(default_factory=PurePosixPath)

    def __str__(self) -> str:
        # A name on disk need not be valid UTF-8, and a result must be.
        return os.fsencode(self.relative).decode(errors="replace")

    @property
    def on_disk(self) -> Path:
        return self.root / self.relative

    @property
    def exists(self) -> bool:
        return self._mode != 0

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self._mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self._mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self._mode)

    @property
    def is_open_to_tools(self) -> bool:
        """An ordinary file or folder, and no secret."""
        return (self.is_file or self.is_folder) and not protected.is_secret(self.relative)

    @property
    def _mode(self) -> int:
        with self.reporting_failure():
            try:
                # The root is the operator's choice, and so may be a link.
                return self.on_disk.stat(follow_symlinks=not self.relative.parts).st_mode
            except (FileNotFoundError, NotADirectoryError):
                return 0

    def child(self, name: str) -> "Entry":
        return Entry(self.root, self.relative / name)

    def children(self) -> list["Entry"]:
        with self.reporting_failure():
            return [self.child(name) for name in sorted(path.name for path in self.on_disk.iterdir())]

    def walk(self, descend: Callable[["Entry"], bool]) -> Iterator["Entry"]:
        """Everything below, by name, entering only the real folders that `descend` accepts."""
        pending = self.children()[::-1]
        while pending:
            entry = pending.pop()
            yield entry
            if entry.is_folder and descend(entry):
                pending += entry.children()[::-1]

    def read(self, max_bytes: int) -> bytes:
        if not self.exists:
            raise ToolError("FILE_NOT_FOUND", f"There is no file {self} in the workspace.")
        if not self.is_file:
            raise ToolError("NOT_A_FILE", f"{self} is not an ordinary file.")
        with self.reporting_failure(), os.fdopen(os.open(self.on_disk, _READ_FLAGS), "rb") as file:
            content = file.read(max_bytes + 1)
        if len(content) > max_bytes:
            raise ToolError("FILE_TOO_LARGE", f"{self} is over the limit of {max_bytes // MIB} MiB.")
        if protected.holds_private_key(content):
            raise ToolError("BLOCKED_PATH", f"{self} holds a private key, so no tool may touch it.")
        return content

    def read_text_bytes(self, max_bytes: int) -> bytes:
        content = self.read(max_bytes)
        if b"\0" in content:
            raise ToolError("BINARY_FILE", f"{self} is binary or UTF-16. Only UTF-8 text can be used.")
        return content

    @contextmanager
    def reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ToolError("FILE_ERROR", f"{self} cannot be used: {error.strerror}.") from error


def locate(root: Path, written: str) -> Entry:
    """Refuse a path that leaves the root, passes through a link or names a secret."""
    slashed = written.replace("\\", "/")
    relative = PurePosixPath(slashed)
    shown = reveal(written)
    if _ABSOLUTE.match(slashed) or ".." in relative.parts:
        message = f"{shown} is outside the workspace. Give a relative path without '..'."
        raise ToolError("PATH_OUTSIDE_WORKSPACE", message)
    if protected.is_secret(relative):
        raise ToolError("BLOCKED_PATH", f"{shown} may hold secrets, so no tool may touch it.")
    if any(map(is_invisible, written)) or any(map(_ALIAS.search, relative.parts)):
        rule = "no colon, '~1' or invisible character, and no dot or space at its end"
        raise ToolError("INVALID_PATH", f"{shown} is not a plain path. A name may have {rule}.")
    entry = Entry(root)
    for name in relative.parts:
        entry = entry.child(name)
        if entry.is_link:
            raise ToolError("SYMLINK_REFUSED", f"{entry} is a symbolic link, and tools follow none.")
    return entry


def locate_own_code(root: Path, written: str) -> Entry:
    """As `locate`, and refuse installed dependencies too."""
    entry = locate(root, written)
    if protected.is_under(entry.relative, protected.DEPENDENCY_FOLDERS):
        raise ToolError("BLOCKED_PATH", f"{entry} is in vendor or node_modules, which tools leave alone.")
    return entry
