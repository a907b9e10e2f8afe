import datetime as dt

import pytest
from django.template.loader import render_to_string

from apps.runs.presentation import timeline
from apps.runs.presentation.day_rows import DayRow

NIGHT = dt.datetime(2024, 3, 2, tzinfo=dt.UTC)
DAY = 24 * 60


def draw(*minutes):
    """Draws a timeline from each run's start and end."""
    times = [[NIGHT + dt.timedelta(minutes=each) for each in pair] for pair in minutes]
    return timeline.draw([DayRow(None, "succeeded", "t", 1, 1, *pair) for pair in times])


def test_a_rerun_days_later_leaves_the_bars_their_width():
    drawn = draw((0, 10), (10, 20), (3 * DAY, 3 * DAY + 10))
    first, second, rerun = drawn.bands[0].bars
    assert first.width == second.width == rerun.width > 30
    ((x, until),) = drawn.pauses
    assert second.x + second.width < x < rerun.x
    assert (until, drawn.span) == (NIGHT + dt.timedelta(3), dt.timedelta(minutes=30))
    assert "03-05 00:00:00" in render_to_string("runs/day_timeline.html", {"timeline": drawn})


def test_a_short_wait_and_a_long_run_are_drawn_to_scale():
    drawn = draw((0, 90), (1, 2), (80, 81), (95, 100))
    assert drawn.pauses == []
    assert [bar.x for bar in drawn.bands[0].bars] == pytest.approx([0, 1, 80, 95], rel=0.01)


@pytest.mark.parametrize("length", [0, 1])
def test_many_pauses_still_fit(length):
    bars = draw(*((day * DAY, day * DAY + length) for day in range(60))).bands[0].bars
    assert [bar.x for bar in bars] == sorted({bar.x for bar in bars})
    assert bars[-1].x + bars[-1].width <= 100


def test_on_a_large_day_the_runs_that_succeeded_are_one_shape():
    drawn = draw(*((minute, minute + 2) for minute in range(150)))
    [band] = drawn.bands
    assert (band.bars, band.path.count("M"), band.height) == ([], 150, 2 * timeline.LANE)
    assert band.path in render_to_string("runs/day_timeline.html", {"timeline": drawn})
