"""Runs the jobs: for as long as a server lives, or in one pass."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from flask import Flask

from phpclaw_admin.store.database import db
from phpclaw_admin.watch import checks, outbox, schedules, upkeep
from phpclaw_admin.watch.jobs import JobKind, Lease, Planned, planned_jobs, status

logger = logging.getLogger(__name__)

#: In the order of one pass.
KINDS = (upkeep.JOB, checks.JOB, schedules.JOB, outbox.JOB)
_LOOK_SECONDS = 5.0
#: How long one pass waits for a job that another process has.
_WAIT_SECONDS = 120.0


class Runner:
    def __init__(self, app: Flask, kinds: Sequence[JobKind] = KINDS) -> None:
        self._app, self._kinds = app, kinds
        self._stopping, self._look_again = threading.Event(), threading.Event()
        self._running: list[Lease] = []

    def start(self) -> None:
        threading.Thread(target=self._look_for_work, name="jobs", daemon=True).start()

    def stop(self) -> None:
        """Nothing more is begun. The process does not end before what is running has."""
        self._stopping.set()

    def _look_for_work(self) -> None:
        while not self._stopping.is_set():
            self._look_again.clear()
            for kind in self._kinds:
                try:
                    with self._app.app_context():
                        self._begin_due(kind)
                except Exception:
                    logger.exception("Jobs could not be planned", extra={"job": kind.name})
            self._look_again.wait(_LOOK_SECONDS)

    def _begin_due(self, kind: JobKind) -> None:
        for job in planned_jobs(kind):
            running = [lease.job.key for lease in list(self._running) if lease.job.kind is kind]
            if len(running) >= kind.at_once or self._stopping.is_set():
                return
            if job.is_due and job.key not in running and (lease := job.claim(self._stopping)):
                self._running.append(lease)
                threading.Thread(target=self._run, args=(lease,), name=kind.name, daemon=False).start()

    def _run(self, lease: Lease) -> None:
        try:
            with self._app.app_context():
                lease.run()
        except Exception:
            logger.exception("A job's end could not be saved", extra={"job": lease.job.kind.name})
        finally:
            self._running.remove(lease)
            self._look_again.set()

    def run_once(self) -> Counter[tuple[str, bool]]:
        """One pass, now. Counts the jobs by their kind's name and by whether they ended well."""
        ended: Counter[tuple[str, bool]] = Counter()
        for kind in self._kinds:
            with self._app.app_context():
                if kind is outbox.JOB:
                    outbox.hurry()
                jobs = [job for job in planned_jobs(kind) if kind.runs_early or job.is_owed]
            pool = ThreadPoolExecutor(kind.at_once)
            try:
                ended.update(
                    (kind.name, well) for well in pool.map(partial(self._see_done, time.time()), jobs)
                )
            except BaseException:
                self.stop()
                raise
            finally:
                pool.shutdown(cancel_futures=True)
        return ended

    def _see_done(self, since: float, job: Planned) -> bool:
        """Run it, or wait for the process that is running it, and take over if that has died."""
        give_up_at = time.monotonic() + _WAIT_SECONDS
        with self._app.app_context():
            while time.monotonic() < give_up_at and not self._stopping.is_set():
                row = status(job.kind.name, job.key)
                if row is None or (row.holder is None and (row.ran_at or 0) >= since):
                    return True
                if row.holder is None and not job.kind.runs_early and row.due_at != job.due_at:
                    return True
                if lease := job.claim(self._stopping, early=True):
                    return lease.run()
                db.session.commit()
                time.sleep(0.2)
        return False
