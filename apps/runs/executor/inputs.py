"""Whether the tables that a run reads are ready for it."""

import datetime as dt

from apps.catalog.models import Table
from apps.checks.models import Result
from apps.runs import specs, storage
from apps.runs.executor.holds import Hold
from apps.runs.models import Run
from apps.runs.schedules import arrivals
from apps.warehouses.connections import connect
from lineage import model
from lineage.messages import Message


def hold_on(run: Run, date: dt.date) -> Hold | None:
    return (run.job and _blocking_rule(run, run.job.spec, date)) or _missing_partition(run)


def _blocking_rule(run: Run, spec: model.Job, date: dt.date) -> Hold | None:
    reads = {read.table: read for read in spec.reads}
    own = {write.table for write in spec.writes}
    results = Result.objects.holding().filter(rule__table__name__in={*reads, *run.stands}, date__lte=date)
    for result in results.select_related("rule__table", "incident").order_by("date"):
        table = result.rule.table
        if table.name in run.stands:
            is_input = run.stands[table.name] == str(result.date)
        elif result.date == date and table.name in own:
            is_input = False  # this run is about to replace it
        elif table.date_keys:
            is_input = specs.in_window(reads[table.name], date, result.date)
        else:
            is_input = result.date == date
        if is_input:
            note = Message(
                "The blocking rule “{rule}” has not passed on {table} for {date}.",
                rule=result.rule,
                table=table,
                date=result.date,
            )
            return Hold(note, result.incident, dt.timedelta(0))
    return None


def _missing_partition(run: Run) -> Hold | None:
    if not run.awaits:
        return None
    with connect(run.plan.warehouse) as session:
        for name, awaited in run.awaits:
            dates = storage.dates_of(session, name, Table.objects.get(name=name).date_keys)
            if dt.date.fromisoformat(awaited) not in dates:
                note = Message("It waits for the partition {date} of {table}.", table=name, date=awaited)
                return Hold(note, arrivals.incident_of(name))
    return None
