"""Failures with a message that is one line and safe to show."""

from sqlalchemy.exc import InterfaceError, OperationalError, SQLAlchemyError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from phpclaw_admin.errors import ConsoleError


class StoreError(ConsoleError):
    """The data folder, the store or Redis cannot be used."""


#: What a request meets when the store, its disk or Redis is out of order.
OUTAGES = (StoreError, OperationalError, InterfaceError, PoolTimeoutError, OSError)
#: For a caller who may be a stranger, since the cause may name this machine's files.
UNAVAILABLE = "The console's own storage is not available. Its log says why."


def describe_failure(error: ConsoleError | SQLAlchemyError | OSError) -> str:
    """A driver's own text is left out, since it may quote the statement's values."""
    if isinstance(error, ConsoleError):
        return str(error)
    cause = str(getattr(error, "orig", error)).lower()
    if "is full" in cause or "no space left" in cause:
        return "The console's disk is full. Free some space and try again."
    if "disk i/o error" in cause:
        return "The console cannot write to its disk, which may be full. Check it, then try again."
    if isinstance(error, OSError):
        return f"{error.strerror or error}: {error.filename}" if error.filename else str(error)
    return "The console's own database is not available. Check it, then try again."
