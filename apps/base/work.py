"""Work that waits in the database for a worker: an import, an errand or a sync.

Each step is a conditional UPDATE, so a message that is lost or doubled changes nothing.
"""

import datetime as dt
import logging
from typing import Any, Generic, TypeVar

from celery import Task
from django.db import models
from django.db.models import QuerySet
from django.utils import timezone
from kombu.exceptions import OperationalError

from apps.base import stopping
from apps.base.fields import MessageField
from lineage.messages import Message

logger = logging.getLogger(__name__)

WAITING, RUNNING = "waiting", "running"  # two of the values of each kind's own `state`
MAX_ATTEMPTS = 3
HEARTBEAT = dt.timedelta(seconds=0.5)
CRASHED = Message("Tierline failed while doing this. The server's log says why.")
ABANDONED = Message("The worker stopped each time it tried this. The server's log may say why.")
UNHEARD = Message("No worker took this up. Check that one is running, then try again.")


class Work(models.Model):
    attempts = models.PositiveSmallIntegerField(default=0)
    seen_at = models.DateTimeField()  # the last sign of life, which is the worker's lease
    error = MessageField(blank=True)

    class Meta:
        abstract = True


Row = TypeVar("Row", bound=Work)


class Dropped(BaseException):  # not an Exception, which the work could take for a fault of its own
    """The work was cancelled or given to another worker, or this one is stopping."""


class Claim(Generic[Row]):
    """One attempt at a row. `mine` is empty once the row has ended or gone to another worker."""

    def __init__(self, row: Row, mine: QuerySet[Row]) -> None:
        self.row, self.mine = row, mine
        self._seen_at = dt.datetime.min.replace(tzinfo=dt.UTC)

    def beat(self, **progress: Any) -> None:
        """Renew the lease, or raise `Dropped`. It is cheap to call often."""
        if (now := timezone.now()) - self._seen_at >= HEARTBEAT:
            self._seen_at = now
            if stopping.event.is_set() or not self.mine.update(**progress, seen_at=now):
                raise Dropped

    def give_back(self) -> None:
        self.mine.update(state=WAITING, seen_at=timezone.now())


def claim(rows: QuerySet[Row], now: dt.datetime) -> Claim[Row] | None:
    """Take the first of these that waits, unless another worker is quicker."""
    waiting = rows.filter(state=WAITING)
    if not (row := waiting.first()):
        return None
    taken = {"state": RUNNING, "attempts": row.attempts + 1}
    if not waiting.filter(pk=row.pk, attempts=row.attempts).update(**taken, seen_at=now):
        return None
    return Claim(row, rows.model._default_manager.filter(pk=row.pk, **taken))


def reclaim(rows: QuerySet[Row], lease: dt.timedelta, now: dt.datetime) -> QuerySet[Row]:
    """Let what has lost its worker wait again. Gives those with no attempt left, for the caller to end."""
    silent = rows.filter(state=RUNNING, seen_at__lt=now - lease)
    again = silent.filter(attempts__lt=MAX_ATTEMPTS)
    if again.exists():  # even an UPDATE of nothing would queue for SQLite's lock
        again.update(state=WAITING, seen_at=now)
    return silent


def wake(task: Task, *arguments: Any) -> bool:
    """Send for a worker, and say whether the broker heard."""
    try:
        task.delay(*arguments)
    except OperationalError as error:
        logger.warning("The broker cannot be reached; a later sweep will send %s: %s", task.name, error)
        return False
    return True
