"""The timeline of a date's runs. Widths are percentages, so that one drawing fits any screen."""

import datetime as dt
import itertools
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from apps.catalog.models import Layer
from apps.runs.presentation.day_rows import DayRow

LANE = 16  # pixels
THINNEST = 0.6  # per cent
MOST_LANES = 4
MOST_LINKS = 100  # no more bars than that can be told apart
SHORTEST_PAUSE = dt.timedelta(seconds=10)
PAUSE = 3  # per cent, however long it was
ALL_PAUSES = 30  # per cent


class Bar(NamedTuple):
    row: DayRow
    x: float
    width: float
    y: int


class Band(NamedTuple):
    layer: Layer | None
    height: int
    bars: list[Bar]  # each is a link
    path: str  # the other bars, as one shape


class Stretch(NamedTuple):
    start: dt.datetime
    end: dt.datetime
    before: dt.timedelta  # the total length of the earlier stretches


@dataclass(frozen=True)
class Timeline:
    """Pauses are drawn short, or a rerun days later would leave no room for the bars."""

    stretches: list[Stretch]
    bands: list[Band]

    @property
    def start(self) -> dt.datetime:
        return self.stretches[0].start

    @property
    def end(self) -> dt.datetime:
        return self.stretches[-1].end

    @property
    def span(self) -> dt.timedelta:
        """The timeline's length without its pauses."""
        last = self.stretches[-1]
        return last.before + (last.end - last.start)

    @property
    def pauses(self) -> list[tuple[float, dt.datetime]]:
        """For each pause, where its middle is drawn and when it ended."""
        half = (self._pause - THINNEST) / 2
        return [(self.x(each.start) - half, each.start) for each in self.stretches[1:]]

    def x(self, moment: dt.datetime) -> float:
        passed = bisect_right(self.stretches, moment, key=lambda each: each.start) - 1
        stretch = self.stretches[passed]
        return (stretch.before + (moment - stretch.start)) / self.unit + passed * self._pause

    @cached_property
    def unit(self) -> dt.timedelta:
        """The time that one per cent of the width represents."""
        room = 100 - THINNEST - self._pause * (len(self.stretches) - 1)
        return max(self.span, dt.timedelta(seconds=1)) / room

    @cached_property
    def _pause(self) -> float:
        return min(PAUSE, ALL_PAUSES / len(self.stretches))


Span = tuple[DayRow, dt.datetime, dt.datetime]


def draw(rows: list[DayRow]) -> Timeline | None:
    """Draw a band for each layer. Runs that overlap in time go in separate lanes."""
    spans = [(row, row.started_at, row.end or row.started_at) for row in rows if row.started_at]
    if not spans:
        return None
    timeline = Timeline(_stretches(spans), [])
    for layer, some in itertools.groupby(spans, lambda span: span[0].layer):
        bars = _bars(sorted(some, key=lambda span: span[1]), timeline)
        # On a large day, only the runs that are going or in trouble are links.
        plain = sum(bar.row.state == "succeeded" for bar in bars) if len(spans) > MOST_LINKS else 0
        path = "".join(f"M{bar.x:.2f} {bar.y}h{bar.width:.2f}v14h-{bar.width:.2f}z" for bar in bars[:plain])
        timeline.bands.append(Band(layer, max(bar.y for bar in bars) + LANE, bars[plain:], path))
    return timeline


def _bars(spans: list[Span], timeline: Timeline) -> list[Bar]:
    free_at: dict[int, dt.datetime] = {}
    bars = []
    for row, start, end in spans:
        lane = next((lane for lane, free in free_at.items() if free <= start), len(free_at))
        if lane == MOST_LANES:
            lane = min(free_at, key=free_at.__getitem__)
        free_at[lane] = end
        bars.append(Bar(row, timeline.x(start), max((end - start) / timeline.unit, THINNEST), lane * LANE))
    return sorted(bars, key=lambda bar: bar.row.state != "succeeded")  # trouble is drawn on top


def _stretches(spans: list[Span]) -> list[Stretch]:
    """Split the day at pauses: idle gaps that are long compared with the time spent running."""
    times = sorted((start, end) for _row, start, end in spans)
    busy = sum((each.end - each.start for each in _joined(times, dt.timedelta())), dt.timedelta())
    return _joined(times, max(busy / 4, SHORTEST_PAUSE))


def _joined(times: list[tuple[dt.datetime, dt.datetime]], gap: dt.timedelta) -> list[Stretch]:
    found = [Stretch(*times[0], dt.timedelta())]
    for start, end in times[1:]:
        last = found[-1]
        if start - last.end > gap:
            found.append(Stretch(start, end, last.before + (last.end - last.start)))
        elif end > last.end:
            found[-1] = last._replace(end=end)
    return found
