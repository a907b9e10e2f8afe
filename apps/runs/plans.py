"""Starting and cancelling a plan, and telling how far it has got."""

import datetime as dt
import hashlib
import uuid
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from django.db.models import Count, Max, QuerySet
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import User
from apps.alerts.incidents import resolve_incident
from apps.catalog.models import Table
from apps.runs import checkpoints, planner, proposals, rewound
from apps.runs.executor import queue
from apps.runs.locks import locked
from apps.runs.models import Plan, Run, Takeover, Version, Wait
from apps.runs.proposals import Ask, Proposal, history, survey
from apps.runs.proposals.drafts import Draft, draft
from apps.warehouses.models import Warehouse
from lineage.messages import InputError, Message

STATES = {
    "running": _("Running"),
    "held": _("Held"),
    "failed": _("Failed"),
    "succeeded": _("Succeeded"),
    "rules_failed": _("Done, but rules failed"),
    "partial": _("Safe part done"),
    "cancelled": _("Cancelled"),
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
        _check_engines(warehouse, [each.run for each in drafts])
        plan = Plan.objects.create(
            warehouse=warehouse,
            kind=Plan.Kind.RERUN if ask.table else Plan.Kind.LOAD,
            table=ask.table,
            first=ask.first,
            last=ask.last,
            key=key,
            left_wrong=_left_wrong(refusal, ask),
            started_by=user,
            started_at=now,
        )
        _replace_unstarted(plan, now)
        _remember_partitions(proposal)
        _mark(plan, proposal, now)
        _store(plan, drafts)
        if ask.resumes:
            Plan.objects.filter(pk=ask.resumes.pk, replaced_by=None).update(replaced_by=plan)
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
    earlier = ask.resumes.left_wrong if ask.resumes and ask.table else []
    return sorted({*earlier, *(refusal.wrong if refusal else ())})


def _replace_unstarted(plan: Plan, now: dt.datetime) -> None:
    runs = Run.objects.filter(plan__warehouse=plan.warehouse, state__in=Run.STARTABLE, written=False)
    Plan.objects.filter(pk__in=runs.values("plan")).update(replaced_by=plan)
    runs.update(state=Run.State.REPLACED, ended_at=now, note=None, incident=None)


def _remember_partitions(proposal: Proposal) -> None:
    """So that one which retention drops later is known to be gone, and not taken for a day with no data."""
    found = proposal.survey
    seen = history.loaded()
    new = []
    for name, dates in found.partitions.items():
        table, state = found.tables[name], proposal.state.tables[name]
        fresh = dates - seen[table.pk] - state.interrupted
        new += [Version(table=table, date=date, loaded_at=found.taken_at) for date in fresh]
        if fresh and state.takeover:
            Takeover.objects.update_or_create(table=table, defaults={"date": state.takeover})
    _upsert(new, "loaded_at")


def _mark(plan: Plan, proposal: Proposal, now: dt.datetime) -> None:
    tables, made = proposal.survey.tables, proposal.plan
    # What an older run is still making would arrive unmarked, so its mark must stay.
    arriving = {(name, run.date) for run in survey.under_way(plan.warehouse) for name in run.changes}
    stale = made.stale | {version for version in made.discard if version in arriving}
    for name, dates in _by_table(made.discard).items():
        checkpoints.discard(tables[name], dates)
    for name, dates in _by_table(made.discard - stale).items():
        tables[name].versions.filter(date__in=dates).update(stale_in=None)
        Table.objects.filter(name=name, stands_at__in=dates).update(stands_at=None)
        for date in dates:
            resolve_incident(queue.cause_of(Run.Action.LOAD, tables[name], date), now)
    _upsert([Version(table=tables[name], date=date, stale_in=plan) for name, date in stale], "stale_in")


def _by_table(versions: Iterable[planner.Version]) -> dict[str, list[dt.date]]:
    dates = defaultdict(list)
    for name, date in versions:
        dates[name].append(date)
    return dates


def _upsert(versions: list[Version], field: str) -> None:
    Version.objects.bulk_create(
        versions,
        update_conflicts=True,
        unique_fields=["table", "date"],
        update_fields=[field],
        batch_size=1000,
    )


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
    if count["running"] or moving or (count["waiting"] and not count["held"]):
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


def _check_engines(warehouse: Warehouse, runs: list[Run]) -> None:
    """Rewind nothing that a job with no address would leave rewound."""
    if not any(run.action == Run.Action.RESTORE for run in runs):
        return
    for job in {run.job for run in runs if run.job}:
        if job.spec.client not in warehouse.urls:
            raise InputError(
                Message(
                    "The warehouse {name} has no address for {client}, which {job} needs.",
                    name=warehouse.name,
                    client=job.spec.client,
                    job=job,
                )
            )
