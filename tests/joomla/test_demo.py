from datetime import date

import pytest

from phpclaw_admin.demo.joomla import build_joomla
from phpclaw_admin.tools.joomla import TOOLS
from phpclaw_admin.tools.sql.joomla_database_query import JoomlaDatabaseQuery
from tests.support.joomla import ARTICLES, EXTENSIONS, data
from tests.support.sites import LoadedSite

EXAMPLES = [
    pytest.param(tool, example, id=example.prompt)
    for tool in (*TOOLS, JoomlaDatabaseQuery())
    for example in tool.examples
]


def build(folder):
    return LoadedSite("demo-joomla", build_joomla(folder, date(2026, 12, 21)))


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return build(tmp_path_factory.mktemp("joomla"))


@pytest.mark.parametrize(("tool", "example"), EXAMPLES)
def test_every_example_finds_something(demo, made_joomla, tool, example):
    for site in (demo, made_joomla):
        assert all(data(site, tool, **example.arguments).values())


def test_every_example_finds_something_on_a_site_that_joomla_wrote(any_joomla):
    for tool, example in (case.values for case in EXAMPLES):
        assert all(data(any_joomla, tool, **example.arguments).values()), example.prompt


def test_it_has_something_to_find_out(demo):
    assert all(data(demo, ARTICLES, aggregate=True)["by_visibility"].values())
    updates = data(demo, EXTENSIONS, aggregate=True)["pending_updates"]
    assert [(update["name"], update["is_core"]) for update in updates] == [
        ("Joomla!", True),
        ("Quayside Events", False),
    ]


def test_it_is_the_same_each_time(demo, tmp_path):
    assert data(build(tmp_path), ARTICLES, columns=["*"]) == data(demo, ARTICLES, columns=["*"])
