import pytest

from tests.support.processes import Terminal


@pytest.fixture
def terminal(tmp_path):
    """Runs the real script, on a data folder that does not exist yet."""
    return Terminal(tmp_path / "terminal" / "home")
