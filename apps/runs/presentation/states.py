"""The states that pages show for a job's day or hour. They include those in which it has no run."""

from django.utils.translation import gettext_lazy as _

from apps.etl.models import Job
from apps.runs.models import Run

STATES = {  # the most urgent first
    "failed": Run.State.FAILED.label,
    "rules_failed": _("Rules failed"),
    "held": Run.State.HELD.label,
    "running": Run.State.RUNNING.label,
    "waiting": Run.State.WAITING.label,
    "skipped": Run.State.SKIPPED.label,
    "cancelled": Run.State.CANCELLED.label,
    "not_runnable": _("Not runnable"),
    "paused": Job.RunBy.PAUSED.label,
    "external": Job.RunBy.EXTERNAL.label,
    "partial": _("Partly loaded"),  # an hourly job's day
    "not_planned": _("Not planned"),
    "given_up": _("Date skipped"),
    "elsewhere": _("Loaded by something else"),
    "succeeded": Run.State.SUCCEEDED.label,
    "not_due": _("Not due"),
}
RANKS = {state: rank for rank, state in enumerate(STATES)}
TROUBLE = ("failed", "rules_failed", "held")
DONE = ("succeeded", "elsewhere", "given_up", "not_due")
WITH_RUN = (*Run.State.values, "rules_failed", "partial")
STATE_FIELDS = ("state", "failed_rules", "clears_itself", "incident")  # a run's, for `state_of`


def state_of(state: str, failed_rules: int, clears_itself: bool | None, incident: int | None) -> str:
    if failed_rules and state == Run.State.SUCCEEDED:
        return "rules_failed"
    return Run.shown_as(state, clears_itself, incident)


def tone(state: str) -> str:
    """The run state whose colour is used for this state."""
    return {"rules_failed": "failed", "given_up": "skipped", "elsewhere": "succeeded"}.get(state, state)
