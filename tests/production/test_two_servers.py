import re
from concurrent.futures import ThreadPoolExecutor

from tests.support.clients import csrf_token, signed_in
from tests.support.console import PASSWORD
from tests.support.model_server import Call


def test_a_session_from_one_server_holds_on_the_other(fleet):
    first, second = fleet.servers

    page = signed_in(first.url, "admin", PASSWORD).get(f"{second.url}/users", allow_redirects=False)

    assert page.status_code == 200


def test_they_share_the_rate_limit(fleet, setting):
    setting(rate_limit_rpm=1)

    assert [api.chat("hello").status_code for api in fleet.apis] == [200, 429]


def test_they_share_the_cache(fleet, setting):
    setting(response_cache=True)
    fleet.model.script("Said once.")

    replies = [api.chat("say it").json() for api in fleet.apis]

    assert [(reply["text"], reply["tokens"]) for reply in replies] == [("Said once.", 15), ("Said once.", 0)]


def test_messages_sent_at_once_to_one_conversation_never_interleave(fleet):
    def echo(request):
        asked = [message["content"] for message in request["messages"] if message["role"] == "user"][-1]
        return ["re: ", 0.05, asked] if request["messages"][-1]["role"] == "tool" else [0.05, Call("wp_cron")]

    conversation = fleet.apis[0].chat("start").json()["conversation_id"]
    fleet.model.script(*[echo] * 12)

    with ThreadPoolExecutor(6) as pool:
        sent = pool.map(lambda n: fleet.apis[n % 2].chat(f"m{n}", conversation_id=conversation), range(6))
        assert [reply.json()["text"] for reply in sent] == [f"re: m{n}" for n in range(6)]

    said = fleet.apis[1].said_in(conversation)[2:]
    assert [role for role, _ in said] == ["user", "tool", "assistant"] * 6
    assert [text for _, text in said[2::3]] == [f"re: {text}" for _, text in said[::3]]


def test_a_change_asked_for_on_one_server_is_approved_once_on_the_other(fleet, tmp_path):
    for server in fleet.servers:
        config = f'opt_in_tools = ["file_write"]\nworkspace_root = "{tmp_path}"\n'
        (server.terminal.home / "config.toml").write_text(config)
    first, second = (server.url for server in fleet.servers)
    admin = signed_in(first, "admin", PASSWORD)
    admin.headers["X-CSRFToken"] = csrf_token(admin.get(f"{first}/chat").text)
    fleet.model.script(Call("file_write", {"path": "a.txt", "content": "yes"}), "Written.")

    paused = admin.post(f"{first}/chat/ask", {"message": "Write it", "site": "demo-blog"})
    approval = re.search(r"/chat/\w+/approvals/\w+", paused.text)[0]
    assert not (tmp_path / "a.txt").exists()

    assert "Written." in admin.post(second + approval, {"decision": "approve"}).text
    assert (tmp_path / "a.txt").read_text() == "yes"
    assert admin.post(first + approval, {"decision": "approve"}).status_code == 409
