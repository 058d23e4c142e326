"""Who is offered a tool, and who may run it: always the same people."""

from dataclasses import replace

import pytest

from phpclaw_admin.caller import CAPABILITIES, CONSOLE, READ_PERSONAL_DATA, READ_UNPUBLISHED, USE_CHAT
from phpclaw_admin.tools import workspace
from phpclaw_admin.tools.policy import Policy
from tests.support.site_tools import SITE_TOOLS, toolbox_over
from tests.support.sites import caller_with

CONTENT = {"wp_query", "wp_taxonomy", "wp_comments", "wp_media", "site_changes"}
SHOP = {tool.name for tool in SITE_TOOLS if tool.name.startswith("wc_")}
EVERY_TOOL = [*SITE_TOOLS, *workspace.TOOLS]


@pytest.fixture
def offered(demo_specs):
    """The names on offer, after checking that each of the site's other tools is refused."""

    def names(caller=CONSOLE, policy=None, site="demo-shop"):
        toolbox = toolbox_over([demo_specs[site]], caller, policy, EVERY_TOOL)
        available = {tool.name for tool in toolbox.available()}
        for tool in EVERY_TOOL:
            if tool.name not in available:
                required = {param.name: "x" for param in tool.params if param.required}
                assert toolbox.run(tool.name, required).error_code in ("FORBIDDEN", "UNKNOWN_TOOL"), tool.name
        return available

    return names


@pytest.mark.parametrize(
    ("caller", "expected"),
    [
        (caller_with(USE_CHAT, groups=["content", "nav"]), {*CONTENT, "wp_menus"}),
        (caller_with(USE_CHAT, groups=["content", "shop"]), CONTENT | SHOP),
        (caller_with(USE_CHAT, groups=[]), set()),
        (caller_with(*set(CAPABILITIES) - {USE_CHAT}), set()),
        (replace(CONSOLE, sites=frozenset({"another"})), set()),
    ],
)
def test_a_role_has_its_groups_on_its_sites(offered, caller, expected):
    assert offered(caller) == expected


@pytest.mark.parametrize("lacking", [READ_UNPUBLISHED, READ_PERSONAL_DATA])
def test_sql_and_the_log_need_both_read_capabilities(offered, lacking):
    assert {"db_query", "read_log"} <= offered() - offered(caller_with(*set(CAPABILITIES) - {lacking}))


def test_a_sites_own_user_never_reaches_this_machine(offered):
    policy = Policy(opt_in=[tool.name for tool in EVERY_TOOL])
    lost = offered(CONSOLE, policy) - offered(replace(CONSOLE, site_data_only=True), policy)
    assert lost == {tool.name for tool in workspace.TOOLS}


def test_tools_fit_the_cms_and_its_plugins(offered):
    assert offered() - offered(site="demo-blog") == SHOP
    assert {name for name in offered(site="demo-joomla") if name.startswith(("wp_", "wc_", "db_"))} == set()


@pytest.mark.parametrize(
    ("deny", "lost"),
    [
        (["wp_users"], {"wp_users"}),
        (["group:shop", "wp_cron"], {*SHOP, "wp_cron", "site_changes"}),
        (["group:content"], CONTENT),
        (["shop", "nonsense"], set()),
    ],
)
def test_a_deny_list_takes_names_and_groups(offered, deny, lost):
    assert offered() - offered(policy=Policy(deny=deny)) == lost


def test_deny_wins_over_allow(offered):
    policy = Policy(allow=["group:content", "wp_users"], deny=["wp_media"])
    assert offered(policy=policy) == CONTENT - {"wp_media"} | {"wp_users"}


def test_opt_in_tools_are_absent_until_named_and_changes_can_be_switched_off(offered):
    optional = {tool.name for tool in EVERY_TOOL if tool.opt_in}
    assert offered(policy=Policy(opt_in=optional)) - offered() == optional != set()
    lost = offered(policy=Policy(opt_in=optional)) - offered(
        policy=Policy(opt_in=optional, allow_changes=False)
    )
    assert {"file_write", "file_edit"} <= lost <= {tool.name for tool in workspace.TOOLS}


def test_an_unknown_tool_is_answered_with_only_the_callers_own(demo_specs):
    toolbox = toolbox_over([demo_specs["demo-shop"]], caller_with(USE_CHAT, groups=["nav"]))
    error = toolbox.run("wp_menu", {}).envelope["error"]
    assert (error["code"], error["available_tools"]) == ("UNKNOWN_TOOL", ["wp_menus", "wp_taxonomy"])
