import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from phpclaw_admin.watch import jobs
from phpclaw_admin.watch.jobs import JobKind, Postponed, planned_jobs
from phpclaw_admin.watch.runner import Runner
from phpclaw_admin.watch.timing import Cron, Every

WEEKLY = Cron("0 8 * * 1", "Europe/Berlin", since=datetime(2027, 3, 1, 12))
GOING_ON = threading.Event()


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.fixture
def clock(monkeypatch):
    """`clock("2027-03-01")` sets the time that jobs see."""

    def set_to(text):
        monkeypatch.setattr(jobs, "time", SimpleNamespace(time=utc(text).timestamp))

    return set_to


class Work:
    def __init__(self, **plans):
        self.plans, self.runs, self.then = plans, [], lambda: None
        self.kind = JobKind("test", lambda: dict(self.plans), self._run)

    def _run(self, key, due):
        self.runs.append((key, due))
        self.then()

    def leases(self):
        return [lease for job in planned_jobs(self.kind) if job.is_due and (lease := job.claim(GOING_ON))]

    def look(self):
        return [lease.run() for lease in self.leases()]


def fail_with(error):
    def fail():
        raise error

    return fail


def test_of_many_workers_one_runs_each_job(open_store):
    work = Work(**{str(number): Every(10**9) for number in range(12)})

    def look(_):
        with open_store.app.app_context():
            return work.look()

    with ThreadPoolExecutor(4) as workers:
        assert all(all(ended) for ended in workers.map(look, range(8)))
    assert sorted(key for key, _ in work.runs) == sorted(work.plans)


def test_a_weekly_job_runs_once_a_week_through_summer_time_and_once_after_downtime(core, clock):
    work = Work(report=WEEKLY)
    for moment in ("03-08 06:59", "03-22 07:00", "03-22 07:01", "03-29 05:59", "03-29 06:00", "03-29 07:00"):
        clock(f"2027-{moment}")
        work.look()
    clock("2027-05-05")
    work.look(), work.look()
    assert [due for _, due in work.runs] == [
        utc("2027-03-22 07:00"),
        utc("2027-03-29 06:00"),
        utc("2027-05-03 06:00"),
    ]


def test_a_dead_workers_job_is_taken_over_and_a_late_one_changes_nothing(core, clock):
    work = Work(report=WEEKLY)
    clock("2027-03-08 07:00")
    [silent] = work.leases()
    clock("2027-03-08 07:00:29")
    assert work.look() == []
    clock("2027-03-08 07:00:31")
    [heir] = work.leases()
    assert not silent.renew()
    work.then = lambda: work.runs.append(jobs.may_go_on())
    silent.run()
    assert jobs.status("test", "report").holder == heir.holder
    heir.run()
    assert work.runs == [
        ("report", utc("2027-03-08 07:00")),
        False,
        ("report", utc("2027-03-08 07:00")),
        True,
    ]
    assert work.look() == []


def test_a_long_run_keeps_its_lease(core, monkeypatch):
    monkeypatch.setattr(jobs, "_RENEW_SECONDS", 0.01)
    work = Work(slow=Every(3600))

    def wait_for_a_renewal():
        first = jobs.status("test", "slow").held_until
        while jobs.status("test", "slow").held_until == first:
            time.sleep(0.01)

    work.then = wait_for_a_renewal
    assert work.look() == [True]


@pytest.mark.parametrize(
    ("error", "is_well"), [(OSError(), False), (Postponed(utc("2027-03-08 07:01")), True)]
)
def test_a_failed_or_postponed_run_comes_again_for_the_same_time(core, clock, error, is_well):
    work = Work(report=WEEKLY)
    clock("2027-03-08 07:00")
    work.then = fail_with(error)
    assert work.look() == [is_well]
    work.then = lambda: None
    assert work.look() == []
    clock("2027-03-08 07:01")
    assert work.look() == [True]
    assert work.runs == [("report", utc("2027-03-08 07:00"))] * 2


def test_rows_follow_the_plans_even_during_a_run(core, clock):
    work = Work(report=WEEKLY, gone=WEEKLY)
    clock("2027-03-02")
    work.look()
    del work.plans["gone"]

    def move_to_fridays():
        work.plans["report"] = Cron("0 8 * * 5", "UTC", since=datetime(2027, 3, 8, 7))
        planned_jobs(work.kind)

    clock("2027-03-08 07:00")
    work.then = move_to_fridays
    assert work.look() == [True]
    assert jobs.status("test", "gone") is None
    row = jobs.status("test", "report")
    assert (row.due_at, row.holder) == (utc("2027-03-12 08:00").timestamp(), None)


def test_a_job_that_is_made_due_while_it_runs_is_run_again(core):
    work = Work(site=Every(10**9))
    work.then = lambda: len(work.runs) == 1 and jobs.make_due("test", ["site"])
    assert [work.look() for _ in range(3)] == [[True], [True], []]


def test_one_pass_runs_what_may_run_early_and_only_the_rest_that_is_due(core):
    later, hourly = Work(a=Cron("0 0 1 1 *", "UTC")), Work(b=Every(3600))
    runner = Runner(
        core.app, [later.kind, JobKind("early", hourly.kind.plans, hourly.kind.run, runs_early=True)]
    )
    assert runner.run_once() == runner.run_once() == {("early", True): 1}
    assert (len(later.runs), len(hourly.runs)) == (0, 2)
