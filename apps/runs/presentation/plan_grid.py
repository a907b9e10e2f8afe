"""A plan as a grid of tables by dates, one screenful at a time."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Mapping

from django.core.paginator import Paginator

from apps.catalog.models import Table
from apps.runs.models import Run

MOST_DATES = 31
MOST_ROWS = 200
MOST_CELLS = 620


class Grid:
    """Made from the whole plan's tables and dates, and then filled with the runs that are in view."""

    def __init__(
        self, tables: Iterable[Table], dates: Iterable[dt.date | None], query: Mapping[str, object]
    ) -> None:
        columns = sorted(set(dates), key=lambda date: date or dt.date.min)  # None is "restored to empty"
        rows = sorted(
            tables, key=lambda table: (table.layer.position if table.layer else float("inf"), table.name)
        )
        height = min(MOST_ROWS, MOST_CELLS // min(MOST_DATES, len(columns) or 1))
        self.dates = Paginator(columns, MOST_DATES).get_page(str(query.get("dates")))
        self.tables = Paginator(rows, height).get_page(str(query.get("page")))
        self.runs: list[Run] = []

    def fill(self, runs: Iterable[Run]) -> "Grid":
        tables, dates = {table.pk for table in self.tables}, set(self.dates)
        self.runs = [run for run in runs if run.table_id in tables and run.date in dates]
        return self

    @property
    def rows(self) -> list[tuple[Table, list[list[tuple[int, Run]]]]]:
        """Each run comes with its place in `runs`, counting from 1."""
        cells = defaultdict(list)
        for number, run in enumerate(self.runs, 1):
            cells[run.table_id, run.date].append((number, run))
        return [(table, [cells[table.pk, date] for date in self.dates]) for table in self.tables]
