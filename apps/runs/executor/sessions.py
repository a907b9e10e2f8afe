"""An attempt's sessions on the warehouse."""

import contextlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from apps.runs.executor import queue, strays
from apps.runs.executor.leases import Interrupted, Lease, Outage
from apps.runs.models import OpenSession
from apps.warehouses.connections import connect
from apps.warehouses.session import Description, Session, SqlError, Unreachable, WarehouseError, Watch
from lineage.model import Column


class Watched(Session):
    """A session whose statements go into the attempt's log, and stop with it. It connects at first use."""

    def __init__(self, lease: Lease, client: str | None = None) -> None:
        self._lease = lease
        self._client = client or lease.run.plan.warehouse.own_client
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

    def files(self, path: str) -> list[str]:
        with self._reaching() as session:
            return session.files(path)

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
