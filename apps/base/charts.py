"""Values by date, laid out for `parts/chart.html`. Positions are percentages, so text keeps its size."""

import datetime as dt
import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby, pairwise
from typing import NamedTuple

from lineage.hours import DAY, HOUR, Hour, first_hour

MOST_SERIES = 6  # as many as `charts.css` has colours, and as a phone can tell apart
LONGEST_LEVEL = 13  # characters. A longer label on the axis takes an exponent


@dataclass(frozen=True)
class Point:
    date: dt.date
    value: float | None  # None leaves a gap in the line
    low: float | None = None  # the band of acceptable values; an end that is None is open
    high: float | None = None
    mark: str = ""  # "bad" or "unknown"
    note: str = ""  # said after the value
    url: str = ""
    chosen: bool = False
    series: str = ""  # the name of its line, where there are several


class Dot(NamedTuple):
    point: Point
    series: int
    y: str  # one without a value lies on the bottom edge
    figure: str


class Column(NamedTuple):
    date: dt.date
    left: str
    width: str
    x: str
    dots: list[Dot]


class Chart:
    """`span` has values that the axis must reach, such as (0, 100)."""

    def __init__(
        self, title: str, points: Iterable[Point], unit: str = "", span: Iterable[float] = ()
    ) -> None:
        self.title, self.unit = title, unit
        given = list(points)
        self.series = list(dict.fromkeys(point.series for point in given))
        self.points = sorted(given, key=lambda point: point.date)
        numbers = [number for point in self.points for number in (point.value, point.low, point.high)]
        self._ticks = _ticks([n for n in [*numbers, *span] if n is not None and math.isfinite(n)] or [0])
        self._first = self.points[0].date if self.points else dt.date.min
        self.hourly = any(isinstance(point.date, Hour) for point in self.points)
        self._unit = HOUR if self.hourly else DAY
        self._first = first_hour(self._first) if self.hourly else self._first
        self._length = max(((point.date - self._first) // self._unit for point in self.points), default=0) + 1

    @property
    def columns(self) -> list[Column]:
        """Each date has a strip to point at, which is easier to hit than a dot."""
        dated = {date: list(points) for date, points in groupby(self.points, lambda point: point.date)}
        return [
            Column(date, left, f"{float(right) - float(left):.2f}", self._x(date), self._dots(points))
            for (date, points), (left, right) in zip(dated.items(), self._sides(list(dated)), strict=True)
        ]

    @property
    def opening(self) -> dt.date:
        """The date whose values show until the reader points at another."""
        return max(self.points, key=lambda point: (point.chosen, point.value is not None, point.date)).date

    @property
    def lines(self) -> list[tuple[int, str]]:
        """Each unbroken stretch of a series, with that series' number."""
        return [
            (number, " ".join(f"{self._x(point.date)},{self._y(point.value, 100)}" for point in run))
            for number, name in enumerate(self.series)
            for known, run in groupby(
                (point for point in self.points if point.series == name),
                lambda point: point.value is not None,
            )
            if known
        ]

    @property
    def bands(self) -> list[dict[str, str]]:
        """A step for each run of points with the same band: its area, and a path along its closed ends."""
        steps = zip(self.points, self._sides([point.date for point in self.points]), strict=True)
        bands = []
        for ends, run in groupby(steps, lambda step: (step[0].low, step[0].high)):
            left, *_, right = [side for _, sides in run for side in sides]
            if closed := [end for end in ends if end is not None]:
                area = f"M{left},{self._y(ends[0], 100)}H{right}V{self._y(ends[1], 0)}H{left}Z"
                edges = "".join(f"M{left},{self._y(end, 0)}H{right}" for end in closed)
                bands.append({"area": area, "edges": edges})
        return bands

    @property
    def levels(self) -> list[tuple[str, str]]:
        plain = [f"{tick.normalize():,f}" for tick in self._ticks]
        short = [_with_exponent(tick) for tick in self._ticks]
        labels = min(plain, short, key=lambda labels: max(LONGEST_LEVEL, *map(len, labels)))
        return [
            (self._y(tick, 0), label + self.unit) for tick, label in zip(self._ticks, labels, strict=True)
        ]

    @property
    def dates(self) -> list[tuple[str, dt.date]]:
        """At most four, which is what fits on a phone."""
        steps = range(self._length - 1, -1, -math.ceil(self._length / (3 if self.hourly else 4)))
        return [(self._x(date), date) for date in (self._first + step * self._unit for step in steps)]

    def _dots(self, points: list[Point]) -> list[Dot]:
        return [
            Dot(point, self.series.index(point.series), self._y(point.value, 100), self._said(point.value))
            for point in points
        ]

    def _sides(self, dates: list[dt.date]) -> list[tuple[str, str]]:
        """Where each date's strip begins and ends: halfway to its neighbours."""
        middles = [self._x(a, (b - a) / self._unit / 2) for a, b in pairwise(dates)]
        return list(pairwise(["0", *middles, "100"])) if dates else []

    def _x(self, date: dt.date, further: float = 0) -> str:
        return f"{100 * ((date - self._first) / self._unit + further + 0.5) / self._length:.2f}"

    def _y(self, value: float | Decimal | None, otherwise: int) -> str:
        low, high = self._ticks[0], self._ticks[-1]
        place = Decimal(otherwise) if value is None else 100 * (high - Decimal(str(value))) / (high - low)
        return f"{min(max(place, Decimal(0)), Decimal(100)):.2f}"

    def _said(self, value: float | None) -> str:
        """Finer than the axis, so that points which are drawn apart never read the same."""
        places = max(2, 1 - (self._ticks[1] - self._ticks[0]).adjusted())
        return "–" if value is None else f"{figure(value, places)}{self.unit}"


def figure(value: float | Decimal | None, places: int = 2) -> str:
    """To two decimals or, where that shows more, to four significant digits: 1,234.57 and 0.003125."""
    if value is None:
        return "–"
    number = Decimal(str(value))
    if not number.is_finite():
        return str(number).replace("Infinity", "∞")
    places = max(places, 3 - number.adjusted())
    if not number or not -10 < number.adjusted() < 21:
        return _with_exponent(Decimal(f"{number:.{places}f}"))
    return f"{number:,.{places}f}".rstrip("0").removesuffix(".")


def _with_exponent(number: Decimal) -> str:
    return f"{number.normalize():e}".replace("e+", "e") if number else "0"


def _ticks(numbers: list[float]) -> list[Decimal]:
    """Round numbers, a few steps apart, that enclose these."""
    low, high = Decimal(str(min(numbers))), Decimal(str(max(numbers)))
    if high - low <= abs(high) / 10**9:
        low, high = min(low, Decimal(0)), max(high, Decimal(0)) if high else Decimal(1)
    power = Decimal(10) ** ((high - low) / 5).adjusted()
    step = next(power * times for times in (1, 2, 5, 10) if 5 * power * times >= high - low)
    if all(number == int(number) for number in numbers):
        step = max(step, Decimal(1))
    return [step * times for times in range(math.floor(low / step), math.ceil(high / step) + 1)]
