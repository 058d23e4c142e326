"""The numbers that one tool result vouches for."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any

from phpclaw_admin.agent.messages import envelope_of
from phpclaw_admin.agent.proof.numbers import Number, Reading, find_numbers
from phpclaw_admin.providers.types import Message

_PLAIN_NUMBER = re.compile(r"-?\d{1,24}(?:\.\d{1,24})?")
_DATE_OR_LINK = re.compile(r"\d{4}-\d\d-\d\d(?:[ T][\d:.+Z-]+)?|\d\d:\d\d(?::\d\d)?|https?://\S+")
_DIGIT = re.compile(r"\d")
_RATE_KEY = re.compile(r"percent|pct|rate|ratio|share|change|amount|discount")
_ID_KEY = re.compile(r"(?:^|_)ids?$|^parent$", re.IGNORECASE)
#: They describe the request, not the site.
_PAGING_KEYS = ("limit", "offset", "next_offset", "current_page", "next_page", "limit_applied")


class Facts:
    """A result is only read once a figure is looked for in it."""

    def __init__(self, result: Message) -> None:
        self._result = result

    def hold(self, number: Number) -> bool:
        """Signs are ignored: "down 12%" and "refunds of 20" quote negative values."""
        values = self._values["rate" if number.is_percentage else "amount"]
        return any(
            _has_near(values, reading) or (not number.is_percentage and reading.value in self._exact)
            for reading in number.readings
        )

    def have_year(self, text: str) -> bool:
        return len(text) == len("2026") and f'"{text}-' in self._result.content

    @cached_property
    def _exact(self) -> set[Decimal]:
        return set(self._values["exact"])

    @cached_property
    def _values(self) -> dict[str, list[Decimal]]:
        values: dict[str, list[Decimal]] = {"amount": [], "rate": [], "exact": []}
        for kind, value in _facts_in(envelope_of(self._result), ""):
            values[kind].append(abs(value))
        return {kind: sorted(found) for kind, found in values.items()}


def _has_near(ordered: list[Decimal], reading: Reading) -> bool:
    index = bisect_left(ordered, reading.low)
    return index < len(ordered) and ordered[index] <= reading.high


def _facts_in(value: Any, path: str) -> Iterator[tuple[str, Decimal]]:
    if isinstance(value, dict):
        for key, item in value.items():
            if not (path.endswith("_meta") and key in _PAGING_KEYS):
                yield from _facts_in(item, f"{path}_{key}")
    elif isinstance(value, list):
        if path.startswith(("_data", "_meta_failed_sites")):
            yield from (("exact", Decimal(count)) for count in _counts_of(value))
        for item in value:
            yield from _facts_in(item, path)
    elif isinstance(value, bool) or value is None:
        return
    elif not isinstance(value, str) or _PLAIN_NUMBER.fullmatch(value):
        yield from _facts_of_number(Decimal(str(value)), path)
    elif _DIGIT.search(value):
        for number in find_numbers(_DATE_OR_LINK.sub(" ", value)):
            kind = "rate" if number.is_percentage else "amount"
            yield from ((kind, reading.value) for reading in number.readings)


def _facts_of_number(number: Decimal, path: str) -> Iterator[tuple[str, Decimal]]:
    yield "exact" if _ID_KEY.search(path) else "amount", number
    if _RATE_KEY.search(path) or path.startswith("_data_rows"):
        yield "rate", number
        if abs(number) <= 1:
            yield "rate", number * 100


def _counts_of(rows: list[Any]) -> set[int]:
    """How many rows there are, and how many share a value, as in "3 of these are drafts"."""
    alike = Counter(
        (key, cell)
        for row in rows
        if isinstance(row, dict)
        for key, cell in row.items()
        if isinstance(cell, str | bool)
    )
    return {len(rows), *alike.values()}
