"""Import a dump. The earlier snapshot stays until the new one is whole."""

import os
import sqlite3
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.sites.snapshot import dumpfile
from phpclaw_admin.sites.snapshot.landmarks import Landmarks
from phpclaw_admin.sites.snapshot.scanner import DumpError, RowBatch, Scanner
from phpclaw_admin.sites.snapshot.writer import SnapshotWriter, UnusableError
from phpclaw_admin.sites.spec import SiteSpec


def import_dump(
    dump: Path,
    snapshot: Path,
    identify: Callable[[frozenset[str]], SiteSpec],
    progress: Callable[[int, int], None] | None = None,
) -> SiteSpec:
    """`identify` tells from the dump's table names which site is meant."""
    names = dumpfile.table_names(dump)
    try:
        spec = identify(names)
    except SiteUnavailableError:
        _explain_missing_tables(dump, names)
        raise
    landmarks = Landmarks()
    with _replacing(snapshot) as database:
        writer = SnapshotWriter(database, spec, names)
        _copy(Scanner(dumpfile.chunks(dump, progress)), landmarks, writer)
        writer.finish()
    taken_at = landmarks.taken_at or datetime.fromtimestamp(dump.stat().st_mtime, UTC)
    return replace(spec, snapshot_at=taken_at.isoformat(timespec="seconds"), encoding=writer.parser.encoding)


def _explain_missing_tables(dump: Path, names: frozenset[str]) -> None:
    """Raise if the site's tables are missing because the file is cut off, or is no dump."""
    landmarks = Landmarks()
    try:
        deque(_pieces(Scanner(dumpfile.chunks(dump)), landmarks), maxlen=0)
    except DumpError:
        if names or not landmarks.is_whole:
            raise
    if not names:
        raise DumpError(f"{dump} creates no tables: it is no MySQL dump, or one of data alone.")


def _pieces(scanner: Scanner, landmarks: Landmarks) -> Iterator[bytes | RowBatch]:
    for piece in scanner:
        if isinstance(piece, bytes):
            landmarks.note(piece)
        yield piece
    if not landmarks.is_whole:
        raise scanner.cut_off()


def _copy(scanner: Scanner, landmarks: Landmarks, writer: SnapshotWriter) -> None:
    try:
        for piece in _pieces(scanner, landmarks):
            if isinstance(piece, bytes):
                writer.define(piece)
                writer.parser.declared_encoding = landmarks.encoding
            else:
                writer.insert(piece)
    except (ValueError, sqlite3.IntegrityError) as error:
        # Only our own words: the others' may quote a value.
        cause = str(error) if isinstance(error, UnusableError) else "a value that cannot be read"
        raise DumpError(f"The dump has {cause} in the statement at line {scanner.line}.") from error


@contextmanager
def _replacing(snapshot: Path) -> Iterator[sqlite3.Connection]:
    try:
        snapshot.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=snapshot.parent, prefix="importing-") as folder:
            draft = Path(folder, snapshot.name)
            draft.touch(mode=0o600)
            with closing(sqlite3.connect(draft)) as database, database:
                yield database
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(snapshot)
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise DumpError(f"Cannot write the snapshot in {snapshot.parent}: {cause}.") from error
