import json
import os
import signal
import subprocess
import threading
from dataclasses import replace

import pytest

from tests.cli.stored import conversation_in, questions_in, stored_messages
from tests.support.model_server import HANG, Call, Error, Tokens
from tests.support.servers import free_port

TITLE = Call("wp_option", {"option_name": "blogname"})
HOSTILE = "a\x1b]0;owned\x07b\x1b[2J\x9b1m\rc\u202e [bold]d[/bold]"


def test_the_reply_alone_goes_to_stdout_and_the_summary_to_stderr(cli, model):
    model.script(["Let me look.", TITLE, Tokens(1000, 20)], ["It is ", "The Potting Shed.", Tokens(1100, 7)])
    done = cli.run("send", "What is this site called?")
    assert (done.exit_code, done.stdout) == (0, "It is The Potting Shed.\n")
    assert done.stderr == (
        "custom · scripted · 2,127 tokens (2,100 in, 27 out) · 2 iterations · tools: wp_option"
        f" · conversation {conversation_in(done.stderr)}\n"
    )
    assert [role for role, _ in stored_messages()] == ["user", "assistant", "tool", "assistant"]


def test_the_trace_has_a_line_for_each_call_and_never_a_result(cli, model):
    model.script([TITLE, Call("file_read", {"path": "notes/a.txt"})], "Done.")
    trace = cli.run("send", "Look", "--trace").stderr.splitlines()[:-1]
    assert trace == ['→ wp_option {"option_name":"blogname"}', "→ file_read notes/a.txt"]


def test_json_has_the_reply_and_its_calls(cli, model):
    model.script(TITLE, "The Potting Shed has 4,321 posts.")
    reply = json.loads(cli.ok("send", "Title?", "--json"))
    assert (reply["text"], reply["tokens"], reply["site"]) == (
        "The Potting Shed has 4,321 posts.",
        30,
        "demo-blog",
    )
    [call] = reply["tool_calls"]
    assert (call["tool_name"], call["tool_input"]) == (TITLE.name, TITLE.arguments)
    assert json.loads(call["tool_result"])["data"]["options"][0]["value"] == "The Potting Shed"
    assert reply["unverified_figures"] == ["4,321"]


def test_a_failure_is_json_too(cli):
    done = cli.run("send", "Hello", "--json")
    assert (done.exit_code, json.loads(done.stdout)["error"]["code"]) == (1, "not_configured")


def test_a_figure_that_no_result_holds_is_marked(cli, model):
    model.script(TITLE, "Sales were £9,876.54.")
    assert "not found in site data: £9,876.54\n" in cli.run("send", "Sales?").stderr


def test_all_sites_can_be_asked_at_once(cli, model):
    model.script(TITLE, "Two sites.")
    [call] = json.loads(cli.ok("send", "Titles?", "--site", "*", "--json"))["tool_calls"]
    assert list(json.loads(call["tool_result"])["data"]["sites"]) == ["demo-blog", "demo-shop"]


def test_a_model_or_provider_is_for_this_once(cli, model):
    cli.ok("send", "One", "--model=larger")
    cli.ok("send", "Two")
    assert [request["model"] for request in model.requests] == ["larger", "scripted"]
    assert "Groq needs an API key" in cli.fails("send", "Three", "--provider=groq")
    assert "There is no provider 'nobody'" in cli.fails("send", "Four", "--provider=nobody")


def test_a_message_can_be_piped_as_windows_saves_it(cli, model):
    cli.ok("send", "-", input="\ufeffCafé\r\nopen?\r\n".encode())
    assert questions_in(model.requests[0]) == ["Café\nopen?"]


@pytest.mark.parametrize(
    ("piped", "cause"),
    [
        (b" \n", "empty"),
        (b"caf\xe9", "not UTF-8"),
        (b"x" * 2**21, "larger than 1 MiB"),
        (b"x" * 2**19, "shorter"),
    ],
    ids=["blank", "latin-1", "huge", "long"],
)
def test_a_bad_message_is_refused_before_the_model(cli, model, piped, cause):
    assert cause in cli.fails("send", "-", input=piped)
    assert model.requests == []


