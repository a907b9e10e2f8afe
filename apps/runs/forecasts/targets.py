"""The SLAs that unfinished runs have yet to meet."""

import datetime as dt
from typing import NamedTuple

from apps.base.bulk import among
from apps.catalog.models import Table
from apps.runs.models import Readiness, Run, Schedule, Timing, table_in
from apps.warehouses.models import Warehouse

WITHOUT_JOB = (Run.Action.CHECK, Run.Action.EXTERNAL_LOAD)  # the runs that make an external table ready


class Target(NamedTuple):
    table: Table
    date: dt.date
    due_at: dt.datetime
    run: int  # the last run that loads or checks the table for the date


def targets(warehouse: Warehouse, now: dt.datetime) -> list[Target]:
    """Those whose time is to come, and those that are late. An old date of a backfill has no SLA to meet."""
    tables = Timing.objects.with_sla().values("table")
    unfinished = Run.objects.unfinished().filter(plan__warehouse=warehouse).order_by()
    rows = [
        *unfinished.filter(job__writes__in=tables).values_list("pk", "job__writes", "date"),
        *unfinished.filter(table__in=tables, action__in=WITHOUT_JOB).values_list("pk", "table", "date"),
    ]
    if not rows:
        return []
    with_sla = Timing.objects.with_sla().filter(table__in=among(table for _run, table, _date in rows))
    timings = {each.table_id: each for each in with_sla.filter(table_in(warehouse), table__retired=False)}
    schedule = Schedule.of(warehouse)
    last_runs = {(table, date): run for run, table, date in sorted(rows) if date and table in timings}
    late = set(Readiness.objects.filter(ready_at=None).values_list("table", "date"))
    found = []
    for (table, date), run in last_runs.items():
        due_at = timings[table].due_at(date, schedule.clock)
        if (table, date) in late or (due_at > now and timings[table].applies_to(date, schedule)):
            found.append(Target(timings[table].table, date, due_at, run))
    return sorted(found, key=lambda target: (target.due_at, target.run))
