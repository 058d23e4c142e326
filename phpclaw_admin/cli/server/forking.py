"""gunicorn's threaded workers, set up for long streams."""

import gc
import logging
import resource
import signal
import socket
import threading
from contextlib import suppress
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.glogging import Logger

from phpclaw_admin.cli.output import note
from phpclaw_admin.core.console import console
from phpclaw_admin.watch.runner import Runner

#: How long running turns may take to finish. systemd's own patience is 90 seconds.
GRACE_SECONDS = 80
#: Those that have not are then stopped, and save their text so far.
_SECONDS_TO_SAVE = 5
_OPEN_FILES = 8192


class ForkingServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, listener: socket.socket, workers: int, threads: int, jobs: Runner) -> None:
        self._app, self._jobs = app, jobs
        self._settings = {
            "bind": f"fd://{listener.detach()}",
            "worker_class": "gthread",
            "workers": workers,
            "threads": threads,
            "graceful_timeout": GRACE_SECONDS + _SECONDS_TO_SAVE,
            "keepalive": 5,
            "logger_class": _SharedLog,
            "control_socket_disable": True,
            "proc_name": "phpclaw",
            # The app judges forwarded headers itself.
            "forwarded_allow_ips": "",
            "post_worker_init": lambda worker: self._worker_started(worker),
            "worker_int": lambda worker: self._stop_turns(),
            "worker_exit": lambda arbiter, worker: _wait_for_threads(jobs),
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._settings.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app

    def run(self) -> None:
        _allow_more_open_files()
        # What is loaded stays shared between workers only if the collector leaves it alone.
        gc.freeze()
        _Arbiter(self).run()

    def _worker_started(self, worker: Any) -> None:
        # A terminal signals every process. The arbiter alone decides what that means.
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)

        def wind_down(*signal_and_frame: object) -> None:
            self._jobs.stop()
            worker.handle_exit(*signal_and_frame)
            deadline = threading.Timer(GRACE_SECONDS, self._stop_turns)
            deadline.daemon = True
            deadline.start()

        signal.signal(signal.SIGTERM, wind_down)
        self._jobs.start()

    def _stop_turns(self) -> None:
        self._jobs.stop()
        with self._app.app_context():
            console().heartbeat.stop_all()


class _Arbiter(Arbiter):  # type: ignore[misc]
    """Ctrl+C and a closed terminal stop the server as gently as SIGTERM does."""

    def __init__(self, app: ForkingServer) -> None:
        self._under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        super().__init__(app)

    def handle_int(self) -> None:
        note("\nStopping once running replies have finished. Press Ctrl+C again to stop now.")
        self.handle_term()

    def handle_hup(self) -> None:
        if not self._under_nohup:
            self.handle_term()


class _SharedLog(Logger):  # type: ignore[misc]
    """Sends gunicorn's entries through our handler, at our level."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True
        self.error_log.setLevel(max(logging.INFO, logging.getLogger(__name__).getEffectiveLevel()))


def _wait_for_threads(jobs: Runner) -> None:
    """A turn goes on after its browser has left, so an end of requests is not yet an end of work."""
    jobs.stop()
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join()


def _allow_more_open_files() -> None:
    """A stream needs several, and macOS starts a process with 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
