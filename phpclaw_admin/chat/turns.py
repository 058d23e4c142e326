"""Start a turn. Each function checks the caller, takes the conversation's lease and saves the question.

They raise `RefusedError` if nothing was accepted. What goes wrong after that is the turn's `Failed` event.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial

from sqlalchemy import insert
from ulid import ULID

from phpclaw_admin.agent.guards import MAX_MESSAGE_CHARACTERS, Block, screen
from phpclaw_admin.auth.access import open_conversation, open_to_continue, require_chat
from phpclaw_admin.caller import EVERY, Caller
from phpclaw_admin.calls.scope import Door, Scope, open_scope
from phpclaw_admin.chat.entries import Entry, History, entries_of, history_from
from phpclaw_admin.chat.recorder import Progress, Recorder, add_entry
from phpclaw_admin.chat.runner import Events, ask_agent, run_one_tool
from phpclaw_admin.chat.running import Turn
from phpclaw_admin.chat.without_model import falls_back, match_or_offer
from phpclaw_admin.core.console import console
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.providers.types import Message
from phpclaw_admin.store import leases
from phpclaw_admin.store.approvals import take_approval, waiting_approval
from phpclaw_admin.store.columns import storable
from phpclaw_admin.store.conversations import title_from
from phpclaw_admin.store.database import db, upsert
from phpclaw_admin.store.models import Conversation, ConversationSite
from phpclaw_admin.store.usage import add_usage
from phpclaw_admin.store.vault import vault
from phpclaw_admin.tools.approval import Approver, nobody_to_ask
from phpclaw_admin.tools.results import JsonObject, ToolError, to_json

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
    _refuse_private_number(scope, text)
    turn_id, history, dropped = str(ULID()), History(list(earlier)), None
    if conversation:
        take_lease(caller, conversation, turn_id, wait)
        dropped = _set_aside(scope, conversation.id)
        history = (
            history_from(conversation, _recent(scope, conversation)) if scope.stores_messages else history
        )
    found_id, question = _accept(scope, conversation, turn_id, text)
    progress = Progress(question.id, history.entry_ids, history.cards, provider=provider, model=model)
    source = _source(scope, history, text, approver)
    title = conversation.title if conversation else title_from(text)
    recorder = Recorder(scope, found_id, turn_id, progress)
    return Turn(recorder, source, title, conversation is None, question, dropped)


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
    prompt, arguments = examples[example].prompt, examples[example].arguments
    return start_one_tool(scope, prompt[:1].upper() + prompt[1:], tool, arguments, conversation)


def start_one_tool(
    scope: Scope, asked: str, tool: str, arguments: JsonObject, conversation: Conversation | None = None
) -> Turn:
    """Answer a question of the console's own wording with one call, and no model."""
    turn_id, dropped = str(ULID()), None
    if conversation:
        take_lease(scope.caller, conversation, turn_id, wait=0)
        dropped = _set_aside(scope, conversation.id)
    found_id, question = _accept(scope, conversation, turn_id, asked)
    recorder = Recorder(scope, found_id, turn_id, Progress(question.id), is_quick=True)
    title = conversation.title if conversation else title_from(question.content)
    source = partial(run_one_tool, tool, arguments)
    return Turn(recorder, source, title, conversation is None, question, dropped)


def retry_turn(
    caller: Caller, door: Door, conversation_id: str, last_seen: int, *, approver: Approver = nobody_to_ask
) -> Turn:
    """Ask the last question again. `last_seen` is the id of the last entry that the asker was shown.

    The old answer stays until a new one has succeeded, and the record of a change stays for good.
    """
    conversation = open_to_continue(caller, conversation_id)
    scope, turn_id = open_scope(caller, door, conversation.site), str(ULID())
    entries = _recent(scope, conversation)
    place = max((index for index, entry in enumerate(entries) if entry.role == "user"), default=None)
    if place is None:
        raise RefusedError("stale", "There is no saved question to ask again. Type it once more.")
    question, following = entries[place], entries[place + 1 :]
    _refuse_private_number(scope, question.content)
    take_lease(caller, conversation, turn_id, wait=0)
    has_moved_on = entries[-1].id != last_seen or entries_of(conversation, last_seen)
    if has_moved_on or waiting_approval(conversation.id):
        db.session.rollback()
        raise RefusedError("stale", "The conversation has moved on since, so nothing was asked again.")
    take_approval(conversation.id)
    note_sites(scope, conversation.id)
    db.session.commit()
    history = history_from(conversation, entries[:place])
    progress = Progress(question.id, history.entry_ids, history.cards, is_retry=True)
    for entry in following:
        if not _records_a_change(entry):
            (progress.old_errors if entry.role == "error" else progress.old_answer).append(entry.id)
    source = _source(scope, history, question.content, approver)
    return Turn(Recorder(scope, conversation.id, turn_id, progress), source, conversation.title)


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


def private_number_in(text: str) -> Block | None:
    """The objection to a card or social security number, which nothing may keep."""
    return screen([guard for guard in console().registry.guards if guard.name == "pii_detection"], text)


def _refuse_private_number(scope: Scope, text: str) -> None:
    """The other guards run in the turn, by when the message is stored and listeners have heard it."""
    if block := private_number_in(text):
        about = {"run_id": "", "conversation_id": "", "message": ""}
        scope.dispatcher().fire("guard.blocked", about | {"reason": block.reason, "guard": block.guard.name})
        raise RefusedError("guard", block.reason)


def _set_aside(scope: Scope, conversation_id: str) -> Entry | None:
    """A change that awaits approval counts as denied, so that reader and model both see what became of it."""
    if (approval := take_approval(conversation_id)) is None:
        return None
    run = vault().unseal(approval.sealed_run)
    request, call = run["request"], run["state"]["run"]["pending"][0]
    summary = request["proposal"]["summary"]
    denial = ToolError("DENIED", f"{summary}: a new message was sent instead, so nothing was changed.")
    details = {"call_id": call["id"], "batch": run["progress"]["batch"], "extra": call["extra"]}
    return add_entry(
        scope,
        conversation_id,
        "tool",
        to_json(denial.envelope()),
        details | {"set_aside": approval.id},
        tool_name=request["tool"],
        tool_input=request["arguments"],
    )


def _records_a_change(entry: Entry) -> bool:
    """Even a call that failed may have done part of its work."""
    can_change = any(tool.changes and tool.name == entry.tool_name for tool in console().registry.tools)
    return can_change and entry.outcome.error_code != "DENIED"


def _source(scope: Scope, history: History, text: str, approver: Approver) -> Callable[[Turn], Events]:
    if falls_back(scope):
        return partial(match_or_offer, text)
    return partial(ask_agent, history.messages, text, approver)


def _checked(message: str) -> str:
    text = storable(message).replace("\r\n", "\n")
    if not text.strip():
        raise RefusedError("empty_message", "The message is empty.")
    if len(text) > MAX_MESSAGE_CHARACTERS:
        raise RefusedError(
            "too_long", f"The message is over {MAX_MESSAGE_CHARACTERS:,} characters. Send a shorter one."
        )
    return text.strip()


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
    if conversation is None:
        title = title_from(text) if scope.stores_messages else ""
        row = {
            "id": conversation_id,
            "owner": caller.id,
            "owner_name": caller.name,
            "site": scope.site,
            "title": title,
        }
        db.session.connection().execute(insert(Conversation), row | leases.held_by(turn_id))
    note_sites(scope, conversation_id)
    question = add_entry(scope, conversation_id, "user", text, {})
    add_usage(caller, scope.site, "", "", conversations=int(conversation is None), messages=1)
    db.session.commit()
    return conversation_id, question
