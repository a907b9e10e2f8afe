"""HiveServer2, through PyHive."""

import contextlib
import http.client
import json
import re
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from django.utils.translation import gettext as _
from pyhive import exc, hive
from TCLIService import ttypes
from TCLIService.ttypes import TOperationState as State
from thrift.Thrift import TException

from apps.warehouses import describing, handles, listings
from apps.warehouses.address import HiveAddress
from apps.warehouses.errors import error_of
from apps.warehouses.session import Description, Session, SqlError, Unreachable, Usage, Watch
from apps.warehouses.transports import explain, transport_to
from lineage.model import Column
from lineage.partitions import quoted_name

CONNECT_SECONDS = 15
REPLY_SECONDS = 300  # Hive compiles a statement before it replies, which can take minutes
POLL_SECONDS = 0.05
LAST_STEP_SECONDS = 2  # Hive interrupts a cancelled statement's thread, and does not wait for it
UNFINISHED = {State.INITIALIZED_STATE, State.PENDING_STATE, State.RUNNING_STATE}
# Hive would otherwise answer `count(*)` from statistics, which can be stale.
SETTINGS = {"hive.compute.query.using.stats": "false"}

NO_TABLE = re.compile(
    r"table (or view )?not found|database (does not exist|\S+ not found)|TABLE_OR_VIEW_NOT_FOUND", re.I
)
NOT_PARTITIONED = re.compile(r"not (a )?partitioned", re.I)
SECRET_SETTING = re.compile(r"\s*set\s[^=]*(?:secret|password|token)[^=]*=\s*(\S.*)", re.I | re.S)


