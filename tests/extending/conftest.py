import sys

import pytest


@pytest.fixture
def install_module(tmp_path, monkeypatch):
    """`install_module(name, code)` leaves on the path what pip would."""
    modules = []

    def install(name, code):
        modules.append(module := f"extension_{len(modules)}")
        metadata = tmp_path / module / f"{module}-1.dist-info"
        metadata.mkdir(parents=True)
        (metadata / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[phpclaw_admin]\n{name} = {module}\n")
        (metadata.parent / f"{module}.py").write_text(code)
        monkeypatch.syspath_prepend(metadata.parent)

    yield install
    for module in modules:
        sys.modules.pop(module, None)
