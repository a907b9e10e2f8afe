"""The life cycle of background work: imports, syncs, background queries, queries and warehouse tests.

A row waits in the database until a worker claims it. The worker renews a lease while it runs, and `recover`
deals with rows whose worker has died. Each step is a conditional UPDATE, so it does no harm if a broker's
message is lost or comes twice. Pages show an unfinished row with the template `parts/progress.html`.
"""

import contextlib
import datetime as dt
import logging
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from celery import Task
from django.conf import settings
from django.db import DatabaseError, connection, models
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from kombu.exceptions import OperationalError

from apps.base import main_process, shutdown
from apps.base.fields import MessageField
from lineage.messages import InputError, Message

logger = logging.getLogger(__name__)

WAITING, RUNNING, FAILED = "waiting", "running", "failed"  # the states that every kind of work has
UNFINISHED = (WAITING, RUNNING)
MAX_ATTEMPTS = 3
HEARTBEAT = dt.timedelta(seconds=0.5)
PATIENCE = dt.timedelta(seconds=30)  # a live, idle worker claims a waiting row within this time
CANCELLED = Message("It was cancelled.")
CRASHED = Message("Tierline failed while doing this. The server's log says why.")
ABANDONED = Message("The worker stopped each time it tried this. The server's log may say why.")
UNCLAIMED = Message("No worker took this up. Check that one is running, then try again.")


class WorkState(models.TextChoices):
    """The states of work that needs none of its own."""

    WAITING = WAITING, _("Waiting")
    RUNNING = RUNNING, _("Running")
    SUCCEEDED = "succeeded", _("Succeeded")
    FAILED = FAILED, _("Failed")


class Progress(NamedTuple):
    text: str
    done: int = 0
    total: int = 0  # 0 if it is not known


class Work(models.Model):
    """Each kind of work adds a `state` field with its own choices, and says what its `progress` is."""

    END_TIME = "finished_at"  # the field in which `fail` records the time

    state: Any
    attempts = models.PositiveSmallIntegerField(default=0)
    seen_at = models.DateTimeField()  # the worker's last heartbeat, from which its lease is counted
    error = MessageField(blank=True)

    class Meta:
        abstract = True

    @property
    def unfinished(self) -> bool:
        return self.state in UNFINISHED

    @property
    def cancelled(self) -> bool:
        return self.error == CANCELLED

    @property
    def progress(self) -> Progress:
        """What a page shows while it runs."""
        raise NotImplementedError


Row = TypeVar("Row", bound=Work)
Fail = Callable[[QuerySet[Any], Message], object]  # ends these rows with this error


def fail(rows: QuerySet[Row], error: Message, now: dt.datetime | None = None, **fields: Any) -> None:
    if rows.exists():  # even an UPDATE of no rows would queue for SQLite's write lock
        rows.update(state=FAILED, error=error, **{rows.model.END_TIME: now or timezone.now()}, **fields)


def cancel(rows: QuerySet[Row]) -> None:
    """A worker finds out at its next heartbeat, and stops its statement in the warehouse."""
    fail(rows.filter(state__in=UNFINISHED), CANCELLED)


class Dropped(BaseException):  # not an Exception, so that the work's own `except` blocks let it pass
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
    def attempt(self, fail: Fail = fail) -> Iterator[None]:
        """If the block raises, the row waits again (for `Dropped`) or fails. It never stays running."""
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
        """Renew the lease from another thread, so that a call may block for longer than the lease."""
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
    """Take the first waiting row. Gives None if there is none, or if another worker took it first."""
    waiting = rows.filter(state=WAITING)
    if not (row := waiting.first()):
        return None
    taken = {"state": RUNNING, "attempts": row.attempts + 1}
    if not waiting.filter(pk=row.pk, attempts=row.attempts).update(**taken, seen_at=now):
        return None
    return Claim(row, rows.model._default_manager.filter(pk=row.pk, **taken))


def recover(
    rows: QuerySet[Row],
    lease: dt.timedelta,
    now: dt.datetime,
    longest_wait: dt.timedelta | None = None,
    end: Fail | None = None,
) -> QuerySet[Row]:
    """Retry the rows whose worker has died, and give all that wait for a worker.

    A row fails once it has used all its attempts, or has waited for `longest_wait`. `end` replaces `fail`.
    """
    end = end or partial(fail, now=now)
    lost = lease_expired(rows, lease, now)
    if (again := lost.filter(attempts__lt=MAX_ATTEMPTS)).exists():
        again.update(state=WAITING, seen_at=now)
    end(lost, ABANDONED)
    waiting = rows.filter(state=WAITING)
    if longest_wait:
        end(waiting.filter(seen_at__lt=now - longest_wait), UNCLAIMED)
    return waiting


def lease_expired(rows: QuerySet[Row], lease: dt.timedelta, now: dt.datetime) -> QuerySet[Row]:
    return rows.filter(state=RUNNING, seen_at__lt=now - lease)


def has_no_worker(row: Row, queue: QuerySet[Row], lease: dt.timedelta, now: dt.datetime) -> bool:
    """Whether the row has waited a while though nothing in its queue is running, so no worker can be up."""
    if now - row.seen_at < PATIENCE or not queue.filter(pk=row.pk, state=WAITING).exists():
        return False
    return not queue.filter(state=RUNNING, seen_at__gt=now - lease).exists()


def wake(task: Task, *arguments: Any) -> bool:
    """Tell a worker that there is work. Gives False if the broker is down."""
    try:
        if main_process.link and not settings.REDIS_URL:  # the broker is in the main process's memory
            main_process.send(wake, task, *arguments)
        else:
            task.delay(*arguments)
    except (OperationalError, OSError) as error:
        logger.warning("The broker cannot be reached; a later sweep will send %s: %s", task.name, error)
        return False
    return True


def progress_response(request: HttpRequest, row: Work | None) -> HttpResponse:
    """Answers a progress card's poll: with the card again or, once the work has ended, with a page reload."""
    if not row or not row.unfinished:
        return HttpResponse(headers={"HX-Refresh": "true"})
    return render(request, "parts/progress.html", {"work": row, "poll": request.path})