def test_continue_is_per_operating_system_user_and_site(cli, model):
    cli.ok("send", "Ann on the blog", LOGNAME="ann")
    cli.ok("send", "Bob on the blog", LOGNAME="bob")
    cli.ok("send", "Ann in the shop", "--site=demo-shop", LOGNAME="ann")
    cli.ok("send", "And?", "--continue", LOGNAME="ann")
    assert questions_in(model.requests[-1]) == ["Ann on the blog", "And?"]
    done = cli.run("send", "And?", "--continue", "--site=demo-shop", LOGNAME="bob")
    assert "no conversation to continue" in done.stderr
    assert questions_in(model.requests[-1]) == ["And?"]


def test_a_conversation_brings_its_site_and_tool_results_along(cli, model):
    model.script(TITLE, "Found.")
    first = conversation_in(cli.run("send", "Title?", "--site=demo-shop").stderr)
    assert conversation_in(cli.run("send", "Again?", "--conv-id", first.lower()).stderr) == first
    assert any(
        "Harbour Bean" in (m["content"] or "") for m in model.requests[-1]["messages"] if m["role"] == "tool"
    )
    assert "is about demo-shop" in cli.fails("send", "Here?", "--conv-id", first, "--site=demo-blog")


@pytest.mark.parametrize(
    ("owner", "reader", "warning"),
    [
        (["--user=editor"], [], "is not available to the console"),
        ([], ["--user=editor"], "is not available to editor"),
        (["--user=contributor"], ["--user=editor"], "is not available to editor"),
    ],
)
def test_anothers_conversation_gets_a_warning_and_a_new_one(cli, model, owner, reader, warning):
    theirs = conversation_in(cli.run("send", "Private", *owner).stderr)
    done = cli.run("send", "Mine", "--conv-id", theirs, *reader)
    assert f"Conversation {theirs} {warning}" in done.stderr
    assert questions_in(model.requests[-1]) == ["Mine"]


def test_an_administrator_may_continue_the_consoles_conversation(cli, model):
    cli.ok("send", "First")
    cli.ok("send", "Second", "--continue", "--user=admin")
    assert questions_in(model.requests[-1]) == ["First", "Second"]


def test_an_unknown_conversation_gets_a_warning_and_a_new_one(cli, model):
    done = cli.run("send", "Hello", "--conv-id=01JQABCDE")
    assert (done.exit_code, done.stdout) == (0, "OK\n")
    assert done.stderr.startswith("Warning: Conversation 01JQABCDE was not found.")


def test_a_users_role_and_sites_apply(cli, model):
    assert "no access" in cli.fails("send", "Hi", "--user=editor", "--site=demo-shop")
    assert "does not allow" in cli.fails("send", "Hi", "--user=subscriber")
    assert "no user ''" in cli.fails("send", "Hi", "--user=")
    cli.ok("user", "disable", "editor")
    assert "disabled" in cli.fails("send", "Hi", "--user=editor")
    assert model.requests == []


