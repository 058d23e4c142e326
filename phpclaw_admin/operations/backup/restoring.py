"""Putting a backup in place. It is read whole, and found sound, before anything is changed."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from sqlalchemy import URL, Engine, delete, make_url, select, text
from sqlalchemy.exc import ArgumentError, DatabaseError

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations.backup.creating import (
    back_up_before,
    create_backup,
    kept_files,
    place_in_backups,
)
from phpclaw_admin.operations.backup.format import KEPT_FOLDERS, Contents, fill_table, read_table
from phpclaw_admin.operations.backup.unpacking import refusing_damage, unpack
from phpclaw_admin.operations.keys import sealed_values
from phpclaw_admin.store import database, models
from phpclaw_admin.store.errors import StoreError
from phpclaw_admin.store.home import Home
from phpclaw_admin.store.schema import follow_inserted_ids, raise_counters, read_counters
from phpclaw_admin.store.vault import Vault

_SIGNS_OF_USE = ("users", "sites", "conversations", "settings")


class NotEmptyError(InvalidError):
    pass


@dataclass(frozen=True)
class Restored:
    contents: Contents
    #: Where what was replaced is kept.
    previous: Path | None
    notes: list[str]


def restore_backup(home: Home, file: Path, *, replace: bool = False) -> Restored:
    """The data folder keeps its own key: the backup's secrets are encrypted anew with it."""
    if not file.is_file():
        raise InvalidError(f"There is no file {file}.")
    home.create()
    if home.key_file.exists() and not home.key_file.read_bytes().strip():
        home.key_file.unlink()
    state = _state_of_store(home)
    if state != "empty" and not replace:
        raise NotEmptyError("This console already holds data, which the backup would replace.")
    with tempfile.TemporaryDirectory(dir=home.path, prefix=".restoring-", suffix=".part") as folder:
        scratch = Home(Path(folder))
        with database.opened(URL.create("sqlite", database=str(scratch.store_file))) as source:
            with refusing_damage(file):
                contents = unpack(file, scratch, source)
                notes = _reseal(source, scratch, home)
            previous = _keep_what_is_there(home, state)
            with database.opened(home.database_url()) as target:
                database.migrate(target, home)
                with refusing_damage(file):
                    _replace_rows(source, target)
        return Restored(contents, previous, notes + _replace_files(scratch, home))


def _state_of_store(home: Home) -> str:
    """`empty`, `used`, or `unreadable`: a SQLite file that is damaged or from a newer release."""
    url = home.database_url()
    with database.opened(url) as engine:
        try:
            revision = database.stored_revision(engine)
            if revision and revision > database.HEAD and url.drivername != "sqlite":
                raise StoreError(
                    "The store was written by a newer phpClaw Admin. "
                    "Point PHPCLAW_DATABASE_URL at an empty database, and restore into that."
                )
            if revision and (revision > database.HEAD or _is_damaged(engine)):
                return "unreadable"
            return "used" if revision and _is_used(engine) else "empty"
        except DatabaseError as error:
            if getattr(error.orig, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                return "unreadable"
            raise


def _is_damaged(engine: Engine) -> bool:
    with engine.connect() as connection:
        return engine.name == "sqlite" and connection.scalar(text("PRAGMA quick_check(1)")) != "ok"


def _is_used(engine: Engine) -> bool:
    with engine.connect() as connection:
        return any(connection.scalar(select(1).select_from(text(name)).limit(1)) for name in _SIGNS_OF_USE)


def _keep_what_is_there(home: Home, state: str) -> Path | None:
    if state != "unreadable":
        return back_up_before(home, "restore") if state == "used" or any(kept_files(home)) else None
    aside, store = place_in_backups(home, "before-restore"), Path(str(home.database_url().database))
    aside.mkdir(mode=0o700)
    # The store cannot be read, so it is moved as it is. A backup then keeps the key and the files.
    for path in (store.with_name(store.name + ending) for ending in ("", "-wal", "-shm")):
        if path.exists():
            shutil.move(path, aside)
    create_backup(home, aside / "files.zip")
    return aside


def _reseal(source: Engine, scratch: Home, home: Home) -> list[str]:
    theirs, ours, notes = Vault(scratch), Vault(home), []
    with source.begin() as connection:
        for sealed in sealed_values(connection):
            try:
                value = theirs.unseal(sealed.token)
            except StoreError:
                notes.append(f"The backup has no key for the {sealed.label}. Enter it again.")
                continue
            if sealed.column is models.SiteRecord.sealed_spec and value["dump"]:
                value = _with_snapshot_in(home, value)
            sealed.replace(connection, ours.seal(value))
    return notes


def _with_snapshot_in(home: Home, spec: dict[str, Any]) -> dict[str, Any]:
    try:
        # This kind of path understands both slashes, and the backup may come from either system.
        name = PureWindowsPath(make_url(spec["database_url"]).database or "").name
    except ArgumentError as error:
        raise ValueError("not a URL") from error
    snapshot = URL.create("sqlite", database=str(home.snapshot_folder.resolve() / name))
    return spec | {"database_url": snapshot.render_as_string()}


def _replace_rows(source: Engine, target: Engine) -> None:
    """One transaction, so a failure leaves the store as it was."""
    tables = database.Model.metadata.sorted_tables
    with source.connect() as reading:
        raise_counters(target, read_counters(reading))
        with target.begin() as writing:
            for table in reversed(tables):
                writing.execute(delete(table))
            for table in tables:
                fill_table(writing, table, read_table(reading, table))
                follow_inserted_ids(writing, table)


def _replace_files(scratch: Home, home: Home) -> list[str]:
    """Whole folders change places, so no link in an old one can lead a file elsewhere."""
    notes = []
    if scratch.config_file.exists():
        scratch.config_file.replace(home.config_file)
    for name in KEPT_FOLDERS:
        new, old = scratch.path / name, home.path / name
        if not new.exists():
            continue
        if name not in home.own_folders() or old.is_symlink() or old.is_mount():
            notes.append(f"{old} is not ours to replace. Unzip files/{name} from the backup into it.")
            continue
        if old.exists():
            old.rename(scratch.path / f"old-{name}")
        new.rename(old)
    return notes
