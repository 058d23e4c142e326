"""A conversation's entries, and the history that a model is sent from them.

An entry's `details` are JSON, and every key may be absent:

    user       blocked: a guard refused it, so no model ever gets it
    tool       call_id, batch (shared by calls made together), extra (the provider's own data),
               evidence, quick (it ran with no model)
    assistant  interim (said before calling tools), stopped, notices, provider, model, input_tokens,
               output_tokens, iterations, figures: [{text, start, end, card, cell, working, number_only}],
               where `card` is the id of the tool entry that holds the figure, or None, and `cell` is a
               JSON pointer into its data
    error      code
    any        replaces: it ended a retry, and earlier entries were removed in its favour
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from phpclaw_admin.agent.messages import envelope_of
from phpclaw_admin.providers.types import Message, ToolCall
from phpclaw_admin.store.conversations import messages_of
from phpclaw_admin.store.models import Conversation, StoredMessage
from phpclaw_admin.tools.results import Evidence, Outcome


@dataclass(frozen=True)
class Entry:
    #: Negative for an entry that is not stored, because Store Messages is off.
    id: int
    #: user, assistant, tool or error.
    role: str
    #: For a tool, its result as JSON.
    content: str
    created_at: datetime
    tool_name: str | None = None
    tool_input: dict[str, Any] | None = None
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, row: StoredMessage) -> "Entry":
        return cls(row.id, row.role, row.content, row.created_at, row.tool_name, row.tool_input, row.details)

    @property
    def call_id(self) -> str:
        return str(self.details.get("call_id") or f"call_{self.id}")

    @property
    def outcome(self) -> Outcome:
        evidence = [Evidence.from_json(item) for item in self.details.get("evidence", ())]
        return Outcome(envelope_of(Message("tool", self.content)), evidence)

    @property
    def unverified_figures(self) -> list[str]:
        return [figure["text"] for figure in self.details.get("figures", ()) if figure["card"] is None]


def entries_of(conversation: Conversation, after: int = 0) -> list[Entry]:
    return list(map(Entry.of, messages_of(conversation, after)))


@dataclass
class History:
    messages: list[Message] = field(default_factory=list)
    #: For each message, the id of the last entry that it draws on.
    entry_ids: list[int] = field(default_factory=list)
    #: The ids of the tool entries.
    cards: list[int] = field(default_factory=list)

    def add(self, message: Message, entry_id: int) -> None:
        self.messages.append(message)
        self.entry_ids.append(entry_id)


def history_from(conversation: Conversation, entries: Sequence[Entry]) -> History:
    """`entries` are those after the summary. Calls are rebuilt from their results, so none can lack one."""
    history = History()
    if conversation.summary:
        history.add(Message("assistant", conversation.summary), conversation.summary_through)
    caller_at, batch = 0, None
    for entry in entries:
        if entry.role != "tool":
            batch = None
            if entry.role != "error" and not entry.details.get("blocked"):
                history.add(Message("user" if entry.role == "user" else "assistant", entry.content), entry.id)
            continue
        if batch is None or entry.details.get("batch") != batch:
            caller_at, batch = len(history.messages), entry.details.get("batch")
            history.add(Message("assistant", ""), entry.id)
        call = ToolCall(
            entry.call_id, entry.tool_name or "", entry.tool_input or {}, extra=entry.details.get("extra", {})
        )
        asking = history.messages[caller_at]
        history.messages[caller_at] = replace(asking, tool_calls=(*asking.tool_calls, call))
        history.add(
            Message(
                "tool",
                entry.content,
                tool_call_id=call.id,
                tool_name=call.name,
                evidence=tuple(entry.details.get("evidence", ())),
            ),
            entry.id,
        )
        history.cards.append(entry.id)
    return history
