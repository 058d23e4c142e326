"""The one shape in which every tool answers, and what a finished call leaves behind."""

import json
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, is_dataclass, replace
from datetime import datetime
from typing import Any, Literal

JsonObject = dict[str, Any]
#: "private" is a value that may be any of the others.
PersonalKind = Literal["name", "email", "phone", "address", "ip", "private"]
FieldType = Literal[
    "plain", "text", "money", "currency", "count", "quantity", "percent", "bytes", "number", "date", "id",
    "link", "personal", "state", "flag", "html", "listing", "download", "group", "table",
]  # fmt: skip


def N_(text: str) -> str:  # noqa: N802
    """Mark a label for translators. It is stored in English, and translated for whoever reads it."""
    return text


@dataclass(frozen=True)
class Field:
    """What a value in `data` is. Call one to refine it: `MONEY(N_("Net sales"), good="up")`."""

    type: FieldType = "plain"
    #: By default it is made from the key.
    label: str = ""
    _: KW_ONLY
    #: Left off the card, since it repeats something or serves only programs. A table's CSV has it.
    hidden: bool = False
    #: A supporting figure: set smaller, and the first to go where room is short.
    minor: bool = False
    #: The way in which a change is welcome. For a flag, "down" makes Yes a warning.
    good: Literal["", "up", "down"] = ""
    #: The figure that this is the earlier value, the change or a share of: a key beside it, or for a
    #: group, the dotted path in `data` of a group with the same keys.
    before_of: str = ""
    change_of: str = ""
    share_of: str = ""
    #: Its values have an order of their own, as weekdays have.
    ordered: bool = False
    personal: PersonalKind | None = None
    #: For a state: the word for each stored value, such as `{"1": "published"}`.
    codes: Mapping[str, str] = field(default_factory=dict)
    #: For money: a key beside it, and a word in its value that makes this a percentage instead.
    percent_if: tuple[str, str] | None = None
    #: For a group or a table: its parts, in the order of reading, and the type of any others.
    fields: Mapping[str, "Field"] = field(default_factory=dict)
    each: "Field | None" = None
    #: For a group that is a breakdown: the type of its keys.
    keys: "Field | None" = None
    #: For a table: the columns that name a row. If they are dates, it is a series.
    by: tuple[str, ...] = ()
    #: For a table: the column to draw.
    measure: str = ""
    #: For a table: how many rows match, which may be more than it holds; or only that there are `more`.
    total: int | None = None
    more: bool = False
    #: For a table: how many matching rows come before its first.
    offset: int = 0
    #: For a table: the dotted path in `data` of the group that holds its columns' totals.
    totals: str = ""
    #: For a table: the call that lists what is behind a row. Its `tool` is run with its `arguments`, in which
    #: each dotted path in `row` is set to the row's value of the column that it names.
    opens: JsonObject = field(default_factory=dict)

    def __call__(self, label: str = "", **changes: Any) -> "Field":
        return replace(self, label=label or self.label, **changes)

    def part(self, key: str) -> "Field":
        return self.fields.get(key) or self.each or PLAIN

    @classmethod
    def from_json(cls, stored: JsonObject) -> "Field":
        return cls(**_revived(stored))


def _revived(stored: JsonObject) -> JsonObject:
    values: JsonObject = {
        key: tuple(item) if isinstance(item, list) else item for key, item in stored.items()
    }
    values |= {key: Field.from_json(stored[key]) for key in ("each", "keys") if key in stored}
    return values | {"fields": {key: Field.from_json(part) for key, part in stored.get("fields", {}).items()}}


Fields = Mapping[str, Field]
#: What is not declared is shown as it is.
PLAIN, TEXT, HIDDEN = Field(), Field("text"), Field(hidden=True)
#: Money is in the currency of the nearest `CURRENCY` beside or above it, or else in the result's.
MONEY, CURRENCY = Field("money"), Field("currency")
#: A count is of whole things; a quantity is any other number. A percentage of 12.5 means 12.5%.
COUNT, QUANTITY, PERCENT, BYTES = Field("count"), Field("quantity"), Field("percent"), Field("bytes")
#: A number of unknown meaning, as in a SQL result. It is shown as it is.
NUMBER = Field("number")
#: A date is a month, a day or a moment, in ISO 8601. A state is a program's word, such as `on-hold`.
DATE, ID, LINK, STATE, FLAG = Field("date"), Field("id"), Field("link"), Field("state"), Field("flag")
#: A listing is a file, a log or a command's output. A download is a `TOKEN/name` among the caller's files.
HTML, LISTING, DOWNLOAD = Field("html"), Field("listing"), Field("download")
NAME, EMAIL = Field("personal", personal="name"), Field("personal", personal="email")
PHONE, ADDRESS = Field("personal", personal="phone"), Field("personal", personal="address")
IP, PRIVATE = Field("personal", personal="ip"), Field("personal", personal="private")


