"""What the pages hold for whom. test_browser.py uses them."""

import html
import json
import os
import re
import subprocess
from dataclasses import replace
from datetime import timedelta

import pytest

from phpclaw_admin.caller import CAPABILITIES, USE_CHAT
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.core.console import console
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import Role
from phpclaw_admin.store.prices import save_price
from phpclaw_admin.store.sites import get_site
from phpclaw_admin.store.usage import add_usage
from phpclaw_admin.store.users import create_user
from phpclaw_admin.watch.readings import read_site
from phpclaw_admin.web import guide
from tests.support.console import PASSWORD
from tests.support.model_server import Call, Error, Tokens
from tests.support.servers import program
from tests.support.sessions import visitor

MARKUP = "<script>alert(1)</script>"
PAGES = (
    "/",
    "/dashboard/health",
    "/overview/demo-blog",
    "/analytics",
    "/audit",
    "/guide",
    "/about",
    "/health",
    "/health/sites",
)


def tiles(page):
    return dict(re.findall(r'id="(?:total|count)-(\w+)">.*?"tile-value">(.*?)<', html.unescape(page), re.S))


def ask(cast, username, site, message="How many posts?"):
    body = {"message": message, "site": site}
    return cast.app.test_client().post("/api/v1/chat", json=body, headers=cast.bearer(username))


def use(cast, model="m", days_ago=0, **counts):
    caller = cast.caller("admin")
    with cast.app.app_context():
        add_usage(caller, "demo-blog", "p", model, utc_now().date() - timedelta(days_ago), turns=1, **counts)
        db.session.commit()


def test_real_turns_add_up(cast, model_server):
    cast.set(**model_server.settings)
    model_server.script([Call("wp_query"), Tokens(1000, 10)], ["Some.", Tokens(2000, 90)], Error(400))
    assert ask(cast, "editor", "demo-blog").status_code == 200
    assert ask(cast, "manager", "demo-shop").status_code != 200
    admin = visitor(cast.app, "admin")
    shown = tiles(admin.get("/analytics").text)
    expected = {"conversations": "2", "messages": "3", "tokens": "3,100", "errors": "1", "calls": "1"}
    assert shown.items() >= (expected | {"cost": "Unpriced"}).items()
    admin.post("/analytics/prices", data={"model": "scripted", "input": "10", "output": "50"})
    assert tiles(admin.get("/analytics").text)["cost"] == "$0.04"
    own = tiles(visitor(cast.app, "editor").get("/").text)
    assert own == {"conversations": "1", "messages": "2", "tokens": "3,100", "sites": "2"}
    assert len(admin.get("/chat/conversations?whose=everyone&search=post").text.split("How many posts?")) > 2


def test_a_partial_or_tiny_cost_says_so(cast):
    admin = visitor(cast.app, "admin")
    with cast.app.app_context():
        save_price("m", "1", "1")
    for tokens, text in ((1, "< $0.0001"), (4199, "$0.0042"), (1_000_800, "$1.01")):
        use(cast, input_tokens=tokens)
        assert f'"tile-value">{html.escape(text)}<' in admin.get("/analytics").text
    use(cast, "other", input_tokens=1234)
    page = admin.get("/analytics").text
    assert tiles(page)["cost"] == "≥ $1.01"
    assert "1,234 tokens have no price" in page


def test_date_ranges(cast):
    for days_ago, messages in ((0, 1), (6, 2), (7, 4), (29, 8), (30, 16), (364, 32), (365, 64)):
        use(cast, days_ago=days_ago, messages=messages)
    admin, week_ago = visitor(cast.app, "admin"), utc_now().date() - timedelta(7)
    ranges = {
        "": 15,
        "range=7": 3,
        "range=365": 63,
        "range=nonsense": 15,
        f"from={week_ago}&to={week_ago}": 4,
    }
    ranges |= {
        f"from={week_ago:%d %B %Y}": 7,
        f"from={week_ago - timedelta(3000)}": 127,
        "from=8999-12-31": 0,
    }
    assert {
        query: int(tiles(admin.get(f"/analytics?{query}").text)["messages"]) for query in ranges
    } == ranges
    assert "Down 25%" in admin.get("/analytics?range=7").text
    refusals = {
        "from=03/04/2026": "day/month or month/day",
        "from=2026-02-02&to=2026-02-01": "after the last",
    }
    for path in ("/analytics", "/audit"):
        for query, cause in (refusals | {"to=0001-01-01": "the year must be"}).items():
            assert cause in admin.get(f"{path}?{query}").text
    assert "ten years at most" in admin.get("/analytics?from=1950-01-01").text


