import os
import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect

from phpclaw_admin.assets import MIGRATIONS
from phpclaw_admin.errors import ConfigError
from phpclaw_admin.store import database, roles
from phpclaw_admin.store.database import HEAD, Model, db
from phpclaw_admin.store.errors import StoreError
from tests.support.stores import pretend_next_release

START_WHEN_TOLD = """
import alembic.command
from phpclaw_admin.core.console import create_core_app
print(flush=True)
input()
create_core_app()
"""


def test_head_names_the_newest_migration():
    assert ScriptDirectory(str(MIGRATIONS)).get_heads() == [HEAD]


def test_a_new_store_matches_the_models_and_has_the_five_roles(open_store):
    assert compare_metadata(MigrationContext.configure(db.session.connection()), Model.metadata) == []
    for table in Model.metadata.tables.values():
        key = inspect(db.engine).get_pk_constraint(table.name)["constrained_columns"]
        assert key == [column.name for column in table.primary_key]
    held = {
        role.name: ({name.removeprefix("phpclaw_") for name in role.capabilities}, role.tool_groups)
        for role in roles.list_roles()
    }
    reader = {"use_chat", "read_unpublished", "read_personal_data"}
    assert held == {
        "administrator": (reader | {"use_admin_chat", "manage_all_conversations", "approve_changes"}, ["*"]),
        "manager": (reader, ["content", "nav", "shop"]),
        "editor": ({"use_chat", "read_unpublished"}, ["content", "nav"]),
        "contributor": ({"use_chat"}, ["content", "nav"]),
        "subscriber": (set(), []),
    }


def test_workers_and_hosts_that_start_together_make_one_store(any_store, tmp_path):
    workers = []
    for number in range(3):
        # On a server each is a host, with a data folder of its own.
        home = tmp_path / str(number) if any_store.url else any_store.home.path
        env = os.environ | {"PHPCLAW_HOME": str(home), "PHPCLAW_DATABASE_URL": any_store.url}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        workers.append(subprocess.Popen([sys.executable, "-c", START_WHEN_TOLD], env=env, bufsize=0, **pipes))
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.write(b"\n")
    assert [(worker.communicate()[1], worker.returncode) for worker in workers] == [(b"", 0)] * 3
    with any_store.opened():
        assert len(roles.list_roles()) == 5


@pytest.mark.parametrize(
    "undone",
    [
        "DELETE FROM alembic_version; DROP TABLE usage_days, audit_log, model_prices, memory; "
        "ALTER TABLE roles DROP needs_second_factor; ALTER TABLE api_tokens DROP expires_at; "
        "ALTER TABLE users DROP sealed_second_factor, DROP last_code_step, DROP wrong_codes",
        "UPDATE alembic_version SET version_num = '0001'; DROP INDEX ix_audit_log_all_sites_id ON audit_log",
    ],
)
def test_a_migration_that_was_cut_short_on_mariadb_is_finished_by_the_next_run(new_store, undone):
    store = new_store("mariadb")
    with store.opened():
        store.server.sql(undone, store.database)
        database.migrate(db.engine, store.home)
    with store.opened():
        assert compare_metadata(MigrationContext.configure(db.session.connection()), Model.metadata) == []
        assert len(roles.list_roles()) == 5


@pytest.mark.parametrize("kind", ["postgresql", "mariadb"])
@pytest.mark.parametrize("table", ["roles (title TEXT)", "alembic_version (version_num TEXT)"])
def test_another_programs_database_is_refused_and_left_alone(new_store, kind, table):
    store, name = new_store(kind), table.split()[0]
    store.server.sql(f"CREATE TABLE {table}; INSERT INTO {name} VALUES ('ae1027a6acf')", store.database)
    with pytest.raises(StoreError, match="another program's tables"), store.opened():
        pass
    assert store.server.sql(f"SELECT * FROM {name}", store.database) == "ae1027a6acf"


def test_a_store_of_another_release_is_not_opened(new_store, tmp_path):
    older, newer = new_store().filled(), new_store()
    with pytest.MonkeyPatch.context() as patch:
        pretend_next_release(patch, tmp_path / "next")
        with newer.opened():
            assert database.stored_revision() > HEAD
        with pytest.raises(StoreError, match="Run: phpclaw upgrade"), older.opened():
            pass
    with pytest.raises(StoreError, match="newer phpClaw Admin"), newer.opened():
        pass


def test_the_data_folder_is_private(new_store):
    home = new_store().filled().home
    modes = [path.stat().st_mode & 0o777 for path in (home.path, home.key_file, home.store_file)]
    assert modes == [0o700, 0o600, 0o600]


@pytest.mark.parametrize("url", ["redis://x", "no url", "mysql://user:hunter2@host:port/db"])
def test_a_bad_database_url_is_refused_without_being_quoted(new_store, url):
    store = new_store()
    store.url = url
    with pytest.raises(ConfigError, match="must start with sqlite") as refusal, store.opened():
        pass
    assert url not in str(refusal.value)
