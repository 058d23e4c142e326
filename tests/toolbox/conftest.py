from datetime import date

import pytest

from phpclaw_admin.demo.sites import build_demo_sites


@pytest.fixture(scope="session")
def demo_specs(tmp_path_factory):
    """The three demo sites by name."""
    return {spec.name: spec for spec in build_demo_sites(tmp_path_factory.mktemp("demo"), date(2026, 12, 21))}
