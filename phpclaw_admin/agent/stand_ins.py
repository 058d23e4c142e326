"""Stand-ins for people's details: what a model sees in their place, and the way back.

A stand-in is a keyed hash of its value, so every worker makes the same one and nobody else can test a guess.
Only someone who holds the value can put it back. Everything is stored with its real values.
"""

import hmac
import ipaddress
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from phpclaw_admin.agent.guards.personal_data import redact_numbers
from phpclaw_admin.agent.skills import LoadSkill
from phpclaw_admin.text import well_formed
from phpclaw_admin.tools.base import Tool
from phpclaw_admin.tools.cleaning import map_strings
from phpclaw_admin.tools.personal import Personal, change_personal
from phpclaw_admin.tools.results import JsonObject, PersonalKind, ToolError, to_json

EXPLANATION = (
    "Words like Person_… and Email_… stand for private values: use them unchanged, in arguments too."
)

_LABELS: dict[PersonalKind, str] = {
    "name": "Person",
    "email": "Email",
    "phone": "Phone",
    "address": "Address",
    "ip": "IP",
    "private": "Private",
}
#: No digits, which would be read as a figure, and no vowels, which could spell a word.
_LETTERS, _CODE_LENGTH = "bcdfghjkmnpqrstvwxz", 10
#: A model may change the case, or escape the underscore for Markdown or LIKE.
_OPENING = rf"(?<![A-Za-z])(?:{'|'.join(_LABELS.values())})\\?_"
_STAND_IN = re.compile(rf"{_OPENING}([{_LETTERS}]{{{_CODE_LENGTH}}})", re.IGNORECASE)
_BEGUN = re.compile(rf"{_OPENING}([{_LETTERS}]{{0,{_CODE_LENGTH - 1}}})\Z", re.IGNORECASE)
_LAST_WORD = re.compile(r"(?<![A-Za-z])[A-Za-z]{1,7}\\?\Z")

_SHAPES = re.compile(
    r"(?P<email>(?<![\w.+-])(?:[\w.+-]|(?<=\w)'(?=\w)){1,64}+(?:@|%40)[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,8})"
    r"|(?<![\w-])(?P<phone>\+\d(?:[ .()-]{0,2}\d){7,14}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}"
    r"|0\d{2,4} \d{3,4} ?\d{3,4})(?![\w-])"
    r"|(?<![\w.])(?P<ip>\d{1,3}(?:\.\d{1,3}){3}|[0-9a-fA-F]{4}(?::[0-9a-fA-F]{0,4}){2,7})(?!\.?\w)"
)
_IMAGE = re.compile(r"@\d(\.\d)?x\.\w+$")
#: Scripts from here on may put no space between words.
_UNSPACED = "\u0e00"
_WORD_START = re.compile(rf"(?<![^\W_{_UNSPACED}-\U0010ffff])\S|[{_UNSPACED}-\U0010ffff]")
#: A person or login may be called so, but in a sentence it is far likelier to be the word.
_ORDINARY = frozenset(
    """
    january february march april may june july august september october november december monday tuesday
    wednesday thursday friday saturday sunday admin administrator editor author contributor subscriber
    manager customer guest user anonymous test shop store sales support info staff wordpress woocommerce
    joomla the and not yes no all none null publish draft pending completed
    """.split()  # noqa: SIM905
) | {"super user", "shop manager"}
_IDENTIFIERS = frozenset({"event", "provider", "model", "tool_name", "run_id", "parent_run_id"})
_SQL_PIECE = r"""'(?:[^'{0}]{1})*+'?|"(?:[^"{0}]{1})*+"?|`[^`]*+`?|/\*.*?(?:\*/|\Z)|--[^\n]*|{2}[\w\\]+"""
_MYSQL_PIECE = re.compile(_SQL_PIECE.format(r"\\", r"|\\.", r"\#(?!__)[^\n]*|"), re.DOTALL)
_STANDARD_PIECE = re.compile(_SQL_PIECE.format("", "", ""), re.DOTALL)


