import pytest

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.chat.turns import retry_turn
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.store.conversations import list_conversations
from tests.support.model_server import CUT, Call, Error
from tests.support.turns import ask, finish, outline, roles_sent, stored


def retry(conversation_id):
    return finish(retry_turn(CONSOLE, "web", conversation_id, stored(conversation_id)[-1].id))


def test_failures_leave_the_old_answer_and_only_the_latest_error(model):
    model.script(Call("wp_comments"), "Old aardvark.", Error(401), ["Half", CUT], "New zebra.")
    chat = ask().id
    answered = outline(chat)

    retry(chat)
    retry(chat)
    assert outline(chat)[:-1] == [*answered, ("assistant", "Half")]

    retry(chat)
    assert outline(chat) == [("user", "hello"), ("assistant", "New zebra.")]
    assert roles_sent(model.requests[-1]) == ["user"]
    assert [len(list_conversations(CONSOLE, search=word)) for word in ("aardvark", "zebra")] == [0, 1]


def test_a_retry_that_is_stopped_leaves_the_old_answer(model):
    chat = ask().id
    turn = retry_turn(CONSOLE, "web", chat, stored(chat)[-1].id)
    turn.stop()

    assert finish(turn).ending.stopped
    assert outline(chat)[:2] == [("user", "hello"), ("assistant", "OK")]


def test_a_retry_passes_over_the_response_cache(core, model):
    core.set(response_cache="on")
    model.script("First.", "Second.")
    ask()
    cached = ask()

    assert (cached.ending.text, retry(cached.id).ending.text) == ("First.", "Second.")


def test_a_retry_from_before_the_latest_question_is_refused_and_frees_the_conversation(model):
    chat = ask().id
    seen = stored(chat)[-1].id
    ask("and then?", conversation_id=chat)

    with pytest.raises(RefusedError, match="moved on"):
        retry_turn(CONSOLE, "web", chat, seen)

    assert retry(chat).ending.text == "OK"
