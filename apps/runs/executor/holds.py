"""Why a run whose turn has come may not start yet."""

import datetime as dt
from typing import NamedTuple

from apps.alerts.models import Incident
from lineage.messages import Message


class Hold(NamedTuple):
    note: Message
    incident: Incident | None = None
    patience: dt.timedelta = dt.timedelta(seconds=20)  # before the warehouse is asked again


class Held(Exception):
    """An attempt found that it must wait after all."""

    def __init__(self, hold: Hold) -> None:
        super().__init__(hold.note)
        self.hold = hold
