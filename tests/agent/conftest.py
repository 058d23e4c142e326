from datetime import date

import pytest

from phpclaw_admin.demo.sites import build_blog
from tests.support.scripted_agent import toolbox_for


@pytest.fixture(scope="session")
def blog(tmp_path_factory):
    return build_blog(tmp_path_factory.mktemp("blog"), date(2026, 3, 9))


@pytest.fixture
def toolbox(blog, tmp_path):
    return toolbox_for([blog], tmp_path)
