"""The one planner behind a daily load, a backfill and a rerun. Plain Python: no Django, no clock."""

from apps.runs.planner.model import Action, Plan, Refusal, Request, State, Step, TableState, Version
from apps.runs.planner.needs import MOST_DATES
from apps.runs.planner.planning import plan

__all__ = [
    "MOST_DATES",
    "Action",
    "Plan",
    "Refusal",
    "Request",
    "State",
    "Step",
    "TableState",
    "Version",
    "plan",
]
