"""One session's view of the warehouse: its tables, and changes to them that commit together or not at all."""

import contextlib
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
from sqlglot import exp

from emulator import engine, text_files
from emulator.errors import StatementError, unsupported
from emulator.files import FileSystem
from emulator.hiveql.queries import NamedQuery, QueryTranslator
from emulator.hiveql.scope import TypedRelation
from emulator.hiveql.values import listed, text
from emulator.metastore import MetastoreTable, Partition, among
from lineage.messages import Message


class Cancelled(Exception):
    pass


class Store:
    def __init__(self, folder: Path) -> None:
        self.engine, self.connection = engine.acquire(folder)
        self.files = FileSystem(folder)
        self.database = "default"
        self.settings: dict[str, str] = {}
        self.temporary: dict[str, MetastoreTable] = {}
        self.changes: dict[str, MetastoreTable | None] | None = None  # while a transaction is open
        self.after_commit: list[Callable[[], object]] = []
        self.cancelled = False
        self.running = False
        self.interrupt_lock = threading.Lock()  # so that an interrupt never hits COMMIT or ROLLBACK

    def close(self) -> None:
        engine.release(self.engine, self.connection)

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        with self.interruptible() as connection:
            return connection.execute(sql).fetchall()

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[duckdb.DuckDBPyConnection]:
        if self.cancelled:
            raise Cancelled
        self.running = True
        try:
            yield self.connection
        finally:
            with self.interrupt_lock:
                self.running = False

    def cancel(self) -> None:
        """Called from another thread."""
        self.cancelled = True
        with self.interrupt_lock:
            if self.running:
                self.connection.interrupt()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        if self.changes is not None:
            yield
            return
        while not self.engine.write_lock.acquire(timeout=0.05):
            if self.cancelled:
                raise Cancelled
        self.changes, self.after_commit = {}, []
        temporary = dict(self.temporary)
        try:
            self.connection.begin()
            try:
                yield
                self._write_metastore(self.changes)
            except BaseException:
                self.temporary = temporary
                self.connection.rollback()
                raise
            self.connection.commit()
            self.engine.entries = self.entries
            for action in self.after_commit:
                action()
        finally:
            self.changes = None
            self.engine.write_lock.release()

    @property
    def entries(self) -> dict[str, MetastoreTable]:
        return {name: table for name, table in (self.engine.entries | (self.changes or {})).items() if table}

    def name(self, node: exp.Expr) -> str:
        if not isinstance(node, exp.Table) or node.catalog:
            raise unsupported(node)
        return f"{node.db or self.database}.{node.name}".lower()

    def find(self, name: str) -> MetastoreTable | None:
        return self.temporary.get(name) or (self.changes or {}).get(name, self.engine.entries.get(name))

    def table(self, name: str) -> MetastoreTable:
        if table := self.find(name):
            return table
        raise StatementError(Message("Table not found: {name}", name=name))

    def stored_table(self, node: exp.Expr) -> MetastoreTable:
        if (table := self.table(self.name(node))).view:
            raise StatementError(Message("{name} is a view.", name=table.name))
        return table

    def check_database(self, name: str) -> None:
        if not re.fullmatch(r"\w+", name) or not self.find(name):
            raise StatementError(Message("Database does not exist: {name}", name=name))

    def save(self, table: MetastoreTable) -> MetastoreTable:
        if table.temporary:
            self.temporary[table.name] = table
        elif table != self.find(table.name):
            self._record(table.name, table)
        return table

    def forget(self, table: MetastoreTable) -> None:
        if table.temporary:
            del self.temporary[table.name]
        else:
            self._record(table.name, None)

    def queries(self) -> QueryTranslator:
        return QueryTranslator(self.database, self._source, lambda sql: self.run(f"SELECT {sql}")[0][0])

    def empty(self, table: MetastoreTable, partitions: list[Partition]) -> None:
        """Delete these partitions' rows, and then their files."""
        self.run(f"DELETE FROM {table.storage} WHERE {among(partitions)}")
        for partition in partitions:
            for path in self.files.listing(table.folders[partition]):
                self.after_commit.append(self.files.local(path).unlink)

    def refreshed(self, table: MetastoreTable) -> MetastoreTable:
        """The table, with whatever files have come to its folders or left them."""
        if {path: state for path, (_partition, state) in self._listing(table).items()} == table.files:
            return table
        with self.transaction():
            table = self.table(table.name)
            found = self._listing(table)
            files = {path: state for path, (_partition, state) in found.items()}
            outdated = [text(path) for path, state in table.files.items() if files.get(path) != state]
            if outdated:
                self.run(f"DELETE FROM {table.storage} WHERE file IN ({listed(outdated)})")
            for path, (partition, state) in found.items():
                if table.files.get(path) != state:
                    self._read_in(table, partition, path)
            return self.save(replace(table, files=files))

    def _listing(self, table: MetastoreTable) -> dict[str, tuple[Partition, list[int]]]:
        return {
            path: (partition, state)
            for partition, folder in table.folders.items()
            for path, state in self.files.listing(folder).items()
        }

    def _read_in(self, table: MetastoreTable, partition: Partition, path: str) -> None:
        values = listed([*map(text, partition), text(path), *text_files.parsed(table, "fields")])
        separator = text(table.separators[0]).sql
        for chunk in text_files.chunks(table, self.files.local(path)):
            lines = f"unnest(string_split({text(chunk).sql}, chr(10)))"
            rows = f"(SELECT string_split({lines}, {separator}) AS fields)"
            self.run(f"INSERT INTO {table.storage} SELECT {values} FROM {rows}")

    def _record(self, name: str, table: MetastoreTable | None) -> None:
        assert self.changes is not None
        self.changes[name] = table

    def _write_metastore(self, changes: dict[str, MetastoreTable | None]) -> None:
        if changes:
            self.run(f"DELETE FROM metastore WHERE name IN ({listed([*map(text, changes)])})")
        if rows := [
            f"({listed([text(name), text(each.dumps())])})" for name, each in changes.items() if each
        ]:
            self.run(f"INSERT INTO metastore VALUES {', '.join(rows)}")

    def _source(self, name: str) -> TypedRelation | NamedQuery:
        table = self.table(name)
        if table.view:
            return NamedQuery(table.view, table.view_database, [column[0] for column in table.columns])
        return self.refreshed(table).relation
