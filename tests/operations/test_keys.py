import pytest

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations import keys
from phpclaw_admin.operations.keys import rotate_key
from phpclaw_admin.store import users
from phpclaw_admin.store.database import db
from phpclaw_admin.store.errors import StoreError
from tests.support.stores import assert_filled, fill


def test_after_a_rotation_only_the_new_key_opens_the_secrets(any_store):
    home = any_store.home
    with any_store.opened():
        fill()
        (old,), stamp = home.read_keys(), users.get_user("ada").session_stamp
        db.session.close()
        assert rotate_key(home) == 4
        # This app was running all along.
        assert_filled()
        assert users.get_user("ada").session_stamp != stamp
        new = home.read_keys()[0]
        assert home.key_file.stat().st_mode & 0o777 == 0o600
        home.write_keys([new])
        assert_filled()
        home.write_keys([old])
        with pytest.raises(StoreError, match="cannot be decrypted"):
            assert_filled()


def test_interrupted_rotations_lose_nothing(new_store):
    store = new_store().filled()

    def interrupt(connection):
        raise KeyboardInterrupt

    for _ in range(2):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(keys, "_end_sessions", interrupt)
            rotate_key(store.home)
    with store.opened():
        assert_filled()
    assert (rotate_key(store.home), len(store.home.read_keys())) == (4, 2)


def test_a_key_in_the_environment_is_changed_by_the_operator(new_store, monkeypatch):
    monkeypatch.setenv("PHPCLAW_SECRET_KEY", "first")
    store = new_store().filled()
    with pytest.raises(InvalidError, match="PHPCLAW_PREVIOUS_SECRET_KEY"):
        rotate_key(store.home)
    monkeypatch.setenv("PHPCLAW_SECRET_KEY", "second")
    monkeypatch.setenv("PHPCLAW_PREVIOUS_SECRET_KEY", "frist")
    with pytest.raises(StoreError, match="site shop, so nothing was changed"):
        rotate_key(store.home)
    monkeypatch.setenv("PHPCLAW_PREVIOUS_SECRET_KEY", "first")
    assert rotate_key(store.home) == 4
    monkeypatch.delenv("PHPCLAW_PREVIOUS_SECRET_KEY")
    with store.opened():
        assert_filled()
    assert not store.home.key_file.exists()
