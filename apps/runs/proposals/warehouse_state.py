"""A warehouse's active jobs, and what it holds now."""

import datetime as dt
import functools
from collections.abc import Mapping, Set
from dataclasses import dataclass, field

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.catalog.models import Table
from apps.etl.models import Job
from apps.runs import job_effects, planner, storage
from apps.runs.external import commands
from apps.runs.models import Checkpoint, Schedule, Takeover, Version, table_in
from apps.runs.proposals import command_tables, conversions, history, planned_jobs, prerequisites
from apps.runs.versions import dates as version_dates
from apps.runs.versions import rewound, takeover, write_counts
from apps.warehouses.connections import ask_each, connect
from apps.warehouses.models import Warehouse
from apps.warehouses.session import Session
from lineage import model
from lineage.hours import Hour, day_of, hours_of, length_of
from lineage.messages import Message
from lineage.windows import future_filter


@dataclass
class WarehouseState:
    """A warehouse's active jobs and what it holds. Reading it is slow, so that is done before any lock."""

    warehouse: Warehouse
    taken_at: dt.datetime
    jobs: dict[str, Job]  # by a unique name, which the planner uses
    specs: dict[str, model.Job]
    tables: dict[str, Table]
    abandoned: set[str]  # undated tables that an unfinished repair has left at an earlier date
    # Of each dated table. One that was not looked at has those on record.
    partitions: dict[str, Set[dt.date]] = field(default_factory=dict)
    holds: dict[str, Message] = field(default_factory=dict)  # tables that await a steward's date
    unaccepted: dict[str, Message] = field(default_factory=dict)  # jobs whose commands await a steward
    foreign: set[str] = field(default_factory=set)  # undated tables with rows of an unknown date
    absent: set[str] = field(default_factory=set)  # tables that jobs need and the warehouse lacks
    unready: dict[str, Message] = field(default_factory=dict)  # jobs that would fail for any date
    # For each table, the dates that have no files, with their paths.
    no_files: dict[str, dict[dt.date, str]] = field(default_factory=dict)
    delivered: dict[str, set[dt.date]] = field(default_factory=dict)  # the dates whose files are there
    # Dates before a table's first whose files cannot be known to be there, with their paths.
    unseen: dict[str, dict[dt.date, str]] = field(default_factory=dict)
    converted: set[str] = field(default_factory=set)  # tables that changed between dated and undated

    @functools.cached_property
    def hour(self) -> Hour:
        """The hour that had not ended yet, in the schedule's time zone."""
        return Schedule.of(self.warehouse).clock.hour_at(self.taken_at)

    @functools.cached_property
    def writers(self) -> dict[str, model.Job]:
        return {write.table: spec for spec in self.specs.values() for write in spec.writes}

    @functools.cached_property
    def growing(self) -> set[str]:
        return set().union(*map(future_filter.read_while_growing, self.specs.values()))

    def job_of(self, name: str) -> model.Job:
        return self.writers.get(name) or version_dates.filler_of(self.tables[name], self.growing)

    def offers(self, states: Mapping[str, planner.TableState], name: str, date: dt.date) -> bool:
        """Whether a reader of this day or hour would not have to wait for the table, whatever its period."""
        job = self.job_of(name)
        own = hours_of(date) if job.period == model.Period.HOUR else [version_dates.latest(job, date)]
        return all(map(states[name].offers, own))

    def is_unended(self, date: dt.date) -> bool:
        return isinstance(date, Hour) and date >= self.hour

    @functools.cached_property
    def written(self) -> set[str]:
        """The tables that a job can load here."""
        return {name for spec in self.specs.values() if spec.runnable for name in job_effects.outputs(spec)}


