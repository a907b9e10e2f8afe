"""An ask, and the planner's answer to it."""

import datetime as dt
from collections.abc import Set
from dataclasses import dataclass, replace

from apps.catalog.models import Table
from apps.etl.graph import downstream
from apps.etl.models import Job
from apps.runs import planner
from apps.runs.models import Plan, Version
from apps.runs.planner import MOST_DATES
from apps.runs.proposals import survey
from apps.runs.proposals.survey import Survey
from apps.warehouses.models import Warehouse
from lineage import model
from lineage.messages import InputError, Message

YEARS = range(1970, 2100)


@dataclass(frozen=True)
class Ask:
    """Load these dates or, with a table, repair what it got wrong on them."""

    first: dt.date
    last: dt.date
    table: Table | None = None
    resumes: Plan | None = None  # what it has repaired already is not wrong again
    unattended: bool = (
        False  # no person is asking for these dates, so cancelled and failing work stays as it is
    )

    def __post_init__(self) -> None:
        if self.last < self.first:
            raise InputError(Message("{last} is before {first}.", first=self.first, last=self.last))
        if self.first.year not in YEARS or self.last.year not in YEARS:
            raise InputError(Message("Dates must be in the years 1970 to 2099."))
        if (self.last - self.first).days >= MOST_DATES:
            raise InputError(Message("One plan takes at most {count} dates.", count=MOST_DATES))

    @property
    def kind(self) -> Plan.Kind:
        if self.resumes and (self.resumes.discarded_at or self.resumes.kind == Plan.Kind.RECOVERY):
            return Plan.Kind.RECOVERY
        return Plan.Kind.RERUN if self.table else Plan.Kind.LOAD

    @property
    def dates(self) -> list[dt.date]:
        return [self.first + dt.timedelta(days) for days in range((self.last - self.first).days + 1)]


@dataclass(frozen=True)
class Proposal:
    survey: Survey
    state: planner.State
    plan: planner.Plan


def warehouses_for(ask: Ask) -> list[Warehouse]:
    """A rerun is on its table's warehouse; a load is on each that has jobs."""
    if ask.resumes:
        return [ask.resumes.warehouse]
    if ask.table:
        found = [ask.table.find_warehouse()]
    elif Job.objects.filter(active=True).exists():
        found = [each for each in Warehouse.objects.all() if survey.active_jobs(each).exists()]
    else:
        raise InputError(Message("There are no active jobs. Import an ETL repository first."))
    if not any(found):
        raise InputError(
            Message(
                "There is no warehouse to run on. Add one, and name it when importing if there are several."
            )
        )
    return [warehouse for warehouse in found if warehouse]


def refuse_future(ask: Ask, now: dt.datetime) -> None:
    # A mistyped year would leave marks that every later plan waits for. Some time zones are a day ahead.
    if ask.last > now.date() + dt.timedelta(1):
        raise InputError(Message("{date} is in the future.", date=ask.last))


def look(warehouse: Warehouse, ask: Ask | None, now: dt.datetime) -> Survey:
    """The slow half of planning: everything that must be asked of the warehouse."""
    if not ask or (ask.resumes and ask.kind != Plan.Kind.LOAD):
        return survey.take(warehouse, set(), None, now)
    refuse_future(ask, now)
    if ask.table and ask.table.kind == Table.Kind.VIEW:
        raise InputError(Message("{table} is a view. Rerun the table behind it.", table=ask.table))
    return survey.take(warehouse, set(ask.dates), ask.table, now)


def propose(found: Survey, ask: Ask) -> Proposal:
    state, load, wrong, no_files = survey.state(found), _to_load(ask), set(), {}
    if ask.table and ask.kind == Plan.Kind.RERUN:
        state = _date_foreign_tables(found, state, ask.table)
    if ask.table and not ask.resumes:
        no_files = _without_files(found, ask.table, ask.dates)
        wrong = {planner.Version(ask.table.name, date) for date in ask.dates if date not in no_files}
        state = _unskip(found, state, ask.table, set(ask.dates))
    state = _hold_stopped_work(state, ask) if ask.unattended else _retry(state, set(ask.dates))
    plan = planner.plan(state, planner.Request(load, wrong))
    views = {name for name, table in found.tables.items() if table.kind == Table.Kind.VIEW}
    plan = replace(plan, constants=tuple(name for name in plan.constants if name not in views))
    if ask.table and no_files:
        plan = _refuse_without_files(plan, ask.table, no_files)
    return Proposal(found, state, plan)


