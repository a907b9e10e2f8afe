"""A plan's state and progress, worked out from its runs."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from django.db.models import Count, Exists, Max, OuterRef, QuerySet, Subquery
from django.utils.translation import gettext_lazy as _

from apps.runs.models import Plan, Run
from apps.runs.versions import rewound

STATES = {
    "running": _("Running"),
    "held": _("Held"),
    "waiting": _("Waiting"),
    "failed": _("Failed"),
    "succeeded": _("Succeeded"),
    "rules_failed": _("Done, but rules failed"),
    "partial": _("Safe part done"),
    "cancelled": _("Cancelled"),
    "discarded": _("Discarded"),
    "replaced": _("Continued"),
}


@dataclass(frozen=True)
class PlanProgress:
    state: str
    done: int
    total: int
    # What pages show. A held plan that needs nobody is waiting, and a replaced one ends as its work did.
    shown_state: str = field(default="", compare=False)

    @property
    def label(self) -> str:
        return str(STATES[self.shown_state])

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
    held = Run.objects.filter(plan__in=[plan for plan, count in counts.items() if count["held"]])
    stuck = set(held.needing_person().values_list("plan", flat=True))
    handed_on = _done_by_later_plans([plan for plan, count in counts.items() if count["replaced"]])

    def progress_of(plan: Plan) -> PlanProgress:
        count, later = counts[plan.pk], handed_on[plan.pk]
        state = shown = _state(plan, count, plan.pk in moving, plan.pk in faulty)
        done = count["succeeded"] + len(later)
        if state == "held" and not (plan.pk in stuck or count["failed"]):
            shown = "waiting"
        elif state == "replaced" and done == count.total():
            shown = _state(plan, Counter(succeeded=done), False, plan.pk in faulty or any(later))
        return PlanProgress(state, done, count.total(), shown)

    return [(plan, progress_of(plan)) for plan in plans]


def progress(plan: Plan) -> PlanProgress:
    return with_progress([plan])[0][1]


def _done_by_later_plans(plans: list[int]) -> defaultdict[int, list[int]]:
    """For each replaced step that is now done, how many rules failed.

    A later plan makes its own checkpoints and restores. One that it left out is no longer needed, once the
    table is back at its latest date.
    """
    found: defaultdict[int, list[int]] = defaultdict(list)
    if not plans:
        return found
    same = {name: OuterRef(name) for name in ("action", "table", "date")}
    later = Run.objects.filter(pk__gt=OuterRef("pk"), **same).exclude(state=Run.State.REPLACED)
    replaced = Run.objects.filter(plan__in=plans, state=Run.State.REPLACED).order_by()
    for plan, action, planned_again, behind, failed_rules in replaced.values_list(
        "plan",
        "action",
        Exists(later),
        Exists(rewound.behind().filter(pk=OuterRef("table"))),
        Subquery(later.filter(state=Run.State.SUCCEEDED).values("failed_rules")[:1]),
    ):
        needless = action in (Run.Action.SAVE, Run.Action.RESTORE) and not (planned_again or behind)
        if failed_rules is not None or needless:
            found[plan].append(failed_rules or 0)
    return found


def _state(plan: Plan, count: Counter[str], moving: bool, faulty: bool) -> str:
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
    return state
