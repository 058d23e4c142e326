"""Start a turn. Each function checks the caller, takes the conversation's lease and saves the question.

They raise `RefusedError` if nothing was accepted. What goes wrong after that is the turn's `Failed` event.
"""

import time
from collections.abc import Sequence
from functools import partial

from sqlalchemy import delete, insert
from ulid import ULID

from phpclaw_admin.agent.guards import MAX_MESSAGE_CHARACTERS
from phpclaw_admin.chat.access import open_conversation, open_to_continue, require_chat
from phpclaw_admin.chat.console import console
from phpclaw_admin.chat.errors import RefusedError
from phpclaw_admin.chat.recorder import Progress, Recorder, add_entry
from phpclaw_admin.chat.scope import Door, Scope, open_scope
from phpclaw_admin.chat.sources import ask_agent, run_one_tool
from phpclaw_admin.chat.transcript import Entry, History, entries_of, history_from
from phpclaw_admin.chat.turn import Turn
from phpclaw_admin.providers.types import Message
from phpclaw_admin.store import leases
from phpclaw_admin.store.approvals import drop_approvals
from phpclaw_admin.store.columns import storable
from phpclaw_admin.store.conversations import title_from
from phpclaw_admin.store.database import changed_rows, db, upsert
from phpclaw_admin.store.models import Conversation, ConversationSite, StoredMessage
from phpclaw_admin.store.title_search import index_titles
from phpclaw_admin.store.usage import add_usage
from phpclaw_admin.tools.approval import Approver, nobody_to_ask
from phpclaw_admin.tools.caller import EVERY, Caller

#: How long a message waits for the conversation's running turn to end.
WAIT_SECONDS = 30.0
_POLL_SECONDS = 0.1


def start_turn(
    caller: Caller,
    door: Door,
    message: str,
    *,
    site: str | None = None,
    conversation_id: str | None = None,
    provider: str = "",
    model: str = "",
    approver: Approver = nobody_to_ask,
    wait: float = WAIT_SECONDS,
    earlier: Sequence[Message] = (),
) -> Turn:
    """`earlier` is history that the client keeps itself, for a new conversation."""
    require_chat(caller)
    text = _checked(message)
    scope, conversation = _scope_and_conversation(caller, door, site, conversation_id)
    turn_id, history = str(ULID()), History(list(earlier))
    if conversation:
        take_lease(caller, conversation, turn_id, wait)
        history = (
            history_from(conversation, _recent(scope, conversation)) if scope.stores_messages else history
        )
    found_id, question = _accept(scope, conversation, turn_id, text)
    progress = Progress(question.id, history.entry_ids, history.cards, provider=provider, model=model)
    source = partial(ask_agent, history.messages, text, approver)
    title = conversation.title if conversation else title_from(text)
    return Turn(Recorder(scope, found_id, turn_id, progress), source, title, conversation is None, question)


def start_quick_answer(
    caller: Caller,
    door: Door,
    tool: str,
    example: int,
    *,
    site: str | None = None,
    conversation_id: str | None = None,
) -> Turn:
    """Run one of a tool's own examples, counted from 0, with no model."""
    scope, conversation = _scope_and_conversation(caller, door, site, conversation_id)
    examples = next((each.examples for each in console().registry.tools if each.name == tool), ())
    if not 0 <= example < len(examples):
        raise RefusedError("not_found", "There is no such quick answer.")
    turn_id, chosen = str(ULID()), examples[example]
    if conversation:
        take_lease(caller, conversation, turn_id, wait=0)
    found_id, question = _accept(scope, conversation, turn_id, chosen.prompt[:1].upper() + chosen.prompt[1:])
    recorder = Recorder(scope, found_id, turn_id, Progress(question.id), is_quick=True)
    title = conversation.title if conversation else title_from(question.content)
    return Turn(
        recorder, partial(run_one_tool, tool, chosen.arguments), title, conversation is None, question
    )


