import json
import re
import threading

import pytest

from phpclaw_admin.store.database import db
from phpclaw_admin.store.sites import delete_site, get_site
from tests.support.chat_page import having_class, parse, post_turn, text_of
from tests.support.model_server import Call
from tests.support.servers import wait_until
from tests.support.sessions import visitor

QUICK = "/chat/quick/wp_comments/0"


def listed(client, **filters):
    page = parse(client.get("/chat/conversations", query_string=filters).text)
    return [text_of(link.find("bdi")) for link in page.iter("a")]


def test_another_users_conversation_is_forbidden(app):
    address, _ = post_turn(visitor(app, "editor"), QUICK)
    other, conversation_id = visitor(app, "contributor"), address.rpartition("/")[2]
    for path in ("", "/earlier", "/follow", "/cards/2", "/export.md", "/export.json"):
        assert other.get(address + path).status_code == 403, path
    for path in ("/rename", "/delete", "/retry", "/stop", "/approvals/x"):
        assert other.post(address + path, data={"title": "Mine"}).status_code == 403, path
    for path in ("/chat/ask", QUICK):
        assert other.post(path, data={"message": "Hi", "conversation_id": conversation_id}).status_code == 403
    assert listed(other, whose="everyone") == []


def test_an_administrator_reads_everyones_but_cannot_continue_them(app):
    address, _ = post_turn(visitor(app, "editor"), QUICK)
    admin = visitor(app, "admin")
    assert (listed(admin), listed(admin, whose="everyone")) == ([], ["Show me the latest comments"])
    page = admin.get(address).text
    assert "belongs to editor" in page
    assert 'id="message"' not in page
    assert "/chat/quick/" not in page


def test_a_user_sees_no_trace_of_other_sites_or_tools(app):
    manager = visitor(app, "manager")
    assert not re.search("demo-blog|demo-joomla|All sites", manager.get("/chat").text)
    assert manager.get("/chat?site=demo-blog").status_code == 403
    offered = manager.get("/chat/questions?site=demo-shop&every=1").text
    assert "/quick/wc_report/" in offered
    assert "/quick/db_query/" not in offered
    assert not re.search("demo-blog|demo-joomla", post_turn(manager, QUICK, site="*")[1])


def test_the_conversation_of_a_removed_site_can_still_be_read(app):
    admin = visitor(app, "admin")
    address, _ = post_turn(admin, QUICK)
    with app.app_context():
        delete_site(get_site("demo-blog"))
    assert "has been removed" in admin.get(address).text


def test_a_card_is_refused_unless_the_console_made_it(app):
    editor = visitor(app, "editor")
    packed = re.search(r'name="result" value="([^"]+)"', post_turn(editor, QUICK)[1])[1]
    assert editor.post("/cards/json", data={"result": packed}).status_code == 200
    assert editor.post("/cards/json", data={"result": packed[:20] + packed[21:]}).status_code == 400
    assert editor.post("/cards/table?table=9", data={"result": packed}).status_code == 404
    assert (
        "Rows 1–10"
        in editor.post("/cards/table?table=comments&sort=99&offset=-4", data={"result": packed}).text
    )


@pytest.mark.parametrize("number", ["-1", "9" * 30, "x"])
def test_odd_numbers_in_an_address_are_no_fault(app, number):
    editor = visitor(app, "editor")
    address, _ = post_turn(editor, QUICK)
    for path in (f"{address}/earlier?before=", f"{address}/follow?after=", "/chat/conversations?offset="):
        assert editor.get(path + number, buffered=True).status_code == 200
    assert editor.get(f"{address}/cards/{number}").status_code == 404


def test_exports_hold_the_words_the_data_and_what_was_not_found(app, model):
    model.script(Call("wp_option", {"option_name": "blogname"}), "It has 98,765 fans. ![a](http://x.test/a)")
    admin = visitor(app, "admin")
    address, _ = post_turn(admin, message="What is it called?")
    question, tool, reply = json.loads(admin.get(f"{address}/export.json").data)["messages"]
    assert (question["content"], reply["unverified_figures"]) == ("What is it called?", ["98,765"])
    assert tool["result"]["data"]["options"][0]["value"] == "The Potting Shed"
    markdown = admin.get(f"{address}/export.md").text
    for part in ("# What is it called?", "The Potting Shed", "```sql", "Not found in site data: 98,765"):
        assert part in markdown
    assert "![" not in markdown


def test_a_stream_and_its_follower_hold_no_store_connection(app, model):
    gate = threading.Event()
    model.script(["First ", gate, "last."])
    editor = visitor(app, "editor")
    with app.app_context():
        pool = db.engine.pool

    def read_until_first_words(response):
        seen = ""
        while "First" not in seen:
            seen += next(response.response).decode()
        wait_until(lambda: pool.checkedout() == 0, "every connection to be returned")
        response.close()
        return seen

    try:
        opening = read_until_first_words(editor.post("/chat/ask", data={"message": "Hello"}))
        address = re.search(r"data: (/chat/\w+)\n", opening)[1]
        read_until_first_words(editor.get(f"{address}/follow"))
    finally:
        gate.set()
    assert "First last." in editor.get(f"{address}/follow").text


def test_a_follower_that_connects_again_gets_nothing_twice(app, model):
    editor = visitor(app, "editor")
    address, sent = post_turn(editor, message="Hello")
    question_id = re.search(r"follow\?after=(\d+)", sent)[1]
    again = parse(editor.get(f"{address}/follow?after=0", headers={"Last-Event-ID": question_id}).text)
    assert (len(having_class(again, "question")), len(having_class(again, "reply"))) == (0, 1)
