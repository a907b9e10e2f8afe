"""A statement that a HiveServer2 has accepted: its state, its log, its rows and its end."""

import contextlib
import re
import time
from collections.abc import Iterator
from typing import Any

from pyhive.hive import _unwrap_column
from TCLIService import ttypes
from TCLIService.ttypes import TFetchOrientation as Fetch
from TCLIService.ttypes import TOperationState as State

from apps.warehouses.hive.client import Client
from apps.warehouses.session import SqlError, StillRunning, Unconfirmed
from lineage.messages import Message

UNFINISHED = {State.INITIALIZED_STATE, State.PENDING_STATE, State.RUNNING_STATE}
ENDED = {State.FINISHED_STATE, State.ERROR_STATE}  # the statement's own thread sets these, and no other
STOP_SECONDS = 15
ROWS, LOG = 0, 1  # what to fetch
ROWS_AT_ONCE, ALL_LINES = 1000, 1_000_000

LAST_STEPS = {"MOVE", "COPY", "DDL", "STATS"}  # they run in the server itself, and change the table
STEP = re.compile(r"Starting task \[[^\]]*:(\w+)\]|(?:Compiling|Executing) command")
# What Hive or Spark logs when a statement's work has stopped for good.
GAVE_UP = re.compile(
    r"[^']*?\b(?:ERROR|WARN|INFO)\b[\w .$\[\]-]*: (?:FAILED: |Ended Job = \S+ with (?:errors|exception)"
    r"|Completed executing|Executing command\S* has been interrupted|Ignore exception in terminal state"
    r"|Error running hive query|Failed with exception|Job Submission failed|Aborting job)"
)


class HiveOperation:
    def __init__(self, client: Client, handle: ttypes.TOperationHandle) -> None:
        self.client, self.handle = client, handle

    def status(self) -> ttypes.TGetOperationStatusResp:
        """The server waits up to 5 s for the statement to end before it replies."""
        return self.client.call("GetOperationStatus", ttypes.TGetOperationStatusReq(self.handle, False))

    def log(self, start: int = Fetch.FETCH_NEXT) -> list[str]:
        try:
            columns = self._fetch(LOG, start, ALL_LINES)
        except SqlError:  # a server may keep no logs
            return []
        return [self.client.hidden(line) for column in columns for line in _unwrap_column(column)]

    def rows(self) -> list[tuple[Any, ...]]:
        return [row for batch in self.batches() for row in batch]

    def batches(self, size: int = ROWS_AT_ONCE) -> Iterator[list[tuple[Any, ...]]]:
        """The rows, in batches that double in size, so that a reader of very wide rows can stop early."""
        schema = self.client.call("GetResultSetMetadata", ttypes.TGetResultSetMetadataReq(self.handle)).schema
        entries = [column.typeDesc.types[0].primitiveEntry for column in schema.columns]
        types = [entry and ttypes.TTypeId._VALUES_TO_NAMES.get(entry.type) for entry in entries]
        while types:
            columns = map(_unwrap_column, self._fetch(ROWS, most=size), types)
            if not (batch := list(zip(*columns, strict=True))):
                return
            yield batch
            size = min(2 * size, ROWS_AT_ONCE)

    def cancel(self) -> None:
        with contextlib.suppress(SqlError):  # it may have just finished
            self.client.call("CancelOperation", ttypes.TCancelOperationReq(self.handle))

    def stop(self, patient: bool = False) -> None:
        """Stop the statement, and return only once it is known to write nothing more.

        A server calls a statement cancelled at once, though its last step, which moves files into the
        table, goes on. So that step is left to finish, and after a cancel only the log can tell the end.
        Where the server keeps no log, a `patient` caller therefore lets all of it finish.
        """
        deadline = time.monotonic() + STOP_SECONDS
        state = State.RUNNING_STATE
        while True:
            log = self.log(Fetch.FETCH_FIRST)
            moving, gave_up = progress(log)
            if state not in UNFINISHED:
                if gave_up:
                    return
            elif not moving and (log or not patient):
                self.cancel()
            if (state := self.status().operationState) in ENDED:
                return
            if time.monotonic() > deadline:
                if state in UNFINISHED:
                    raise StillRunning(Message("An earlier query has not stopped yet."))
                raise Unconfirmed(
                    Message("The query was cancelled, but its log does not show that it has ended.")
                )
            time.sleep(0.2)

    def close(self) -> None:
        self.client.call("CloseOperation", ttypes.TCloseOperationReq(self.handle))

    def _fetch(self, what: int, start: int = Fetch.FETCH_NEXT, most: int = ROWS_AT_ONCE) -> list[Any]:
        reply = self.client.call("FetchResults", ttypes.TFetchResultsReq(self.handle, start, most, what))
        return reply.results.columns or []


def progress(log: list[str]) -> tuple[bool, bool]:
    """Whether the statement is in one of `LAST_STEPS`, and whether the server has given it up since."""
    moving = gave_up = False
    for line in log:
        if GAVE_UP.match(line):
            gave_up = True
        elif step := STEP.search(line):
            moving, gave_up = step[1] in LAST_STEPS, False
    return moving, gave_up
