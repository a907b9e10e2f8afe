"""The embedded warehouse: a `Session` on the Hive emulator, and the folder that holds its data."""

import contextlib
import tempfile
import uuid
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

from django.conf import settings

from apps.warehouses.hive import descriptions
from apps.warehouses.models import Warehouse
from apps.warehouses.session import (
    CompileError,
    Description,
    NoFiles,
    Session,
    SqlError,
    StillRunning,
    Unreachable,
    Watch,
)
from emulator import partitions
from emulator.connection import Connection
from emulator.errors import CompileFailure, EmulatorError, NoFilesToLoad, StatementError, Unavailable
from emulator.files import FileSystem
from lineage.messages import Message
from lineage.model import Column
from lineage.sql.names import quoted

ERRORS = {
    StatementError: SqlError,
    CompileFailure: CompileError,
    NoFilesToLoad: NoFiles,
    Unavailable: Unreachable,
}

# The handles of this process's sessions. There are no others, as one process at a time has the DuckDB file.
_open: set[str] = set()


def folder_of(warehouse: Warehouse) -> Path:
    return Path(settings.HOME).resolve() / "warehouses" / warehouse.lasting_name


def put_file(warehouse: Warehouse, path: str, content: bytes) -> None:
    """Deliver a file, as `hdfs dfs -put -f` would."""
    with _warehouse_errors():
        FileSystem(folder_of(warehouse)).put(path, content)


def move_to_files(warehouse: Warehouse, tables: Iterable[str], watch: Watch) -> None:
    """Put all rows of these tables in their folders, where a command can replace them as it would on Hive."""
    with _warehouse_errors(), contextlib.closing(Connection(folder_of(warehouse))) as connection:
        for name in filter(connection.store.find, tables):
            connection.move_to_files(name, watch)


@contextlib.contextmanager
def command_variables(warehouse: Warehouse, tables: Iterable[str], watch: Watch) -> Iterator[dict[str, str]]:
    """The variables by which a command reaches the warehouse, whose DuckDB file it cannot open.

    They name the folder that stands in for HDFS, and one with a text copy of each of these tables.
    """
    files = FileSystem(folder_of(warehouse))
    files.root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder_of(warehouse), prefix="copies-") as folder:
        copies = FileSystem(Path(folder))
        with _warehouse_errors(), contextlib.closing(Connection(folder_of(warehouse))) as connection:
            for name in tables:
                if (table := connection.store.find(name)) and not table.view:
                    connection.copy_as_text(name, copies, watch)
        yield {"WAREHOUSE_FILES": str(files.root), "WAREHOUSE_TABLES": str(copies.root)}


class EmbeddedSession(Session):
    def __init__(self, folder: Path) -> None:
        with _warehouse_errors():
            self._connection = Connection(folder)
        self.store = self._connection.store
        self._handle = uuid.uuid4().hex
        _open.add(self._handle)

    def execute(self, sql: str, watch: Watch | None = None) -> list[tuple[Any, ...]]:
        with _warehouse_errors():
            return self._connection.execute(sql, watch)

    def stream(self, sql: str, watch: Watch | None = None) -> Generator[tuple[Any, ...], None, None]:
        with _warehouse_errors():
            yield from self._connection.stream(sql, watch)

    def tables(self, database: str) -> list[str]:
        with _warehouse_errors():
            self.store.check_database(database)
        return sorted(name for name in self.store.entries if name.startswith(f"{database}."))

    def describe(self, table: str) -> Description | None:
        found, columns = self.store.find(table.lower()), self.columns(table)
        if not found or columns is None:
            return None
        if found.view:
            return Description(columns, view=f"use {quoted(found.view_database)};\n{found.view}")
        return Description(columns, found.comment, found.location, descriptions.format_named(found.format))

    def columns(self, table: str) -> list[Column] | None:
        if not (found := self.store.find(table.lower())):
            return None
        return [
            Column(name, type_, comment, name in found.key_names)
            for name, type_, comment in found.columns + found.keys
        ]

    def partitions(self, table: str) -> list[dict[str, str]]:
        with _warehouse_errors():
            found = self.store.table(table.lower())
        ordered = sorted(found.partitions, key=lambda partition: partitions.path(found, partition))
        return [dict(zip(found.key_names, partition, strict=True)) for partition in ordered]

    def files(self, path: str) -> list[str]:
        with _warehouse_errors():
            return self.store.files.names(path)

    def file_times(self, folder: str) -> dict[str, int]:
        with _warehouse_errors():
            return self.store.files.times(folder)

    def touch(self, path: str) -> None:
        with _warehouse_errors():
            self.store.files.put(path, b"")

    @property
    def handle(self) -> str:
        return self._handle

    def stop(self, handle: str, force: bool = False) -> None:
        if handle in _open:  # its own thread will stop it
            raise StillRunning(Message("An earlier query has not stopped yet."))

    def close(self) -> None:
        if self._handle in _open:
            _open.remove(self._handle)
            self._connection.close()


@contextlib.contextmanager
def _warehouse_errors() -> Iterator[None]:
    """Raise the emulator's errors as any other warehouse's."""
    try:
        yield
    except EmulatorError as error:
        raise ERRORS[type(error)](error.message) from None
