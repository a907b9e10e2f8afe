"""Skips: a person declares that some dates of a table will never come."""

import datetime as dt
from collections.abc import Iterable, Mapping

from apps.accounts.models import User
from apps.alerts.reach import links
from apps.base.bulk import among
from apps.catalog.models import Table
from apps.etl.graph.traversal import Direction
from apps.runs import job_effects, planner, proposals, storage
from apps.runs.locks import locked
from apps.runs.models import FileMove, Plan, Run, Version
from apps.runs.plans import lifecycle
from apps.runs.proposals import PlanRequest, planner_states, warehouse_state
from apps.runs.versions import stale_marks
from apps.warehouses.connections import connect
from lineage import periods
from lineage.hours import first_hour
from lineage.messages import InputError, Message

States = Mapping[str, planner.TableState]


def skip(table: Table, first: dt.date, last: dt.date, user: User | None, now: dt.datetime) -> Plan | None:
    """Record the skip, and return the plan that continues the runs which waited for those dates."""
    request = PlanRequest(first, last, table)
    proposals.refuse_future(request, now)
    warehouse = proposals.warehouses_for(request)[0]
    found = proposals.read_warehouse(warehouse, None, now)
    if table.name not in found.written and table.name not in found.partitions:
        raise InputError(Message("No job here waits for a date of {table}.", table=table))
    tables = list(Table.objects.filter(writers__in=table.writers.filter(active=True)).distinct()) or [table]
    _refuse_partly_loaded(found, tables, request.dates)
    with locked(warehouse):
        known = planner_states.of_warehouse(found).tables
        _refuse_loaded(known, tables, request.dates)
        skipped = [
            Version(table=table, date=date, skipped=True, given_up=True, lacked=lacked)
            for date, lacked in _lacking(found, known, table, request.dates).items()
        ]
        stale_marks.upsert(skipped, "skipped", "given_up", "lacked")
        latest = _waiting_plan(tables, first, last)
        for each in tables:
            stale_marks.give_up(each, request.dates, now)
        if not latest:
            return None
        again = PlanRequest(latest.first, latest.last, latest.table, resumes=latest, unattended=True)
        return lifecycle.start(found, again, now, safe_part=True, user=user)[0]


def audit_message(table: Table, first: dt.date, last: dt.date) -> Message:
    """For the audit log."""
    return Message("Skipped {table} from {first} to {last}", table=table, first=first, last=last)


def holding_up(run: Run) -> tuple[str, str]:
    """What to skip so that a run waits no more: the partition that it lacks, or else its own date.

    For an import into a folder it is the table's date, whose load would otherwise wait for the files.
    """
    imported = {each.table for each in run.job.spec.imports} if run.job and not run.changes else set()
    if len(imported) == 1:
        return imported.pop(), str(run.date or "")
    said = dict(run.note.values) if run.note else {}
    lacking = [str(said.get("table")), str(said.get("date"))]
    return (lacking[0], lacking[1]) if lacking in run.awaits else (run.table.name, str(run.date or ""))


def _waiting_plan(tables: list[Table], first: dt.date, last: dt.date) -> Plan | None:
    """The plan whose work the skip is most likely to change. A cancelled one waits to be resumed."""
    reached = links([each.pk for each in tables], Direction.DOWNSTREAM)
    marks = Version.objects.stale().filter(table__in=among(reached), date__gte=first_hour(first))
    plans = Plan.objects.exclude(pk__in=Plan.objects.paused())
    of_dates = plans.filter(pk__in=marks.filter(date__lte=last).values("stale_in")).first()
    return of_dates or plans.filter(pk__in=marks.values("stale_in")).first()


def _lacking(
    found: warehouse_state.WarehouseState, known: States, table: Table, dates: list[dt.date]
) -> dict[dt.date, list[str]]:
    """For each date, the inputs that the table's job would wait for."""
    inputs = {
        read.table
        for job in found.specs.values()
        if job.runnable and table.name in (own := {write.table for write in job.writes})
        for read in job.reads
        if read.table not in own and job_effects.in_window(read, dates[0], dates[0])
    }
    inputs &= found.written | found.partitions.keys()
    return {date: sorted(name for name in inputs if not found.offers(known, name, date)) for date in dates}


def _refuse_loaded(known: States, tables: Iterable[Table], dates: list[dt.date]) -> None:
    for table in tables:
        state = known[table.name]
        inherited = not state.dated and state.takeover
        for date in dates:
            if date in state.loaded or date in state.dropped or (inherited and date <= inherited):
                raise InputError(
                    Message(
                        "{table} is loaded for {date}, or being loaded, so nothing was skipped. Choose "
                        "only dates that are missing, or rerun a date that is wrong.",
                        table=table,
                        date=date,
                    )
                )


def _refuse_partly_loaded(
    found: warehouse_state.WarehouseState, tables: Iterable[Table], dates: list[dt.date]
) -> None:
    """A skip deletes nothing, so readers would take what an interrupted load left for the whole date."""
    interrupted = Version.objects.filter(table__in=tables, date__in=dates, interrupted=True, loaded_at=None)
    for version in interrupted.select_related("table"):
        table, date = version.table, version.date
        if table.name in found.partitions:
            with connect(found.warehouse) as session:
                left = storage.has_rows(session, table.name, periods.values_for(table.date_keys, date))
        else:  # an undated table is restored from its checkpoint, unless files were moved into it
            left = FileMove.objects.filter(job__writes=table, date=date).exists()
        if left:
            raise InputError(
                Message(
                    "An interrupted load left rows in {table} for {date}, so nothing was skipped. "
                    "Finish that load, or remove the rows.",
                    table=table,
                    date=date,
                )
            )
