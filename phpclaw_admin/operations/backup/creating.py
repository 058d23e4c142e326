"""Writing a backup while the console keeps running."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from sqlalchemy import Connection, Engine

from phpclaw_admin import __version__
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations.backup.format import (
    FILES,
    FORMAT,
    KEPT_FOLDERS,
    MANIFEST,
    Contents,
    read_table,
    rows_member,
    write_lines,
)
from phpclaw_admin.store import database
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.home import Home, replacing
from phpclaw_admin.store.schema import read_counters, tables_at

#: Cached replies and rate buckets are not worth keeping.
_LEFT_EMPTY = ("shared_values",)


def create_backup(home: Home, file: Path) -> Contents:
    """The file holds the key, so whoever can read it can read every saved secret."""
    if file.exists():
        raise InvalidError(f"{file} already exists. Name a new file.")
    if not file.parent.is_dir():
        raise InvalidError(f"There is no folder {file.parent}.")
    home.create()
    with database.opened(home.database_url()) as engine:
        if database.stored_revision(engine) is None:
            database.migrate(engine, home)
        revision = str(database.stored_revision(engine))
        database.refuse_newer(revision)
        with (
            replacing(file) as output,
            ZipFile(output, "w", ZIP_DEFLATED, strict_timestamps=False) as archive,
        ):
            return _write(archive, home, engine, revision)


def back_up_before(home: Home, change: str) -> Path:
    file = place_in_backups(home, f"before-{change}").with_suffix(".zip")
    create_backup(home, file)
    return file


def place_in_backups(home: Home, name: str) -> Path:
    home.backup_folder.mkdir(mode=0o700, exist_ok=True)
    return home.backup_folder / f"{name}-{utc_now():%Y%m%d-%H%M%S}-{token_hex(2)}"


def kept_files(home: Home) -> Iterator[Path]:
    """Links inside a folder are not followed: they may lead to a site."""
    if home.config_file.is_file():
        yield home.config_file
    for folder in (home.path / name for name in home.own_folders() if name in KEPT_FOLDERS):
        # A snapshot that is still being made is in a folder of its own.
        found = folder.rglob("*") if folder.name == "workspace" else folder.glob("*")
        for path in sorted(found):
            if path.is_file() and not path.is_symlink() and not path.name.endswith((".part", "writing.lock")):
                yield path


def _write(archive: ZipFile, home: Home, engine: Engine, revision: str) -> Contents:
    tables, keys, rows = tables_at(revision), home.read_keys(), {}
    with _one_moment(engine) as connection:
        for table in tables:
            with archive.open(_private(rows_member(table.name)), "w", force_zip64=True) as member:
                found = () if table.name in _LEFT_EMPTY else read_table(connection, table)
                rows[table.name] = write_lines(member, found)
        counters = read_counters(connection)
    # With the keys from before and after, a rotation in between does no harm.
    keys = list(dict.fromkeys(home.read_keys() + keys))
    archive.writestr(_private(FILES + home.key_file.name), "\n".join(keys) + "\n")
    files = [home.key_file.name]
    for path in kept_files(home):
        name = path.relative_to(home.path).as_posix()
        with suppress(FileNotFoundError):
            archive.write(path, FILES + name)
            files.append(name)
    contents = Contents(
        FORMAT, __version__, revision, f"{utc_now():%Y-%m-%dT%H:%M:%SZ}", rows, counters, files
    )
    archive.writestr(_private(MANIFEST), contents.to_json())
    return contents


def _private(name: str) -> ZipInfo:
    """Has mode 0600 if someone unpacks it by hand."""
    member = ZipInfo(name, utc_now().timetuple()[:6])
    member.compress_type, member.external_attr = ZIP_DEFLATED, 0o600 << 16
    return member


@contextmanager
def _one_moment(engine: Engine) -> Iterator[Connection]:
    """Every query sees the store as it was at the first, and no writer is held up."""
    with engine.connect() as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection
