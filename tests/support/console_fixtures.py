"""The demo's three sites (demo-blog is the default) and the users of `CAST`, fresh for each test."""

import shutil
from datetime import date

import pytest

from phpclaw_admin.core.console import create_core_app
from phpclaw_admin.demo.sites import build_demo_sites
from phpclaw_admin.store.sites import get_site, save_site, set_default_site
from phpclaw_admin.store.users import create_user
from tests.support.console import CAST, PASSWORD, Cast


@pytest.fixture(scope="session")
def demo_specs(tmp_path_factory):
    """By name. Leave their files unchanged."""
    return {spec.name: spec for spec in build_demo_sites(tmp_path_factory.mktemp("demo"), date.today())}


@pytest.fixture(scope="session")
def prepared_home(tmp_path_factory, demo_specs):
    """Made once and copied, since migrating and hashing passwords take most of a second."""
    cast = Cast(create_core_app({"PHPCLAW_HOME": tmp_path_factory.mktemp("prepared")}))
    with cast.app.app_context():
        for spec in demo_specs.values():
            save_site(spec, spec.name)
        set_default_site(get_site("demo-blog"))
        for username, (role, sites) in CAST.items():
            create_user(username, PASSWORD, role, sites)
    cast.close()
    return cast.home


@pytest.fixture
def cast_home(prepared_home, tmp_path):
    return shutil.copytree(prepared_home, tmp_path / "cast-home")


@pytest.fixture
def core(cast_home):
    """A `Cast` on the app without routes, with an app context open for the whole test."""
    cast = Cast(create_core_app({"PHPCLAW_HOME": cast_home}))
    with cast.app.app_context():
        yield cast
    cast.close()


@pytest.fixture
def cast(cast_home):
    """A `Cast` on the whole app. No app context is open, so that each request gets its own."""
    from phpclaw_admin.app import create_app

    cast = Cast(create_app({"PHPCLAW_HOME": cast_home}))
    yield cast
    cast.close()
