"""A damaged or hostile backup is refused, and the console stays as it was."""

import io
import json
import random
import shutil
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations.backup import create_backup, restore_backup
from phpclaw_admin.store.home import Home
from tests.support.stores import Store, assert_filled


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    store = Store(Home(tmp_path_factory.mktemp("refusals") / "home")).filled()
    create_backup(store.home, store.home.path.with_name("sound.zip"))
    return store


@pytest.fixture
def sound(console):
    return console.home.path.with_name("sound.zip").read_bytes()


def edited(archive, change):
    with ZipFile(io.BytesIO(archive)) as source:
        members = {name: source.read(name).decode() for name in source.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(members, manifest)
    output = io.BytesIO()
    with ZipFile(output, "w") as target:
        for name, text in (members | {"manifest.json": json.dumps(manifest)}).items():
            target.writestr(name, text)
    return output.getvalue()


def with_file(name):
    def change(members, manifest):
        members[f"files/{name}"] = "planted"
        manifest["files"].append(name)

    return change


def with_text(table, old, new):
    def change(members, manifest):
        assert old in members[f"store/{table}.jsonl"]
        members[f"store/{table}.jsonl"] = members[f"store/{table}.jsonl"].replace(old, new, 1)

    return change


def assert_refused(store, archive, file, reason="damaged"):
    file.write_bytes(archive)
    with store.chosen() as home, pytest.raises(InvalidError, match=reason):
        restore_backup(home, file, replace=True)
    with store.opened():
        assert_filled()
    found = (path for path in store.home.path.parent.rglob("*") if path.is_file())
    assert [path for path in found if path.read_bytes() == b"planted" or ".part" in str(path)] == []


CHANGES = {
    "a way out": with_file("../outside"),
    "a way out of a folder": with_file("workspace/../../../outside"),
    "a way into the store": with_file("workspace/../phpclaw.db"),
    "a file that no backup holds": with_file("migration.lock"),
    "a file in place of a folder": with_file("snapshots"),
    "a name too long to write": with_file("workspace/" + "n" * 300),
    "no key": lambda members, _: members.pop("files/secret.key"),
    "an empty key": lambda members, _: members.update({"files/secret.key": ""}),
    "a missing table": lambda members, _: members.pop("store/users.jsonl"),
    "missing rows": lambda members, _: members.update({"store/messages.jsonl": ""}),
    "endless nesting": lambda members, _: members.update({"store/roles.jsonl": "[" * 100_000}),
    "a value of the wrong type": with_text("users", '"disabled":false', '"disabled":"no"'),
    "a message of no conversation": with_text("messages", '"01JQ', '"01XX'),
    "broken JSON in a column": with_text("messages", '"details":"{}"', '"details":"{"'),
    "SQL as a counter": lambda _, manifest: manifest["counters"].update(users="1; DROP TABLE users"),
    "a revision that is none": lambda _, manifest: manifest.update(revision="+1"),
    "another program's manifest": lambda _, manifest: manifest.clear(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_edited_backup(console, sound, tmp_path, change):
    assert_refused(console, edited(sound, CHANGES[change]), tmp_path / "edited.zip")


def test_an_absolute_name(console, sound, tmp_path):
    assert_refused(console, edited(sound, with_file(str(tmp_path / "outside"))), tmp_path / "edited.zip")
    assert not (tmp_path / "outside").exists()


def test_a_file_that_is_cut_short_or_no_backup(console, sound, tmp_path):
    for archive in (b"", b"-- a MySQL dump", sound[:-30], sound[len(sound) // 2 :]):
        assert_refused(console, archive, tmp_path / "cut.zip")


def test_a_changed_byte_is_noticed_or_harmless(sound, new_store, tmp_path):
    choose, refused = random.Random(6), 0
    for _ in range(8):
        archive, store = bytearray(sound), new_store()
        archive[choose.randrange(len(archive))] ^= 1 << choose.randrange(8)
        (tmp_path / "flipped.zip").write_bytes(archive)
        try:
            restore_backup(store.home, tmp_path / "flipped.zip")
        except InvalidError:
            refused += 1
        else:
            with store.opened():
                assert_filled()
    assert refused


@pytest.mark.parametrize("newer", [{"revision": "9999"}, {"format": 2}])
def test_a_newer_releases_backup(console, sound, tmp_path, newer):
    archive = edited(sound, lambda _, manifest: manifest.update(newer))
    assert_refused(console, archive, tmp_path / "newer.zip", "newer phpClaw Admin")


def test_a_backup_larger_than_the_free_space(console, sound, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=5000))
    assert_refused(console, sound, tmp_path / "large.zip", "MB free")


@pytest.mark.parametrize("kind", ["postgresql", "mariadb"])
def test_a_row_that_only_the_server_refuses_is_rolled_back(new_store, sound, tmp_path, kind):
    archive = edited(sound, with_text("messages", '"role":"user"', f'"role":"{"u" * 50}"'))
    assert_refused(new_store(kind).filled(), archive, tmp_path / "long.zip")
