import pytest
from click.testing import CliRunner

from phpclaw_admin.cli import phpclaw
from tests.support.processes import Terminal


class InProcess:
    """Commands without the cost of a process, for what needs no terminal, signal or pipe."""

    def __init__(self, home):
        self.home = home

    def run(self, *arguments, input=None, **env):
        env = {"PHPCLAW_HOME": str(self.home), **env}
        return CliRunner().invoke(phpclaw, list(map(str, arguments)), input, env, catch_exceptions=False)

    def ok(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.exit_code == 0, done.stderr
        return done.stdout

    def fails(self, *arguments, status=1, **options):
        """The one line that a failure prints."""
        done = self.run(*arguments, **options)
        assert (done.exit_code, done.stdout) == (status, ""), done.output
        [line] = done.stderr.splitlines()
        return line


@pytest.fixture
def cli(core):
    """On the data folder of `core`, through which a test sees what was stored."""
    return InProcess(core.home)


@pytest.fixture
def new_cli(tmp_path):
    return InProcess(tmp_path / "new" / "home")


@pytest.fixture
def shell(core):
    """The real script, on the data folder of `core`."""
    return Terminal(core.home)


@pytest.fixture
def model(core, model_server):
    core.set(**model_server.settings)
    return model_server
