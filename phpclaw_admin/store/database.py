"""The connection to the store, and its schema's state."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from flask import Flask, current_app
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Executable,
    MetaData,
    Table,
    create_engine,
    event,
    inspect,
    text,
)
from sqlalchemy.orm import DeclarativeBase

from phpclaw_admin.assets import MIGRATIONS
from phpclaw_admin.store.errors import StoreError
from phpclaw_admin.store.home import Home
from phpclaw_admin.store.vault import Vault

#: The newest migration. Named here so that an ordinary start need not load Alembic.
HEAD = "0009"
NOT_OURS = "PHPCLAW_DATABASE_URL names a database that holds another program's tables. Give it an empty one."

POOL = {"pool_size": 5, "max_overflow": 10}
_SIDE, _SIDE_POOL = "side", {"pool_size": 2, "max_overflow": 3}
_BEFORE_CHANGING_TABLES = {
    # SQLite alters a table by copying it, and dropping the old one must not cascade. Its driver
    # opens no transaction for DDL, and a failed migration must leave nothing behind.
    "sqlite": ("PRAGMA journal_mode=WAL", "PRAGMA foreign_keys=OFF", "BEGIN IMMEDIATE"),
    "postgresql": ("SELECT pg_advisory_xact_lock(hashtext('phpclaw schema'))",),
    "mysql": ("SELECT GET_LOCK(CONCAT('phpclaw ', MD5(DATABASE())), 86400)",),
}


class Model(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )


db = SQLAlchemy(model_class=Model, session_options={"expire_on_commit": False})


class OutdatedStoreError(StoreError):
    pass


def init_store(app: Flask, home: Home) -> None:
    home.create()
    url = home.database_url()
    app.config["SQLALCHEMY_DATABASE_URI"] = url
    app.config["SQLALCHEMY_ENGINE_OPTIONS"] = _engine_options(url)
    app.config["SQLALCHEMY_BINDS"] = {_SIDE: _engine_options(url) | _SIDE_POOL | {"url": url}}
    app.extensions["phpclaw_home"] = home
    app.extensions["phpclaw_vault"] = Vault(home)
    db.init_app(app)
    if url.drivername == "sqlite":
        with app.app_context():
            for engine in db.engines.values():
                event.listen(engine, "connect", _prepare_sqlite)


def side_engine() -> Engine:
    """For short work outside the session: leases, limits, the cache and memory.

    It has its own pool. With one, requests that each hold a connection would all wait for a second.
    """
    return db.engines[_SIDE]


def close_connections() -> None:
    for engine in db.engines.values():
        engine.dispose()


@contextmanager
def opened(url: URL) -> Iterator[Engine]:
    """A store without an app, for work on one that may be outdated."""
    engine = create_engine(url, **_engine_options(url))
    if url.drivername == "sqlite":
        event.listen(engine, "connect", _prepare_sqlite)
    try:
        yield engine
    finally:
        engine.dispose()


def current_home() -> Home:
    home: Home = current_app.extensions["phpclaw_home"]
    return home


def _engine_options(url: URL) -> dict[str, Any]:
    options = POOL | {"hide_parameters": True}
    if url.drivername == "sqlite":
        return options | {"connect_args": {"timeout": 30}}
    # READ COMMITTED lets a request that polls for a lock or a reply see other workers' writes.
    server = {"pool_pre_ping": True, "isolation_level": "READ COMMITTED"}
    return options | server | {"connect_args": {"connect_timeout": 5}}


def _prepare_sqlite(connection: Any, record: object) -> None:
    connection.executescript("PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON")
    # SQLite's own lower() knows only ASCII, and searches should find "École" by "école".
    connection.create_function("lower", 1, lambda value: value and str(value).lower(), deterministic=True)


def init_migrations(app: Flask) -> None:
    """Adds `flask db`."""
    from flask_migrate import Migrate

    Migrate(app, db, directory=str(MIGRATIONS))


def stored_revision(engine: Engine | None = None) -> str | None:
    with (engine or db.engine).connect() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision and not (len(revision) == len(HEAD) and revision.isdigit()):
        raise StoreError(NOT_OURS)
    return revision


def refuse_newer(revision: str | None) -> None:
    if revision and revision > HEAD:
        raise OutdatedStoreError("The store was written by a newer phpClaw Admin. Install that version.")


def ensure_schema() -> None:
    prepare_schema(db.engine, current_home())


def prepare_schema(engine: Engine, home: Home) -> None:
    """Create an empty store. One that holds data is migrated only by `upgrade`, after a backup."""
    revision = stored_revision(engine)
    refuse_newer(revision)
    if revision is None:
        migrate(engine, home)
    elif revision < HEAD:
        raise OutdatedStoreError("The store was written by an older phpClaw Admin. Run: phpclaw upgrade")


def migrate(engine: Engine, home: Home, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config
    from filelock import FileLock

    config = Config(attributes={"engine": engine})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    # Alembic's state is global, and SQLite does not wait its turn to change the journal mode.
    with FileLock(home.migration_lock):
        command.upgrade(config, revision)


@contextmanager
def schema_transaction(engine: Engine) -> Iterator[Connection]:
    """A transaction for changing tables, which only one worker on any host can hold at a time."""
    with engine.connect() as connection:
        try:
            for statement in _BEFORE_CHANGING_TABLES[connection.dialect.name]:
                connection.exec_driver_sql(statement)
            yield connection
            connection.commit()
        finally:
            # This frees the lock, and the pool never hands out a connection with foreign keys off.
            connection.invalidate()


def changed_rows(statement: Executable) -> int:
    """Run an UPDATE or DELETE in the session's transaction."""
    return db.session.connection().execute(statement).rowcount


def upsert(
    connection: Connection,
    table: Any,
    row: Mapping[str, Any],
    *,
    replace: tuple[str, ...] = (),
    add: tuple[str, ...] = (),
) -> None:
    """Insert the row. If its key exists, overwrite the `replace` columns and increase the `add` ones."""
    connection.execute(_upsert_statement(connection.dialect.name, table.__table__, replace, add), row)


@cache
def _upsert_statement(
    dialect: str, table: Table, replace: tuple[str, ...], add: tuple[str, ...]
) -> Executable:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    new = insert.inserted if dialect == "mysql" else insert.excluded
    changes = {name: new[name] for name in replace} | {name: table.c[name] + new[name] for name in add}
    statement: Executable = (
        insert.on_duplicate_key_update(changes)
        if dialect == "mysql"
        else insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)
    )
    return statement
