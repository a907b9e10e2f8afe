"""Starting and cancelling a plan, and telling how far it has got."""

import datetime as dt
import hashlib
import uuid
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import Count, F, Max, QuerySet
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import User
from apps.catalog.models import Table
from apps.runs import checkpoints, planner, proposals, rewound, versions
from apps.runs.executor import queue
from apps.runs.locks import locked
from apps.runs.models import Plan, Run, Takeover, Version, Wait
from apps.runs.proposals import Ask, Proposal, conversions, history, survey
from apps.runs.proposals.drafts import Draft, draft
from lineage.messages import Message

STATES = {
    "running": _("Running"),
    "held": _("Held"),
    "failed": _("Failed"),
    "succeeded": _("Succeeded"),
    "rules_failed": _("Done, but rules failed"),
    "partial": _("Safe part done"),
    "cancelled": _("Cancelled"),
    "discarded": _("Discarded"),
    "replaced": _("Replaced"),
}


class Refused(Exception):
    def __init__(self, refusal: planner.Refusal) -> None:
        super().__init__(*refusal.reasons)
        self.refusal = refusal


class Changed(Exception):
    """The plan is no longer the one that was shown."""


def start(
    found: survey.Survey,
    ask: Ask,
    now: dt.datetime,
    *,
    safe_part: bool = False,
    user: User | None = None,
    key: uuid.UUID | None = None,
    shown: Collection[str] | None = None,
) -> tuple[Plan, planner.Refusal | None]:
    """Store the plan in place of the warehouse's unstarted runs, whose stale marks it takes up.

    A plan that is partly refused raises `Refused` and changes nothing, unless its safe part is accepted.
    One whose fingerprint is not among those `shown` raises `Changed`.
    """
    warehouse = found.warehouse
    key = uuid.uuid5(key or uuid.uuid4(), warehouse.name)
    with locked(warehouse):
        if same := Plan.objects.filter(key=key).first():
            return same, None
        proposal = proposals.propose(found, ask)
        refusal = proposal.plan.refusal
        drafts = draft(proposal, ask)
        if shown is not None and fingerprint(proposal, drafts) not in shown:
            raise Changed
        if refusal and not safe_part:
            raise Refused(refusal)
        plan = Plan.objects.create(
            warehouse=warehouse,
            kind=ask.kind,
            table=ask.table if ask.kind == Plan.Kind.RERUN else None,
            first=ask.first,
            last=ask.last,
            key=key,
            left_wrong=_left_wrong(refusal, ask),
            started_by=user,
            started_at=now,
        )
        _replace_unstarted(plan, now)
        _drop_repeats(plan)
        for name in found.converted:
            conversions.record(found.tables[name], proposal.state.tables[name])
        _remember_partitions(proposal)
        _record_skips(proposal, now)
        _mark(plan, proposal, ask, now)
        _store(plan, drafts)
        if ask.resumes:
            Plan.objects.filter(pk=ask.resumes.pk, replaced_by=None).update(replaced_by=plan)
        if ask.resumes and not ask.resumes.discarded_at:
            ask.resumes.asked_for.stale().update(asked_in=plan)
    return plan, refusal


def fingerprint(proposal: Proposal, drafts: list[Draft]) -> str:
    """Stands for what someone confirms.

    Steps that are already on their way are left out, or none could be confirmed while a load goes on.
    """
    found = proposal.survey
    on_their_way = Run.objects.unfinished().filter(plan__warehouse=found.warehouse)
    known = set(on_their_way.values_list("action", "table", "date"))
    new = [each for each in drafts if (each.run.action, each.run.table_id, each.run.date) not in known]
    steps = sorted(repr((e.run.action, e.run.table_id, e.run.date, e.run.shape, e.run.limits)) for e in new)
    specs = {each.spec.name: each.spec for each in new if each.spec}
    sql = [statement.sql for name in sorted(specs) for statement in specs[name].statements]
    latest = found.warehouse.plans.followed().values_list("pk", flat=True).first()
    wrong = proposal.plan.refusal and proposal.plan.refusal.wrong
    return hashlib.sha256(repr((found.warehouse.pk, latest, steps, sql, wrong)).encode()).hexdigest()


def cancel(plan: Plan, user: User | None, now: dt.datetime) -> None:
    """Stop its runs. Their stale marks stay, so a later plan takes up what is left."""
    with locked(plan.warehouse):
        if plan.runs.unfinished().exists():
            Plan.objects.filter(pk=plan.pk, cancelled_at=None).update(cancelled_at=now, cancelled_by=user)
            queue.cancel(plan.runs.all(), now)
    rewound.review(plan.warehouse, now)


def cancelled(plan: Plan) -> Message:
    """For the audit log."""
    return Message("Cancelled plan {number} on {warehouse}", number=plan.pk, warehouse=plan.warehouse)


def _left_wrong(refusal: planner.Refusal | None, ask: Ask) -> list[str]:
    """A resumed rerun does not ask again for the part that was refused, so that part stays wrong."""
    earlier = ask.resumes.left_wrong if ask.resumes and ask.kind == Plan.Kind.RERUN else []
    return sorted({*earlier, *(refusal.wrong if refusal else ())})


def _replace_unstarted(plan: Plan, now: dt.datetime) -> None:
    runs = Run.objects.filter(plan__warehouse=plan.warehouse, state__in=Run.STARTABLE, written=False)
    Plan.objects.filter(pk__in=runs.values("plan")).update(replaced_by=plan)
    runs.update(state=Run.State.REPLACED, ended_at=now, note=None, incident=None)


