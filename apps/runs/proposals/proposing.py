"""An ask, and the planner's answer to it."""

import datetime as dt
from dataclasses import dataclass, replace

from apps.catalog.models import Table
from apps.etl.graph import downstream
from apps.etl.models import Job
from apps.runs import planner, specs
from apps.runs.models import Plan
from apps.runs.planner import MOST_DATES
from apps.runs.proposals import survey
from apps.runs.proposals.survey import Survey
from apps.warehouses.connections import connect
from apps.warehouses.models import Warehouse
from lineage.dates import render
from lineage.messages import InputError, Message

YEARS = range(1970, 2100)


@dataclass(frozen=True)
class Ask:
    """Load these dates or, with a table, repair what it got wrong on them."""

    first: dt.date
    last: dt.date
    table: Table | None = None
    resumes: Plan | None = None  # what it has repaired already is not wrong again

    def __post_init__(self) -> None:
        if self.last < self.first:
            raise InputError(Message("{last} is before {first}.", first=self.first, last=self.last))
        if self.first.year not in YEARS or self.last.year not in YEARS:
            raise InputError(Message("Dates must be in the years 1970 to 2099."))
        if (self.last - self.first).days >= MOST_DATES:
            raise InputError(Message("One plan takes at most {count} dates.", count=MOST_DATES))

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


def look(warehouse: Warehouse, ask: Ask, now: dt.datetime) -> Survey:
    """The slow half of planning: everything that must be asked of the warehouse."""
    refuse_future(ask, now)
    found = survey.take(warehouse, now)
    if ask.table and not ask.resumes:
        if ask.table.kind == Table.Kind.VIEW:
            raise InputError(Message("{table} is a view. Rerun the table behind it.", table=ask.table))
        found.no_files = _without_files(found, ask.table, ask.dates)
    return found


def propose(found: Survey, ask: Ask) -> Proposal:
    state = survey.state(found)
    if not ask.table:
        request = planner.Request(load=set(ask.dates))
    else:
        state = _date_foreign_tables(found, state, ask.table)
        dates = [] if ask.resumes else [date for date in ask.dates if date not in found.no_files]
        request = planner.Request(wrong={planner.Version(ask.table.name, date) for date in dates})
    plan = planner.plan(state, request)
    views = {name for name, table in found.tables.items() if table.kind == Table.Kind.VIEW}
    plan = replace(plan, constants=tuple(name for name in plan.constants if name not in views))
    if ask.table and found.no_files:
        plan = _refuse_without_files(plan, ask.table, found.no_files)
    return Proposal(found, state, plan)


def _without_files(found: Survey, table: Table, dates: list[dt.date]) -> dict[dt.date, str]:
    """The loaded dates whose files were moved into the table and not put back."""
    moves = (write for spec in found.specs.values() for write in specs.moves(spec))
    moved = [write.path for write in moves if write.table == table.name]
    if not moved:
        return {}
    loaded = found.partitions.get(table.name, set(dates))
    paths = [(date, render(path, date)) for date in dates if date in loaded for path in moved]
    with connect(found.warehouse) as session:
        return {date: path for date, path in paths if not session.has_files(path)}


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
    return replace(state, tables={**state.tables, **dated})
