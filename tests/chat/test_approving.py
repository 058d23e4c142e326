from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import update

from phpclaw_admin.agent.events import Paused
from phpclaw_admin.auth.access import open_conversation
from phpclaw_admin.caller import APPROVE_CHANGES, CONSOLE
from phpclaw_admin.chat.approvals import ask_later, pending_approval, resume_turn
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import Approval
from tests.support.model_server import Call
from tests.support.turns import ask, bytes_in, finish, outline, stored

WRITE = Call("file_write", {"path": "note.txt", "content": "zebraword\n"})


@pytest.fixture
def note(core):
    core.configure(opt_in_tools=["file_write"])
    return core.home / "workspace" / "demo-blog" / "note.txt"


@pytest.fixture
def paused(model, note):
    model.script(WRITE)
    asked = ask("write it", approver=ask_later)
    assert isinstance(asked.ending, Paused)
    return asked.id


def card(conversation_id):
    return pending_approval(open_conversation(CONSOLE, conversation_id))


def decide(conversation_id, approval_id=None, approved=True, caller=CONSOLE):
    approval_id = approval_id or card(conversation_id).id
    return finish(resume_turn(caller, "web", conversation_id, approval_id, approved=approved))


def test_an_approval_covers_one_call_once(model, note, paused):
    model.script(Call("file_write", {"path": "other.txt", "content": "x"}))
    first = card(paused)
    assert "+zebraword" in first.request.proposal.detail
    assert not note.exists()

    assert isinstance(decide(paused).ending, Paused)

    assert [path.name for path in note.parent.iterdir()] == ["note.txt"]
    with pytest.raises(RefusedError, match="already approved"):
        decide(paused, first.id)
    assert card(paused).request.arguments["path"] == "other.txt"


def test_denying_writes_nothing_and_the_run_goes_on(note, paused):
    ending = decide(paused, approved=False).ending

    assert not note.exists()
    assert outline(paused) == [("user", "write it"), ("tool", "file_write"), ("assistant", "OK")]
    assert ending.totals.usage.total == 30


def test_a_change_that_is_no_longer_what_was_shown_is_shown_again(note, paused):
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_text("somebody's work\n")

    decide(paused)

    assert note.read_text() == "somebody's work\n"
    assert "-somebody's work" in card(paused).request.proposal.detail


@pytest.mark.parametrize("cause", ["expired", "new message", "another user", "lost the right"])
def test_an_approval_that_no_longer_holds_writes_nothing(core, note, paused, cause):
    approval_id, caller = card(paused).id, CONSOLE
    if cause == "expired":
        db.session.execute(update(Approval).values(expires_at=utc_now() - timedelta(seconds=1)))
    elif cause == "new message":
        ask("never mind", conversation_id=paused)
    elif cause == "another user":
        caller = core.caller("admin")
    else:
        caller = replace(CONSOLE, capabilities=CONSOLE.capabilities - {APPROVE_CHANGES})

    with pytest.raises(RefusedError):
        decide(paused, approval_id, caller=caller)

    assert not note.exists()
    assert ask(conversation_id=paused, wait=0).ending.text == "OK"


def test_someone_who_may_not_approve_is_never_asked(model, note):
    model.script(WRITE)

    asked = ask(
        "write it",
        replace(CONSOLE, capabilities=CONSOLE.capabilities - {APPROVE_CHANGES}),
        approver=ask_later,
    )

    assert stored(asked.id)[1].outcome.envelope["status"] == "denied"
    assert not note.exists()


def test_with_store_messages_off_a_waiting_call_is_kept_encrypted(core, model, note):
    core.set(store_messages="off")
    model.script(WRITE)
    asked = ask("write zebraword", approver=ask_later)
    assert b"zebraword" not in bytes_in(core.home)

    decide(asked.id)

    assert note.read_text() == "zebraword\n"
