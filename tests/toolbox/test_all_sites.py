"""One call over many sites, some of which do not answer."""

import socket
import threading
from dataclasses import replace

import pytest

from phpclaw_admin.caller import CONSOLE, USE_CHAT
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.tools.policy import Policy
from phpclaw_admin.tools.results import to_json
from phpclaw_admin.tools.workspace import TOOLS as WORKSPACE_TOOLS
from tests.support.servers import free_port
from tests.support.site_tools import toolbox_over
from tests.support.sites import caller_with

PENDING_UPDATES = {"demo-blog": 2, "demo-shop": 1, "demo-joomla": 2}


def site_at(name, port):
    return SiteSpec(name, "wordpress", f"mysql://reader:x@127.0.0.1:{port}/site", "wp_")


@pytest.fixture
def silent_server():
    """It takes connections and never says a word."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        yield server


@pytest.fixture
def everywhere(demo_specs):
    return lambda *more, **options: toolbox_over([*demo_specs.values(), *more], all_sites=True, **options)


def test_twenty_sites_answer_while_one_is_stopped_and_one_hangs(demo_specs, silent_server, monkeypatch):
    # Only the toolbox's own deadline can end the wait.
    monkeypatch.setattr("phpclaw_admin.sites.drivers.mysql.CONNECT_SECONDS", 600)
    sound = [replace(spec, name=f"{name}-{copy}") for name, spec in demo_specs.items() for copy in range(6)]
    broken = [site_at("hanging", silent_server.getsockname()[1]), site_at("stopped", free_port())]
    audited = []
    toolbox = toolbox_over([*broken, *sound], all_sites=True, site_deadline=5, audit=audited.extend)
    outcome = toolbox.run("site_health", {"check": "updates"})
    sites = outcome.envelope["data"]["sites"]
    assert len(sites) == len(audited) == 20
    assert {spec.name: sites[spec.name]["data"]["checks"][0]["count"] for spec in sound} == {
        spec.name: PENDING_UPDATES[spec.name[:-2]] for spec in sound
    }
    for name, cause in (("hanging", "No answer within 5 seconds"), ("stopped", "Cannot reach")):
        assert (sites[name]["error"]["code"], sites[name]["data"]) == ("SITE_UNAVAILABLE", None)
        assert cause in sites[name]["error"]["message"]
    assert outcome.envelope["meta"]["failed_sites"] == ["hanging", "stopped"]
    assert "hanging, stopped" in outcome.envelope["warnings"][0]["message"]
    assert [entry.site for entry in audited if entry.status != "ok"] == ["hanging", "stopped"]
    assert [evidence.site for evidence in outcome.evidence] == [spec.name for spec in sound]


def test_a_site_that_hangs_for_one_caller_does_not_hold_up_another(demo_specs, silent_server, monkeypatch):
    monkeypatch.setattr("phpclaw_admin.sites.drivers.mysql.CONNECT_SECONDS", 600)
    stuck = toolbox_over([site_at("hanging", silent_server.getsockname()[1])])
    waiting = threading.Thread(target=stuck.run, args=("unknown", {}), daemon=True)
    waiting.start()
    with silent_server.accept()[0]:
        assert toolbox_over([demo_specs["demo-shop"]]).profiles["demo-shop"].title == "Harbour Bean Coffee"
        assert waiting.is_alive()
    waiting.join()


@pytest.mark.parametrize(
    ("tool", "names"),
    [
        ("wc_report", ["demo-shop"]),
        ("wp_query", ["demo-blog", "demo-shop"]),
        ("joomla_users", ["demo-joomla"]),
    ],
)
def test_a_tool_runs_where_it_applies(everywhere, tool, names):
    assert list(everywhere().run(tool, {}).envelope["data"]["sites"]) == names


def test_a_site_that_is_down_might_be_a_shop(everywhere):
    envelope = everywhere(site_at("stopped", free_port())).run("wc_report", {}).envelope
    assert (list(envelope["data"]["sites"]), envelope["meta"]["failed_sites"]) == (
        ["demo-shop", "stopped"],
        ["stopped"],
    )


def test_a_user_with_one_site_sees_no_trace_of_the_others(everywhere):
    audited = []
    toolbox = everywhere(caller=replace(CONSOLE, sites=frozenset({"demo-blog"})), audit=audited.extend)
    outcomes = [toolbox.run(name, {}) for name in ("site_health", "wc_report", "joomla_users", "unknown")]
    assert [outcome.error_code for outcome in outcomes] == [None, *["UNKNOWN_TOOL"] * 3]
    assert list(toolbox.profiles) == ["demo-blog"]
    seen = to_json([outcome.envelope for outcome in outcomes]) + repr(audited)
    assert "demo-shop" not in seen
    assert "demo-joomla" not in seen
    assert not [tool for tool in toolbox.available() if tool.name.startswith(("wc_", "joomla_"))]


def test_a_user_with_no_site_is_refused(everywhere):
    toolbox = everywhere(caller=replace(CONSOLE, sites=frozenset()))
    assert (toolbox.available(), toolbox.run("unknown", {}).error_code) == ([], "FORBIDDEN")


def test_a_site_that_denies_the_tool_is_left_out(everywhere):
    toolbox = everywhere()
    toolbox.sites[0] = replace(toolbox.sites[0], policy=Policy(deny=["group:admin"]))
    assert list(toolbox.run("site_health", {}).envelope["data"]["sites"]) == ["demo-shop", "demo-joomla"]


def test_one_mistake_is_one_error(everywhere):
    assert everywhere().run("wp_query", {"posts_per_page": 0}).error_code == "INVALID_LIMIT"
    assert (
        everywhere(caller=caller_with(USE_CHAT, groups=["nav"])).run("wp_query", {}).error_code == "FORBIDDEN"
    )
    workspace = everywhere(tools=WORKSPACE_TOOLS)
    assert (workspace.available(), workspace.run("file_read", {"path": "a"}).error_code) == (
        [],
        "UNKNOWN_TOOL",
    )


def test_the_sites_that_were_not_asked_are_named(everywhere):
    envelope = everywhere().run("wc_report", {}).envelope
    assert envelope["meta"]["skipped_sites"] == ["demo-blog", "demo-joomla"]
    assert "demo-blog, demo-joomla" in envelope["warnings"][0]["message"]


@pytest.mark.parametrize(
    ("site", "asked"),
    [
        ("demo-shop", ["demo-shop"]),
        (" Demo-Shop, demo-blog", ["demo-blog", "demo-shop"]),
        ("*", None),
        ("", None),
    ],
)
def test_a_call_can_name_its_site(everywhere, demo_specs, site, asked):
    audited = []
    envelope = everywhere(audit=audited.extend).run("site_health", {"site": site}).envelope
    assert list(envelope["data"]["sites"]) == [entry.site for entry in audited] == (asked or list(demo_specs))
    assert envelope["meta"]["skipped_sites"] == []


def test_naming_a_site_does_not_grant_it(everywhere):
    toolbox = everywhere(caller=replace(CONSOLE, sites=frozenset({"demo-blog"})))
    errors = [toolbox.run("wp_query", {"site": name}).envelope["error"] for name in ("demo-shop", "nowhere")]
    assert errors[0] == errors[1]
    assert errors[0]["valid_values"] == ["demo-blog"]
