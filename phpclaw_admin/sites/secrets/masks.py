"""The rules of `places` and `forms` as SQL, so that a withheld value is gone before a query can test it.

A mask goes by key and post type, and then by the form of a short value. No pattern meets a long text.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from phpclaw_admin.sites.secrets import forms, known
from phpclaw_admin.sites.secrets.names import SECRET_NAMES
from phpclaw_admin.sites.secrets.places import CLOSED_TYPES, POST_ADDRESS, POST_BODY, Names, Place, Places
from phpclaw_admin.sites.secrets.text import WITHHELD
from phpclaw_admin.sites.spec import Dialect
from phpclaw_admin.sites.statements import literal

#: A condition, and whether a cell that meets it is shown.
Step = tuple[str, bool]


@dataclass(frozen=True)
class Mask:
    """The first step whose condition holds decides. If none does, the cell is shown."""

    cell: str
    steps: list[Step]
    dialect: Dialect

    @property
    def value(self) -> str:
        masked = self._case(self.cell, f"'{WITHHELD}'")
        # In SQLite a CASE compares neither as text nor in any letter case, as the column did.
        return f"CAST({masked} AS TEXT) COLLATE NOCASE" if self.dialect == "sqlite" else masked

    @property
    def applies(self) -> str:
        """The condition that the cell is withheld."""
        return f"{self._case('0', '1')} = 1"

    def _case(self, shown: str, withheld: str) -> str:
        steps = " ".join(f"WHEN {test} THEN {shown if shows else withheld}" for test, shows in self.steps)
        return f"CASE {steps} ELSE {shown} END"


class MaskWriter:
    """Its methods take cells as SQL, such as `t.meta_value`, which must be of a text type."""

    def __init__(self, places: Places, dialect: Dialect) -> None:
        self._places = places
        self._dialect = dialect

    def unknown(self, cell: str) -> Mask:
        return Mask(cell, self._by_form(cell), self._dialect)

    def keyed(self, cell: str, key: str, table: str, column: str, *, is_text: bool = True) -> Mask:
        """As `Places.key`, for a value whose place depends on the key beside it."""
        places, lower = self._places, f"LOWER({key})"
        content = places.content_keys(table)
        steps = [(self._among(lower, {*known.SECRET_KEYS, *places.added}), False)]
        if shown := content.exact | places.opened:
            steps.append((self._among(lower, shown), True))
        steps.append((self._is_secret_name(key), False))
        if is_text and places.column(table, column) is not Place.CONTENT:
            if content.patterns:
                steps.append((self._like(lower, content), True))
            steps += self._by_form(cell)
        return Mask(cell, steps, self._dialect)

    def post_text(self, column: str, post: str, parent: str | None) -> Mask:
        """`post` and `parent` are aliases. A revision goes by its parent, and is withheld without one."""
        # A slug and a guid are made from the title, and so go by it.
        cell, own_type = f"{post}.{'post_title' if column in POST_ADDRESS else column}", f"{post}.post_type"
        kind = f"COALESCE({parent}.post_type, {own_type})" if parent else own_type
        steps: list[Step] = []
        if column in POST_BODY:
            steps += [
                (
                    f"{row}.post_password <> '' AND NOT {self._among(f'{row}.post_type', known.ORDER_TYPES)}",
                    False,
                )
                for row in filter(None, (post, parent))
            ]
        steps += [(self._among(kind, self._places.content_types), True), (f"{cell} = ''", True)]
        if column in POST_BODY:
            closed = self._among(kind, {"revision", *CLOSED_TYPES.exact})
            steps.append((f"{closed} OR {self._like(kind, CLOSED_TYPES)}", False))
        else:
            steps.append((self.matches(f"SUBSTR({cell}, 1, 255)", forms.KEY_IN_TITLE), False))
        patterns = [f"{_escaped(opening)}%" for opening in forms.CODE_OPENINGS]
        patterns += [f"%{_escaped(mark)}%" for mark in forms.CODE_MARKS]
        steps += [(self._like_any(cell, patterns), False), (f"{cell} LIKE '% %'", True), *self._by_form(cell)]
        return Mask(f"{post}.{column}", steps, self._dialect)

    def comment_text(self, cell: str, comment_type: str) -> Mask:
        steps = [(self._among(comment_type, known.COMMENT_TYPES), True), *self._by_form(cell)]
        return Mask(cell, steps, self._dialect)

    def matches(self, text: str, pattern: str) -> str:
        """Letter case counts."""
        quoted = literal(pattern, self._dialect)
        if self._dialect == "mysql":
            return f"(CONVERT({text} USING utf8mb4) COLLATE utf8mb4_bin REGEXP {_in_utf8(pattern)})"
        return f"({text} ~ {quoted})" if self._dialect == "postgresql" else f"HAS_PATTERN({text}, {quoted})"

    def _by_form(self, cell: str) -> list[Step]:
        """As `forms.is_harmless`."""
        length = "CHAR_LENGTH" if self._dialect == "mysql" else "LENGTH"
        return [
            (f"{cell} IS NULL", True),
            (f"{length}({cell}) > {forms.LONGEST_LABEL}", False),
            (self.matches(cell, forms.PLAIN_VALUE), True),
            (self.matches(cell, forms.NO_LABEL), False),
            (f"{self.matches(cell, forms.HAS_PAIRS)} AND {self._is_secret_name(cell)}", False),
        ]

    def _is_secret_name(self, name: str) -> str:
        lower = f"LOWER(REPLACE(SUBSTR({name}, 1, 255), ' ', '_'))"
        rules = (
            self.matches(lower, pattern) + (f" AND NOT {self.matches(lower, unless)}" if unless else "")
            for pattern, unless in SECRET_NAMES
        )
        return f"({' OR '.join(rules)})"

    def _among(self, text: str, names: Iterable[str]) -> str:
        return f"({text} IN ({', '.join(literal(name, self._dialect) for name in sorted(names))}))"

    def _like(self, text: str, names: Names) -> str:
        return self._like_any(text, [_escaped(name).replace("*", "%") for name in names.patterns])

    def _like_any(self, text: str, patterns: Iterable[str]) -> str:
        like = "ILIKE" if self._dialect == "postgresql" else "LIKE"
        tests = (f"{text} {like} {literal(pattern, self._dialect)} ESCAPE '!'" for pattern in patterns)
        return f"({' OR '.join(tests)})"


def _escaped(text: str) -> str:
    return text.replace("!", "!!").replace("%", "!%").replace("_", "!_")


def _in_utf8(pattern: str) -> str:
    """The connection's character set may lack a pattern's letters."""
    return literal(pattern, "mysql") if pattern.isascii() else f"_utf8mb4 X'{pattern.encode().hex()}'"
