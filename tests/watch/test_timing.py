from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.watch.timing import Cron, Every


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def times(timing, start, count):
    return [start := timing.after(start) for _ in range(count)]


@pytest.mark.parametrize(
    ("expression", "zone", "start", "expected"),
    [
        ("0 8 * * 1", "Europe/Berlin", "2027-03-20", ["2027-03-22 07:00", "2027-03-29 06:00"]),
        # 02:30 does not exist on 28 March, and comes twice on 31 October.
        ("30 2 * * *", "Europe/Berlin", "2027-03-27 12:00", ["2027-03-28 01:00", "2027-03-29 00:30"]),
        ("30 2 * * *", "Europe/Berlin", "2027-10-30 12:00", ["2027-10-31 00:30", "2027-11-01 01:30"]),
        ("30 2 * * *", "Europe/Berlin", "2027-10-31 01:10", ["2027-11-01 01:30"]),
        ("0 0 1 * *", "Australia/Sydney", "2027-03-15", ["2027-03-31 13:00", "2027-04-30 14:00"]),
    ],
)
def test_a_schedule_follows_its_zones_clocks(expression, zone, start, expected):
    assert times(Cron(expression, zone), utc(start), len(expected)) == list(map(utc, expected))


@settings(max_examples=15)
@given(
    st.sampled_from(["Europe/London", "America/New_York", "America/Santiago", "Australia/Lord_Howe"]),
    st.integers(0, 3),
    st.sampled_from([0, 15, 30, 59]),
)
def test_a_daily_job_is_due_once_on_every_day_of_a_year(zone, hour, minute):
    local = ZoneInfo(zone)
    due = times(Cron(f"{minute} {hour} * * *", zone), datetime(2026, 12, 31, 12, tzinfo=local), 365)
    assert [each.astimezone(local).timetuple().tm_yday for each in due] == list(range(1, 366))


@pytest.mark.parametrize("count", [3, 100, 1000])
def test_checks_are_spread_over_the_hour(count):
    start = utc("2027-01-01 10:17")
    due = sorted(Every(3600, number).after(start) for number in range(1, count + 1))
    assert start < due[0] and due[-1] <= start + timedelta(hours=1)
    assert max((later - earlier).total_seconds() for earlier, later in pairwise(due)) < 2 * 3600 / count + 1
    assert Every(3600, 7).after(once := Every(3600, 7).after(start)) == once + timedelta(hours=1)


def test_a_typed_schedule_is_checked():
    assert Cron.checked(" 0  8 * * 1", " america/new york ") == Cron("0 8 * * 1", "America/New_York")
    for expression, zone in (
        ("0 8 * * 1", "../etc"),
        ("0 8 30 2 *", "UTC"),
        ("* * * * * *", "UTC"),
        ("", "UTC"),
    ):
        with pytest.raises(InvalidError):
            Cron.checked(expression, zone)