def group(fields: Fields, label: str = "", **more: Any) -> Field:
    """An object: its figures become tiles, and the rest facts."""
    return Field("group", label, fields=fields, **more)


def table(fields: Fields, label: str = "", *, by: str = "", **more: Any) -> Field:
    """A list of objects, or an object of them. `by` is one column, or two with a space between."""
    return Field("table", label, fields=fields, by=tuple(by.split()), **more)


def breakdown(keys: Field = STATE, label: str = "", each: Field = COUNT) -> Field:
    """An object such as `{"draft": 3, "publish": 12}`."""
    return Field("group", label, keys=keys, each=each)


@dataclass(frozen=True)
class Shape:
    """What a result is. Cards, CSV, reports, the model's view and the figure check read nothing else."""

    title: str = ""
    #: The keys of `data`.
    fields: Fields = field(default_factory=dict)
    _: KW_ONLY
    currency: str = ""
    #: The first and last day, in ISO 8601, and those of the period that it is compared with.
    period: tuple[str, str] | None = None
    compared: tuple[str, str] | None = None
    #: Which date places a row in the period, in words, such as "by date paid".
    basis: str = ""
    #: The day of the data, if it is older than the call, as a snapshot's is.
    as_of: str = ""
    #: A model reads it to learn how to go on. It answers nothing.
    groundwork: bool = False

    @property
    def root(self) -> Field:
        return group(self.fields)


def as_stored(value: Any) -> Any:
    """A shape or an `Evidence` as JSON values, without what is unset."""
    if is_dataclass(value):
        return {
            key: as_stored(item) for key, item in vars(value).items() if item or key in ("site", "ran_at")
        }
    return {key: as_stored(item) for key, item in value.items()} if isinstance(value, Mapping) else value


class ToolError(Exception):
    """A refusal. Word the message so that the next call can succeed."""

    def __init__(self, code: str, message: str, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.details = details

    def envelope(self) -> JsonObject:
        error = {"code": self.code, "message": str(self), **self.details}
        return {"success": False, "error": error, "data": None, "meta": {"mode": "error"}, "warnings": []}


@dataclass
class Result:
    """`data` and `meta` hold JSON values only."""

    data: JsonObject
    meta: JsonObject = field(default_factory=lambda: {"mode": "query"})
    warnings: list[JsonObject] = field(default_factory=list)
    #: How the figures are defined, in plain words. Shown on the card and not sent to a model.
    definitions: list[str] = field(default_factory=list)
    #: A row's page in the site's own admin, relative to it, such as `post.php?post={id}&action=edit`.
    admin_link: str | None = None

    def warn(self, code: str, message: str) -> None:
        self.warnings.append({"code": code, "message": message})

    def envelope(self) -> JsonObject:
        return {"success": True, "data": self.data, "meta": self.meta, "warnings": self.warnings}


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def json_size(value: object) -> int:
    return len(to_json(value).encode())


def indented_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


@dataclass(frozen=True)
class Evidence:
    """How one site's answer came about. It is for the card, and is never sent to a model."""

    site: str
    #: ISO 8601, in UTC.
    ran_at: str
    queries: list[str] = field(default_factory=list)
    definitions: list[str] = field(default_factory=list)
    #: A row's absolute address in the site's own admin, with `{column}` placeholders.
    admin_link: str | None = None
    #: None in a result that was stored before results had shapes.
    shape: Shape | None = None

    @classmethod
    def from_json(cls, stored: JsonObject) -> "Evidence":
        shape = Shape(**_revived(stored["shape"])) if stored.get("shape") is not None else None
        return replace(cls(**stored), shape=shape)


@dataclass(frozen=True)
class Outcome:
    envelope: JsonObject
    evidence: list[Evidence] = field(default_factory=list)

    @property
    def success(self) -> bool:
        return bool(self.envelope["success"])

    @property
    def error_code(self) -> str | None:
        return None if self.success else str(self.envelope["error"]["code"])


@dataclass(frozen=True)
class AuditEntry:
    site: str
    tool: str
    arguments: JsonObject
    started_at: datetime
    duration_ms: int
    #: "ok", or the error's code.
    status: str
    #: The call returned personal data.
    personal: bool = False
    #: Under which its writes to the site are recorded.
    edit_id: str | None = None
