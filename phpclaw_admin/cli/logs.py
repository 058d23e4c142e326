"""Logs are JSON lines. They hold ids, names and timings: never a message, a secret or a query string."""

import json
import logging
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from phpclaw_admin.cli.output import warn

_OURS = "phpclaw_admin"
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
# A query string, and what gunicorn quotes of a request that it cannot parse.
_QUOTED_INPUT = re.compile(r"\?\S+|(?<=^Invalid request).*", re.DOTALL)
_MAX_FILE_BYTES = 1024 * 1024


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": _QUOTED_INPUT.sub("", _message_of(record)),
        }
        if _is_ours(record):
            entry |= {name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS}
        if record.exc_info and (error := record.exc_info[1]):
            # Not the exception's text, which may quote a site's data or a password.
            frames = traceback.extract_tb(error.__traceback__)
            entry["error"] = type(error).__name__
            entry["frames"] = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
        return json.dumps(entry, default=str)


def _is_ours(record: logging.LogRecord) -> bool:
    return record.name.startswith(_OURS)


def _message_of(record: logging.LogRecord) -> str:
    """Libraries put headers and payloads in their messages' arguments."""
    return record.getMessage() if _is_ours(record) or record.name.startswith("gunicorn") else str(record.msg)


class _TerminalLog(logging.Handler):
    """Our warnings are shown. Errors go to a file, since the command already says what failed."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR:
            with suppress(OSError):
                self._append(JsonLines().format(record))
        elif _is_ours(record):
            warn(record.getMessage())

    def _append(self, line: str) -> None:
        from phpclaw_admin.cli.environment import terminal_folder

        file = terminal_folder() / "errors.log"
        is_full = file.exists() and file.stat().st_size > _MAX_FILE_BYTES
        with file.open("w" if is_full else "a", encoding="utf-8") as log:
            print(line, file=log)


@contextmanager
def log_for_terminal(verbose: bool) -> Iterator[None]:
    with _logging_to(_stderr(), logging.DEBUG) if verbose else _logging_to(_TerminalLog(), logging.WARNING):
        yield


@contextmanager
def log_for_server(level: int) -> Iterator[None]:
    """`--verbose` still lowers the level."""
    with _logging_to(_stderr(), min(level, logging.getLogger(_OURS).getEffectiveLevel())):
        yield


def _stderr() -> logging.Handler:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonLines())
    return handler


@contextmanager
def _logging_to(handler: logging.Handler, level: int) -> Iterator[None]:
    root, ours = logging.getLogger(), logging.getLogger(_OURS)
    before = root.handlers, ours.level
    root.handlers = [handler]
    ours.setLevel(level)
    try:
        yield
    finally:
        root.handlers = before[0]
        ours.setLevel(before[1])
