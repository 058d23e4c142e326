"""Apply the rules for secrets to many rows at once."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from phpclaw_admin.sites.secrets.places import Places
from phpclaw_admin.sites.secrets.rows import cell_rules


class BatchCleaner:
    """Works a column at a time, so that numbers and dates cost nothing, and a repeated value little."""

    def __init__(
        self, places: Places, table: str, columns: Sequence[str], types: Mapping[str, str], encoding: str
    ) -> None:
        #: For each column to clean: its position, that of the column which decides its place, and the rule.
        self._plans = [
            (columns.index(column), columns.index(deciding or column), rule)
            for column, (deciding, rule) in cell_rules(places, table, columns, types, encoding).items()
        ]

    def clean(self, rows: Sequence[Sequence[Any]]) -> Iterable[Sequence[Any]]:
        original = list(zip(*rows, strict=True))
        cleaned: list[Sequence[Any]] = list(original)
        for index, deciding, rule in self._plans:
            cells = list(zip(original[index], original[deciding], strict=True))
            results = {cell: rule(*cell) for cell in set(cells)}
            cleaned[index] = list(map(results.__getitem__, cells))
        return zip(*cleaned, strict=True)
