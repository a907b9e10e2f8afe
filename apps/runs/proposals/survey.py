"""What the planner is told: first what the warehouse holds, then what Tierline has recorded."""

import datetime as dt
import functools
from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass, field, replace

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs import outside, planner, restored, rewound, specs, storage, takeover
from apps.runs.models import Checkpoint, Run, Takeover, Version
from apps.runs.proposals import conversions, external_inputs, history, late_partitions
from apps.runs.proposals.catalog import Catalog
from apps.runs.schedules.models import table_in
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Session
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
    unready: dict[str, Message] = field(default_factory=dict)  # jobs that would fail for any date
    no_files: dict[str, dict[dt.date, str]] = field(
        default_factory=dict
    )  # each table's dates and empty paths
    delivered: dict[str, set[dt.date]] = field(default_factory=dict)  # the dates whose files are there
    # Dates before a table's first whose files cannot be known to be there, with their paths.
    unseen: dict[str, dict[dt.date, str]] = field(default_factory=dict)
    converted: set[str] = field(default_factory=set)  # tables that changed between dated and undated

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


def take(warehouse: Warehouse, dates: Set[dt.date], table: Table | None, now: dt.datetime) -> Survey:
    """For a load of the dates or, with a table, for a rerun of them."""
    jobs: dict[str, Job] = {}
    for job in active_jobs(warehouse):  # two repositories may each have a job of one name
        jobs[f"{job.name} #{job.pk}" if job.name in jobs else job.name] = job
    named = {name: replace(job.spec, name=name) for name, job in jobs.items()}
    undated = specs.undated(*named.values())
    # Another loader's sub-partition does not show that the job has run.
    parts = {write.table: write.parts for spec in named.values() for write in spec.writes}
    with connect(warehouse) as session:
        restored.catch_up(session, warehouse, now)
        abandoned = {each.name for each in rewound.abandoned() if each.find_warehouse() == warehouse}
        used = abandoned.union(*(spec.tables for spec in named.values()))
        tables = {each.name: each for each in Table.objects.filter(name__in=used).select_related("layer")}
        survey = Survey(warehouse, now, jobs, named, tables)
        for name, each in survey.tables.items():
            if each.date_keys and each.kind != Table.Kind.VIEW and name not in undated | abandoned:
                survey.partitions[name] = storage.dates_of(session, name, each.date_keys, parts.get(name, ()))
        unknown = _not_ours(undated) | _find_converted(survey)
        survey.foreign = {name for name in unknown if storage.has_own_rows(session, name, parts[name])}
        survey.unready = external_inputs.unready(session, warehouse, named)
        _look_for_files(session, survey, dates, table)
    survey.holds = takeover.holds(named.values(), survey.foreign)
    survey.holds |= {name: rewound.unreadable(name) for name in abandoned}
    survey.unaccepted = outside.unaccepted(jobs, named)
    return survey


def _find_converted(survey: Survey) -> set[str]:
    """Gives the cumulative tables that only something else has loaded, when they were still dated."""
    kept = Checkpoint.objects.filter(table=OuterRef("pk"))
    dated = {write.table for spec in survey.specs.values() for write in spec.writes if write.mode.dated}
    were_undated = Table.objects.filter(Q(loaded_through__isnull=False) | Exists(kept))
    survey.converted = dated.intersection(were_undated.values_list("name", flat=True), survey.partitions)
    versions = Version.objects.filter(table=OuterRef("pk"))
    suspects = Table.objects.filter(
        Exists(versions.loaded()),
        ~Exists(versions.filter(interrupted=True)),
        name__in=specs.carried(survey.specs.values()),
        loaded_through=None,
    )
    were_dated = [table for table in suspects if conversions.was_dated(table)]
    ours = {table.name for table in were_dated if hasattr(table, "takeover") or table.runs.exists()}
    survey.converted |= ours
    return {table.name for table in were_dated} - ours


def _look_for_files(session: Session, survey: Survey, dates: Set[dt.date], table: Table | None) -> None:
    """For the dates that a plan may load. The files of an interrupted load may be in its table already."""
    pending = history.dates_of(Version.objects.filter(Q(stale_in__gt=0) | Q(given_up=True)))
    interrupted = history.dates_of(Version.objects.filter(interrupted=True))
    for spec in (spec for spec in survey.specs.values() if spec.runnable and specs.moves(spec)):
        names = {write.table for write in spec.writes}
        loaded = survey.partitions.get(min(names), set())
        asked = (dates if table.name in names else set()) if table else dates - loaded
        keys = [survey.tables[name].pk for name in names]
        wanted = set(asked).union(*(pending[pk] for pk in keys)).difference(*(interrupted[pk] for pk in keys))
        missing, unknown = external_inputs.look_for_files(session, spec, wanted)
        survey.delivered |= dict.fromkeys(names, wanted - missing.keys() - unknown.keys())
        between = _dates_between(asked - missing.keys() - unknown.keys(), loaded) - wanted
        missing |= external_inputs.look_for_files(session, spec, between).missing
        survey.no_files |= dict.fromkeys(names, missing)
        if loaded and not table:  # a rerun is a person's word that the files are there
            early = {date: path for date, path in unknown.items() if date in asked and date < min(loaded)}
            survey.unseen |= dict.fromkeys(names, early)


