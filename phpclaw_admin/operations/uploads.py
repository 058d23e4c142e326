"""Taking in a dump from a browser, and importing it while any worker can tell how far that is.

The dump holds secrets, so its file never has a name: the system frees it however the process ends.
"""

import json
import logging
import os
import shutil
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, replace
from secrets import token_hex
from typing import IO, BinaryIO, Literal, cast

from flask import Flask, current_app

from phpclaw_admin.core.console import console
from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations import sites
from phpclaw_admin.sites.discovery import SiteRequest, check_request
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.snapshot.importer import named_encoding
from phpclaw_admin.store import sites as stored
from phpclaw_admin.store.errors import OUTAGES, describe_failure

logger = logging.getLogger(__name__)

MAX_GB = 4
MAX_BYTES = MAX_GB * 1024**3
#: An upload that has not been heard of for this long has lost its browser or its worker.
SILENT_SECONDS = 30
_REPORT_SECONDS = 1
_KEPT_SECONDS = 3600
_PIECE_BYTES = 256 * 1024

Stage = Literal["receiving", "importing", "done", "failed", "interrupted"]


@dataclass(frozen=True)
class Upload:
    #: Its `dump` is the file's name.
    request: SiteRequest
    size: int
    #: The site is there already, and gets a new snapshot.
    replaces: bool
    #: When the file was last changed, in seconds since 1970.
    changed_at: int | None = None


@dataclass
class Status:
    id: str
    file: str
    stage: Stage = "receiving"
    #: Of the present stage.
    percent: int = 0
    error: str = ""
    #: The part of the request that the error is about, if known.
    part: str = ""
    heard_at: float = 0

    @property
    def is_running(self) -> bool:
        return self.stage in ("receiving", "importing")


def status_of(name: str) -> Status | None:
    """The site's latest upload, for an hour."""
    saved = console().state.get(f"upload:{name}")
    status = Status(**json.loads(saved)) if saved else None
    if status and status.is_running and time.time() - status.heard_at > SILENT_SECONDS:
        status.stage = "interrupted"
    return status


def check(upload: Upload) -> None:
    """Raise for whatever can be known to be wrong before a byte is sent."""
    request = upload.request
    check_request(request)
    named_encoding(request.encoding)
    if not upload.replaces and stored.find_site(request.name):
        raise stored.name_taken(request.name)
    if upload.size > MAX_BYTES:
        raise InvalidError(f"The file is larger than {MAX_GB} GB. Compress it with gzip.", "dump")
    if not upload.size:
        raise InvalidError("The file is empty.", "dump")
    if upload.size > shutil.disk_usage(console().home.path).free:
        raise InvalidError("The server's disk has no room for this file.", "dump")
    _refuse_if_running(status_of(request.name))


def receive(upload: Upload, content: IO[bytes]) -> None:
    """Returns once the file is here. The import goes on, and `status_of` follows it."""
    check(upload)
    job = _Job(upload)
    with ExitStack() as unless_started:
        unless_started.callback(job.end, "interrupted")
        try:
            file = unless_started.enter_context(tempfile.TemporaryFile(dir=console().home.path))
            job.copy(content, file)
        except ConnectionError as error:
            raise InvalidError("The upload broke off. Try again.", "dump") from error
        except OSError as error:
            raise InvalidError(f"The file could not be stored: {error.strerror}.", "dump") from error
        job.status.stage, job.status.percent = "importing", 0
        job.report()
        app = current_app._get_current_object()  # type: ignore[attr-defined]
        threading.Thread(target=job.run, args=(app, file), name="import", daemon=True).start()
        unless_started.pop_all()


def _refuse_if_running(status: Status | None) -> None:
    if status and status.is_running:
        raise InvalidError(f"{status.file} is already on its way to this site. Wait for it to finish.")


class _Job:
    def __init__(self, upload: Upload) -> None:
        self._upload, self._name, self._state = upload, upload.request.name, console().state
        self.status = Status(token_hex(8), str(upload.request.dump))
        _refuse_if_running(earlier := status_of(self._name))
        # Of several that would follow the same upload, one gets the bucket's only token.
        if self._state.reserve(f"upload:{self._name}:{earlier and earlier.id}", 1, 0) is None:
            _refuse_if_running(self.status)
        self._save()

    def copy(self, content: IO[bytes], file: IO[bytes]) -> None:
        size = self._upload.size
        while (missing := size - file.tell()) and (piece := content.read(min(missing, _PIECE_BYTES))):
            file.write(piece)
            self.advance(file.tell(), size)
            if time.time() - self.status.heard_at > _REPORT_SECONDS:
                self.report()
        if missing:
            raise ConnectionError
        file.flush()
        if self._upload.changed_at and os.utime in os.supports_fd:
            os.utime(file.fileno(), (self._upload.changed_at,) * 2)

    def advance(self, done: int, total: int) -> None:
        self.status.percent = 100 * done // total

    def report(self) -> None:
        if not self._is_latest():
            raise InvalidError("This upload stalled, and another has taken its place.")
        self._save()

    def run(self, app: Flask, file: IO[bytes]) -> None:
        ended = threading.Event()
        reporter = threading.Thread(target=self._keep_reporting, args=(ended,), daemon=True)
        reporter.start()
        with app.app_context(), file:
            self._import(cast(BinaryIO, file))
        ended.set()
        reporter.join()
        self.end("failed" if self.status.error else "done")

    def end(self, stage: Stage) -> None:
        self.status.stage = stage
        with suppress(InvalidError, *OUTAGES):
            self.report()

    def _import(self, file: BinaryIO) -> None:
        save = sites.edit_site if self._upload.replaces else sites.add_site
        try:
            save(replace(self._upload.request, upload=file), self.advance)
        except SiteError as error:
            self.status.error, self.status.part = str(error), error.part
        except InvalidError as error:
            self.status.error = str(error)
        except OUTAGES as error:
            self.status.error = describe_failure(error)
        except Exception:
            logger.exception("Importing an uploaded dump failed")
            self.status.error = "The console hit a fault. Its log has the details."

    def _keep_reporting(self, ended: threading.Event) -> None:
        while not ended.wait(_REPORT_SECONDS):
            with suppress(InvalidError, *OUTAGES):
                self.report()

    def _is_latest(self) -> bool:
        saved = self._state.get(f"upload:{self._name}")
        return saved is None or json.loads(saved)["id"] == self.status.id

    def _save(self) -> None:
        self.status.heard_at = time.time()
        self._state.set(f"upload:{self._name}", json.dumps(asdict(self.status)), _KEPT_SECONDS)
