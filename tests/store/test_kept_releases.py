"""What a release wrote, every later one must open whole. The files in kept/ are never rewritten."""

import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import URL, delete

from phpclaw_admin.operations.backup import restore_backup
from phpclaw_admin.operations.backup.format import fill_table, read_table
from phpclaw_admin.operations.upgrade import upgrade
from phpclaw_admin.store import database, schema
from phpclaw_admin.store.database import Model, db
from tests.store.keep_release import KEPT, KEY
from tests.support.stores import assert_filled, assert_ids_go_on

pytestmark = pytest.mark.parametrize("release", sorted(KEPT.iterdir()), ids=lambda folder: folder.name)


def assert_whole(store):
    with store.opened():
        assert compare_metadata(MigrationContext.configure(db.session.connection()), Model.metadata) == []
        assert_filled()
        assert_ids_go_on()


def copy_to_server(home):
    """The same rows in the same revision, as that release would have left them there."""
    file = URL.create("sqlite", database=str(home.store_file))
    with database.opened(file) as source, database.opened(home.database_url()) as target:
        database.migrate(target, home, database.stored_revision(source))
        with source.connect() as reading, target.begin() as writing:
            counters = schema.read_counters(reading)
            for table in schema.tables_in(source):
                writing.execute(delete(table))
                fill_table(writing, table, read_table(reading, table))
                schema.follow_inserted_ids(writing, table)
        schema.raise_counters(target, counters)


def test_its_store_upgrades(release, any_store):
    with any_store.chosen() as home:
        home.create()
        home.write_keys([KEY])
        with closing(sqlite3.connect(home.store_file)) as connection:
            connection.executescript((release / "store.sql").read_bytes().decode())
        if any_store.url:
            copy_to_server(home)
        upgrade(home)
    assert_whole(any_store)


def test_its_backup_restores(release, new_store):
    store = new_store()
    assert restore_backup(store.home, release / "backup.zip").notes == []
    assert_whole(store)
