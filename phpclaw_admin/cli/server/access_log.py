"""One log entry for each request, written when its reply has ended."""

import logging
import time

from flask import Flask, Response, request, request_finished, request_started

logger = logging.getLogger(__name__)

_STARTED = "phpclaw.started"


def log_requests(app: Flask) -> None:
    request_started.connect(_note_start, app)
    request_finished.connect(_log_on_close, app)


def _note_start(app: Flask, **extra: object) -> None:
    request.environ[_STARTED] = time.perf_counter()


def _log_on_close(app: Flask, response: Response, **extra: object) -> None:
    is_routine = request.endpoint == "static" or request.path == "/healthz"
    level = logging.DEBUG if is_routine and response.status_code < 400 else logging.INFO
    started = request.environ.get(_STARTED, time.perf_counter())
    fields = {
        "method": request.method,
        # The route's pattern, since a path may hold a token or anything that a visitor typed.
        "route": request.url_rule.rule if request.url_rule else None,
        "status": response.status_code,
        "client": request.remote_addr,
    }

    def write() -> None:
        elapsed = round((time.perf_counter() - started) * 1000)
        logger.log(level, "request", extra=fields | {"duration_ms": elapsed})

    # A file is handed straight to the server, which does not call back.
    if response.direct_passthrough:
        write()
    else:
        response.call_on_close(write)
