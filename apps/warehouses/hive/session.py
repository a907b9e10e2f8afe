"""A session on HiveServer2."""

import contextlib
import json
import re
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from TCLIService import ttypes
from TCLIService.ttypes import TOperationState as State

from apps.base.changes import joined
from apps.warehouses import statements
from apps.warehouses.address import HiveAddress
from apps.warehouses.hive import descriptions, file_listings, handles
from apps.warehouses.hive.client import Client
from apps.warehouses.hive.discovery import servers_of
from apps.warehouses.hive.errors import UnknownHandle
from apps.warehouses.hive.handles import Handle
from apps.warehouses.hive.operations import ENDED, UNFINISHED, HiveOperation
from apps.warehouses.parallel_queries import ParallelQuery
from apps.warehouses.session import (
    Description,
    DiskUsage,
    NoTable,
    Session,
    SettingRefused,
    SqlError,
    Unconfirmed,
    Unreachable,
    WarehouseError,
    Watch,
)
from lineage.messages import Message, reason_of
from lineage.model import Column
from lineage.sql.names import name_parts, quoted_name

CONNECT_SECONDS = 15
REPLY_SECONDS = 300  # Hive compiles a statement before it replies, which can take minutes
POLL_SECONDS = 0.05
SEARCHES = 16  # connections through a load balancer, to find a certain server behind it

NO_TABLE = re.compile(
    r"table (or view )?not found|database (does not exist|\S+ not found)|TABLE_OR_VIEW_NOT_FOUND", re.I
)
NOT_PARTITIONED = re.compile(r"not (a )?partitioned", re.I)
SECRET_SETTING = re.compile(r"\s*set\s[^=]*(?:secret|password|token)[^=]*=\s*(\S.*)", re.I | re.S)
TABLE_TYPES = {"TABLE", "MANAGED_TABLE", "EXTERNAL_TABLE"}
JSON_OUTPUT = "hive.ddl.output.format"