def test_a_user_granted_one_site_sees_no_trace_of_the_others(cast, model_server, blog_admin):
    cast.set(**model_server.settings)
    cast.set("demo-shop", model="shop-model")
    model_server.script(Call("wp_query", {"search": "demo-shop"}), "Done.", Call("wc_report"), "Done.")
    assert ask(cast, "admin", "*", "Compare with demo-shop").status_code == 200
    assert ask(cast, "manager", "demo-shop").status_code == 200
    admin = visitor(cast.app, "admin")
    traces = ("demo-shop", "demo-joomla", "shop-model", ">manager<", str(cast.home))
    everything = "".join(admin.get(path).text for path in PAGES)
    assert all(trace in everything for trace in traces)
    for username in (blog_admin, "contributor"):
        client = visitor(cast.app, username)
        everything = "".join(client.get(path).text for path in PAGES)
        assert not [trace for trace in traces if trace in everything]
        assert tiles(client.get("/analytics").text)["tokens"] == "0"
        assert {client.get(f"/guide?site={name}").status_code for name in ("demo-shop", "absent")} == {403}
    assert "Arguments are hidden" in visitor(cast.app, blog_admin).get("/audit").text


def test_markup_and_odd_values_stay_text(cast, model_server, altered_blog):
    cast.add_site(
        altered_blog("UPDATE #_users SET user_login = ? || ID, user_registered = ?", MARKUP, str(utc_now()))
    )
    cast.set(**model_server.settings | {"model": MARKUP})
    model_server.script(Call(MARKUP, {MARKUP: MARKUP}), "Done.")
    ask(cast, "admin", "demo-blog", f"What is {MARKUP}")
    with cast.app.app_context():
        read_site(get_site("demo-blog").id)
    admin = visitor(cast.app, "admin")
    for path in ("/", "/overview/demo-blog", "/analytics", "/analytics/prices", "/audit", "/health"):
        page = admin.get(path).text
        assert MARKUP not in page
        assert html.escape(MARKUP) in page, path
    for value in (MARKUP, "\0", "9" * 40, "-1", "%"):
        names = ("user", "site", "tool", "door", "outcome", "before", "measure", "range")
        for path in ("/analytics", "/audit"):
            response = admin.get(path, query_string=dict.fromkeys(names, value))
            assert (response.status_code, MARKUP in response.text) == (200, False)


def test_the_onboarding_notice(cast, blog_admin):
    def is_shown(username):
        return 'id="onboarding"' in visitor(cast.app, username).get("/").text

    assert [is_shown(name) for name in ("admin", blog_admin, "editor", "subscriber")] == [
        True,
        True,
        False,
        False,
    ]
    visitor(cast.app, "admin").post("/dashboard/dismiss")
    assert (is_shown("admin"), is_shown(blog_admin)) == (False, True)
    cast.set(provider="ollama")
    assert not is_shown(blog_admin)


def test_a_hanging_site_does_not_hold_up_its_guide(cast, hanging_site, monkeypatch):
    monkeypatch.setattr(guide, "_SITE_SECONDS", 0.1)
    admin = visitor(cast.app, "admin")
    cast.add_site(hanging_site)
    page = admin.get("/guide?site=hanging").text
    assert "The site did not answer" in page
    assert 'id="tool-wp_query"' in page


@pytest.mark.parametrize("username", ["admin", "manager", "editor"])
def test_the_guide_lists_the_tools_that_the_api_offers(cast, username):
    client = visitor(cast.app, username)
    for site in ("demo-blog", "demo-shop", "demo-joomla"):
        if cast.caller(username).may_use_site(site):
            listed = set(re.findall(r'id="tool-(\w+)"', client.get(f"/guide?site={site}").text))
            offered = client.get(f"/api/v1/tools?site={site}", headers=cast.bearer(username)).json["tools"]
            assert listed | {"load_skill"} == {tool["name"] for tool in offered} | {"load_skill"}
            assert ("wc_report" in listed) == (site == "demo-shop")


