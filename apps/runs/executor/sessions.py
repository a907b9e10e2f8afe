"""An attempt's sessions on the warehouse."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.runs.executor import orphaned_queries, queue, slots
from apps.runs.executor.leases import Interrupted, Lease, Outage
from apps.runs.models import JobSettings, OpenSession
from apps.warehouses import statements
from apps.warehouses.address import QUEUE_KEYS
from apps.warehouses.connections import connect
from apps.warehouses.session import (
    Description,
    Session,
    SettingRefused,
    Unreachable,
    WarehouseError,
    Watch,
)
from lineage.messages import InputError, Message, reason_of
from lineage.model import Column

Answer = TypeVar("Answer")


class AttemptSession(Session):
    """A session whose statements are logged, and cancelled when the attempt stops. It connects lazily."""

    def __init__(self, lease: Lease, client: str | None = None) -> None:
        self._lease = lease
        self._warehouse = lease.run.plan.warehouse
        self._client = client
        self._queue = JobSettings.of(lease.run.job).queue
        self._record: OpenSession | None = None
        self._broken = False  # the session may have outlived its connection
        self._passed_over: set[tuple[str, str]] = set()
        self._answers: dict[tuple[str, str], Any] | None = None
        self._closing = contextlib.ExitStack()

    @cached_property
    def _session(self) -> Session:
        session = self._closing.enter_context(connect(self._warehouse, self._client, queue=self._queue))
        session.track(self._store, self._lease.run.timeout_minutes * 60)
        return session

    def open(self) -> None:
        with self._reaching():
            pass

    def check_settings(self, script: Iterable[str]) -> None:
        """Try a job's `SET`s in another session, so that a refusal comes before anything is written.

        Scripts for the `hive` CLI set keys that a server with authorization refuses.
        """
        if not (settings := {each: sql for sql in script if (each := statements.setting_in(sql))}):
            return
        with self._errors(), connect(self._warehouse, self._client) as trial:
            for (key, value), sql in settings.items():
                try:
                    trial.execute(sql)
                except SettingRefused:
                    if statements.may_change_rows(key) and trial.setting(key) != value:
                        raise InputError(_refusal(key)) from None
                    self._passed_over.add((key, value))

    @contextlib.contextmanager
    def remembering(self) -> Iterator[None]:
        """Ask for each table's definition and partitions only once, until this session writes anything.

        No job's statement or command may run in the block, since this session would not notice its changes.
        """
        self._answers = {}
        try:
            yield
        finally:
            self._answers = None

    def execute(self, sql: str, watch: Watch | None = None) -> list[tuple[Any, ...]]:
        if (setting := statements.setting_in(sql)) and setting in self._passed_over:
            text = _("The server refuses to set {key}. That changes no rows, so it is left out.")
            self._lease.write(text.format(key=setting[0]))
            return []
        if setting and self._queue and setting[0] in QUEUE_KEYS:
            text = _("The job's queue is set to {queue}, so the script's own {key} is left out.")
            self._lease.write(text.format(queue=self._queue, key=setting[0]))
            return []
        if sql.startswith("describe "):
            return self._remembered("rows", sql, self._send)
        if self._answers and statements.writes(sql):
            self._answers.clear()
        return self._send(sql)

    @contextlib.contextmanager
    def in_advance(self, queries: Sequence[str]) -> Iterator[None]:
        self.open()
        wanted = 1 if self._warehouse.embedded else len(queries)
        with (
            slots.up_to(wanted, self._warehouse, queue.owned(self._lease.attempt)) as count,
            self._session.in_advance(queries[:count]),
        ):
            yield

    def tables(self, database: str) -> list[str]:
        with self._reaching() as session:
            return session.tables(database)

    def describe(self, table: str) -> Description | None:
        with self._reaching() as session:
            return session.describe(table)

    def is_view(self, table: str) -> bool:
        with self._reaching() as session:
            return session.is_view(table)

    def columns(self, table: str) -> list[Column] | None:
        with self._reaching() as session:
            return self._remembered("columns", table, session.columns)

    def partitions(self, table: str) -> list[dict[str, str]]:
        with self._reaching() as session:
            return self._remembered("partitions", table, session.partitions)

    def files(self, path: str) -> list[str]:
        with self._reaching() as session:
            return session.files(path)

    def file_times(self, folder: str) -> dict[str, int]:
        with self._reaching() as session:
            return session.file_times(folder)

    def touch(self, path: str) -> None:
        with self._reaching() as session:
            session.touch(path)

    @property
    def handle(self) -> str:
        return self._session.handle

    def stop(self, handle: str, force: bool = False) -> None:
        self._session.stop(handle, force)

    def close(self) -> None:
        self._closing.close()
        if not (record := self._record):
            return
        self._record, stored = None, OpenSession.objects.filter(pk=record.pk)
        if not (self._broken or self._session.in_doubt):
            orphaned_queries.forget(record, timezone.now())
        elif stored.update(look_at=timezone.now() + orphaned_queries.ASK_AGAIN):
            orphaned_queries.try_to_stop(record)

    def _send(self, sql: str) -> list[tuple[Any, ...]]:
        self._lease.watch([f"> {sql}"])
        with self._reaching() as session:
            return session.execute(sql, self._lease.watch)

    def _remembered(self, what: str, subject: str, ask: Callable[[str], Answer]) -> Answer:
        if self._answers is None:
            return ask(subject)
        if self._answers.get((what, subject)) is None:  # another run may just have made a missing table
            self._answers[what, subject] = ask(subject)
        return self._answers[what, subject]

    def _store(self, handle: str, before_write: bool) -> None:
        """Record the session's handle. Before a write, also check that the attempt still has its lease.

        A worker that takes the run over can then stop every write, even that of a worker which was paused.
        """
        with self._lease.recording() if before_write else contextlib.nullcontext():
            if not self._record:
                client = self._client or self._warehouse.own_client
                self._record = self._lease.attempt.sessions.create(client=client, handle=handle)
            else:
                OpenSession.objects.filter(pk=self._record.pk).update(handle=handle)
                self._record.handle = handle

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[Session]:
        with self._errors():
            yield self._session

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except WarehouseError as error:
            self._broken |= isinstance(error, Unreachable)
            if not queue.owned(self._lease.attempt).exists():  # the run's new worker closed this session
                raise Interrupted from error
            if isinstance(error, Unreachable) and queue.may_retry(self._lease.run):
                raise Outage(reason_of(error)) from error
            raise


def _refusal(key: str) -> Message:
    return Message(
        "The warehouse refuses to set {key}, which may change the job's rows. Take it out of the script, "
        "or have it added to hive.security.authorization.sqlstd.confwhitelist.append.",
        key=key,
    )