def active_jobs(warehouse: Warehouse) -> QuerySet[Job]:
    """A job is on the warehouse of the first table that it writes or, with none, on its repository's."""
    writes = Job.writes.through.objects
    before = writes.filter(job=OuterRef("job"), table__name__lt=OuterRef("table__name"))
    here = Q(pk__in=writes.filter(table_in(warehouse), ~Exists(before)).values("job"))
    only_one = Q(~Exists(Warehouse.objects.exclude(pk=warehouse.pk)))
    no_table = Q(definition__kind=model.JobKind.COMMAND) & ~Q(pk__in=writes.values("job"))
    # Nothing waits for an external command with no table, but an external export makes tasks.
    counts = ~Q(run_by=Job.RunBy.EXTERNAL) & Q(runnable=True) | Q(definition__exports__0__isnull=False)
    here |= no_table & counts & (Q(repository__warehouse=warehouse) | only_one)
    return Job.objects.filter(here, active=True)


def gather(
    warehouse: Warehouse, dates: Set[dt.date], table: Table | None, now: dt.datetime
) -> WarehouseState:
    """Read the state of every table, for a load of the dates or, with a table, for a rerun of them."""
    with connect(warehouse) as session:
        found = from_records(session, warehouse, now)
        look_at(session, found, set(found.tables), dates, table)
    return found


def from_records(session: Session, warehouse: Warehouse, now: dt.datetime) -> WarehouseState:
    """The state before any table is looked at.

    A dated table has the partitions on record. An undated one that Tierline has not loaded may have rows.
    """
    jobs: dict[str, Job] = {}
    for job in active_jobs(warehouse):  # two repositories may each have a job of one name
        jobs[f"{job.name} #{job.pk}" if job.name in jobs else job.name] = job
    named = planned_jobs.specs(jobs)
    undated = job_effects.undated(*named.values())
    write_counts.catch_up(session, warehouse, now)
    abandoned = {each.name for each in rewound.abandoned() if each.find_warehouse() == warehouse}
    used = abandoned.union(*(spec.tables for spec in named.values()))
    used |= command_tables.outputs(warehouse, named.values())
    tables = {each.name: each for each in Table.objects.filter(name__in=used).select_related("layer")}
    found = WarehouseState(warehouse, now, jobs, named, tables, abandoned)
    recorded = history.loaded(tables.values())
    for name, each in tables.items():
        if each.date_keys and each.kind != Table.Kind.VIEW and name not in undated and name not in abandoned:
            found.partitions[name] = of_kind(
                recorded[each.pk], found.job_of(name).period == model.Period.HOUR
            )
    found.foreign = _not_ours(undated) | _find_converted(found)
    if not warehouse.embedded:  # which creates its own tables
        found.absent = prerequisites.absent_tables(session, [e for e in named.values() if e.runnable])
    found.unready = prerequisites.unready(warehouse, named, found.absent)
    found.unaccepted = commands.unaccepted(jobs, named)
    return found


def look_at(
    session: Session, found: WarehouseState, names: Set[str], dates: Set[dt.date], table: Table | None
) -> None:
    """Ask the warehouse for these tables' partitions, rows and files."""
    # Only the job's own static partitions show that it has run: something else may load the others.
    static_partitions = {
        write.table: write.static_partitions for spec in found.specs.values() for write in spec.writes
    }

    def dates_of(session: Session, name: str) -> set[dt.date]:
        return storage.dates_of(session, name, found.tables[name].date_keys, static_partitions.get(name, ()))

    def has_rows(session: Session, name: str) -> bool:
        return storage.has_rows_in(session, name, static_partitions[name])

    for name, listed in ask_each(session, found.warehouse, dates_of, names & found.partitions.keys()).items():
        own = version_dates.of_partitions(found.job_of(name), found.tables[name], listed)
        if name in found.growing:
            own -= set(hours_of(found.hour, day_of(found.hour))) - listed
        found.partitions[name] = own
    filled = ask_each(session, found.warehouse, has_rows, names & found.foreign)
    found.foreign -= {name for name in filled if not filled[name]}
    specs = [spec for spec in found.specs.values() if any(write.table in names for write in spec.writes)]
    _look_for_files(session, found, specs, dates, table)
    found.holds = takeover.holds(found.specs.values(), found.foreign)
    found.holds |= {name: rewound.unreadable(name) for name in found.abandoned}


