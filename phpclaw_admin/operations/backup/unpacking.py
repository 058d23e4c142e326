"""Turning a backup into a scratch data folder of today's revision. Nothing in the file is trusted."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from sqlalchemy import Engine, delete
from sqlalchemy.exc import OperationalError, StatementError

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations.backup.format import (
    FILES,
    FORMAT,
    KEPT_FOLDERS,
    MANIFEST,
    MAX_ROW_BYTES,
    Contents,
    fill_table,
    read_lines,
    rows_member,
)
from phpclaw_admin.store import database
from phpclaw_admin.store.home import Home
from phpclaw_admin.store.schema import counted_tables, raise_counters, tables_in

_LONGEST_NAME = 255
_DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ValueError, LookupError, TypeError, AttributeError, OverflowError, StatementError),
    *(FileExistsError, IsADirectoryError, NotADirectoryError),
)


@contextmanager
def refusing_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except OperationalError:
        # A full disk or a lost connection is not the backup's fault.
        raise
    except _DAMAGE as error:
        raise InvalidError(
            f"{file} is damaged, or is not a backup of this program. Nothing was changed."
        ) from error


def unpack(file: Path, scratch: Home, engine: Engine) -> Contents:
    """`engine` is the scratch folder's empty store."""
    with ZipFile(file) as archive:
        _check_sizes(archive, scratch.path)
        with archive.open(MANIFEST) as manifest:
            contents = Contents.from_json(manifest.read(MAX_ROW_BYTES))
        if contents.format > FORMAT or contents.revision > database.HEAD:
            raise InvalidError(f"{file} was written by a newer phpClaw Admin. Install that version.")
        for name in dict.fromkeys([scratch.key_file.name, *contents.files]):
            _extract(archive, name, scratch)
        if not scratch.key_file.read_text("utf-8").strip():
            raise ValueError("no key")
        database.migrate(engine, scratch, contents.revision)
        _load_rows(archive, contents, engine)
    raise_counters(engine, {table: contents.counters[table] for table in counted_tables(engine)})
    database.migrate(engine, scratch)
    return contents


def _check_sizes(archive: ZipFile, folder: Path) -> None:
    """A member yields no more than its stated size, so this also stops one that unfolds without end."""
    members = archive.infolist()
    if any(
        member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or member.header_offset < 0
        for member in members
    ):
        raise BadZipFile
    needed = 2 * sum(member.file_size for member in members)
    if needed > shutil.disk_usage(folder).free:
        raise InvalidError(
            f"Restoring this backup needs about {needed // 2**20:,} MB free in {folder.parent}."
        )


def _extract(archive: ZipFile, name: str, scratch: Home) -> None:
    parts = PurePosixPath(name).parts
    in_a_kept_folder = len(parts) > 1 and parts[0] in KEPT_FOLDERS and ".." not in parts
    target = scratch.path / name
    if not (in_a_kept_folder or name in (scratch.key_file.name, scratch.config_file.name)):
        raise ValueError("not a file that a backup holds")
    if any(len(part.encode()) > _LONGEST_NAME for part in parts):
        raise ValueError("no file system takes such a name")
    # Windows has more ways to spell a way out.
    if not target.resolve().is_relative_to((scratch.path / parts[0]).resolve()):
        raise ValueError("outside its folder")
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    target.touch(0o600, exist_ok=False)
    with archive.open(FILES + name) as member, target.open("wb") as output:
        shutil.copyfileobj(member, output)


def _load_rows(archive: ZipFile, contents: Contents, engine: Engine) -> None:
    tables = tables_in(engine)
    with engine.begin() as connection:
        for table in tables:
            # The migration has put the built-in roles there.
            connection.execute(delete(table))
            with archive.open(rows_member(table.name)) as member:
                if fill_table(connection, table, read_lines(member, table)) != contents.rows[table.name]:
                    raise ValueError("rows are missing")
