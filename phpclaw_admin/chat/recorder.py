"""Write a turn to the store as its events pass. Every write first checks the turn's lease."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import insert, update

from phpclaw_admin.agent import events
from phpclaw_admin.agent.events import Ending, Event, Failed, Finished, Paused
from phpclaw_admin.calls.scope import Scope
from phpclaw_admin.chat.entries import Entry
from phpclaw_admin.store import leases
from phpclaw_admin.store.approvals import add_approval
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.conversations import remove_messages
from phpclaw_admin.store.database import changed_rows, db
from phpclaw_admin.store.errors import StoreError
from phpclaw_admin.store.models import StoredMessage
from phpclaw_admin.store.search import SEARCHED_ROLES, index_text
from phpclaw_admin.store.usage import add_charges, add_usage
from phpclaw_admin.tools.results import as_stored, to_json


@dataclass
class Progress:
    """What the recorder must remember across a pause for approval. It is JSON."""

    question_id: int = 0
    history_ids: list[int] = field(default_factory=list)
    cards: list[int] = field(default_factory=list)
    batch: str = ""
    #: Under `charges`, how many of the run's are already in the daily usage.
    counted: dict[str, int] = field(default_factory=dict)
    provider: str = ""
    model: str = ""
    #: The question is being asked again, so a cached reply will not do.
    is_retry: bool = False
    #: The entries that go once a retry has succeeded, and those that go however it ends.
    old_answer: list[int] = field(default_factory=list)
    old_errors: list[int] = field(default_factory=list)


@dataclass
class Recorder:
    scope: Scope
    conversation_id: str
    turn_id: str
    progress: Progress
    #: The tool runs with no model.
    is_quick: bool = False
    #: What has streamed and is not yet in an entry.
    text: str = ""
    notices: list[dict[str, str]] = field(default_factory=list)
    #: The quick answers, by tool and example, to offer in place of a model's reply.
    offered: list[list[str | int]] = field(default_factory=list)
    started: float = field(default_factory=time.perf_counter)

    def record(self, event: Event) -> list[Entry]:
        """Return the entries that the event made. If it raises, it can be called again."""
        match event:
            case events.TextChunk():
                self.text += event.text
            case events.Notice():
                self.notices.append(asdict(event))
            case events.CallsRequested():
                return self._calls_requested(event)
            case events.ToolFinished():
                return self._tool_finished(event)
            case events.Compacted() if self.scope.stores_messages and self.progress.history_ids:
                with self._writing(
                    summary=event.summary, summary_through=self.progress.history_ids[event.covers - 1]
                ):
                    pass
            case Finished() | Failed() | Paused():
                return self._ended(event)
        return []

    def _calls_requested(self, event: events.CallsRequested) -> list[Entry]:
        self.progress.batch = f"{time.time_ns():x}"
        entries = []
        if self.text.strip():
            with self._writing(partial_text=""):
                entries.append(
                    self._add(
                        "assistant", self.text, {"interim": True, "figures": self._figures(event.figures)}
                    )
                )
        self.text = ""
        return entries

    def _tool_finished(self, event: events.ToolFinished) -> list[Entry]:
        call, outcome = event.call, event.outcome
        details = {
            "call_id": call.id,
            "batch": self.progress.batch,
            "extra": call.extra,
            "evidence": list(map(as_stored, outcome.evidence)),
            "quick": self.is_quick,
        }
        with self._writing():
            entry = self._add(
                "tool", to_json(outcome.envelope), details, tool_name=call.name, tool_input=call.arguments
            )
        self.progress.cards.append(entry.id)
        return [entry]

    def _ended(self, ending: Ending) -> list[Entry]:
        with self._writing(**leases.RELEASED):
            self._count(ending)
            if isinstance(ending, Paused):
                self._pause(ending)
                return []
            replaces = self._remove_replaced(isinstance(ending, Finished) and not ending.stopped)
            if isinstance(ending, Failed):
                return self._failure(ending, replaces)
            return self._reply(ending, replaces)

    def _remove_replaced(self, has_succeeded: bool) -> bool:
        if self.progress.is_retry and has_succeeded:
            self._describe_question({})
        if replaced := self.progress.old_errors + (self.progress.old_answer if has_succeeded else []):
            remove_messages(self.conversation_id, replaced)
        return bool(replaced)

    def _describe_question(self, details: dict[str, Any]) -> None:
        question = update(StoredMessage).where(StoredMessage.id == self.progress.question_id)
        changed_rows(question.values(details=details))

    def _reply(self, ending: Finished, replaces: bool) -> list[Entry]:
        if self.is_quick:
            return []
        totals = ending.totals
        details = {
            "stopped": ending.stopped,
            "replaces": replaces,
            "notices": self.notices,
            "provider": totals.provider,
            "model": totals.model,
            "input_tokens": totals.usage.input_tokens,
            "output_tokens": totals.usage.output_tokens,
            "iterations": totals.iterations,
            "figures": self._figures(ending.figures),
        }
        return [self._add("assistant", ending.text, details)]

    def _figures(self, figures: Sequence[events.Figure]) -> list[dict[str, Any]]:
        cards: dict[int | None, int] = dict(enumerate(reversed(self.progress.cards)))
        return [
            {"text": each.text, "start": each.start, "end": each.end, "card": cards.get(each.results_ago)}
            | {key: value for key in ("cell", "working", "number_only") if (value := getattr(each, key))}
            for each in figures
        ]

    def _failure(self, ending: Failed, replaces: bool) -> list[Entry]:
        # A question that was answered before stays in the history with its answer.
        if ending.code == "guard" and not self.progress.old_answer:
            self._describe_question({"blocked": True})
        said = {"stopped": True, "figures": self._figures(ending.figures)}
        partial = [self._add("assistant", self.text, said)] if self.text.strip() else []
        details = {"code": ending.code, "replaces": replaces, "offered": self.offered}
        return [*partial, self._add("error", ending.message, details)]

    def _pause(self, ending: Paused) -> None:
        progress = asdict(self.progress) | {"counted": {"charges": len(ending.totals.charges)}}
        run = {"request": asdict(ending.request), "state": ending.state, "progress": progress}
        add_approval(self.conversation_id, run | {"asked": self.scope.caller.id})

    def _count(self, ending: Ending) -> None:
        if self.is_quick:
            return
        totals, caller, site = ending.totals, self.scope.caller, self.scope.site
        has_failed = isinstance(ending, Failed)
        add_usage(
            caller,
            site,
            totals.provider,
            totals.model,
            day=None,
            messages=int(isinstance(ending, Finished)),
            turns=int(not isinstance(ending, Paused)),
            errors=int(has_failed),
            duration_ms=0 if has_failed else round((time.perf_counter() - self.started) * 1000),
        )
        add_charges(caller, site, totals.charges[self.progress.counted.get("charges", 0) :])

    def _add(self, role: str, content: str, details: dict[str, Any], **call: Any) -> Entry:
        return add_entry(self.scope, self.conversation_id, role, content, details, **call)

    @contextmanager
    def _writing(self, **changes: Any) -> Iterator[None]:
        try:
            if not leases.write_as(self.turn_id, **changes):
                raise StoreError("The conversation was deleted or closed while this reply was being written.")
            yield
            db.session.commit()
        except BaseException:
            db.session.rollback()
            raise


def add_entry(
    scope: Scope, conversation_id: str, role: str, content: str, details: dict[str, Any], **call: Any
) -> Entry:
    """The caller holds the lease, and commits."""
    details = {key: value for key, value in details.items() if value}
    row = {"role": role, "content": content, "created_at": utc_now(), "details": details, **call}
    if not scope.stores_messages:
        return Entry(-time.time_ns(), **row)
    result = db.session.connection().execute(
        insert(StoredMessage), row | {"conversation_id": conversation_id}
    )
    assert result.inserted_primary_key
    if role in SEARCHED_ROLES:
        index_text(db.session.connection(), conversation_id, content)
    return Entry(result.inserted_primary_key[0], **row)
