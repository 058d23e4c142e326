import shutil
from dataclasses import replace

import pytest
from sqlalchemy import make_url

from tests.support.plugin_data import Plugin


@pytest.fixture
def install_plugin(core, demo_specs, tmp_path):
    """`install_plugin(demo site, name)` adds a copy of that site, with the plugin's empty tables."""

    def install(demo="demo-blog", name="old"):
        spec = demo_specs[demo]
        file = shutil.copy(make_url(spec.database_url).database, tmp_path / f"{name}.sqlite")
        spec = replace(spec, name=name, database_url=f"sqlite:///{file}", follows_config=False)
        core.add_site(spec)
        return Plugin(spec)

    return install


@pytest.fixture
def plugin(install_plugin):
    """On a WordPress site named `old`."""
    return install_plugin()
