"""A statement with its values written in, for a person to read or to run again."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from phpclaw_admin.sites.spec import Dialect

_QUESTION_MARK = re.compile(r"""'[^']*'|"[^"]*"|\?""")


def with_values(sql: str, parameters: Mapping[str, Any] | Sequence[Any], dialect: Dialect) -> str:
    if isinstance(parameters, Mapping):
        return sql % {name: literal(value, dialect) for name, value in parameters.items()}
    literals = (literal(value, dialect) for value in parameters)
    if dialect != "sqlite":
        return sql % tuple(literals)
    return _QUESTION_MARK.sub(lambda match: next(literals, "?") if match[0] == "?" else match[0], sql)


def literal(value: object, dialect: Dialect) -> str:
    if not isinstance(value, str | date):
        return "NULL" if value is None else str(value)
    text = str(value).replace("'", "''")
    return "'" + (text.replace("\\", "\\\\") if dialect == "mysql" else text) + "'"
