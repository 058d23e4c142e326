import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import func, select

from phpclaw_admin.errors import InvalidError, RefusedError
from phpclaw_admin.operations.users import remove_user
from phpclaw_admin.sites.pools import close_pools
from phpclaw_admin.store.database import db
from phpclaw_admin.store.report_models import Schedule
from phpclaw_admin.store.sites import get_site, spec_of
from phpclaw_admin.store.users import create_user, get_user, set_access, set_disabled
from phpclaw_admin.watch import jobs, outbox, schedules
from phpclaw_admin.watch.destinations import add_destination
from phpclaw_admin.watch.jobs import Postponed
from phpclaw_admin.watch.runner import Runner
from phpclaw_admin.watch.schedules import add_schedule, send_owed, send_test, set_paused
from tests.support.console import PASSWORD
from tests.support.processes import Terminal
from tests.support.saved_reports import add_shop, card_of, csv_rows, pin, saved_report
from tests.support.servers import wait_until

TITLE = '=1+1 <img src=x onerror="alert(1)">\r\nBcc: spy@example.com'


class Agency:
    """The manager looks after the shop `ours`, and may send to the mailbox."""

    def __init__(self, cast, mailbox):
        self.cast, self.mailbox = cast, mailbox
        set_access(get_user("manager"), "manager", ["ours", "rival"])
        self.owner = cast.caller("manager")
        self.destination = add_destination("Client", mailbox.url, get_user("manager").id).id

    def schedule(self, kind, every, day, since, at="08:00", zone="Europe/London"):
        report = saved_report(self.owner, kind, "ours")
        add_schedule(report, self.destination, every, day, at, zone)
        [schedule] = report.schedules
        schedule.since = schedule.done_through = datetime.fromisoformat(str(since))
        db.session.commit()
        return schedule

    def subjects_after(self, schedule, *dues):
        for due in dues:
            send_owed(str(schedule.id), datetime.fromisoformat(due).replace(tzinfo=UTC))
        Runner(self.cast.app, [outbox.JOB]).run_once()
        return [mail["Subject"].rpartition(", ")[2] for mail in self.mailbox.messages]


@pytest.fixture
def agency(core, tmp_path, mailbox):
    add_shop(core, tmp_path, "ours", TITLE)
    add_shop(core, tmp_path, "rival", "Rival Goods", times=1009)
    return Agency(core, mailbox)


def files_of(mail):
    return {part.get_filename(): csv_rows(part.get_payload(decode=True)) for part in mail.iter_attachments()}


def net_sales(mail):
    return float(next(iter(files_of(mail).values()))[0]["value"])


def test_after_downtime_each_missed_month_is_sent_once_for_its_own_period(agency):
    schedule = agency.schedule("monthly", "month", 1, "2025-01-15")
    pin(schedule.report, agency.owner, card_of(agency.owner, "*", "wc_get_orders", limit=3), "Orders")
    subjects = agency.subjects_after(schedule, "2025-04-01 07:00", "2025-04-01 07:00")
    assert subjects == ["January 2025", "February 2025", "March 2025"]
    assert list(map(net_sales, agency.mailbox.messages)) == [7, 40, 133]
    assert [each.status for each in outbox.history(f"report:{schedule.report_id}")] == ["sent"] * 3


def test_the_mail_holds_only_its_site_and_that_sites_text_stays_text(agency):
    schedule = agency.schedule("monthly", "month", 1, "2025-03-15")
    products = card_of(agency.owner, "*", "wc_report", period="last_month", group_by="product")
    pin(schedule.report, agency.owner, products, "Products")
    agency.subjects_after(schedule, "2025-04-01 07:00")
    [mail] = agency.mailbox.messages
    assert (agency.mailbox.recipients, mail["Bcc"]) == (["client@example.com"], None)
    assert mail["Subject"] == f"Monthly report: {' '.join(TITLE.split())}, March 2025"
    page = mail.get_body(["html"]).get_content()
    assert "<img" not in page and "&lt;img src=x" in page
    assert files_of(mail)["2025-03-1-products.csv"][0]["name"].startswith("'=1+1")
    whole = "".join(str(part.get_payload(decode=True)) for part in mail.walk()).lower()
    assert "133" in whole and not [word for word in ("rival", "134,197", "134197") if word in whole]


