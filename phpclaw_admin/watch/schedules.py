"""Send a report at set times, each time once and for the period that it was due for."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from flask_babel import gettext
from sqlalchemy import select, update

from phpclaw_admin.auth.access import granted_sites
from phpclaw_admin.caller import EVERY, Caller
from phpclaw_admin.calls.scope import open_scope
from phpclaw_admin.errors import InvalidError, RefusedError
from phpclaw_admin.reports.digest import Digest, app_with_words
from phpclaw_admin.store.columns import utc_now
from phpclaw_admin.store.database import changed_rows, db
from phpclaw_admin.store.report_models import SavedReport, Schedule
from phpclaw_admin.store.watch_models import Delivery
from phpclaw_admin.watch import outbox
from phpclaw_admin.watch.destinations import open_destination
from phpclaw_admin.watch.jobs import JobKind, Postponed
from phpclaw_admin.watch.messages import Attachment, Message
from phpclaw_admin.watch.pin_periods import KeptPeriod
from phpclaw_admin.watch.report_runs import run_report
from phpclaw_admin.watch.reports import access_of, owner_of, source_of
from phpclaw_admin.watch.timing import Cron, Timing

#: A client report is sent once for each of its periods.
INTERVALS = {"weekly": ("week",), "monthly": ("month",), "pins": ("day", "week", "month")}
#: Every month has these days.
DAYS = {"day": range(1, 2), "week": range(1, 8), "month": range(1, 29)}
MOST_SCHEDULES = 20
#: After a longer stop, or the restore of an old backup, only the latest are sent.
MOST_CAUGHT_UP = 31


def add_schedule(report: SavedReport, destination_id: int, every: str, day: int, at: str, zone: str) -> None:
    """One that is there already is not added again. Raises `InvalidError` or `RefusedError`."""
    if every not in INTERVALS[report.kind] or day not in DAYS[every]:
        raise InvalidError(gettext("Choose how often it is sent, and on which day."), "every")
    try:
        clock = datetime.strptime(at.strip(), "%H:%M")
    except ValueError:
        raise InvalidError(gettext("Give a time of day, such as 08:00."), "time") from None
    wanted = {
        "every": every,
        "day": day,
        "time": f"{clock:%H:%M}",
        "zone": Cron.checked("0 0 * * *", zone).zone,
    }
    wanted["destination_id"] = open_destination(owner_of(report), destination_id).id
    if any(all(getattr(each, key) == value for key, value in wanted.items()) for each in report.schedules):
        return
    if len(report.schedules) >= MOST_SCHEDULES:
        raise InvalidError(gettext("A report has %(num)d schedules at most.", num=MOST_SCHEDULES))
    db.session.add(Schedule(report=report, **wanted))
    db.session.commit()


def set_paused(schedule: Schedule, paused: bool) -> None:
    """What fell due during a pause is not owed."""
    if schedule.paused and not paused:
        schedule.since = schedule.done_through = utc_now()
    schedule.paused = paused
    db.session.commit()


def timing_of(schedule: Schedule) -> Cron:
    hour, minute = map(int, schedule.time.split(":"))
    days = {"day": "* * *", "week": f"* * {schedule.day % 7}", "month": f"{schedule.day} * *"}
    return Cron(f"{minute} {hour} {days[schedule.every]}", schedule.zone, schedule.since)


def times_between(schedule: Schedule, after: datetime, through: datetime) -> Iterator[datetime]:
    """On the schedule's own clock."""
    cron, zone = timing_of(schedule), ZoneInfo(schedule.zone)
    while (after := cron.after(after)) <= through:
        yield after.astimezone(zone)


def next_time(schedule: Schedule) -> datetime:
    return timing_of(schedule).after(datetime.now(UTC)).astimezone(ZoneInfo(schedule.zone))


def latest_day(schedule: Schedule) -> date:
    """The day on which it last fell due, or would have."""
    now = datetime.now(UTC)
    return max(times_between(schedule, now - timedelta(days=32), now)).date()


