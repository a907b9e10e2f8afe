"""Deadlines for external partitions and files. A table that misses its deadline has one incident."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from django.db.models import Exists, OuterRef, Q, Subquery

from apps.alerts.incidents import PASSED, in_turn, open_incident, report_hold, resolve_incident
from apps.alerts.models import Incident
from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs import job_effects, storage
from apps.runs.external import folders
from apps.runs.locks import locked
from apps.runs.models import Run, Schedule, Timing, table_in
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Session
from lineage import periods
from lineage.hours import Hour, day_of, parse_date
from lineage.messages import Message

LATE = "late:"
NIGHT = "inputs:"  # the cause that several late tables share

Late = dict[Table, list[dt.date]]


def incident_of(name: str) -> Incident | None:
    """The open incident for the table's late data, which the runs that wait for it link to."""
    return Incident.objects.filter(cause__startswith=LATE, table__name=name, resolved_at=None).first()


def late_on(day: dt.date) -> list[tuple[str, dt.date, int]]:
    """The table, day or hour, and open incident of each external input that is late for this day."""
    opened = Incident.objects.filter(cause__startswith=LATE, resolved_at=None).select_related("table")
    return [
        (incident.table.name, date, incident.pk)
        for incident in opened
        for date in sorted(_dates(incident))
        if day_of(date) == day
    ]


def watch(warehouse: Warehouse, now: dt.datetime) -> None:
    """Open and resolve the incidents for late inputs. The warehouse is asked only about overdue ones."""
    overdue = _overdue(warehouse, now)
    opened = Incident.objects.filter(table_in(warehouse), cause__startswith=LATE, resolved_at=None)
    # Its runs may have been cancelled or replaced. If a load has started since, its files did come.
    loads = Run.objects.filter(job__writes=OuterRef("table"), date=OuterRef("date"))
    came = Exists(loads.filter(started_at__gte=OuterRef("opened_at")))
    for name, date, has_come in opened.values_list("table__name", "date", came):
        dates = overdue[name]
        if not has_come:
            dates.setdefault(date, [])
    nights = Incident.objects.unresolved().filter(cause__startswith=NIGHT, warehouse=warehouse)
    if not (overdue or nights.exists()):
        return
    late = _late(warehouse, overdue) if overdue else {}
    with locked(warehouse), in_turn():  # so that the shared alert lists all its tables
        for cause in opened.exclude(table__in=late).values_list("cause", flat=True):
            resolve_incident(cause, now)
        shared = _report_nights(warehouse, late, now)
        for table, missing in late.items():
            incident = _report(table, missing, shared.get(day_of(missing[0])), now)
            numbers = [number for date in missing for number in overdue[table.name][date]]
            Run.objects.filter(pk__in=numbers, state=Run.State.HELD, incident=None).update(incident=incident)


def _late(warehouse: Warehouse, overdue: Mapping[str, Collection[dt.date]]) -> Late:
    """The overdue dates that are still missing, but for those whose incident someone resolved by hand."""
    dismissed: dict[int, set[dt.date]] = defaultdict(set)
    for incident in Incident.objects.filter(cause__startswith=LATE, dismissed=True, table__name__in=overdue):
        dismissed[incident.table_id] |= _dates(incident)
    with connect(warehouse) as session:
        missing = {
            table: _missing(session, table, sorted(set(overdue[table.name]) - dismissed[table.pk]))
            for table in Table.objects.filter(name__in=overdue)
        }
    return {table: dates for table, dates in missing.items() if dates}


def _report_nights(warehouse: Warehouse, late: Late, now: dt.datetime) -> dict[dt.date, int]:
    """Tables that are late from the same date share an incident, which lasts until the last has come."""
    tables = defaultdict(list)
    for table, missing in late.items():
        tables[day_of(missing[0])].append(table)  # not by the hour, or each would alert anew
    prefix = f"{NIGHT}{warehouse.pk}:"
    opened = Incident.objects.unresolved().filter(cause__startswith=prefix)
    dates = set(opened.values_list("date", flat=True))
    for night in opened.exclude(date__in=tables):
        endings = [each.resolution or PASSED for each in night.explains.all()] or [PASSED]
        resolve_incident(night.cause, now, PASSED if PASSED in endings else endings[0])
    return {
        date: open_incident(
            f"{prefix}{date}",
            some[0],
            date,
            Message(
                "External inputs of {warehouse} have not arrived for {date} ({count})",
                warehouse=warehouse,
                date=date,
                count=len(some),
            ),
            "\n".join(table.name for table in some),
            now,
            reads=(),
            kind=Incident.Kind.LATE,
            warehouse=warehouse,
        ).pk
        for date, some in tables.items()
        if len(some) > 1 or date in dates
    }


