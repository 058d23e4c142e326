import os
from contextlib import ExitStack
from dataclasses import dataclass
from unittest import mock

import pytest

from phpclaw_admin.core.console import create_core_app
from phpclaw_admin.store.users import create_user
from tests.support.clients import ApiClient
from tests.support.console import PASSWORD, Cast
from tests.support.model_server import ModelServer
from tests.support.processes import Terminal
from tests.support.servers import PostgreSQL, Redis


@dataclass
class Fleet:
    postgresql: PostgreSQL
    database: str
    redis: Redis
    model: ModelServer
    #: For setting things up, on the same store.
    cast: Cast
    servers: list
    apis: list


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, demo_specs):
    """Two servers with a data folder each, as on two machines, on one PostgreSQL and one Redis."""
    with ExitStack() as stack:
        postgresql, redis, model = map(stack.enter_context, (PostgreSQL(), Redis(), ModelServer()))
        database, folder = postgresql.create_database(), tmp_path_factory.mktemp("fleet")
        shared = {"PHPCLAW_DATABASE_URL": postgresql.url(database), "PHPCLAW_REDIS_URL": redis.url()}
        with mock.patch.dict(os.environ, shared):
            cast = Cast(create_core_app({"PHPCLAW_HOME": folder / "setup"}))
        stack.callback(cast.close)
        cast.add_site(demo_specs["demo-blog"])
        cast.set(**model.settings)
        with cast.app.app_context():
            create_user("admin", PASSWORD, "administrator", ["*"])
        shared["PHPCLAW_SECRET_KEY"] = (cast.home / "secret.key").read_text()
        terminals = [Terminal(folder / name, **shared) for name in ("first", "second")]
        servers = [stack.enter_context(terminal.serve("--workers", "1")) for terminal in terminals]
        apis = [ApiClient(server.url, cast.token("admin")) for server in servers]
        yield Fleet(postgresql, database, redis, model, cast, servers, apis)


@pytest.fixture
def setting(fleet):
    """`setting(key=value)` holds for one test."""
    changed = {}

    def change(**settings):
        changed.update(settings)
        fleet.cast.set(**settings)

    yield change
    fleet.cast.set(**dict.fromkeys(changed))
