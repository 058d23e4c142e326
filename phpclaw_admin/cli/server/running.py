"""Open the listening socket, and serve an app on it: on gunicorn, or on waitress where there is no fork."""

import errno
import ipaddress
import logging
import socket
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click
from flask import Flask, Response, request, request_finished, request_started

from phpclaw_admin.cli.logs import log_for_server
from phpclaw_admin.core.console import console
from phpclaw_admin.operations import uploads
from phpclaw_admin.store.database import close_connections

if TYPE_CHECKING:
    from phpclaw_admin.watch.jobs import JobKind

LOOPBACK = "127.0.0.1"
PORT = click.IntRange(0, 65535)


def listen(host: str, port: int) -> socket.socket:
    host = host.strip().strip("[]") or LOOPBACK
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        address = socket.getaddrinfo(host, port, family, socket.SOCK_STREAM)[0][4]
        return socket.create_server(address, family=family, backlog=2048)
    except (socket.gaierror, UnicodeError):
        raise click.ClickException(
            f"Cannot listen on {host}: no such host. Give the port in --port."
        ) from None
    except OSError as error:
        causes = {
            errno.EADDRINUSE: "it is in use. Stop the other program, or choose another with --port",
            errno.EACCES: "permission denied. Choose one above 1023 with --port",
            errno.EADDRNOTAVAIL: "that is not an address of this machine",
        }
        cause = causes.get(error.errno or 0, error.strerror)
        raise click.ClickException(f"Cannot listen on {host} port {port}: {cause}.") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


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


#: A stream holds a thread for as long as it lasts. Threads are started only when needed.
THREADS = 256


def run_server(
    app: Flask, listener: socket.socket, *, workers: int, level: int, more_jobs: "Sequence[JobKind]" = ()
) -> None:
    from phpclaw_admin.watch.runner import KINDS, Runner

    log_requests(app)
    with app.app_context():
        # Loaded now, the tools are shared by all workers, and the first question does not wait for them.
        _ = console().registry.tools
    jobs = Runner(app, (*more_jobs, *KINDS))
    with log_for_server(level):
        if sys.platform == "win32":
            import waitress

            jobs.start()
            # The app judges forwarded headers itself.
            options = {"threads": THREADS, "connection_limit": 500, "clear_untrusted_proxy_headers": False}
            options["max_request_body_size"] = uploads.MAX_BYTES + 1
            # Reading ahead is how waitress notices that a client has left.
            waitress.serve(app, sockets=[listener], channel_request_lookahead=1, **options)
        else:
            from phpclaw_admin.cli.server.forking import ForkingServer

            # A connection must not be shared by the workers that inherit it.
            with app.app_context():
                close_connections()
            ForkingServer(app, listener, workers, THREADS, jobs).run()
