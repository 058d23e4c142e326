"""What holds for all four list tools."""

from dataclasses import replace

import pytest

from phpclaw_admin.tools.joomla import TOOLS
from tests.support.joomla import ARTICLES, CATEGORIES, EXTENSIONS, USERS, all_rows, ids, warning_codes
from tests.support.sites import toolbox_on

each_tool = pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool.name)


@pytest.mark.parametrize(
    ("tool", "tied"), [(ARTICLES, "featured"), (CATEGORIES, "level"), (EXTENSIONS, "type"), (USERS, "block")]
)
def test_paging_visits_each_row_once(made_joomla, tool, tied):
    rows = all_rows(made_joomla, tool, limit=13, order_by=tied, order_dir="ASC", columns=[tied])
    visited = [(row[tied], row[tool.always]) for row in rows]
    assert visited == sorted(visited)
    assert sorted(key for _, key in visited) == ids(made_joomla, tool)


@each_tool
def test_a_larger_page_takes_no_more_queries(made_joomla, tool):
    def queries(limit):
        outcome = toolbox_on(made_joomla.spec, [tool]).run(tool.name, {"columns": ["*"], "limit": limit})
        return len(outcome.evidence[0].queries)

    assert queries(7) == queries(2)


@each_tool
def test_it_sorts_by_every_column(made_joomla, tool):
    for column in tool.columns:
        assert made_joomla.call(tool, {"order_by": column.name, "limit": 2})["meta"]["count"] == 2


@each_tool
def test_columns_as_models_write_them(made_joomla, tool):
    second = tool.columns[1].name
    for columns in ([second], f" {second.upper()} ", f'["{second}"]', ["*", second]):
        assert made_joomla.call(tool, {"columns": columns})["meta"]["columns_returned"] == [
            tool.always,
            second,
        ]


@each_tool
def test_refusals(made_joomla, tool):
    for arguments, code in [
        *(({"columns": [name]}, "BLOCKED_COLUMN") for name in tool.wire.blocked),
        ({"columns": ["nonsense"]}, "UNKNOWN_COLUMN"),
        ({"schema": True, "aggregate": True}, "CONFLICTING_MODES"),
        ({"limit": tool.maximum_limit + 1}, "INVALID_LIMIT"),
        ({"offset": 100_001}, "INVALID_OFFSET"),
    ]:
        assert made_joomla.call(tool, arguments)["error"]["code"] == code


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [
        (ARTICLES, {"state": "gone"}, "INVALID_STATE"),
        (ARTICLES, {"created_after": "03/04/2025"}, "INVALID_DATE"),
        (CATEGORIES, {"level": "top"}, "INVALID_ARGUMENT"),
        (CATEGORIES, {"with_article_count": "maybe"}, "INVALID_ARGUMENT"),
        (EXTENSIONS, {"client_id": "site"}, "INVALID_ARGUMENT"),
        (USERS, {"group_id": "admins"}, "INVALID_ARGUMENT"),
    ],
)
def test_bad_values(made_joomla, tool, arguments, code):
    assert made_joomla.call(tool, arguments)["error"]["code"] == code


@each_tool
def test_a_bad_sort_falls_back_and_aggregates_ignore_paging(made_joomla, tool):
    assert (
        made_joomla.call(tool, {"order_by": "1; DROP", "order_dir": "up"})["data"]
        == made_joomla.call(tool)["data"]
    )
    aggregated = made_joomla.call(tool, {"aggregate": True, "limit": 5, "order_dir": "ASC"})
    assert warning_codes(aggregated).count("IGNORED_ARGUMENT") == 2


@each_tool
def test_schema_mode(made_joomla, tool):
    described = made_joomla.call(tool, {"schema": True})["data"]
    assert described["joomla_action"] == "phpclaw.chat.use"
    assert described["limits"] == {"default_limit": tool.default_limit, "maximum_limit": tool.maximum_limit}
    assert described["modes"] == ["schema", "aggregate", "query"]


def test_without_its_configuration_a_site_says_that_dates_are_utc(shared_site):
    site = shared_site("made-joomla-mysql")
    site = replace(site, spec=replace(site.spec, path=None))
    envelope = site.call(ARTICLES, {"id": 81, "columns": ["created"]})
    assert envelope["data"]["articles"] == [{"id": 81, "created": "2026-06-30 23:30:00"}]
    assert warning_codes(envelope) == ["TIMEZONE_UNKNOWN"]
