"""Work that waits in the database for a worker: an import, a sync or a query.

Each step is a conditional UPDATE, so a message that is lost or doubled changes nothing.
"""

import contextlib
import datetime as dt
import logging
import threading
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from celery import Task
from django.db import DatabaseError, connection, models
from django.db.models import QuerySet
from django.utils import timezone
from kombu.exceptions import OperationalError

from apps.base import shutdown
from apps.base.fields import MessageField
from lineage.messages import InputError, Message

logger = logging.getLogger(__name__)

WAITING, RUNNING = "waiting", "running"  # two of the values of each kind's own `state`
UNFINISHED = (WAITING, RUNNING)
MAX_ATTEMPTS = 3
HEARTBEAT = dt.timedelta(seconds=0.5)
PATIENCE = dt.timedelta(seconds=30)  # a worker that is running has taken up what waits by then
CANCELLED = Message("It was cancelled.")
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
            if shutdown.event.is_set() or not self.mine.update(**progress, seen_at=now):
                raise Dropped

    def give_back(self) -> None:
        self.mine.update(state=WAITING, seen_at=timezone.now())

    @contextlib.contextmanager
    def attempt(self, fail: Callable[[QuerySet[Row], Message], object]) -> Iterator[None]:
        """If the block raises, the row does not stay running: it waits again, or `fail` ends it."""
        try:
            yield
        except Dropped:
            self.give_back()
        except InputError as error:
            fail(self.mine, error.message)
        except Exception:
            logger.exception("%s %s failed", type(self.row).__name__, self.row.pk)
            fail(self.mine, CRASHED)

    @contextlib.contextmanager
    def kept_alive(self, lease: dt.timedelta) -> Iterator[None]:
        """Renew the lease from another thread, so that it may be shorter than a call that blocks."""
        ended = threading.Event()

        def renew() -> None:
            while not ended.wait(lease.total_seconds() / 4):
                with contextlib.suppress(DatabaseError), contextlib.closing(connection):
                    self.mine.update(seen_at=timezone.now())

        threading.Thread(target=renew, name="lease", daemon=True).start()
        try:
            yield
        finally:
            ended.set()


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
    lost = silent(rows, lease, now)
    again = lost.filter(attempts__lt=MAX_ATTEMPTS)
    if again.exists():  # even an UPDATE of nothing would queue for SQLite's lock
        again.update(state=WAITING, seen_at=now)
    return lost


def silent(rows: QuerySet[Row], lease: dt.timedelta, now: dt.datetime) -> QuerySet[Row]:
    """Those that have lost their worker."""
    return rows.filter(state=RUNNING, seen_at__lt=now - lease)


def unheard(row: Row, queue: QuerySet[Row], lease: dt.timedelta, now: dt.datetime) -> bool:
    """Whether it has waited a while with nothing ahead of it, which means that no worker is running."""
    if now - row.seen_at < PATIENCE or not queue.filter(pk=row.pk, state=WAITING).exists():
        return False
    return not queue.filter(state=RUNNING, seen_at__gt=now - lease).exists()


def wake(task: Task, *arguments: Any) -> bool:
    """Send for a worker, and say whether the broker heard."""
    try:
        task.delay(*arguments)
    except OperationalError as error:
        logger.warning("The broker cannot be reached; a later sweep will send %s: %s", task.name, error)
        return False
    return True
