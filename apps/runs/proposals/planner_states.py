"""The planner's input: what the warehouse holds now, combined with what Tierline has recorded."""

import datetime as dt
import functools
from collections import defaultdict
from collections.abc import Set
from dataclasses import replace

from django.db.models import Exists, OuterRef

from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs import job_effects, planner
from apps.runs.models import Checkpoint, Run, Takeover, Version
from apps.runs.proposals import command_tables, conversions, history
from apps.runs.proposals.catalog import LazyCatalog
from apps.runs.proposals.warehouse_state import WarehouseState, of_kind
from apps.warehouses.models import Warehouse
from lineage import model
from lineage.messages import InputError, Message
from lineage.windows import future_filter


def of_warehouse(found: WarehouseState) -> planner.PlannerState:
    """The planner's input. A run under way counts as done: the plan waits for it, and stops if it fails."""
    tables = _table_states(found)
    stale = Version.objects.stale().values_list("table__name", "date", "stale_in")
    marks = {planner.VersionKey(name, date): plan for name, date, plan in stale if name in tables}
    marked = set()
    for name in found.converted:
        if tables[name].dated:
            marked |= {planner.VersionKey(name, date) for date in conversions.rewound_dates(tables[name])}
            tables[name] = conversions.as_dated(tables[name])
        else:
            tables[name] = replace(tables[name], loaded_through=max(tables[name].loaded))
    for run in under_way(found.warehouse):
        _assume_success(run, tables, marks)
    jobs = list(found.specs.values())
    catalog = functools.cache(lambda: LazyCatalog(job for job in jobs if _may_see_later(job, found)))
    return planner.PlannerState(
        jobs,
        tables,
        marked | marks.keys(),
        found.unready,
        cannot_limit=lambda job, table: future_filter.cannot_filter(
            job, table, catalog(), {table} - found.writers.keys()
        ),
        now=found.hour,
    )


def under_way(warehouse: Warehouse) -> list[Run]:
    return list(Run.objects.under_way().filter(plan__warehouse=warehouse).shown())


def _may_see_later(job: model.Job, found: WarehouseState) -> bool:
    return any(read.last is None and read.table in found.partitions for read in job.reads)


def _table_states(found: WarehouseState) -> dict[str, planner.TableState]:
    recorded = history.loaded(found.tables.values())
    interrupted = history.dates_of(Version.objects.filter(interrupted=True))
    marked = history.dates_of(Version.objects.stale())
    empty = history.dates_of(Version.objects.filter(empty=True))
    loaded_since = history.dates_of(Version.objects.filter(loaded_at__gte=found.taken_at))
    checkpoints = history.dates_of(found.warehouse.checkpoints.filter(state=Checkpoint.State.KEPT))
    discarded = history.dates_of(found.warehouse.checkpoints.filter(state=Checkpoint.State.DISCARDED))
    skipped = history.dates_of(Version.objects.filter(skipped=True))
    failed, held = history.failed(), history.held()
    approved = command_tables.approved(found.specs, found.jobs)
    loaded_through = dict(
        Table.objects.exclude(loaded_through=None).order_by().values_list("pk", "loaded_through")
    )
    takeovers = {each.table_id: each for each in Takeover.objects.all()}
    reported = Job.objects.filter(Exists(Run.objects.external_loads().filter(job=OuterRef("pk"))))
    jobless = Run.objects.external_loads().filter(job=None).order_by().values_list("table", flat=True)
    shared = set(reported.order_by().values_list("writes", flat=True).union(jobless))
    holds = {w.table: why for job, why in found.unaccepted.items() for w in found.specs[job].writes}
    holds |= found.holds | _paused(found)
    for name in found.partitions:
        # A table whose period has changed still has records of the other kind. They were not dropped.
        pk = found.tables[name].pk
        recorded[pk] = of_kind(recorded[pk], found.job_of(name).period == model.Period.HOUR)
    new = {
        name: listed - recorded[pk] - interrupted[pk]
        for name, listed in found.partitions.items()
        if recorded[pk := found.tables[name].pk] and pk not in loaded_through and name not in found.converted
    }
    late = history.late_partitions(new, {job.pk: found.specs[name] for name, job in found.jobs.items()})
    tables = {}
    for name, table in found.tables.items():
        pk, listed = table.pk, found.partitions.get(name)
        began = takeovers.get(pk) or Takeover()
        if listed and not (recorded[pk] or interrupted[pk] or marked[pk]):  # seen for the first time
            began.date = max(listed)
        there = None if listed is None else listed | empty[pk] | loaded_since[pk]
        dates = _dates(there, recorded[pk], interrupted[pk])
        tables[name] = replace(
            dates,
            first=began.first,
            takeover=began.date if name in found.written else None,
            loaded_through=loaded_through.get(pk),
            checkpoints=checkpoints[pk],
            stale_copy=bool(discarded[pk]) and max(recorded[pk], default=None) in discarded[pk] & marked[pk],
            skipped=skipped[pk],
            late=late[name],
            failed=failed[pk],
            held=held[pk],
            no_files=_no_files(found, name),
            hold=holds.get(name),
            shared=pk in shared,
            approved=approved[name],
            period=found.job_of(name).period,
        )
    return tables | {
        name: replace(tables[name], given_up=some) for name, some in _given_up(found, tables).items()
    }


