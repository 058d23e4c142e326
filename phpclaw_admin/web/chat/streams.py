"""A turn as server-sent events, each holding the parts of the page that have changed.

The tab that asked hears the turn itself. Any other, on any worker, follows what the turn saves. Neither holds
a store connection while it waits.
"""

import re
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from flask import Response, render_template, stream_with_context, url_for
from sqlalchemy.exc import SQLAlchemyError

from phpclaw_admin.agent.events import Ending, Failed, TextChunk, ToolStarted
from phpclaw_admin.auth.access import open_conversation
from phpclaw_admin.caller import Caller
from phpclaw_admin.chat.entries import Entry
from phpclaw_admin.chat.running import Recorded, Turn, TurnEvent
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.reports.words import title_of
from phpclaw_admin.store.conversations import latest_messages
from phpclaw_admin.store.database import db
from phpclaw_admin.web.chat.composer import Composer
from phpclaw_admin.web.chat.markdown import render_markdown
from phpclaw_admin.web.chat.thread import IdleConversation, Messages

_TICK_SECONDS = 0.1
_POLL_SECONDS = 0.4
_KEEP_ALIVE_SECONDS = 10.0
_KEEP_ALIVE = ": waiting\n\n"
#: The whole text is drawn again each time, so a longer one is drawn less often.
_SECONDS_PER_CHARACTER = 1 / 20_000


def stream_turn(turn: Turn, after: int) -> Response:
    """`after` is the page's last entry. What another tab has added since is drawn first."""
    caller = turn.scope.caller
    try:
        conversation = open_conversation(caller, turn.conversation_id)
        unstored = [entry for entry in (turn.set_aside, turn.question) if entry and entry.id < 0]
        added = (
            Messages(conversation.id, unstored) if unstored else Messages.since(caller, conversation, after)
        )
        stream = _TurnStream(turn, added.last.id if added.last else after, added.last)
        opening = stream.update(
            messages=added,
            begun=conversation if turn.is_new else None,
            composer=Composer.of(turn.scope),
            is_starting=True,
        )
    finally:
        db.session.close()
        # The turn holds the conversation's lease, so it must run whatever became of the page.
        events = turn.in_background(_TICK_SECONDS)
    return _as_response(stream.messages(opening, events))


@dataclass
class _TurnStream:
    turn: Turn
    after: int
    last: Entry | None
    text: str = ""
    drawn: str = ""
    sent_at: float = 0.0

    def messages(self, opening: str, events: Iterator[TurnEvent | None]) -> Iterator[str]:
        address = url_for("chat.show", conversation_id=self.turn.conversation_id)
        # Releasing the request lets the form be used again while its reply still streams.
        yield opening + _message(address, event="chat:accepted") + _message("", event="hx:release")
        for event in events:
            if message := self._answer_to(event):
                self.sent_at = time.monotonic()
                yield message

    def update(self, **parts: Any) -> str:
        return _update(self.turn.conversation_id, after=self.after, **parts)

    def _answer_to(self, event: TurnEvent | None) -> str | None:
        if isinstance(event, Ending):
            return self._ending(event)
        match event:
            case TextChunk():
                self.text += event.text
            case ToolStarted():
                return self.update(activity=title_of(event.call.name))
            case Recorded():
                self.last, self.after, self.text, self.drawn = event.entry, event.entry.id, "", ""
                return self.update(messages=self._stretch_with(event.entry), text="", activity="")
        waited = time.monotonic() - self.sent_at
        is_due = not self.drawn or waited > _TICK_SECONDS / 2 + len(self.text) * _SECONDS_PER_CHARACTER
        if self.text != self.drawn and is_due:
            self.drawn = self.text
            return self.update(text=render_markdown(self.text))
        return _KEEP_ALIVE if waited > _KEEP_ALIVE_SECONDS else None

    def _stretch_with(self, entry: Entry) -> Messages:
        if entry.details.get("replaces"):
            caller = self.turn.scope.caller
            with suppress(RefusedError, SQLAlchemyError), closing(db.session):
                return Messages.anew(caller, open_conversation(caller, self.turn.conversation_id), entry.id)
        return Messages(self.turn.conversation_id, [entry])

    def _ending(self, ending: Ending) -> str:
        caller, question = self.turn.scope.caller, self.turn.question
        is_saved = not isinstance(ending, Failed) or (self.last is not None and self.last.role == "error")
        problem = ending.message if isinstance(ending, Failed) and not is_saved else None
        unsaved = question.content if question and not self.turn.scope.stores_messages else ""
        try:
            idle = IdleConversation(
                caller, open_conversation(caller, self.turn.conversation_id), self.last, unsaved
            )
            return self.update(is_over=True, idle=idle, problem=problem)
        except (RefusedError, SQLAlchemyError):
            return self.update(is_over=True, problem=problem)
        finally:
            db.session.close()


def follow_turn(caller: Caller, conversation_id: str, after: int) -> Response:
    db.session.close()
    return _as_response(_follow(caller, conversation_id, after))


def _follow(caller: Caller, conversation_id: str, after: int) -> Iterator[str]:
    drawn, is_running = None, True
    while is_running:
        try:
            conversation = open_conversation(caller, conversation_id)
        except RefusedError as error:
            yield _update(conversation_id, is_over=True, problem=str(error))
            return
        is_running, text = conversation.running_turn is not None, conversation.partial_text
        added = Messages.since(caller, conversation, after)
        if added.last:
            after, text = added.last.id, ""
        if not is_running:
            idle = IdleConversation(
                caller, conversation, next(map(Entry.of, latest_messages(conversation, 1)), None)
            )
            message = _update(conversation_id, messages=added, is_over=True, idle=idle, after=after)
        elif added.last or text != drawn:
            # On connecting again, the browser says which entry it had reached.
            message = f"id: {after}\n" + _update(conversation_id, messages=added, text=render_markdown(text))
        else:
            message = _KEEP_ALIVE
        drawn = text
        db.session.close()
        yield message
        time.sleep(_POLL_SECONDS if is_running else 0)


def _update(conversation_id: str, **parts: Any) -> str:
    return _message(render_template("chat/update.html", conversation_id=conversation_id, **parts))


def _message(data: str, event: str = "") -> str:
    lines = "".join(f"data: {line}\n" for line in re.split(r"\r\n?|\n", data))
    return f"event: {event}\n{lines}\n" if event else f"{lines}\n"


def _as_response(messages: Iterator[str]) -> Response:
    headers = {"X-Accel-Buffering": "no"}
    return Response(stream_with_context(messages), mimetype="text/event-stream", headers=headers)