@pytest.mark.parametrize(
    ("since", "weeks"),
    [
        ("2025-03-20", ["16 to 22 March 2025", "23 to 29 March 2025", "30 March to 5 April 2025"]),
        ("2025-10-16", ["12 to 18 October 2025", "19 to 25 October 2025", "26 October to 1 November 2025"]),
    ],
)
def test_a_time_that_the_clocks_skip_or_repeat_is_sent_once(agency, since, weeks):
    schedule = agency.schedule("weekly", "week", 7, since, at="01:30")
    start = datetime.fromisoformat(since)
    # The job is asked every half hour around the change, and once more a week later.
    asked = [start + timedelta(days=10, minutes=30 * step) for step in range(-2, 8)] + [
        start + timedelta(days=18)
    ]
    assert agency.subjects_after(schedule, *map(str, asked)) == weeks


def test_a_report_waits_until_its_period_has_ended_at_the_site(agency):
    schedule = agency.schedule("weekly", "week", 1, "2125-03-01", zone="Australia/Sydney")
    with pytest.raises(Postponed) as waiting:
        agency.subjects_after(schedule, "2125-03-04 21:00")
    assert waiting.value.until == datetime(2125, 3, 5, tzinfo=UTC)


def test_pins_that_show_the_present_are_not_sent_for_each_missed_day(agency):
    schedule = agency.schedule("pins", "day", 1, "2025-03-01")
    pin(schedule.report, agency.owner, card_of(agency.owner, "ours", "wc_get_orders"))
    assert agency.subjects_after(schedule, "2025-03-09 08:00") == ["9 March 2025"]


def test_a_site_that_does_not_answer_is_sent_marked_and_with_no_figure(agency, tmp_path):
    schedule = agency.schedule("monthly", "month", 1, "2025-03-15")
    (tmp_path / "ours.db").unlink()
    close_pools(spec_of(get_site("ours")))
    assert agency.subjects_after(schedule, "2025-04-01 07:00") == ["March 2025 (incomplete)"]
    [mail] = agency.mailbox.messages
    for form in ("plain", "html"):
        body = mail.get_body([form]).get_content()
        assert "did not answer" in body and "£" not in body and "ours.db" not in body
    assert "unknown" in files_of(mail)["2025-03-figures.csv"][0]["note"]


@pytest.mark.parametrize(
    "end",
    [
        lambda user: set_disabled(user, True),
        lambda user: set_access(user, "manager", ["rival"]),
        lambda user: set_access(user, "subscriber", ["ours"]),
    ],
)
def test_it_stops_when_its_owners_access_ends_and_owes_nothing_afterwards(agency, end):
    schedule = agency.schedule("monthly", "month", 1, "2025-02-15")
    end(user := get_user("manager"))
    assert agency.subjects_after(schedule, "2025-03-01 08:00") == []
    db.session.refresh(schedule)
    assert schedule.problem.startswith("The report of 2025-03-01 was not sent. The report's owner")
    set_disabled(user, False)
    set_access(user, "editor", ["ours"])
    assert agency.subjects_after(schedule, "2025-04-01 07:00") == ["March 2025"]
    assert "£" not in agency.mailbox.messages[0].get_body().get_content()
    remove_user(user)
    assert db.session.scalar(select(func.count(Schedule.id))) == 0


def test_a_pause_owes_nothing_and_a_test_changes_nothing(agency):
    schedule = agency.schedule("monthly", "month", 1, "2025-02-15")
    assert send_test(schedule.report, agency.destination).status == "sent"
    assert agency.mailbox.messages.pop()["Subject"].startswith("[Test] Monthly report")
    assert schedule.done_through == datetime(2025, 2, 15)
    for paused in (True, False):
        set_paused(schedule, paused)
        assert agency.subjects_after(schedule, "2025-04-01 07:00") == []


