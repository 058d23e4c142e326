"""A tool's arguments, declared once for the JSON schema, validation and the docs.

Parsing is lenient where the meaning is plain, since models slip: "5" is 5 and null is absent.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date, datetime, time
from typing import Any

from phpclaw_admin.tools.results import JsonObject, ToolError

_CLOCK = re.compile(r"[T, ]+(\d{1,2}:\d\d.*)$", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4})[-/. ](\d{1,2})[-/. ](\d{1,2})")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/. ](\d{1,2})[-/. ](\d{4})")
_NAMED_MONTH = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
# Outside these years, arithmetic on periods and time zones overflows.
_YEARS = range(1900, 9000)


def parse_moment(text: str) -> tuple[date, time | None]:
    """Return the day, and the time of day if there is one. Raise ValueError naming the cause."""
    text = " ".join(text.split())
    clock = _CLOCK.search(text)
    day = _parse_day(text[: clock.start()] if clock else text)
    if day.year not in _YEARS:
        raise ValueError(f"the year must be from {_YEARS.start} to {_YEARS.stop - 1}")
    return day, _parse_clock(clock[1]) if clock else None


def _parse_day(text: str) -> date:
    if match := _YEAR_FIRST.fullmatch(text):
        return date(*map(int, match.groups()))
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, match.groups())
        if first != second and max(first, second) <= 12:
            raise ValueError("it could be day/month or month/day")
        return date(year, min(first, second), max(first, second))
    words = " ".join(re.sub(r"(?<=\d)(st|nd|rd|th)\b|[-,./]", " ", text.lower()).split())
    for spelling in _NAMED_MONTH:
        try:
            return datetime.strptime(words, spelling).date()
        except ValueError:
            continue
    return _parse_iso(text)


def _parse_iso(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ValueError("it does not name a day") from None


def _parse_clock(text: str) -> time:
    text = text.upper().replace(" ", "").replace("UTC", "Z")
    if text.endswith(("AM", "PM")):
        return datetime.strptime(text, "%I:%M:%S%p" if text.count(":") == 2 else "%I:%M%p").time()
    return time.fromisoformat(text if text[2] == ":" else f"0{text}")


_LARGEST_ID = 2**63 - 1
_WHOLE_NUMBER = re.compile(r"\s*#?([-+]?[0-9]{1,20})(\.0*)?\s*")
_SEPARATORS = re.compile(r"(?<=[^ _-])[ _-]+")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Param:
    """Any JSON value. Subclasses narrow it."""

    name: str
    help: str = ""
    _: KW_ONLY
    default: Any = None
    required: bool = False
    #: The error code for a bad value.
    error: str = "INVALID_ARGUMENT"
    #: False leaves it out of the schema sent to models, to keep prompts short. It is still accepted.
    advertised: bool = True

    def schema(self) -> JsonObject:
        return {}

    def parse(self, value: Any) -> Any:
        """Return the value to use, None for absent, or raise `ToolError`."""
        return value

    def refuse(self, expectation: str, **details: Any) -> ToolError:
        return ToolError(self.error, f"{self.name} must be {expectation}.", **details)


@dataclass(frozen=True, kw_only=True)
class Text(Param):
    max_length: int = 255
    too_long_error: str | None = None
    #: Refuse blank text instead of treating it as absent.
    refuse_blank: bool = False
    #: Keep outer white space and empty text, as for a file's content.
    verbatim: bool = False

    def schema(self) -> JsonObject:
        return {"type": "string"}

    def parse(self, value: Any) -> str | None:
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise self.refuse("text")
        text = str(value) if self.verbatim else str(value).strip()
        if len(text) > self.max_length:
            message = f"{self.name} must be at most {self.max_length:,} characters."
            raise ToolError(self.too_long_error or self.error, message)
        if "\0" in text:
            raise self.refuse("text without NUL characters")
        if not text and self.refuse_blank:
            raise self.refuse("text that is not blank; leave it out to match everything")
        return text if text or self.verbatim else None


@dataclass(frozen=True, kw_only=True)
class Integer(Param):
    minimum: int | None = None
    maximum: int | None = None

    def schema(self) -> JsonObject:
        bounds = {"minimum": self.minimum, "maximum": self.maximum}
        return {"type": "integer"} | {key: bound for key, bound in bounds.items() if bound is not None}

    def parse(self, value: Any) -> int:
        low = -_LARGEST_ID if self.minimum is None else self.minimum
        high = _LARGEST_ID if self.maximum is None else self.maximum
        match = _WHOLE_NUMBER.fullmatch(str(value))
        if match and low <= int(match[1]) <= high:
            return int(match[1])
        lower = "" if self.minimum is None else f" from {low}"
        upper = "" if self.maximum is None else f" up to {high}"
        raise self.refuse(f"a whole number{lower}{upper}")


@dataclass(frozen=True, kw_only=True)
class Flag(Param):
    def schema(self) -> JsonObject:
        return {"type": "boolean"}

    def parse(self, value: Any) -> bool:
        try:
            return _TRUTH[str(value).strip().lower()]
        except KeyError:
            raise self.refuse("true or false") from None


@dataclass(frozen=True, kw_only=True)
class Choice(Param):
    values: Sequence[str]
    #: The key under which the error lists the values.
    error_key: str = "valid_values"
    #: Other words for the values.
    aliases: Mapping[str, str] | None = None
    #: Use the default for an unknown value, with a warning, instead of refusing it.
    fall_back: bool = False

    def schema(self) -> JsonObject:
        return {"type": "string", "enum": list(self.values)}

    def parse(self, value: Any) -> str:
        spellings = {choice: choice for choice in self.values} | dict(self.aliases or {})
        try:
            return {_letters(spelling): choice for spelling, choice in spellings.items()}[_letters(value)]
        except KeyError:
            details = {self.error_key: list(self.values)}
            raise self.refuse(f"one of {', '.join(self.values)}", **details) from None


@dataclass(frozen=True, kw_only=True)
class OpenChoice(Choice):
    """Plugins add values, so only the site can say whether one is unknown."""

    def parse(self, value: Any) -> str:
        try:
            return super().parse(value)
        except ToolError:
            return str(value).strip()[:100]

    def among(self, value: str, added: Sequence[str]) -> str:
        """The value as the site spells it, or a refusal that lists the site's."""
        values = list(dict.fromkeys([*self.values, *added]))
        return Choice(self.name, values=values, error=self.error, error_key=self.error_key).parse(value)


