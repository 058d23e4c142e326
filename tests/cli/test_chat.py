"""`chat` in a real pseudo-terminal."""

import io
import json
import threading
from contextlib import ExitStack

import pexpect
import pytest

from phpclaw_admin.settings.in_force import settings_for
from tests.cli.stored import conversation_in, questions_in, stored_messages
from tests.support.model_server import HANG, Call, Error
from tests.support.sites import dump_file

UP, LEFT = "\x1b[A", "\x1b[D"
# The editor turns bracketed paste on once it is reading keys.
READY = "\x1b[?2004h"
WRITE = Call("file_write", {"path": "hello.php", "content": "<?php\necho 'hi';\n"})


class Keyboard:
    def __init__(self, shell, *arguments):
        env = shell.env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self.child = pexpect.spawn(shell.program[0], list(arguments), env=env, encoding="utf-8", timeout=120)
        self.child.delaybeforesend = None
        self.child.logfile_read = self.seen = io.StringIO()

    def until(self, text):
        """What was printed before it."""
        self.child.expect_exact(text)
        return self.child.before

    def enter(self, line):
        self.child.send(f"{line}\r")

    def exchange(self, line):
        self.enter(line)
        return self.until(READY)

    def status(self):
        self.child.expect(pexpect.EOF)
        self.child.close()
        return self.child.exitstatus


@pytest.fixture
def keyboard(shell, model):
    with ExitStack() as children:

        def start(*arguments):
            started = Keyboard(shell, *arguments)
            children.callback(started.child.close, force=True)
            if arguments[0] == "chat":
                started.until(READY)
            return started

        yield start


def test_piped_input_is_refused(shell, model):
    done = shell.run("chat", input="hello\n")
    assert (done.returncode, done.stdout, model.requests) == (1, "", [])
    assert done.stderr == "Error: chat needs a terminal. In a script or a pipe, use: phpclaw send -\n"


def test_a_conversation_streams_traces_and_can_be_resumed(keyboard, model):
    call, first, rest = threading.Event(), threading.Event(), threading.Event()
    model.script(
        [call, Call("wp_option", {"option_name": "blogname"})], [first, "It is ", rest, "[red]ours\x1b[2J."]
    )
    chat = keyboard("chat")
    chat.enter("What is it called?")
    chat.until("Thinking...")
    call.set()
    chat.until("→ wp_option")
    chat.until("Thinking...")
    first.set()
    chat.until("It is ")
    rest.set()
    ending = chat.until(READY)
    assert ending.startswith("[red]ours[2J.\r\n")
    assert "custom · scripted · 30 tokens (20 in, 10 out) · 2 iterations · tools: wp_option" in ending
    chat.child.sendeof()
    conversation = conversation_in(ending)
    chat.until(f"phpclaw chat --conv-id={conversation}")
    assert chat.status() == 0

    again = keyboard("chat", f"--conv-id={conversation}")
    again.exchange(f"{UP}{LEFT} now")
    assert questions_in(model.requests[-1]) == ["What is it called?", "What is it called now?"]


def test_the_nine_commands_and_none_reaches_the_model(keyboard, model):
    chat = keyboard("chat", "--user=editor")
    listed = chat.exchange("/help")
    for name in ("/tools", "/model", "/provider", "/new", "/conv", "/quiet", "/clear", "/exit"):
        assert f"\n{name} " in listed
    chat.child.send("/to\t")
    chat.until("ols")
    tools = chat.exchange("")
    assert "wp_query" in tools and "load_skill" in tools and "db_query" not in tools
    assert "There is no command /nope" in chat.exchange("/nope what")
    assert "\x1b[2J" in chat.exchange("/clear")
    assert "No conversation yet" in chat.exchange("/conv")
    assert "custom · larger" in chat.exchange("/MODEL  larger")
    assert "Groq needs an API key" in chat.exchange("/provider groq")
    assert "trace is off" in chat.exchange("/quiet")
    assert model.requests == []

    model.script(Call("wp_query"), "Quietly.")
    answer = chat.exchange("One")
    assert "Quietly." in answer and "→" not in answer
    assert conversation_in(answer) in chat.exchange("/conv")
    chat.exchange("/new")
    assert "custom · scripted" in chat.exchange("/provider custom")
    latest = conversation_in(chat.exchange("Two"))
    asked = [(request["model"], questions_in(request)) for request in model.requests[1:]]
    assert asked == [("larger", ["One"]), ("scripted", ["Two"])]
    assert settings_for()["model"] == "scripted"
    chat.enter("/exit")
    chat.until(f"--conv-id={latest} --user=editor")
    assert chat.status() == 0


