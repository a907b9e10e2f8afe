import datetime as dt
from zoneinfo import ZoneInfo

import pytest

from apps.runs.schedules.clock import DAY, Clock
from tests.runs.schedules.conftest import at
from tests.runs.shop import D1, D2, D3, D4

DAILY = Clock("0 2 * * *", ZoneInfo("UTC"))


def test_a_date_is_due_from_its_cron_time():
    assert DAILY.due(at(1, 12), D1, at(2, 1, 59)) is None
    assert DAILY.due(at(1, 12), D1, at(2, 2)) == (at(2, 2), D1, D1)


def test_the_date_is_that_of_the_schedules_zone():
    assert next(Clock("0 2 * * *", ZoneInfo("Asia/Shanghai")).loads(at(1, 12))) == (at(1, 18), D1, D1)


def test_a_cron_time_from_before_it_was_turned_on_does_not_count():
    assert Clock("0 * * * *", ZoneInfo("UTC")).due(at(2, 10, 30), D1, at(2, 10, 45)) is None


def test_catching_up_takes_the_oldest_31_dates():
    assert DAILY.due(at(1, 12), D1, at(5, 3))[1:] == (D1, D4)
    assert DAILY.due(at(1, 12), D1, at(5, 3) + 9999 * DAY)[1:] == (D1, D1 + 30 * DAY)


def test_monday_loads_the_weekend():
    weekdays = Clock("0 2 * * 1-5", ZoneInfo("UTC"))
    assert next(weekdays.loads(at(1, 12), D1)) == (at(4, 2), D1, D3)
    assert [weekdays.runs_for(date) for date in (D1, D2, D3)] == [False, False, True]


@pytest.mark.parametrize("cron", ["30 2 * * *", "30 1 * * *", "0 0 * * *", "30 23 * * *", "*/20 * * * *"])
@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("America/New_York", "2024-03-10"),
        ("America/New_York", "2024-11-03"),
        ("America/Santiago", "2024-09-08"),  # has no midnight
        ("America/Santiago", "2024-04-07"),
        ("Australia/Lord_Howe", "2024-10-06"),
    ],
)
def test_each_date_is_loaded_once_and_on_its_day_across_daylight_saving(cron, zone, change):
    clock = Clock(cron, ZoneInfo(zone))
    first = next_date = dt.date.fromisoformat(change) - 3 * DAY
    since = clock.opens(first) - dt.timedelta(minutes=1)
    now, loaded = clock.opens(first), []
    while now < clock.opens(first + 4 * DAY):
        if load := clock.due(since, next_date, now):
            assert load == (now, clock.date_of(now), clock.date_of(now))
            loaded.append(load.last)
            next_date = load.last + DAY
        now += dt.timedelta(minutes=30)
    assert loaded == [first + days * DAY for days in range(4)]
