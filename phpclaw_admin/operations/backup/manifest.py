"""A backup is a ZIP of `manifest.json`, `store/TABLE.jsonl`, and `files/` as they were in the data folder."""

import json
import re
from dataclasses import asdict, dataclass, fields
from typing import Self

from phpclaw_admin.plurals import counted

FORMAT = 1
MANIFEST = "manifest.json"
FILES = "files/"
KEPT_FOLDERS = ("snapshots", "memory", "workspace")
_COUNTED = {"sites": "site", "users": "user", "conversations": "conversation", "messages": "message"}


def rows_member(table: str) -> str:
    return f"store/{table}.jsonl"


@dataclass(frozen=True)
class Contents:
    """The manifest. A later release may add fields."""

    format: int
    #: Of the release that wrote it, and of its schema.
    version: str
    revision: str
    created_at: str
    #: How many rows each table has, and the last id that it gave out.
    rows: dict[str, int]
    counters: dict[str, int]
    files: list[str]

    def __str__(self) -> str:
        counts = ((self.rows.get(table, 0), noun) for table, noun in _COUNTED.items())
        return ", ".join(counted(count, noun) for count, noun in counts)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        """Raises ValueError, LookupError, TypeError or AttributeError if it is no manifest."""
        stated = json.loads(text)
        contents = cls(**{field.name: stated[field.name] for field in fields(cls)})
        numbers = [contents.format, *contents.rows.values(), *contents.counters.values()]
        if not all(type(number) is int and 0 <= number < 2**62 for number in numbers):
            raise ValueError("a count is not a whole number")
        if not re.fullmatch("[0-9]{4}", contents.revision) or contents.revision == "0000":
            raise ValueError("no such revision")
        return contents
