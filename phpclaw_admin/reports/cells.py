"""One value of a result as a person reads it: money, a count, a date, a state or a link."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from babel import dates, numbers, units
from flask_babel import get_locale, gettext
from markupsafe import Markup

from phpclaw_admin.reports.words import CODED_KEYS, label_of, state_of
from phpclaw_admin.tools.results import JsonObject

_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]{1,9})?")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?P<time> \d\d:\d\d:\d\d)?")
_MONTH = re.compile(r"[12][0-9]{3}-(?:0[1-9]|1[0-2])")
_BREAK = re.compile(r"</(?:p|div|li|h[1-6]|td)>|<[bh]r\b[^<>]*>|<[^<>]*$", re.IGNORECASE)
_TAG = re.compile(r"</?(?:p|div|ul|ol|h[1-6]|br|span|strong|em|a)\b[^<>]*>", re.IGNORECASE)
_WEB_ADDRESS = re.compile(r"https?://[^\s/\\]+\S*", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(?:.*_)?(?:ids?|ID|by|year|parent|version|sku|code|phone|postcode|port)|catid")
_MONEY = re.compile(
    r"(?:.*_)?(?:price|cost|amount|revenue|spent|spend|subtotal|refunds|balance)|gross_sales|total_sales|total"
    r"|avg_order_value|coupons|tax|taxes|shipping|discount|refunds_issued|refunded|previous|change"
    r"|from_orders|differences|analytics"
)
#: These are counts in some results and amounts in others. An amount is never a JSON integer.
_COUNT_IF_WHOLE = ("total", "total_sales", "coupons", "refunds", "refunded")
_HTML_KEYS = ("introtext", "fulltext", "description", "caption")
_JOOMLA_FLAGS = (
    "enabled",
    "block",
    "has_mfa",
    "featured",
    "protected",
    "locked",
    "sendEmail",
    "requireReset",
    "super_user",
)
_JOOMLA_STATES = {1: "published", 0: "unpublished", 2: "archived", -2: "trashed"}
_LONGEST_WORD = 40
_LONGEST_PHRASE = 22
_BAD_IF_TRUE = ("is_overdue", "low_stock", "expired", "damaged", "block")


@dataclass(frozen=True)
class Cell:
    text: str
    kind: Literal["text", "number", "date", "state", "empty"] = "text"
    #: For a state: success, warning, error or neutral.
    tone: str = "neutral"
    href: str | None = None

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
    """What is known about where values came from, which decides how they read."""

    tool: str
    meta: JsonObject = field(default_factory=dict)
    #: A row's address in the site's admin, with `{column}` placeholders.
    admin_link: str | None = None

    @property
    def is_verbatim(self) -> bool:
        """The columns of a SQL result are named by whoever wrote it, so a name promises nothing."""
        return "dialect" in self.meta

    def label(self, key: str) -> str:
        return key if self.is_verbatim else label_of(key)

    def cell(self, key: str, record: JsonObject) -> Cell:
        value = self._decoded(key, record.get(key))
        if value is None or value in ("", [], {}):
            return Cell("—", "empty")
        if isinstance(value, bool):
            text = gettext("Yes") if value else gettext("No")
            return Cell(text, "state", "warning") if value and key in _BAD_IF_TRUE else Cell(text)
        if isinstance(value, list | dict):
            return Cell(_spell_out(value))
        if (number := as_number(value)) is not None:
            return Cell(self._number(key, record, number), "text" if is_identifier(key) else "number")
        return Cell(str(value)) if self.is_verbatim else self._text(key, str(value))

    def _decoded(self, key: str, value: Any) -> Any:
        """Joomla keeps states and flags as small integers."""
        if self.tool.startswith("joomla_") and self.meta.get("mode") == "query" and isinstance(value, int):
            if key in ("state", "published") and self.tool != "joomla_extensions":
                return _JOOMLA_STATES.get(value, value)
            if key in _JOOMLA_FLAGS:
                return bool(value)
        return value

    def _number(self, key: str, record: JsonObject, number: Decimal) -> str:
        value = record[key]
        if self.is_verbatim or is_identifier(key):
            return str(value)
        if key.endswith("percent") or (key == "amount" and record.get("discount_type") == "percent"):
            return percentage(number, signed=key == "change_percent")
        if key.endswith("bytes") or key.startswith("bytes") or key in ("value_size", "file_size", "filesize"):
            return file_size(number)
        currency = record.get("currency") or self.meta.get("currency")
        if currency and _MONEY.fullmatch(key) and not (key in _COUNT_IF_WHOLE and isinstance(value, int)):
            return money(number, str(currency))
        return value if isinstance(value, str) else count(number)

    def _text(self, key: str, text: str) -> Cell:
        if key in CODED_KEYS or (key in ("state", "published") and self.tool.startswith("joomla_")):
            word, tone = state_of(text)
            return Cell(word, "state", tone) if tone else Cell(word)
        if key in _HTML_KEYS and _TAG.search(text):
            return Cell(Markup(_BREAK.sub(" ", text)).striptags())
        if ("url" in key or "link" in key) and is_web_address(text):
            return Cell(text.partition("//")[2], href=text)
        if key == "label" and _MONTH.fullmatch(text):
            return Cell(
                dates.format_skeleton("yMMM", datetime.strptime(text, "%Y-%m"), locale=get_locale()), "date"
            )
        if moment := _MOMENT.fullmatch(text):
            with suppress(ValueError):
                parsed, locale = datetime.fromisoformat(text), get_locale()
                time = f", {dates.format_time(parsed, 'HH:mm', locale=locale)}" if moment["time"] else ""
                return Cell(f"{dates.format_date(parsed, locale=locale)}{time}", "date")
        return Cell(text)


def as_number(value: object) -> Decimal | None:
    """Tools write exact amounts as text. A leading zero or plus marks a code or a phone number instead."""
    if isinstance(value, bool):
        return None
    if isinstance(value, int | float | Decimal) or (isinstance(value, str) and _DECIMAL.fullmatch(value)):
        return Decimal(str(value))
    return None


def is_identifier(key: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(key))


def is_web_address(text: str) -> bool:
    return bool(_WEB_ADDRESS.fullmatch(text))


def money(amount: Decimal | float, currency: str) -> str:
    """Never rounded: a shop may keep more decimals than its currency has."""
    if not re.fullmatch("[A-Z]{3}", currency):
        return _in_full(amount, "#,##0.00")
    try:
        return numbers.format_currency(amount, currency, locale=get_locale(), decimal_quantization=False)
    except ArithmeticError:
        return f"{amount} {currency}"


def count(number: Decimal | float) -> str:
    return _in_full(number, None)


def percentage(number: Decimal, *, signed: bool = False) -> str:
    return f"{'+' if signed and number > 0 else ''}{count(number)}%"


def file_size(size: Decimal) -> str:
    if abs(size) >= 1000**6:
        return count(size)
    power = next((power for power in (3, 2, 1) if abs(size) >= 1000**power), 0)
    unit = ("byte", "kilobyte", "megabyte", "gigabyte")[power]
    length: Literal["short", "long"] = "short" if power else "long"
    return units.format_unit(float(size) / 1000**power, f"digital-{unit}", length, "#,##0.#", get_locale())


def _in_full(number: Decimal | float, pattern: str | None) -> str:
    try:
        return numbers.format_decimal(number, pattern, get_locale(), decimal_quantization=False)
    except ArithmeticError:
        return str(number)


def _spell_out(value: Any) -> str:
    if isinstance(value, dict):
        naming = next((key for key in ("title", "name", "code") if value.get(key)), None)
        others = (key for key in value if not naming or not (key == naming or key.endswith("_id")))
        details = ", ".join(f"{label_of(key).lower()}: {_nested(value[key])}" for key in others)
        return f"{_nested(value[naming])} ({details})".removesuffix(" ()") if naming else details
    separator = "\n" if any(isinstance(item, dict) for item in value) else ", "
    return separator.join(_spell_out(item) if isinstance(item, dict) else _nested(item) for item in value)


def _nested(value: Any) -> str:
    if isinstance(value, list | dict):
        return f"({_spell_out(value)})"
    if isinstance(value, bool):
        return str(gettext("Yes") if value else gettext("No"))
    return "—" if value is None else str(value)
