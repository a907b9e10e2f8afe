"""Starting a plan, which stores a proposal as runs, and cancelling one."""

import datetime as dt
import hashlib
import uuid
from collections.abc import Collection

from django.db.models import F

from apps.accounts.models import User
from apps.catalog.models import Table
from apps.runs import planner, proposals
from apps.runs.commands import exports
from apps.runs.executor import queue
from apps.runs.forecasts import outlook
from apps.runs.locks import locked
from apps.runs.models import Approval, Dependency, Plan, Run, RunQuerySet, Takeover, Version
from apps.runs.proposals import PlanRequest, Proposal, conversions, history, planner_states, warehouse_state
from apps.runs.proposals.drafts import DraftRun, draft
from apps.runs.versions import checkpoints, rewound, stale_marks
from lineage.hours import within
from lineage.messages import Message


class PlanRefused(Exception):
    def __init__(self, refusal: planner.Refusal) -> None:
        super().__init__(*refusal.reasons)
        self.refusal = refusal


class PlanChanged(Exception):
    """The plan is no longer the one that was shown."""


def start(
    found: warehouse_state.WarehouseState,
    request: PlanRequest,
    now: dt.datetime,
    *,
    safe_part: bool = False,
    user: User | None = None,
    key: uuid.UUID | None = None,
    shown: Collection[str] | None = None,
) -> tuple[Plan, planner.Refusal | None]:
    """Store the plan. It replaces the unstarted runs of conflicting plans, and does their work.

    A partly refused plan raises `PlanRefused` and changes nothing, unless `safe_part` is set.
    A plan whose fingerprint is not among those `shown` raises `PlanChanged`.
    """
    warehouse = found.warehouse
    key = uuid.uuid5(key or uuid.uuid4(), warehouse.lasting_name)
    with locked(warehouse):
        if same := Plan.objects.filter(key=key).first():
            return same, None
        proposal = proposals.propose(found, request)
        refusal = proposal.plan.refusal
        drafts = draft(proposal, request)
        if shown is not None and fingerprint(proposal, drafts) not in shown:
            raise PlanChanged
        if refusal and not safe_part:
            raise PlanRefused(refusal)
        plan = Plan.objects.create(
            warehouse=warehouse,
            kind=request.kind,
            table=request.table if request.kind == Plan.Kind.RERUN else None,
            tables=sorted(request.chosen[0]),
            upstream=request.chosen[1],
            first=request.first,
            last=request.last,
            key=key,
            left_wrong=_left_wrong(refusal, request),
            started_by=user,
            started_at=now,
        )
        replaced = Run.objects.unstarted().filter(plan__in=proposal.merged)
        _set_priorities(drafts, request, replaced)
        approved = list(replaced.exclude(approval=None).values_list("job", "date"))
        _replace(replaced, plan, now)
        _drop_repeats(plan)
        for name in found.converted:
            conversions.record(found.tables[name], proposal.state.tables[name])
        _remember_partitions(proposal)
        _record_skips(proposal, now)
        _mark(plan, proposal, request, now)
        _store(plan, drafts)
        _keep_approvals(plan, approved)
        outlook.rank_runs(warehouse, now)
        exports.add(
            [(found.jobs[each.job], each.date) for each in proposal.plan.pending], request.unattended, now
        )
        if request.resumes:
            Plan.objects.filter(pk=request.resumes.pk, replaced_by=None).update(replaced_by=plan)
        if request.resumes and not request.resumes.discarded_at:
            request.resumes.asked_for.stale().update(asked_in=plan)
    return plan, refusal


def fingerprint(proposal: Proposal, drafts: list[DraftRun]) -> str:
    """A digest of the plan as it was previewed, to check that it is the same when it is confirmed.

    Steps that are already queued or running are left out, or no plan could be confirmed during a load.
    """
    found = proposal.warehouse_state
    on_their_way = Run.objects.unfinished().filter(plan__warehouse=found.warehouse)
    known = set(on_their_way.values_list("action", "table", "date"))
    new = [each for each in drafts if (each.run.action, each.run.table_id, each.run.date) not in known]
    steps = sorted(
        repr((e.run.action, e.run.table_id, e.run.date, e.run.shape, e.run.future_filters)) for e in new
    )
    specs = {each.spec.name: each.spec for each in new if each.spec}
    sql = [statement.sql for name in sorted(specs) for statement in specs[name].statements]
    dates = [each.run.date for each in drafts if each.run.date]
    # Someone may have done the same meanwhile. Plans for other dates, such as each hour's, change nothing.
    others = found.warehouse.plans.internal().values_list("pk", flat=True)
    latest = others.filter(first__lte=max(dates), last__gte=min(dates)).first() if dates else None
    wrong = proposal.plan.refusal and proposal.plan.refusal.wrong
    return hashlib.sha256(repr((found.warehouse.pk, latest, steps, sql, wrong)).encode()).hexdigest()


def cancel(plan: Plan, user: User | None, now: dt.datetime) -> None:
    """Stop the plan's runs. Unfinished work is not forgotten: the next plan picks it up."""
    with locked(plan.warehouse):
        if plan.runs.unfinished().exists():
            Plan.objects.filter(pk=plan.pk, cancelled_at=None).update(cancelled_at=now, cancelled_by=user)
            queue.cancel(plan.runs.all(), now)
    rewound.review(plan.warehouse, now)


def cancel_audit_message(plan: Plan) -> Message:
    """For the audit log."""
    return Message("Cancelled plan {number} on {warehouse}", number=plan.pk, warehouse=plan.warehouse)


def _left_wrong(refusal: planner.Refusal | None, request: PlanRequest) -> list[str]:
    """The refused tables. A resumed rerun does not request its refused part again, so that stays wrong."""
    earlier = request.resumes.left_wrong if request.resumes and request.kind == Plan.Kind.RERUN else []
    return sorted({*earlier, *(refusal.wrong if refusal else ())})