def _find_converted(found: WarehouseState) -> set[str]:
    """Set `converted`. Returns the cumulative tables that only something else loaded, while dated."""
    kept = Checkpoint.objects.filter(table=OuterRef("pk"))
    dated = {write.table for spec in found.specs.values() for write in spec.writes if write.mode.dated}
    were_undated = Table.objects.filter(Q(loaded_through__isnull=False) | Exists(kept))
    found.converted = dated.intersection(were_undated.values_list("name", flat=True), found.partitions)
    versions = Version.objects.filter(table=OuterRef("pk"))
    suspects = Table.objects.filter(
        Exists(versions.loaded()),
        ~Exists(versions.filter(interrupted=True)),
        name__in=job_effects.carried(found.specs.values()),
        loaded_through=None,
    )
    were_dated = [table for table in suspects if conversions.was_dated(table)]
    ours = {table.name for table in were_dated if hasattr(table, "takeover") or table.runs.exists()}
    found.converted |= ours
    return {table.name for table in were_dated} - ours


def _look_for_files(
    session: Session, found: WarehouseState, specs: list[model.Job], dates: Set[dt.date], table: Table | None
) -> None:
    """Look for the files of each date that a plan may load. An interrupted load may have moved its own."""
    pending = history.dates_of(Version.objects.filter(Q(stale_in__gt=0) | Q(given_up=True)))
    interrupted = history.dates_of(Version.objects.filter(interrupted=True))
    for spec in (spec for spec in specs if spec.runnable and job_effects.moves(spec)):
        names = {write.table for write in spec.writes}
        loaded = found.partitions.get(min(names), set())
        asked = (dates if table.name in names else set()) if table else dates - loaded
        asked = {date for date in version_dates.of_job(spec, asked) if not found.is_unended(date)}
        keys = [found.tables[name].pk for name in names]
        wanted = set(asked).union(*(pending[pk] for pk in keys)).difference(*(interrupted[pk] for pk in keys))
        missing, unknown = prerequisites.look_for_files(session, spec, wanted)
        found.delivered |= dict.fromkeys(names, wanted - missing.keys() - unknown.keys())
        between = _dates_between(asked - missing.keys() - unknown.keys(), loaded) - wanted
        between = version_dates.of_job(spec, between)
        missing |= prerequisites.look_for_files(session, spec, between).missing
        found.no_files |= dict.fromkeys(names, missing)
        if loaded and not table:  # by rerunning, a person vouches that the files are there
            early = {date: path for date, path in unknown.items() if date in asked and date < min(loaded)}
            found.unseen |= dict.fromkeys(names, early)


def _dates_between(early: Set[dt.date], loaded: Set[dt.date]) -> set[dt.date]:
    """Loading a date before a table's first may call for every date up to that."""
    if not (early and loaded):
        return set()
    first, step = min(early), length_of(min(early))
    return {first + step * each for each in range(min((min(loaded) - first) // step, planner.MOST_DATES))}


def _not_ours(undated: set[str]) -> set[str]:
    """The undated tables that Tierline has neither taken over nor begun to write."""
    taken_over = Takeover.objects.filter(table=OuterRef("pk"), first=None)
    written = Version.objects.filter(table=OuterRef("pk")).touched()
    tables = Table.objects.filter(
        ~Exists(taken_over), ~Exists(written), name__in=undated, loaded_through=None
    )
    return set(tables.values_list("name", flat=True))


@functools.lru_cache(100)
def of_kind(dates: frozenset[dt.date], hourly: bool) -> frozenset[dt.date]:
    """Cached, since most tables share one set."""
    return frozenset(date for date in dates if isinstance(date, Hour) == hourly)
