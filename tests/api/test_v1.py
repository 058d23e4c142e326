"""Tools, sites and conversations."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from tests.support.api_calls import JOOMLA_CHAT, V1_CHAT, V1_STREAM, WP_SEND, events_in
from tests.support.model_server import Call

CONVERSATIONS = "/api/v1/conversations"
COUNT_POSTS = "SELECT COUNT(*) AS posts FROM wp_posts"


@pytest.fixture
def posts(demo_specs):
    """The number of rows in the blog's posts table."""
    with closing(sqlite3.connect(demo_specs["demo-blog"].database_url.removeprefix("sqlite:///"))) as blog:
        return blog.execute(COUNT_POSTS).fetchone()[0]


@pytest.fixture
def broken_site(api, demo_specs, tmp_path):
    gone = f"sqlite:///{tmp_path}/gone.sqlite"
    api.cast.add_site(replace(demo_specs["demo-blog"], name="gone", database_url=gone, path=None))


def test_a_tool_runs_with_no_model(api, model_server, posts):
    response = api.tool("db_query", sql=COUNT_POSTS)
    assert (response.status_code, response.json["data"]["rows"]) == (200, [{"posts": str(posts)}])
    for body in (b"", b"[]"):
        assert api.call("POST", "/api/v1/tools/wp_query", data=body).json["success"] is True
    assert not model_server.requests


@pytest.mark.parametrize(
    ("call", "status", "code"),
    [
        ({"name": "wp_query", "colour": "red"}, 422, "UNKNOWN_ARGUMENT"),
        ({"name": "db_query", "sql": "SELECT user_pass FROM wp_users"}, 422, "BLOCKED_IDENTIFIER"),
        ({"name": "joomla_articles"}, 404, "UNKNOWN_TOOL"),
        ({"name": "db_query", "user": "editor", "sql": COUNT_POSTS}, 403, "FORBIDDEN"),
        ({"name": "wp_query", "site": "gone"}, 503, "SITE_UNAVAILABLE"),
    ],
)
def test_a_refusal_is_an_envelope_with_a_fitting_status(api, broken_site, call, status, code):
    response = api.tool(**call)
    assert (response.status_code, response.json["success"], response.json["error"]["code"]) == (
        status,
        False,
        code,
    )


def test_the_tools_listed_are_those_of_the_role_and_the_site(api, broken_site):
    def listed(user, site):
        return {tool["name"]: tool for tool in api.get("/api/v1/tools", user, site=site).json["tools"]}

    assert "db_query" in listed("admin", None) and "wc_report" not in listed("admin", None)
    assert "db_query" not in listed("manager", None) and "wc_report" in listed("manager", None)
    assert {"wp_query", "joomla_articles"} <= listed("editor", "*").keys()
    assert "period" in listed("manager", "demo-shop")["wc_report"]["parameters"]["properties"]
    assert api.get("/api/v1/tools", site="gone").status_code == 503


def test_all_sites_gives_each_its_own_envelope_and_marks_one_that_is_down(api, broken_site):
    response = api.tool("wp_query", "*")
    sites = response.json["data"]["sites"]
    assert response.status_code == 200
    assert {name: each["success"] for name, each in sites.items()} == {
        "demo-blog": True,
        "demo-shop": True,
        "gone": False,
    }
    assert sites["gone"]["error"]["code"] == "SITE_UNAVAILABLE"


def test_a_question_to_all_sites_reaches_only_the_callers(api, model_server):
    model_server.script(Call("wp_query"), "Here.")
    (call,) = api.ask(user="editor", site="*").json["tool_calls"]
    assert json.loads(call["tool_result"])["data"]["sites"].keys() == {"demo-blog"}


def test_a_figure_that_no_tool_gave_is_marked(api, model_server, posts):
    model_server.script(*[Call("db_query", {"sql": COUNT_POSTS}), f"{posts} posts earned £9,876.54."] * 2)
    reply, (_, done) = api.ask().json, events_in(api.ask(V1_STREAM).text)[-1]
    stored = api.get(f"{CONVERSATIONS}/{reply['conversation_id']}").json["messages"][-1]
    for marked in (reply, done, stored):
        (figure,) = marked["unverified_figures"]
        assert "9,876.54" in figure


