"""The one planner behind a daily load, a backfill and a rerun. Plain Python: no Django, no clock."""

from apps.runs.planner.model import (
    PendingExport,
    PlanAction,
    PlannerRequest,
    PlannerResult,
    PlannerState,
    PlanStep,
    Refusal,
    TableState,
    VersionKey,
)
from apps.runs.planner.needs import MOST_DATES
from apps.runs.planner.passes import plan
from apps.runs.planner.reach import reach_of_plan, reach_of_tables

__all__ = [
    "MOST_DATES",
    "PendingExport",
    "PlanAction",
    "PlanStep",
    "PlannerRequest",
    "PlannerResult",
    "PlannerState",
    "Refusal",
    "TableState",
    "VersionKey",
    "plan",
    "reach_of_plan",
    "reach_of_tables",
]
