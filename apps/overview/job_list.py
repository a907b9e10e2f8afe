"""The list of jobs, with their owners, periods and last runs: its filters, orders and rows."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import Case, Count, F, Min, OuterRef, Prefetch, Q, QuerySet, Subquery, Value, When
from django.db.models.fields import TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce, NullIf
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import User
from apps.catalog.models import Table
from apps.catalog.search import UNSET
from apps.etl.jobs import periods
from apps.etl.models import Job
from apps.runs.models import Run
from apps.runs.presentation import states
from lineage.model import Period

STATES = {
    "all": (_("All"), Q(retired=False)),
    "active": (_("Active"), Q(active=True)),
    "inactive": (_("Not active"), Q(active=False, retired=False)),
    "unrunnable": (_("Not runnable"), Q(runnable=False, retired=False)),
    "retired": (_("Retired"), Q(retired=True)),
}
OUTCOMES = {
    **{key: states.STATES[key] for key in (*states.TROUBLE, "running", "waiting", "cancelled", "succeeded")},
    UNSET: _("Never run"),
}

# A job's runs that have had their turn, newest first. Those that a plan has only lined up say nothing yet.
_RUNS = (
    Run.objects.filter(job=OuterRef("pk"), action__in=[Run.Action.LOAD, Run.Action.EXTERNAL_LOAD])
    .exclude(state__in=[Run.State.SKIPPED, Run.State.REPLACED])
    .exclude(state__in=[Run.State.WAITING, Run.State.CANCELLED], started_at=None)
    .order_by("-pk")
)
_OUTCOME = Case(  # as `states.state_of`
    When(state=Run.State.SUCCEEDED, failed_rules__gt=0, then=Value("rules_failed")),
    When(state=Run.State.HELD, clears_itself=True, incident=None, then=Value("waiting")),
    default="state",
)
_TOOK = Case(When(action=Run.Action.LOAD, then=F("ended_at") - F("started_at")))
_DAY = Value(Period.DAY.value, TextField())
# As `Job.spec` has it: the code's period, or else a steward's.
_PERIOD = Coalesce(NullIf(KT("definition__period"), _DAY), KT("period_chosen__period"), _DAY)
_WRITES = Job.writes.through.objects


def _of_last_run(value: Any) -> Subquery:
    return Subquery(_RUNS.values(value=value)[:1])


_TIER = _WRITES.filter(job=OuterRef("pk")).values("job").values(tier=Min("table__layer__position"))
ORDERS = {
    "": (_("By layer"), Subquery(_TIER).asc(nulls_last=True)),
    "name": (_("By name"), F("name").asc()),
    "last_run": (_("Latest first"), _of_last_run(F("started_at")).desc(nulls_last=True)),
    "duration": (_("Longest first"), _of_last_run(_TOOK).desc(nulls_last=True)),
}


class JobRow(NamedTuple):
    job: Job
    owners: list[User]  # of the tables that it writes
    period: str
    run: Run | None


def narrow(query: Mapping[str, Any]) -> QuerySet[Job]:
    """The jobs that fit an address's `q`, `reads`, `owner`, `period`, `run_by` and `last_run`."""
    jobs = Job.objects.all()
    if text := query.get("q", "").strip():
        writers = _WRITES.filter(table__name__icontains=text).values("job")
        jobs = jobs.filter(Q(name__icontains=text) | Q(pk__in=writers) | Q(definition__file__icontains=text))
    if reads := query.get("reads"):
        jobs = jobs.filter(reads__name=reads)
    if (owner := query.get("owner")) == UNSET:
        jobs = jobs.exclude(pk__in=_WRITES.filter(table__owner__is_active=True).values("job"))
    elif owner:
        jobs = jobs.filter(pk__in=_WRITES.filter(table__owner__username=owner).values("job"))
    if period := query.get("period"):
        jobs = jobs.alias(period=_PERIOD).filter(period=period)
    if (run_by := query.get("run_by")) == Job.RunBy.EXTERNAL:
        jobs = jobs.filter(Q(run_by=run_by) | Q(runnable=False), active=True)
    elif run_by:
        jobs = jobs.internal().filter(run_by=run_by)
    if outcome := query.get("last_run"):
        jobs = jobs.alias(outcome=Coalesce(_of_last_run(_OUTCOME), Value(UNSET))).filter(outcome=outcome)
    return jobs


def count_states(jobs: QuerySet[Job]) -> dict[str, int]:
    counts = jobs.aggregate(**{f"{key}_jobs": Count("pk", filter=q) for key, (_label, q) in STATES.items()})
    return {key: counts[f"{key}_jobs"] for key in STATES}


def keys_in_order(jobs: QuerySet[Job], state: str, order: str) -> list[int]:
    """Only keys are sorted, because a job's row is large."""
    ordered = jobs.filter(STATES[state][1]).order_by(ORDERS[order][1], "name", "pk")
    return list(ordered.values_list("pk", flat=True))


def rows(keys: Sequence[int]) -> list[JobRow]:
    tables = Table.objects.select_related("layer", "owner").defer("ddl")
    jobs = (
        Job.objects.annotate(period=_PERIOD, last_run=_of_last_run(F("pk")))
        .prefetch_related(Prefetch("writes", tables))
        .in_bulk(keys)
    )
    runs = Run.objects.in_bulk([job.last_run for job in jobs.values() if job.last_run])
    return [
        JobRow(job, _owners(job), str(periods.NAMES[job.period]), runs.get(job.last_run))
        for key in keys
        if (job := jobs.get(key))
    ]


def _owners(job: Job) -> list[User]:
    return list(dict.fromkeys(table.owner for table in job.writes.all() if table.owner))
