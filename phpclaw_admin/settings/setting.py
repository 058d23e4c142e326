"""What a setting is, and how its typed value is read."""

import re
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal
from urllib.parse import urlsplit

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.columns import storable

Kind = Literal["provider", "text", "prose", "secret", "url", "flag", "number", "names", "urls"]

_ON, _OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
_WEB = ("http", "https")
#: Or a mistyped one, which must not be taken for a host.
_HAS_SCHEME = re.compile(r"\w*(:/|//)")
_WHOLE_NUMBER = re.compile(r"[-+]?(\d{1,12}|\d{1,3}([,_ ]\d{3}){1,3})")


@dataclass(frozen=True)
class Setting:
    key: str
    kind: Kind
    label: str
    help: str
    _: KW_ONLY
    group: str
    default: Any = ""
    minimum: int = 0
    #: The largest number, the longest text or the most items.
    maximum: int = 2000
    #: The setting that must be on, or chosen, for this one to matter.
    depends_on: str | None = None
    per_site: bool = True
    #: A site's administrator may make it stricter than the console's, but not looser.
    is_limit: bool = False

    def parse(self, typed: object) -> Any:
        """Read a value as typed, or as another program stored it. Blank gives the default."""
        items = typed if isinstance(typed, list | tuple) else [typed]
        text = storable("\n".join(map(str, items))).replace("\r\n", "\n").removeprefix("\ufeff").strip()
        if not text:
            return self.default
        if self.kind == "flag":
            return self._flag(text.lower())
        if self.kind == "number":
            return self._number(text)
        if self.kind in ("names", "urls"):
            return self._list(text)
        return self._text(text)

    def show(self, value: Any) -> str:
        """The text that `parse` reads back as this value."""
        if self.kind in ("names", "urls"):
            return (", " if self.kind == "names" else "\n").join(value)
        return str(int(value) if self.kind == "flag" else value)

    def stricter(self, one: Any, other: Any) -> Any:
        """Of two values of a limit. A list forbids what it names, and a number 0 is no limit."""
        if self.kind == "names":
            return tuple(dict.fromkeys((*one, *other)))
        return min(one, other) if self.kind == "flag" or (one and other) else one or other

    def _refuse(self, expectation: str) -> InvalidError:
        return InvalidError(f"{self.label} must be {expectation}.", self.key)

    def _flag(self, text: str) -> bool:
        if text not in _ON + _OFF:
            raise self._refuse("on or off (1 or 0)")
        return text in _ON

    def _number(self, text: str) -> int:
        if _WHOLE_NUMBER.fullmatch(text):
            number = int(re.sub("[,_ ]", "", text))
            # Where -1 means "no limit", so does anything below it.
            number = max(number, -1) if self.minimum == -1 else number
            if self.minimum <= number <= self.maximum:
                return number
        raise self._refuse(f"a whole number from {self.minimum} to {self.maximum:,}")

    def _list(self, text: str) -> tuple[str, ...]:
        words = (
            re.split(r"[\s,;]+", text.lower())
            if self.kind == "names"
            else re.split(r",?\s+|,(?=https?:)", text)
        )
        items = tuple(dict.fromkeys(filter(None, words)))
        if len(items) > self.maximum:
            raise self._refuse(f"at most {self.maximum} items")
        for item in items if self.kind == "urls" else ():
            if not _is_url(item, "https") or not urlsplit(item).path.lower().endswith((".md", ".json")):
                raise self._refuse(f"https:// addresses ending in .md or .json; {item[:80]!r} is not")
        return items

    def _text(self, text: str) -> str:
        if len(text) > self.maximum:
            raise self._refuse(f"at most {self.maximum:,} characters; this has {len(text):,}")
        if self.kind != "prose" and not text.isprintable():
            raise self._refuse("one line, with no hidden characters")
        if self.kind == "url" and not _is_url(text if _HAS_SCHEME.match(text) else f"http://{text}", *_WEB):
            raise self._refuse("an address such as localhost:8080 or https://host/v1, with no password in it")
        return text.lower() if self.kind == "provider" else text


def _is_url(text: str, *schemes: str) -> bool:
    try:
        parts = urlsplit(text)
        return (
            parts.scheme in schemes
            and bool(parts.hostname)
            and parts.port != 0
            and not parts.password
            and " " not in text
        )
    except ValueError:
        return False
