"""Spark Thrift Server, which speaks HiveServer2's protocol."""

import contextlib
import posixpath
import re
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from apps.warehouses.hive.file_listings import plain_path
from apps.warehouses.hive.session import HiveSession
from apps.warehouses.session import DiskUsage, SqlError, Watch
from lineage.model import Column
from lineage.sql.names import database_of, quoted_name

READ_TABLE = re.compile(r"\b(?:from|join)\s+(`[^`]+`\.`[^`]+`)", re.I)  # as Tierline's own SQL spells it
NO_PATH = re.compile(r"Path does not exist|PATH_NOT_FOUND")
UNLISTED = ["_SUCCESS", "_temporary/", "*._COPYING_", "*.tmp"]


class SparkSession(HiveSession):
    def execute(self, sql: str, *args: Any, **kwargs: Any) -> list[tuple[Any, ...]]:
        # A session remembers a table's files, and would not see what a job's session has written since.
        for table in set(READ_TABLE.findall(sql)):
            with contextlib.suppress(SqlError):  # the statement itself will say what is wrong
                super().execute(f"refresh table {table}")
        return super().execute(sql, *args, **kwargs)

    def setting(self, key: str) -> str:
        [(_key, value)] = self.execute(f"set {key}")
        return "" if value == "<undefined>" else value

    def tables(self, database: str) -> list[str]:
        rows = self.execute(f"show tables in {quoted_name(database)}")
        return [f"{database}.{name.lower()}" for _database, name, temporary in rows if not temporary]

    def columns(self, table: str) -> list[Column] | None:
        """Spark keeps the case in which names were written."""
        columns = super().columns(table)
        return columns and [replace(column, name=column.name.lower()) for column in columns]

    def _view(self, table: str, columns: list[Column], details: dict[str, str]) -> str:
        """Spark keeps the query as typed, with the database that it was typed in."""
        typed_in = details.get("View Catalog and Namespace") or details.get("View Default Database") or ""
        database = typed_in.rpartition(".")[2] or database_of(table)
        names = ", ".join(quoted_name(column.name) for column in columns)
        view = f"create view {quoted_name(table)} ({names}) as {details['View Text']}"
        return f"use {quoted_name(database)};\n{view}"

    def usage(self, table: str, location: str, partitions: int, watch: Watch) -> DiskUsage | None:
        folders = "count(distinct regexp_replace(path, '/[^/]*$', ''))"
        sql = f"select count(*), sum(length), {folders} from binaryFile.`{plain_path(location)}`"
        [(files, size, found)] = self.execute(sql, watch)
        # A partition with no files under the table's folder may keep them somewhere else.
        return DiskUsage(files, size or 0) if found >= partitions else None

    def files(self, path: str) -> list[str]:
        """Spark has no `dfs` command, and its own listing leaves out what is hidden, unfinished or empty.

        It does say whether a glob matches anything, so the usual such names are given as their globs.
        """
        if (paths := self._paths(path)) is None:
            return []
        names = [unquote(posixpath.basename(each)) for each in paths]
        return sorted(names + [name for name in UNLISTED if self._paths(f"{path}/{name}") is not None])

    def _paths(self, path: str) -> list[str] | None:
        try:
            return [each for (each,) in self.execute(f"select path from binaryFile.`{plain_path(path)}`")]
        except SqlError as error:
            if NO_PATH.search(str(error)):
                return None
            raise