def _dates_between(early: Set[dt.date], loaded: Set[dt.date]) -> set[dt.date]:
    """Loading a date before a table's first may call for every date up to that."""
    days = (min(loaded) - min(early)).days if early and loaded else 0
    return {min(early) + dt.timedelta(each) for each in range(min(days, planner.MOST_DATES))}


def _not_ours(undated: set[str]) -> set[str]:
    """Those whose rows Tierline does not answer for. A write that stopped half-way leaves no date either."""
    taken_over = Takeover.objects.filter(table=OuterRef("pk"), first=None)
    written = Version.objects.filter(table=OuterRef("pk")).touched()
    tables = Table.objects.filter(
        ~Exists(taken_over), ~Exists(written), name__in=undated, loaded_through=None
    )
    return set(tables.values_list("name", flat=True))


def state(survey: Survey) -> planner.State:
    """A run that is under way counts as done: the new plan waits for it, and gives up if it fails."""
    tables = _table_states(survey)
    stale = Version.objects.stale().values_list("table__name", "date", "stale_in")
    marks = {planner.Version(name, date): plan for name, date, plan in stale if name in tables}
    marked = set()
    for name in survey.converted:
        if tables[name].dated:
            marked |= {planner.Version(name, date) for date in conversions.rewound_dates(tables[name])}
            tables[name] = conversions.as_dated(tables[name])
        else:
            tables[name] = replace(tables[name], loaded_through=max(tables[name].loaded))
    for run in under_way(survey.warehouse):
        _assume_success(run, tables, marks)
    jobs = list(survey.specs.values())
    catalog = functools.cache(lambda: Catalog(job for job in jobs if _may_see_later(job, survey)))
    return planner.State(
        jobs,
        tables,
        marked | marks.keys(),
        survey.unready,
        cannot_limit=lambda job, table: limits.cannot_limit(job, table, catalog()),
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
    discarded = history.dates_of(survey.warehouse.checkpoints.filter(state=Checkpoint.State.DISCARDED))
    skipped = history.dates_of(Version.objects.filter(skipped=True))
    failed, held = history.failed(), history.held()
    loaded_through = dict(
        Table.objects.exclude(loaded_through=None).order_by().values_list("pk", "loaded_through")
    )
    takeovers = {each.table_id: each for each in Takeover.objects.all()}
    reported = Job.objects.filter(Exists(Run.objects.reports().filter(job=OuterRef("pk"))))
    shared = set(reported.values_list("writes", flat=True))
    holds = {w.table: why for job, why in survey.unaccepted.items() for w in survey.specs[job].writes}
    holds |= survey.holds
    new = {
        name: listed - recorded[pk] - interrupted[pk]
        for name, listed in survey.partitions.items()
        if recorded[pk := survey.tables[name].pk]
        and pk not in loaded_through
        and name not in survey.converted
    }
    late = late_partitions.among(new, {job.pk: survey.specs[name] for name, job in survey.jobs.items()})
    tables = {}
    for name, table in survey.tables.items():
        pk, listed = table.pk, survey.partitions.get(name)
        began = takeovers.get(pk) or Takeover()
        if listed and not (recorded[pk] or interrupted[pk] or marked[pk]):  # seen for the first time
            began.date = max(listed)
        there = None if listed is None else listed | empty[pk] | since_survey[pk]
        dates = _dates(there, recorded[pk], interrupted[pk])
        tables[name] = replace(
            dates,
            first=began.first,
            takeover=began.date if name in survey.written else None,
            loaded_through=loaded_through.get(pk),
            checkpoints=checkpoints[pk],
            stale_copy=bool(discarded[pk]) and max(recorded[pk], default=None) in discarded[pk] & marked[pk],
            skipped=skipped[pk],
            late=late[name],
            failed=failed[pk],
            held=held[pk],
            no_files=_no_files(survey, name),
            hold=holds.get(name),
            shared=pk in shared,
        )
    return tables | {
        name: replace(tables[name], given_up=some) for name, some in _given_up(survey, tables).items()
    }


def _given_up(survey: Survey, tables: dict[str, planner.TableState]) -> dict[str, set[dt.date]]:
    """The dates that a person skipped, unless their partition, files or missing inputs have come since."""
    found = defaultdict(set)
    skips = Version.objects.filter(skipped=True, given_up=True).values_list("table__name", "date", "lacked")
    for name, date, lacked in (each for each in skips if each[0] in tables):
        fed = lacked and all(each in tables and tables[each].offers(date) for each in lacked)
        if not (fed or date in tables[name].loaded or date in survey.delivered.get(name, ())):
            found[name].add(date)
    return found


def _no_files(survey: Survey, name: str) -> dict[dt.date, Message]:
    unseen = {
        date: Message(
            "{path} cannot be listed. If its files are there, rerun {table}.", path=path, table=name
        )
        for date, path in survey.unseen.get(name, {}).items()
    }
    missing = survey.no_files.get(name, {})
    return unseen | {
        date: Message("There are no files at {path}.", path=path) for date, path in missing.items()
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
            table = replace(table, loaded_through=run.date, checkpoints=table.checkpoints | saved)
        tables[name] = table
