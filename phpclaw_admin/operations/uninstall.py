"""Deleting what the console has stored. It never touches a site, a backup or anyone else's file."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import make_url, text
from sqlalchemy.exc import SQLAlchemyError

from phpclaw_admin.store import database
from phpclaw_admin.store.errors import StoreError
from phpclaw_admin.store.home import Home, redis_url
from phpclaw_admin.store.schema import tables_at
from phpclaw_admin.store.vault import Vault


@dataclass(frozen=True)
class Removal:
    paths: list[Path]
    #: What stays in the data folder.
    kept: list[Path]
    #: Where our tables and our keys are deleted, without any password.
    database: str | None
    redis: str | None

    def __bool__(self) -> bool:
        return bool(self.paths or self.database or self.redis)


def plan_uninstall(home: Home) -> Removal:
    """Needs no app, and creates nothing."""
    present = sorted(home.path.iterdir()) if home.path.is_dir() else []
    store, redis = home.store_file.name, redis_url()
    names = {home.key_file.name, home.config_file.name, home.migration_lock.name, home.marker.name}
    names |= {store, f"{store}-wal", f"{store}-shm", *home.own_folders()}
    is_data_folder = home.marker.exists() or home.store_file.exists()
    of_sites = _paths_of_sites(home)
    paths = [
        path
        for path in present
        if is_data_folder
        and (path.name in names or path.match(".restoring-*.part"))
        and not any(other.is_relative_to(path.resolve()) for other in of_sites)
    ]
    kept = [path for path in present if path not in paths]
    shown = _without_password(os.environ["PHPCLAW_DATABASE_URL"]) if _revision_elsewhere(home) else None
    return Removal(paths, kept, shown, _without_password(redis) if redis else None)


def uninstall(home: Home) -> None:
    """The files go last: if a server cannot be reached, the key to its secrets is still there."""
    removal = plan_uninstall(home)
    if removal.redis:
        from phpclaw_admin.store.redis_state import RedisState

        RedisState(redis_url()).clear()
    if revision := _revision_elsewhere(home):
        _drop_tables(home, revision)
    for path in sorted(removal.paths, key=lambda path: path == home.marker):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    if removal.paths:
        with suppress(OSError):
            home.path.rmdir()


def _has_store(home: Home) -> bool:
    if not os.environ.get("PHPCLAW_DATABASE_URL", "").strip():
        return home.store_file.exists()
    url = home.database_url()
    return url.drivername != "sqlite" or Path(str(url.database)).exists()


def _revision_elsewhere(home: Home) -> str | None:
    """Of a store that deleting our files would not remove."""
    if not _has_store(home) or home.database_url().database == str(home.store_file):
        return None
    with database.opened(home.database_url()) as engine:
        revision = database.stored_revision(engine)
    database.refuse_newer(revision)
    return revision


def _drop_tables(home: Home, revision: str) -> None:
    tables = tables_at(revision)
    with database.opened(home.database_url()) as engine, database.schema_transaction(engine) as connection:
        for table in reversed(tables):
            table.drop(connection, checkfirst=True)
        connection.execute(text("DROP TABLE alembic_version"))


def _paths_of_sites(home: Home) -> list[Path]:
    """Someone may have put a site or its dump inside the data folder."""
    if not _has_store(home) or not (home.key_file.exists() or os.environ.get("PHPCLAW_SECRET_KEY")):
        return []
    paths: list[str] = []
    # A store that cannot be read must still be removable.
    with (
        suppress(SQLAlchemyError),
        database.opened(home.database_url()) as engine,
        engine.connect() as reading,
    ):
        for token in reading.scalars(text("SELECT sealed_spec FROM sites")):
            with suppress(StoreError):
                spec = Vault(home).unseal(token)
                is_own_file = spec["database_url"].startswith("sqlite") and not spec["dump"]
                file = make_url(spec["database_url"]).database if is_own_file else None
                paths += filter(None, (spec["path"], spec["dump"], spec["env_file"], file))
    return [Path(path).resolve() for path in paths]


def _without_password(url: str) -> str:
    scheme, _, rest = url.strip().partition("://")
    return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"