def test_a_user_granted_one_site_sees_no_trace_of_the_others(api, model_server):
    api.cast.configure(ai_client_bridge=True)
    elsewhere = api.start_conversation(site="demo-blog")
    model_server.default = lambda request: (
        "Done." if request["messages"][-1]["role"] == "tool" else Call("wp_query")
    )
    model_server.received.clear()

    def answers(site):
        responses = [
            *(
                api.get(f"/api/v1/{path}", "manager", site=site)
                for path in ("sites", "tools", "conversations")
            ),
            *(api.tool(name, site, "manager") for name in ("wp_query", "joomla_articles", "site_health")),
            *(api.ask(path, "manager", site=site) for path in (V1_CHAT, V1_STREAM)),
            *(
                api.ask(f"/s/{site}{path}", "manager")
                for path in (WP_SEND, JOOMLA_CHAT, "/v1/chat/completions")
            ),
            api.get(f"{CONVERSATIONS}/{elsewhere}", "manager"),
            api.ask(V1_CHAT, "manager", conversation_id=elsewhere, site=site),
            api.get("/api/v1/openapi.json", "manager"),
        ]
        return [(response.status_code, response.text) for response in responses]

    assert answers("demo-blog") == answers("no-such-site")
    seen = str([answers("demo-blog"), answers("*"), answers("demo-shop"), model_server.requests])
    assert "demo-shop" in seen and "demo-blog" not in seen and "demo-joomla" not in seen


def test_sites_are_the_callers_own(api):
    assert api.get("/api/v1/sites", "editor").json["sites"] == [
        {"name": "demo-blog", "kind": "wordpress", "title": "demo-blog", "default": True},
        {"name": "demo-joomla", "kind": "joomla", "title": "demo-joomla", "default": False},
    ]
    assert api.get("/api/v1/sites", "manager").json["sites"][0]["default"] is True


def test_conversations_are_listed_by_page_site_and_title(api):
    for message, site in [("Apples", "demo-blog"), ("Pears", "demo-shop"), ("Plums", "demo-blog")]:
        api.ask(message=message, site=site)
    api.ask(user="editor", message="Quinces")

    def titles(user="admin", **query):
        page = api.get(CONVERSATIONS, user, **query).json
        return [conversation["title"] for conversation in page["conversations"]], page["has_more"]

    assert titles(limit=2) == (["Plums", "Pears"], True)
    assert titles(limit=2, offset=2) == (["Apples"], False)
    assert titles(site=" Demo-Shop") == titles(search="PEAR") == (["Pears"], False)
    assert titles(everyone="true", limit=1)[0] == titles("editor", everyone="true")[0] == ["Quinces"]
    for query in ({"limit": 0}, {"limit": 201}, {"offset": "-1"}, {"everyone": "perhaps"}):
        assert api.get(CONVERSATIONS, **query).json["data"]["params"].keys() == query.keys()


def test_a_conversation_is_read_and_deleted_by_its_owner_alone(api, model_server):
    model_server.script(Call("wp_query", {"posts_per_page": 1}), "One.")
    path = f"{CONVERSATIONS}/{api.start_conversation('editor')}"
    question, call, reply = api.get(path, "editor").json["messages"]
    assert (question["role"], question["content"]) == ("user", "What is new?")
    assert (call["role"], call["tool_name"], call["tool_input"]) == (
        "tool",
        "wp_query",
        {"posts_per_page": 1},
    )
    assert (reply["role"], reply["content"], reply["stopped"]) == ("assistant", "One.", False)
    assert [api.call(method, path, "contributor").status_code for method in ("GET", "DELETE")] == [403, 403]
    assert api.call("DELETE", path, "editor").status_code == 204
    assert api.get(path, "editor").status_code == 404
