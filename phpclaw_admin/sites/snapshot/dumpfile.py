"""A dump's bytes, whether it is plain, gzipped or zipped."""

import codecs
import gzip
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from typing import BinaryIO, cast

from phpclaw_admin.sites.snapshot.scanner import CHUNK_BYTES, DumpError, EndsEarlyError, unquoted
from phpclaw_admin.sites.snapshot.schema import CREATE_TABLE

_CREATE = re.compile(rb"create\s+table")
_OVERLAP = 256
#: Akeeba Backup writes this for the table prefix.
ANY_PREFIX = "#__"
_ROLES_OPTION = re.compile(rb"""['"](\w*)user_roles['"]\s*,\s*['"]a:""")


@dataclass(frozen=True)
class DumpFile:
    path: Path
    #: An upload's content, which has no name on disk. `path` is then only what to call it.
    upload: BinaryIO | None = None

    def open(self) -> BufferedReader:
        if self.upload:
            os.lseek(self.upload.fileno(), 0, os.SEEK_SET)
            return open(self.upload.fileno(), "rb", closefd=False)
        if not self.path.is_file():
            raise DumpError(f"The dump file {self.path} does not exist.")
        return self.path.open("rb")

    @property
    def changed_at(self) -> datetime:
        status = os.fstat(self.upload.fileno()) if self.upload else self.path.stat()
        return datetime.fromtimestamp(status.st_mtime, UTC)


def chunks(dump: DumpFile, progress: Callable[[int, int], None] | None = None) -> Iterator[bytes]:
    """The SQL, a piece at a time. `progress` is told the bytes of the file read, and their total."""
    path = dump.path
    try:
        with ExitStack() as stack:
            file = stack.enter_context(dump.open())
            size = os.fstat(file.fileno()).st_size
            sql = _unpacked(file, stack)
            chunk = _checked_start(sql.read(64), path)
            while chunk:
                yield chunk
                # Unlike `read`, this hands over all that comes before the break in a cut-off archive.
                chunk = sql.read1(CHUNK_BYTES)
                if progress:
                    progress(min(file.tell(), size) if chunk else size, size)
    except EOFError as error:
        raise EndsEarlyError(f"The archive {path} is cut off.") from error
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, RuntimeError) as error:
        raise DumpError(f"The archive {path} is cut off, damaged or locked with a password.") from error
    except OSError as error:
        raise DumpError(f"Cannot read the dump file {path}: {error.strerror}.") from error


def table_names(dump: DumpFile) -> frozenset[str]:
    """A quick first pass. The rules for secrets need the prefix, which takes all names to tell."""
    names: set[str] = set()
    tail = b""
    with suppress(EndsEarlyError):  # The second pass reports this, with the line.
        for chunk in chunks(dump):
            text = tail + chunk
            names.update(_created_in(text))
            tail = text[-_OVERLAP:]
    return frozenset(names)


def original_prefix(dump: DumpFile, names: frozenset[str]) -> str:
    """For tables that are named with `ANY_PREFIX`. Only WordPress has its prefix in its rows too."""
    if f"{ANY_PREFIX}options" not in names:
        return "jos_"
    tail = b""
    with suppress(EndsEarlyError):
        for chunk in chunks(dump):
            if b"user_roles" in (text := tail + chunk) and (found := _ROLES_OPTION.search(text)):
                return found[1].decode()
            tail = text[-_OVERLAP:]
    return "wp_"


def with_prefix(table: str, prefix: str) -> str:
    return prefix + table.removeprefix(ANY_PREFIX) if table.startswith(ANY_PREFIX) else table


def _created_in(text: bytes) -> Iterator[str]:
    # Lowering the text is many times faster than a search that ignores case.
    for start in (found.start() for found in _CREATE.finditer(text.lower())):
        # A post may quote such a statement, but then its line ends are escaped.
        opens_statement = text[max(start - 80, 0) : start].rstrip(b" \t")[-1:] in b"\r\n;"
        if opens_statement and (found := CREATE_TABLE.match(text, start)):
            yield unquoted(found[1])


def _unpacked(file: BufferedIOBase, stack: ExitStack) -> BufferedIOBase:
    magic = file.read(4)
    file.seek(0)
    if magic.startswith(b"\x1f\x8b"):
        return stack.enter_context(gzip.open(file))
    if not magic.startswith(b"PK"):
        return file
    archive = stack.enter_context(zipfile.ZipFile(file))
    names = [name for name in archive.namelist() if name.lower().endswith(".sql") and "__MACOSX" not in name]
    if len(names) != 1:
        raise DumpError(f"The ZIP file must hold exactly one .sql file, and holds {len(names)}.")
    return cast(zipfile.ZipExtFile, stack.enter_context(archive.open(names[0])))


def _checked_start(start: bytes, path: Path) -> bytes:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise DumpError(f"{path} is saved as UTF-16. Dump it again with --result-file, or save it as UTF-8.")
    if start.startswith(b"PGDMP") or b"PostgreSQL database" in start:
        raise DumpError(f"{path} is a PostgreSQL dump. Only MySQL and MariaDB dumps can be imported.")
    if start.startswith((b"JPA", b"JPS")):
        raise DumpError(f"{path} is an Akeeba archive. Extract it, and give installation/sql/site.sql.")
    if not start or b"\0" in start:
        raise DumpError(f"{path} is empty, or is no .sql, .sql.gz or .zip file.")
    if b"\r" in start[:-1] and b"\n" not in start:
        raise DumpError(f"{path} has carriage returns alone as line ends. Save it with Unix or Windows ones.")
    return start.removeprefix(codecs.BOM_UTF8)
