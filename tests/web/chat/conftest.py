import pytest


@pytest.fixture
def app(cast):
    return cast.app


@pytest.fixture
def model(cast, model_server):
    """The console's model, with nothing scripted yet."""
    cast.set(**model_server.settings)
    return model_server


@pytest.fixture(scope="session")
def drawing_app(prepared_home):
    """For tests that only draw, and so can share one console."""
    from phpclaw_admin.app import create_app

    return create_app({"PHPCLAW_HOME": prepared_home})


@pytest.fixture
def drawing(drawing_app):
    with drawing_app.test_request_context():
        yield
