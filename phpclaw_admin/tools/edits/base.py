"""What the edit tools share: the preview, the batch, and the report of each item."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ulid import ULID

from phpclaw_admin.plurals import counted
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.secrets.places import Places
from phpclaw_admin.tools import results as t
from phpclaw_admin.tools.base import Proposal, Tool, ToolContext
from phpclaw_admin.tools.cleaning import map_strings
from phpclaw_admin.tools.edits.items import Change, Item, ItemKind, LeftOut
from phpclaw_admin.tools.edits.journal import Attempt
from phpclaw_admin.tools.edits.showing import as_text, card_item, rows_of
from phpclaw_admin.tools.params import Arguments, Integer, Param
from phpclaw_admin.tools.policy import EDIT_GROUP, NEEDED_TO_EDIT
from phpclaw_admin.tools.results import N_, JsonObject, Result, ToolError

MAX_ITEMS = 50
OUTCOMES = {
    "saved": N_("saved"),
    "altered": N_("saved differently"),
    "failed": N_("not saved"),
    "unknown": N_("unknown"),
    "skipped": N_("left alone"),
}
_REPORTED_CHARACTERS = 300
_STILL_UNKNOWN = N_("An earlier edit of this kind of item is still unknown, and may yet be saved.")
Planned = Change | LeftOut


@dataclass(frozen=True, kw_only=True)
class Ids(Param):
    """Up to `MAX_ITEMS` ids, also written as one number or as text. They are parsed to strings."""

    def schema(self) -> JsonObject:
        return {"type": "array", "items": {"type": "integer"}, "maxItems": MAX_ITEMS}

    def parse(self, value: Any) -> list[str] | None:
        if not isinstance(value, list):
            value = str(value).strip("[] ").replace('"', "").replace(",", " ").split()
        if len(value) > MAX_ITEMS:
            raise self.refuse(f"at most {MAX_ITEMS} ids; make one call for each {MAX_ITEMS}")
        one = Integer(f"Each of {self.name}", minimum=1)
        return list(dict.fromkeys(str(one.parse(each)) for each in value)) or None


class EditTool(Tool):
    """A subclass names its `kinds` and writes `plan`, which must only read."""

    target = "site"
    effect = "change"
    needs = ("db", "api")
    groups: Sequence[str] = (EDIT_GROUP,)
    requires: Sequence[str] = NEEDED_TO_EDIT
    title = N_("Edits")
    rows_key = "items"
    fields = {
        "items": t.table(
            {
                "item": t.TEXT(N_("Item")),
                "id": t.HIDDEN,
                "outcome": t.STATE(N_("Outcome")),
                "before": t.TEXT(N_("Before")),
                "now": t.TEXT(N_("Now")),
                "note": t.TEXT(N_("Note")),
            },
            by="item",
        ),
        "counts": t.HIDDEN,
    }
    kinds: Sequence[ItemKind]
    #: The `table.column` places that its cards show. It refuses to work where one is hidden.
    shows: Sequence[str] = ()

    @abstractmethod
    def plan(self, arguments: Arguments, context: ToolContext) -> Iterable[Planned]:
        """Each item's change, from `each_item` or an `ItemKind`'s `change` and `creation`."""

    def kind_named(self, name: str) -> ItemKind:
        return next(kind for kind in self.kinds if kind.name == name)

    def propose(self, arguments: Arguments, context: ToolContext) -> Proposal:
        self._refuse_hidden(context)
        planned = list(self.plan(arguments, context))
        changes = [each for each in planned if isinstance(each, Change)]
        left_out = [[each.label, each.reason] for each in planned if isinstance(each, LeftOut)]
        if not changes:
            why = " ".join(f"{label}: {reason}" for label, reason in left_out)
            raise ToolError("NOTHING_TO_CHANGE", f"Nothing was changed. {why or 'Give a field to change.'}")
        if len(changes) > MAX_ITEMS:
            raise ToolError("INVALID_ARGUMENT", f"One card holds {MAX_ITEMS} changes. Ask for fewer at once.")
        in_doubt = context.journal.in_doubt() if context.journal else set()
        for change in changes:
            if (change.kind, change.id) in in_doubt:
                change.notes.cautions.append(_STILL_UNKNOWN)
        items = [card_item(self.kind_named(change.kind), change, changes) for change in changes]
        detail = "\n".join([as_text(items), *(f"Left out: {label}. {reason}" for label, reason in left_out)])
        summary = f"{self._heading(len(items))} on {context.site.spec.api_url}"
        return Proposal(summary, detail, items=items, left_out=left_out)

    def _heading(self, count: int) -> str:
        return f"Make {counted(count, 'change')}"

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        if not (context.approved and context.proposal and context.journal):
            raise ToolError("DENIED", "Only a person's yes can edit a site, so nothing was changed.")
        context.db.close()
        context.site.api().verify()
        edit_id = str(ULID())
        rows = list(self._write_each(context.proposal, edit_id, context))
        rows += [_skipped(label, "", reason) for label, reason in context.proposal.left_out]
        outcomes = [row["outcome"] for row in rows]
        counts = {outcome: outcomes.count(outcome) for outcome in OUTCOMES if outcome in outcomes}
        result = Result({"items": rows, "counts": counts}, {"mode": "edit", "edit_id": edit_id})
        if problem := next((state for state in ("unknown", "failed") if state in counts), None):
            result.meta["problem"] = f"EDIT_{problem.upper()}"
        elif set(counts) == {"skipped"}:
            result.meta["problem"] = "NOTHING_TO_CHANGE"
        if "unknown" in counts:
            result.warn(
                "EDIT_UNKNOWN",
                "It is unknown whether the site saved some of this. Do not send it again: the site's list "
                "of edits can check.",
            )
        if "altered" in counts:
            result.warn("EDIT_ALTERED", "The site saved something other than what was sent. Say so.")
        return result

    def _write_each(self, proposal: Proposal, edit_id: str, context: ToolContext) -> Iterator[JsonObject]:
        # The HTTP client is slow to load, and listing the tools does not need it.
        from phpclaw_admin.tools.edits.writing import write_once

        stopped = ""
        for item in proposal.items:
            change = Change.from_json(item["change"])
            if stopped or item["key"] in context.unticked:
                is_unticked = item["key"] in context.unticked
                yield _skipped(change.label, change.id, "It was unticked." if is_unticked else stopped)
                continue
            kind, failure = self.kind_named(change.kind), None
            try:
                attempt, failure = write_once(kind, change, edit_id, self.name, context)
                yield _reported(kind, attempt, context)
            except ToolError as refusal:
                yield _skipped(change.label, change.id, str(refusal))
            except SiteError as error:
                failure = error
                yield _skipped(change.label, change.id, str(error)) | {"outcome": "failed"}
            # A refusal is about one item. Anything else would befall the rest too.
            if failure and failure.code != "SITE_REFUSED":
                stopped = "It was not tried, after the failure before it."

    def _refuse_hidden(self, context: ToolContext) -> None:
        places = Places(context.site.spec)
        for place in self.shows:
            table, _, column = place.partition(".")
            if places.hides_table(table) or places.adds_column(table, column):
                raise ToolError("FORBIDDEN", f"An administrator has hidden {place}, which a preview shows.")


def each_item(
    kind: ItemKind,
    ids: Sequence[str],
    noun: str,
    plan: Callable[[Item], Iterable[Planned]],
    context: ToolContext,
) -> Iterator[Planned]:
    """Plan for each of these items. One that is missing or refused is left out, with the reason."""
    found = kind.read_many(ids, context) if len(ids) > 1 else {}
    for item_id in ids:
        try:
            item = found.get(item_id) or kind.read(item_id, context)
            yield from list(plan(item)) if item else [LeftOut(f"{noun} {item_id}", "The site has none.")]
        except (ToolError, SiteError) as error:
            if isinstance(error, SiteError) and error.code != "SITE_REFUSED":
                raise
            yield LeftOut(f"{noun} {item_id}", str(error))


def _skipped(label: str, item_id: str, reason: str) -> JsonObject:
    return {"item": label, "id": item_id, "outcome": "skipped", "before": "", "now": "", "note": reason}


def _reported(kind: ItemKind, attempt: Attempt, context: ToolContext) -> JsonObject:
    change = attempt.change
    # Scrubbed while they are whole, for half a secret would not be recognised.
    rows = rows_of(kind, *map_strings([change.before, attempt.saved or change.after], context.site.scrub))
    before, now = ("; ".join(f"{row[0]}: {_cut(row[side]) or 'empty'}" for row in rows) for side in (1, 2))
    return {
        "item": change.label,
        "id": attempt.item_id,
        "outcome": attempt.state,
        "before": before if change.before else "",
        "now": now if attempt.saved else "",
        "note": "It was read back after an error."
        if attempt.state == "saved" and attempt.message
        else attempt.message,
    }


def _cut(text: str) -> str:
    return text if len(text) <= _REPORTED_CHARACTERS else f"{text[:_REPORTED_CHARACTERS].rpartition(' ')[0]}…"
