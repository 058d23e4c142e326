"""Import a dump. The earlier snapshot stays until the new one is whole."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from phpclaw_admin.sites.charsets import dump_encoding
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.sites.snapshot import dumpfile
from phpclaw_admin.sites.snapshot.cuts import sign_of_a_cut
from phpclaw_admin.sites.snapshot.landmarks import Landmarks
from phpclaw_admin.sites.snapshot.scanner import DumpError, RowBatch, Scanner
from phpclaw_admin.sites.snapshot.writer import SnapshotWriter, UnusableError
from phpclaw_admin.sites.spec import SiteSpec

# No site's name has a dot, so no snapshot is taken for a draft.
_DRAFT = "importing."
_ABANDONED_SECONDS = 3600


def import_dump(
    dump: Path,
    snapshot: Path,
    identify: Callable[[frozenset[str]], SiteSpec],
    progress: Callable[[int, int], None] | None = None,
    *,
    upload: BinaryIO | None = None,
    prefix: str | None = None,
) -> SiteSpec:
    """`identify` tells from the dump's table names which site is meant. With `upload`, `dump` is only a name.

    `prefix` is the site's, if known, for a dump that leaves it out.
    """
    file = dumpfile.DumpFile(dump, upload)
    names = dumpfile.table_names(file)
    if prefix is None and any(name.startswith(dumpfile.ANY_PREFIX) for name in names):
        prefix = dumpfile.original_prefix(file, names)
    names = frozenset(dumpfile.with_prefix(name, prefix or "") for name in names)
    try:
        spec = identify(names)
    except SiteUnavailableError:
        _explain_missing_tables(file, names)
        raise
    landmarks = Landmarks(named_encoding(spec.dump_encoding))
    with _replacing(snapshot) as database:
        writer = SnapshotWriter(database, spec, names)
        _copy(Scanner(dumpfile.chunks(file, progress)), landmarks, writer)
        if not landmarks.has_an_end and (sign := sign_of_a_cut(database, spec.kind, writer.tables)):
            raise DumpError(f"The dump is cut off: it {sign}. Export or copy it again.")
        writer.finish()
        doubts = tuple(_doubts(spec, landmarks, writer))
    return replace(
        spec,
        snapshot_at=(landmarks.taken_at or file.changed_at).isoformat(timespec="seconds"),
        snapshot_undated=landmarks.taken_at is None,
        snapshot_doubts=doubts,
        encoding=landmarks.encoding,
    )


def named_encoding(name: str | None) -> str | None:
    """Python's name for the encoding that an operator typed."""
    encoding = dump_encoding(name) if name else None
    if name and not encoding:
        raise DumpError(
            f"A dump cannot be read as {name[:40]!r}. Name one such as utf-8 or latin1.", "encoding"
        )
    return encoding


def _doubts(spec: SiteSpec, landmarks: Landmarks, writer: SnapshotWriter) -> Iterator[str]:
    if not landmarks.has_an_end:
        yield "The dump has no closing line, so its end cannot be checked: its last rows may be missing."
    if landmarks.encoding != "utf-8" and not spec.dump_encoding and writer.site_encoding() == "utf-8":
        yield (
            f"The dump declares {landmarks.encoding} but the site writes UTF-8. "
            "If accented letters look wrong, import it again with --encoding utf-8."
        )


def _explain_missing_tables(dump: dumpfile.DumpFile, names: frozenset[str]) -> None:
    """Raise if the site's tables are missing because the file is cut off, or is no dump."""
    landmarks = Landmarks()
    try:
        deque(_pieces(Scanner(dumpfile.chunks(dump)), landmarks), maxlen=0)
    except DumpError:
        if names or landmarks.is_cut:
            raise
    if not names:
        raise DumpError(f"{dump.path} creates no tables: it is no MySQL dump, or one of data alone.")


def _pieces(scanner: Scanner, landmarks: Landmarks) -> Iterator[bytes | RowBatch]:
    for piece in scanner:
        landmarks.note(piece)
        yield piece
    if landmarks.is_cut:
        raise scanner.cut_off()


def _copy(scanner: Scanner, landmarks: Landmarks, writer: SnapshotWriter) -> None:
    try:
        for piece in _pieces(scanner, landmarks):
            if isinstance(piece, bytes):
                writer.define(piece)
            else:
                writer.insert(piece, landmarks.encoding)
    except UnicodeDecodeError as error:
        undeclared = "" if landmarks.is_encoding_known else "declares no encoding, and "
        raise DumpError(
            f"The dump {undeclared}has text that is not {landmarks.encoding} "
            f"in the statement at line {scanner.line}. "
            "Name its encoding with --encoding, or export it again as utf8mb4.",
            "encoding",
        ) from error
    except (ValueError, sqlite3.IntegrityError) as error:
        # Only our own words: the others' may quote a value.
        cause = str(error) if isinstance(error, UnusableError) else "a value that cannot be read"
        raise DumpError(f"The dump has {cause} in the statement at line {scanner.line}.") from error


@contextmanager
def _replacing(snapshot: Path) -> Iterator[sqlite3.Connection]:
    """The draft has no name while it is written, so the system frees it however the process ends."""
    try:
        snapshot.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _remove_abandoned_drafts(snapshot.parent)
        descriptor, name = tempfile.mkstemp(dir=snapshot.parent, prefix=_DRAFT)
        with os.fdopen(descriptor, "rb") as draft:
            try:
                database = sqlite3.connect(name)
            finally:
                Path(name).unlink()
            with closing(database), database:
                yield database
            _publish(draft, Path(name), snapshot)
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise DumpError(f"Cannot write the snapshot in {snapshot.parent}: {cause}.") from error


def _publish(draft: BinaryIO, interim: Path, snapshot: Path) -> None:
    """A file that has lost its name cannot be given one, so it is copied to one that never had any."""
    with ExitStack() as stack:
        stack.callback(interim.unlink, missing_ok=True)
        folder = os.open(snapshot.parent, os.O_RDONLY)
        stack.callback(os.close, folder)
        try:
            descriptor = os.open(snapshot.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
        except (AttributeError, OSError):
            # Only Linux can, and not on every file system.
            descriptor = os.open(interim, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)
        copy = stack.enter_context(os.fdopen(descriptor, "wb"))
        shutil.copyfileobj(draft, copy)
        copy.flush()
        os.fsync(descriptor)
        if not interim.exists():
            os.link(f"/proc/self/fd/{descriptor}", interim.name, dst_dir_fd=folder)
        interim.replace(snapshot)


def _remove_abandoned_drafts(folder: Path) -> None:
    """Version 0.1.0 kept its draft in a folder, which a killed import left behind."""
    for draft in (*folder.glob(f"{_DRAFT}*"), *filter(Path.is_dir, folder.glob("importing-*"))):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                (shutil.rmtree if draft.is_dir() else os.unlink)(draft)
