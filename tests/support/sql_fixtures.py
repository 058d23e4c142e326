from datetime import date

import pytest

from tests.support.sites import LoadedSite


@pytest.fixture(scope="session")
def sqlite_blog(tmp_path_factory):
    from phpclaw_admin.demo.sites import build_blog

    return LoadedSite("demo-blog", build_blog(tmp_path_factory.mktemp("blog"), date(2026, 12, 21)))