def _to_load(ask: Ask) -> set[dt.date]:
    """Resuming a cancelled plan also loads what the schedule has had to leave out since."""
    dates = set(ask.dates) if ask.kind == Plan.Kind.LOAD else set()
    if ask.resumes and ask.resumes.paused:
        later = ask.resumes.warehouse.plans.filter(pk__gt=ask.resumes.pk, kind=Plan.Kind.LOAD)
        dates = dates.union(*(Ask(plan.first, plan.last).dates for plan in later if plan.left_wrong))
    return dates


def _with(state: planner.State, tables: dict[str, planner.TableState]) -> planner.State:
    return replace(state, tables={**state.tables, **tables})


def _retry(state: planner.State, dates: Set[dt.date]) -> planner.State:
    """A date that a person asks for is tried, however often its job has failed."""
    failing = {name: table for name, table in state.tables.items() if table.failed}
    return _with(
        state, {name: replace(table, failed=table.failed - dates) for name, table in failing.items()}
    )


def _unskip(found: Survey, state: planner.State, table: Table, dates: Set[dt.date]) -> planner.State:
    """A rerun ends the skips of the job that it names, unless that job is known to have no files."""
    names = {w.table for job in found.specs.values() if _loads(job, table) for w in job.writes}
    ended = dates - found.no_files.get(table.name, {}).keys()
    return _with(
        state,
        {name: replace(state.tables[name], given_up=state.tables[name].given_up - ended) for name in names},
    )


def _loads(job: model.Job, table: Table) -> bool:
    return job.runnable and any(write.table == table.name for write in job.writes)


def _hold_stopped_work(state: planner.State, ask: Ask) -> planner.State:
    """Any plan takes up every stale mark, but what a person stopped must not start again by itself."""
    paused = Version.objects.stale().filter(stale_in__cancelled_at__isnull=False, stale_in__discarded_at=None)
    holds = {
        name: Message(
            "{table} waits until someone resumes or discards the cancelled plan {number}.",
            table=name,
            number=plan,
        )
        for name, plan in paused.values_list("table__name", "stale_in").distinct()
    }
    if ask.resumes and ask.resumes.discarded_at and not any(map(_needs_replay, state.tables.values())):
        wrong = ask.resumes.asked_for.stale().values_list("table__name", flat=True).distinct()
        holds |= {name: Message("{table} is left to the next plan.", table=name) for name in wrong}
    written = {write.table for job in state.jobs for write in job.writes}
    return _with(
        state, {name: replace(state.tables[name], hold=holds[name]) for name in written & holds.keys()}
    )


def _needs_replay(table: planner.TableState) -> bool:
    """Whether it is rewound, and no copy can bring it back."""
    newest = None if table.dated else max(table.loaded, default=None)
    return bool(newest) and newest not in (table.loaded_through, *table.checkpoints) and not table.stale_copy


def _without_files(found: Survey, table: Table, dates: list[dt.date]) -> dict[dt.date, str]:
    """The loaded dates whose files were moved into the table and not put back."""
    loaded = found.partitions.get(table.name, set(dates))
    return {
        date: path for date, path in found.no_files.get(table.name, {}).items() if date in {*dates} & loaded
    }


def _refuse_without_files(plan: planner.Plan, table: Table, paths: dict[dt.date, str]) -> planner.Plan:
    first, *later = paths
    reasons = [
        Message(
            "{table} cannot be loaded again for {date}: there are no files at {path}. Put them back. "
            "If you mended the table by hand, rerun the tables that read it.",
            table=table,
            date=first,
            path=paths[first],
        )
    ]
    if later:
        reasons.append(Message("Its files are also missing for {dates}.", dates=", ".join(map(str, later))))
    other = plan.refusal or planner.Refusal((), ())
    wrong = {table.name, *(each.name for each in downstream(table)), *other.wrong}
    return replace(plan, refusal=planner.Refusal((*reasons, *other.reasons), tuple(sorted(wrong))))


def _date_foreign_tables(found: Survey, state: planner.State, table: Table) -> planner.State:
    """An undated table that something else filled is reached too, although Tierline never loaded it.

    Taking it to be as new as its inputs has a snapshot built again, and a cumulative table refused.
    """
    if not found.foreign:
        return state
    writers = {write.table: job for job in state.jobs for write in job.writes}

    def newest(name: str, seen: set[str]) -> dt.date | None:
        known = state.tables.get(name) or planner.TableState()
        if known.loaded or known.takeover or name not in writers:
            return max(known.loaded, default=known.takeover)
        seen.add(name)
        inputs = [newest(read.table, seen) for read in writers[name].reads if read.table not in seen]
        return min(filter(None, inputs), default=None)

    reached = found.foreign & {table.name, *(each.name for each in downstream(table))}
    dated = {
        name: replace(state.tables[name], takeover=newest(name, set()))
        for name in reached
        if not state.tables[name].loaded
    }
    return _with(state, dated)
