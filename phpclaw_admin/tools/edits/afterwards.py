"""Undo a recorded edit, or find out what became of one. People ask for these, so no model is offered them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from phpclaw_admin.plurals import counted
from phpclaw_admin.tools.base import Tool, ToolContext
from phpclaw_admin.tools.edits.base import EditTool, Planned, each_item
from phpclaw_admin.tools.edits.items import Change, Item, ItemKind, LeftOut
from phpclaw_admin.tools.edits.journal import Attempt
from phpclaw_admin.tools.edits.writing import read_back
from phpclaw_admin.tools.params import Arguments, Text
from phpclaw_admin.tools.results import Result, ToolError

#: Hosts end a PHP request well before this.
SURELY_OVER = timedelta(minutes=10)


@dataclass(frozen=True)
class Recorded:
    number: int
    at: datetime
    attempt: Attempt
    #: The state of the undo that was made of it, if any.
    undo: str | None = None

    @property
    def is_in_force(self) -> bool:
        return self.attempt.state in ("saved", "altered") and self.undo is None


class Undo(EditTool):
    """It has the name of the tool that made the edit, so the same rights and deny lists apply."""

    description = "Undo an edit."
    params = (Text("undo"),)

    def __init__(self, maker: EditTool, edits: Sequence[Recorded]) -> None:
        self.name, self.kinds, self.shows = maker.name, maker.kinds, maker.shows
        self.groups, self.requires, self.feature = maker.groups, maker.requires, maker.feature
        self._edits = edits

    def plan(self, arguments: Arguments, context: ToolContext) -> Iterator[Planned]:
        for edit in self._edits:
            change = edit.attempt.change
            if edit.is_in_force:
                yield from self._undo(self.kind_named(change.kind), edit, context)
            elif "unknown" in (edit.attempt.state, edit.undo):
                yield LeftOut(change.label, "What the site saved is unknown, so check that first.")
            else:
                yield LeftOut(
                    change.label, "It has already been undone." if edit.undo else "It was not saved."
                )

    def _undo(self, kind: ItemKind, edit: Recorded, context: ToolContext) -> Iterator[Planned]:
        change = edit.attempt.change
        if (earlier := kind.reversal(change)) is None:
            return iter([LeftOut(change.label, " ".join(["It cannot be undone.", *change.notes.lasting]))])

        def plan(item: Item) -> Iterator[Planned]:
            if kind.version(item, change.after) != edit.attempt.version:
                raise ToolError("CHANGED", "Someone has edited it since, so it is left as it is.")
            planned = kind.change(item, earlier, context)
            if isinstance(planned, Change):
                stands = [kind.once_done.get(note, note) for note in change.notes.lasting]
                notes = replace(planned.notes, stands=stands)
                planned = replace(planned, notes=notes, undoes=edit.number)
            yield planned

        found = each_item(kind, [edit.attempt.item_id], "", plan, context)
        return (replace(each, label=change.label) if isinstance(each, LeftOut) else each for each in found)

    def _heading(self, count: int) -> str:
        return f"Undo {counted(count, 'change')}"


class Check(Tool):
    name = "check_edit"
    description = "Read back the items of an edit whose outcome is unknown."
    params = (Text("edit"),)
    target = "site"
    needs = ("db", "api")

    def __init__(self, maker: EditTool, edits: Sequence[Recorded]) -> None:
        self.groups, self.requires = maker.groups, maker.requires
        self._maker, self._edits = maker, edits

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        assert context.journal
        states = []
        for edit in self._edits:
            if (attempt := edit.attempt).state == "unknown":
                kind, is_over = (
                    self._maker.kind_named(attempt.change.kind),
                    context.now - edit.at > SURELY_OVER,
                )
                found = read_back(kind, attempt, context, is_over=is_over)
                if found.state == "altered" and attempt.change.id and is_over:
                    found = replace(attempt, message="It now has other values, which may be someone else's.")
                context.journal.finish(edit.number, found)
                states.append(found.state)
        return Result({"states": states})
