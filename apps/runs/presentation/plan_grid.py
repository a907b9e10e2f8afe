"""A plan as a grid of tables by days, one screenful at a time. A day's hours are a strip in its cell."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain

from django.core.paginator import Paginator

from apps.catalog.models import Table
from apps.runs.models import Run
from apps.runs.presentation.hour_strips import Cell, Strip, strip
from apps.runs.presentation.states import state_of
from lineage.hours import Hour, day_of, hours_of
from lineage.model import Period

MOST_DATES = 31
MOST_HOURLY_DATES = 3
MOST_ROWS = 200
MOST_CELLS = 620


class Grid:
    """Made from the whole plan's tables and dates, and then filled with the runs that are in view."""

    def __init__(
        self, tables: Iterable[Table], dates: Iterable[dt.date | None], query: Mapping[str, object]
    ) -> None:
        dates = set(dates)
        self._with_hours = {day_of(date) for date in dates if isinstance(date, Hour)}
        days = {date and day_of(date) for date in dates}
        columns = sorted(days, key=lambda date: date or dt.date.min)  # None is "restored to empty"
        rows = sorted(
            tables, key=lambda table: (table.layer.position if table.layer else float("inf"), table.name)
        )
        strips = min(len(self._with_hours), MOST_HOURLY_DATES)  # side by side in a row
        width = strips if strips < len(self._with_hours) else min(MOST_DATES, len(columns) or 1)
        hourly = sum(table.period == Period.HOUR for table in rows)
        cells = strips * 24 if hourly * strips * 24 > MOST_CELLS else width  # in a row
        height = min(MOST_ROWS, MOST_CELLS // cells)
        self.dates = Paginator(columns, width).get_page(str(query.get("dates")))
        self.tables = Paginator(rows, height).get_page(str(query.get("page")))
        self.runs: list[Run] = []

    @property
    def dates_in_view(self) -> list[dt.date | None]:
        hours = (hours_of(day) for day in self.dates if day and day in self._with_hours)
        return [*self.dates, *chain(*hours)]

    def fill(self, runs: Iterable[Run]) -> "Grid":
        tables, dates = {table.pk for table in self.tables}, set(self.dates_in_view)
        self.runs = [run for run in runs if run.table_id in tables and run.date in dates]
        return self

    @property
    def rows(self) -> list[tuple[Table, list[tuple[list[tuple[int, Run]], Strip]]]]:
        """Each run comes with its place in `runs`, counting from 1."""
        marks, hours = defaultdict(list), defaultdict(list)
        for number, run in enumerate(self.runs, 1):
            if isinstance(run.date, Hour) and run.action in (Run.Action.LOAD, Run.Action.CHECK):
                hours[run.table_id, day_of(run.date)].append(_cell(number, run, run.date))
            else:
                marks[run.table_id, run.date and day_of(run.date)].append((number, run))
        strips = {key: strip(key[1], cells) for key, cells in hours.items()}
        return [
            (
                table,
                [
                    (marks[table.pk, day], strips.get((table.pk, day), []) if day else [])
                    for day in self.dates
                ],
            )
            for table in self.tables
        ]


def _cell(number: int, run: Run, hour: Hour) -> Cell:
    if not run.pk:
        return Cell(hour, "planned", f"#step-{number}")
    return Cell(
        hour,
        state_of(run.state, run.failed_rules, run.clears_itself, run.incident_id),
        run.get_absolute_url(),
    )
