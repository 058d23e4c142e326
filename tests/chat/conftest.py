import pytest


@pytest.fixture
def model(core, model_server):
    """The scripted model, with the console aimed at it."""
    core.set(**model_server.settings)
    return model_server
