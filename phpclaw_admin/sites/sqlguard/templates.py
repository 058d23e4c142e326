"""Fill in a statement's table prefix and placeholders. The guard then judges the finished text."""

import math
import re
from collections.abc import Callable, Mapping, Sequence

from phpclaw_admin.sites.spec import Dialect
from phpclaw_admin.sites.sqlguard.errors import InvalidBindingError
from phpclaw_admin.sites.statements import literal

Scalar = str | int | float | bool | None
#: A list fills `%s`, `%d` and `%f`, as in WordPress. A mapping fills `:name`, as in Joomla.
Bindings = Sequence[Scalar] | Mapping[str, Scalar]

_COMMON = r"""`[^`]*+`?|/\*.*?(?:\*/|\Z)|::|\#__"""
_PLACEHOLDERS = r"""(?P<positional>'%s'|%[sdf]\b)|:(?P<named>[A-Za-z_]\w*)"""
_STANDARD_TEXT = r"""(?P<text>'[^']*+'?|"[^"]*+"?)|--[^\n]*"""
_MYSQL_TEXT = r"""(?P<text>'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)|(?:--\s|\#)[^\n]*"""
_CODE_FENCE = re.compile(r"\A```(?:sql)?\s(.*)```\Z", re.DOTALL | re.IGNORECASE)


def fill_in(sql: str, bindings: Bindings, prefix: str, dialect: Dialect) -> str:
    sql = _CODE_FENCE.sub(r"\1", sql.lstrip("\ufeff").strip()).replace("{prefix}", prefix)
    quoted = _MYSQL_TEXT if dialect == "mysql" else _STANDARD_TEXT
    filler = _Filler(bindings, prefix, dialect)
    filled = re.sub(f"{_PLACEHOLDERS}|{_COMMON}|{quoted}", filler.replace, sql, flags=re.DOTALL)
    if filler.waiting:
        raise InvalidBindingError("There are more bindings than %s, %d and %f placeholders outside quotes.")
    return filled


def _binding(value: Scalar, dialect: Dialect) -> str:
    if value is None or isinstance(value, str):
        return literal(value, dialect)
    if isinstance(value, float) and not math.isfinite(value):
        raise InvalidBindingError("A binding must be a finite number.")
    # Without brackets, `1-%d` with a negative number would open a comment.
    return f"({value})" if value < 0 else str(value + 0)


class _Filler:
    def __init__(self, bindings: Bindings, prefix: str, dialect: Dialect) -> None:
        self.prefix = prefix
        self.dialect = dialect
        self.named: dict[str, Scalar] | None = None
        self.waiting: list[Scalar] = []
        if isinstance(bindings, Mapping):
            self.named = {key.lstrip(":"): value for key, value in bindings.items()}
        else:
            self.waiting += bindings
        self.is_prepared = bool(self.waiting)

    def replace(self, match: re.Match[str]) -> str:
        text = match[0]
        if match["positional"] and self.named is None and (self.is_prepared or text[0] == "%"):
            return self._next_value(text.strip("'"))
        if match["named"] and self.named is not None:
            if match["named"] not in self.named:
                raise InvalidBindingError(f"bindings has no value for {text}.")
            return _binding(self.named[match["named"]], self.dialect)
        if text.lstrip('`"').startswith("#__"):
            return text.replace("#__", self.prefix)
        return text.replace("%%", "%") if match["text"] and self.is_prepared else text

    def _next_value(self, placeholder: str) -> str:
        if not self.waiting:
            raise InvalidBindingError("There are fewer bindings than %s, %d and %f placeholders.")
        value = self.waiting.pop(0)
        if value is None:
            return "NULL"
        try:
            return _binding(_CONVERSIONS[placeholder](value), self.dialect)
        except (ValueError, OverflowError):
            raise InvalidBindingError(f"The binding for {placeholder} must be a number.") from None


_CONVERSIONS: dict[str, Callable[[str | float], Scalar]] = {
    "%s": lambda value: str(int(value) if isinstance(value, bool) else value),
    "%d": int,
    "%f": float,
}