@pytest.mark.parametrize("rights", [CAPABILITIES, [USE_CHAT]], ids=["every capability", "only chat"])
def test_every_example_that_the_guide_offers_runs(cast, demo_specs, rights):
    cast.add_site(replace(demo_specs["demo-blog"], name="no-folder", path=None))
    with cast.app.app_context():
        db.session.add(Role(name="wide", capabilities=list(rights), tool_groups=["*"]))
        create_user("wide", PASSWORD, "wide", ["*"])
    client = visitor(cast.app, "wide")
    for site in (*demo_specs, "no-folder"):
        offered = re.findall(r'id="example-(\w+)-(\d+)"', client.get(f"/guide?site={site}").text)
        assert len(offered) > 10
        with cast.app.app_context():
            scope = open_scope(cast.caller("wide"), "web", site)
            tools = {tool.name: tool for tool in console().registry.tools}
            for name, place in offered:
                outcome = scope.run_tool(name, dict(tools[name].examples[int(place)].arguments))
                assert outcome.success, (site, name, outcome.envelope)


def test_an_example_runs_only_within_the_role(cast):
    editor = visitor(cast.app, "editor")

    def run(tool, site="demo-blog", example=0):
        return editor.post("/guide/run", data={"site": site, "tool": tool, "example": example})

    assert "<table" in run("wp_query").text
    assert "Your role does not allow wp_users" in run("wp_users").text
    assert run("wp_query", "demo-shop").status_code == run("wp_query", "*").status_code == 403
    assert {run(*wrong).status_code for wrong in (("nothing",), ("wp_query", "demo-blog", 99))} == {404}


def test_the_guide_says_which_remote_skills_loaded(cast, serve_public):
    skill = "---\ndescription: How we write\n---\nBe brief."
    server = serve_public(lambda exchange: exchange.reply(skill, 200 if "good" in exchange.path else 404))
    cast.set(remote_skill_urls=f"{server.origin}/good.md?token=s3cret\n{server.origin}/gone.md")
    page = visitor(cast.app, "contributor").get("/guide").text
    assert re.search(r"good\.md.*?>Loaded<.*?>good<.*?gone\.md.*?>Not loaded<.*?404", page, re.S)
    assert "s3cret" not in page


def snippets_of(cast, username, url):
    client = visitor(cast.app, username)
    page = client.get("/guide?site=demo-shop").text.replace("http://localhost", url)
    return {name: html.unescape(text) for name, text in re.findall(r'id="snippet-(.+?)"><code>([^<]*)', page)}


def test_the_shell_snippets_work_when_pasted(cast, live_url, model_server):
    program("curl")
    cast.set(**model_server.settings)
    model_server.default = "All is well."
    snippets = snippets_of(cast, "manager", live_url)

    def paste(name):
        script = f"{snippets['token'].replace('YOUR_TOKEN', cast.token('manager'))}\n{snippets[name]}"
        environment = {"PATH": os.environ["PATH"]}
        return subprocess.run(["sh", "-c", script], capture_output=True, text=True, env=environment).stdout

    assert json.loads(paste("tool"))["success"]
    assert json.loads(paste("chat"))["text"] == "All is well."
    assert "All is well." in paste("stream")
    assert "mcp-stdio" not in snippets


def test_the_mcp_snippets_work_when_pasted(cast, live_url):
    import asyncio

    from mcp import Client, StdioServerParameters

    snippets = snippets_of(cast, "admin", live_url)
    [remote], [local] = (
        json.loads(snippets[name])["mcpServers"].values() for name in ("mcp-http", "mcp-stdio")
    )
    headers = {"Authorization": remote["headers"]["Authorization"].replace("YOUR_TOKEN", cast.token("admin"))}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    headers["Accept"] = "application/json, text/event-stream"
    assert "wc_report" in cast.app.test_client().post(remote["url"], json=message, headers=headers).text

    async def local_tools():
        async with Client(StdioServerParameters(**local)) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    assert "wc_report" in asyncio.run(local_tools())


def test_about_asks_for_updates_only_when_told_where(cast, serve_public):
    server = serve_public(
        lambda exchange: exchange.reply({"version": "99.0"}, 200 if "ok" in exchange.path else 500)
    )
    admin = visitor(cast.app, "admin")
    assert "/about/update" not in admin.get("/about").text
    assert "99.0" not in admin.get("/about/update").text
    cast.configure(update_server=f"{server.origin}/ok.json")
    assert "/about/update" in admin.get("/about").text
    assert not server.received
    assert "Version 99.0 is available" in admin.get("/about/update").text
    cast.configure(update_server=f"{server.origin}/down.json")
    assert "status 500" in admin.get("/about/update").text


def test_health_opens_when_config_toml_is_broken(cast):
    admin = visitor(cast.app, "admin")
    (cast.home / "config.toml").write_text("tool_dney = []")
    assert "The nearest is tool_deny" in admin.get("/health").text
    assert admin.get("/health").status_code == 200
