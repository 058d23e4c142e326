import shutil
from types import SimpleNamespace

import pytest

from phpclaw_admin.core.console import create_core_app
from tests.support.api_calls import Api
from tests.support.console import Cast
from tests.support.model_server import ModelServer
from tests.support.processes import Terminal


@pytest.fixture
def api(cast, model_server):
    """The app, with the scripted model as its provider."""
    cast.set(**model_server.settings)
    return Api(cast)


@pytest.fixture(scope="module")
def live(prepared_home, tmp_path_factory):
    """`phpclaw serve` on the cast's data folder, with the bridge on."""
    home = shutil.copytree(prepared_home, tmp_path_factory.mktemp("live") / "home")
    cast, terminal = Cast(create_core_app({"PHPCLAW_HOME": home})), Terminal(home)
    with ModelServer() as model, terminal.serve("--workers", "2") as server:
        cast.set(**model.settings)
        cast.configure(ai_client_bridge=True)
        yield SimpleNamespace(url=server.url, server=server, cast=cast, model=model, terminal=terminal)
    cast.close()
