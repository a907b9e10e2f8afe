"""Stored plans: starting, cancelling, discarding and running them, and skipping dates."""

from apps.runs.plans.lifecycle import (
    PlanChanged,
    PlanRefused,
    cancel,
    cancel_audit_message,
    fingerprint,
    start,
)
from apps.runs.plans.status import PlanProgress, progress, with_progress

__all__ = [
    "PlanChanged",
    "PlanProgress",
    "PlanRefused",
    "cancel",
    "cancel_audit_message",
    "fingerprint",
    "progress",
    "start",
    "with_progress",
]
