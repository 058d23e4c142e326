"""What holds for every tool that reads a site."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phpclaw_admin.caller import CONSOLE, USE_CHAT
from phpclaw_admin.tools.params import Choice, Flag, Integer, Moment, TextList
from tests.support.site_tools import PACKS, SITE_TOOLS, toolbox_over
from tests.support.sites import caller_with

DEMOS = ("demo-blog", "demo-shop", "demo-joomla")
ODD_TEXTS = ("%", "_", "\\", "O'Brien", "🎥", "{prefix}", "%s", ":x", "?", '-a "b c"', "İ", "1", "page", "GB")
ODD_DATES = ("1900-01-01", "8999-12-31", "2026-03-29 01:30", "2026-06-01T10:00:00+05:30", "2024-02-29")
SLOW_LIBRARIES = {"sqlglot", "tree_sitter", "psycopg", "pymysql", "regex", "requests", "dotenv"}


def modules_after(code):
    script = f"import sys; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def values_of(param):
    if isinstance(param, Choice):
        return st.sampled_from(param.values)
    if isinstance(param, Integer):
        return st.sampled_from([param.minimum or 0, 5, param.maximum or 2**63 - 1])
    kinds = {Flag: [True, False], Moment: ODD_DATES, TextList: ["*", *ODD_TEXTS]}
    return st.sampled_from(kinds.get(type(param), ODD_TEXTS))


def test_a_pack_knows_its_tools_by_their_own_names():
    assert [name for pack in PACKS for name in pack.names] == [tool.name for tool in SITE_TOOLS]


def test_one_tool_loads_without_the_others():
    loaded = modules_after("from phpclaw_admin.tools import wordpress; wordpress.TOOLS.named('wp_option')")
    assert "phpclaw_admin.tools.wordpress.option" in loaded
    assert "phpclaw_admin.tools.wordpress.query" not in loaded


def test_no_slow_library_loads_until_it_is_used():
    packages = "wordpress, woocommerce, joomla, sql, health"
    loaded = modules_after(
        f"from phpclaw_admin.tools import {packages}; [list(p.TOOLS) for p in ({packages})]"
    )
    assert not loaded & SLOW_LIBRARIES


@pytest.mark.parametrize("site", DEMOS)
def test_every_example_finds_something_on_the_demo(demo_specs, site):
    toolbox = toolbox_over([demo_specs[site]])
    # A history is the console's, not the site's. tests/overview covers it.
    for tool in (tool for tool in toolbox.available() if tool.name != "site_changes"):
        for example in tool.examples:
            envelope = toolbox.run(tool.name, example.arguments).envelope
            assert envelope["success"], example.prompt
            assert any(envelope["data"].values()), example.prompt
            assert [] not in envelope["data"].values(), example.prompt


def test_each_demo_site_has_its_own_troubles(demo_specs):
    sites = toolbox_over(demo_specs.values(), all_sites=True).run("site_health", {}).envelope["data"]["sites"]
    assert {
        name: {row["check"]: row["status"] for row in site["data"]["checks"] if row["status"] != "ok"}
        for name, site in sites.items()
    } == {
        "demo-blog": {"updates": "warning", "cron": "warning", "fatal_errors": "problem"},
        "demo-shop": {"updates": "warning", "cron": "warning"},
        "demo-joomla": {"updates": "warning"},
    }


@pytest.mark.parametrize("tool", SITE_TOOLS, ids=lambda tool: tool.name)
@settings(max_examples=15)
@given(data=st.data())
def test_odd_arguments_get_an_answer_or_an_explanation(demo_specs, tool, data):
    params = data.draw(st.lists(st.sampled_from(tool.params), min_size=1, max_size=3))
    arguments = {param.name: data.draw(values_of(param)) for param in params}
    caller = data.draw(st.sampled_from([CONSOLE, caller_with(USE_CHAT)]))
    spec = demo_specs["demo-joomla" if tool.kind == "joomla" else "demo-shop"]
    code = toolbox_over([spec], caller).run(tool.name, arguments).error_code
    assert code not in ("TOOL_FAILED", "DATABASE_ERROR")