def test_a_wrong_schedule_is_refused(agency):
    report = saved_report(agency.owner, "monthly", "ours")
    right = {
        "destination_id": agency.destination,
        "every": "month",
        "day": 1,
        "at": "8:00",
        "zone": " europe/berlin",
    }
    for wrong in ({"every": "day"}, {"day": 31}, {"at": "25:00"}, {"at": "8:00 PM"}, {"zone": "Mars"}):
        with pytest.raises(InvalidError):
            add_schedule(report, **right | wrong)
    anothers = add_destination("Another's", agency.mailbox.url_for("rival@example.com")).id
    with pytest.raises(RefusedError):
        add_schedule(report, **right | {"destination_id": anothers})
    with pytest.raises(RefusedError):
        send_test(report, anothers)
    for _ in range(2):
        add_schedule(report, **right)
    assert [(each.time, each.zone) for each in report.schedules] == [("08:00", "Europe/Berlin")]


def test_two_workers_that_both_build_a_report_queue_it_once(agency, monkeypatch):
    """As when a worker that stalled past its lease comes back."""
    schedule, both, build = (
        agency.schedule("monthly", "month", 1, "2025-03-15"),
        threading.Barrier(2),
        schedules._message,
    )
    monkeypatch.setattr(schedules, "_message", lambda digest: (both.wait(120), build(digest))[1])

    def work(key):
        with agency.cast.app.app_context():
            send_owed(key, datetime(2025, 4, 1, 7, tzinfo=UTC))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, [str(schedule.id)] * 2))
    assert agency.subjects_after(schedule) == ["March 2025"]


def test_two_servers_a_killed_one_and_a_restart_send_each_week_once(agency, tmp_path):
    last = datetime.now(UTC).date() - timedelta(days=3)
    schedule = agency.schedule("weekly", "week", last.isoweekday(), last - timedelta(days=16), zone="UTC")
    terminal, gate = Terminal(agency.cast.home), sqlite3.connect(tmp_path / "ours.db")

    def job():
        db.session.commit()
        return jobs.status("report", str(schedule.id))

    # The shop is locked, so the first server is sure to be killed in the middle of a report.
    gate.execute("BEGIN EXCLUSIVE")
    with terminal.serve("--workers", 1):
        wait_until(lambda: job() and job().holder, "the report to be begun", 120)
    gate.close()
    assert not agency.mailbox.messages
    job().held_until = 0
    db.session.commit()
    with terminal.serve("--workers", 1) as one, terminal.serve("--workers", 1) as other:
        wait_until(lambda: len(agency.mailbox.messages) >= 3, "three reports", 120)
        assert (one.stop(), other.stop()) == (0, 0)
    Runner(agency.cast.app, [schedules.JOB]).run_once()
    ends = [last - timedelta(days=days) for days in (15, 8, 1)]
    assert [subject.rpartition(" to ")[2] for subject in agency.subjects_after(schedule)] == [
        f"{day.day} {day:%B %Y}" for day in ends
    ]


def test_every_store_sends_once_and_forgets_a_removed_owner(open_store, tmp_path, mailbox):
    for name in ("ours", "rival"):
        add_shop(open_store, tmp_path, name, "Café 🍵")
    user = create_user("manager", PASSWORD, "manager", ["ours"])
    agency = Agency(open_store, mailbox)
    schedule = agency.schedule("monthly", "month", 1, "2025-03-15")
    pin(schedule.report, agency.owner, card_of(agency.owner, "ours", "wc_get_orders"), "Orders 🍵")
    assert agency.subjects_after(schedule, "2025-04-01 07:00", "2025-04-01 07:00") == ["March 2025"]
    assert "Orders 🍵" in mailbox.messages[0].get_body().get_content()
    remove_user(user)
    assert db.session.scalar(select(func.count(Schedule.id))) == 0