def _paused(found: WarehouseState) -> dict[str, Message]:
    """A hold on each table of a paused job. What needs them is refused, and says why."""
    now = dict(Job.objects.exclude(run_by=Job.RunBy.TIERLINE).order_by().values_list("pk", "run_by"))
    internal = {name: job for name, job in found.jobs.items() if found.specs[name].runnable}
    if gone := next((job for job in internal.values() if now.get(job.pk) == Job.RunBy.EXTERNAL), None):
        raise InputError(Message("{job} became external while the plan was made. Try again.", job=gone))
    return {
        output: Message("{job} is paused. Press “Resume” on the job's page.", job=job.name)
        for name, job in internal.items()
        if job.pk in now
        for output in job_effects.outputs(found.specs[name])
    }


def _given_up(found: WarehouseState, tables: dict[str, planner.TableState]) -> dict[str, set[dt.date]]:
    """The dates that a person skipped, unless their partition, files or missing inputs have come since."""
    dates = defaultdict(set)
    skips = Version.objects.filter(skipped=True, given_up=True).values_list("table__name", "date", "lacked")
    for name, date, lacked in (each for each in skips if each[0] in tables):
        fed = lacked and all(each in tables and found.offers(tables, each, date) for each in lacked)
        if not (fed or date in tables[name].loaded or date in found.delivered.get(name, ())):
            dates[name].add(date)
    return dates


def _no_files(found: WarehouseState, name: str) -> dict[dt.date, Message]:
    unseen = {
        date: Message(
            "{path} cannot be listed. If its files are there, rerun {table}.", path=path, table=name
        )
        for date, path in found.unseen.get(name, {}).items()
    }
    missing = found.no_files.get(name, {})
    return unseen | {
        date: Message("There are no files at {path}. Check the date, or put its files there.", path=path)
        for date, path in missing.items()
    }


def _dates(
    there: Set[dt.date] | None, recorded: Set[dt.date], interrupted: Set[dt.date]
) -> planner.TableState:
    """`there` is a dated table's partitions."""
    if there is None:
        return planner.TableState(loaded=recorded, interrupted=interrupted)
    loaded = there - (interrupted - recorded)  # a failed first load leaves a partition, which does not count
    return planner.TableState(True, loaded, dropped=recorded - loaded - interrupted, interrupted=interrupted)


def _assume_success(
    run: Run, tables: dict[str, planner.TableState], marks: dict[planner.VersionKey, int]
) -> None:
    dates = {run.date} if run.date else set()
    for name in tables.keys() & run.outputs:
        table = tables[name]
        if run.job and run.date:
            table = replace(table, loaded=table.loaded | dates, interrupted=table.interrupted - dates)
            if marks.get(planner.VersionKey(name, run.date)) == run.plan_id:
                del marks[planner.VersionKey(name, run.date)]
        if not table.dated:
            saved = set() if run.action == Run.Action.RESTORE else dates
            table = replace(table, loaded_through=run.date, checkpoints=table.checkpoints | saved)
        tables[name] = table