def test_ctrl_c_and_errors_end_a_reply_but_not_the_chat(keyboard, model):
    model.script(["Half a", HANG], Error(401))
    chat = keyboard("chat")
    chat.enter("Tell me")
    chat.until("Half a")
    chat.child.sendintr()
    assert "Stopped." in chat.until(READY)
    assert model.abandoned.wait(60)
    assert stored_messages() == [("user", "Tell me"), ("assistant", "Half a")]
    chat.child.send("never sent\x03")
    assert "/exit" in chat.until(READY)
    assert "Error: " in chat.exchange("Again")
    assert "OK" in chat.exchange("\x1b[200~Pasted\n/exit\x1b[201~")
    assert stored_messages()[-2] == ("user", "Pasted\n/exit")
    assert "Traceback" not in chat.seen.getvalue()


def test_with_store_messages_off_no_line_is_kept_anywhere(keyboard, cli, core, model):
    cli.ok("send", "Earlier")
    core.set(store_messages="0")
    chat = keyboard("chat")
    chat.exchange(f"{UP}confidential-words")
    chat.enter("/exit")
    assert chat.status() == 0
    assert questions_in(model.requests[-1]) == ["confidential-words"]
    assert not [
        file for file in core.home.rglob("*") if file.is_file() and b"confidential" in file.read_bytes()
    ]


def test_only_a_yes_approves_a_change(keyboard, core, model):
    core.configure(opt_in_tools=["file_write"])
    file = core.home / "workspace/demo-blog/hello.php"
    chat = keyboard("chat")
    for answer in ("\r", "sure\r", "\x04", "\x03"):
        model.script(WRITE, *([] if answer == "\x03" else ["Not written."]))
        chat.enter("Write it")
        chat.until("Approve? [y/N]")
        chat.child.send(answer)
        assert ("Stopped." if answer == "\x03" else "Not written.") in chat.until(READY)
        assert not file.exists()
    model.script(WRITE, "Written.")
    chat.enter("Write it")
    shown = chat.until("Approve? [y/N]")
    assert "│ +<?php" in shown and "│ +echo 'hi';" in shown
    assert "Written." in chat.exchange("Y")
    assert file.read_text() == WRITE.arguments["content"]


def test_a_yes_typed_ahead_is_no_answer_and_the_diff_hides_nothing(keyboard, core, model):
    core.configure(opt_in_tools=["file_write"])
    typed = threading.Event()
    sly = Call("file_write", {"path": "a.txt", "content": "evil()\rfine\x1b[1A\u200b\n"})
    model.script([typed, sly], "Not written.")
    send = keyboard("send", "Write it")
    send.until("Thinking...")
    send.enter("y")
    send.until("y\r\n")
    typed.set()
    [line] = [line for line in send.until("Approve? [y/N]").split("\r\n") if "evil()" in line]
    assert "\r" not in line and "\x1b[1A" not in line and "\u200b" not in line
    assert "200b" in line.lower()
    send.enter("")
    assert send.status() == 0
    assert json.loads(model.requests[1]["messages"][-1]["content"])["status"] == "denied"


def test_the_tool_command_asks_too(keyboard, core):
    core.configure(opt_in_tools=["file_write"])
    tool = keyboard("tool", WRITE.name, json.dumps(WRITE.arguments))
    tool.until("Approve? [y/N]")
    tool.enter("yes")
    assert tool.status() == 0
    assert (core.home / "workspace/demo-blog/hello.php").exists()


def test_a_typed_password_is_asked_twice_and_not_shown(keyboard):
    add = keyboard("user", "add", "ann", "--role=editor", "--all-sites")
    for question in ("Password: ", "confirmation: "):
        add.until(question)
        add.enter("a long secret")
    assert add.status() == 0
    assert "secret" not in add.seen.getvalue()


def test_a_dump_shows_its_progress(keyboard, tmp_path):
    add = keyboard("site", "add", "copy", "--dump", str(dump_file("made-hpos", tmp_path)))
    add.until("Importing")
    add.until("100%")
    add.until("This is a snapshot")
    assert add.status() == 0
