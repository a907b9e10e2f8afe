"""An attempt at work: it keeps its lease alive, writes its log, and stops when it must."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from django.db import DatabaseError, connection
from django.utils import timezone

from apps.base import stopping
from apps.runs.executor import queue, strays
from apps.runs.locks import locked
from apps.runs.models import Attempt, OpenSession
from apps.warehouses.connections import connect
from apps.warehouses.session import Description, Session, SqlError, Unreachable, WarehouseError, Watch
from lineage.messages import Message
from lineage.model import Column

logger = logging.getLogger(__name__)

RENEW_SECONDS = queue.LEASE.total_seconds() / 6
SAVE_SECONDS = 0.5
LOG_LENGTH = 200_000  # characters; the end of a log says the most


class Interrupted(Exception):
    """The process is shutting down, or the run is cancelled, or it may have been given to another worker."""


class Outage(Exception):
    """`Unreachable`, while a retry is left. No `WarehouseError`, or a rule would take it as its result."""


class TimedOut(WarehouseError):
    def __init__(self, minutes: int) -> None:
        self.message = Message(
            "It was stopped at the warehouse's time-out of {minutes} min.", minutes=minutes
        )
        super().__init__(str(self.message))


class Lease:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self.run = attempt.run
        self._log = ""
        self._saved_at = 0.0
        self._started_at = self._renewed_at = time.monotonic()
        self._ended = threading.Event()

    def __enter__(self) -> "Lease":
        # In a thread, because Hive may take minutes to compile a statement, and says nothing meanwhile.
        threading.Thread(target=self._renew, name="lease", daemon=True).start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._ended.set()
        if isinstance(error, Outage | WarehouseError):
            self.write(str(error))
        self._save()

    def session(self, client: str | None = None) -> Session:
        return Watched(self, client or self.run.plan.warehouse.own_client)

    def write(self, *lines: str) -> None:
        stamp = f"{timezone.localtime():%H:%M:%S}"
        self._log = (self._log + "".join(f"{stamp} {line}\n" for line in lines))[-LOG_LENGTH:]

    def watch(self, lines: list[str]) -> None:
        """Raising here cancels the statement. It does so before the lease can have run out."""
        self.write(*lines)
        if time.monotonic() - self._saved_at > SAVE_SECONDS:
            self._save()
            if queue.owned(self.attempt).cancelling().exists():
                raise Interrupted
        spare = queue.LEASE.total_seconds() - RENEW_SECONDS
        if stopping.event.is_set() or time.monotonic() - self._renewed_at > spare:
            raise Interrupted
        minutes = self.run.plan.warehouse.timeout_minutes
        if time.monotonic() - self._started_at > minutes * 60:
            raise TimedOut(minutes)

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """A transaction that is entered only while the run is still this attempt's."""
        with locked(self.run.plan.warehouse):
            if not queue.renew(self.attempt, timezone.now()):
                raise Interrupted
            yield

    def _save(self) -> None:
        self._saved_at = time.monotonic()
        if self._log != self.attempt.log:
            self.attempt.log = self._log
            self.attempt.save(update_fields=["log"])

    def _renew(self) -> None:
        while not self._ended.wait(RENEW_SECONDS):
            asked_at = time.monotonic()
            try:
                self._renewed_at = asked_at if queue.renew(self.attempt, timezone.now()) else float("-inf")
            except DatabaseError:
                logger.exception("Could not renew the lease on run %s", self.run.pk)
            finally:
                connection.close()


class Watched(Session):
    """A session whose statements go into the attempt's log, and stop with it. It connects at first use."""

    def __init__(self, lease: Lease, client: str) -> None:
        self._lease = lease
        self._client = client
        self._record: OpenSession | None = None
        self._in_doubt = False  # a statement was left before the warehouse had told of its end
        self._closing = contextlib.ExitStack()

    @cached_property
    def _session(self) -> Session:
        session = self._closing.enter_context(connect(self._lease.run.plan.warehouse, self._client))
        # Stored before any statement, and only while the run is this attempt's. So whoever takes the run
        # over can close every session it has, and a worker that was only paused wakes up with none.
        with self._lease.recording():
            self._record = self._lease.attempt.sessions.create(client=self._client, handle=session.handle)
        return session

    def execute(self, sql: str, watch: Watch | None = None) -> list[tuple[Any, ...]]:
        self._lease.watch([f"> {sql}"])
        with self._reaching() as session:
            try:
                return session.execute(sql, self._watch)
            except BaseException as error:
                self._in_doubt |= not isinstance(error, SqlError)
                raise

    def tables(self, database: str) -> list[str]:
        with self._reaching() as session:
            return session.tables(database)

    def describe(self, table: str) -> Description | None:
        with self._reaching() as session:
            return session.describe(table)

    def columns(self, table: str) -> list[Column] | None:
        with self._reaching() as session:
            return session.columns(table)

    def partitions(self, table: str) -> list[dict[str, str]]:
        with self._reaching() as session:
            return session.partitions(table)

    def has_files(self, path: str) -> bool:
        with self._reaching() as session:
            return session.has_files(path)

    @property
    def handle(self) -> str:
        return self._session.handle

    def stop(self, handle: str) -> None:
        self._session.stop(handle)

    def close(self) -> None:
        self._closing.close()
        if self._record and self._in_doubt:
            strays.try_to_stop(self._record)
        elif self._record:
            OpenSession.objects.filter(pk=self._record.pk).delete()

    def _watch(self, lines: list[str]) -> None:
        if self._record and self._record.handle != self.handle:
            self._record.handle = self.handle
            OpenSession.objects.filter(pk=self._record.pk).update(handle=self.handle)
        self._lease.watch(lines)

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[Session]:
        try:
            yield self._session
        except WarehouseError as error:
            if not queue.owned(self._lease.attempt).exists():  # whoever took the run has closed this session
                raise Interrupted from error
            if isinstance(error, Unreachable) and queue.may_retry(self._lease.run):
                raise Outage(error) from error
            raise
