"""A proposal: the planner's answer to a plan request, given the warehouse's state."""

import datetime as dt
from collections.abc import Set
from dataclasses import dataclass, replace

from apps.catalog.models import Table
from apps.etl.graph.traversal import downstream
from apps.runs import job_effects, planner
from apps.runs.models import Plan, Version
from apps.runs.proposals import planner_states
from apps.runs.proposals.conflicts import OtherPlans
from apps.runs.proposals.requests import PlanRequest
from apps.runs.proposals.warehouse_state import WarehouseState
from lineage import model
from lineage.hours import day_of
from lineage.messages import Message


@dataclass(frozen=True)
class Proposal:
    warehouse_state: WarehouseState
    state: planner.PlannerState
    plan: planner.PlannerResult
    merged: frozenset[int] = frozenset()  # the plans whose unstarted runs it replaces


def propose(found: WarehouseState, request: PlanRequest) -> Proposal:
    state, asked = planner_input(found, request)
    proposal = _propose_share(found, state, request, asked)
    plan = proposal.plan
    views = {name for name, table in found.tables.items() if table.kind == Table.Kind.VIEW}
    plan = replace(plan, constants=tuple(name for name in plan.constants if name not in views))
    if request.table and not request.resumes:
        no_files = _without_files(found, request.table, request.dates)
        plan = _refuse_without_files(plan, request.table, no_files) if no_files else plan
    return replace(proposal, plan=plan)


def planner_input(
    found: WarehouseState, request: PlanRequest
) -> tuple[planner.PlannerState, planner.PlannerRequest]:
    state, load, wrong = planner_states.of_warehouse(found), _to_load(request), set()
    if request.table and request.kind == Plan.Kind.RERUN:
        state = _date_foreign_tables(found, state, request.table)
    if request.table and not request.resumes:
        no_files = _without_files(found, request.table, request.dates)
        ended = (date for date in request.dates if not found.is_unended(date))
        wrong = {planner.VersionKey(request.table.name, date) for date in ended if date not in no_files}
        state = _unskip(found, state, request.table, set(request.dates))
    state = state if request.unattended else _retry(state, set(request.dates))
    return state, planner.PlannerRequest(load, wrong, *request.chosen)


def _propose_share(
    found: WarehouseState, state: planner.PlannerState, request: PlanRequest, asked: planner.PlannerRequest
) -> Proposal:
    """Plan the request with all unfinished work, and keep the part that the request cannot do without."""
    others, whole = OtherPlans(found, state, request, asked), planner.plan(state, asked)
    share = others.share(whole, others.outdated(whole))
    while request.unattended:
        cancelled = set(Plan.objects.paused().filter(pk__in=share.continued).values_list("pk", flat=True))
        if not (holds := _holds(state, request, cancelled, share.changed)):
            break
        state = _with(state, {name: replace(state.tables[name], hold=hold) for name, hold in holds.items()})
        share = others.share(planner.plan(state, asked), share.merged)
    return Proposal(found, state, share.plan, share.merged)


def _to_load(request: PlanRequest) -> set[dt.date]:
    """Resuming a cancelled plan also loads what the schedule has had to leave out since."""
    dates = set(request.dates) if request.kind == Plan.Kind.LOAD else set()
    if request.resumes and request.resumes.paused and not request.resumes.tables:
        later = request.resumes.warehouse.plans.filter(pk__gt=request.resumes.pk, kind=Plan.Kind.LOAD)
        dates = dates.union(*(PlanRequest(plan.first, plan.last).dates for plan in later if plan.left_wrong))
    return {
        date for date in dates if date == day_of(date) or day_of(date) not in dates
    }  # a day has its hours


def _with(state: planner.PlannerState, tables: dict[str, planner.TableState]) -> planner.PlannerState:
    return replace(state, tables={**state.tables, **tables})


