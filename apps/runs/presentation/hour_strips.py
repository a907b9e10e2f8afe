"""A day of an hourly table as a strip of 24 cells, each a link to its run."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.urls import reverse

from apps.runs.models import Run, Takeover, Version
from apps.runs.presentation.states import DONE, RANKS, STATE_FIELDS, STATES, state_of
from lineage.calendars import instant
from lineage.hours import DAY, Hour, day_of, first_hour, hours_of


class Cell(NamedTuple):
    date: dt.date
    state: str = "not_planned"
    url: str = ""

    @property
    def label(self) -> str:
        return str(STATES.get(self.state, ""))


Strip = list[Cell]


def strip(day: dt.date, cells: Iterable[Cell]) -> Strip:
    """Of an hour's cells, the most urgent is shown."""
    shown = {cell.date: cell for cell in sorted(cells, key=lambda cell: -RANKS.get(cell.state, 0))}
    return [shown.get(hour) or Cell(hour) for hour in hours_of(day)]


def hours_done(strip: Strip) -> int:
    return sum(cell.state in DONE for cell in strip)


def of_tables(names: Collection[str], last: dt.date, days: int = 1) -> dict[str, list[Strip]]:
    """Each table's strips, the latest day first. An hour shows its latest run, or else what loaded it."""
    last = day_of(last)
    dates = last - (days - 1) * DAY, last
    cells: dict[str, dict[dt.date, Cell]] = defaultdict(dict)
    # An undated table has no versions from before its takeover, though it has those hours' rows.
    takeovers = Takeover.objects.filter(table__name__in=names, date__gte=first_hour(dates[0]))
    for name, taken_at, date_keys in takeovers.values_list("table__name", "date", "table__date_keys"):
        hours = (hour for back in range(days) for hour in hours_of(last - back * DAY))
        cells[name] = {
            hour: Cell(hour, "elsewhere")
            for hour in hours
            if not date_keys and instant(hour) <= instant(taken_at)
        }
    versions = Version.objects.filter(table__name__in=names, date__within=dates)
    for name, date, skipped, loaded_at in versions.values_list("table__name", "date", "skipped", "loaded_at"):
        if skipped or loaded_at:
            cells[name][date] = Cell(date, "given_up" if skipped else "elsewhere")
    runs = Run.objects.filter(
        table__name__in=names, date__within=dates, action__in=[Run.Action.LOAD, Run.Action.CHECK]
    )
    fields = ["table__name", "date", "pk", *STATE_FIELDS]
    for name, date, pk, *state in runs.exclude(state=Run.State.REPLACED).order_by("pk").values_list(*fields):
        if isinstance(date, Hour) and cells[name].get(date, Cell(date)).state != "given_up":
            cells[name][date] = Cell(date, state_of(*state), reverse("runs:run", args=[pk]))
    return {name: [strip(last - back * DAY, cells[name].values()) for back in range(days)] for name in names}
