"""One value of a result as a person reads it. Its declared type alone decides how."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from babel import dates, numbers, units
from flask_babel import gettext
from markupsafe import Markup

from phpclaw_admin.reports.words import label_of, locale, state_of
from phpclaw_admin.tools.results import Field, JsonObject

FIGURES = ("money", "count", "quantity", "percent", "bytes", "number")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]{1,9})?")
_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}(?P<day>-[0-9]{2}(?P<time> [0-9]{2}:[0-9]{2}:[0-9]{2})?)?")
_BREAK = re.compile(r"</(?:p|div|li|h[1-6]|td)>|<[bh]r\b[^<>]*>|<[^<>]*$", re.IGNORECASE)
_WEB_ADDRESS = re.compile(r"https?://[^\s/\\]+\S*", re.IGNORECASE)
_LONGEST_WORD = 40
_LONGEST_PHRASE = 22


@dataclass(frozen=True)
class Cell:
    text: str
    kind: Literal["text", "number", "date", "state", "empty"] = "text"
    #: For a state: success, warning, error or neutral.
    tone: str = "neutral"
    href: str | None = None
    #: A figure in a reply points at it.
    is_cited: bool = False

    @property
    def shape(self) -> str:
        """A short value keeps to one line, and a long one is given room to wrap."""
        if self.kind != "text":
            return self.kind
        if "/" in self.text and " " not in self.text and self.href:
            return "address"
        longest = _LONGEST_PHRASE if " " in self.text else _LONGEST_WORD
        return "word" if len(self.text) <= longest and "\n" not in self.text else "prose"


@dataclass(frozen=True)
class Source:
    """A group or a table of a result, with what its values need from further up."""

    field: Field
    currency: str = ""
    #: A row's address in the site's admin, with `{column}` placeholders.
    admin_link: str | None = None

    def label(self, key: str) -> str:
        return label_of(key, self.field.part(key).label)

    def currency_of(self, record: JsonObject) -> str:
        own = (record.get(key) for key, part in self.field.fields.items() if part.type == "currency")
        return str(next(filter(None, own), self.currency))

    def within(self, key: str, record: JsonObject) -> "Source":
        return Source(self.field.part(key), self.currency_of(record))

    def is_figure(self, key: str, value: object) -> bool:
        kind = self.field.part(key).type
        is_number = kind in FIGURES or (kind == "plain" and not isinstance(value, str))
        return is_number and as_number(value) is not None

    def cell(self, key: str, record: JsonObject) -> Cell:
        field, value = self.field.part(key), record.get(key)
        if value is None or value in ("", [], {}):
            return Cell("—", "empty")
        if isinstance(value, dict):
            return Cell(self.within(key, record).in_words(value))
        if isinstance(value, list):
            separator = "\n" if any(isinstance(item, dict) for item in value) else ", "
            return Cell(separator.join(self.cell(key, record | {key: item}).text for item in value))
        if isinstance(value, bool) or (field.type == "flag" and isinstance(value, int)):
            text = gettext("Yes") if value else gettext("No")
            return Cell(text, "state", "warning") if value and field.good == "down" else Cell(text)
        if self.is_figure(key, value):
            return Cell(self._figure(field, Decimal(str(value)), record) or str(value), "number")
        return text_cell(field, str(value))

    def in_words(self, record: JsonObject) -> str:
        """An object within a cell, such as an order's line."""
        parts = {key: self.cell(key, record).text for key in record if not self.field.part(key).hidden}
        name = " ".join(parts.pop(key) for key in self.field.by if key in parts)
        details = ", ".join(f"{self.label(key).lower()}: {text}" for key, text in parts.items())
        return f"{name} ({details})".removesuffix(" ()") if name else details

    def _figure(self, field: Field, number: Decimal, record: JsonObject) -> str:
        sign = "+" if field.change_of and number > 0 else ""
        key, percent = field.percent_if or ("", "")
        match "percent" if key and percent in str(record.get(key)) else field.type:
            case "money":
                return sign + money(number, self.currency_of(record))
            case "percent":
                return f"{sign}{count(number)}%"
            case "bytes":
                return file_size(number)
            case "count" | "quantity":
                return sign + count(number)
        return ""


def text_cell(field: Field, text: str) -> Cell:
    if field.type == "state":
        word, tone = state_of(field.codes.get(text, text))
        word = label_of(text, word) if word == field.codes.get(text) else word
        return Cell(word, "state", tone) if tone else Cell(word)
    if field.type == "html":
        return Cell(Markup(_BREAK.sub(" ", text)).striptags())
    if field.type == "link" and is_web_address(text):
        return Cell(text.partition("//")[2], href=text)
    if field.type == "date" and (moment := _MOMENT.fullmatch(text)):
        with suppress(ValueError):
            parsed = datetime.fromisoformat(text if moment["day"] else f"{text}-01")
            day = dates.format_skeleton("yMMMd" if moment["day"] else "yMMM", parsed, locale=locale())
            return Cell(f"{day}, {parsed:%H:%M}" if moment["time"] else day, "date")
    return Cell(text)


def period_in_words(period: tuple[str, str] | None) -> str:
    days = [date.fromisoformat(day[:10]) for day in period or ()]
    return dates.format_interval(days[0], days[1], "yMMMd", locale=locale()) if days else ""


def as_number(value: object) -> Decimal | None:
    """Tools write exact amounts as text. A leading zero or plus marks a code or a phone number instead."""
    if isinstance(value, bool):
        return None
    if isinstance(value, int | float | Decimal) or (isinstance(value, str) and _DECIMAL.fullmatch(value)):
        return Decimal(str(value))
    return None


def is_web_address(text: str) -> bool:
    return bool(_WEB_ADDRESS.fullmatch(text))


def money(amount: Decimal | float, currency: str) -> str:
    """Never rounded: a shop may keep more decimals than its currency has."""
    if not re.fullmatch("[A-Z]{3}", currency):
        return _in_full(amount, "#,##0.00")
    try:
        return numbers.format_currency(amount, currency, locale=locale(), decimal_quantization=False)
    except ArithmeticError:
        return f"{amount} {currency}"


def count(number: Decimal | float) -> str:
    return _in_full(number, None)


def file_size(size: Decimal) -> str:
    if abs(size) >= 1000**6:
        return count(size)
    power = next((power for power in (3, 2, 1) if abs(size) >= 1000**power), 0)
    unit = ("byte", "kilobyte", "megabyte", "gigabyte")[power]
    length: Literal["short", "long"] = "short" if power else "long"
    return units.format_unit(float(size) / 1000**power, f"digital-{unit}", length, "#,##0.#", locale())


def _in_full(number: Decimal | float, pattern: str | None) -> str:
    try:
        return numbers.format_decimal(number, pattern, locale(), decimal_quantization=False)
    except ArithmeticError:
        return str(number)
