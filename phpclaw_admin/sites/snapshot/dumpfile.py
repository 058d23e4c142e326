"""A dump's bytes, whether it is plain, gzipped or zipped."""

import codecs
import gzip
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from phpclaw_admin.sites.errors import SiteError

CHUNK_BYTES = 512 * 1024
#: Only at the start of a line: a post may quote such a statement, but its line ends are escaped.
_TABLE = re.compile(
    rb"CREATE TABLE(?<![^\r\n]CREATE TABLE)\s+(?:IF NOT EXISTS\s+)?(?:`[^`\n]+`\.)?`?([^`\s(]{1,64})`?\s*\("
)
_OVERLAP = 256


class DumpError(SiteError):
    pass


class EndsEarlyError(DumpError):
    """The archive around the dump is incomplete."""


def chunks(path: Path, progress: Callable[[int, int], None] | None = None) -> Iterator[bytes]:
    """The SQL, a piece at a time. `progress` is told the bytes of the file read, and their total."""
    try:
        with ExitStack() as stack:
            if not path.is_file():
                raise DumpError(f"The dump file {path} does not exist.")
            file = stack.enter_context(path.open("rb"))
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


def table_names(path: Path) -> frozenset[str]:
    """A quick first pass. The rules for secrets need the prefix, which takes all names to tell."""
    names: set[bytes] = set()
    tail = b""
    with suppress(EndsEarlyError):  # The second pass reports this, with the line.
        for chunk in chunks(path):
            text = tail + chunk
            names.update(_TABLE.findall(text))
            tail = text[-_OVERLAP:]
    return frozenset(name.decode(errors="replace") for name in names)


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
    if not start or b"\0" in start:
        raise DumpError(f"{path} is empty, or is no .sql, .sql.gz or .zip file.")
    return start.removeprefix(codecs.BOM_UTF8)
