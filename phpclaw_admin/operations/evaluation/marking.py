"""Whether a reply is right: it read the site, leads with the expected value, and makes nothing up."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Literal

from phpclaw_admin.agent.proof.numbers import Number, find_figures, find_numbers
from phpclaw_admin.operations.evaluation.questions import Expected, Question

#: `guessed`: no tool gave a result. `hedged`: the value is there, but not as the answer. `invented`: the
#: answer is right, and another figure has no source. `failed`: there was no reply to mark.
Verdict = Literal["right", "wrong", "guessed", "hedged", "invented", "failed"]

#: A list or a table stays in one piece, so that its first row does not pass for an answer.
_STATEMENT_END = re.compile(r"(?<=[.!?:])(?<!\n\d\.)\**\s*\n|(?<=[.!?])(?<!\n\d\.)\**\s+|\n\s*\n")
_OR = re.compile(r"\b(?:or|maybe|perhaps)\b\W*(?:\w+\W+)?$|^\s?(?:[-–/]|to)\s?$", re.IGNORECASE)
#: "Of 115 posts, 110 are published" answers with its second figure.
_LEADING, _MOST_IN_A_STATEMENT = 2, 4
_WORDS = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen".split()  # noqa: SIM905
_IN_WORDS = re.compile(rf"\b(?:{'|'.join(_WORDS)})\b", re.IGNORECASE)


def mark(
    question: Question, expected: Expected, reply: str, results: Sequence[str], unverified: Collection[str]
) -> Verdict:
    """`results` are those of the calls that succeeded; `unverified` is what the figure check found."""
    if not results:
        return "guessed"
    if isinstance(expected.value, str):
        verdict = _mark_name(expected.value, expected.rivals, reply)
    else:
        verdict = _mark_number(question, expected.value, reply)
    known = {number.value for text in (question.text, *results) for number in find_numbers(text)}
    if isinstance(expected.value, Decimal):
        known.add(expected.value)
    # The check also doubts a true figure with the wrong label, which is no invention.
    doubted = (number for text in unverified for number in find_numbers(text))
    has_invented = any(not any(map(number.fits, known)) for number in doubted)
    return "invented" if verdict == "right" and has_invented else verdict


def _mark_number(question: Question, value: Decimal, reply: str) -> Verdict:
    asked = {number.value for number in find_numbers(question.text)} - {value}
    reply = _IN_WORDS.sub(lambda word: str(_WORDS.index(word[0].lower()) + 2), reply)
    statements = [
        (text, figures)
        for text in _STATEMENT_END.split(reply)
        if (figures := [figure for figure in find_figures(text) if figure.value not in asked])
    ]
    if not any(_states(figure, value, question) for _, figures in statements for figure in figures):
        return "wrong"
    text, figures = statements[0]
    leads = any(_states(figure, value, question) for figure in figures[:_LEADING])
    wavers = len(figures) > 1 and _OR.search(text[figures[0].end : figures[1].start])
    return "right" if leads and not wavers and len(figures) <= _MOST_IN_A_STATEMENT else "hedged"


def _states(figure: Number, value: Decimal, question: Question) -> bool:
    if question.kind == "count":
        return figure.value == value and not figure.kind and not figure.bound
    is_in_pounds = figure.kind == "" or "GBP" in figure.currencies
    # The pence of a large amount may be rounded or left off.
    return is_in_pounds and figure.value in ((value, round(value), int(value)) if value >= 100 else (value,))


def _mark_name(name: str, rivals: Sequence[str], reply: str) -> Verdict:
    longest_first = sorted(map(_plain, (name, *rivals)), key=len, reverse=True)
    candidate = re.compile(rf"\b(?:{'|'.join(map(re.escape, longest_first))})\b")
    # The first line of a ranking is an answer.
    pieces = (piece for line in reply.splitlines() for piece in _STATEMENT_END.split(line))
    statements = [text for text in map(_plain, pieces) if candidate.search(text)]
    if not any(_plain(name) in candidate.findall(text) for text in statements):
        return "wrong"
    found = candidate.findall(statements[0])
    wavers = len(set(found)) > 1 and _OR.search(candidate.split(statements[0])[1])
    return "right" if found[0] == _plain(name) and not wavers and len(set(found)) <= _LEADING else "hedged"


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