class HiveSession(Session):
    def __init__(self, address: HiveAddress, reply_seconds: float = REPLY_SECONDS) -> None:
        self.address, self._reply_seconds = address, reply_seconds
        self.client = self._connect()
        assert self.client.session
        self._handle = Handle(handles.as_text(self.client.session.sessionId), self.client.address.server)
        self._store: Callable[[str, bool], None] | None = None
        self._compile_seconds = reply_seconds  # for a write
        self._detached = False
        self.spares: list[Callable[[], Session]] = []  # each opens one more session like this one
        self._started: dict[str, ParallelQuery] = {}
        try:
            self._check_database()
        except WarehouseError:
            self.close()
            raise

    def execute(self, sql: str, watch: Watch | None = None) -> list[tuple[Any, ...]]:
        if self.in_doubt:
            raise Unreachable(Message("An earlier query has not stopped yet."))
        if sql in self._started:
            for query in self._started.values():
                query.wait(watch)
            # One that failed is sent again alone, since it may have failed only because of the others.
            if (rows := self._started.pop(sql).rows) is not None:
                return rows
        if secret := SECRET_SETTING.match(sql):
            self.client.secrets.append(secret[1].strip())
        with self._running(sql) as operation:
            status = self._wait(operation, watch)
            # With async compile, the handle is made before the server knows whether there will be rows.
            has_rows = operation.handle.hasResultSet or status.hasResultSet or statements.is_query(sql)
            return operation.rows() if has_rows else []

    @contextlib.contextmanager
    def in_advance(self, queries: Sequence[str]) -> Iterator[None]:
        pairs = list(zip(self.spares, dict.fromkeys(queries), strict=False))
        started = {sql: ParallelQuery(connect, sql) for connect, sql in pairs if len(pairs) > 1}
        self._started = dict(started)
        try:
            yield
        finally:
            self._started = {}
            for query in started.values():
                query.cancel()
            for query in started.values():
                query.close()

    def stream(self, sql: str, watch: Watch | None = None) -> Generator[tuple[Any, ...], None, None]:
        # Hive would otherwise compute a simple query itself as it is fetched, where nothing can cancel it.
        with contextlib.suppress(SettingRefused):
            self.execute("set hive.fetch.task.conversion=minimal")
        with self._running(sql) as operation:
            self._wait(operation, watch)
            for batch in operation.batches(size=1):
                yield from batch
                if watch:
                    watch([])

    def tables(self, database: str) -> list[str]:
        return [
            f"{database}.{row[0].lower()}" for row in self.execute(f"show tables in {quoted_name(database)}")
        ]

    def describe(self, table: str) -> Description | None:
        if (columns := self.columns(table)) is None:
            return None
        details = descriptions.details(self.execute(f"describe formatted {quoted_name(table)}"))
        comment = details.get("Comment") or descriptions.unescaped(details.get("comment", ""))
        if "VIEW" in details.get("Table Type", details.get("Type", "")):
            return Description(columns, comment, view=self._view(table, columns, details))
        return Description(columns, comment, details.get("Location", ""), descriptions.format_of(details))

    def is_view(self, table: str) -> bool:
        """The server's list of tables compiles nothing, but under authorization it may leave some out."""
        database, name = name_parts(table)
        request = ttypes.TGetTablesReq(self.client.session, schemaName=database, tableName=name)
        with contextlib.suppress(SqlError):
            for _catalog, *names, kind in (row[:4] for row in self._listed("GetTables", request)):
                if names == [database, name] and kind in TABLE_TYPES:  # `_` in the request is a wildcard
                    return False
        return super().is_view(table)

    def _view(self, table: str, columns: list[Column], details: dict[str, str]) -> str:
        # To rename the columns, Hive wraps the query under an alias with a dot, which does not parse.
        query = re.sub(r"\) `\w+\.(\w+)`$", r") `\1`", self._view_query(quoted_name(table)))
        return f"create view {quoted_name(table)} as {query}"

    def _view_query(self, view: str) -> str:
        query = descriptions.view_query(self.execute(f"describe extended {view}"))
        if query is None:
            return self._view_query_from_json(view)
        if "\\" in query and not set(query) & {*"\t\n"}:  # later versions write it as a Java string
            created = "".join(line or "" for line, *_rest in self.execute(f"show create table {view}"))
            return query if query in created else descriptions.unescaped(query)
        return query

    def _view_query_from_json(self, view: str) -> str:
        allowed = self.setting("hive.security.authorization.sqlstd.confwhitelist")
        if self.setting("hive.security.authorization.enabled") == "true" and not re.fullmatch(
            allowed, JSON_OUTPUT
        ):
            reason = Message(
                "Hive cuts this view's query at its tabs. Create it again with spaces, or add {key} to "
                "hive.security.authorization.sqlstd.confwhitelist.append.",
                key=JSON_OUTPUT,
            )
            raise SqlError(reason)
        self.execute(f"set {JSON_OUTPUT}=json")
        try:
            return json.loads(self.execute(f"describe extended {view}")[0][0])["tableInfo"][
                "viewExpandedText"
            ]
        except (ValueError, LookupError):
            raise SqlError(Message("Hive did not give the view's query.")) from None
        finally:
            self.execute(f"set {JSON_OUTPUT}=text")

    def usage(self, table: str, location: str, partitions: int, watch: Watch) -> DiskUsage | None:
        # The server lists every partition's folder for this, wherever it is.
        database, name = name_parts(table)
        rows = self.execute(f"show table extended in {quoted_name(database)} like {quoted_name(name)}", watch)
        return descriptions.usage(rows, name)

    def columns(self, table: str) -> list[Column] | None:
        try:
            rows = self.execute(f"describe {quoted_name(table)}")
        except SqlError as error:
            if NO_TABLE.search(str(error)):
                return None
            raise
        return descriptions.columns(rows)

    def partitions(self, table: str) -> list[dict[str, str]]:
        try:
            rows = self.execute(f"show partitions {quoted_name(table)}")
        except SqlError as error:
            if NOT_PARTITIONED.search(str(error)):
                return []
            if NO_TABLE.search(str(error)):
                raise NoTable(str(error)) from None
            raise
        pairs = ([part.partition("=") for part in name.split("/")] for (name,) in rows)
        return [{unquote(key): unquote(value) for key, _equals, value in pair} for pair in pairs]

    def files(self, path: str) -> list[str]:
        return file_listings.names_at(self, path)

    def file_times(self, folder: str) -> dict[str, int]:
        return file_listings.times_at(self, folder)

    def touch(self, path: str) -> None:
        self.execute(f"dfs -touchz {file_listings.plain_path(path)}")

    def setting(self, key: str) -> str:
        try:
            [(line,)] = self.execute(f"set {key}")
        except (SqlError, ValueError):
            return ""
        return line.partition("=")[2]

    @property
    def handle(self) -> str:
        return str(self._handle)

    def track(self, store: Callable[[str, bool], None], compile_seconds: float) -> None:
        self._store, self._compile_seconds = store, max(compile_seconds, self._reply_seconds)
        store(self.handle, True)

    @property
    def in_doubt(self) -> bool:
        return self._handle.writing

    def stop(self, handle: str, force: bool = False) -> None:
        """Find the server that has the session, and end it there.

        Tierline closes no session before its write has ended. So if the same server no longer knows the
        session, it has restarted, and the write is over.
        """
        wanted = Handle.of(handle)
        with contextlib.closing(self._sessions_at(wanted.server)) as sessions:
            for session in sessions:
                if wanted.session and session._knows(wanted):
                    session._end(wanted, force)
                    return
                if wanted.identity and session._identity() == wanted.identity:
                    return
        if wanted.writing and not force:
            raise Unconfirmed(Message("The server that has the query cannot be found."))

    def close(self) -> None:
        if self.in_doubt:
            self.client.disconnect()
        else:
            self.client.close()

    def _connect(self) -> Client:
        """A refused login is not tried on the next server, which could lock the account."""
        failures = []
        for server in servers_of(self.address, min(CONNECT_SECONDS, self._reply_seconds)):
            try:
                return Client(server, min(CONNECT_SECONDS, self._reply_seconds), self._reply_seconds)
            except Unreachable as error:
                failures.append(reason_of(error))
        raise Unreachable(joined(sorted(failures, key=str), " "))

    def _check_database(self) -> None:
        """Older servers start a session in a database without looking for it. This compiles nothing."""
        if (name := self.address.database) != "default":
            request = ttypes.TGetSchemasReq(self.client.session, schemaName=name)
            if name not in (row[0].lower() for row in self._listed("GetSchemas", request)):
                raise SqlError(Message("Database does not exist: {name}", name=name))

    def _listed(self, method: str, request: Any) -> list[tuple[Any, ...]]:
        handle = self.client.call(method, request).operationHandle
        with contextlib.closing(HiveOperation(self.client, handle)) as operation:
            return operation.rows()

    @contextlib.contextmanager
    def _running(self, sql: str) -> Iterator[HiveOperation]:
        operation = self._send(sql)
        try:
            if self._handle.writing:
                self._note(operation=handles.as_text(operation.handle.operationId))
            yield operation
        except BaseException:
            with contextlib.suppress(WarehouseError):
                if self._handle.writing:
                    operation.stop()
                    self._note(writing=False, operation="")
                else:
                    operation.cancel()
            raise
        finally:
            self.client.polling = False
            if not self.in_doubt:
                with contextlib.suppress(WarehouseError):
                    operation.close()

    def _send(self, sql: str) -> HiveOperation:
        seconds = self._reply_seconds
        if self._store and statements.writes(sql):
            if not self._detached:
                self._handle = replace(self._handle, identity=self._identity())
                self.client.detach()
                self._detached = True
            self.client.ping()  # if the connection is already lost, nothing is in doubt
            writing, seconds = replace(self._handle, writing=True), self._compile_seconds
            self._store(str(writing), True)
            self._handle = writing
        request = ttypes.TExecuteStatementReq(self.client.session, sql, runAsync=True)
        try:
            reply = self.client.call("ExecuteStatement", request, seconds)
        except (SqlError, UnknownHandle):
            self._note(writing=False)
            raise
        self.client.polling = True
        return HiveOperation(self.client, reply.operationHandle)

    def _note(self, **changes: Any) -> None:
        before, self._handle = self._handle, replace(self._handle, **changes)
        if self._store and self._handle != before:
            self._store(self.handle, False)

    def _wait(self, operation: HiveOperation, watch: Watch | None) -> ttypes.TGetOperationStatusResp:
        while True:
            next_poll = time.monotonic() + POLL_SECONDS
            status = operation.status()
            if watch:
                watch(operation.log())
            if status.operationState in ENDED:
                self._note(writing=False, operation="")
            if status.operationState == State.FINISHED_STATE:
                return status
            if status.operationState not in UNFINISHED:
                raise self.client.error(status.errorMessage or State._VALUES_TO_NAMES[status.operationState])
            time.sleep(max(0, next_poll - time.monotonic()))  # most servers have waited before replying

    def _identity(self) -> str:
        found = dict("=".join(filter(None, row)).partition("=")[::2] for row in self.execute("set"))
        return handles.identity(found, self.client.address.host)

    def _sessions_at(self, server: str) -> Generator["HiveSession", None, None]:
        """This session, then new ones at the server. All stay open, so a balancer picks others."""
        yield self
        listed = servers_of(self.address, CONNECT_SECONDS)
        with contextlib.ExitStack() as sessions:
            for address in [each for each in listed if each.server == server] or listed:
                with contextlib.suppress(Unreachable):
                    for _search in range(SEARCHES):
                        yield sessions.enter_context(type(self)(address, self._reply_seconds))

    def _knows(self, wanted: Handle) -> bool:
        try:
            reply = self.client.call("GetCatalogs", ttypes.TGetCatalogsReq(wanted.thrift_session))
        except UnknownHandle:
            return False
        HiveOperation(self.client, reply.operationHandle).close()
        return True

    def _end(self, wanted: Handle, force: bool) -> None:
        if wanted.writing and not force:
            if not wanted.operation:
                raise Unconfirmed(
                    Message("The connection was lost before the server had given the query's id.")
                )
            with contextlib.suppress(UnknownHandle):  # its own session has seen it end, and closed it
                HiveOperation(self.client, wanted.thrift_operation).stop(patient=True)
        with contextlib.suppress(UnknownHandle):  # another session has just closed it
            self.client.close_session(wanted.thrift_session)
