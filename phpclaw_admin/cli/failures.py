"""Any failure becomes one plain line on stderr and a non-zero status."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from phpclaw_admin.cli.output import note, one_line

logger = logging.getLogger(__name__)

#: What a shell reports for a program that SIGINT or SIGPIPE ended.
INTERRUPTED, PIPE_CLOSED = 130, 141


class _UsageLine(click.ClickException):
    exit_code = click.UsageError.exit_code


@contextmanager
def one_line_failures() -> Iterator[None]:
    try:
        yield
    except (click.exceptions.Exit, click.exceptions.NoArgsIsHelpError):
        raise
    except click.UsageError as error:
        hint = f" See: {error.ctx.command_path} --help" if error.ctx else ""
        raise _UsageLine(
            f"{one_line(error.format_message()).rstrip('.')}.{hint}".replace("?.", "?")
        ) from None
    except (KeyboardInterrupt, click.Abort):
        note("\nInterrupted." if sys.stderr.isatty() else "Interrupted.")
        raise click.exceptions.Exit(INTERRUPTED) from None
    except Exception as error:
        _discard_unwritten_output()
        # The MCP server's tasks fail in groups.
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, BrokenPipeError):
            raise click.exceptions.Exit(PIPE_CLOSED) from None
        raise click.ClickException(describe(error)) from None


def describe(error: Exception) -> str:
    from sqlalchemy.exc import SQLAlchemyError

    from phpclaw_admin.errors import ConsoleError, InvalidError, RefusedError
    from phpclaw_admin.providers.types import ProviderError
    from phpclaw_admin.sites.errors import SiteError
    from phpclaw_admin.store.errors import describe_failure

    if isinstance(error, click.ClickException):
        return one_line(error.format_message())
    if isinstance(error, InvalidError | ProviderError | RefusedError | SiteError):
        return one_line(error)
    if isinstance(error, ConsoleError | SQLAlchemyError | OSError):
        return one_line(describe_failure(error))
    logger.error("The command failed", exc_info=error)
    return f"Something unexpected went wrong ({type(error).__name__}). Run it with --verbose to see where."


def _discard_unwritten_output() -> None:
    """Python would try again at exit, and complain at length."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
