from apps.runs.models.backups import Backup, FileMove
from apps.runs.models.capabilities import WarehouseTest
from apps.runs.models.plans import Plan
from apps.runs.models.runs import Acceptance, Attempt, OpenSession, Pulse, Run, RunQuerySet, Wait
from apps.runs.models.versions import Checkpoint, Retention, Takeover, Version, WriteCount
from apps.runs.schedules import models as schedule_models  # noqa: F401  # so that Django finds them

__all__ = [
    "Acceptance",
    "Attempt",
    "Backup",
    "Checkpoint",
    "FileMove",
    "OpenSession",
    "Plan",
    "Pulse",
    "Retention",
    "Run",
    "RunQuerySet",
    "Takeover",
    "Version",
    "Wait",
    "WarehouseTest",
    "WriteCount",
]
