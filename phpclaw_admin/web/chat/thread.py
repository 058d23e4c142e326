"""A conversation as the page shows it: some of its entries, and what may follow the last one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from flask import url_for
from flask_babel import gettext
from markupsafe import Markup

from phpclaw_admin.auth.access import may_continue
from phpclaw_admin.caller import APPROVE_CHANGES, Caller
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.chat.approvals import Pending, pending_approval
from phpclaw_admin.chat.entries import Entry, entries_of
from phpclaw_admin.errors import RefusedError
from phpclaw_admin.reports.card import Card
from phpclaw_admin.store.conversations import latest_messages
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import Conversation, StoredMessage
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.web.chat.composer import Question, quick_answers
from phpclaw_admin.web.chat.markdown import Mark, render_markdown

ENTRIES_AT_A_TIME = 20


@dataclass(frozen=True)
class Messages:
    conversation_id: str
    entries: Sequence[Entry]
    #: The reader may continue the conversation, and so its downloads are theirs.
    is_own: bool = True
    has_earlier: bool = False
    #: It takes the place of all that the page shows.
    is_redrawn: bool = False

    @classmethod
    def latest(cls, caller: Caller, conversation: Conversation, before: int | None = None) -> "Messages":
        entries = list(map(Entry.of, latest_messages(conversation, ENTRIES_AT_A_TIME + 1, before)))
        has_earlier = len(entries) > ENTRIES_AT_A_TIME
        return cls(conversation.id, entries[has_earlier:], may_continue(caller, conversation), has_earlier)

    @classmethod
    def anew(cls, caller: Caller, conversation: Conversation, through: int) -> "Messages":
        return replace(cls.latest(caller, conversation, through + 1), is_redrawn=True)

    @classmethod
    def since(cls, caller: Caller, conversation: Conversation, after: int) -> "Messages":
        """What brings a page up to date whose last entry is `after`."""
        entries = entries_of(conversation, after)
        if len(entries) > ENTRIES_AT_A_TIME or any(entry.details.get("replaces") for entry in entries):
            return cls.anew(caller, conversation, entries[-1].id)
        return cls(conversation.id, entries, may_continue(caller, conversation))

    @property
    def last(self) -> Entry | None:
        return self.entries[-1] if self.entries else None

    def card(self, entry: Entry, cited: str = "") -> Card:
        return Card(
            f"card-{entry.id}", entry.tool_name or "", entry.tool_input or {}, entry.outcome, cited=cited
        )

    def reply(self, entry: Entry) -> Markup:
        figures = entry.details.get("figures", ())
        cards = {
            number: self._card_numbered(number)
            for number in {each["card"] for each in figures if each.get("cell")}
        }
        return render_markdown(entry.content, [self._mark(each, cards.get(each["card"])) for each in figures])

    def plain(self, entry: Entry) -> str:
        """For the clipboard: Markdown keeps tables, list numbers and links where only text is taken."""
        if not (figures := entry.unverified_figures):
            return entry.content
        caveat = gettext("Not found in site data: %(figures)s", figures="; ".join(figures))
        return f"{entry.content}\n\n{caveat}"

    def _card_numbered(self, number: int) -> Card | None:
        """It may be further back than the page reaches."""
        if entry := next((entry for entry in self.entries if entry.id == number), None):
            return self.card(entry)
        row = db.session.get(StoredMessage, number) if number and number > 0 else None
        return self.card(Entry.of(row)) if row and row.conversation_id == self.conversation_id else None

    def _mark(self, figure: JsonObject, card: Card | None) -> Mark:
        """A card has a page of its own too, for when it is not on this one."""
        if (number := figure["card"]) is None:
            return Mark(figure["start"], figure["end"], None)
        cell, working = figure.get("cell") or None, figure.get("working")
        address = url_for(
            "chat.card",
            conversation_id=self.conversation_id,
            entry_id=number,
            cell=cell,
            _anchor=f"card-{number}",
        )
        meaning, style = card.meaning_of(cell) if card and cell else "", ""
        if working:
            meaning, style = gettext("Worked out: %(working)s", working=working), "worked-out"
        if figure.get("number_only"):
            unchecked = gettext("Only the number was checked, not what the sentence says of it.")
            meaning, style = f"{meaning}. {unchecked}".removeprefix(". "), "number-only"
        return Mark(figure["start"], figure["end"], address, meaning, style)


@dataclass(frozen=True)
class IdleConversation:
    """A conversation in which nothing is running."""

    caller: Caller
    conversation: Conversation
    last: Entry | None
    #: With Store Messages off, only the page still has the question.
    unsaved_question: str = ""

    @cached_property
    def pending(self) -> Pending | None:
        return pending_approval(self.conversation)

    @property
    def may_decide(self) -> bool:
        return (
            self.pending is not None
            and self.pending.asked == self.caller.id
            and self.caller.can(APPROVE_CHANGES)
        )

    @property
    def may_retry(self) -> bool:
        if self.last is None or self.last.details.get("quick") or self.pending:
            return False
        return may_continue(self.caller, self.conversation) and (
            self.last.id > 0 or bool(self.unsaved_question)
        )

    @property
    def follow_ups(self) -> list[Question]:
        """After a quick answer, its tool's other questions. With no model, the nearest ones."""
        last = self.last
        if last is None or not (last.details.get("quick") or last.details.get("offered")):
            return []
        if not may_continue(self.caller, self.conversation):
            return []
        try:
            toolbox = open_scope(self.caller, "web", self.conversation.site).toolbox()
        except RefusedError:
            return []
        tools = [
            tool
            for tool in toolbox.tools
            if not all(site.refusal(tool, self.caller) for site in toolbox.sites)
        ]
        questions = quick_answers(tools, self.caller, [granted.site for granted in toolbox.sites])
        if offered := last.details.get("offered"):
            return [each for key in offered for each in questions if [each.tool, each.example] == key]
        return [
            each for each in questions if each.tool == last.tool_name and each.arguments != last.tool_input
        ]

    @property
    def is_unfinished(self) -> bool:
        """A run that paused was never taken up again."""
        return self.last is not None and (
            self.last.role in ("user", "tool") or "interim" in self.last.details
        )

    @property
    def went_well(self) -> bool:
        if self.last is None or self.is_unfinished:
            return False
        return self.last.role == "assistant" and not self.last.details.get("stopped")
