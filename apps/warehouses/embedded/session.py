"""The embedded warehouse behind the `Session` interface."""

import contextlib
import contextvars
import re
import uuid
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, TypeVar

import duckdb
from django.utils.translation import gettext as _

from apps.warehouses import describing
from apps.warehouses.embedded import partitions, results, statements
from apps.warehouses.embedded.hiveql.scope import Relation
from apps.warehouses.embedded.hiveql.syntax import parse
from apps.warehouses.embedded.store import Store
from apps.warehouses.session import (
    CompileError,
    Description,
    Session,
    SqlError,
    StillRunning,
    Unreachable,
    Watch,
)
from lineage.model import Column

T = TypeVar("T")
WATCH_SECONDS = 0.1

_open: set[str] = set()  # the handles of all sessions, since one process at a time has the warehouse


class EmbeddedSession(Session):
    def __init__(self, folder: Path) -> None:
        self.store = Store(folder)
        self._handle = uuid.uuid4().hex
        _open.add(self._handle)

    def execute(self, sql: str, watch: Watch | None = None) -> list[tuple[Any, ...]]:
        return self._watched(lambda: statements.execute(self.store, sql), watch)

    def stream(self, sql: str, watch: Watch | None = None) -> Generator[tuple[Any, ...], None, None]:
        def give_way(lines: list[str]) -> None:
            if self.store.engine.is_awaited:
                raise Unreachable(_("It was stopped, as a load or a command needs the embedded warehouse."))
            if watch:
                watch(lines)

        rows = self._watched(lambda: self._compile(sql), give_way)
        with contextlib.closing(results.batches(self.store, rows)) as batches:
            while batch := self._watched(lambda: next(batches, None), give_way):
                yield from batch

    def tables(self, database: str) -> list[str]:
        self.store.check_database(database)
        return sorted(name for name in self.store.entries if name.startswith(f"{database}."))

    def describe(self, table: str) -> Description | None:
        found, columns = self.store.find(table.lower()), self.columns(table)
        if not found or columns is None:
            return None
        if found.view:
            return Description(columns, view=f"use `{found.view_database}`;\n{found.view}")
        return Description(columns, found.comment, found.location, describing.format_named(found.format))

    def columns(self, table: str) -> list[Column] | None:
        if not (found := self.store.find(table.lower())):
            return None
        return [
            Column(name, type_, comment, name in found.key_names)
            for name, type_, comment in found.columns + found.keys
        ]

    def partitions(self, table: str) -> list[dict[str, str]]:
        found = self.store.table(table.lower())
        ordered = sorted(found.partitions, key=lambda partition: partitions.path(found, partition))
        return [dict(zip(found.key_names, partition, strict=True)) for partition in ordered]

    def files(self, path: str) -> list[str]:
        return self.store.files.names(path)

    @property
    def handle(self) -> str:
        return self._handle

    def stop(self, handle: str, force: bool = False) -> None:
        if handle in _open:  # its own thread will stop it
            raise StillRunning(_("An earlier query has not stopped yet."))

    def close(self) -> None:
        if self._handle in _open:
            _open.remove(self._handle)
            self.store.close()

    def _compile(self, sql: str) -> Relation:
        try:
            return self.store.queries().query(parse(sql))
        except SqlError as error:  # DuckDB's errors, which can quote a file, are not among these
            raise CompileError(str(error)) from None

    def _watched(self, step: Callable[[], T], watch: Watch | None) -> T:
        self.store.cancelled = False
        if watch is None:
            return self._take(step)
        # `watch` stays in the caller's thread, which owns its database connection.
        watch([])
        with ThreadPoolExecutor(1) as worker:
            result = worker.submit(contextvars.copy_context().run, self._take, step)
            try:
                while wait([result], WATCH_SECONDS).not_done:
                    watch([])
            finally:
                while not result.done():
                    self.store.cancel()
                    wait([result], 0.01)
        return result.result()

    def _take(self, step: Callable[[], T]) -> T:
        try:
            return step()
        except RecursionError:
            raise SqlError(_("The statement is too large for the embedded warehouse.")) from None
        except (duckdb.Error, OSError, EOFError) as error:
            # Without the translated SQL, and the numbers that make its names unique.
            reason = re.sub(r"^[\w ]+ Error: |#\d+", "", str(error).partition("\n")[0])
            raise (CompileError if isinstance(error, duckdb.BinderException) else SqlError)(
                _("The embedded warehouse cannot give Hive's answer: {reason}").format(reason=reason)
            ) from None
