"""Apply the rules for secrets to many rows at once."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from phpclaw_admin.sites.secrets.hiding import Hiding, key_columns
from phpclaw_admin.sites.secrets.rows import row_cleaner


class BatchCleaner:
    """Works a column at a time, so that numbers and dates cost nothing, and a repeated value little."""

    def __init__(
        self, hiding: Hiding, table: str, columns: Sequence[str], types: Mapping[str, str], encoding: str
    ) -> None:
        hidden, keys = hiding.hidden_columns(table, columns), key_columns(columns)
        #: For each column to clean: its place, those of the columns that decide it, and the rule.
        self._plans = []
        for index, column in enumerate(columns):
            if column in hidden or column in keys or types.get(column, "text") in ("text", "varchar", "blob"):
                inputs = [column, keys[column]] if column in keys else [column]
                rule = row_cleaner(hiding, table, inputs, encoding)
                self._plans.append((index, [columns.index(name) for name in inputs], rule))

    def clean(self, rows: Sequence[Sequence[Any]]) -> Iterable[Sequence[Any]]:
        original = list(zip(*rows, strict=True))
        cleaned: list[Sequence[Any]] = list(original)
        for index, inputs, rule in self._plans:
            cells = list(zip(*(original[place] for place in inputs), strict=True))
            results = {cell: rule(cell)[0] for cell in set(cells)}
            cleaned[index] = list(map(results.__getitem__, cells))
        return zip(*cleaned, strict=True)