def _set_priorities(drafts: list[DraftRun], request: PlanRequest, replaced: RunQuerySet) -> None:
    """A plan may be a scheduled load merged with a backfill, so each run keeps its request's priority."""
    if request.unattended and not request.resumes:
        asked = Run.Priority.SCHEDULED
    else:
        asked = Run.Priority.REQUESTED if request.first == request.last else Run.Priority.BACKFILL
    before = {
        tuple(step): each for each, *step in replaced.values_list("priority", "action", "table", "date")
    }
    for run in (each.run for each in drafts):
        own = asked if run.date and within(run.date, request.first, request.last) else Run.Priority.BACKFILL
        run.priority = min(own, before.get((run.action, run.table_id, run.date), own))
    # What tonight's load waits for goes after the rest of that load, but before other backfills.
    for each in reversed(drafts):
        for earlier in (*each.needs, *each.after):
            earlier.priority = min(earlier.priority, max(each.run.priority, Run.Priority.REQUESTED))


def _replace(runs: RunQuerySet, plan: Plan, now: dt.datetime) -> None:
    Plan.objects.filter(pk__in=runs.values("plan")).update(replaced_by=plan)
    runs.update(state=Run.State.REPLACED, ended_at=now, note=None, incident=None)


def _keep_approvals(plan: Plan, approved: list[tuple[int, dt.date]]) -> None:
    """A person's answer holds for the run that takes the approved one's place."""
    loads = plan.runs.filter(action=Run.Action.LOAD)
    Approval.objects.bulk_create(
        Approval(run=run) for job, date in set(approved) for run in loads.filter(job=job, date=date)
    )


def _drop_repeats(plan: Plan) -> None:
    """Delete old runs that never began. Every plan repeats each unfinished date, so they would pile up."""
    older = plan.warehouse.plans.filter(kind=Plan.Kind.LOAD, pk__lt=plan.pk)[1:]
    unstarted = Run.objects.filter(state__in=[Run.State.SKIPPED, Run.State.REPLACED], tries=0)
    # In a plan that goes on, a skipped run is what keeps its dependents from starting.
    going_on = Run.objects.unstarted().values("plan")
    unstarted.filter(plan__in=older, date__lt=F("plan__first")).exclude(plan__in=going_on).delete()


def _remember_partitions(proposal: Proposal) -> None:
    """Record the partitions seen, so that one which is dropped later is not taken for a day with no data."""
    found = proposal.warehouse_state
    seen = history.loaded(found.tables.values())
    new = []
    for name, dates in found.partitions.items():
        table, state = found.tables[name], proposal.state.tables[name]
        if state.loaded_through:  # it was undated until its job was removed, and may be so again
            continue
        fresh = dates - seen[table.pk] - state.interrupted
        new += [Version(table=table, date=date, loaded_at=found.taken_at) for date in fresh]
        if fresh and state.takeover:
            Takeover.objects.update_or_create(table=table, defaults={"date": state.takeover})
    stale_marks.upsert(new, "loaded_at")


def _record_skips(proposal: Proposal, now: dt.datetime) -> None:
    tables, states, skipped = proposal.warehouse_state.tables, proposal.state.tables, proposal.plan.skipped
    for name, state in states.items():
        if state.skipped:
            recorded = tables[name].versions.filter(skipped=True)
            recorded.filter(date__in=state.skipped - state.given_up).update(given_up=False)
            recorded.filter(date__in=[d for d in state.skipped if (name, d) not in skipped]).update(
                skipped=False
            )
    fresh = [each for each in skipped if each.date not in states[each.table].skipped]
    stale_marks.upsert(
        [Version(table=tables[name], date=date, skipped=True) for name, date in fresh], "skipped"
    )
    for name, dates in stale_marks.by_table(fresh).items():
        stale_marks.give_up(tables[name], dates, now)


def _mark(plan: Plan, proposal: Proposal, request: PlanRequest, now: dt.datetime) -> None:
    tables, made = proposal.warehouse_state.tables, proposal.plan
    # A version that an older run is still writing is already out of date, so it must stay marked stale.
    arriving = {(name, run.date) for run in planner_states.under_way(plan.warehouse) for name in run.outputs}
    stale = made.stale | made.discard.intersection(arriving)
    for name, dates in stale_marks.by_table(made.discard).items():
        checkpoints.discard(tables[name], dates)
    for name, dates in stale_marks.by_table(made.discard - stale).items():
        stale_marks.forget_marks(tables[name], dates, now)
        Table.objects.filter(name=name, loaded_through__in=dates).update(loaded_through=None)
        tables[name].backups.filter(loaded_through__in=dates).update(loaded_through=None)
    asked = set(request.dates) if request.kind == Plan.Kind.LOAD else set()
    taken_up = {each for each in stale & proposal.state.stale if each.date not in asked}
    for some, fields in ((taken_up, ["stale_in"]), (stale - taken_up, ["stale_in", "asked_in"])):
        marks = [Version(table=tables[name], date=date, stale_in=plan, asked_in=plan) for name, date in some]
        stale_marks.upsert(marks, *fields)


def _store(plan: Plan, drafts: list[DraftRun]) -> None:
    for each in drafts:
        each.run.plan = plan
    Run.objects.bulk_create([each.run for each in drafts], batch_size=1000)
    dependencies = [
        Dependency(run_id=each.run.pk, earlier_id=earlier.pk, needed=needed)
        for each in drafts
        for runs, needed in ((each.needs, True), (each.after, False))
        for earlier in runs
    ]
    Dependency.objects.bulk_create(dependencies, batch_size=1000)
