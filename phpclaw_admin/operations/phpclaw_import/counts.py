"""What an import brought over, and what it left."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class ImportCounts:
    """Only what is new counts, so a second run gives zeros."""

    conversations: int = 0
    messages: int = 0
    memories: int = 0
    settings: int = 0
    remarks: list[str] = field(default_factory=list)
    #: How many things were left out, by their description.
    left_out: Counter[str] = field(default_factory=Counter)

    @property
    def notes(self) -> list[str]:
        return self.remarks + [
            f"Left out {what}: {count:,}." for what, count in self.left_out.items() if count
        ]
