"""Jobs, leased in the store so that any number of workers and hosts run each one once.

A job's row says when it is due. A worker takes its lease, keeps renewing it, and moves the due time on only
when the run has ended. So a killed worker's job is run again, and a run must be safe to repeat.
"""

import hashlib
import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Engine, delete, or_, select, update
from sqlalchemy.exc import SQLAlchemyError
from ulid import ULID

from phpclaw_admin.store.database import changed_rows, db, side_engine, upsert
from phpclaw_admin.store.errors import describe_failure
from phpclaw_admin.store.watch_models import Job
from phpclaw_admin.watch.timing import Every, Timing

logger = logging.getLogger(__name__)

LEASE_SECONDS = 30.0
_RENEW_SECONDS = 5.0


@dataclass(frozen=True)
class JobKind:
    name: str
    #: The jobs that there should be, by key. Their rows are kept in step with it.
    plans: Callable[[], Mapping[str, Timing]]
    #: Gets the key, and the latest planned time that has passed. If it raises, it is tried again.
    run: Callable[[str, datetime], object]
    #: How many one process runs side by side.
    at_once: int = 2
    #: Whether `watch --once` runs it even though it is not due.
    runs_early: bool = False


def chore(name: str, work: Callable[[], object]) -> JobKind:
    """One job, every ten minutes."""
    return JobKind(name, lambda: {"": Every(600)}, lambda key, due: work(), runs_early=True)


class Postponed(Exception):  # noqa: N818 - it is no error
    """Raised by a run that is to be repeated later, for the same due time."""

    def __init__(self, until: datetime) -> None:
        self.until = until


def retry_delay(failures: int) -> float:
    """In seconds: 1, 4 and 16 minutes, and then an hour."""
    return 60.0 * min(4 ** min(failures - 1, 3), 60)


def status(kind: str, key: str) -> Job | None:
    return db.session.get(Job, (kind, key), populate_existing=True)


def make_due(kind: str, keys: Collection[str]) -> None:
    """The caller commits."""
    changed_rows(update(Job).where(Job.kind == kind, Job.name.in_(keys)).values(due_at=time.time()))


@dataclass(frozen=True)
class Planned:
    """A job as it was last seen."""

    kind: JobKind
    key: str
    timing: Timing
    due_at: float
    held_until: float
    failures: int

    @property
    def is_owed(self) -> bool:
        return self.due_at <= time.time()

    @property
    def is_due(self) -> bool:
        """Owed, and neither running nor waiting for another try."""
        return self.is_owed and self.held_until <= time.time()

    def claim(self, stopping: threading.Event, *, early: bool = False) -> "Lease | None":
        """None if another has it, or has run it since it was seen. `early` waits for no retry. Commits."""
        lease, now = Lease(self, side_engine(), stopping), time.time()
        wanted = [or_(Job.held_until <= now, Job.holder.is_(None)) if early else Job.held_until <= now]
        if not (early and self.kind.runs_early):
            wanted.append(Job.due_at == self.due_at)
        taking = update(Job).where(*_row(self.kind, self.key), *wanted)
        is_taken = changed_rows(taking.values(holder=lease.holder, held_until=now + LEASE_SECONDS))
        db.session.commit()
        return lease if is_taken else None


@dataclass(frozen=True)
class Lease:
    job: Planned
    engine: Engine
    #: Set when the process is to end soon.
    stopping: threading.Event
    holder: str = field(default_factory=lambda: str(ULID()))

    def run(self) -> bool:
        """Run the job and give the lease back. False if it failed."""
        job, started, ended = self.job, _moment(time.time()), threading.Event()
        threading.Thread(target=self._keep_until, args=(ended,), name="lease", daemon=True).start()
        token = _current.set(self)
        outcome: dict[str, Any]
        try:
            due = min(_moment(job.due_at), started)
            while (following := job.timing.after(due)) <= started:
                due = following
            job.kind.run(job.key, due)
            db.session.commit()
            outcome = {"due_at": following.timestamp(), "ran_at": started.timestamp()}
        except Postponed as postponed:
            outcome = {"held_until": postponed.until.timestamp()}
        except Exception:
            logger.exception(
                "A job failed, and will be tried again", extra={"job": job.kind.name, "key": job.key}
            )
            failures = job.failures + 1
            outcome = {"failures": failures, "held_until": time.time() + retry_delay(failures)}
        finally:
            _current.reset(token)
            ended.set()
            db.session.rollback()
        free = {"holder": None, "held_until": 0, "failures": 0}
        # A job that was planned anew meanwhile, or made due, keeps its new time.
        if not self._write(free | outcome, Job.timing == _digest(job.timing), Job.due_at == job.due_at):
            self._write(free)
        return "failures" not in outcome

    def renew(self) -> bool:
        return self._write({"held_until": time.time() + LEASE_SECONDS})

    def _write(self, values: Mapping[str, Any], *conditions: ColumnElement[bool]) -> bool:
        mine = update(Job).where(*_row(self.job.kind, self.job.key), Job.holder == self.holder, *conditions)
        with self.engine.begin() as connection:
            return bool(connection.execute(mine.values(values)).rowcount)

    def _keep_until(self, ended: threading.Event) -> None:
        while not ended.wait(_RENEW_SECONDS):
            try:
                self.renew()
            except SQLAlchemyError as error:
                logger.warning("%s", describe_failure(error))


_current: ContextVar[Lease] = ContextVar("lease")


def may_go_on() -> bool:
    """Asked by a run, outside a transaction, before each step that must not be taken twice."""
    lease = _current.get()
    return not lease.stopping.is_set() and lease.renew()


def planned_jobs(kind: JobKind) -> list[Planned]:
    """Bring the rows in step with the plans, and return them, the longest overdue first. Commits."""
    # Read before the plans, so that a row which another worker has just added is never taken for stale.
    stored = dict(db.session.execute(select(Job.name, Job.timing).where(Job.kind == kind.name)).all())
    plans, now = kind.plans(), time.time()
    db.session.commit()
    for key, timing in plans.items():
        if stored.get(key) != _digest(timing):
            fresh = {"timing": _digest(timing), "due_at": timing.first(_moment(now)).timestamp()}
            upsert(db.session.connection(), Job, fresh | {"kind": kind.name, "name": key}, replace=("name",))
            changed_rows(update(Job).where(*_row(kind, key), Job.timing != fresh["timing"]).values(fresh))
            db.session.commit()
    for key in stored.keys() - plans.keys():
        changed_rows(delete(Job).where(*_row(kind, key), or_(Job.holder.is_(None), Job.held_until <= now)))
        db.session.commit()
    columns = select(Job.name, Job.timing, Job.due_at, Job.held_until, Job.failures)
    rows = db.session.execute(columns.where(Job.kind == kind.name).order_by(Job.due_at)).all()
    db.session.commit()
    return [
        Planned(kind, row.name, plans[row.name], row.due_at, row.held_until, row.failures)
        for row in rows
        if row.name in plans and row.timing == _digest(plans[row.name])
    ]


def _row(kind: JobKind, key: str) -> tuple[ColumnElement[bool], ...]:
    return Job.kind == kind.name, Job.name == key


def _digest(timing: Timing) -> str:
    return hashlib.sha256(repr(timing).encode()).hexdigest()[:32]


def _moment(unix_time: float) -> datetime:
    return datetime.fromtimestamp(unix_time, UTC)
