import shutil

import pytest

from tests.support.servers import program


@pytest.fixture
def workbench(tmp_path):
    """`workbench(kind, **options)` makes a `Workbench` in the test's folder."""
    from tests.support.workbench import Workbench

    return lambda *arguments, **options: Workbench(tmp_path, *arguments, **options)


@pytest.fixture
def bench(workbench):
    return workbench()


@pytest.fixture(params=["with php", "without php"])
def has_php(request, monkeypatch, tmp_path):
    """Runs the test twice, and says whether `php` is on PATH."""
    folder = tmp_path / "bin"
    folder.mkdir()
    if request.param == "with php":
        (folder / "php").symlink_to(program("php"))
    monkeypatch.setenv("PATH", str(folder))
    return shutil.which("php") is not None
