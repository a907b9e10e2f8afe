"""The deadline for partitions and files that come from outside. A late table has one incident."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q

from apps.alerts.incidents import open_incident, resolve_incident
from apps.alerts.models import Incident
from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs import folders, specs, statements, storage
from apps.runs.models import Run
from apps.runs.schedules.models import Schedule, Timing, table_in
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Session
from lineage.messages import Message

LATE = "late:"


def incident_of(name: str) -> Incident | None:
    """What a run that waits for this table's data points to."""
    return Incident.objects.filter(cause__startswith=LATE, table__name=name, resolved_at=None).first()


def watch(warehouse: Warehouse, now: dt.datetime) -> None:
    """The warehouse is asked only about what is overdue."""
    overdue = _overdue(warehouse, now)
    opened = Incident.objects.filter(table_in(warehouse), cause__startswith=LATE, resolved_at=None)
    # Its runs may have been cancelled or replaced. If a load has started since, its files did come.
    loads = Run.objects.filter(job__writes=OuterRef("table"), date=OuterRef("date"))
    came = Exists(loads.filter(started_at__gte=OuterRef("opened_at")))
    for name, date, has_come in opened.values_list("table__name", "date", came):
        dates = overdue[name]
        if not has_come:
            dates.setdefault(date, [])
    if not overdue:
        return
    with connect(warehouse) as session:
        for table in Table.objects.filter(name__in=overdue):
            waiting = overdue[table.name]
            if not (missing := _missing(session, table, sorted(waiting))):
                resolve_incident(f"{LATE}{table.pk}", now)
                continue
            title = Message("{table} has not arrived for {date}", table=table, date=missing[0])
            evidence = "\n".join(map(str, missing))
            incident = open_incident(
                f"{LATE}{table.pk}", table, missing[0], title, evidence, now, kind=Incident.Kind.LATE
            )
            numbers = [number for date in missing for number in waiting[date]]
            Run.objects.filter(pk__in=numbers, state=Run.State.HELD, incident=None).update(incident=incident)


def _overdue(warehouse: Warehouse, now: dt.datetime) -> dict[str, dict[dt.date, list[int]]]:
    """The runs that await each table and date whose deadline has passed."""
    schedule = Schedule.of(warehouse)
    deadlines = Timing.objects.values_list("table__name", "deadline")
    own = {name: minutes for name, minutes in deadlines if minutes is not None}
    found: dict[str, dict[dt.date, list[int]]] = defaultdict(lambda: defaultdict(list))
    runs = Run.objects.filter(plan__warehouse=warehouse, state__in=Run.STARTABLE, written=False)
    for run in runs.filter(Q(state=Run.State.HELD) | ~Q(awaits=[])).select_related("plan", "job"):
        for name, date in _awaited(run):
            began = max(run.plan.started_at, schedule.clock.opens(date))
            if run.job and name in run.changes:  # files are not late before a steward expects them
                began = max(began, folders.complete_at(run.job, date) or began)
            if now >= began + dt.timedelta(minutes=own.get(name, schedule.deadline)):
                found[name][date].append(run.pk)
    return found


def _awaited(run: Run) -> Iterator[tuple[str, dt.date]]:
    for name, date in run.awaits:
        yield name, dt.date.fromisoformat(date)
    if run.job and run.date and run.state == Run.State.HELD:
        for name in _from_files(run.job):
            yield name, run.date


def _from_files(job: Job) -> set[str]:
    return specs.attached(job.spec) | {write.table for write in specs.moves(job.spec)}


def _missing(session: Session, table: Table, dates: list[dt.date]) -> list[dt.date]:
    loaders = table.writers.filter(active=True, runnable=True)
    if jobs := [job for job in loaders if table.name in _from_files(job)]:
        return [date for date in dates if any(_lacks_files(session, job, date) for job in jobs)]
    there = storage.dates_of(session, table.name, table.date_keys) if dates else set()
    return [date for date in dates if date not in there]


def _lacks_files(session: Session, job: Job, date: dt.date) -> bool:
    moved = set(job.file_moves.filter(date=date, done=True).values_list("path", flat=True))
    moves = (move for move in statements.moves(job.spec, date) if move.path not in moved)
    waits = any(folders.wait_for(session, job, date, move) for move in moves)
    return waits or bool(folders.wait_to_attach(session, job, date))
