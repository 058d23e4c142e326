"""A pinned question as an alert: it has rows, or one of its figures passes a threshold."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from phpclaw_admin.caller import EVERY, Caller
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.plurals import counted
from phpclaw_admin.reports.card import Card, build_card
from phpclaw_admin.reports.cells import Source, as_number
from phpclaw_admin.reports.digest import app_with_words
from phpclaw_admin.reports.layout import Layout
from phpclaw_admin.reports.words import find_tool
from phpclaw_admin.sites.errors import SiteUnavailableError
from phpclaw_admin.store.database import db
from phpclaw_admin.store.report_models import Pin
from phpclaw_admin.tools.results import JsonObject
from phpclaw_admin.watch.conditions import QUESTION, Condition, Observation
from phpclaw_admin.watch.pins import run_pin

#: In place of a figure's pointer: how many rows the answer has.
ROWS = "rows"
ABOVE, BELOW = "above", "below"
_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,6})?")
_GROUPED = re.compile(r"-?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})")
_UNCLEAR = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Rule:
    pin: int
    #: `ROWS`, or a JSON pointer into the answer's `data`.
    figure: str = ROWS
    direction: str = ABOVE
    threshold: str = "0"


@dataclass(frozen=True)
class Figure:
    label: str
    number: Decimal
    text: str


def checked_threshold(typed: str) -> str:
    text = re.sub(r"[\s_'%]", "", typed).replace("−", "-").removeprefix("+")
    if _UNCLEAR.fullmatch(text):
        whole = re.sub("[.,]", "", text)
        raise InvalidError(
            f"{text} can be read in two ways. Write {whole}, or {text.replace(',', '.')}0.", "threshold"
        )
    text = text.replace(",", "" if _GROUPED.fullmatch(text) else ".")
    if not _NUMBER.fullmatch(text):
        raise InvalidError("The threshold must be a number, such as 1500 or 12.5.", "threshold")
    return text


def ask(pin_id: int, owner: Caller, site: str) -> tuple[str, Card] | None:
    """The pin's title and its answer. None if it is gone, or not the owner's, or not about that site."""
    if (pin := db.session.get(Pin, pin_id)) is None:
        return None
    app_with_words()
    title, tool, arguments = pin.title, pin.tool, pin.arguments
    outcome = run_pin(pin_id, owner, site)
    return (title, build_card(tool, arguments, outcome)) if outcome else None


def figures_of(card: Card) -> dict[str, Figure]:
    """What a threshold can be set for, by pointer."""
    found: dict[str, Figure] = {}
    for shape in card.shapes.values():
        layout = Layout(card.outcome.envelope, shape, None)
        places = list(_figures(layout.data, layout.root, ""))
        for key in layout.tables()[:1]:
            rows, field = layout.rows(key), layout.source_of(key).field
            count = len(rows) if field.total is None else field.total
            at_least = "at least " if field.total is None and field.more else ""
            found[ROWS] = Figure("Rows", Decimal(count), f"{at_least}{counted(count, 'row')}")
            # As in the answer to SELECT COUNT(*).
            if count == len(rows) == 1 and isinstance(layout.data[key], list) and not field.by:
                places += _figures(rows[0].values, rows[0].source, f"/{key}/0")
        found |= {pointer: Figure(card.meaning_of(pointer), number, text) for pointer, number, text in places}
    return found


def _figures(record: JsonObject, source: Source, above: str) -> Iterator[tuple[str, Decimal, str]]:
    for key, value in record.items():
        field, pointer = source.field.part(key), f"{above}/{key.replace('~', '~0').replace('/', '~1')}"
        if field.hidden or field.before_of or field.type == "table":
            continue
        if isinstance(value, dict):
            yield from _figures(value, source.within(key, record), pointer)
        elif source.is_figure(key, value) and (number := as_number(value)) is not None:
            yield pointer, number, source.cell(key, record).text


def _needs(card: Card, owner: Caller) -> list[str]:
    """An answer may depend on any of the rights that it was read with."""
    tool = find_tool(card.tool)
    groups = [each for each in (tool.groups if tool else ()) if {each, EVERY} & owner.tool_groups]
    return [card.tool, groups[0], *sorted(owner.capabilities)] if groups else []


def observe_question(seen: Observation, rule: Rule, owner: Caller, site: str) -> None:
    """A question that cannot be answered is told of too, lest silence pass for good news."""
    title, card = ask(rule.pin, owner, site) or ("", None)
    if card and card.outcome.error_code == SiteUnavailableError.code:
        return
    seen.settled.add("asking")
    if card is None or card.error or (figure := figures_of(card).get(rule.figure)) is None:
        text, ending = "The question cannot be asked. Its pin was removed.", "The question is answered again."
        if card:
            text = f"“{title}” cannot be answered. {card.error or 'Its answer lacks the chosen figure.'}"
        seen.found["unanswered"] = Condition(QUESTION, "asking", text, ending)
        return
    seen.settled.add("question")
    state = f"“{title}” has" if rule.figure == ROWS else f"“{title}”: {figure.label} is"
    threshold = Decimal(rule.threshold)
    limit = "" if rule == Rule(rule.pin) else f"{rule.direction} {threshold:,}"
    if figure.number > threshold if rule.direction == ABOVE else figure.number < threshold:
        text = " ".join((f"{state} {figure.text}{limit and f', which is {limit}'}.", *card.notes))
        seen.found["question"] = Condition(QUESTION, "question", text, needs=_needs(card, owner))
    else:
        seen.endings["question"] = f"{state} {figure.text}{limit and f', which is no longer {limit}'}."
