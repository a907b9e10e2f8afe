"""A plan's state and progress, worked out from its runs."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, Max, QuerySet
from django.utils.translation import gettext_lazy as _

from apps.runs.models import Plan, Run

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


@dataclass(frozen=True)
class PlanProgress:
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
        """Whether the plan ended with steps left to do."""
        return self.state in ("failed", "cancelled")


def with_progress(plans: QuerySet[Plan] | list[Plan]) -> list[tuple[Plan, PlanProgress]]:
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


def progress(plan: Plan) -> PlanProgress:
    return with_progress([plan])[0][1]


def _progress(plan: Plan, count: Counter[str], moving: bool, faulty: bool) -> PlanProgress:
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
    return PlanProgress(state, count["succeeded"], count.total())