def _retry(state: planner.PlannerState, dates: Set[dt.date]) -> planner.PlannerState:
    """A date that a person asks for is tried, however often its job has failed."""
    failing = {name: table for name, table in state.tables.items() if table.failed}
    return _with(
        state, {name: replace(table, failed=table.failed - dates) for name, table in failing.items()}
    )


def _unskip(
    found: WarehouseState, state: planner.PlannerState, table: Table, dates: Set[dt.date]
) -> planner.PlannerState:
    """A rerun ends the skips of the job that it names, unless that job is known to have no files."""
    names = {w.table for job in found.specs.values() if _loads(job, table) for w in job.writes}
    ended = dates - found.no_files.get(table.name, {}).keys()
    return _with(
        state,
        {name: replace(state.tables[name], given_up=state.tables[name].given_up - ended) for name in names},
    )


def _loads(job: model.Job, table: Table) -> bool:
    return job.runnable and any(write.table == table.name for write in job.writes)


def _holds(
    state: planner.PlannerState, request: PlanRequest, cancelled: Set[int], changed: Set[str]
) -> dict[str, Message]:
    """The tables to hold next, so that only a person restarts the work that a person stopped."""
    paused = Version.objects.stale().filter(stale_in__in=cancelled)
    holds = {
        name: Message(
            "{table} waits until someone resumes or discards the cancelled plan {number}.",
            table=name,
            number=plan,
        )
        for name, plan in paused.values_list("table__name", "stale_in").distinct()
    }
    if (
        request.resumes
        and request.resumes.discarded_at
        and not any(_needs_replay(state.tables[name]) for name in changed & state.tables.keys())
    ):
        wrong = request.resumes.asked_for.stale().values_list("table__name", flat=True).distinct()
        holds |= {name: Message("{table} is left to the next plan.", table=name) for name in wrong}
    written = {name for job in state.jobs for name in job_effects.outputs(job)} & state.tables.keys()
    return {name: holds[name] for name in written & holds.keys() if not state.tables[name].hold}


def _needs_replay(table: planner.TableState) -> bool:
    """Whether the table is rewound, and no checkpoint can bring it back to its latest date."""
    newest = None if table.dated else max(table.loaded, default=None)
    return bool(newest) and newest not in (table.loaded_through, *table.checkpoints) and not table.stale_copy


def _without_files(found: WarehouseState, table: Table, dates: list[dt.date]) -> dict[dt.date, str]:
    """The loaded dates whose files were moved into the table and not put back."""
    runnable = [spec for spec in found.specs.values() if spec.runnable]
    imported = any(each.table == table.name for spec in runnable for each in spec.imports)
    loaders = (spec for spec in runnable if _loads(spec, table))
    if imported or any(job_effects.delivers_to(each, loader) for loader in loaders for each in runnable):
        return {}  # the rerun makes them again
    loaded = found.partitions.get(table.name, set(dates))
    again = loaded & set(dates)
    return {date: path for date, path in found.no_files.get(table.name, {}).items() if date in again}


def _refuse_without_files(
    plan: planner.PlannerResult, table: Table, paths: dict[dt.date, str]
) -> planner.PlannerResult:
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


def _date_foreign_tables(
    found: WarehouseState, state: planner.PlannerState, table: Table
) -> planner.PlannerState:
    """Give a date to the downstream undated tables that something else filled, so that a rerun reaches them.

    Each is assumed to be as new as its inputs. A snapshot is then rebuilt, and a cumulative table is refused.
    The helper table of a job that was taken over needs no date, since the job's next run replaces it.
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

    def has_takeover(name: str) -> bool:
        return name in state.tables and bool(state.tables[name].takeover)

    reached = found.foreign & {table.name, *(each.name for each in downstream(table))}
    taken_over = [job for job in state.jobs if any(map(has_takeover, job_effects.cumulative(job)))]
    dated = {
        name: replace(state.tables[name], takeover=newest(name, set()))
        for name in reached - (job_effects.undated(*taken_over) - job_effects.needing_takeover(state.jobs))
        if not state.tables[name].loaded
    }
    return _with(state, dated)
