"""Draft runs: the planner's steps as unsaved runs, with the rule checks that the planner does not plan."""

import datetime as dt
import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from django.db.models import Exists, OuterRef

from apps.catalog.models import Table
from apps.checks.models import Result, Rule
from apps.runs import job_effects, planner
from apps.runs.footprints import Footprint
from apps.runs.models import Plan, Run
from apps.runs.proposals import external_outputs, planner_states, warehouse_state
from apps.runs.proposals.conflicts import ACTIONS
from apps.runs.proposals.proposal import Proposal
from apps.runs.proposals.requests import PlanRequest
from apps.runs.proposals.shapes import shape_of
from lineage import model
from lineage.hours import Hour, day_of, hours_of, last_hour
from lineage.messages import Message


@dataclass
class DraftRun:
    run: Run
    spec: model.Job | None = None
    needs: list[Run] = field(default_factory=list)
    after: list[Run] = field(default_factory=list)


def draft(proposal: Proposal, request: PlanRequest) -> list[DraftRun]:
    shape = functools.cache(lambda name: shape_of(proposal.warehouse_state.specs[name]))
    steps = [_from_step(step, proposal.warehouse_state) for step in proposal.plan.steps]
    for each, step in zip(steps, proposal.plan.steps, strict=True):
        each.run.shape = shape(step.name) if each.spec else ""
        each.needs = [steps[index].run for index in step.needs]
        each.after = [steps[index].run for index in step.after]
    drafts = _with_checks(steps, proposal, request)
    for older in planner_states.under_way(proposal.warehouse_state.warehouse):
        _wait_for(older, drafts, proposal.warehouse_state.partitions)
    return drafts


def _from_step(step: planner.PlanStep, found: warehouse_state.WarehouseState) -> DraftRun:
    spec = found.specs[step.name] if step.action == planner.PlanAction.RUN else None
    run = Run(
        action=ACTIONS[step.action],
        job=found.jobs[step.name] if spec else None,
        table=found.tables[_main_table(spec) if spec else step.name],
        date=step.date,
        reason=step.reason,
        awaits=[[table, str(date)] for table, date in step.awaits],
        loaded_through={table: date and str(date) for table, date in step.loaded_through},
        future_filters=list(step.future_filters),
    )
    return DraftRun(run, spec)


def _main_table(spec: model.Job) -> str:
    """A zipper job is known by its table, and not by the helper that it writes first."""
    if not spec.writes:
        return job_effects.outputs(spec)[0]
    return min(spec.writes, key=lambda write: write.mode != model.Mode.CUMULATIVE).table


def _with_checks(steps: list[DraftRun], proposal: Proposal, request: PlanRequest) -> list[DraftRun]:
    """Add check runs for the rules that no load would run: external inputs', and those that hold a job."""
    wanted = _to_check(steps, proposal, request)
    checks: dict[str, dict[dt.date, Run]] = defaultdict(dict)
    drafts = []

    def add(table: Table, date: dt.date, after: list[Run]) -> None:
        arrives = (
            table.name in proposal.warehouse_state.partitions
            and table.name not in proposal.warehouse_state.written
        )
        run = Run(action=Run.Action.CHECK, table=table, date=date, reason=wanted[table.name].pop(date))
        if arrives and table != request.table:
            run.awaits = [
                [table.name, str(each)] for each in _partitions_of(proposal.warehouse_state, table, date)
            ]
        checks[table.name][date] = run
        drafts.append(DraftRun(run, after=after))

    if request.table and request.table.name not in proposal.warehouse_state.written:
        for date in sorted(wanted[request.table.name].keys() & _checked_on(request.table, request.dates)):
            add(request.table, date, [])
    reported = [each.run for each in drafts]
    for step in steps:
        if step.run.action == Run.Action.RESTORE:  # rewind nothing until those checks have ended
            step.after += reported
        for read in step.spec.reads if step.spec else ():
            dated = read.table in proposal.warehouse_state.partitions
            for date in [each for each in wanted[read.table] if _reads(step.run, read, each, dated)]:
                # An undated table is checked once it is at the date that the run reads.
                add(
                    proposal.warehouse_state.tables[read.table],
                    date,
                    [] if dated else [*step.needs, *step.after],
                )
            step.needs += [
                run for date, run in checks[read.table].items() if _reads(step.run, read, date, dated)
            ]
        drafts.append(step)
    for name, date in external_outputs.unchecked(proposal, request):
        if date not in checks[name]:
            wanted[name][date] = Message("Another scheduler runs it, and its rules have not run.")
            add(proposal.warehouse_state.tables[name], date, [])
    return drafts


def _reads(run: Run, read: model.Read, date: dt.date, dated: bool) -> bool:
    assert run.date
    if dated:
        return job_effects.in_window(read, run.date, date)
    return run.loaded_through.get(read.table, str(run.date)) == str(date)