def _report(table: Table, missing: list[dt.date], night: int | None, now: dt.datetime) -> Incident:
    known = incident_of(table.name)
    title = Message("{table} has not arrived for {date}", table=table, date=missing[0])
    evidence = "\n".join(map(str, missing))
    incident = open_incident(
        f"{LATE}{table.pk}",
        table,
        missing[0],
        title,
        evidence,
        now,
        reads=(),
        kind=Incident.Kind.LATE,
        explained_by=night,
    )
    more_dates = known and set(map(day_of, missing)) - set(map(day_of, _dates(known)))  # not for each hour
    joined_night = night and not (known and known.explained_by_id == night)
    if more_dates or joined_night:
        report_hold(incident, now)
    return incident


def _dates(incident: Incident) -> set[dt.date]:
    """The dates that a table's incident lists as missing."""
    return set(map(parse_date, incident.evidence.split()))


def _overdue(warehouse: Warehouse, now: dt.datetime) -> dict[str, dict[dt.date, list[int]]]:
    """The runs that await each table and date whose deadline has passed."""
    schedule = Schedule.of(warehouse)
    deadlines = Timing.objects.values_list("table__name", "deadline")
    own = {name: minutes for name, minutes in deadlines if minutes is not None}
    found: dict[str, dict[dt.date, list[int]]] = defaultdict(lambda: defaultdict(list))
    runs = Run.objects.filter(plan__warehouse=warehouse, state__in=Run.STARTABLE, written=False)
    runs = runs.filter(Q(state=Run.State.HELD) | ~Q(awaits=[])).select_related("plan", "job")
    same = {name: OuterRef(name) for name in ("action", "table", "date")}
    replaced = Run.objects.filter(state=Run.State.REPLACED, **same).order_by("pk")
    for run in runs.annotate(first_planned=Subquery(replaced.values("plan__started_at")[:1])):
        # Each hour's plan replaces the runs that wait. If that began the wait afresh, it would never end.
        by_hour = isinstance(run.plan.last, Hour) or isinstance(run.date, Hour)
        planned = (run.first_planned if by_hour else None) or run.plan.started_at
        for name, date in _awaited(run):
            began = max(planned, schedule.clock.opens(date))
            if run.job and name in run.changes:  # files are not late before a steward expects them
                began = max(began, folders.complete_at(run.job, date) or began)
            if now >= began + dt.timedelta(minutes=own.get(name, schedule.deadline)):
                found[name][date].append(run.pk)
    return found


def _awaited(run: Run) -> Iterator[tuple[str, dt.date]]:
    for name, date in run.awaits:
        yield name, parse_date(date)
    if run.job and run.date and run.state == Run.State.HELD:
        for name in _from_files(run.job):
            yield name, run.date


def _from_files(job: Job) -> set[str]:
    return job_effects.attached(job.spec) | {write.table for write in job_effects.moves(job.spec)}


def _missing(session: Session, table: Table, dates: list[dt.date]) -> list[dt.date]:
    external = (job.spec for job in table.writers.filter(active=True) if job.external)
    if table.name in job_effects.undated(*external):  # only a report shows its date
        return [date for date in dates if not table.versions.loaded().filter(date__gte=date).exists()]
    loaders = table.writers.internal()
    if jobs := [job for job in loaders if table.name in _from_files(job)]:
        return [date for date in dates if any(_lacks_files(session, job, date) for job in jobs)]
    there = storage.dates_of(session, table.name, table.date_keys) if dates else set()
    return [date for date in dates if not any(periods.covers(table.date_keys, each, date) for each in there)]


def _lacks_files(session: Session, job: Job, date: dt.date) -> bool:
    moved = set(job.file_moves.filter(date=date, done=True).values_list("path", flat=True))
    moves = (move for move in job_effects.file_loads(job.spec, date) if move.path not in moved)
    waits = any(folders.wait_for(session, job, date, move) for move in moves)
    return waits or bool(folders.wait_to_attach(session, job, date))
