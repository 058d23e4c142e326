"""Serve an app until told to stop: on gunicorn, or on waitress where there is no fork."""

import logging
import socket
import sys
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from flask import Flask

from phpclaw_admin.chat.console import console
from phpclaw_admin.cli.logs import log_for_server
from phpclaw_admin.cli.server.access_log import log_requests
from phpclaw_admin.store.database import close_connections

logger = logging.getLogger(__name__)

#: A stream holds a thread for as long as it lasts. Threads are started only when needed.
THREADS = 256
CHORE_INTERVAL_SECONDS = 600

#: Every worker of every host does it, so it must be safe to repeat.
Chore = Callable[[], object]


def run_server(
    app: Flask, listener: socket.socket, *, workers: int, chores: Sequence[Chore], level: int
) -> None:
    log_requests(app)
    with app.app_context():
        # Loaded now, the tools are shared by all workers, and the first question does not wait for them.
        _ = console().registry.tools
    start_chores = partial(_start_chores, app, chores)
    with log_for_server(level):
        if sys.platform == "win32":
            import waitress

            start_chores()
            # The app judges forwarded headers itself.
            options = {"threads": THREADS, "connection_limit": 500, "clear_untrusted_proxy_headers": False}
            # Reading ahead is how waitress notices that a client has left.
            waitress.serve(app, sockets=[listener], channel_request_lookahead=1, **options)
        else:
            from phpclaw_admin.cli.server.forking import ForkingServer

            # A connection must not be shared by the workers that inherit it.
            with app.app_context():
                close_connections()
            ForkingServer(app, listener, workers, THREADS, start_chores).run()


def _start_chores(app: Flask, chores: Sequence[Chore]) -> None:
    threading.Thread(target=_do_chores, args=(app, chores), name="chores", daemon=True).start()


def _do_chores(app: Flask, chores: Sequence[Chore]) -> None:
    while True:
        for chore in chores:
            try:
                with app.app_context():
                    chore()
            except Exception:
                logger.exception("Periodic upkeep failed, and will be tried again")
        time.sleep(CHORE_INTERVAL_SECONDS)
