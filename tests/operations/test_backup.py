import shutil
import threading
from itertools import count as numbers

import pytest
from sqlalchemy import select

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.chat.memory import memory_for
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations.backup import NotEmptyError, create_backup, creating, restore_backup
from phpclaw_admin.operations.sites import add_site, remove_site
from phpclaw_admin.sites.discovery import SiteRequest
from phpclaw_admin.sites.site import Site
from phpclaw_admin.store import models, users
from phpclaw_admin.store.database import db
from phpclaw_admin.store.errors import StoreError
from phpclaw_admin.store.sites import get_site, spec_of
from tests.support import stores
from tests.support.servers import wait_until
from tests.support.stores import add_conversation, assert_filled, assert_ids_go_on, count
from tests.support.tiny_sites import wordpress_sql


def back_up(store, file):
    with store.chosen() as home:
        return create_backup(home, file)


def restore(store, file, **options):
    with store.chosen() as home:
        return restore_backup(home, file, **options)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "console backup.zip"


def test_a_console_moves_through_all_three_databases_and_loses_nothing(new_store, tmp_path):
    store = new_store().filled()
    for step, kind in enumerate(["postgresql", "mariadb", "sqlite"]):
        file = tmp_path / f"{step}.zip"
        assert str(back_up(store, file)) == "1 site, 2 users, 2 conversations, 6 messages"
        assert file.stat().st_mode & 0o777 == 0o600
        with store.opened():
            assert_ids_go_on()
        shutil.rmtree(store.home.path)
        store = new_store(kind)
        restored = restore(store, file)
        assert (restored.previous, restored.notes) == (None, [])
        with store.opened():
            assert_filled()
    with store.opened():
        assert_ids_go_on()


def test_a_backup_taken_during_writes_is_of_one_moment(any_store, new_store, file, monkeypatch):
    """Between any two tables, a writer adds conversations and deletes one."""
    written, done = [], threading.Event()

    def write(cast):
        with cast.app.app_context():
            for number in numbers(100):
                add_conversation(number)
                if number % 2:
                    db.session.delete(db.session.get(models.Conversation, f"01JQ{number - 1:022}"))
                    db.session.commit()
                written.append(number)
                if done.wait(0.005):
                    return

    def read_after_more_writes(*arguments, read=creating.read_table):
        target = len(written) + 2
        wait_until(lambda: len(written) >= target, "the writer")
        return read(*arguments)

    monkeypatch.setattr(creating, "read_table", read_after_more_writes)
    with any_store.filled().opened() as cast:
        writer = threading.Thread(target=write, args=(cast,))
        writer.start()
        try:
            create_backup(any_store.home, file)
        finally:
            done.set()
            writer.join()
        at_the_end = count(models.Conversation)
    restore(copy := new_store(), file)
    with copy.opened():
        assert_filled_but_for_later_conversations()
        assert 2 < count(models.Conversation) < at_the_end


def assert_filled_but_for_later_conversations():
    assert count(models.StoredMessage) == 3 * count(models.Conversation)
    with db.session.begin_nested() as trial:
        for chat in db.session.scalars(select(models.Conversation).where(models.Conversation.site == "shop")):
            if chat.owner == "console":
                db.session.delete(chat)
        assert_filled()
        trial.rollback()


def test_snapshots_configuration_and_files_come_along(new_store, tmp_path, file):
    old, new, dump = new_store(), new_store(), tmp_path / "dump.sql"
    dump.write_text(wordpress_sql("wp_", "From a dump"))
    with old.opened() as cast:
        cast.configure(memory_driver="file")
        add_site(SiteRequest("copy", dump=dump))
        memory_for(CONSOLE, "copy").set("note", "in a file")
    plugin = old.home.path / "workspace" / "copy" / "my plugin"
    plugin.mkdir(parents=True)
    (plugin / "é.php").write_text("<?php")
    (plugin / "link").symlink_to(dump)
    (plugin / "linked folder").symlink_to(dump.parent)
    (old.home.path / "demo").mkdir()
    back_up(old, file)
    shutil.rmtree(old.home.path)

    restore(new, file)
    assert [path.name for path in (new.home.path / "workspace").rglob("*")] == ["copy", "my plugin", "é.php"]
    assert not (new.home.path / "demo").exists()
    with new.opened():
        assert Site(spec_of(get_site("copy"))).profile().title == "From a dump"
        assert memory_for(CONSOLE, "copy").get("note") == "in a file"
        remove_site("copy")
    assert (list(new.home.snapshot_folder.iterdir()), dump.exists()) == ([], True)


def test_a_key_from_the_environment_is_not_needed_to_restore(new_store, file):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PHPCLAW_SECRET_KEY", "the key of the old host")
        back_up(new_store().filled(), file)
    restore(new := new_store(), file)
    assert "old host" not in new.home.key_file.read_text()
    with new.opened():
        assert_filled()


def test_data_is_replaced_only_on_request_and_is_backed_up_first(any_store, new_store, file):
    back_up(new_store().filled(), file)
    with any_store.opened() as cast:
        stores.add_user("resident")
        cast.configure(tool_deny=["db_query"])
    with pytest.raises(NotEmptyError):
        restore(any_store, file)
    previous = restore(any_store, file, replace=True).previous
    with any_store.opened():
        assert_filled()
    restore(undone := new_store(), previous)
    with undone.opened():
        assert [user.username for user in users.list_users()] == ["resident"]
    assert "db_query" in undone.home.config_file.read_text()


@pytest.mark.parametrize("kept_bytes", [10, 20_000])
def test_a_damaged_store_and_an_emptied_key_file_are_restored_over(new_store, file, kept_bytes):
    store = new_store().filled()
    back_up(store, file)
    whole = store.home.store_file.read_bytes()
    store.home.store_file.write_bytes(damaged := whole[:kept_bytes].ljust(len(whole), b"x"))
    store.home.key_file.write_text("")
    previous = restore(store, file, replace=True).previous
    assert (previous / "phpclaw.db").read_bytes() == damaged
    with store.opened():
        assert_filled()


def test_secrets_whose_key_was_already_lost_are_named(new_store, file):
    store = new_store().filled()
    store.home.key_file.unlink()
    back_up(store, file)
    notes = restore(new := new_store(), file).notes
    assert "The backup has no key for the site shop. Enter it again." in notes
    with new.opened():
        assert count(models.StoredMessage) == 6


def test_a_backup_overwrites_nothing_and_leaves_no_half_file(new_store, tmp_path, file):
    store = new_store()
    file.write_text("precious")
    with pytest.raises(InvalidError, match="already exists"):
        back_up(store, file)
    with pytest.raises(InvalidError, match="no folder"):
        back_up(store, tmp_path / "missing" / "backup.zip")
    store.filled().home.key_file.write_text("")
    with pytest.raises(StoreError, match="is empty"):
        back_up(store, tmp_path / "second.zip")
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "precious")
