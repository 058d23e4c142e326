"""The one shape in which every tool answers."""

import json
from dataclasses import dataclass, field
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
