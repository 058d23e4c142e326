from calendar import monthrange
from datetime import date, datetime, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.core.builtins import tool_named
from phpclaw_admin.watch.pin_periods import readings

#: A Wednesday.
THEN = datetime(2025, 4, 16, 10, 5)
#: A Tuesday, in a leap year.
LATER = datetime(2028, 3, 14, 9)
MOVING = ", counted from the day it runs"


def read(tool, then=THEN, **arguments):
    period = arguments.get("period", "custom") if tool == "wc_report" else None
    return readings(tool_named(tool), arguments, {"period": period}, then)


def days_of(period, now=LATER):
    return [value[:10] for value in period.dates(now.date(), now).values()]


@pytest.mark.parametrize(
    ("first", "last", "name", "later"),
    [
        ("2025-03-01", "2025-03-31", "Last month", ["2028-02-01", "2028-02-29"]),
        ("1 March 2025", "31/03/2025 23:59:59", "Last month", ["2028-02-01", "2028-02-29"]),
        ("2025-03-01T00:00:00Z", "2025-03-31T23:59:59Z", "Last month", ["2028-02-01", "2028-02-29"]),
        ("2025-04-01", "2025-04-16", "This month", ["2028-03-01", "2028-03-14"]),
        ("2025-04-01", "2025-04-30", "This month", ["2028-03-01", "2028-03-31"]),
        ("2025-04-01", None, "This month", ["2028-03-01", "2028-03-14"]),
        ("2025-04-07", "2025-04-13", "Last week", ["2028-03-06", "2028-03-12"]),
        ("2025-04-06", "2025-04-12", "Last week", ["2028-03-05", "2028-03-11"]),
        ("2025-04-14", None, "This week", ["2028-03-13", "2028-03-14"]),
        ("2025-04-15", "2025-04-15", "Yesterday", ["2028-03-13", "2028-03-13"]),
        ("2025-04-16", "2025-04-16", "Today", ["2028-03-14", "2028-03-14"]),
        ("2025-01-01", "2025-03-31", "Last quarter", ["2027-10-01", "2027-12-31"]),
        ("2024-01-01", "2024-12-31", "Last year", ["2027-01-01", "2027-12-31"]),
        ("2024-10-01", "2025-03-31", "The last 6 whole months", ["2027-09-01", "2028-02-29"]),
        ("2025-04-09", "2025-04-15", "The last 7 days", ["2028-03-07", "2028-03-13"]),
        ("2025-03-17", None, "Today and the 30 days before", ["2028-02-13", "2028-03-14"]),
    ],
)
@pytest.mark.parametrize("tool", ["wc_report", "wc_get_orders"])
def test_dates_that_fit_a_relative_period_move_unless_the_user_keeps_them(tool, first, last, name, later):
    likeliest, *_, fixed = read(tool, date_from=first, date_to=last)
    assert (likeliest.label, days_of(likeliest)) == (name + MOVING, later)
    assert fixed.label.startswith("Always ") and days_of(fixed) == []


@pytest.mark.parametrize(("first", "last"), [("2024-11-29", "2024-12-02"), ("2025-02-01", "2025-02-28")])
def test_other_dates_stay_and_say_so(first, last):
    [only] = read("wc_report", date_from=first, date_to=last)
    assert only.fixed == (first, last) and not only.moves


def test_a_day_that_was_named_stays_but_may_be_moved():
    fixed, rolling = read("wp_query", date_after="2025-02-11")
    assert (fixed.label, rolling.label) == (
        "Always from Feb 11, 2025",
        f"Today and the 64 days before{MOVING}",
    )


def test_an_end_at_the_next_midnight_is_the_day_before():
    period = read("joomla_articles", created_after="2025-03-01", created_before="2025-04-01")[0]
    assert period.dates(LATER.date(), LATER) == {
        "created_after": "2028-02-01 00:00:00",
        "created_before": "2028-02-29 23:59:59",
    }


def test_hours_and_ages_move_too():
    hours = read("wc_get_orders", date_from="2025-04-15 10:00")[0]
    assert hours.dates(LATER.date(), LATER) == {
        "date_from": "2028-03-13 09:00:00",
        "date_to": "2028-03-14 09:00:00",
    }
    old = read("wc_get_orders", date_to="2025-04-09")[0]
    assert (old.label, days_of(old)) == (f"Up to 7 days ago{MOVING}", ["2028-03-07"])


def test_what_cannot_move_is_not_said_to():
    [named] = read("wc_report", period="last_month", date_from="2020-01-01")
    assert (named.label, days_of(named)) == (f"Last month{MOVING}", [])
    assert read("wc_stock")[0].label == "As things stand when it runs"
    for condition in ("post_date >= '2025-03-01'", "YEAR(post_date) = 2025"):
        [written] = read("db_query", sql=f"SELECT COUNT(*) FROM wp_posts WHERE {condition}")
        assert written.label == "The dates written in its call, which do not move"


DAYS = st.dates(date(2020, 1, 1), date(2030, 1, 1))


@given(DAYS, DAYS)
def test_last_month_is_last_month_on_any_day(then, later):
    def month_before(day):
        year, month = (day.year, day.month - 1) if day.month > 1 else (day.year - 1, 12)
        return [f"{year}-{month:02}-01", f"{year}-{month:02}-{monthrange(year, month)[1]}"]

    first, last = month_before(then)
    period = read("wc_report", datetime.combine(then, time(9)), date_from=first, date_to=last)[0]
    assert days_of(period, datetime.combine(later, time(9))) == month_before(later)


@given(DAYS, st.integers(-40, 400), st.integers(0, 400))
def test_every_reading_gives_the_cards_own_days_on_the_cards_own_day(then, back, length):
    first, now = then - timedelta(back), datetime.combine(then, time(9))
    asked = [str(first), str(first + timedelta(length))]
    for period in read("wc_report", now, date_from=asked[0], date_to=asked[1]):
        assert (days_of(period, now) if period.moves else list(period.fixed)) == asked
        assert period.label
