"""The parts that a card is made of, besides tables. Each `kind` has a macro in cards/blocks.html."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from markupsafe import Markup

from phpclaw_admin.reports.cells import Cell
from phpclaw_admin.reports.tables import Table


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    #: Against an earlier period, such as "+4.2%".
    change: str = ""
    tone: str = "neutral"
    before: str = ""


@dataclass(frozen=True)
class Tiles:
    kind: ClassVar[str] = "tiles"
    title: str
    tiles: Sequence[Tile]
    #: Supporting figures, set smaller.
    minor: bool = False


@dataclass(frozen=True)
class Facts:
    kind: ClassVar[str] = "facts"
    title: str
    facts: Sequence[tuple[str, Cell]]


@dataclass(frozen=True)
class Chart:
    kind: ClassVar[str] = "chart"
    figure: Markup


@dataclass(frozen=True)
class Text:
    """A file, a log or a command's output."""

    kind: ClassVar[str] = "text"
    title: str
    text: str


@dataclass(frozen=True)
class Remark:
    kind: ClassVar[str] = "remark"
    text: str


@dataclass(frozen=True)
class Download:
    kind: ClassVar[str] = "download"
    #: `TOKEN/name`, within the downloads of whoever asks for it.
    reference: str
    description: str = ""

    @property
    def name(self) -> str:
        return self.reference.rpartition("/")[2]


Block = Tiles | Facts | Chart | Text | Remark | Download | Table