class HiveSession(Session):
    def __init__(self, address: HiveAddress, reply_seconds: float = REPLY_SECONDS) -> None:
        self.address = address
        self.operation: ttypes.TOperationHandle | None = None
        self.secrets = [address.password] if address.password else []
        transport, self.wire = transport_to(address, min(CONNECT_SECONDS, reply_seconds))
        with self._errors(opening=True):
            self.connection = hive.connect(
                thrift_transport=transport,
                username=address.user,
                database=address.database,
                configuration=SETTINGS,
            )
        self.wire.set_timeout(reply_seconds)

    def execute(self, sql: str, watch: Watch | None = None) -> list[tuple[Any, ...]]:
        if secret := SECRET_SETTING.match(sql):
            self.secrets.append(secret[1].strip())
        cursor = self.connection.cursor()
        try:
            with self._errors():
                cursor.execute(sql, async_=True)
            self.operation = cursor._operationHandle
            self._wait(cursor, watch)
            with self._errors():
                return cursor.fetchall() if cursor.description else []
        finally:
            with contextlib.suppress(SqlError, Unreachable), self._errors():
                cursor.close()

    def tables(self, database: str) -> list[str]:
        return [
            f"{database}.{row[0].lower()}" for row in self.execute(f"show tables in {quoted_name(database)}")
        ]

    def describe(self, table: str) -> Description | None:
        if (columns := self.columns(table)) is None:
            return None
        details = describing.details(self.execute(f"describe formatted {quoted_name(table)}"))
        comment = details.get("Comment") or describing.unescaped(details.get("comment", ""))
        if "VIEW" in details.get("Table Type", details.get("Type", "")):
            return Description(columns, comment, view=self._view(table, columns, details))
        return Description(columns, comment, details.get("Location", ""), describing.format_of(details))

    def _view(self, table: str, columns: list[Column], details: dict[str, str]) -> str:
        """Hive's plain output cuts each line of the query at its first tab, so this asks for JSON."""
        self.execute("set hive.ddl.output.format=json")
        try:
            rows = self.execute(f"describe extended {quoted_name(table)}")
        finally:
            self.execute("set hive.ddl.output.format=text")
        try:
            query = json.loads(rows[0][0])["tableInfo"]["viewExpandedText"]
        except (ValueError, LookupError):
            raise SqlError(_("Hive did not give the view's query.")) from None
        # To rename the columns, Hive wraps the query under an alias with a dot, which does not parse.
        query = re.sub(r"\) `\w+\.(\w+)`$", r") `\1`", query)
        return f"create view {quoted_name(table)} as {query}"

    def usage(self, table: str, location: str, partitions: int, watch: Watch) -> Usage | None:
        # The server lists every partition's folder for this, wherever it is.
        database, name = table.split(".", 1)
        rows = self.execute(f"show table extended in {quoted_name(database)} like {quoted_name(name)}", watch)
        facts = dict(line.partition(":")[::2] for line, *_rest in rows)
        figures = [facts.get(key, "") for key in ("totalNumberFiles", "totalFileSize")]
        return Usage(*map(int, figures)) if all(map(str.isdecimal, figures)) else None

    def columns(self, table: str) -> list[Column] | None:
        try:
            rows = self.execute(f"describe {quoted_name(table)}")
        except SqlError as error:
            if NO_TABLE.search(str(error)):
                return None
            raise
        described = [[(cell or "").strip() for cell in row] for row in rows]
        # All columns come first. After a heading, the partition keys are listed again.
        end = next((n for n, row in enumerate(described) if row[0][:1] in ("", "#")), len(described))
        keys = {row[0] for row in described[end:]}
        return [Column(name, type_, comment, name in keys) for name, type_, comment in described[:end]]

    def partitions(self, table: str) -> list[dict[str, str]]:
        try:
            rows = self.execute(f"show partitions {quoted_name(table)}")
        except SqlError as error:
            if NOT_PARTITIONED.search(str(error)):
                return []
            raise
        pairs = ([part.partition("=") for part in name.split("/")] for (name,) in rows)
        return [{unquote(key): unquote(value) for key, _equals, value in pair} for pair in pairs]

    def files(self, path: str) -> list[str]:
        return listings.names_at(self, path)

    @property
    def handle(self) -> str:
        return handles.as_text(self.connection.sessionHandle, self.operation)

    def stop(self, handle: str) -> None:
        # Older servers leave a statement running if its session is closed while it compiles. They compile
        # one at a time, so this waits for that to end.
        self.execute("select 1")
        with self._errors():
            gone = handles.stop(self.connection.client, handle)
        if not gone:
            raise Unreachable(_("An earlier query has not stopped yet."))
        time.sleep(LAST_STEP_SECONDS)

    def close(self) -> None:
        with contextlib.suppress(SqlError, Unreachable), self._errors():
            self.connection.close()
        self.wire.close()

    def _wait(self, cursor: hive.Cursor, watch: Watch | None) -> None:
        while True:
            with self._errors():
                status = cursor.poll(get_progress_update=False)
            if watch:
                self._report(cursor, watch)
            if status.operationState == State.FINISHED_STATE:
                return
            if status.operationState not in UNFINISHED:
                raise error_of(
                    self._hidden(status.errorMessage or State._VALUES_TO_NAMES[status.operationState])
                )
            time.sleep(POLL_SECONDS)

    def _report(self, cursor: hive.Cursor, watch: Watch) -> None:
        lines = []
        with contextlib.suppress(SqlError), self._errors():  # a server may keep no logs
            lines = cursor.fetch_logs()
        try:
            watch([self._hidden(line) for line in lines])
        except BaseException:
            with contextlib.suppress(SqlError), self._errors():  # it may have just finished
                cursor.cancel()
            raise

    @contextlib.contextmanager
    def _errors(self, opening: bool = False) -> Iterator[None]:
        try:
            yield
        except exc.OperationalError as error:
            raise error_of(self._hidden(error.args[0].status.errorMessage or "")) from None
        except (TException, OSError, EOFError, UnicodeError, http.client.HTTPException) as error:
            self.wire.close()  # a late reply would be taken for the next request's
            raise explain(error, self.address, opening) from None

    def _hidden(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "***")
        return text