def _to_check(
    steps: list[DraftRun], proposal: Proposal, request: PlanRequest
) -> dict[str, dict[dt.date, Message]]:
    found, written = proposal.warehouse_state, proposal.warehouse_state.written
    ruled = {name for pair in Rule.objects.values_list("table__name", "other") for name in pair} - written
    loads = [(step.spec, step.run) for step in steps if step.spec]
    dates = {run.date for _spec, run in loads if run.date}
    if any(table.period == model.Period.HOUR for name, table in found.tables.items() if name in ruled):
        dates = dates.union(*map(hours_of, dates))
    results = Result.objects.current().filter(rule__table__name__in=ruled, date__in=dates)
    checked = set(results.values_list("rule__table__name", "date"))
    wanted: dict[str, dict[dt.date, Message]] = defaultdict(dict)
    for spec, run in loads:
        assert run.date
        for name in (read.table for read in spec.reads if read.table in ruled):
            table, listed = found.tables[name], found.partitions.get(name)
            for date in _checked_before(run.date, table, listed is not None):
                if listed is None and any(awaited == name for awaited, _date in run.awaits):
                    continue  # it is checked when its load is reported
                there = listed is None or all(
                    each in listed or [name, str(each)] in run.awaits
                    for each in _partitions_of(found, table, date)
                )
                if there and (name, date) not in checked:
                    wanted[name][date] = Message("It is an external input, and its rules have not run.")
    loading = {(write.table, run.date) for spec, run in loads for write in spec.writes}
    for name, date in _unchecked() - loading:
        wanted[name][date] = Message("It was loaded, but its rules did not run.")
    blocking = Result.objects.holding().values_list("rule__table__name", "date")
    for name, date in set(blocking) - loading:
        wanted[name][date] = Message("A blocking rule on it has not passed.")
    if request.table and request.table.name in ruled and request.kind == Plan.Kind.RERUN:
        ended = (date for date in request.dates if not found.is_unended(date))
        reported = _checked_on(
            request.table, (date for date in ended if (request.table.name, date) not in proposal.plan.skipped)
        )
        wanted[request.table.name].update(dict.fromkeys(reported, Message("It was reported wrong.")))
    return wanted


def _checked_on(table: Table, dates: Iterable[dt.date]) -> set[dt.date]:
    """Rules follow the table's period, which is a day if no job loads it, even with partitions of hours."""
    return set(dates if table.period == model.Period.HOUR else map(day_of, dates))


def _checked_before(run: dt.date, table: Table, dated: bool) -> Sequence[dt.date]:
    """The dates on which an external input is checked for a run. An hour does not wait for its whole day."""
    if table.period == model.Period.HOUR:
        return hours_of(run) if dated else [last_hour(run)]
    return [] if isinstance(run, Hour) or not table.is_due(run) else [run]


def _partitions_of(found: warehouse_state.WarehouseState, table: Table, date: dt.date) -> Sequence[dt.date]:
    return hours_of(date) if found.job_of(table.name).period == model.Period.HOUR else [date]


def _unchecked() -> set[tuple[str, dt.date]]:
    """The tables and dates written by a run that stopped before its rules, and not checked since."""
    since = Run.objects.filter(
        pk__gt=OuterRef("pk"),
        table=OuterRef("table"),
        date=OuterRef("date"),
        action__in=[Run.Action.LOAD, Run.Action.CHECK, Run.Action.EXTERNAL_LOAD],
        state=Run.State.SUCCEEDED,
    )
    cut_short = Run.objects.filter(
        ~Exists(since), written=True, state__in=[Run.State.FAILED, Run.State.CANCELLED]
    )
    return {(name, date) for name, date in cut_short.values_list("job__writes__name", "date") if date}


def _wait_for(older: Run, drafts: list[DraftRun], dated: Collection[str]) -> None:
    """Keep new runs off the versions of a run from an older plan until it ends."""
    changed = set(older.outputs)
    spec = older.job.spec if older.job else None
    used = _uses(older, spec)
    for each in drafts:
        uses = _uses(each.run, each.spec)
        if any(name not in dated or _uses_date(each, name, older) for name in changed & uses.keys()):
            each.needs.append(older)
        elif shared := {name for name in uses.keys() & used.keys() if uses[name] or used[name]}:
            by_date = all(name in dated for name in shared)
            apart = by_date and spec and each.spec and _are_apart(older, spec, each.run, each.spec)
            each.after += [] if apart else [older]


def _are_apart(load: Run, spec: model.Job, other: Run, other_spec: model.Job) -> bool:
    """Whether two loads that share dated tables keep to different partitions."""
    assert load.date
    assert other.date
    first, second = Footprint(), Footprint()
    first.add_load(spec, load.date, load.future_filters)
    second.add_load(other_spec, other.date, other.future_filters)
    return not first.conflicts(second)


def _uses_date(each: DraftRun, name: str, older: Run) -> bool:
    if not (each.spec and each.run.date and older.date) or each.run.date == older.date:
        return each.run.date == older.date
    reads = (read for read in each.spec.reads if read.table == name)
    return any(job_effects.in_window(read, each.run.date, older.date) for read in reads)


def _uses(run: Run, spec: model.Job | None) -> dict[str, bool]:
    """Each table that the run touches, and whether it must have it to itself."""
    if not spec:
        return {run.table.name: True}
    return {read.table: False for read in spec.reads} | dict.fromkeys(job_effects.outputs(spec), True)
