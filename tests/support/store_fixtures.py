import pytest

from phpclaw_admin.store.home import Home
from tests.support.stores import KINDS, Store


@pytest.fixture
def new_store(request, tmp_path_factory):
    """`new_store(kind)` is a `Store` with no tables and no data folder yet."""

    def make(kind="sqlite"):
        home = Home(tmp_path_factory.mktemp("store") / "data folder")
        if kind == "sqlite":
            return Store(home)
        server = request.getfixturevalue(kind)
        name = server.create_database()
        return Store(home, server.url(name), server, name)

    return make


@pytest.fixture(params=KINDS)
def any_store(request, new_store):
    return new_store(request.param)


@pytest.fixture
def open_store(any_store):
    """A `Cast` on an empty store of each kind, with an app context open."""
    with any_store.opened() as cast:
        yield cast
