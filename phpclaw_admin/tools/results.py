"""The one shape in which every tool answers, and what a finished call leaves behind."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

JsonObject = dict[str, Any]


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