class StandIns:
    """The values met so far by one run, or by one client that keeps its own history."""

    def __init__(self, key: bytes, tools: Iterable[Tool] = ()) -> None:
        self._key = key
        self._tools = {tool.name: tool for tool in tools}
        #: Each stand-in and its value. It is JSON.
        self.known: dict[str, str] = {}
        #: Those that were met here, and not only recalled.
        self.met: set[str] = set()
        self._by_code: dict[str, str] = {}
        self._by_value: dict[str, str] = {}
        #: What is looked for in sentences: by its lower case, each spelling and its stand-in.
        self._sought: dict[str, dict[str, str]] = {}
        #: The lengths of those that begin with each two characters.
        self._lengths: dict[str, set[int]] = {}

    def recall(self, known: Mapping[str, str]) -> None:
        for stand_in, value in known.items():
            self._note(stand_in, value)

    def stand_in(self, value: str, kind: PersonalKind) -> str:
        value = value.strip()
        if not (found := self._by_value.get(value)):
            digest = hmac.digest(self._key, value.encode(errors="replace"), "sha256")
            code = "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest[:_CODE_LENGTH])
            shape = _SHAPES.fullmatch(value)
            found = f"{_LABELS['email' if shape and shape['email'] else kind]}_{code}"
            self._note(found, value)
        self.met.add(found)
        return found

    def _note(self, stand_in: str, value: str) -> None:
        self.known[stand_in] = self._by_code[stand_in[-_CODE_LENGTH:]] = value
        self._by_value[value] = stand_in
        is_number = len(value) < len("5550100") and not any(map(str.isalpha, value))
        if len(value) < 2 or is_number or value.lower() in _ORDINARY:
            return
        # As it is written in a sentence, and in SQL.
        for spelling in {value, value.replace("'", "''"), value.replace("\\", "\\\\").replace("'", "''")}:
            self._sought.setdefault(spelling.lower(), {})[spelling] = stand_in
            self._lengths.setdefault(spelling[:2].lower(), set()).add(len(spelling))

    def learn(self, tool: str, arguments: JsonObject, envelope: JsonObject) -> JsonObject:
        """The result with a stand-in for each value that its tool declares."""
        if tool not in self._tools:
            return envelope
        if envelope["meta"].get("mode") == "all_sites":
            sites = {
                name: self.learn(tool, arguments, one) for name, one in envelope["data"]["sites"].items()
            }
            return envelope | {"data": {"sites": sites}}
        places: Iterable[Personal] = self._tools[tool].personal_in(arguments, envelope)
        return change_personal(envelope, places, self.stand_in)

    def hide_result(self, tool: str, arguments: JsonObject, envelope: JsonObject) -> JsonObject:
        if tool == LoadSkill.name:
            return envelope
        hidden = self.learn(tool, arguments, envelope)
        return hidden | {key: self.hide_all(value) for key, value in hidden.items() if key != "success"}

    def hide_event(self, context: JsonObject) -> JsonObject:
        """A lifecycle event's context, for the cloud."""
        context = dict(context)
        if result := context.pop("tool_result", None):
            envelope = self.hide_result(context["tool_name"], context["tool_input"], json.loads(result))
            return self.hide_event(context) | {"tool_result": to_json(envelope)}
        return context | {
            key: self.hide_all(context[key], ours=True) for key in context.keys() - _IDENTIFIERS
        }

    def hide_all(self, value: Any, *, ours: bool = False) -> Any:
        """Copy a JSON value with its strings hidden, and the keys that are not plain names."""
        if isinstance(value, dict):
            return {
                key if str(key).isidentifier() else self.hide(str(key)): self.hide_all(item, ours=ours)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.hide_all(item, ours=ours) for item in value]
        return self.hide(value, ours=ours) if isinstance(value, str) else value

    def hide(self, text: str, *, ours: bool = False) -> str:
        """Replace what is known or has a telling shape. `ours` is text in which we put values back."""
        pieces, done = [], 0
        for start, end, stand_in in self._known_in(text, ours):
            pieces += [self._hide_shapes(text[done:start]), stand_in]
            done = end
        return "".join([*pieces, self._hide_shapes(text[done:])])

    def _known_in(self, text: str, ours: bool) -> Iterator[tuple[int, int, str]]:
        if not self._sought:
            return
        # The "ann" in ann@example.com is not a login, and the "Person" in a stand-in is nobody.
        wholes = [match.span() for pattern in (_SHAPES, _STAND_IN) for match in pattern.finditer(text)]
        inside = {at for start, end in wholes for at in range(start + 1, end)}
        done = 0
        for word in _WORD_START.finditer(text):
            if (start := word.start()) < done or start in inside:
                continue
            for length in sorted(self._lengths.get(text[start : start + 2].lower(), ()), reverse=True):
                end = start + length
                stand_in = self._meant_by(text[start:end], ours)
                if stand_in and end <= len(text) and end not in inside and _ends_word(text, end):
                    yield start, end, stand_in
                    done = end
                    break

    def _meant_by(self, text: str, ours: bool) -> str | None:
        """One word is a name only as it is spelt: Bill is a customer, and a bill is not."""
        spellings = self._sought.get(text.lower(), {})
        if " " in text:
            return spellings.get(text) or next(iter(spellings.values()), None)
        is_word = text.isalpha() and text.isascii()
        is_short = is_word and len(text) < (len("login") if text.islower() else len("Ann"))
        return None if is_short and not ours else spellings.get(text)

    def _hide_shapes(self, text: str) -> str:
        return _SHAPES.sub(self._hide_shape, redact_numbers(text))

    def _hide_shape(self, match: re.Match[str]) -> str:
        if match["email"]:
            return match[0] if _IMAGE.search(match[0]) else self.stand_in(match[0], "email")
        if match["phone"]:
            return self.stand_in(match[0], "phone")
        return self.stand_in(match[0], "ip") if _is_somebodys_ip(match[0]) else match[0]

    def restore(self, text: str, spell: Callable[[str], str] = str) -> str:
        def value_of(match: re.Match[str]) -> str:
            value = self._by_code.get(match[1].lower())
            return match[0] if value is None else spell(value)

        return _STAND_IN.sub(value_of, text)

    def unknown_in(self, text: str) -> list[str]:
        return [match[0] for match in _STAND_IN.finditer(text) if match[1].lower() not in self._by_code]

    def restore_arguments(self, tool: str, arguments: JsonObject, dialects: Iterable[str]) -> JsonObject:
        """Raises `ToolError` for an unknown stand-in, as a search for it would wrongly find nothing."""

        def checked(text: str) -> str:
            if unknown := self.unknown_in(text):
                advice = "Copy it exactly from a result, or fetch that record again."
                raise ToolError("INVALID_ARGUMENT", f"{unknown[0]} stands for nothing known. {advice}")
            return self.restore(text)

        restored: JsonObject = map_strings(well_formed(arguments), checked)
        name = self._tools[tool].sql_argument if tool in self._tools else None
        if name and isinstance(sql := arguments.get(name), str) and sql != restored[name]:
            spellings = {self._restore_sql(sql, dialect == "mysql") for dialect in dialects} or {sql}
            if len(spellings) > 1:
                raise ToolError("INVALID_ARGUMENT", "These sites quote text differently. Use bindings.")
            restored[name] = spellings.pop()
        return restored

    def _restore_sql(self, sql: str, is_mysql: bool) -> str:
        def escaped(value: str, quote: str) -> str:
            doubled = value.replace(quote, quote * 2)
            return doubled.replace("\\", "\\\\") if is_mysql and quote != "`" else doubled

        def piece(match: re.Match[str]) -> str:
            text, quote = match[0], match[0][0]
            if quote in "'\"`":
                return self.restore(text, lambda value: escaped(value, quote))
            if _STAND_IN.fullmatch(text):
                return self.restore(text, lambda value: "'" + escaped(value, "'") + "'")
            return text

        return (_MYSQL_PIECE if is_mysql else _STANDARD_PIECE).sub(piece, sql)

    def completed(self, begun: str) -> str:
        """What to show of a stand-in whose code was cut off after these letters."""
        values = [value for code, value in self._by_code.items() if code.startswith(begun.lower())]
        return values[0] if len(values) == 1 and len(begun) >= _CODE_LENGTH // 2 else "…"


