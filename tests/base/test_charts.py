import datetime as dt
import math

import pytest
from django.template.loader import render_to_string

from apps.base.charts import Chart, Point, figure


def points(*values, **more):
    return [Point(dt.date(2024, 3, day), value, **more) for day, value in enumerate(values, 1)]


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([0, 0], ["0", "1"]),
        ([-2], ["-2", "-1", "0"]),
        ([980, 1210], ["950", "1,000", "1,050", "1,100", "1,150", "1,200", "1,250"]),
        ([0.1, 0.3, math.inf, None], ["0.1", "0.15", "0.2", "0.25", "0.3"]),
        ([0.0031, 0.0052], ["0.003", "0.0035", "0.004", "0.0045", "0.005", "0.0055"]),
        ([0, 3e-20], ["0", "1e-20", "2e-20", "3e-20"]),
        ([-1.7e308, 1.7e308], ["-2e308", "-1e308", "0", "1e308", "2e308"]),
    ],
)
def test_the_axis_has_round_numbers(values, labels):
    assert [label for _, label in Chart("", points(*values)).levels] == labels


def test_a_missing_value_breaks_the_line_and_an_open_band_reaches_the_edge():
    chart = Chart("", points(0, 100, None, math.inf, low=20))
    assert chart.lines == [(0, "12.50,100.00 37.50,0.00"), (0, "87.50,0.00")]
    assert chart.bands == [{"area": "M0,80.00H100V0.00H0Z", "edges": "M0,80.00H100"}]


def test_each_point_is_said_in_words():
    page = render_to_string("parts/chart.html", {"chart": Chart("<b>", points(1234.5), "%")})
    assert "2024-03-01: 1,234.5%" in page
    assert "<b>" not in page
    assert not render_to_string("parts/chart.html", {"chart": Chart("", [])}).strip()


def test_a_figure_keeps_its_size_and_sign():
    values = [0.0031, -0.0, -1234.567, 1.23456e-30, 2.5e300, 10**18, -math.inf]
    said = ["0.0031", "0", "-1,234.57", "1.235e-30", "2.5e300", "1,000,000,000,000,000,000", "-∞"]
    assert list(map(figure, values)) == said


def test_points_that_are_drawn_apart_read_differently():
    chart = Chart("", points(0.99998, 0.99999))
    assert [column.dots[0].figure for column in chart.columns] == ["0.99998", "0.99999"]
