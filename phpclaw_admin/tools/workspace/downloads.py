"""A caller's folder of files to download, which tidies itself."""

import re
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path

MAX_KEPT = 50
MAX_AGE_SECONDS = 7 * 24 * 3600
_TOKEN = re.compile(r"[0-9a-f]{16}")
_REFERENCE = re.compile(rf"{_TOKEN.pattern}/[A-Za-z0-9_-]{{1,100}}\.(zip|txt)")


def new_download(downloads: Path, name: str) -> Path:
    """A path of the form `TOKEN/name` that nothing else has used."""
    downloads.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Another worker may be removing the same folders.
    with suppress(FileNotFoundError):
        _prune(downloads)
    folder = downloads / secrets.token_hex(8)
    folder.mkdir(mode=0o700)
    return folder / name


def reference_to(download: Path) -> str:
    """How a result names a download."""
    return f"{download.parent.name}/{download.name}"


def find_download(downloads: Path, reference: str) -> Path | None:
    """The file that a result named, if it is in this caller's folder and has not expired."""
    if not _REFERENCE.fullmatch(reference):
        return None
    file = downloads.resolve() / reference
    with suppress(FileNotFoundError):
        if file.resolve() == file and file.is_file() and not _has_expired(file.parent.stat().st_mtime):
            return file
    return None


def _has_expired(made_at: float) -> bool:
    return time.time() - made_at > MAX_AGE_SECONDS


def _prune(downloads: Path) -> None:
    ours = [(path.lstat().st_mtime, path) for path in downloads.iterdir() if _TOKEN.fullmatch(path.name)]
    for rank, (made_at, folder) in enumerate(sorted(ours, reverse=True), start=1):
        if rank >= MAX_KEPT or _has_expired(made_at):
            shutil.rmtree(folder, ignore_errors=True)
