import pytest

from phpclaw_admin.operations.backup import back_up_before, create_backup, restore_backup
from phpclaw_admin.operations.uninstall import plan_uninstall, uninstall
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.store.redis_state import RedisState


def write(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("content")
    return path


def test_all_that_is_ours_goes(new_store):
    home = new_store().filled().home
    for name in (
        "config.toml",
        "snapshots/a.sqlite",
        "workspace/shop/a.php",
        "demo/phpclaw.db",
        "terminal/log",
    ):
        write(home.path / name)
    assert plan_uninstall(home).kept == []
    uninstall(home)
    assert not plan_uninstall(home)
    uninstall(home)
    assert not home.path.exists()


def test_other_files_backups_and_sites_stay(new_store, tmp_path):
    store = new_store()
    home = store.home
    theirs = [write(home.path / "workspace" / "thesis.txt"), write(home.path / "notes.txt")]
    with store.opened() as cast:
        theirs += [
            write(home.path / "snapshots" / "site" / "wp-config.php"),
            write(tmp_path / "site" / "a.php"),
        ]
        cast.add_site(SiteSpec("inside", "wordpress", "mysql://a@b/c", "wp_", path=str(theirs[2].parent)))
    (home.path / "downloads").symlink_to(tmp_path / "site")
    write(home.path / "memory" / "ours.json").with_name("link").symlink_to(tmp_path / "site")
    theirs.append(back_up_before(home, "uninstall"))
    uninstall(home)
    assert all(path.exists() for path in theirs)
    assert {path.name for path in home.path.iterdir()} == {"workspace", "notes.txt", "snapshots", "backups"}
    assert not plan_uninstall(home)


def test_a_folder_that_was_never_ours_is_left_alone(new_store):
    home = new_store().home
    files = [write(home.path / name) for name in ("config.toml", "demo/a.txt")]
    uninstall(home)
    assert sorted(path for path in home.path.rglob("*") if path.is_file()) == files


def test_restore_does_not_replace_a_folder_that_was_there_before_us(new_store, tmp_path):
    old, new = new_store().filled(), new_store()
    write(old.home.path / "workspace" / "plugin.php")
    create_backup(old.home, tmp_path / "backup.zip")
    thesis = write(new.home.path / "workspace" / "thesis.txt")
    (note,) = restore_backup(new.home, tmp_path / "backup.zip").notes
    assert "not ours to replace" in note
    assert list(thesis.parent.iterdir()) == [thesis]


def test_a_damaged_store_can_be_removed(new_store):
    home = new_store().filled().home
    home.store_file.write_text("no longer a database")
    uninstall(home)
    assert not home.path.exists()


@pytest.mark.parametrize("kind", ["postgresql", "mariadb"])
def test_on_a_server_only_our_tables_and_keys_go(new_store, kind, redis_server, monkeypatch):
    store = new_store(kind).filled()
    store.server.sql("CREATE TABLE wp_phpclaw_messages (id INT)", store.database)
    monkeypatch.setenv("PHPCLAW_REDIS_URL", redis_server.url())
    redis = RedisState(redis_server.url())
    redis.set("ours", "value", 600)
    redis.command("SET", "phpclaw:the-plugins", "value", "EX", 600)
    with store.chosen() as home:
        removal = plan_uninstall(home)
        assert store.database in removal.database and store.server.password not in removal.database
        uninstall(home)
    ours = "DATABASE()" if kind == "mariadb" else "'public'"
    left = f"SELECT table_name FROM information_schema.tables WHERE table_schema = {ours}"
    assert store.server.sql(left, store.database) == "wp_phpclaw_messages"
    assert (redis.get("ours"), redis.command("GET", "phpclaw:the-plugins")) == (None, "value")
    assert not home.path.exists()