@dataclass(frozen=True, kw_only=True)
class TextList(Param):
    """A list of strings, also written as one comma-separated string or as JSON in a string."""

    max_items: int = 100
    max_length: int = 255

    def schema(self) -> JsonObject:
        return {"type": "array", "items": {"type": "string"}}

    def parse(self, value: Any) -> list[str] | None:
        if isinstance(value, str):
            value = self._split(value)
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise self.refuse("a list of strings")
        if len(value) > self.max_items:
            raise self.refuse(f"a list of at most {self.max_items} items")
        item = Text(self.name, max_length=self.max_length, error=self.error)
        return list(dict.fromkeys(filter(None, map(item.parse, value)))) or None

    def _split(self, text: str) -> Any:
        if not text.lstrip().startswith("["):
            return text.split(",")
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return None


@dataclass(frozen=True, kw_only=True)
class Moment(Param):
    """A date with an optional time. It parses to a datetime, naive unless a zone was written."""

    #: A bare date means that day's last second, for an inclusive upper bound.
    end_of_day: bool = False
    error: str = "INVALID_DATE"

    def schema(self) -> JsonObject:
        return {"type": "string"}

    def parse(self, value: Any) -> datetime | None:
        text = Text(self.name, max_length=60, error=self.error).parse(value)
        if text is None:
            return None
        try:
            day, clock = parse_moment(text)
        except ValueError as cause:
            raise self.refuse(f"a date such as 2026-03-31; {text!r} is not, as {cause}") from None
        if clock is None:
            clock = time(23, 59, 59) if self.end_of_day else time.min
        return datetime.combine(day, clock)


class Arguments(dict[str, Any]):
    """Every declared argument by name, with defaults filled in."""

    def __init__(self, params: Sequence[Param], sent: Mapping[str, Any]) -> None:
        super().__init__({param.name: param.default for param in params})
        #: The names that the caller sent a value for.
        self.given: set[str] = set()
        #: One sentence for each value that was replaced by its default.
        self.ignored: list[str] = []
        if unknown := [name for name in sent if name not in self]:
            message = f"Unknown argument: {', '.join(unknown)[:200]}. Use only accepted_arguments."
            raise ToolError("UNKNOWN_ARGUMENT", message, accepted_arguments=list(self))
        for param in params:
            value = sent.get(param.name)
            if value is not None and (value != "" or isinstance(param, Text)):
                self._take(param, value)
            if param.required and param.name not in self.given:
                raise ToolError(param.error, f"{param.name} is required.")

    def _take(self, param: Param, value: Any) -> None:
        try:
            parsed = param.parse(value)
        except ToolError as refusal:
            if not (isinstance(param, Choice) and param.fall_back):
                raise
            self.ignored.append(f"{refusal} The default was used.")
            return
        if parsed is not None:
            self[param.name] = parsed
            self.given.add(param.name)


def _letters(word: object) -> str:
    """Last month, last-month and LAST_MONTH are one word."""
    return _SEPARATORS.sub("", str(word).strip()).lower()


def json_schema(params: Sequence[Param], *, advertised_only: bool = False) -> JsonObject:
    properties = {
        param.name: param.schema() | ({"description": param.help} if param.help else {})
        for param in params
        if param.advertised or not advertised_only
    }
    required = [param.name for param in params if param.required]
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})
