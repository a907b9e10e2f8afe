"""From a plan request to a preview of the plan that would fulfil it. `plans` stores the result."""

from apps.runs.proposals.proposal import Proposal, propose
from apps.runs.proposals.reach import read_warehouse
from apps.runs.proposals.requests import (
    YEARS,
    PlanRequest,
    refuse_future,
    tables_to_load,
    warehouses_for,
)

__all__ = [
    "YEARS",
    "PlanRequest",
    "Proposal",
    "propose",
    "read_warehouse",
    "refuse_future",
    "tables_to_load",
    "warehouses_for",
]
