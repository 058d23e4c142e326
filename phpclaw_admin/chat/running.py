"""A turn that has been accepted: its question is saved, and it holds the conversation's lease."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from flask import current_app
from sqlalchemy.exc import OperationalError, SQLAlchemyError

from phpclaw_admin.agent.events import Ending, Event, Failed, Figure, Finished, Lifecycle, RunTotals
from phpclaw_admin.calls.scope import Scope
from phpclaw_admin.chat.entries import Entry
from phpclaw_admin.chat.recorder import Recorder
from phpclaw_admin.core.console import console
from phpclaw_admin.errors import ConsoleError
from phpclaw_admin.net.cancellation import Cancellation
from phpclaw_admin.store.database import db
from phpclaw_admin.store.errors import describe_failure

logger = logging.getLogger(__name__)

_STORE_FAILURES = (ConsoleError, SQLAlchemyError, OSError)
#: Pauses between tries at a write, which together outlast an ordinary restart of the store's server.
_RETRY_PAUSES = (0.2, 0.8, 2.0, 4.0)


@dataclass(frozen=True)
class Recorded:
    """An entry has joined the conversation. It follows the event that made it, but precedes an ending."""

    entry: Entry


TurnEvent = Event | Recorded


@dataclass
class Turn:
    """Consume it once, with `events` or `in_background`. Either ends with exactly one `Ending`."""

    recorder: Recorder
    source: Callable[["Turn"], Generator[Event, None, None]]
    title: str
    is_new: bool = False
    #: None when a paused run resumes.
    question: Entry | None = None
    #: Says that a change which awaited approval was dropped for this turn. It precedes the question.
    set_aside: Entry | None = None
    cancellation: Cancellation = field(default_factory=Cancellation)
    #: Checks the text so far, should the stream end without the agent's own ending.
    figures_in: Callable[[str], tuple[Figure, ...]] = lambda text: ()

    @property
    def scope(self) -> Scope:
        return self.recorder.scope

    @property
    def conversation_id(self) -> str:
        return self.recorder.conversation_id

    @property
    def run_id(self) -> str:
        return self.recorder.turn_id

    @property
    def text_to_keep(self) -> str:
        return self.recorder.text if self.scope.stores_messages else ""

    def stop(self) -> None:
        """From any thread. The stream goes on to a `Finished` that is `stopped`."""
        self.cancellation.cancel()

    def events(self) -> Generator[TurnEvent, None, None]:
        """Run in this thread. Closing the stream early, or Ctrl+C, keeps the text so far."""
        source = self.source(self)
        ending: Ending | None = None
        entries: list[Entry] = []
        with console().heartbeat.keeping(self.run_id, self):
            try:
                ending = yield from self._until_ending(source)
            except Exception as error:
                ending = Failed("error", "Something went wrong; the server's log has details.", cause=error)
                ending = replace(ending, figures=self.figures_in(self.recorder.text))
                if not isinstance(error, _STORE_FAILURES):
                    logger.exception("The turn failed", extra={"run_id": self.run_id})
            finally:
                source.close()
                ending, entries = self._close(ending or self._cut_off())
        yield from map(Recorded, entries)
        yield ending

    def in_background(self, keep_alive: float = 10.0) -> Iterator[TurnEvent | None]:
        """Start now, on a thread that runs to the end whether or not anyone listens.

        The stream needs no app context, and yields None after each `keep_alive` seconds of silence.
        """
        events: queue.SimpleQueue[TurnEvent] = queue.SimpleQueue()
        context = current_app.app_context()

        def work() -> None:
            with context:
                for event in self.events():
                    events.put(event)

        # Not a daemon: a worker that is shutting down waits for it.
        threading.Thread(target=work, name=f"turn-{self.run_id}", daemon=False).start()
        return _drain(events, keep_alive)

    def _until_ending(self, source: Iterator[Event]) -> Generator[TurnEvent, None, Ending]:
        for event in source:
            if isinstance(event, Ending):
                return event
            if not isinstance(event, Lifecycle):
                entries = self._record(event)
                yield event
                yield from map(Recorded, entries)
        raise RuntimeError("the stream had no ending")

    def _cut_off(self) -> Finished:
        return Finished(self.recorder.text, RunTotals(), self.figures_in(self.recorder.text), stopped=True)

    def _close(self, ending: Ending) -> tuple[Ending, list[Entry]]:
        if isinstance(ending, Failed) and isinstance(ending.cause, _STORE_FAILURES):
            db.session.rollback()
            ending = replace(ending, message=describe_failure(ending.cause))
        try:
            entries = self._record(ending)
        except _STORE_FAILURES as error:
            # The lease now runs out by itself, and the next reader closes the turn.
            ending, entries = Failed("error", describe_failure(error), ending.totals, error), []
        self._log(ending)
        return ending, entries

    def _record(self, event: Event) -> list[Entry]:
        for pause in _RETRY_PAUSES:
            with suppress(OperationalError):
                return self.recorder.record(event)
            time.sleep(pause)
        return self.recorder.record(event)

    def _log(self, ending: Ending) -> None:
        facts = {
            "run_id": self.run_id,
            "conversation_id": self.conversation_id,
            "site": self.scope.site,
            "door": self.scope.door,
            "outcome": ending.code if isinstance(ending, Failed) else type(ending).__name__.lower(),
            "provider": ending.totals.provider,
            "model": ending.totals.model,
            "tokens": ending.totals.usage.total,
            "duration_ms": round((time.perf_counter() - self.recorder.started) * 1000),
        }
        logger.info("A turn ended", extra=facts)


def _drain(events: queue.SimpleQueue[TurnEvent], keep_alive: float) -> Iterator[TurnEvent | None]:
    event = None
    while not isinstance(event, Ending):
        try:
            event = events.get(timeout=keep_alive)
        except queue.Empty:
            event = None
        yield event