def retry_turn(
    caller: Caller, door: Door, conversation_id: str, *, approver: Approver = nobody_to_ask
) -> Turn:
    """Ask the last question again, in place of whatever followed it."""
    conversation = open_to_continue(caller, conversation_id)
    scope, turn_id = open_scope(caller, door, conversation.site), str(ULID())
    take_lease(caller, conversation, turn_id, wait=0)
    entries = _recent(scope, conversation)
    place = max((index for index, entry in enumerate(entries) if entry.role == "user"), default=None)
    if place is None:
        db.session.rollback()
        raise RefusedError("stale", "There is no saved question to ask again. Type it once more.")
    question, history = entries[place], history_from(conversation, entries[:place])
    following = (StoredMessage.conversation_id == conversation.id, StoredMessage.id > question.id)
    changed_rows(delete(StoredMessage).where(*following))
    drop_approvals(conversation.id)
    note_sites(scope, conversation.id)
    db.session.commit()
    recorder = Recorder(
        scope, conversation.id, turn_id, Progress(question.id, history.entry_ids, history.cards)
    )
    source = partial(ask_agent, history.messages, question.content, approver)
    return Turn(recorder, source, conversation.title, question=question)


def stop_turn(caller: Caller, conversation_id: str) -> None:
    """A turn on another worker hears of it within a second."""
    conversation = open_conversation(caller, conversation_id)
    if turn_id := conversation.running_turn:
        leases.request_stop(conversation)
        console().heartbeat.stop(turn_id)


def take_lease(caller: Caller, conversation: Conversation, turn_id: str, wait: float) -> None:
    """The caller commits, or rolls back to give the lease up."""
    deadline = time.monotonic() + wait
    while not leases.claim(conversation.id, turn_id):
        db.session.commit()
        if time.monotonic() >= deadline:
            raise RefusedError(
                "busy", "A reply is still being written in this conversation. Wait for it, or stop it."
            )
        time.sleep(_POLL_SECONDS)
        open_conversation(caller, conversation.id)
    db.session.refresh(conversation)


def note_sites(scope: Scope, conversation_id: str) -> None:
    for site in scope.sites if scope.site == EVERY else ():
        row = {"conversation_id": conversation_id, "site": site.spec.name}
        upsert(db.session.connection(), ConversationSite, row, replace=("site",))


def _checked(message: str) -> str:
    text = storable(message).replace("\r\n", "\n").strip()
    if not text:
        raise RefusedError("empty_message", "The message is empty.")
    if len(text) > MAX_MESSAGE_CHARACTERS:
        raise RefusedError(
            "too_long", f"The message is over {MAX_MESSAGE_CHARACTERS:,} characters. Send a shorter one."
        )
    return text


def _scope_and_conversation(
    caller: Caller, door: Door, site: str | None, conversation_id: str | None
) -> tuple[Scope, Conversation | None]:
    if not conversation_id:
        return open_scope(caller, door, site), None
    conversation = open_to_continue(caller, conversation_id)
    scope = open_scope(caller, door, site or conversation.site)
    if scope.site != conversation.site:
        raise RefusedError("wrong_site", f"That conversation is about {conversation.site}, not {scope.site}.")
    return scope, conversation


def _recent(scope: Scope, conversation: Conversation) -> list[Entry]:
    return entries_of(conversation, conversation.summary_through) if scope.stores_messages else []


def _accept(scope: Scope, conversation: Conversation | None, turn_id: str, text: str) -> tuple[str, Entry]:
    caller, conversation_id = scope.caller, conversation.id if conversation else str(ULID())
    if conversation:
        drop_approvals(conversation_id)
    else:
        title = title_from(text) if scope.stores_messages else ""
        row = {
            "id": conversation_id,
            "owner": caller.id,
            "owner_name": caller.name,
            "site": scope.site,
            "title": title,
        }
        db.session.connection().execute(insert(Conversation), row | leases.held_by(turn_id))
        index_titles(db.session.connection(), {conversation_id: title})
    note_sites(scope, conversation_id)
    question = add_entry(scope, conversation_id, "user", text, {})
    add_usage(caller, scope.site, "", "", conversations=int(conversation is None), messages=1)
    db.session.commit()
    return conversation_id, question