def _drop_repeats(plan: Plan) -> None:
    """Every plan takes up each unfinished date. Of the runs that never began, only the last are kept."""
    older = plan.warehouse.plans.filter(kind=Plan.Kind.LOAD, pk__lt=plan.pk)[1:]
    unstarted = Run.objects.filter(state__in=[Run.State.SKIPPED, Run.State.REPLACED], tries=0)
    unstarted.filter(plan__in=older, date__lt=F("plan__first")).delete()


def _remember_partitions(proposal: Proposal) -> None:
    """So that one which retention drops later is known to be gone, and not taken for a day with no data."""
    found = proposal.survey
    seen = history.loaded()
    new = []
    for name, dates in found.partitions.items():
        table, state = found.tables[name], proposal.state.tables[name]
        if state.loaded_through:  # it was undated until its job was removed, and may be so again
            continue
        fresh = dates - seen[table.pk] - state.interrupted
        new += [Version(table=table, date=date, loaded_at=found.taken_at) for date in fresh]
        if fresh and state.takeover:
            Takeover.objects.update_or_create(table=table, defaults={"date": state.takeover})
    versions.upsert(new, "loaded_at")


def _record_skips(proposal: Proposal, now: dt.datetime) -> None:
    tables, states, skipped = proposal.survey.tables, proposal.state.tables, proposal.plan.skipped
    for name, state in states.items():
        if state.skipped:
            recorded = tables[name].versions.filter(skipped=True)
            recorded.filter(date__in=state.skipped - state.given_up).update(given_up=False)
            recorded.filter(date__in=[d for d in state.skipped if (name, d) not in skipped]).update(
                skipped=False
            )
    fresh = [each for each in skipped if each.date not in states[each.table].skipped]
    versions.upsert([Version(table=tables[name], date=date, skipped=True) for name, date in fresh], "skipped")
    for name, dates in versions.by_table(fresh).items():
        versions.give_up(tables[name], dates, now)


def _mark(plan: Plan, proposal: Proposal, ask: Ask, now: dt.datetime) -> None:
    tables, made = proposal.survey.tables, proposal.plan
    # What an older run is still making would arrive unmarked, so its mark must stay.
    arriving = {(name, run.date) for run in survey.under_way(plan.warehouse) for name in run.changes}
    stale = made.stale | {version for version in made.discard if version in arriving}
    for name, dates in versions.by_table(made.discard).items():
        checkpoints.discard(tables[name], dates)
    for name, dates in versions.by_table(made.discard - stale).items():
        versions.forget_marks(tables[name], dates, now)
        Table.objects.filter(name=name, loaded_through__in=dates).update(loaded_through=None)
        tables[name].backups.filter(loaded_through__in=dates).update(loaded_through=None)
    asked = set(ask.dates) if ask.kind == Plan.Kind.LOAD else set()
    taken_up = {each for each in stale & proposal.state.stale if each.date not in asked}
    for some, fields in ((taken_up, ["stale_in"]), (stale - taken_up, ["stale_in", "asked_in"])):
        marks = [Version(table=tables[name], date=date, stale_in=plan, asked_in=plan) for name, date in some]
        versions.upsert(marks, *fields)


def _store(plan: Plan, drafts: list[Draft]) -> None:
    for each in drafts:
        each.run.plan = plan
    Run.objects.bulk_create([each.run for each in drafts], batch_size=1000)
    waits = [
        Wait(run_id=each.run.pk, earlier_id=earlier.pk, needed=needed)
        for each in drafts
        for runs, needed in ((each.needs, True), (each.after, False))
        for earlier in runs
    ]
    Wait.objects.bulk_create(waits, batch_size=1000)


@dataclass(frozen=True)
class Progress:
    state: str
    done: int
    total: int

    @property
    def label(self) -> str:
        return str(STATES[self.state])

    @property
    def unfinished(self) -> bool:
        return self.state in ("running", "held")

    @property
    def stopped(self) -> bool:
        """It ended with steps left to do."""
        return self.state in ("failed", "cancelled")


def with_progress(plans: QuerySet[Plan] | list[Plan]) -> list[tuple[Plan, Progress]]:
    plans = list(plans)
    runs = Run.objects.filter(plan__in=plans).order_by()
    counts: dict[int, Counter[str]] = {plan.pk: Counter() for plan in plans}
    faulty = set()
    for plan, state, count, failed in runs.values_list("plan", "state").annotate(
        Count("pk"), Max("failed_rules")
    ):
        counts[plan][state] = count
        if failed:
            faulty.add(plan)
    waiting = [plan for plan, count in counts.items() if count["waiting"] and count["held"]]
    due = Run.objects.filter(plan__in=waiting, state=Run.State.WAITING).due()
    moving = set(due.values_list("plan", flat=True))
    return [(plan, _progress(plan, counts[plan.pk], plan.pk in moving, plan.pk in faulty)) for plan in plans]


def progress(plan: Plan) -> Progress:
    return with_progress([plan])[0][1]


def _progress(plan: Plan, count: Counter[str], moving: bool, faulty: bool) -> Progress:
    if plan.discarded_at and not count["running"]:
        state = "discarded"
    elif count["running"] or moving or (count["waiting"] and not count["held"]):
        state = "running"
    elif count["held"]:
        state = "held"
    elif count["cancelled"]:
        state = "cancelled"
    elif count["replaced"]:
        state = "replaced"
    elif count["failed"] or count["skipped"]:
        state = "failed"
    elif plan.left_wrong:
        state = "partial"
    elif faulty:
        state = "rules_failed"
    else:
        state = "succeeded"
    return Progress(state, count["succeeded"], count.total())
