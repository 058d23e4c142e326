import pytest

from phpclaw_admin.operations.backup import create_backup, restore_backup
from phpclaw_admin.operations.upgrade import upgrade
from phpclaw_admin.store.database import HEAD
from phpclaw_admin.store.errors import StoreError
from phpclaw_admin.store.sites import get_site
from tests.support.stores import assert_filled, assert_ids_go_on, pretend_next_release


def assert_titled(store, title):
    with store.opened():
        assert_filled()
        assert get_site("shop").title == title


def test_upgrade_backs_up_and_the_older_release_can_go_back(any_store, new_store, tmp_path):
    with any_store.filled().chosen() as home, pytest.MonkeyPatch.context() as patch:
        assert upgrade(home).backup is None
        pretend_next_release(patch, tmp_path / "next")
        done = upgrade(home)
        assert done.before == HEAD < done.after
        assert_titled(any_store, "Migrated")
        assert upgrade(home).backup is None
    if any_store.url:
        with any_store.chosen(), pytest.raises(StoreError, match="an empty database"):
            restore_backup(home, done.backup, replace=True)
        any_store = new_store()
    restore_backup(any_store.home, done.backup, replace=True)
    assert_titled(any_store, "Shop")


def test_an_older_releases_backup_is_migrated_as_it_is_restored(new_store, tmp_path, monkeypatch):
    old, new = new_store().filled(), new_store()
    create_backup(old.home, tmp_path / "old.zip")
    pretend_next_release(monkeypatch, tmp_path / "next")
    restore_backup(new.home, tmp_path / "old.zip")
    assert_titled(new, "Migrated")
    with new.opened():
        assert_ids_go_on()


def test_a_failed_migration_names_the_backup_and_leaves_the_store_usable(new_store, tmp_path):
    store = new_store().filled()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(StoreError, match="before-upgrade"):
        pretend_next_release(patch, tmp_path / "next", "DROP TABLE missing")
        upgrade(store.home)
    assert_titled(store, "Shop")


def test_nothing_is_migrated_without_a_backup(new_store, tmp_path):
    store = new_store().filled()
    store.home.backup_folder.write_text("a file where the folder should be")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(FileExistsError):
        pretend_next_release(patch, tmp_path / "next")
        upgrade(store.home)
    assert_titled(store, "Shop")
