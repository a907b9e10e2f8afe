"""What the planner is told: first what the warehouse holds, then what Tierline has recorded."""

import datetime as dt
import functools
from collections.abc import Set
from dataclasses import dataclass, field, replace

from django.db.models import Exists, OuterRef, QuerySet

from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs import outside, planner, restored, storage, takeover
from apps.runs.models import Checkpoint, Run, Takeover, Version
from apps.runs.proposals import history
from apps.runs.proposals.catalog import Catalog
from apps.runs.schedules.models import table_in
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from lineage import limits, model
from lineage.messages import Message


@dataclass
class Survey:
    """A warehouse's active jobs and what it holds. Asking is slow, so it comes before any lock."""

    warehouse: Warehouse
    taken_at: dt.datetime
    jobs: dict[str, Job]  # by the name that the planner knows each by
    specs: dict[str, model.Job]
    tables: dict[str, Table]
    partitions: dict[str, set[dt.date]] = field(default_factory=dict)  # of each dated table
    holds: dict[str, Message] = field(default_factory=dict)  # tables that await a steward's date
    unaccepted: dict[str, Message] = field(default_factory=dict)  # jobs that await a steward's word
    foreign: set[str] = field(default_factory=set)  # undated tables with rows of an unknown date
    no_files: dict[dt.date, str] = field(default_factory=dict)  # dates to rerun, and the empty path of each

    @functools.cached_property
    def written(self) -> set[str]:
        """The tables that a job can load here."""
        return {write.table for spec in self.specs.values() if spec.runnable for write in spec.writes}


def active_jobs(warehouse: Warehouse) -> QuerySet[Job]:
    """A job is on the warehouse of the first table that it writes."""
    writes = Job.writes.through.objects
    before = writes.filter(job=OuterRef("job"), table__name__lt=OuterRef("table__name"))
    return Job.objects.filter(
        pk__in=writes.filter(table_in(warehouse), ~Exists(before)).values("job"), active=True
    )


def take(warehouse: Warehouse, now: dt.datetime) -> Survey:
    jobs: dict[str, Job] = {}
    for job in active_jobs(warehouse):  # two repositories may each have a job of one name
        jobs[f"{job.name} #{job.pk}" if job.name in jobs else job.name] = job
    specs = {name: replace(job.spec, name=name) for name, job in jobs.items()}
    writes = [write for spec in specs.values() for write in spec.writes]
    undated = {write.table for write in writes if not write.mode.dated}
    # Another loader's sub-partition does not show that the job has run.
    parts = {write.table: write.parts for write in writes}
    used = {write.table for write in writes} | {read.table for spec in specs.values() for read in spec.reads}
    with connect(warehouse) as session:
        restored.catch_up(session, warehouse, now)
        tables = {table.name: table for table in Table.objects.filter(name__in=used).select_related("layer")}
        survey = Survey(warehouse, now, jobs, specs, tables)
        for name, table in survey.tables.items():
            if table.date_keys and table.kind != Table.Kind.VIEW and name not in undated:
                survey.partitions[name] = storage.dates_of(
                    session, name, table.date_keys, parts.get(name, ())
                )
        unknown = _not_ours(undated)
        survey.foreign = {name for name in unknown if storage.has_own_rows(session, name, parts[name])}
    survey.holds = takeover.holds(specs.values(), survey.foreign)
    survey.unaccepted = outside.unaccepted(jobs, specs)
    return survey


def _not_ours(undated: set[str]) -> set[str]:
    """Those whose rows Tierline does not answer for. A write that stopped half-way leaves no date either."""
    taken_over = Takeover.objects.filter(table=OuterRef("pk"), first=None)
    written = Version.objects.filter(table=OuterRef("pk")).touched()
    tables = Table.objects.filter(~Exists(taken_over), ~Exists(written), name__in=undated, stands_at=None)
    return set(tables.values_list("name", flat=True))


def state(survey: Survey) -> planner.State:
    """A run that is under way counts as done: the new plan waits for it, and gives up if it fails."""
    tables = _table_states(survey)
    stale = Version.objects.stale().values_list("table__name", "date", "stale_in")
    marks = {planner.Version(name, date): plan for name, date, plan in stale if name in tables}
    for run in under_way(survey.warehouse):
        _assume_success(run, tables, marks)
    jobs = list(survey.specs.values())
    catalog = functools.cache(lambda: Catalog(job for job in jobs if _may_see_later(job, survey)))
    return planner.State(
        jobs, tables, set(marks), cannot_limit=lambda job, table: limits.cannot_limit(job, table, catalog())
    )


def under_way(warehouse: Warehouse) -> list[Run]:
    return list(Run.objects.under_way().filter(plan__warehouse=warehouse).shown())


def _may_see_later(job: model.Job, survey: Survey) -> bool:
    return any(read.last is None and read.table in survey.partitions for read in job.reads)


def _table_states(survey: Survey) -> dict[str, planner.TableState]:
    recorded = history.loaded()
    interrupted = history.dates_of(Version.objects.filter(interrupted=True))
    marked = history.dates_of(Version.objects.stale())
    empty = history.dates_of(Version.objects.filter(empty=True))
    since_survey = history.dates_of(Version.objects.filter(loaded_at__gte=survey.taken_at))
    checkpoints = history.dates_of(survey.warehouse.checkpoints.filter(state=Checkpoint.State.KEPT))
    stands_at = dict(Table.objects.exclude(stands_at=None).order_by().values_list("pk", "stands_at"))
    takeovers = {each.table_id: each for each in Takeover.objects.all()}
    reported = Job.objects.filter(Exists(Run.objects.reports().filter(job=OuterRef("pk"))))
    shared = set(reported.values_list("writes", flat=True))
    holds = {w.table: why for job, why in survey.unaccepted.items() for w in survey.specs[job].writes}
    holds |= survey.holds
    tables = {}
    for name, table in survey.tables.items():
        pk, listed = table.pk, survey.partitions.get(name)
        began = takeovers.get(pk) or Takeover()
        if listed and not (recorded[pk] or interrupted[pk] or marked[pk]):  # seen for the first time
            began.date = max(listed)
        there = None if listed is None else listed | empty[pk] | since_survey[pk]
        tables[name] = replace(
            _dates(there, recorded[pk], interrupted[pk]),
            first=began.first,
            takeover=began.date if name in survey.written else None,
            stands_at=stands_at.get(pk),
            checkpoints=checkpoints[pk],
            hold=holds.get(name),
            shared=pk in shared,
        )
    return tables


def _dates(
    there: Set[dt.date] | None, recorded: Set[dt.date], interrupted: Set[dt.date]
) -> planner.TableState:
    """`there` is a dated table's partitions."""
    if there is None:
        return planner.TableState(loaded=recorded, interrupted=interrupted)
    loaded = there - (interrupted - recorded)  # a failed first load leaves a partition, which does not count
    return planner.TableState(True, loaded, dropped=recorded - loaded - interrupted, interrupted=interrupted)


def _assume_success(
    run: Run, tables: dict[str, planner.TableState], marks: dict[planner.Version, int]
) -> None:
    dates = {run.date} if run.date else set()
    for name in tables.keys() & run.changes:
        table = tables[name]
        if run.job and run.date:
            table = replace(table, loaded=table.loaded | dates, interrupted=table.interrupted - dates)
            if marks.get(planner.Version(name, run.date)) == run.plan_id:
                del marks[planner.Version(name, run.date)]
        if not table.dated:
            saved = set() if run.action == Run.Action.RESTORE else dates
            table = replace(table, stands_at=run.date, checkpoints=table.checkpoints | saved)
        tables[name] = table
