"""A running attempt's lease: its heartbeat, its log, and its checks for cancel, shutdown and time-out."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterable, Iterator

from django.db import DatabaseError, connection
from django.utils import timezone

from apps.base import shutdown
from apps.runs.executor import queue
from apps.runs.locks import locked
from apps.runs.models import Attempt, JobSettings
from apps.sensitivity import reads
from apps.sensitivity.policy import DataPolicy
from apps.sensitivity.redaction import may_quote_rows
from apps.warehouses.session import Session, WarehouseError
from lineage.messages import Message
from lineage.sql.relation import Ref

logger = logging.getLogger(__name__)

RENEW_SECONDS = queue.LEASE.total_seconds() / 6
SAVE_SECONDS = 0.5
LOG_LENGTH = 200_000  # characters; a longer log loses its start
LEAST_TO_FINISH = 60  # minutes for a move or a rollback, however short the time-out


class Interrupted(Exception):
    """The process is shutting down, or the run is cancelled, or it may have been given to another worker."""


class Outage(Exception):
    """The warehouse is unreachable, and the run has a retry left.

    This is not a `WarehouseError`, because a rule would record that as its result.
    """


class TimedOut(WarehouseError):
    def __init__(self, minutes: int, jobs_own: bool = False) -> None:
        self.message = (
            Message(
                "It was stopped at its job's time-out of {minutes} min. If it needs longer, a steward can "
                "raise that on the job's page.",
                minutes=minutes,
            )
            if jobs_own
            else Message(
                "It was stopped at the warehouse's time-out of {minutes} min. If it needs longer, a steward "
                "can give it its own time-out on the job's page.",
                minutes=minutes,
            )
        )
        super().__init__(str(self.message))


class Lease:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self.run = attempt.run
        self._log = self._outline = ""
        self._reads: set[Ref] = set()
        self._saved_at = 0.0
        self._finishing = False
        self._started_at = self._renewed_at = time.monotonic()
        self._ended = threading.Event()

    def __enter__(self) -> "Lease":
        # The heartbeat has its own thread, because Hive may block for minutes while it compiles a statement.
        threading.Thread(target=self._renew, name="lease", daemon=True).start()
        try:
            self.will_read(self.run.tables)  # it writes, so it may wait for longer than the lease
        except BaseException:
            self._ended.set()
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._ended.set()
        if isinstance(error, Outage | WarehouseError):
            self.write_error(error)
        self._save()

    def will_read(self, tables: Iterable[str], session: Session | None = None) -> None:
        """Record the tables whose values the log may quote. With a session, also those behind views."""
        found = {Ref(*each) for each in reads.record(tables, DataPolicy(None), session)}
        if not found <= self._reads:
            self._reads |= found
            self.attempt.reads = sorted(self._reads)
            self.attempt.save(update_fields=["reads"])

    def write(self, *lines: str) -> None:
        """Log lines that hold no value from any row. Every user can see them."""
        self._outline = _appended(self._outline, lines)
        self.quote(*lines)

    def quote(self, *lines: str) -> None:
        """Log lines that may hold values from rows: SQL, figures and the warehouse's messages."""
        self._log = _appended(self._log, lines)

    def write_error(self, error: Exception) -> None:
        (self.quote if may_quote_rows(error) and not isinstance(error, Outage) else self.write)(str(error))

    def watch(self, lines: list[str]) -> None:
        """Called while a statement runs. It raises to cancel the statement, before the lease can expire."""
        self.quote(*lines)
        if time.monotonic() - self._saved_at > SAVE_SECONDS:
            self._save()
            if not self._finishing and queue.owned(self.attempt).cancelling().exists():
                raise Interrupted
        spare = queue.LEASE.total_seconds() - RENEW_SECONDS
        if (shutdown.event.is_set() and not self._finishing) or time.monotonic() - self._renewed_at > spare:
            raise Interrupted
        minutes = max(self.run.timeout_minutes, LEAST_TO_FINISH if self._finishing else 0)
        if time.monotonic() - self._started_at > minutes * 60:
            raise TimedOut(minutes, jobs_own=minutes == JobSettings.of(self.run.job).timeout_minutes)

    def finish_regardless(self) -> None:
        """Begin work that must not stop half way. Cancel and shutdown wait, and the time-out restarts."""
        self._finishing, self._started_at = True, time.monotonic()

    def stop_as_usual(self) -> None:
        self._finishing = False

    @contextlib.contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """Work that does not count towards the time-out, and has a whole one to itself."""
        spent, self._started_at = time.monotonic() - self._started_at, time.monotonic()
        try:
            yield
        finally:
            self._started_at = time.monotonic() - spent

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """A transaction under the warehouse's lock. Raises `Interrupted` if the lease has been lost."""
        with locked(self.run.plan.warehouse):
            if not queue.renew(self.attempt, timezone.now()):
                raise Interrupted
            yield

    def _save(self) -> None:
        self._saved_at = time.monotonic()
        if self._log != self.attempt.log:
            self.attempt.log, self.attempt.outline = self._log, self._outline
            self.attempt.save(update_fields=["log", "outline"])

    def _renew(self) -> None:
        while not self._ended.wait(RENEW_SECONDS):
            asked_at = time.monotonic()
            try:
                self._renewed_at = asked_at if queue.renew(self.attempt, timezone.now()) else float("-inf")
            except DatabaseError:
                logger.exception("Could not renew the lease on run %s", self.run.pk)
            finally:
                connection.close()


def _appended(log: str, lines: Iterable[str]) -> str:
    stamp = f"{timezone.localtime():%H:%M:%S}"
    return (log + "".join(f"{stamp} {line}\n" for line in lines))[-LOG_LENGTH:]
