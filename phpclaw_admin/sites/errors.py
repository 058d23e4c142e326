"""Failures to reach or read a site. Every message is one line, safe to show, and holds no secret."""


class SiteError(Exception):
    code = "SITE_ERROR"

    def __init__(self, message: str, part: str = "") -> None:
        super().__init__(message)
        #: Which part of the connection is at fault, if known, such as host, password or prefix.
        self.part = part


class SiteUnavailableError(SiteError):
    """The host, account, database, prefix or configuration is wrong, or the server is down."""

    code = "SITE_UNAVAILABLE"


class QueryTimeoutError(SiteError):
    code = "QUERY_TIMEOUT"


class QueryError(SiteError):
    """The server refused a statement. `detail` is its own text, which may quote site data."""

    code = "DATABASE_ERROR"

    def __init__(self, message: str, *, detail: str = "", malformed: bool = False) -> None:
        super().__init__(message)
        self.detail = detail
        #: A syntax error, or an unknown table, column or function: the author of the SQL can mend it.
        self.malformed = malformed


class HiddenDataError(QueryError):
    code = "BLOCKED_IDENTIFIER"


class MissingTableError(QueryError):
    pass
