from apps.runs.models.backups import SetAside
from apps.runs.models.plans import Plan
from apps.runs.models.runs import Acceptance, Attempt, OpenSession, Pulse, Run, RunQuerySet, Wait
from apps.runs.models.versions import Checkpoint, Retention, Takeover, Version, WriteCount
from apps.runs.schedules import models as schedule_models  # noqa: F401  # so that Django finds them

__all__ = [
    "Acceptance",
    "Attempt",
    "Checkpoint",
    "OpenSession",
    "Plan",
    "Pulse",
    "Retention",
    "Run",
    "RunQuerySet",
    "SetAside",
    "Takeover",
    "Version",
    "Wait",
    "WriteCount",
]