@pytest.mark.parametrize("how", [[], ["--stream"], ["--json"]])
def test_no_control_character_reaches_the_terminal(shell, model, how):
    model.script(Call("file_read", {"path": HOSTILE}), list(HOSTILE))
    with shell.start(
        "send", "Hi", "--trace", *how, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        stdout, stderr = (output.decode() for output in process.communicate())
    assert all(line.isprintable() for line in (stdout + stderr).split("\n"))
    assert "[bold]d[/bold]" in stdout
    if how == ["--json"]:
        assert json.loads(stdout)["text"] == HOSTILE


def test_a_provider_that_is_down_gives_one_line_and_keeps_the_message(cli, core, model):
    port = free_port()
    core.set(base_url=f"http://127.0.0.1:{port}/v1")
    line = cli.fails("send", "Do not lose this")
    assert f"127.0.0.1:{port}" in line and "Your message is kept" in line
    assert stored_messages()[0] == ("user", "Do not lose this")


def test_a_bad_key_gives_one_line_without_the_key(cli, core, model):
    core.set(api_key="sk-wrong-0123456789")
    model.script(Error(401, "Incorrect API key: sk-wrong-0123456789\nsecond line"))
    line = cli.fails("send", "Do not lose this")
    assert "key" in line and "sk-wrong" not in line
    assert stored_messages()[0] == ("user", "Do not lose this")


def test_an_unreachable_site_gives_one_line_and_keeps_the_message(cli, core, model, demo_specs):
    url = f"mysql://reader:s3cret-pw@127.0.0.1:{free_port()}/shop"
    core.add_site(
        replace(demo_specs["demo-blog"], name="down", database_url=url, path=None, follows_config=False)
    )
    line = cli.fails("send", "Do not lose this", "--site=down")
    assert "127.0.0.1" in line and "s3cret-pw" not in line
    assert stored_messages()[0] == ("user", "Do not lose this")


def test_with_store_messages_off_nothing_claims_to_be_kept(cli, core, model):
    core.set(store_messages="0")
    model.script(Error(401))
    assert "kept" not in cli.fails("send", "Hello")


def test_in_a_pipe_a_change_is_denied_and_the_run_goes_on(cli, core, model):
    core.configure(opt_in_tools=["file_write"])
    model.script(Call("file_write", {"path": "a.txt", "content": "x"}), "I could not.")
    done = cli.run("send", "Write it", input="y\n")
    assert (done.exit_code, done.stdout) == (0, "I could not.\n")
    assert json.loads(model.requests[1]["messages"][-1]["content"])["status"] == "denied"
    assert not list(core.home.rglob("a.txt"))


def test_a_stream_arrives_as_it_is_written_and_ctrl_c_keeps_it(shell, model):
    model.script(["First words", HANG])
    with shell.start("send", "Go", "--stream", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(11) == b"First words"
        process.send_signal(signal.SIGINT)
        stderr = process.communicate()[1].decode()
    assert (process.returncode, stderr.splitlines()[0]) == (130, "Stopped.")
    assert stored_messages() == [("user", "Go"), ("assistant", "First words")]


def test_a_closed_pipe_ends_the_turn_quietly(shell, model):
    closed = threading.Event()
    model.script(["One ", closed, "two ", HANG])
    with shell.start("send", "Go", "--stream", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(4) == b"One "
        process.stdout.close()
        closed.set()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert stored_messages()[-1] == ("assistant", "One two ")


@pytest.mark.real_model
@pytest.mark.timeout(1800)
def test_a_real_model_fetches_the_latest_comments(new_cli, shared_site):
    host = os.environ.get("PHPCLAW_TEST_OLLAMA") or pytest.skip("PHPCLAW_TEST_OLLAMA is not set")
    shop = shared_site("shop-hpos")
    new_cli.ok("site", "add", "shop", "--db-url", shop.spec.database_url)
    model = ["--provider=ollama", "--model", os.environ.get("PHPCLAW_TEST_MODEL", "smollm2")]
    done = new_cli.run("send", "show me the latest comments", *model, "--trace", "--json", OLLAMA_HOST=host)
    print(done.output)
    reply = json.loads(done.stdout)
    calls = [call for call in reply["tool_calls"] if call["tool_name"] == "wp_comments"]
    found = [row["id"] for row in json.loads(calls[-1]["tool_result"])["data"]["comments"]]
    # The model may or may not leave out those awaiting moderation.
    latest = (
        "SELECT comment_ID FROM wp_comments WHERE comment_type IN ('comment', 'pingback')"
        " AND comment_approved IN ({}) ORDER BY comment_date_gmt DESC LIMIT {}"
    )
    right = [
        list(map(int, shop.sql(latest.format(which, len(found))).split())) for which in ("'1'", "'0', '1'")
    ]
    assert found in right and shop.truth["latest_comments"][0]["id"] in found
    assert reply["text"].strip()