class Restorer:
    """Puts values back in a stream, holding back only what may be the start of a stand-in."""

    def __init__(self, stand_ins: StandIns | None) -> None:
        self._stand_ins = stand_ins or StandIns(b"")
        self._held = ""
        #: The last thing passed on was a letter, so no stand-in can begin here.
        self._in_word = False

    def feed(self, chunk: str) -> str:
        if not self._stand_ins.known:
            return chunk
        lead = "a" if self._in_word else " "
        text = lead + self._held + chunk
        begun = _BEGUN.search(text, max(len(text) - 2 * _CODE_LENGTH, 1))
        word = _LAST_WORD.search(text, max(len(text) - _CODE_LENGTH, 1))
        if word and any(f"{label}\\".lower().startswith(word[0].lower()) for label in _LABELS.values()):
            begun = begun or word
        cut = begun.start() if begun else len(text)
        self._held, self._in_word = text[cut:], text[cut - 1].isascii() and text[cut - 1].isalpha()
        return self._stand_ins.restore(text[:cut])[1:]

    def finish(self) -> str:
        """What was held back. Half a stand-in would mean nothing to a reader."""
        held, self._held = self._held, ""
        return self._stand_ins.completed(begun[1]) if (begun := _BEGUN.match(held)) else held


def _ends_word(text: str, end: int) -> bool:
    following = text[end : end + 1]
    return not (following.isalnum() and following < _UNSPACED and text[end - 1] < _UNSPACED)


def _is_somebodys_ip(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    # 4.9.8.1 is far likelier to be a plugin's version.
    is_version = address.version == 4 and max(address.packed) < 32
    return not (address.is_loopback or is_version)