def send_test(report: SavedReport, destination_id: int) -> Delivery:
    """At once, and with no retry. Raises `RefusedError`."""
    open_destination(owner_of(report), destination_id)
    caller, source = access_of(report), _source_of_tests(report)
    site_ids = [site.id for site in granted_sites(caller)]
    message = _message(run_report(report, caller, "watch"))
    message = replace(message, subject=f"[Test] {message.subject}")
    return outbox.send_now(message, destination_id, owner=caller, site_ids=site_ids, source=source)


def deliveries_of(report: SavedReport) -> list[Delivery]:
    """The latest, tests among them, the newest first."""
    found = outbox.history(source_of(report)) + outbox.history(_source_of_tests(report), 5)
    return sorted(found, key=lambda delivery: -delivery.id)


def _source_of_tests(report: SavedReport) -> str:
    """A test that got through must not pass for the report's last send."""
    return f"{source_of(report)}:test"


def _plans() -> Mapping[str, Timing]:
    running = select(Schedule).where(~Schedule.paused, Schedule.destination_id.is_not(None))
    found = db.session.scalars(running.execution_options(populate_existing=True))
    return {str(schedule.id): timing_of(schedule) for schedule in found}


def send_owed(key: str, due: datetime) -> None:
    """Every time up to `due` that has not been dealt with, the oldest first."""
    app_with_words()
    if (schedule := db.session.get(Schedule, int(key), populate_existing=True)) is None:
        return
    # Without a period that moves, each missed report would be the same as the last.
    moves = schedule.report.kind != "pins" or any(period.moves for period in _periods(schedule.report))
    owed = times_between(schedule, schedule.done_through.replace(tzinfo=UTC), due)
    for moment in deque(owed, MOST_CAUGHT_UP if moves else 1):
        _send(int(key), moment)


def _send(schedule_id: int, moment: datetime) -> None:
    schedule = db.session.get(Schedule, schedule_id, populate_existing=True)
    if schedule is None or schedule.paused or (destination_id := schedule.destination_id) is None:
        return
    report, problem, message = schedule.report, "", None
    source = source_of(report)
    try:
        open_destination(owner_of(report), destination_id)
        caller = access_of(report)
        site_ids = [site.id for site in granted_sites(caller)]
        if report.kind != "pins" or any(period.is_over for period in _periods(report)):
            _wait_for_sites(caller, moment.date())
        digest = run_report(report, caller, "watch", moment.date(), moment)
        if digest.is_empty:
            raise RefusedError("forbidden", "The report holds nothing that its owner may read.")
        message = _message(digest)
    except RefusedError as refusal:
        problem = f"The report of {moment.date()} was not sent. {refusal}"
    # One transaction marks it done and queues it, and only for the first worker to get here.
    through = moment.astimezone(UTC).replace(tzinfo=None)
    owed = update(Schedule).where(
        Schedule.id == schedule_id, Schedule.done_through < through, ~Schedule.paused
    )
    if changed_rows(owed.values(done_through=through, problem=problem)) and message:
        once = f"schedule:{schedule_id}:{through.isoformat()}"
        outbox.enqueue(message, destination_id, owner=caller, site_ids=site_ids, source=source, once=once)
    db.session.commit()


def _periods(report: SavedReport) -> list[KeptPeriod]:
    return [KeptPeriod(**pin.period) for pin in report.pins]


def _wait_for_sites(caller: Caller, day: date) -> None:
    """On Monday morning in Sydney, a shop in Los Angeles has not finished its week."""
    profiles = filter(None, open_scope(caller, "watch", EVERY).toolbox().profiles.values())
    begins = max((datetime.combine(day, time.min, each.timezone) for each in profiles), default=None)
    if begins and begins > datetime.now(UTC):
        raise Postponed(begins)


def _message(digest: Digest) -> Message:
    from phpclaw_admin.reports.digest_formats import LOGO_FILE, as_html, as_text, csv_files, subject_of

    files = [Attachment(name, content, "text/csv") for name, content in csv_files(digest).items()]
    if logo := digest.letterhead.logo:
        files.append(Attachment(LOGO_FILE, logo, "image/png"))
    return Message(subject_of(digest), as_text(digest), as_html(digest, for_mail=True), tuple(files))


JOB = JobKind("report", _plans, send_owed)
