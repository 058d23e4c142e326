"""Why a statement was not run. Each message says how to mend it."""

from typing import Any


class SqlRefusedError(Exception):
    code: str

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.details = details


class BlockedStatementError(SqlRefusedError):
    """It is, or may be, more than a plain read."""

    code = "BLOCKED_STATEMENT"


class BlockedIdentifierError(SqlRefusedError):
    """It names a secret table or column."""

    code = "BLOCKED_IDENTIFIER"


class InvalidSqlError(SqlRefusedError):
    code = "INVALID_SQL"


class InvalidBindingError(SqlRefusedError):
    code = "INVALID_BINDING"
