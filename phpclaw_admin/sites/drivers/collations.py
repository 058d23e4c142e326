"""MariaDB's usual collations, so that a snapshot sorts and compares text as its site does.

A file in `weights/` holds what the server's WEIGHT_STRING gives. Each line begins a run of characters: the
first code point, by how much the weight rises with each further one, and the first one's weight.
"""

from bisect import bisect
from functools import cached_property
from pathlib import Path
from textwrap import wrap

WEIGHTS_FOLDER = Path(__file__).with_name("weights")


class Collation(dict[int, str]):
    """A table for `str.translate`, filled as characters are met."""

    def __init__(self, name: str) -> None:
        self._file = WEIGHTS_FOLDER / f"{name}.txt"

    @cached_property
    def _runs(self) -> list[str]:
        return self._file.read_text(encoding="ascii").splitlines()

    def __missing__(self, point: int) -> str:
        first, step, *start = self._runs[bisect(self._runs, f"{min(point, 0xFFFFF):05X}~") - 1].split()
        weight = ""
        if start:
            weight = f"{int(start[0], 16) + int(step) * (point - int(first, 16)):0{len(start[0])}X}"
        self[point] = "".join(chr(int(part, 16)) for part in wrap(weight, 4))
        return self[point]

    def compare(self, left: str, right: str) -> int:
        if left == right:
            return 0
        left, right = left.rstrip(" ").translate(self), right.rstrip(" ").translate(self)
        return (left > right) - (left < right)


#: Snapshots' indexes are in these orders, so a collation must never change under its name.
COLLATIONS = {name: Collation(name) for name in ("general_ci", "unicode_ci", "unicode_520_ci")}
