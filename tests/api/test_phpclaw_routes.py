"""The replies and events of the chat routes, field by field."""

import json
import re

import pytest

from tests.support.api_calls import (
    JOOMLA_CHAT,
    JOOMLA_STREAM,
    REPLIES,
    REPLY_FIELDS,
    STREAMS,
    V1_CHAT,
    V1_STREAM,
    WP_SEND,
    WP_STREAM,
    events_in,
)
from tests.support.model_server import CUT, Call, Tokens

LOOK_UP = Call("wp_query", {"posts_per_page": 2})
UNKNOWN_ID = "01ARZ3NDEKTSV4RRFFQ69G5FAV"


def test_wordpress_returns_the_bare_fields_with_the_whole_runs_tokens(api, model_server):
    model_server.script([LOOK_UP, Tokens(100, 7)], ["Two ", "posts.", Tokens(200, 3)])
    reply = api.ask(WP_SEND, stream=True).json
    assert re.fullmatch("[0-9A-Z]{26}", reply.pop("conversation_id"))
    assert reply == {
        "text": "Two posts.",
        "provider": "custom",
        "model": "scripted",
        "tokens": 310,
        "iterations": 2,
    }


def test_joomla_wraps_the_fields_and_adds_the_tool_calls(api, model_server):
    model_server.script(Call("joomla_articles"), "Some.")
    body = api.ask(f"/s/demo-joomla{JOOMLA_CHAT}").json
    assert (body.keys(), body["success"]) == ({"success", "data"}, True)
    assert body["data"].keys() == REPLY_FIELDS | {"tool_calls"}
    (call,) = body["data"]["tool_calls"]
    assert json.loads(call.pop("tool_result"))["success"] is True
    assert call == {"tool_name": "joomla_articles", "tool_input": {}}


@pytest.mark.parametrize("path", STREAMS)
def test_a_stream_has_phpclaws_headers_and_events(api, model_server, path):
    model_server.script(LOOK_UP, ["Zwei\n\n", "Beiträge \u2028🎥"])
    response = api.ask(path, message="é" * 61)
    assert response.status_code == 200
    assert response.headers["Content-Type"] == "text/event-stream"
    assert response.headers["Cache-Control"] == "no-cache, no-store, must-revalidate"
    assert response.headers["X-Accel-Buffering"] == "no"
    names, (before, after, first, second, done) = zip(*events_in(response.text), strict=True)
    assert names == ("tool_before", "tool_after", "chunk", "chunk", "done")
    assert before == {"tool_name": "wp_query", "tool_input": {"posts_per_page": 2}}
    assert after == before | {"tool_result": after["tool_result"]}
    assert json.loads(after["tool_result"])["success"] is True
    assert (first, second) == ({"text": "Zwei\n\n"}, {"text": "Beiträge \u2028🎥"})
    ours = {"unverified_figures", "notices"} if path == V1_STREAM else set()
    assert done.keys() == REPLY_FIELDS | {"title", "is_new", "tool_calls"} | ours
    assert (done["title"], done["is_new"], done["tool_calls"]) == ("é" * 60 + "…", True, [after])
    assert done["text"] == first["text"] + second["text"]


@pytest.mark.parametrize("path", STREAMS)
def test_a_conversation_goes_on_with_its_history_and_its_site(api, model_server, path):
    model_server.script("First answer.")
    conversation_id = api.start_conversation(message="First question", site="demo-shop")
    _, done = events_in(api.ask(path, conversation_id=conversation_id).text)[-1]
    assert (done["conversation_id"], done["is_new"], done["title"]) == (
        conversation_id,
        False,
        "First question",
    )
    said = [message["content"] for message in model_server.requests[-1]["messages"][1:]]
    assert said == ["First question", "First answer.", "What is new?"]


@pytest.mark.parametrize("path", STREAMS)
def test_a_failure_after_the_first_frame_is_the_last_event(api, model_server, path):
    model_server.script(["Half a ", CUT])
    response = api.ask(path)
    chunk, (name, error) = events_in(response.text)
    assert (response.status_code, chunk) == (200, ("chunk", {"text": "Half a "}))
    assert (name, error.keys()) == ("error", {"message"})


@pytest.mark.parametrize("path", REPLIES)
@pytest.mark.parametrize(
    "body",
    [
        {"data": {"message": "Größe & 🎥", "conversation_id": ""}},
        {"data": {"message": "Größe & 🎥"}, "content_type": "multipart/form-data"},
        {"data": '{"message": "Größe & 🎥"}', "content_type": "application/x-www-form-urlencoded"},
        {
            "data": '\ufeff{"message": " Größe & 🎥\\r\\n", "conversation_id": null}',
            "content_type": "text/plain",
        },
    ],
    ids=["form", "multipart", "json called a form", "json with a BOM"],
)
def test_the_body_may_be_json_or_a_form(api, model_server, path, body):
    assert api.call("POST", path, **body).status_code == 200
    assert model_server.requests[0]["messages"][-1]["content"] == "Größe & 🎥"


def test_the_root_is_the_default_site_and_other_sites_are_under_their_names(api):
    for prefix, site in [("", "demo-blog"), ("/s/demo-shop", "demo-shop"), ("/s/*", "*")]:
        conversation_id = api.ask(f"{prefix}{WP_SEND}/", site="demo-joomla").json["conversation_id"]
        assert api.get(f"/api/v1/conversations/{conversation_id}").json["site"] == site


def test_an_unknown_conversation_starts_a_new_one_except_on_our_own_routes(api):
    assert api.ask(WP_SEND, conversation_id=UNKNOWN_ID).json["conversation_id"] != UNKNOWN_ID
    assert api.ask(JOOMLA_CHAT, conversation_id="junk").json["success"] is True
    for path in (WP_STREAM, JOOMLA_STREAM):
        assert events_in(api.ask(path, conversation_id="junk").text)[-1][0] == "done"
    for path in (V1_CHAT, V1_STREAM):
        assert api.ask(path, conversation_id=UNKNOWN_ID).json["code"] == "phpclaw_not_found"


def test_a_reply_is_never_empty_on_wordpress(api, model_server):
    model_server.default = []
    assert "empty reply" in api.ask(WP_SEND).json["text"]
    assert api.ask(JOOMLA_CHAT).json["data"]["text"] == ""


def test_a_notice_has_a_field_of_its_own_or_else_ends_the_text(api, model_server):
    api.cast.set(max_iterations=1)
    model_server.script(*[LOOK_UP, "So far, two."] * 3)
    ours = api.ask().json
    (notice,) = ours["notices"]
    assert ours["text"] == "So far, two."
    assert api.ask(WP_SEND).json["text"] == f"So far, two.\n\n{notice['message']}"
    *events, (_, done) = events_in(api.ask(WP_STREAM).text)
    assert "".join(data["text"] for name, data in events if name == "chunk") == done["text"]


def test_a_change_is_refused_as_there_is_nobody_to_approve_it(api, model_server):
    api.cast.configure(opt_in_tools=["file_write"])
    model_server.script(Call("file_write", {"path": "note.txt", "content": "x"}), "It was refused.")
    (call,) = api.ask().json["tool_calls"]
    assert json.loads(call["tool_result"])["error"]["code"] == "DENIED"
    assert not list(api.cast.home.rglob("note.txt"))
